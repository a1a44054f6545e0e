"""Moves ordinary host memory to and from a GPU through pinned memory.

A driver does that too, but on one thread, at a fifth of what the bus can carry. Here each of a few
threads has a lane of pinned memory, and copies pieces through it while the others' are on the bus.
"""

from __future__ import annotations

import os
import threading
import weakref
from _queue import SimpleQueue  # `queue` is slow to import
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from .._base import dispatcher as _monitor
from .._base import host as _host
from .._base.errors import CLError
from .._base.host import HostArray
from .._tracking.event import Event, WaitFor
from .buffer import Buffer
from .memory import DeviceData, Part
from .pinned import pinned_empty

if TYPE_CHECKING:
    from .._queues.queue import Queue

KIB, MIB = 2**10, 2**20
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
LANE_BYTES, MOST_LANES = 4 * MIB, min(CORES, 12)
SMALLEST_PIECE = 2 * MIB
# Pinning a lane takes about 2 ms, so that waits until the driver's way has lost about as much.
BYTES_PER_LANE, LEAST_LOSS = 16 * MIB, 128 * KIB


class Staging:
    """For one device of one context."""

    __slots__ = ("alive", "idle", "largest_bounce", "lost", "pinning", "smallest_shared")

    def __init__(self) -> None:
        self.idle: list[HostArray] = []  # lanes; whoever pops one has it to themselves
        self.alive: weakref.WeakValueDictionary[int, HostArray] = weakref.WeakValueDictionary()
        self.pinning = threading.RLock()
        self.lost = 0  # in bytes
        self.largest_bounce = 1 * MIB  # a read this small is quicker through one lane
        self.smallest_shared = 8 * MIB  # below this, waking threads takes longer than it saves

    def transfer(
        self, queue: Queue, mem: DeviceData, host: HostArray, part: Part, after: WaitFor, up: bool
    ) -> Event | None:
        """Do a blocking transfer, or return None if the driver had better do it."""
        nbytes = host.nbytes
        is_shared = nbytes >= self.smallest_shared
        if not (is_shared or (not up and 0 < nbytes <= self.largest_bounce)):
            return None
        if (place := mem._place_of(host, part)) is None or _host.is_mapped(host):
            return None
        lanes = self.take_lanes(queue, nbytes, nbytes // SMALLEST_PIECE if is_shared else 1)
        if not lanes:
            return None
        (buffer, offset), data = place, host.reshape(-1).view(np.uint8)
        if is_shared:
            # One byte takes the usual way, which keeps the queue's order and gives the Event.
            move = buffer._write if up else buffer._read
            event = queue._conclude(move(queue, data[:1], Part(offset), after), blocking=True)
            in_pieces(lanes, queue._aside(), buffer._twin(buffer._live()), offset, data, up)
        else:
            event = through(lanes[0], queue, buffer, offset, data, after, up)
        self.idle += lanes  # not after an exception, when a command may still be using one
        return event

    def take_lanes(self, queue: Queue, nbytes: int, wanted: int) -> list[HostArray]:
        self.lost += max(nbytes, LEAST_LOSS)
        lanes: list[HostArray] = []
        while len(lanes) < wanted:
            try:
                lanes.append(self.idle.pop())
            except IndexError:
                with self.pinning:
                    if not self.pin_a_lane(queue):
                        break
        return lanes

    def pin_a_lane(self, queue: Queue) -> bool:
        if len(self.alive) >= min(MOST_LANES, self.lost // BYTES_PER_LANE):
            return False
        try:
            lane = pinned_empty(queue, LANE_BYTES, np.uint8)
        except CLError:  # the system allows no more; try again much later
            self.lost = -64 * BYTES_PER_LANE
            return False
        self.alive[id(lane)] = lane
        self.idle.append(lane)
        return True


def through(
    lane: HostArray,
    queue: Queue,
    buffer: Buffer,
    offset: int,
    data: HostArray,
    wait_for: WaitFor,
    up: bool,
) -> Event:
    pinned = lane[: len(data)]
    if up:
        pinned[:] = data  # NumPy lets other threads run meanwhile
        return queue.write(buffer, pinned, offset=offset, wait_for=wait_for)
    event = queue.read(buffer, pinned, offset=offset, wait_for=wait_for)
    data[:] = pinned
    return event


def in_pieces(
    lanes: list[HostArray], queue: Queue, buffer: Buffer, offset: int, data: HostArray, up: bool
) -> None:
    size = min(-(-len(data) // len(lanes) // 4096) * 4096, LANE_BYTES)
    starts = iter(range(0, len(data), size))

    def carry(lane: HostArray) -> None:
        for start in starts:
            through(lane, queue, buffer, offset + start, data[start : start + size], None, up)

    together([partial(carry, lane) for lane in lanes], starts)


_jobs: SimpleQueue[tuple[Callable[[], None], SimpleQueue[Any]]] = SimpleQueue()
_workers: list[threading.Thread] = []


def is_alone() -> bool:
    """Whether no other thread can enqueue a command."""
    return threading.active_count() <= 2 + len(_workers) and _monitor.is_idle()


def work() -> None:
    while True:
        job, outcomes = _jobs.get()
        try:
            job()
        except BaseException as error:
            outcomes.put(error)
        else:
            outcomes.put(None)
        del job, outcomes


def together(jobs: list[Callable[[], None]], pieces: Iterator[int]) -> None:
    """Run one job here and the others on workers. After Ctrl-C, no new piece is begun."""
    outcomes: SimpleQueue[BaseException | None] = SimpleQueue()
    try:
        while len(_workers) < len(jobs) - 1:
            worker = threading.Thread(target=work, name="clobj-staging", daemon=True)
            worker.start()
            _workers.append(worker)
    except RuntimeError:  # no more threads, as during exit; any one job can do all of the work
        del jobs[len(_workers) + 1 :]
    begun = 0
    try:
        for job in jobs[1:]:
            _jobs.put((job, outcomes))
            begun += 1
        jobs[0]()
    finally:
        for _ in pieces:
            pass
        errors = [outcomes.get() for _ in range(begun)]
    for error in filter(None, errors):
        raise error
