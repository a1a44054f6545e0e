"""Turns a user's options into words that every driver reads the same way.

Drivers split their options at spaces, each with its own idea of quotes, and some crash on a word
that is no option. So macros and folders reach them with no space or quote in them.
"""

import ctypes
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager

from .._base.checks import kind_of
from .._base.errors import BuildError
from .._devices.quirks import Quirks
from .job import warn
from .macros import CHARACTER, STRING, define, helpers_of
from .source import absolute, scratch_folder

Defines = Mapping[str, object] | None
Folder = str | os.PathLike[str]
Folders = Folder | Iterable[Folder]
Options = str | bytes | Iterable[str | bytes | os.PathLike[str]] | None

TAKE_A_VALUE = ("-D", "-I", "-U", "-x", "-include")
# Those of the specification. Any other option may be a vendor's, with its value in the next word.
TAKE_NO_MORE = (
    r"-[DIU].+|.*=.*|-w|-g|-Werror|-create-library|-enable-link-options|-cl-(?:"
    "single-precision-constant|denorms-are-zero|fp32-correctly-rounded-divide-sqrt|opt-disable|"
    "strict-aliasing|uniform-work-group-size|no-subgroup-ifp|mad-enable|no-signed-zeros|"
    "unsafe-math-optimizations|finite-math-only|fast-relaxed-math|kernel-arg-info)"
)
# After a space in a macro's value or a folder's name, what is an option and not a subtraction.
SURELY_AN_OPTION = (
    r"-(?:[DIU]|-[a-z]|W[a-z]|[a-z]{2,}[-=][\w\"']"
    r"|(?:w|g|O\w|include|mllvm|Xclang)(?!\S)|[sx]\s+\w)"
)
LONGEST_WINDOWS_PATH = 32767
HIDDEN_BACKSLASH = "\ud800"  # half a character, which no text has


def is_awkward(word: str) -> bool:
    return any(letter.isspace() or letter in "\"'\\\0" for letter in word)


def as_text(option: object) -> str:
    if not isinstance(option, str | bytes | os.PathLike):
        raise TypeError(f"each of options must be a str, not {kind_of(option)}")
    return re.sub(r"\\\r?\n", "", os.fsdecode(option))


def split_line(line: str) -> list[str]:
    """Split as a shell would. On Windows, a backslash escapes only a quote: paths have them."""
    import shlex

    hidden = re.sub(r"\\(?!\")", HIDDEN_BACKSLASH, line) if os.name == "nt" else line
    try:
        return [word.replace(HIDDEN_BACKSLASH, "\\") for word in shlex.split(hidden) if word]
    except ValueError as error:
        raise BuildError(f"cannot split the options {line!r}: {error}") from None


def split_item(item: str) -> list[str]:
    """Split one item of a list. A value runs up to the next option, and needs no quotes."""
    words: list[str] = []
    while found := re.search(r"(?:^|(?<=\s))(-[DI]|-include(?!\S))\s*", item):
        flag, rest = found[1], item[found.end() :]
        words += [*split_line(item[: found.start()]), flag]
        if flag != "-D" and os.path.exists(rest):
            return [*words, rest]
        end = end_of_value(rest, is_macro=flag == "-D")
        words.append(unquoted(rest[:end].strip(), is_macro=flag == "-D"))
        item = rest[end:]
    return words + split_line(item)


def end_of_value(text: str, is_macro: bool) -> int:
    depth = 0
    quoted = rf"""\\".*?\\"|{STRING}|{CHARACTER}|(?<![^=])'[^']*'"""
    for found in re.finditer(rf"{quoted}|[][(){{}}]|\s(?=-)", text):
        rest = text[found.end() :]
        if found[0].isspace() and depth <= 0:
            if re.match(SURELY_AN_OPTION, rest):
                return found.start()
            if doubtful := re.match(r"-[A-Za-z]\w*(?!\S)", rest):
                warn(
                    f"{doubtful[0]} is taken as part of {text!r}, not as an option; give an option"
                    " as an item of its own, and such a value in defines or include_dirs"
                )
        elif is_macro:
            depth += (found[0] in "([{") - (found[0] in ")]}")
    return len(text)


