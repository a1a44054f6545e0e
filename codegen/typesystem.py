"""Sorts the registry's types into numbers, handles, structs and opaque pointers."""

from dataclasses import replace
from enum import Enum, auto
from typing import NamedTuple

from .declarations import parse_declaration, parse_member
from .errors import GeneratorError
from .facts import Facts
from .model import Declaration, Registry, Struct
from .vectors import vectors_of


class Arithmetic(NamedTuple):
    kind: str  # "signed", "unsigned" or "float"
    bits: int  # 0 for the width of a pointer


BASIC = {
    "char": Arithmetic("signed", 8),
    "unsigned char": Arithmetic("unsigned", 8),
    "int": Arithmetic("signed", 32),
    "unsigned int": Arithmetic("unsigned", 32),
    "float": Arithmetic("float", 32),
    "double": Arithmetic("float", 64),
    "size_t": Arithmetic("unsigned", 0),
    "intptr_t": Arithmetic("signed", 0),
    "uintptr_t": Arithmetic("unsigned", 0),
    **{f"int{bits}_t": Arithmetic("signed", bits) for bits in (8, 16, 32, 64)},
    **{f"uint{bits}_t": Arithmetic("unsigned", bits) for bits in (8, 16, 32, 64)},
}


class Kind(Enum):
    NUMBER = auto()
    HANDLE = auto()
    STRUCT = auto()
    ADDRESS = auto()  # a typedef of a pointer that OpenCL does not own
    OPAQUE = auto()  # void, or a type that can only be pointed to


