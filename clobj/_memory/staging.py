"""Moves ordinary host memory to and from a GPU through pinned memory.

A driver does that too, but on one thread, at a fifth of what the bus can carry. Here each of a few
threads has a pinned array, and copies pieces through it while the others' are on the bus.
"""

from __future__ import annotations

import os
import threading
import weakref
from _queue import SimpleQueue  # `queue` is slow to import
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .._base import dispatcher
from .._base.accelerator import with_shortcut
from .._base.errors import CLError
from .._base.host import HostArray, is_mapped
from .._commands.submitter import Submitter
from .._tracking import waiters
from .._tracking.command import Command, WaitList
from .._tracking.waits import wait_for_commands
from .buffer_ref import BufferRef
from .data import DeviceData, Part
from .pinned import pinned_array

KIB, MIB = 2**10, 2**20
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
ARRAY_BYTES, MOST_ARRAYS = 8 * MIB, min(CORES, 14)
SMALLEST_PIECE = 2 * MIB
# So many pieces keep the bus busy. More threads that poll the driver would only hold each other up.
MOST_ON_THE_BUS = 4
# Pinning an array takes about 4 ms, so that waits until the driver's way has lost about as much.
LOSS_PER_ARRAY, LEAST_LOSS = 32 * MIB, 256 * KIB

Piece = tuple[int, int]  # where it starts, and its size


