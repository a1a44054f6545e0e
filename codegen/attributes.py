"""Describes clobj/generated/: each object's query tokens, and an attribute for each core one."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from .constants import Constants
from .facts import Facts
from .model import Registry
from .queries import BLOBS
from .typesystem import Kind, TypeSystem

HINTS = {
    "char[]": "str",
    "char*[]": "tuple[str, ...]",
    "void*": "int | None",
    "cl_bool": "bool",
    "cl_device_id": "Device",
    "cl_command_queue": "Queue",
    "cl_mem": "Memory",
    "cl_program": "Program",
}
# Handles that a query may give as NULL.
OPTIONAL = ("Device", "Queue", "Memory")


@dataclass(frozen=True)
class Token:
    name: str
    value: float
    command: str
    item: str  # the C type of the result, or of each of its items
    origin: str
    hint: str


def hint_of(c_type: str, types: TypeSystem) -> str:
    if c_type.startswith(BLOBS):
        return "tuple[bytes, ...]"
    item, is_array, _ = c_type.partition("[")
    if c_type in HINTS:
        return HINTS[c_type] + " | None" * (HINTS[c_type] in OPTIONAL)
    if item == "cl_uchar" and is_array:
        return "bytes"
    single = f"cl.{item}" if types.kinds.get(item) is Kind.STRUCT else HINTS.get(item, "int")
    return f"tuple[{single}, ...]" if is_array else single


class Attributes:
    def __init__(
        self, registry: Registry, facts: Facts, types: TypeSystem, constants: Constants
    ) -> None:
        self.registry, self.facts, self.types, self.constants = registry, facts, types, constants

    def tokens(self, commands: list[str]) -> list[Token]:
        found = [
            Token(
                name,
                self.constants.values[name],
                command,
                c_type.partition("[")[0],
                self.registry.origins.get(name, "a newer driver"),
                hint_of(c_type, self.types),
            )
            for command in commands
            for c_type, names in self.facts.query_types(command).items()
            for name in names
            if name in self.constants
        ]
        # Of two names for one token, the core one comes first.
        return sorted(found, key=lambda token: (token.value, not is_core(token), token.name))

    def tables(self) -> Iterator[tuple[str, list[Token]]]:
        for owner, keys in self.facts.objects.items():
            by_value: dict[float, Token] = {}
            for token in self.tokens(keys["commands"] + keys.get("info_only", [])):
                by_value.setdefault(token.value, token)
            yield owner, list(by_value.values())

    def classes(self) -> Iterator[tuple[str, dict[str, Token]]]:
        for owner, keys in self.facts.objects.items():
            named = {
                token.name.removeprefix(keys["prefix"]).removeprefix("CL_").lower(): token
                for token in filter(is_core, self.tokens(keys["commands"]))
            }
            by_hand = keys.get("by_hand", [])
            yield owner, {name: token for name, token in named.items() if name not in by_hand}

    def value_names(self) -> Iterator[tuple[str, bool, dict[float, str]]]:
        """Each result type whose values have names, and whether they are bits."""
        items = {token.item for _, tokens in self.tables() for token in tokens}
        for item in sorted(items & self.types.basic.keys() - {"cl_bool", "cl_uint"}):
            names: dict[float, str] = {}
            for name in self.registry.groups.get(item, ()):
                if name in self.constants:
                    names.setdefault(self.constants.values[name], name)
            is_list = re.search("_propert(y|ies)(_[a-z]+)?$", item) and not self.types.is_bits(item)
            if names and not is_list:
                yield item, self.types.is_bits(item), names


def is_core(token: Token) -> bool:
    return token.origin.startswith("OpenCL ")
