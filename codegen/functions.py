"""Assembles the parts of one generated function, ready for its template."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from .annotate import Annotated
from .effects import effect
from .errors import GeneratorError
from .facts import Facts
from .model import Command, Version
from .roles import (
    ErrorCode,
    Handle,
    InArray,
    OutArray,
    OutValue,
    Properties,
    Query,
    Refusal,
    Role,
    Scope,
)
from .typesystem import Kind

SHADOWABLE_BUILTINS = ("abs", "all", "any", "isinstance", "len", "max", "min", "type")


@dataclass(frozen=True)
class Function:
    name: str
    parameters: list[str]
    result_hint: str
    prototype: str
    origin: str
    link: str
    # The body, in the order in which it is read.
    acceptance: list[str]
    refusals: list[str]
    lookup: list[str]
    call: list[str]


def dotted(version: Version) -> str:
    return ".".join(map(str, version))


def prototype(command: Command) -> str:
    return f"{command.result}({', '.join(map(str, command.parameters)) or 'void'})"


def origin(command: Command) -> str:
    if command.version:
        text = f"OpenCL {dotted(command.version)}"
    elif command.extensions:
        text = " or ".join(
            extension.name
            + f" {dotted(extension.revision)} (experimental)" * extension.experimental
            for extension in command.extensions
        )
    else:
        text = "In no version or extension"
    return text + ", deprecated" * command.deprecated


def link(command: Command, facts: Facts) -> str:
    root: str = facts.links["root"]
    extension = command.extensions[0].name if command.extensions else ""
    if command.version or extension.startswith("cl_khr_"):
        page = facts.links["shared_pages"].get(command.name, command.name)
        return f"{root}{facts.links['pages']}{page}.html"
    return f"{root}{facts.links['documents'].get(extension, '')}"


def find_platform(roles: list[Role]) -> tuple[str, bool]:
    """Source for the platform that serves the call, and whether the arguments always name it."""
    for role in roles:
        if isinstance(role, Handle) and not role.optional:
            return f"{role.name}._platform or _platforms.of({role.name})", True
    for role in roles:
        if isinstance(role, InArray) and role.kind is Kind.HANDLE:
            return f"_platforms.of_first({role.name})", role.nonempty
        if isinstance(role, Handle):
            return f"_platforms.of_first([{role.name}])", False
    for role in roles:
        if isinstance(role, Properties) and role.parameter.base == "cl_context_properties":
            return f"_platforms.named_in({role.name})", False
    return "_platforms.library()", False


def result_forms(scope: Scope, has_errcode: bool) -> tuple[str, str | None]:
    """The result's annotation, and source for its value: None for a command that returns void."""
    result = scope.command.result
    if result.c_type == "void":
        return "None", None
    kind = scope.types.kind(result)
    if result.pointers or kind is Kind.ADDRESS:
        return "int | None", scope.from_c(result, "_result")
    if kind is Kind.HANDLE:
        return f"{result.base} | None", scope.from_c(result, "_result")
    if result.base == "cl_int" and not has_errcode:
        return "int", "_result"
    if kind is Kind.NUMBER:  # no error code, so None shows a refusal
        number = "float" if scope.types.arithmetic(result.base).kind == "float" else "int"
        return f"{number} | None", f"{number}(_result)"
    raise GeneratorError(f"{result.name} returns {result.c_type} by value, which cannot be bound")


def refusal_lines(refusal: Refusal, result_hint: str, has_errcode: bool) -> list[str]:
    listed = f"_command, {refusal.code}, {refusal.reason}" + ", errcode_ret" * has_errcode
    if result_hint == "int":
        return [f"if {refusal.condition}:", f"    return refuse({listed})"]
    leave = "return" if result_hint == "None" else "return None"
    return [f"if {refusal.condition}:", f"    refuse({listed})", f"    {leave}"]


def giving_back(annotated: Annotated, releasers: Mapping[str, str]) -> str | None:
    """Source that releases the reference that the call returns or retains, if it takes one."""
    result, first = annotated.scope.command.result, annotated.roles[:1]
    if effect(annotated) == "retain" and (release := releasers.get(first[0].parameter.base)):
        return f'_platform.give_back("{release}", not _result and {first[0].argument})'
    if not result.pointers and (release := releasers.get(result.base)):
        return f'_platform.give_back("{release}", _result)'
    return None