class Staging:
    """The pinned arrays for one device of one context."""

    __slots__ = ("alive", "idle", "largest_whole_read", "lost", "pinning", "smallest_in_pieces")

    def __init__(self) -> None:
        self.idle: list[HostArray] = []  # whoever pops one has it to themselves
        self.alive: weakref.WeakValueDictionary[int, HostArray] = weakref.WeakValueDictionary()
        self.pinning = threading.RLock()
        self.lost = 0  # in bytes
        self.largest_whole_read = 1 * MIB  # a read this small is quicker through one pinned array
        self.smallest_in_pieces = 8 * MIB  # below this, waking threads takes longer than it saves

    def transfer(
        self,
        queue: Submitter,
        mem: DeviceData,
        host: HostArray,
        part: Part,
        after: WaitList,
        is_write: bool,
    ) -> Command | None:
        """Do a blocking transfer, or return None if the driver had better do it."""
        nbytes = host.nbytes
        is_large = nbytes >= self.smallest_in_pieces
        if not (is_large or (not is_write and 0 < nbytes <= self.largest_whole_read)):
            return None
        if (where := mem.for_staging(host, part)) is None or is_mapped(host):
            return None
        arrays = self.take_arrays(queue, nbytes, nbytes // SMALLEST_PIECE if is_large else 1)
        if not arrays:
            return None
        (buffer, offset), data = where, host.reshape(-1).view(np.uint8)
        if is_large:
            # One byte takes the usual way, which keeps the queue's order and gives the Event.
            start = buffer.write if is_write else buffer.read
            command = queue.wait(start(queue, data[:1], Part(offset), after))
            in_pieces(arrays, queue, buffer, offset, data, is_write)
        else:
            command = queue.wait(buffer.read(queue, arrays[0][:nbytes], Part(offset), after))
            data[:] = arrays[0][:nbytes]
        self.idle += arrays  # not after an exception, when a command may still be using one
        return command

    def take_arrays(self, queue: Submitter, nbytes: int, wanted: int) -> list[HostArray]:
        self.lost += max(nbytes, LEAST_LOSS)
        arrays: list[HostArray] = []
        while len(arrays) < wanted:
            try:
                arrays.append(self.idle.pop())
            except IndexError:
                with self.pinning:
                    if not self.pin_another(queue):
                        break
        return arrays

    def pin_another(self, queue: Submitter) -> bool:
        if len(self.alive) >= min(MOST_ARRAYS, self.lost // LOSS_PER_ARRAY):
            return False
        try:
            array = pinned_array(queue, (ARRAY_BYTES,), np.dtype(np.uint8))
        except CLError:  # the system allows no more; try again much later
            self.lost = -64 * LOSS_PER_ARRAY
            return False
        self.alive[id(array)] = array
        self.idle.append(array)
        return True


def pieces_of(nbytes: int, threads: int, is_write: bool) -> list[Piece]:
    """The bus is idle during a write's first copies and a read's last, so those are small."""
    pieces, start = [], 0
    while start < nbytes:
        share = max(start // threads, nbytes // 256) // 4096 * 4096
        size = min(max(share, SMALLEST_PIECE), ARRAY_BYTES, nbytes - start)
        pieces.append((start, size))
        start += size
    return pieces if is_write else pieces[::-1]


def in_pieces(
    arrays: list[HostArray],
    queue: Submitter,
    buffer: BufferRef,
    offset: int,
    data: HostArray,
    is_write: bool,
) -> None:
    # Not an iterator, which threads cannot share.
    pieces = deque(pieces_of(len(data), len(arrays), is_write))
    free_queues: SimpleQueue[Submitter] = SimpleQueue()
    numbers = range(min(len(arrays), MOST_ON_THE_BUS))
    has_several = queue.context.quirks.queues_share_buffers
    queues = [queue.private_queue(number if has_several else 0) for number in numbers]
    for own in queues:
        free_queues.put(own)

    def move_through(array: HostArray) -> None:
        while True:
            try:
                start, size = pieces.popleft()
            except IndexError:
                return
            piece = data[start : start + size]
            pinned = array[: len(piece)]
            if is_write:
                pinned[:] = piece  # NumPy lets other threads run meanwhile
            own = free_queues.get()
            try:
                move_piece(own, buffer, offset + start, pinned, is_write)
            finally:
                free_queues.put(own)
            if not is_write:
                piece[:] = pinned

    def stop() -> None:
        pieces.clear()
        free_queues.put(queues[0])  # in the place of one that Ctrl-C may have lost

    try:
        together([partial(move_through, array) for array in arrays], stop)
    except BaseException:
        for own in queues:  # else a piece could land after the user's next command
            wait_for_commands(own.backlog.snapshot(), None)
        raise


@with_shortcut("move_piece")
def move_piece(
    queue: Submitter, buffer: BufferRef, offset: int, pinned: HostArray, is_write: bool
) -> None:
    start = buffer.write if is_write else buffer.read
    queue.wait(start(queue, pinned, Part(offset), ()))


# Each comes with a lock that is held while it runs, and a place for its outcome.
_jobs: SimpleQueue[tuple[Callable[[], None], threading.Lock, SimpleQueue[Any]]] = SimpleQueue()
_workers: list[threading.Thread] = []


def is_alone() -> bool:
    """Whether no other thread can enqueue a command."""
    own = 1 + len(_workers) + len(waiters.threads)
    return threading.active_count() <= 1 + own and dispatcher.is_idle()


def work() -> None:
    while True:
        job, running, outcomes = _jobs.get()
        try:
            with running:
                job()
        except BaseException as error:
            outcomes.put(error)
        else:
            outcomes.put(None)
        del job, outcomes


def together(jobs: list[Callable[[], None]], stop: Callable[[], None]) -> None:
    """Run one job here and the others on workers. After Ctrl-C, `stop` has them end early."""
    outcomes: SimpleQueue[BaseException | None] = SimpleQueue()
    try:
        while len(_workers) < len(jobs) - 1:
            worker = threading.Thread(target=work, name="clobj-staging", daemon=True)
            worker.start()
            _workers.append(worker)
    except RuntimeError:  # no more threads, as during exit; any one job can do all of the work
        del jobs[len(_workers) + 1 :]
    locks = [threading.Lock() for _ in jobs[1:]]
    try:
        for job, running in zip(jobs[1:], locks, strict=True):
            _jobs.put((job, running, outcomes))
        jobs[0]()
        errors = [outcomes.get() for _ in locks]
    except BaseException:
        stop()
        for running in locks:  # not by their outcomes, of which Ctrl-C may have lost one
            with running:
                pass
        raise
    for error in filter(None, errors):
        raise error
