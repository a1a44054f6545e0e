"""The shared memory that clraw has allocated, since no query gives the size of SVM.

It takes no lock, as a finalizer may free. A race can only hide an allocation from one check.
"""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from . import memory

_starts: list[int] = []  # in order
_ends: dict[int, int] = {}


def add(pointer: Any, size: int) -> None:
    if start := memory.address_or_none(pointer):
        # Any that start inside it were freed without clraw.
        for stale in _starts[bisect_left(_starts, start) : bisect_left(_starts, start + size)]:
            remove(stale)
        _ends[start] = start + size
        insort(_starts, start)


def remove(start: int) -> None:
    if _ends.pop(start, None) is not None:
        with suppress(IndexError):
            taken = _starts.pop(bisect_left(_starts, start))
            if taken != start:  # another thread has moved it
                insort(_starts, taken)


def forget(pointers: Iterable[Any]) -> None:
    for each in pointers:
        remove(memory.address_or_none(memory.pointer(each)) or 0)


def room_at(address: int) -> int | None:
    """The bytes from `address` to the end of its allocation, or None if it is in none."""
    index = bisect_right(_starts, address)
    for start in _starts[index - 1 : index]:
        if start <= address < (end := _ends.get(start, 0)):
            return end - address
    return None
