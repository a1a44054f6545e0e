"""Which roles suit a parameter, whether a role's keys do, and what to suggest for one with none."""

from collections.abc import Iterator
from dataclasses import MISSING, fields
from functools import cache
from typing import Any, get_type_hints

from .conventions import QUERY_TAIL
from .errors import nearest
from .facts import Table
from .model import Declaration
from .roles import ROLES, Scope
from .shapes import shape_faults
from .typesystem import Kind

SIZE = 'role = "memory", size = "<its size in bytes>"'
LENGTH = 'length = "<the parameter that counts it>"'


def suitable_roles(parameter: Declaration, scope: Scope) -> list[str]:
    """Those whose code passes the C type that the parameter has."""
    if parameter.callback is not None:
        return ["callback"]
    kind, name = scope.types.kind(parameter), parameter.name
    if parameter.depth == 0:
        roles = {Kind.NUMBER: ["number"], Kind.HANDLE: ["handle"], Kind.ADDRESS: ["memory"]}
        return roles.get(kind, [])
    is_one = parameter.extent is None
    if parameter.depth > 1:
        return ["pointer_array", "offsets", "memory", *["out_value"] * is_one]
    is_void, is_text, is_output = (
        parameter.base == "void",
        parameter.base == "char",
        not parameter.const,
    )
    has_items = kind in (Kind.NUMBER, Kind.HANDLE, Kind.STRUCT) and not is_text
    suits = {
        "string": is_text,
        "struct": kind in (Kind.STRUCT, Kind.OPAQUE),
        "in_array": has_items,
        "fixed_array": has_items and kind is Kind.NUMBER,
        "properties": has_items and kind is Kind.NUMBER,
        "out_value": is_output and is_one and kind is not Kind.OPAQUE,
        "out_array": is_output and has_items,
        "errcode": is_output and name == "errcode_ret",
        "query": name == "param_value" and scope.names[-3:] == QUERY_TAIL,
        "user_data": is_void and name == "user_data",
        "pointer_array": is_void,
        "memory": True,
    }
    return [role for role, is_suitable in suits.items() if is_suitable]


def suggestion(parameter: Declaration, scope: Scope) -> str:
    """A line of TOML with the likeliest role, and the other likely ones in its comment."""
    if parameter.base == "void" and parameter.depth == 1:
        return f"{parameter.name} = {{ {SIZE} }}  # with no size if the driver does not follow it"
    likely = {
        "out_array": (f'role = "out_array", {LENGTH}', ""),
        "pointer_array": (f'role = "pointer_array", {LENGTH}', ""),
        "in_array": (f'role = "in_array", {LENGTH}', "if the driver only reads it"),
        "memory": (SIZE, "for bytes"),
        "out_value": ("", "if the driver writes one value"),
        "struct": ("", "for one struct"),
        "string": ("", "for text that ends in a NUL"),
    }
    suitable = suitable_roles(parameter, scope)
    first, *others = (role for role in likely if role in suitable)
    choices = [
        f'"{role}" {likely[role][1]}'
        for role in others
        if role != "memory" and (role != "struct" or parameter.base in scope.types.structs)
    ]
    comment = f"  # or the role {', or '.join(choices)}" if choices else ""
    return f"{parameter.name} = {{ {likely[first][0]} }}{comment}"


@cache
def key_types(role: str) -> dict[str, Any]:
    hints = get_type_hints(ROLES[role])
    return {field.name: hints[field.name] for field in fields(ROLES[role])[2:]}


def key_faults(role: str, keys: Table, parameter: Declaration, scope: Scope) -> Iterator[str]:
    """Once one is found, the later tests cannot be trusted to run."""
    known = key_types(role)
    for key, value in keys.items():
        if key not in known:
            listed = f"the keys {', '.join(known)}" if known else "no keys"
            yield f"the role {role} takes {listed}, not {key!a}{nearest(key, known)}"
        yield from shape_faults(value, known[key], key)
    for field in fields(ROLES[role])[2:]:
        if field.default is field.default_factory is MISSING and field.name not in keys:
            yield f"the role {role} needs the key {field.name}"

    others = [each for each in scope.command.parameters if each != parameter]
    integers = [each.name for each in others if scope.types.is_integer(each)]
    pointers = [each.name for each in others if each.depth]
    for key, what, choices in (
        ("length", "an integer parameter", integers),
        ("view", "an integer parameter", integers),
        ("total", "another pointer", pointers),
        ("sizes", "another pointer", pointers),
        ("base", "another pointer", pointers),
    ):
        if key in keys and keys[key] not in choices:
            listed = ", ".join(choices) or "there is none"
            yield f"{key} must name {what} ({listed}), not {keys[key]!a}"
    if keys.get("size") in set(scope.names) - set(integers):
        yield f"size must be an integer, and {keys['size']} is not one"
    if keys.get("size") == "":
        yield "size is empty; leave it out only if the driver does not follow the pointer"
    if "lengths" in keys and min(keys["lengths"], default=0) < 1:
        yield "lengths must list the lengths that the array may have, such as [3]"
    struct = keys.get("struct", parameter.base if role == "struct" else None)
    if struct is not None and struct not in scope.types.structs:
        yield f"the key struct must name a struct{nearest(struct, scope.types.structs)}"
