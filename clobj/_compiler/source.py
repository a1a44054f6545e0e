"""OpenCL C source, read as people save it."""

import errno
import os
from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import NamedTuple

from .._base.checks import kind_of
from .._base.text import decode


class Source(NamedTuple):
    name: str  # what messages call it
    text: str
    folder: str | None = None  # where its own #include "..." look first


def normalised(name: str, text: str) -> str:
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise ValueError(
            f"{name} has a NUL on line {line}, where a driver would cut it short; remove it"
        )
    return text


def read(path: str) -> str:
    if os.name == "nt" and os.path.isdir(path):  # Windows would say that permission is denied
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), path)
    with open(path, "rb") as file:
        return normalised(path, decode(file.read()))


def write(path: str, content: bytes) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "wb") as file:
        file.write(content)


def load(source: object, name: str = "<source>") -> Source:
    """A str is source text, and a PathLike a file."""
    if isinstance(source, str):
        return Source(name, normalised(name, source))
    if isinstance(source, os.PathLike):
        from pathlib import Path  # slow to import

        path = Path(os.fsdecode(source))
        return Source(str(path), read(str(path)), str(path.parent))
    raise TypeError(f"source must be a str of code or a pathlib.Path, not {kind_of(source)}")


def load_all(sources: object) -> tuple[Source, ...]:
    if isinstance(sources, str | bytes) or not isinstance(sources, Iterable):
        return (load(sources),)
    loaded = tuple(load(each, f"<source {index}>") for index, each in enumerate(sources))
    if not loaded:
        raise ValueError("source must hold at least one str or path")
    return loaded


def absolute(folder: str | os.PathLike[str]) -> str:
    from pathlib import Path  # slow to import

    return str(Path(folder).absolute())


def scratch_folder() -> AbstractContextManager[str]:
    import tempfile  # slow to import

    return tempfile.TemporaryDirectory(prefix="clobj-")
