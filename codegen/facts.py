"""Loads registry/*.toml: what cl.xml does not say."""

import re
import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from .errors import GeneratorError, excerpt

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
    # From --annotations: each file's [commands], and the last file.
    added_by_command: tuple[dict[str, Table], ...] = ()
    annotations: Path | None = None

    @property
    def command_sections(self) -> tuple[dict[str, Table], ...]:
        return (self.by_command, *self.added_by_command)

    def where(self, own_file: str) -> str:
        """For a message: the file in which to add an annotation."""
        return str(self.annotations or f"an --annotations file (or registry/{own_file}.toml)")

    def about_parameters(self, command: str) -> dict[str, Table]:
        """What every section under [commands] that matches `command` says, by parameter."""
        merged: dict[str, Table] = {}
        for sections in self.command_sections:
            for section in matching(sections, command):
                for name, keys in self.lines_of(section, ()):
                    earlier = merged.get(name, {})
                    # The keys of one role mean nothing to another.
                    is_recast = "role" in earlier and keys.get("role") not in (
                        None,
                        earlier["role"],
                    )
                    merged[name] = keys if is_recast else earlier | keys
        return merged

    def lines_of(self, section: Table, copying: tuple[str, ...]) -> Iterator[tuple[str, Table]]:
        """Those of the sections that it is `like`, and then its own."""
        if (like := section.get("like")) and like not in copying:
            for sections in self.command_sections:
                yield from self.lines_of(sections.get(like, {}), (*copying, like))
        yield from ((name, keys) for name, keys in section.items() if name != "like")

    def is_traced(self, handle: str) -> bool:
        """Whether queries lead from this kind of handle to its platform."""
        return handle == "cl_platform_id" or "parent" in self.handles.get(handle, {})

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
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise GeneratorError(f"{path} is not UTF-8, as TOML must be; save it as UTF-8") from None
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        number = re.search(r"at line (\d+),", str(error))
        line = ": " + excerpt(text.split("\n")[int(number[1]) - 1]) if number else ""
        raise GeneratorError(f"{path} is not valid TOML: {error}{line}") from None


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