class TypeSystem:
    def __init__(self, registry: Registry, facts: Facts) -> None:
        self.typedefs = dict(registry.typedefs)
        self.structs = dict(registry.structs)
        self.kinds = dict.fromkeys(BASIC, Kind.NUMBER) | {"void": Kind.OPAQUE}
        self.basic = {name: name for name in BASIC}  # each number's type at the end of its typedefs
        self.aliases: dict[str, str] = {}  # other names for handles and structs
        self.where = facts.where("types")
        # An annotation also defines a type that the registry uses and forgets to name.
        undefined = used_types(registry) - {*self.kinds, *self.typedefs, *self.structs}
        self.foreign = registry.foreign | (undefined & facts.foreign_types.keys())
        for name in sorted(self.foreign):
            try:
                self.define_foreign(name, facts.foreign_types.get(name))
            except GeneratorError as error:
                raise error.within(f"{name}, under [foreign] in {self.where}") from None
        self.kinds |= dict.fromkeys(self.structs, Kind.STRUCT)
        for name in self.typedefs:
            self.classify(name, ())
        for name, struct in self.structs.items():
            members = tuple(tuple(map(self.unaliased, member)) for member in struct.members)
            self.structs[name] = Struct(name, members)
        self.structs = inner_first(self.structs)
        vectors = vectors_of({name: self.arithmetic(name).bits for name in self.basic})
        defined = self.typedefs.keys() | self.structs.keys()
        self.vectors = {name: vector for name, vector in vectors.items() if name not in defined}
        self.kinds |= dict.fromkeys(self.vectors, Kind.OPAQUE)  # cffi cannot align one

    def define_foreign(self, name: str, definition: str | list[str] | None) -> None:
        if definition is None:
            self.kinds[name] = Kind.OPAQUE
        elif isinstance(definition, str):
            self.typedefs[name] = parse_declaration(f"{definition} {name}")
        else:
            self.structs[name] = Struct(name, tuple(map(parse_member, definition)))

    def classify(self, name: str, through: tuple[str, ...]) -> Kind:
        if name in self.kinds:
            return self.kinds[name]
        if name not in self.typedefs or name in through or len(through) > 20:
            raise GeneratorError(
                f"the type {name}, which {through[-1]} needs, is not defined; add the line"
                f' {name} = "<its C type>" under [foreign] in {self.where}'
            )
        typedef = self.typedefs[name]
        if typedef.pointers:
            is_handle = typedef.base.startswith("struct _cl_") and typedef.pointers == 1
            kind = Kind.HANDLE if is_handle else Kind.ADDRESS
        elif typedef.base.startswith("struct "):
            kind = Kind.OPAQUE
        else:
            kind = self.classify(typedef.base, (*through, name))
            if typedef.extent is not None:
                raise GeneratorError(f"cannot bind {name}: it is a typedef of an array")
            if kind in (Kind.STRUCT, Kind.HANDLE):
                self.aliases[name] = self.aliases.get(typedef.base, typedef.base)
            if kind is Kind.NUMBER:
                self.basic[name] = self.basic[typedef.base]
        self.kinds[name] = kind
        return kind

    def unaliased(self, declaration: Declaration) -> Declaration:
        """With each handle and struct under the name of its class."""
        callback = declaration.callback and tuple(map(self.unaliased, declaration.callback))
        base = self.aliases.get(declaration.base, declaration.base)
        return replace(declaration, base=base, callback=callback)

    def kind(self, declaration: Declaration) -> Kind:
        """The kind of the type that `declaration` holds or points to."""
        kind = self.kinds.get(declaration.base)
        if declaration.base in self.vectors and not declaration.depth:
            raise GeneratorError(f"`{declaration}` holds a vector by value, which cannot be bound")
        if kind is None or (kind is Kind.OPAQUE and not declaration.depth):
            raise GeneratorError(
                f"the type of `{declaration}` is not defined; add the line"
                f' {declaration.base} = "<its C type>" under [foreign] in {self.where}'
            )
        return kind

    def named(self, kind: Kind) -> list[str]:
        """The types of one kind that the registry defines, in its order."""
        names = (name for name in (*self.typedefs, *self.structs) if name not in self.aliases)
        return [name for name in names if self.kinds[name] is kind]

    def is_arithmetic(self, name: str) -> bool:
        return name in self.basic

    def is_integer(self, declaration: Declaration) -> bool:
        is_number = self.is_arithmetic(declaration.base) and not declaration.depth
        return is_number and self.arithmetic(declaration.base).kind != "float"

    def size_source(self, name: str) -> str | None:
        """Source for `sizeof(name)` in a generated function, or None for an unknown size."""
        if name in self.vectors:
            return str(self.vectors[name].size)
        if self.is_arithmetic(name):
            return str(self.arithmetic(name).bits // 8 or "POINTER_SIZE")
        if self.kinds.get(name) is Kind.STRUCT:
            return f"{name}._size"
        return "POINTER_SIZE" if self.kinds.get(name) in (Kind.HANDLE, Kind.ADDRESS) else None

    def is_bits(self, name: str) -> bool:
        while name in self.typedefs and name != "cl_bitfield":
            name = self.typedefs[name].base
        return name == "cl_bitfield"

    def arithmetic(self, name: str) -> Arithmetic:
        return BASIC[self.basic[name]]

    def python_name(self, name: str) -> str:
        """The name of a type's object in generated/types.py."""
        if name in BASIC and name not in ("size_t", "intptr_t"):
            return "c_" + name.replace(" ", "_")
        return name


def used_types(registry: Registry) -> set[str]:
    used = list(registry.typedefs.values())
    used += [field for each in registry.structs.values() for m in each.members for field in m]
    used += [p for each in registry.commands.values() for p in (each.result, *each.parameters)]
    return {each.base for outer in used for each in (outer, *(outer.callback or ()))}


def inner_first(structs: dict[str, Struct]) -> dict[str, Struct]:
    """In the registry's order, except that each comes after those that it uses."""
    ordered: dict[str, Struct] = {}

    def place(name: str, inside: tuple[str, ...]) -> None:
        if name in inside or len(inside) > 20:
            raise GeneratorError(f"the struct {name} contains itself, or is nested too deeply")
        for field in (field for member in structs[name].members for field in member):
            if field.base in structs and field.base not in ordered:
                place(field.base, (*inside, name))
        ordered[name] = structs[name]

    for name in structs:
        place(name, ())
    return ordered
