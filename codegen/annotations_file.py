"""Reads a file that --annotations names, and adds it to what registry/*.toml says."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from .errors import GeneratorError, raise_all
from .facts import Facts, Rule, Table, read
from .shapes import shape_faults, step


@dataclass(frozen=True)
class HandleKeys:
    invalid: str


@dataclass(frozen=True)
class FieldKeys:
    count: str
    optional: bool = False


SECTIONS = {
    "commands": dict[str, dict[str, Any]],
    "rule": list[Rule],
    "queries": dict[str, dict[str, list[str]]],
    "foreign": dict[str, str | list[str]],
    "handles": dict[str, HandleKeys],
    "structs": dict[str, dict[str, FieldKeys]],
    "also_in": dict[str, list[str]],
    "signature_changes": dict[str, dict[str, list[str]]],
}


@dataclass(frozen=True)
class Annotations:
    path: Path
    content: Table  # of the right shape, though what it names may not exist

    def section(self, name: str) -> Table:
        section: Table = self.content.get(name, {})
        return section

    @property
    def rules(self) -> list[Rule]:
        return [Rule(**rule) for rule in self.content.get("rule", [])]


def read_annotations(path: Path, facts: Facts) -> Annotations:
    try:
        content = read(path)
    except OSError as error:
        raise GeneratorError(
            f"cannot read {path}: {error.strerror}; --annotations must name a TOML file"
        ) from None
    sections = SECTIONS | dict.fromkeys(facts.tables, dict[str, int | str])
    try:
        raise_all(shape_faults(content, sections, ""))
        raise_all(parameter_faults(content.get("commands", {})))
    except GeneratorError as error:
        raise error.within(path) from None
    return Annotations(path, content)


def parameter_faults(commands: dict[str, Table]) -> Iterator[str]:
    """The keys of a parameter depend on its role, and are checked once that is known."""
    for glob, section in commands.items():
        for name, value in section.items():
            path = step(step("commands", glob), name)
            yield from shape_faults(value, str if name == "like" else dict[str, Any], path)


def extended(facts: Facts, added: Annotations) -> Facts:
    """`facts` with `added`, which wins where both speak of one thing."""

    def merged(ours: dict[str, Any], section: str) -> dict[str, Any]:
        theirs = added.section(section)
        return ours | {key: ours.get(key, {}) | table for key, table in theirs.items()}

    also_in = added.section("also_in")
    return replace(
        facts,
        annotations=added.path,
        added_by_command=(*facts.added_by_command, added.section("commands")),
        rules=facts.rules + added.rules,
        queries=facts.queries
        | {
            command: retyped(facts.query_types(command), by_type)
            for command, by_type in added.section("queries").items()
        },
        foreign_types=facts.foreign_types | added.section("foreign"),
        handles=merged(facts.handles, "handles"),
        struct_fields=merged(facts.struct_fields, "structs"),
        tables={name: table | added.section(name) for name, table in facts.tables.items()},
        also_in=facts.also_in
        | {glob: facts.also_in.get(glob, []) + names for glob, names in also_in.items()},
        signature_changes=merged(facts.signature_changes, "signature_changes"),
    )


def retyped(ours: dict[str, list[str]], theirs: dict[str, list[str]]) -> dict[str, list[str]]:
    """The tokens of each result type, where a token that both have takes the second's type."""
    moved = {token for tokens in theirs.values() for token in tokens}
    kept = {c_type: [t for t in tokens if t not in moved] for c_type, tokens in ours.items()}
    return kept | {c_type: kept.get(c_type, []) + tokens for c_type, tokens in theirs.items()}
