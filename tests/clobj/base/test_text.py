"""A file's text is the same however it was saved."""

import pytest

from clobj._base.text import decode

ENCODINGS = "utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 utf-32-le utf-32-be latin-1"


@pytest.mark.parametrize("encoding", ENCODINGS.split())
@pytest.mark.parametrize("text", ["", "\n// ±\n", '#include "é.h"\n', "#define A(x) ((x)<<1)"])
def test_every_encoding_gives_the_text(text, encoding):
    assert decode(text.encode(encoding)) == text
