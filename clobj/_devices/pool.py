"""A context's pool, which keeps the memory of dropped Arrays for later ones of about that size."""

from __future__ import annotations

import weakref
from typing import Any, Protocol

MOST_BUFFERS, BUFFERS_IN_TURN = 1024, 96
# A class that has needed new buffers of this many sizes is given its largest size from then on.
SIZES_BEFORE_ROUNDING = 3

all_pools: weakref.WeakSet[Pool] = weakref.WeakSet()


class Poolable(Protocol):
    """All that the pool knows of a buffer."""

    capacity: int

    def successor(self) -> Poolable:
        """A new object that takes over the handle of this one, which is being finalized."""
        ...

    def is_idle(self, but_for: Any, may_ask: bool) -> bool:
        """Whether every command that may have used it is done, but for those of one backlog."""
        ...


def size_class(nbytes: int) -> int:
    """The largest size in its class. There are eight classes from one power of two to the next."""
    step = 1 << max(nbytes.bit_length() - 4, 0)
    return -(-nbytes // step) * step


class FreeList:
    """What a pool holds. Emptying the pool replaces it whole, and so needs no lock."""

    __slots__ = ("by_size", "count", "is_in_use", "nbytes")

    def __init__(self) -> None:
        # The size that has waited longest is first, as is the buffer of each size.
        self.by_size: dict[int, list[Poolable]] = {}
        self.nbytes = self.count = 0
        # Finalizers get here, so whoever finds it in use does without the pool instead of waiting.
        self.is_in_use = False

    def put(self, buffer: Poolable) -> None:
        buffers = self.by_size.pop(buffer.capacity, [])
        buffers.append(buffer)
        self.by_size[buffer.capacity] = buffers
        self.nbytes += buffer.capacity
        self.count += 1

    def pop(self, capacity: int, place: int) -> Poolable:
        buffers = self.by_size[capacity]
        if len(buffers) == 1:
            del self.by_size[capacity]
        self.nbytes -= capacity
        self.count -= 1
        return buffers.pop(place)


class Pool:
    __slots__ = (
        "__weakref__", "capacity", "free", "in_use", "limit", "missed", "most_pending", "rounded",
        "taken",
    )  # fmt: skip

    def __init__(self, limit: int, most_pending: int, capacity: int) -> None:
        self.limit, self.capacity = limit, capacity  # its own, and the device's, in bytes
        self.most_pending = most_pending  # for the Throttle on memory that has left it
        self.free = FreeList()
        self.in_use = 0  # the bytes of the context's live buffers, which count themselves
        self.taken = 0  # `in_use` and the free list's bytes, as of the last allocation
        self.missed: dict[int, set[int]] = {}  # for each class, the sizes that it has lacked
        self.rounded: set[int] = set()  # the classes in which sizes keep changing
        all_pools.add(self)

    def capacity_for(self, nbytes: int) -> int:
        """Sizes stay exact until they are seen to change, so a steady program wastes nothing."""
        largest = size_class(nbytes)
        return largest if largest in self.rounded and largest <= self.limit else nbytes

    def note_miss(self, nbytes: int) -> None:
        largest = size_class(nbytes)
        if largest not in self.rounded:
            sizes = self.missed.setdefault(largest, set())
            sizes.add(nbytes)
            if len(sizes) > SIZES_BEFORE_ROUNDING:
                self.rounded.add(largest)

    def make_room(self, nbytes: int) -> None:
        """Not every driver says when it is full: NVIDIA's moves buffers to the host instead."""
        if self.in_use + self.free.nbytes + nbytes > self.capacity:
            self.empty()

    def count_freed(self, allocating: int) -> int:
        """The bytes that have gone back to the driver since the allocation before this one."""
        left = self.in_use + self.free.nbytes
        freed, self.taken = self.taken - left, left + allocating
        return freed

    def keep(self, dying: Poolable) -> bool:
        """Take over a buffer that is being finalized. Return whether there was room."""
        free = self.free
        if not 0 < dying.capacity <= self.limit or free.is_in_use:
            return False
        try:
            free.is_in_use = True
            free.put(dying.successor())
            while free.nbytes > self.limit or free.count > MOST_BUFFERS:
                free.pop(next(iter(free.by_size)), 0)
        finally:
            free.is_in_use = False
        return True

    def take(self, nbytes: int, but_for: Any = None) -> Any:
        """A buffer that no pending command uses, but for one backlog's; or None."""
        free, capacity = self.free, self.capacity_for(nbytes)
        if free.is_in_use:
            return None
        try:
            free.is_in_use = True
            buffers = free.by_size.get(capacity, ())
            # Asking the driver costs as much as a launch. With enough buffers in turn, the
            # backlog's own sweeps answer in time.
            may_ask = len(buffers) >= min(BUFFERS_IN_TURN, self.limit // 16 // max(capacity, 1))
            # The newest is the likeliest to be in a cache, and the oldest to be idle.
            for place in (0,) if but_for is None else (-1, 0):
                if buffers and buffers[place].is_idle(but_for, may_ask):
                    return free.pop(capacity, place)
            return None
        finally:
            free.is_in_use = False

    def empty(self) -> bool:
        """Give everything back to the driver. Return whether there was anything."""
        free, self.free = self.free, FreeList()
        return free.count > 0
