"""The one error that the generator reports to its user."""


class GeneratorError(Exception):
    """A fault in the input, worded as one line that names the cause and the cure."""


def excerpt(text: str | None) -> str:
    """Quote text from an input so that it fits in a one-line message."""
    flat = " ".join((text or "").split())
    return ascii(flat if len(flat) <= 80 else flat[:77] + "...")