def unquoted(value: str, is_macro: bool) -> str:
    """Without the quotes that are meant for a driver's splitting, as against a C string's."""
    if whole := re.fullmatch(r"""(?s)"(.*)"|'(.*)'""", value):
        value = whole[whole.lastindex or 0]
    if not is_macro:
        return value
    name, equals, text = value.partition("=")
    if re.fullmatch(r"'[^']*'", text) and not re.fullmatch(CHARACTER, text):
        text = text[1:-1]
    elif re.fullmatch(r'\\".*\\"', text):
        text = text.replace('\\"', '"')
    return name + equals + text


def split(options: Options) -> list[str]:
    if options is None:
        return []
    if isinstance(options, str | bytes):
        return split_line(as_text(options))
    if not isinstance(options, Iterable):
        raise TypeError(f"options must be a str or a list of them, not {kind_of(options)}")
    words: list[str] = []
    for item in map(as_text, options):
        # As in ["-I", "my headers"], a value may be in the item after its option.
        if len(words) > 1 and words[-2] in TAKE_A_VALUE and not words[-1]:
            item, words = f"{words[-2]} {item}", words[:-2]
        words += split_item(item)
    return words


def parse(
    options: Options, defines: Defines = None, include_dirs: Folders = ()
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return the words for the driver, and the include folders apart from them."""
    words: list[str] = []
    folders: list[Folder] = []
    may_have_a_value = False
    rest = iter(split(options))
    for word in rest:
        is_option = word.startswith("-") and word != "-"
        if not (is_option or may_have_a_value):
            raise BuildError(
                f"{word!r} is not a build option; if it is part of a value, put that in quotes"
            )
        value = next(rest, "") if word in TAKE_A_VALUE else word[2:]
        if word in TAKE_A_VALUE and value[:1] in ("", "-") and not os.path.exists(value):
            raise BuildError(f"the option {word} lacks its value")
        if word.startswith("-D"):
            name, equals, text = value.partition("=")
            words.append(define(name, text if equals else None))
        elif word.startswith("-I"):
            folders.append(value)
        else:
            words += [word, value] if word in TAKE_A_VALUE else [word]
        takes_no_more = word in TAKE_A_VALUE or re.fullmatch(TAKE_NO_MORE, word, re.DOTALL)
        may_have_a_value = is_option and not takes_no_more
    words += [define(name, value) for name, value in (defines or {}).items()]
    if cut := next((word for word in words if "\0" in word), None):
        raise BuildError(f"the option {cut!r} has a NUL, where a driver would cut it short")
    folders += [include_dirs] if isinstance(include_dirs, str | os.PathLike) else include_dirs
    return (*helpers_of(words), *words), tuple(map(absolute, folders))


def for_driver(words: list[str], quirks: Quirks) -> str:
    """The one string that it takes."""
    for before, word in zip(["", *words], words, strict=False) if quirks.stray_words_crash else ():
        if re.search(r"\s", word) or not (word.startswith("-") or before in TAKE_A_VALUE):
            raise BuildError(
                f"this driver may take {word!r} for a file to compile, and crash; leave it out, or"
                " join it to its option with no space"
            )
    words = [word for word in words if not (word == "-w" and quirks.stays_silent)]
    return " ".join(f'"{word}"' if re.search(r"\s", word) else word for word in words)


def is_plain(path: str) -> bool:
    return path.isascii() and not is_awkward(path)


def short_name(path: str) -> str:
    """Windows's 8.3 form of a path, or the path itself where the disk keeps none."""
    if sys.platform == "win32":
        short = ctypes.create_unicode_buffer(LONGEST_WINDOWS_PATH + 1)
        if ctypes.WinDLL("kernel32").GetShortPathNameW(path, short, len(short)):
            return str(short.value)
    return path


@contextmanager
def plain_paths(folders: list[str]) -> Iterator[dict[str, str]]:
    """Map a path that any driver can take to each folder: its own, its short name, or a link.

    Failing those it is the folder's own path, which most drivers take in quotes.
    """
    spelled = {folder: folder.replace(os.sep, "/") for folder in folders}
    with ExitStack() as stack:
        for folder in [folder for folder, path in spelled.items() if not is_plain(path)]:
            if os.name == "nt":  # where few users may make links
                other = short_name(folder).replace(os.sep, "/")
            else:
                other = os.path.join(stack.enter_context(scratch_folder()), "include")
                os.symlink(folder, other)
            if is_plain(other):
                spelled[folder] = other
        yield {path: folder for folder, path in spelled.items()}
