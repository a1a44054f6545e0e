"""A context's pool, which keeps the memory of dropped Arrays for the next Array of that size."""

from __future__ import annotations

import weakref
from collections import deque
from typing import Any, Protocol

MOST_BUFFERS = 1024

all_pools: weakref.WeakSet[Pool] = weakref.WeakSet()


class Poolable(Protocol):
    """All that the pool knows of a buffer."""

    nbytes: int

    def successor(self) -> Poolable:
        """A new object that takes over the handle of this one, which is being finalized."""
        ...

    def is_idle(self, but_for: Any) -> bool:
        """Whether every command that may have used it is done, but for those of one backlog."""
        ...


class FreeList:
    """What a pool holds. Emptying the pool replaces it whole, and so needs no lock."""

    __slots__ = ("by_size", "count", "is_in_use", "nbytes")

    def __init__(self) -> None:
        self.by_size: dict[int, deque[Poolable]] = {}  # the size that has waited longest is first
        self.nbytes = self.count = 0
        # Finalizers get here, so whoever finds it in use does without the pool instead of waiting.
        self.is_in_use = False

    def put(self, buffer: Poolable) -> None:
        buffers = self.by_size.pop(buffer.nbytes, None) or deque()
        buffers.append(buffer)
        self.by_size[buffer.nbytes] = buffers
        self.nbytes += buffer.nbytes
        self.count += 1

    def take_oldest(self, nbytes: int) -> Poolable:
        buffers = self.by_size[nbytes]
        if len(buffers) == 1:
            del self.by_size[nbytes]
        self.nbytes -= nbytes
        self.count -= 1
        return buffers.popleft()


class Pool:
    def __init__(self, limit: int, capacity: int) -> None:
        self.limit, self.capacity = limit, capacity  # its own, and the device's, in bytes
        self.usual_limit = limit  # whatever users set that to
        self.free = FreeList()
        self.in_use = 0  # the bytes of the context's live buffers, which count themselves
        self.taken = 0  # `in_use` and the free list's bytes, as of the last allocation
        all_pools.add(self)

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
        if not 0 < dying.nbytes <= self.limit or free.is_in_use:
            return False
        try:
            free.is_in_use = True
            free.put(dying.successor())
            while free.nbytes > self.limit or free.count > MOST_BUFFERS:
                free.take_oldest(next(iter(free.by_size)))
        finally:
            free.is_in_use = False
        return True

    def take(self, nbytes: int, but_for: Any = None) -> Any:
        """A buffer of this size that no pending command uses, but for one backlog's; or None."""
        free = self.free
        if free.is_in_use or nbytes not in free.by_size:
            return None
        try:
            free.is_in_use = True
            return free.take_oldest(nbytes) if free.by_size[nbytes][0].is_idle(but_for) else None
        finally:
            free.is_in_use = False

    def empty(self) -> bool:
        """Give everything back to the driver. Return whether there was anything."""
        free, self.free = self.free, FreeList()
        return free.count > 0
