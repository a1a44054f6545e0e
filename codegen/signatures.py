"""Describes generated/signatures.py: what the diagnostics know of commands, types and values."""

import re
from collections.abc import Iterator

from .annotate import Annotated
from .constants import Constants
from .effects import ROLE_NAMES, effect, releasers
from .facts import Facts
from .model import Declaration, Registry
from .queries import BLOBS
from .roles import Role
from .typesystem import Kind, TypeSystem

# The form in which each role is shown, where that is not as a number or an address.
FORMS = {
    "string": "string",
    "struct": "struct",
    "in_array": "array",
    "fixed_array": "array",
    "pointer_array": "array",
    "offsets": "array",
    "properties": "properties",
    "out_value": "out",
    "out_array": "out_array",
    "errcode": "errcode",
    "query": "query",
    "callback": "callback",
}
# Types whose values are tokens, whether or not cl.xml lists them.
TOKEN_TYPE = re.compile(r"_(info|propert(y|ies)|type|set)(_[a-z]+)?$")
PLAIN_TYPE = re.compile(r"cl_u?(char|short|int|long)")
# Within this range, no two tokens of different meaning share a value.
TOKEN_VALUES = range(0x900, 0x10000)


class Signatures:
    def __init__(
        self, registry: Registry, facts: Facts, types: TypeSystem, constants: Constants
    ) -> None:
        self.registry, self.facts, self.types, self.constants = registry, facts, types, constants

    def shown_type(self, declaration: Declaration, depth: int = 0) -> str:
        """The type of what `declaration` leads to through `depth` pointers."""
        is_address = self.types.kind(declaration) in (Kind.ADDRESS, Kind.OPAQUE)
        return "void*" if is_address or declaration.pointers > depth else declaration.base

    def parameter(self, role: Role) -> str:
        name, keys = ROLE_NAMES[type(role)], vars(role)
        form, length = FORMS.get(name, "scalar"), keys.get("length", 0)
        sizes = keys.get("total") or keys.get("sizes", "")
        if name in ("callback", "offsets", "pointer_array", "query"):
            c_type = "void*"
        elif name == "struct":
            c_type = role.item
        else:
            c_type = self.shown_type(role.parameter, depth=form != "scalar")
        if name == "query":
            length, sizes = "param_value_size", "param_value_size_ret"
        elif name == "fixed_array":
            length = min(keys["lengths"])
        elif name == "pointer_array" and role.parameter.base == "char":
            form = "strings"
        elif name == "memory" and not keys["addresses"]:
            form, length = "value", keys["size"] if keys["size"] in role.scope.names else 0
        values = [role.name, form, c_type, length, sizes if sizes in role.scope.names else ""]
        while not values[-1]:
            values.pop()
        return f"P({', '.join(map(repr, values))})".replace("'", '"')

    def command(self, annotated: Annotated) -> tuple[str, str, list[str]]:
        result = annotated.scope.command.result
        shown = "void" if result.c_type == "void" else self.shown_type(result)
        return shown, effect(annotated), [self.parameter(role) for role in annotated.roles]

    def counted(self, commands: list[Annotated]) -> list[str]:
        return sorted(releasers(commands))

    def structs(self) -> Iterator[tuple[str, list[tuple[str, str]]]]:
        for name, struct in self.types.structs.items():
            yield name, [(field.name, self.shown_type(field)) for field, *_ in struct.members]

    def by_value(self, names: list[str]) -> dict[int, str]:
        """Of two names for one value, the core one."""
        origins, found = self.registry.origins, dict[int, str]()
        for name in sorted(names, key=lambda name: not origins.get(name, "").startswith("OpenCL ")):
            if isinstance(value := self.constants.values.get(name), int):
                found.setdefault(value, name)
        return dict(sorted(found.items()))

    def bitfields(self) -> list[str]:
        return [name for name in self.types.named(Kind.NUMBER) if self.types.is_bits(name)]

    def value_names(self) -> Iterator[tuple[str, dict[int, str]]]:
        groups, tokens = self.registry.groups, self.tokens()
        for name in [*self.types.named(Kind.NUMBER), "clCommandExecutionStatus"]:
            is_named = groups.get(name) or TOKEN_TYPE.search(name) or self.types.is_bits(name)
            if is_named and not PLAIN_TYPE.fullmatch(name):
                names = self.by_value(groups.get(name, []))
                yield name, {key: text for key, text in names.items() if tokens.get(key) != text}

    def tokens(self) -> dict[int, str]:
        # These are cl.xml's names for the ranges from which tokens are allotted.
        names = [
            constant.name
            for constant in self.registry.constants.values()
            if constant.group.startswith("enums.") or constant.group.endswith("_info")
        ]
        return {
            value: name for value, name in self.by_value(names).items() if value in TOKEN_VALUES
        }

    def result_types(self) -> dict[str, str]:
        found = {"CL_CONTEXT_PLATFORM": "cl_platform_id"}  # a property that no query returns
        for command in self.facts.queries:
            for c_type, tokens in self.facts.query_types(command).items():
                item, bracket, _ = c_type.partition("[")
                if c_type.startswith(BLOBS) or item.endswith("*"):
                    item, bracket = "void*", "[" * (c_type != "void*")
                elif item not in self.types.kinds:
                    continue
                found |= dict.fromkeys(tokens, item + "[]" * bool(bracket))
        return {token: c_type for token, c_type in sorted(found.items()) if token in self.constants}
