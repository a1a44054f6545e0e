"""A context's pool, which keeps the memory of dropped Arrays for later ones of about that size."""

from __future__ import annotations

import weakref
from collections import deque
from typing import Any, Protocol

from .._base.permit import new_permit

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

    __slots__ = ("by_size", "count", "nbytes", "permit")

    def __init__(self) -> None:
        # The size that has waited longest is first, as is the buffer of each size.
        self.by_size: dict[int, list[Poolable]] = {}
        self.nbytes = self.count = 0
        self.permit = new_permit()  # whoever cannot have it does without the pool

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

    def trim(self, limit: int) -> None:
        while self.nbytes > limit or self.count > MOST_BUFFERS:
            self.pop(next(iter(self.by_size)), 0)

    def take(self, capacity: int, but_for: Any, limit: int) -> Any:
        buffers = self.by_size.get(capacity, ())
        # Asking the driver costs as much as a launch. With enough buffers in turn, the
        # backlog's own sweeps answer in time.
        may_ask = len(buffers) >= min(BUFFERS_IN_TURN, limit // 16 // max(capacity, 1))
        # The newest is the likeliest to be in a cache, and the oldest to be idle.
        for place in (0,) if but_for is None else (-1, 0):
            if buffers and buffers[place].is_idle(but_for, may_ask):
                return self.pop(capacity, place)
        return None


class Pool:
    __slots__ = (
        "__weakref__", "allocated", "capacity", "changes", "free", "limit", "missed",
        "most_pending", "permit", "rounded", "taken",
    )  # fmt: skip

    def __init__(self, limit: int, most_pending: int, capacity: int) -> None:
        self.limit, self.capacity = limit, capacity  # its own, and the device's, in bytes
        self.most_pending = most_pending  # for the Throttle on memory that has left it
        self.free = FreeList()
        # A buffer adds its bytes here as the driver makes it, and takes them off as it is released.
        self.changes: deque[int] = deque()
        self.permit = new_permit()  # for the next two
        self.allocated = 0  # the sum of the changes that have been read
        self.taken = 0  # `allocated`, as of the last allocation and with its bytes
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

    def allocated_now(self) -> int:
        """The bytes of the context's buffers, in use or free. Other threads' may be left out."""
        try:
            del self.permit[0]
        except IndexError:
            return self.allocated
        try:
            return self.read_changes()
        finally:
            self.permit.append(None)

    def read_changes(self) -> int:
        while self.changes:
            self.allocated += self.changes[0]
            del self.changes[0]  # not popleft, after which Ctrl-C could lose it
        return self.allocated

    def make_room(self, nbytes: int) -> int:
        """Before an allocation. Return the bytes that have gone to the driver since the last."""
        # Not every driver says when it is full: NVIDIA's moves buffers to the host instead.
        if (left := self.allocated_now()) + nbytes > self.capacity and self.empty():
            left = self.allocated_now()
        try:
            del self.permit[0]
        except IndexError:
            return nbytes  # the next answer will be that much smaller
        try:
            freed, self.taken = self.taken - left, left + nbytes
            return freed
        finally:
            self.permit.append(None)

    def keep(self, dying: Poolable) -> bool:
        """Take over a buffer that is being finalized. Return whether there was room."""
        free = self.free
        if not 0 < dying.capacity <= self.limit:
            return False
        try:
            del free.permit[0]
        except IndexError:
            return False
        try:
            free.put(dying.successor())
            free.trim(self.limit)
        finally:
            free.permit.append(None)
        return True

    def take(self, nbytes: int, but_for: Any = None) -> Any:
        """A buffer that no pending command uses, but for one backlog's; or None."""
        free, capacity = self.free, self.capacity_for(nbytes)
        try:
            del free.permit[0]
        except IndexError:
            return None
        try:
            return free.take(capacity, but_for, self.limit)
        finally:
            free.permit.append(None)

    def empty(self) -> bool:
        """Give everything back to the driver. Return whether there was anything."""
        free, self.free = self.free, FreeList()
        return free.count > 0
