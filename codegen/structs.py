"""Describes the class of each struct."""

from dataclasses import dataclass, replace

from .annotate import python_name
from .cdef import extent_of
from .constants import Constants
from .errors import GeneratorError
from .facts import Facts, Table
from .model import Declaration, Struct
from .typesystem import Kind, TypeSystem


@dataclass(frozen=True)
class Field:
    name: str
    aliases: list[str]  # the other members of its union
    descriptor: str
    hint: str
    default: str


@dataclass(frozen=True)
class StructClass:
    name: str
    declarations: list[str]
    fields: list[Field]


def member_text(member: tuple[Declaration, ...]) -> str:
    listed = " ".join(f"{field};" for field in member)
    return f"union {{ {listed} }};" if member[1:] else listed


def unbindable(field: Declaration) -> GeneratorError:
    cure = "; declare it in the registry as a `void*`" if field.pointers else ""
    return GeneratorError(f"`{field}` cannot be bound{cure}")


def describe_field(
    field: Declaration, keys: Table, types: TypeSystem, constants: Constants
) -> tuple[str, str, str]:
    """Source for the field's descriptor, the annotation of its values, and its default."""
    kind, item = types.kind(field), types.python_name(field.base)
    if field.base in types.vectors:
        raise unbindable(field)
    if field.extent is not None and not field.pointers and kind is Kind.NUMBER:
        length = extent_of(field, constants)
        if field.base == "char":
            return f"TextField({length})", "str | bytes", '""'
        return f"NumbersField({item}, {length})", "Numbers", "()"
    count = f'count="{python_name(keys["count"])}"' if "count" in keys else ""
    if field.depth == 0 and kind is Kind.NUMBER:
        is_float = types.arithmetic(field.base).kind == "float"
        return f"NumberField({item})", "float" if is_float else "Integer", "0"
    if field.depth == 0 and kind in (Kind.HANDLE, Kind.STRUCT):
        return f"{kind.name.title()}Field({item})", f"{item} | None", "None"
    if field.extent is None and kind in (Kind.OPAQUE, Kind.ADDRESS):
        return f"PointerField({count})", "Memory | Handle | None", "None"
    if field.pointers != 1 or field.extent is not None or kind is Kind.HANDLE or item == "c_char":
        raise unbindable(field)
    if count:
        optional = ", optional=True" if keys.get("optional") else ""
        hint = "Numbers" if kind is Kind.NUMBER else f"Sequence[{item}]"
        return f"ArrayField({item}, {count}{optional})", f"{hint} | None", "None"
    raise GeneratorError(
        f"nothing says how long `{field}` is; under [structs] in {types.where}, add a line"
        f' like: <struct>.{field.name} = {{ count = "<the field that counts it>" }}'
    )


def describe_struct(
    struct: Struct, types: TypeSystem, constants: Constants, facts: Facts
) -> StructClass:
    fields = []
    for first, *others in struct.members:
        keys = facts.struct_fields.get(struct.name, {}).get(first.name, {})
        try:
            if any(replace(other, name=first.name) != first for other in others):
                raise GeneratorError("a union of different types cannot be bound")
            forms = describe_field(first, keys, types, constants)
        except GeneratorError as error:
            message = str(error).replace("<struct>", struct.name)
            raise GeneratorError(f"struct {struct.name}: {message}") from None
        name, *aliases = (python_name(field.name) for field in (first, *others))
        fields.append(Field(name + "_" * (name == "self"), aliases, *forms))
    return StructClass(struct.name, list(map(member_text, struct.members)), fields)
