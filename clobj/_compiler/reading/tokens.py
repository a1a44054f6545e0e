"""Splits OpenCL C into tokens, and lists of tokens into their parts."""

import re
from collections.abc import Iterable, Sequence

from ..includes import SPLICE

# This token is put wherever only the compiler knows what the source says.
DOUBT = "\0"

QUOTED = r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
# A quote that is not closed, as in the prose of an `#if 0`, runs to the end of its line.
COMMENT = re.compile(rf"({QUOTED}|['\"].*)|/\*(?s:.*?)\*/|//.*")
TOKEN = re.compile(
    rf"\.?\d(?:[eEpP][+-]|[\w.])*|[\w$]+|{QUOTED}|\.\.\.|##|<<|>>|&&|\|\||[<>=!]=|\S"
)
NESTING = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}


class UncertainError(Exception):
    """The text does not say, or says it in a way that is not understood here."""


def without_comments(text: str) -> str:
    """Also with each continued line joined to the next."""
    return COMMENT.sub(lambda found: found[1] or " ", re.sub(SPLICE, "", text))


def tokens_of(text: str) -> list[str]:
    return TOKEN.findall(text)


def text_of(tokens: Iterable[str]) -> str:
    """Tokens do not keep their spaces, so this has only those without which two would be one."""
    return re.sub(r"(?<=\w)\n(?=\w)", " ", "\n".join(tokens)).replace("\n", "")


def end_of(tokens: Sequence[str], start: int) -> int:
    """The index after the bracket that closes the one at `start`."""
    depth = 0
    for index in range(start, len(tokens)):
        depth += NESTING.get(tokens[index], 0)
        if not depth:
            return index + 1
    raise UncertainError


def split(tokens: Sequence[str], separator: str) -> list[list[str]]:
    """At each separator that is outside all brackets."""
    parts: list[list[str]] = [[]]
    depth = 0
    for token in tokens:
        depth += NESTING.get(token, 0)
        if token == separator and not depth:
            parts.append([])
        else:
            parts[-1].append(token)
    return parts


def take_attributes(tokens: Sequence[str]) -> tuple[list[list[str]], list[str]]:
    """What the `__attribute__((...))` at the start hold, and the tokens after them."""
    attributes: list[list[str]] = []
    rest = list(tokens)
    while rest[:3] == ["__attribute__", "(", "("]:
        end = end_of(rest, 1)
        attributes += filter(None, split(rest[3 : end - 2], ","))
        rest = rest[end:]
    return attributes, rest


def without_attributes(tokens: Sequence[str]) -> list[str]:
    rest = list(tokens)
    while "__attribute__" in rest:
        start = rest.index("__attribute__")
        del rest[start : end_of(rest, start + 1)]
    return rest
