"""What cl.xml says, as plain values. Every name in it is a checked C identifier."""

from __future__ import annotations

from dataclasses import dataclass, field

Version = tuple[int, ...]


@dataclass(frozen=True)
class Declaration:
    """A parameter, a field, a typedef or a function's result."""

    name: str
    base: str
    const: bool = False
    pointers: int = 0
    extent: str | None = None  # between the brackets of an array: "" for `name[]`
    callback: tuple[Declaration, ...] | None = None  # the parameters of a function pointer

    @property
    def depth(self) -> int:
        """Levels of indirection, as a parameter has them."""
        return self.pointers + (self.extent is not None)

    @property
    def c_type(self) -> str:
        return "const " * self.const + self.base + "*" * self.pointers

    def __str__(self) -> str:
        if self.callback is not None:
            return f"{self.c_type} (*{self.name})({', '.join(map(str, self.callback))})"
        return f"{self.c_type} {self.name}" + ("" if self.extent is None else f"[{self.extent}]")


@dataclass(frozen=True)
class Struct:
    name: str
    members: tuple[tuple[Declaration, ...], ...]  # a member of several is an anonymous union


@dataclass(frozen=True)
class Constant:
    name: str
    expression: str
    group: str
    # For a value under #if: the condition, and the expression that holds where it is false.
    otherwise: tuple[str, str] | None = None


@dataclass(frozen=True)
class Macro:
    name: str
    parameters: tuple[str, ...]
    expression: str


@dataclass(frozen=True)
class Extension:
    name: str
    revision: Version
    experimental: bool


@dataclass
class Command:
    name: str
    result: Declaration
    parameters: tuple[Declaration, ...]
    deprecated: bool
    version: Version | None = None  # of the core specification that added it
    extensions: list[Extension] = field(default_factory=list)


@dataclass
class Registry:
    copyright: str
    typedefs: dict[str, Declaration] = field(default_factory=dict)
    foreign: set[str] = field(default_factory=set)  # named, but defined by other headers
    structs: dict[str, Struct] = field(default_factory=dict)
    constants: dict[str, Constant] = field(default_factory=dict)
    macros: dict[str, Macro] = field(default_factory=dict)
    commands: dict[str, Command] = field(default_factory=dict)
    extensions: dict[str, Extension] = field(default_factory=dict)
    origins: dict[str, str] = field(default_factory=dict)  # each enum's version or extension
    groups: dict[str, list[str]] = field(default_factory=dict)  # the enums of each type
