"""Builds the one string of options that a driver takes."""

import os
import shlex
from collections.abc import Iterable, Mapping

from ._checks import kind_of

Options = str | Iterable[str]
Defines = Mapping[str, object] | None
Folders = Iterable[str | os.PathLike[str]]


def words_of(options: Options) -> list[str]:
    words = shlex.split(options) if isinstance(options, str) else list(options)
    for word in words:
        if not isinstance(word, str):
            raise TypeError(f"each of options must be a str, not {kind_of(word)}")
    return words


def build_options(options: Options, defines: Defines, include_dirs: Folders) -> str:
    words = [*words_of(options), "-cl-kernel-arg-info"]
    words += [f"-D{name}={value}" for name, value in (defines or {}).items()]
    words += [f"-I{os.fspath(folder)}" for folder in include_dirs]
    return " ".join(words)
