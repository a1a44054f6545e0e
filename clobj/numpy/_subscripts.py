"""Reads the subscripts of `einsum`."""

from __future__ import annotations

import operator
import re
import string
from collections.abc import Sequence
from typing import Any

# A letter, or for an axis under an ellipsis its place from the end of that: -1, -2 and so on.
Label = str | int
Labels = tuple[Label, ...]

LETTERS = string.ascii_uppercase + string.ascii_lowercase
TERM = re.compile(r"([A-Za-z]*)(\.\.\.)?([A-Za-z]*)")


def subscripts_and_operands(arguments: Sequence[Any]) -> tuple[str, Sequence[Any]]:
    """The arguments are subscripts and then arrays, or arrays that each have a list of numbers."""
    if len(arguments) < 2:
        raise ValueError("einsum takes subscripts and at least one array")
    first = arguments[0]
    if isinstance(first, str | bytes):
        return first if isinstance(first, str) else first.decode(), arguments[1:]
    text = ",".join(map(as_letters, arguments[1::2]))
    if len(arguments) % 2:
        return f"{text}->{as_letters(arguments[-1])}", arguments[:-1:2]
    return text, arguments[::2]


def as_letters(numbers: Sequence[Any]) -> str:
    if any(each is not ... and not 0 <= operator.index(each) < len(LETTERS) for each in numbers):
        raise ValueError(f"a subscript must be from 0 to {len(LETTERS) - 1}, but got {numbers}")
    return "".join("..." if each is ... else LETTERS[each] for each in numbers)


def parse(subscripts: str, ranks: Sequence[int]) -> tuple[list[Labels], Labels]:
    """The labels of each operand's axes, and of the result's."""
    given, arrow, wanted = subscripts.replace(" ", "").partition("->")
    terms = given.split(",")
    if len(terms) != len(ranks):
        raise ValueError(f"{subscripts!r} is for {len(terms)} arrays, but got {len(ranks)}")
    inputs = [labels_of(term, rank) for term, rank in zip(terms, ranks, strict=True)]
    used = [label for labels in inputs for label in labels]
    if not arrow:
        wanted = "..." + "".join(letter for letter in LETTERS if used.count(letter) == 1)
    unnamed = len({label for label in used if isinstance(label, int)})
    if unnamed and "..." not in wanted:
        raise ValueError(f"the output of {subscripts!r} needs '...' for the axes with no letter")
    output = labels_of(wanted, len(wanted.replace("...", "")) + unnamed)
    for label in output:
        if label not in used or output.count(label) > 1:
            raise ValueError(
                f"{label!r} must be in an input of {subscripts!r}, and only once in its output"
            )
    return inputs, output


def labels_of(term: str, rank: int) -> Labels:
    found = TERM.fullmatch(term)
    if found is None:
        raise ValueError(f"subscripts are letters and at most one '...', but got {term!r}")
    before, ellipsis, after = found.groups()
    unnamed = rank - len(before) - len(after)
    if unnamed < 0 or (unnamed and not ellipsis):
        raise ValueError(f"the subscripts {term!r} do not suit an array of {rank} dimensions")
    return (*before, *range(-unnamed, 0), *after)