def noting_allocations(annotated: Annotated) -> tuple[list[str], list[str]]:
    """Source, for before and after the call, that keeps the list of shared memory up to date."""
    if effect(annotated) == "allocate" and "size" in annotated.scope.names:
        return [], ["_allocations.add(_result, size)"]
    if effect(annotated) == "free":
        # Before: after the call, another thread may already have new memory at this address.
        freed = next(role for role in annotated.roles if role.parameter.base == "void")
        listed = freed.name if freed.parameter.depth > 1 else f"[{freed.name}]"
        return [f"_allocations.forget({listed})"], []
    return [], []


def indented(lines: list[str]) -> list[str]:
    return [f"    {line}" for line in lines]


def call_lines(
    annotated: Annotated, result_hint: str, value: str | None, releasers: Mapping[str, str]
) -> list[str]:
    """Ctrl-C during a call is raised as soon as the call returns, and must lose no reference."""
    roles = annotated.roles
    query = next((role for role in roles if isinstance(role, Query)), None)
    arguments = ", ".join(role.argument for role in roles)
    call = query.call(roles) if query else f"_function({arguments})"
    give_back = giving_back(annotated, releasers)
    if query:
        roles = roles[:-1]  # the query fills param_value_size_ret too
    before = [line for role in roles for line in role.convert()]
    cleared = ["if refusals:", "    thread.refusal = None"]
    after = [line for role in roles for line in role.collect()]
    forgetting, adding = noting_allocations(annotated)
    before, after = before + forgetting, after + adding
    if give_back:
        # Unpacking stores the result before Python looks for signals, which a call's end does.
        call = f"[_result] = starmap(_function, [({arguments}{',' * (len(roles) == 1)})])"
        leave = "return int(_result)" if value == "_result" else f"return {value}"
        rescue = ["except BaseException:", *indented([give_back, "raise"])]
        return [*before, call, "try:", *indented([*cleared, *after, leave]), *rescue]
    if value is not None:
        call = f"_result{': int' * (result_hint == 'int')} = {call}"
    leaving = [] if value is None else [f"return {value}"]
    made = OutValue | OutArray if effect(annotated) == "create" else OutValue
    if any(isinstance(role, made) and role.parameter.base in releasers for role in roles):
        delivery = ["finally:", *indented([*cleared, *after])]
        return [*before, "try:", *indented([call]), *delivery, *leaving]
    return [*before, call, *cleared, *after, *leaving]


def unshadowed(lines: list[str], parameters: list[str]) -> list[str]:
    """Reach the builtins that a parameter hides through their module."""
    hidden = "|".join(name for name in SHADOWABLE_BUILTINS if name in parameters)
    if not hidden:
        return lines
    return [re.sub(rf'(?<![\w."])({hidden})\(', r"builtins.\1(", line) for line in lines]


def build_function(
    annotated: Annotated, original: Command, releasers: Mapping[str, str]
) -> Function:
    scope, roles = annotated.scope, annotated.roles
    platform, is_certain = find_platform(roles)
    scope.owner = "_platform" if is_certain else "None"
    has_errcode = any(isinstance(role, ErrorCode) for role in roles)
    result_hint, value = result_forms(scope, has_errcode)
    is_absent = "_function is None and (_function := _platform.look_up(_command)) is None"
    absent = Refusal(is_absent, "CL_INVALID_OPERATION", "_platform.why_not(_command)")
    sections = (
        [f'_command = "{original.name}"', *(line for role in roles for line in role.accept())],
        [
            line
            for refusal in annotated.refusals
            for line in refusal_lines(refusal, result_hint, has_errcode)
        ],
        [
            f"_platform = {platform}",
            "_function = _platform.found[_command]",
            *refusal_lines(absent, result_hint, has_errcode),
        ],
        call_lines(annotated, result_hint, value, releasers),
    )
    return Function(
        original.name,
        [f"{role.name}: {role.hint}" for role in roles],
        result_hint,
        prototype(original),
        origin(original),
        link(original, scope.facts),
        *(unshadowed(section, scope.names) for section in sections),
    )
