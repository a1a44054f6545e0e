"""Makes a compiler's log speak of the user's own files."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

from .._devices.quirks import source_in_any_log
from .source import Source, read
from .transcoding import without_root

# A location, after PoCL's way or before clang's. NVIDIA's routine notes have none.
DIAGNOSTIC = r"(?:(?:error|warning|note): )?(.+?):(\d+):\d+:"
# PoCL gives both the use of a macro and its definition, where clang adds a note.
IN_MACRO = r" <Spelling=(.+?:\d+:\d+)>(:.*)"


def joined(sources: Sequence[Source]) -> str:
    return "\n".join(source.text for source in sources) or "\n"


def locate(sources: Sequence[Source], line: int) -> tuple[str, int]:
    """Where a line of the joined sources came from."""
    for source in sources[:-1]:
        length = source.text.count("\n") + 1
        if line <= length:
            return source.name, line
        line -= length
    return sources[-1].name, line


def line_of(name: str, number: int, known: Sequence[Source]) -> str:
    text = next((s.text for s in known if name == s.name or name.endswith(f"/{s.name}")), "")
    if not text:
        with suppress(OSError, ValueError):
            text = read(name)
    return "".join(text.split("\n")[number - 1 : number])


def explained(
    log: str, sources: Sequence[Source], headers: Sequence[Source], paths: Mapping[str, str]
) -> str:
    """The log with the user's file names, and each line of source that it only points at."""

    def in_users_terms(found: re.Match[str]) -> str:
        name, line = locate(sources, int(found[1]))
        return f"{name}:{line}:{found[2]}:"

    log = re.sub(IN_MACRO, r"\2\nnote: \1: expanded from this macro", log)
    if sources:
        log = re.sub(source_in_any_log(), in_users_terms, log)
    if paths:  # the longest first, since one may start with another
        longest_first = sorted(paths, key=len, reverse=True)
        log = re.sub("|".join(map(re.escape, longest_first)), lambda found: paths[found[0]], log)
    log = without_root(log)
    lines, result = log.strip().split("\n"), []
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        result.append(line)
        if location := re.match(DIAGNOSTIC, line):
            code = line_of(location[1], int(location[2]), [*sources, *headers])
            if code.strip() not in following:
                result.append(f"{location[2]:>5} | {code}")
    return "\n".join(result)


def warnings_in(log: str) -> str:
    """The warnings of an explained log, without a driver's routine chatter."""
    kept, is_warning = [], False
    for line in log.split("\n"):
        if re.match(DIAGNOSTIC, line):
            is_warning = bool(re.search(r"\b(warning|note): ", line))
            kept += [line] * is_warning
        elif is_warning and line[:1].isspace():
            kept.append(line)
    return "\n".join(kept)
