"""OpenCL C source, read as people save it."""

import codecs
import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from ._checks import kind_of

# UTF-32's little-endian mark starts with UTF-16's, so it comes first.
MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*["<]([^">\n]+)[">]', re.MULTILINE)


class Source(NamedTuple):
    name: str  # what messages call it
    text: str
    folder: Path | None = None  # where its own #include "..." look first


def decode(content: bytes) -> str:
    encoding = next((name for mark, name in MARKS if content.startswith(mark)), "utf-8")
    # Without a mark, UTF-16 shows by the NUL beside its first, ASCII, characters.
    if encoding == "utf-8" and len(content) >= 4 and len(content) % 2 == 0:
        if content[1] == content[3] == 0:
            encoding = "utf-16-le"
        elif content[0] == content[2] == 0:
            encoding = "utf-16-be"
    try:
        return content.decode(encoding)
    except UnicodeDecodeError:
        return content.decode("latin-1")  # code is ASCII, so at worst a comment reads wrongly


def normalised(name: str, text: str) -> str:
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise ValueError(
            f"{name} has a NUL on line {line}, where a driver would cut it short; remove it"
        )
    return text


def load(source: object, name: str = "<source>") -> Source:
    """A str is source text, and a PathLike a file."""
    if isinstance(source, str):
        return Source(name, normalised(name, source))
    if isinstance(source, os.PathLike):
        path = Path(os.fsdecode(source))
        return Source(str(path), normalised(str(path), decode(path.read_bytes())), path.parent)
    raise TypeError(f"source must be a str of code or a pathlib.Path, not {kind_of(source)}")


def load_all(sources: object) -> tuple[Source, ...]:
    if isinstance(sources, str | bytes) or not isinstance(sources, Iterable):
        return (load(sources),)
    loaded = tuple(load(each, f"<source {index}>") for index, each in enumerate(sources))
    if not loaded:
        raise ValueError("source must hold at least one str or path")
    return loaded


def included(sources: Iterable[Source], folders: list[str]) -> tuple[Source, ...]:
    """The files that `sources` include by name, directly or not, named from their folder."""
    found: dict[Path, str] = {}
    pending = [(Path(), source.text) for source in sources]
    while pending:
        inside, text = pending.pop()
        for name in INCLUDE.findall(text):
            places = ((Path(f), n) for n in (inside / name, Path(name)) for f in folders)
            folder, relative = next(
                ((f, n) for f, n in places if (f / n).is_file()), (None, inside)
            )
            if folder is None or relative in found or relative.anchor or ".." in relative.parts:
                continue
            with suppress(OSError, ValueError):  # the compiler will say what is wrong with it
                found[relative] = load(folder / relative).text
                pending.append((relative.parent, found[relative]))
    return tuple(Source(name.as_posix(), text) for name, text in found.items())


@contextmanager
def written(files: tuple[Source, ...]) -> Iterator[list[str]]:
    """A folder that holds `files`, if there are any."""
    if not files:
        yield []
        return
    with tempfile.TemporaryDirectory(prefix="clobj-") as folder:
        for file in files:
            Path(folder, file.name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, file.name).write_text(file.text, encoding="utf-8")
        yield [folder]
