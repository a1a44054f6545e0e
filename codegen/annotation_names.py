"""Checks that all that a user's annotations name is in their registry.

registry/*.toml serves every cl.xml, so what it names may be absent. In a user's file that is a
slip, which would leave a pointer unchecked or a rule unused with no word said.
"""

import re
from collections.abc import Callable, Collection, Iterator
from fnmatch import fnmatchcase
from typing import Any

from .annotate import python_parameters
from .annotations_file import Annotations
from .conditions import Inapplicable, translate
from .constants import Constants
from .conventions import QUERY_TAIL
from .errors import GeneratorError, excerpt, nearest
from .facts import Facts, Rule, Table
from .model import Registry
from .parse import parse_version
from .queries import result_type
from .shapes import step
from .typesystem import Kind, TypeSystem

CONSTANT = re.compile(r"\bCL_\w+")


def unknown(what: str, name: str, known: Collection[str]) -> Iterator[str]:
    if name not in known:
        yield f"there is no {what} {excerpt(name)}{nearest(name, known)}"


class NameCheck:
    """Each method that is named after a section gives the faults of one of its entries."""

    def __init__(self, registry: Registry, facts: Facts) -> None:
        """`facts` includes the annotations that are to be checked."""
        self.registry, self.facts = registry, facts
        self.types = TypeSystem(registry, facts)
        self.constants = Constants(registry, self.types)

    def faults(self, added: Annotations) -> Iterator[str]:
        checks: dict[str, Callable[[str, Any], Iterator[str]]] = {
            "commands": self.commands,
            "queries": self.queries,
            "foreign": self.foreign,
            "handles": self.handles,
            "structs": self.structs,
            "also_in": self.also_in,
            "signature_changes": self.signature_changes,
        }
        for section, check in (checks | dict.fromkeys(self.facts.tables, self.table)).items():
            for key, value in added.section(section).items():
                yield from (f"{added.path}: {step(section, key)}: {f}" for f in check(key, value))
        for index, rule in enumerate(added.rules):
            yield from (f"{added.path}: {step('rule', index)}: {f}" for f in self.rule(rule))

    def matched(self, glob: str) -> list[str]:
        return [name for name in self.registry.commands if fnmatchcase(name, glob)]

    def glob(self, glob: str) -> Iterator[str]:
        if not self.matched(glob):
            yield from unknown("command", glob, self.registry.commands)

    def constant(self, *names: str) -> Iterator[str]:
        for name in names:
            yield from unknown("constant", name, self.registry.constants)

    def parameters(self, command: str) -> list[str]:
        return [p.name for p in python_parameters(self.registry.commands[command], self.types)]

    def commands(self, glob: str, section: Table) -> Iterator[str]:
        yield from self.glob(glob)
        names = [name for command in self.matched(glob) for name in self.parameters(command)]
        for name, keys in section.items() if self.matched(glob) else ():
            if name == "like":
                sections = [glob for each in self.facts.command_sections for glob in each]
                yield from unknown("section under [commands] named", keys, sections)
            else:
                yield from unknown("parameter", name, names)
                yield from (f"{name}: {fault}" for fault in self.keys(keys))
                if isinstance(writable := keys.get("writable"), str):
                    yield from (f"{name}: {fault}" for fault in self.condition(writable, glob))

    def keys(self, keys: Table) -> Iterator[str]:
        for key, value in keys.items():
            if isinstance(value, str) and (key.endswith("code") or key == "also_after"):
                yield from self.constant(value)
            elif isinstance(value, str) and key == "until":
                yield from unknown("command", value, self.registry.commands)
            elif isinstance(value, str):
                yield from self.constant(*CONSTANT.findall(value))
            elif isinstance(value, list) and key == "handles":
                for kind in value:
                    yield from unknown("handle type", str(kind), self.types.named(Kind.HANDLE))

    def rule(self, rule: Rule) -> Iterator[str]:
        yield from self.constant(rule.code)
        if not (rule.commands and rule.each):
            yield "it applies to nothing, since `commands` or `each` is empty"
        for glob in rule.commands:
            yield from self.glob(glob)
            for when in (rule.when.replace("$", word) for word in rule.each):
                absent = list(self.constant(*CONSTANT.findall(when)))
                yield from absent or self.condition(when, glob)

    def condition(self, when: str, glob: str) -> Iterator[str]:
        """A glob may match commands that lack a parameter, as long as one has them all."""
        faults = []
        for names in map(self.parameters, self.matched(glob)):
            try:
                if translate(when, names, self.constants).parameters:
                    return
                faults.append(f"{excerpt(when)} names no parameter")
            except Inapplicable as missing:
                faults.append(f"{glob} has no parameter {missing}{nearest(str(missing), names)}")
            except GeneratorError as error:
                faults.append(str(error))
        yield from faults[:1]

    def queries(self, command: str, by_type: dict[str, list[str]]) -> Iterator[str]:
        yield from unknown("command", command, self.registry.commands)
        if command in self.registry.commands:
            names = self.parameters(command)
            if "param_name" not in names or names[-3:] != QUERY_TAIL:
                yield f"a query has a param_name, and ends in {', '.join(QUERY_TAIL)}"
        listed = [token for tokens in by_type.values() for token in tokens]
        yield from self.constant(*listed)
        for c_type, tokens in by_type.items():
            if result_type(c_type, self.types, self.constants) is None:
                yield f'{excerpt(c_type)} is not a result type, such as cl_uint or "size_t[]"'
            for token in tokens:
                if listed.count(token) > tokens.count(token):
                    yield f"{token} has two types"

    def foreign(self, name: str, definition: object) -> Iterator[str]:
        yield from unknown("undefined type", name, self.types.foreign)

    def handles(self, kind: str, keys: Table) -> Iterator[str]:
        yield from unknown("handle type", kind, self.types.named(Kind.HANDLE))
        yield from self.constant(keys["invalid"])

    def structs(self, name: str, by_field: dict[str, Table]) -> Iterator[str]:
        yield from unknown("struct", name, self.types.structs)
        if struct := self.types.structs.get(name):
            fields = [field for field, *_ in struct.members]
            pointers = [
                f.name for f in fields if f.pointers or not self.types.is_arithmetic(f.base)
            ]
            for field, keys in by_field.items():
                yield from unknown("pointer field", field, pointers)
                counts = [each.name for each in fields if self.types.is_integer(each)]
                yield from unknown("integer field", keys["count"], counts)

    def table(self, name: str, value: int | str) -> Iterator[str]:
        yield from self.constant(name, *[value] if isinstance(value, str) else [])

    def also_in(self, glob: str, extensions: list[str]) -> Iterator[str]:
        yield from self.glob(glob)
        for name in extensions:  # which the registry need not have
            if not re.fullmatch(r"cl_\w+", name, re.ASCII):
                yield f"{excerpt(name)} is not the name of an extension"

    def signature_changes(self, extension: str, by_glob: dict[str, list[str]]) -> Iterator[str]:
        yield from unknown("extension", extension, self.registry.extensions)
        for glob, revisions in by_glob.items():
            yield from self.glob(glob)
            try:
                for revision in revisions:
                    parse_version(revision)
            except GeneratorError as error:
                yield str(error)
