"""Turns a file's bytes into text."""

import codecs

# Python has an error handler for every purpose but reading a stray byte as Latin-1.
codecs.register_error(
    "clobj.latin-1",
    lambda error: (error.object[error.start : error.end].decode("latin-1"), error.end),  # type: ignore[union-attr]
)


def decode(content: bytes) -> str:
    """Code starts with ASCII, as JSON does, so JSON's way to tell UTF-8, 16 and 32 apart serves."""
    from json import detect_encoding  # slow to import, and most sources are not files

    return content.decode(detect_encoding(content), errors="clobj.latin-1")
