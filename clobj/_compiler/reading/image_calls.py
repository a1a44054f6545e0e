"""Finds the built-in functions with which a kernel reads or writes an image."""

import re
from contextlib import suppress

from .outline import Outline
from .tokens import DOUBT, UncertainError, end_of, split

IMAGE_FUNCTION = re.compile(r"(?:read|write)_image(?:f|h|i|ui)")
KEYWORDS = ("if", "for", "while", "switch", "return", "sizeof")


def image_calls(outline: Outline, kernel: str, index: int) -> frozenset[str]:
    """For one parameter, in the kernel and in all the functions that it is passed on to."""
    found = set()
    pending, seen = [(kernel, index)], set()
    while pending:
        name, index = call = pending.pop()
        if IMAGE_FUNCTION.fullmatch(name):
            found.add(name)
        elif call not in seen:
            seen.add(call)
            function = outline.find(name, outline.functions)
            if function is not None and index < len(function.parameters):
                pending += calls_with(function.parameters[index], function.body)
    return frozenset(found)


def calls_with(variable: str, body: list[str]) -> list[tuple[str, int]]:
    """Each function that gets `variable` as a whole argument, and as which."""
    tokens, calls = [token for token in body if token != DOUBT], []
    for start in range(1, len(tokens)):
        name = tokens[start - 1]
        if tokens[start] == "(" and name.isidentifier() and name not in KEYWORDS:
            with suppress(UncertainError):
                arguments = split(tokens[start + 1 : end_of(tokens, start) - 1], ",")
                for index, argument in enumerate(arguments):
                    if [token for token in argument if token not in "()"] == [variable]:
                        calls.append((name, index))
    return calls
