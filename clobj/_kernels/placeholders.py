"""Kernel arguments that are not data."""

from typing import final

from .._base import checks as _checks


@final
class Local:
    """Local memory for a `local` pointer: `count` elements of its type, or `nbytes` bytes."""

    __slots__ = ("_count", "_nbytes")

    def __init__(self, count: int | None = None, *, nbytes: int | None = None) -> None:
        if (count is None) == (nbytes is None):
            raise TypeError("Local takes either a count of elements or nbytes")
        self._count = None if count is None else _checks.count("count", count)
        self._nbytes = None if nbytes is None else _checks.count("nbytes", nbytes)

    def __repr__(self) -> str:
        return f"Local(nbytes={self._nbytes})" if self._count is None else f"Local({self._count})"


@final
class Null:
    """The type of `NULL`: a null pointer, for a `global` or `constant` parameter."""

    __slots__ = ()

    def __repr__(self) -> str:
        return "NULL"

    def __reduce__(self) -> str:
        return "NULL"


NULL = Null()
