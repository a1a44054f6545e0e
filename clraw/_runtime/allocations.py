"""The shared memory that clraw has allocated, since no query gives the size of SVM.

Only allocating takes the lock, as a finalizer may free, or enqueue something that is checked.
"""

from _thread import RLock
from bisect import bisect_left, bisect_right, insort
from collections import deque
from collections.abc import Iterable
from typing import Any

from . import memory

_starts: list[int] = []  # in order
_ends: dict[int, int] = {}
_freed: deque[int] = deque()  # which are still among the starts
_lock = RLock()


def add(pointer: Any, size: int) -> None:
    if start := memory.address_or_none(pointer):
        with _lock:
            drop_freed()
            drop_between(start, start + size)  # any that start inside it were freed without clraw
            _ends[start] = start + size
            insort(_starts, start)


def drop_freed() -> None:
    while _freed:
        # Unless the driver has given the address out again.
        if (freed := _freed.popleft()) not in _ends:
            drop_between(freed, freed + 1)


def drop_between(low: int, high: int) -> None:
    places = slice(bisect_left(_starts, low), bisect_left(_starts, high))
    for start in _starts[places]:
        _ends.pop(start, None)
    del _starts[places]


def forget(pointers: Iterable[Any]) -> None:
    for each in pointers:
        start = memory.address_or_none(memory.pointer(each)) or 0
        if _ends.pop(start, None) is not None:
            _freed.append(start)


def room_at(address: int) -> int | None:
    """The bytes from `address` to the end of its allocation, or None if it is in none."""
    while True:  # until no other thread has moved the starts during the search
        try:
            index = bisect_right(_starts, address)
        except IndexError:
            continue
        around = _starts[max(index - 1, 0) : index + 1]
        if bisect_right(around, address) == min(index, 1):
            end = _ends.get(around[0], 0) if index else 0
            return end - address if address < end else None
