"""Loads registry/*.toml: what cl.xml does not say."""

import tomllib
from collections.abc import Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from .errors import GeneratorError

HERE = Path(__file__).resolve().parent
# Inside this package once installed; beside it in a checkout.
FOLDER = HERE / "registry" if (HERE / "registry").is_dir() else HERE.parent / "registry"

Table = dict[str, Any]


@dataclass(frozen=True)
class Pin:
    tag: str
    url: str
    sha256: str


@dataclass(frozen=True)
class Rule:
    commands: list[str]  # globs
    when: str
    says: str
    code: str = "CL_INVALID_VALUE"
    each: list[str] = field(default_factory=lambda: [""])


@dataclass(frozen=True)
class Facts:
    pin: Pin
    by_name: dict[str, Table]
    by_command: dict[str, Table]
    rules: list[Rule]
    queries: dict[str, Table]
    foreign_types: dict[str, str | list[str]]
    handles: dict[str, Table]
    struct_fields: dict[str, dict[str, Table]]
    tables: dict[str, dict[str, int | str]]
    chapters: dict[str, list[str]]
    slots: list[str]
    also_in: dict[str, list[str]]
    signature_changes: dict[str, dict[str, list[str]]]
    links: Table
    objects: dict[str, Table]

    def about_parameters(self, command: str) -> dict[str, Table]:
        """What every section of pointers.toml that matches `command` says, by parameter."""
        merged: dict[str, Table] = {}
        for section in matching(self.by_command, command):
            inherited = self.by_command.get(section.get("like", ""), {})
            for name, keys in (*inherited.items(), *section.items()):
                if name != "like":
                    merged[name] = merged.get(name, {}) | keys
        return merged

    def query_types(self, command: str) -> dict[str, list[str]]:
        section = self.queries.get(command, {})
        return self.queries[section["like"]] if "like" in section else section


def matching(table: dict[str, Any], name: str) -> list[Any]:
    """The values whose key, a glob, matches `name`."""
    return [value for glob, value in table.items() if fnmatchcase(name, glob)]


def matches_any(name: str, globs: Iterable[str]) -> bool:
    return any(fnmatchcase(name, glob) for glob in globs)


def expand_groups(names: list[str], groups: dict[str, list[str]]) -> list[str]:
    return [
        glob
        for name in names
        for glob in (expand_groups(groups[name[1:]], groups) if name.startswith("@") else [name])
    ]


def read(path: Path) -> Table:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise GeneratorError(f"{path} is not valid TOML: {error}") from None


def load_facts(folder: Path = FOLDER) -> Facts:
    files = {path.stem: read(path) for path in folder.glob("*.toml")}
    try:
        groups = files["rules"]["groups"]
        return Facts(
            pin=Pin(**files["pin"]),
            by_name=files["pointers"]["by_name"],
            by_command=files["pointers"]["commands"],
            rules=[
                Rule(**rule | {"commands": expand_groups(rule["commands"], groups)})
                for rule in files["rules"]["rule"]
            ],
            queries=files["queries"],
            foreign_types=files["types"]["foreign"],
            handles=files["types"]["handles"],
            struct_fields=files["types"]["structs"],
            tables=files["tables"],
            chapters=files["chapters"],
            slots=files["dispatch"]["slots"],
            also_in=files["dispatch"]["also_in"],
            signature_changes=files["dispatch"]["signature_changes"],
            links=files["links"],
            objects=files["objects"],
        )
    except (KeyError, TypeError) as error:
        raise GeneratorError(
            f"{folder} has a missing or unknown entry ({error}); see docs/regenerating.md"
        ) from None
