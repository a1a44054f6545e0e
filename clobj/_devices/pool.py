"""Keeps the memory of dropped Arrays for the next Array of the same size."""

from __future__ import annotations

import weakref
from collections import deque

from .._base.process import state
from .._base.waiting import wait_until
from .._memory.buffer_ref import Block
from .._tracking.backlog import ends_in, nothing_can_run
from .._tracking.deferral import PATIENCE_S

MOST_BLOCKS = 1024

_pools: weakref.WeakSet[Pool] = weakref.WeakSet()


class Shelf:
    """What a pool holds. Emptying the pool replaces it whole, and so needs no lock."""

    __slots__ = ("by_size", "count", "is_in_use", "nbytes")

    def __init__(self) -> None:
        self.by_size: dict[int, deque[Block]] = {}  # the size that has waited longest comes first
        self.nbytes = self.count = 0
        # Finalizers get here, so whoever finds it in use does without the pool instead of waiting.
        self.is_in_use = False

    def put(self, block: Block) -> None:
        blocks = self.by_size.pop(block.nbytes, None) or deque()
        blocks.append(block)
        self.by_size[block.nbytes] = blocks
        self.nbytes += block.nbytes
        self.count += 1

    def take_oldest(self, nbytes: int) -> Block:
        blocks = self.by_size[nbytes]
        if len(blocks) == 1:
            del self.by_size[nbytes]
        self.nbytes -= nbytes
        self.count -= 1
        return blocks.popleft()


class Pool:
    def __init__(self, limit: int, capacity: int) -> None:
        self.limit, self.capacity = limit, capacity  # its own, and the device's, in bytes
        self.shelf, self.in_use = Shelf(), 0
        _pools.add(self)

    def lend(self, block: Block) -> None:
        block.pool = self
        self.in_use += block.nbytes

    def make_room(self, nbytes: int) -> None:
        """Not every driver says when it is full: NVIDIA's moves buffers to the host instead."""
        if self.in_use + self.shelf.nbytes + nbytes > self.capacity:
            self.empty()

    def takes_back(self, dying: Block) -> bool:
        """Take over the handle of a Block that is being finalized, if there is room."""
        shelf = self.shelf
        self.in_use -= dying.nbytes
        if state.frozen or dying.handle is None or not 0 < dying.nbytes <= self.limit:
            return False
        if not dying.is_private or shelf.is_in_use:
            return False
        try:
            shelf.is_in_use = True
            block = Block(None, dying.parent, dying.home, dying.nbytes, dying.argument)
            block.handle, dying.handle = dying.handle, None
            # Nothing can be enqueued on it any more, so only what is pending now may use it.
            block.free_at = ends_in(dying.home)
            shelf.put(block)
            while shelf.nbytes > self.limit or shelf.count > MOST_BLOCKS:
                shelf.take_oldest(next(iter(shelf.by_size)))
        finally:
            shelf.is_in_use = False
        return True

    def take(self, nbytes: int) -> Block | None:
        """A block of this size that no pending command uses."""
        shelf = self.shelf
        if shelf.is_in_use or nbytes not in shelf.by_size:
            return None
        try:
            shelf.is_in_use = True
            for backlog, place in shelf.by_size[nbytes][0].free_at:
                if not backlog.has_passed(place):
                    backlog.push()
                    return None
            block = shelf.take_oldest(nbytes)
        finally:
            shelf.is_in_use = False
        block.free_at = ()
        self.lend(block)
        return block

    def empty(self) -> bool:
        """Give everything back to the driver. Return whether there was anything."""
        shelf, self.shelf = self.shelf, Shelf()
        return shelf.count > 0


def reclaim() -> bool:
    """Free what clobj itself holds back, for a device that is full. Return whether it held any."""
    emptied = [pool.empty() for pool in list(_pools)]
    if not (any(emptied) or (state.deferral and state.deferral.waiting)):
        return False
    # A driver frees memory only once the commands that use it are done.
    wait_until(nothing_can_run, PATIENCE_S)
    if state.deferral:
        state.deferral.release_all()
    return True


state.reclaim = reclaim
