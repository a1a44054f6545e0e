"""The one error that the generator reports to its user."""

import re
from collections.abc import Iterable
from difflib import get_close_matches


class GeneratorError(Exception):
    """Faults in the input, each worded as one line that names the cause and the cure."""

    def within(self, place: object) -> "GeneratorError":
        return GeneratorError("\n".join(f"{place}: {line}" for line in str(self).splitlines()))


def raise_all(faults: Iterable[str]) -> None:
    if text := "\n".join(dict.fromkeys(faults)):
        raise GeneratorError(text)


def nearest(name: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name."""
    by_lower = {each.lower(): each for each in known}
    close = get_close_matches(name.lower(), by_lower, n=1)
    return f"; did you mean {by_lower[close[0]]}?" if close else ""


def excerpt(text: str | None) -> str:
    """Quote text from an input so that it fits in a one-line message."""
    # Only ASCII's spaces are merged: any other may be the fault, and has to show.
    flat = re.sub(r"\s+", " ", text or "", flags=re.ASCII).strip(" ")
    return ascii(flat if len(flat) <= 80 else flat[:77] + "...")
