"""Finds the files that a source includes.

No macro is expanded and no #if is decided, so a scan finds all that the compiler reads and perhaps
more, or else says that it is in doubt.
"""

import os
import re
import stat
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import NamedTuple

from .._base.errors import BuildError
from .._base.text import decode
from .source import Source, normalised, read, scratch_folder, write

DEEPEST = 190  # Clang stops at 200, and drivers use a few levels themselves

GAP = r"(?:[^\S\n]|/\*(?s:.*?)\*/)*+"
# Elsewhere, compilers differ over what a backslash in a name means.
NOT_IN_A_NAME = r"\n" if os.name == "nt" else r"\n\\"
# Only the # is consumed, so that what looks like a directive in a comment cannot hide a real one.
DIRECTIVE = (
    rf"(?:#|%:)(?={GAP}(?:"
    rf'include{GAP}(?:"([^"{NOT_IN_A_NAME}]+)"|<([^>{NOT_IN_A_NAME}]+)>)'
    r"|include|import|embed|__include|\\|[^\x00-\x7f]))"
)
SPLICE = r"\\[^\S\n]*\n"
COMMENTED_OUT = r"(?m)^[ \t]*//(?!.*\*/).*"
# With any of these, the result depends on more than the text of the files that are named.
UNPREDICTABLE = (
    "??=", "??/", "__has_include", "__has_embed", "__DATE__", "__TIME__", "__TIMESTAMP__",
    ".incbin", ".include", "GCC dependency", "clang module",
)  # fmt: skip
# With none of these, every #include in a file counts, each time that the file is included.
CONDITIONAL = ("if", "ragma", "/*", '"#', "\\")


class File(NamedTuple):
    text: str
    content: bytes
    stamp: tuple[int, ...]  # differs after any write, even one that is undone


class Includes(NamedTuple):
    """What a build would read, as things stand."""

    folders: list[str]
    copies: str  # the one among them that is temporary, if any
    files: dict[str, File]  # every file that an #include could mean, by its path
    matches: list[tuple[str, str]]  # each path at which a name was found, and the file's path
    is_complete: bool


def scan(text: str) -> tuple[list[str], bool]:
    """The names that `text` includes, and whether a build depends on nothing else."""
    if "\\" in text:
        text = re.sub(SPLICE, "", text)
    is_complete = not any(mark in text for mark in UNPREDICTABLE)
    if not any(word in text for word in ("include", "import", "embed")):
        return [], is_complete
    found = re.findall(DIRECTIVE, re.sub(COMMENTED_OUT, "", text))
    names = [quoted or angled for quoted, angled in found]
    return [*filter(None, dict.fromkeys(names))], is_complete and all(names)


def examine(path: str) -> File:
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode):
        raise ValueError(f"{path} can be read only once")
    with open(path, "rb") as file:
        content = file.read()
    stamp = (status.st_ino, status.st_mtime_ns, status.st_ctime_ns)
    return File(normalised(path, decode(content)), content, stamp)


def find_includes(texts: Iterable[str], folders: list[str], copies: str = "") -> Includes:
    """Drivers search in different orders, so this takes every match of a name, not the first."""
    files: dict[str, File] = {}
    matches: list[tuple[str, str]] = []
    is_complete = True
    pending = deque((text, "", 0) for text in texts)
    always: dict[str, list[str]] = {}  # what each file includes whatever the macros are
    while pending:
        text, own_path, depth = pending.popleft()
        own_folder = os.path.dirname(own_path) or os.curdir
        names, is_certain = scan(text)
        is_complete &= is_certain
        for name in names:
            count = len(matches)
            for candidate in dict.fromkeys(
                os.path.join(f, name) for f in [own_folder, *folders, os.curdir]
            ):
                try:
                    if (path := located(candidate)) is None:
                        continue
                    if path not in files:
                        check_depth(path, depth + 1)
                        files[path] = examine(path)
                        pending.append((files[path].text, path, depth + 1))
                    matches.append((candidate, path))
                except (OSError, ValueError):  # the compiler will say what is wrong with it
                    is_complete = False
            is_complete &= len(matches) > count  # else only the driver knows where it is, if used
            meant = {path for _, path in matches[count:]}
            if own_path and len(meant) == 1 and not any(mark in text for mark in CONDITIONAL):
                always.setdefault(own_path, []).extend(meant)
    check_cycles(always)
    return Includes(folders, copies, files, matches, is_complete)


def located(candidate: str) -> str | None:
    """A file's own path, or None. A link to a file stays, as its includes are sought beside it."""
    try:
        if stat.S_ISDIR(os.stat(candidate).st_mode):
            return None
    except (FileNotFoundError, NotADirectoryError):
        return None
    folder, name = os.path.split(candidate)
    return os.path.join(os.path.realpath(folder), name)


def check_depth(path: str, depth: int) -> None:
    if depth > DEEPEST:
        raise BuildError(
            f"#include is nested more than {DEEPEST} deep, at {path}; include some of these files"
            " from nearer the top"
        )


def check_cycles(always: dict[str, list[str]]) -> None:
    """NVIDIA's compiler (580) goes on after too deep an #include, so two in a cycle hang it."""
    while ends := [path for path, paths in always.items() if not any(map(always.get, paths))]:
        always = {path: paths for path, paths in always.items() if path not in ends}
    if always:
        raise BuildError(
            f"#include is nested too deeply: {next(reversed(always))} leads back to itself; give it"
            " an include guard"
        )


def portable(texts: Iterable[str], folders: list[str]) -> tuple[Source, ...]:
    """The included files that lie within `folders`, named from there, to be taken elsewhere."""
    found: dict[str, str] = {}
    pending = deque(("", text, 0) for text in texts)
    while pending:
        inside, text, depth = pending.popleft()
        for name in scan(text)[0] if depth < DEEPEST else ():
            candidates = ((f, n) for n in (os.path.join(inside, name), name) for f in folders)
            candidate = next(
                (each for each in candidates if os.path.isfile(os.path.join(*each))), None
            )
            if (
                candidate is None
                or os.path.isabs(candidate[1])
                or ".." in re.split(r"[/\\]", candidate[1])
            ):
                continue
            relative = os.path.normpath(candidate[1]).replace(os.sep, "/")
            if relative not in found:
                with suppress(OSError, ValueError):  # the compiler will say what is wrong with it
                    found[relative] = read(os.path.join(*candidate))
                    pending.append((os.path.dirname(relative), found[relative], depth + 1))
    return tuple(Source(name, text) for name, text in found.items())


@contextmanager
def written(files: Mapping[str, bytes]) -> Iterator[list[str]]:
    """A folder that holds `files`, if there are any."""
    if not files:
        yield []
        return
    with scratch_folder() as folder:
        for name, content in files.items():
            write(os.path.join(folder, name), content)
        yield [os.path.realpath(folder)]
