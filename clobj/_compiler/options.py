"""Turns a user's options into words that every driver reads the same way.

Drivers split their options at spaces, each with its own idea of quotes, and some crash on a word
that is no option. So no word that they get has a space, a quote or a backslash in it.
"""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

import numpy as np

from .._base.checks import kind_of
from .._base.errors import BuildError
from .source import absolute, scratch_folder

Options = str | Iterable[str]
Defines = Mapping[str, object] | None
Folder = str | os.PathLike[str]
Folders = Folder | Iterable[Folder]

TAKE_A_VALUE = ("-D", "-I", "-U", "-x", "-include")
QUOTE = "-DCLOBJ_QUOTE(text)=#text"


def is_awkward(word: str) -> bool:
    return any(letter.isspace() or letter in "\"'\\\0" for letter in word)


def define(name: str, value: object) -> list[str]:
    if not re.fullmatch(r"[A-Za-z_]\w*(\([\w,.]*\))?", name, re.ASCII):
        raise BuildError(f"{name!r} cannot be the name of a macro")
    if value is None:
        return [f"-D{name}"]
    text = str(int(value) if isinstance(value, bool | np.bool_) else value).strip()
    if string := re.fullmatch(r'"([\w./:%=+!?-]+(?: [\w./:%=+!?-]+)*)"', text, re.ASCII):
        text = f"CLOBJ_QUOTE({string[1]})"
    has_comment = re.search(r"/\s*[/*]", text.replace("/**/", ""))
    # To the preprocessor a comment is a space; but straight after a slash it would start another.
    text = re.sub(r"\s+", "/**/", re.sub(r"/\s+", "/", text))
    if is_awkward(text) or has_comment:
        raise BuildError(f"drivers would garble the value of {name}; #define it in the source")
    return [QUOTE] * bool(string) + [f"-D{name}={text}"]


def split(options: Options) -> list[str]:
    if isinstance(options, str):
        import shlex

        try:
            return shlex.split(options.replace("\\", "/") if os.name == "nt" else options)
        except ValueError as error:
            raise BuildError(f"cannot split the options {options!r}: {error}") from None
    words = list(options)
    for word in words:
        if not isinstance(word, str):
            raise TypeError(f"each of options must be a str, not {kind_of(word)}")
    # As in ["-D N=4"], an option and its value may come as one word.
    pairs = (w.split(" ", 1) if w.partition(" ")[0] in TAKE_A_VALUE else [w] for w in words)
    return [part for pair in pairs for part in pair]


def parse(
    options: Options, defines: Defines = None, include_dirs: Folders = ()
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return the words for the driver, and the include folders apart from them."""
    words: list[str] = []
    folders: list[Folder] = []
    rest = iter(split(options))
    for word in rest:
        value = next(rest, "") if word in TAKE_A_VALUE else word[2:]
        if word.startswith("-D") and value:
            name, equals, text = value.partition("=")
            words += define(name, text if equals else None)
        elif word.startswith("-I") and value:
            folders.append(value)
        elif word.startswith("-") and (value or word not in TAKE_A_VALUE) and word != "-":
            words += [word, value] if word in TAKE_A_VALUE else [word]
        else:
            raise BuildError(f"{word!r} is not a build option, or lacks its value")
    for name, definition in (defines or {}).items():
        words += define(name, definition)
    if awkward := next(filter(is_awkward, words), None):
        raise BuildError(f"drivers would garble the option {awkward!r}")
    folders += [include_dirs] if isinstance(include_dirs, str | os.PathLike) else include_dirs
    return tuple(words), tuple(map(absolute, folders))


@contextmanager
def plain_paths(folders: list[str]) -> Iterator[dict[str, str]]:
    """Map a path that any driver can take, a link if need be, to each folder."""
    spelled = {folder: folder.replace(os.sep, "/") for folder in folders}
    awkward = [folder for folder, path in spelled.items() if is_awkward(path) or not path.isascii()]
    if not awkward:
        yield {path: folder for folder, path in spelled.items()}
        return
    with scratch_folder() as scratch:
        for index, folder in enumerate(awkward):
            link = os.path.join(scratch, f"include{index}-")
            os.symlink(folder, link, target_is_directory=True)
            spelled[folder] = link.replace(os.sep, "/")
        yield {path: folder for folder, path in spelled.items()}
