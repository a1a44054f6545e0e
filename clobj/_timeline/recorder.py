"""Gathers a timeline's spans: the host's calls, and the devices' commands on the host's clock."""

from __future__ import annotations

import inspect
import math
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

import clraw as cl

from .._base.calls import query
from .._base.errors import CLError
from .._devices.device import DeviceRef
from .._tracking.backlog import Backlog
from .._tracking.command import Command
from .spans import HOST, Span

MOST_SPANS = 1_000_000
COLLECT_EVERY = 256
POLL = "clGetEventInfo"
STAMPS = (
    cl.CL_PROFILING_COMMAND_QUEUED,
    cl.CL_PROFILING_COMMAND_START,
    cl.CL_PROFILING_COMMAND_END,
)


class Enqueued(NamedTuple):
    command: Command
    device: str
    track: str
    before: int  # the host's clock on both sides of the enqueue
    after: int
    details: dict[str, Any]
    is_shared: bool  # its queue


@cache
def parameters_of(command: str) -> list[str]:
    return list(inspect.signature(getattr(cl, command)).parameters)[1:]


def details_of(command: str, arguments: tuple[Any, ...]) -> dict[str, Any]:
    given = dict(zip(parameters_of(command), arguments, strict=False))
    sizes = ("global_work_size", "local_work_size")
    details = {name: given[name] for name in sizes if given.get(name)}
    if "region" in given:
        image = next((handle for name, handle in given.items() if name.endswith("image")), None)
        item = query(cl.clGetImageInfo, image, cl.CL_IMAGE_ELEMENT_SIZE) if image else 1
        details["bytes"] = item * math.prod(given["region"])
    elif "size" in given:
        details["bytes"] = given["size"]
    return details


class Recorder:
    def __init__(self) -> None:
        self.spans: list[Span] = []
        self.enqueued: deque[Enqueued] = deque()
        self.collect_at = COLLECT_EVERY
        self.untimed = self.left_out = 0
        self.offsets: dict[str, int] = {}  # from each device's clock to the host's
        self.devices: dict[int, str] = {}
        self.queues: dict[int, str] = {}
        self.polling: dict[int, int] = {}  # for a thread whose last call was a poll, its span
        self.last_enqueues: dict[int, tuple[int, int]] = {}  # of each thread: its start and end
        self.muted: set[int] = set()

    @contextmanager
    def muting(self) -> Iterator[None]:
        """Leave the timeline's own calls out of it."""
        thread = threading.get_ident()
        was_muted = thread in self.muted
        try:
            self.muted.add(thread)
            yield
        finally:
            if not was_muted:
                self.muted.discard(thread)

    def hear(self, command: str, thread: int, start: int, end: int, code: int | None) -> None:
        if thread in self.muted:
            return
        if command.startswith("clEnqueue"):
            self.last_enqueues[thread] = (start, end)
        index = self.polling.pop(thread, None)
        if command == POLL and index is not None:  # a wait is one span, however often it polls
            first = self.spans[index]
            calls = {"calls": first.details.get("calls", 1) + 1}
            self.spans[index], self.polling[thread] = first._replace(end=end, details=calls), index
            return
        details = {"error": cl.error_name(code)} if code else {}
        span = Span(HOST, threading.current_thread().name, command, start, end, details)
        if self.add(span) and command == POLL:
            # Other threads may have added some since.
            indices = range(len(self.spans) - 1, -1, -1)
            self.polling[thread] = next(index for index in indices if self.spans[index] is span)

    def add(self, span: Span) -> bool:
        if len(self.spans) >= MOST_SPANS:
            self.left_out += 1
            return False
        self.spans.append(span)
        return True

    def note(
        self, command: Command, arguments: tuple[Any, ...], device: DeviceRef, backlog: Backlog
    ) -> None:
        """Hear of the command that this thread has just enqueued."""
        if (times := self.last_enqueues.pop(threading.get_ident(), None)) is None:
            return  # a finalizer's, in the middle of the timeline's own calls
        namesakes = sum(name.startswith(device.name) for name in self.devices.values())
        name = self.devices.setdefault(
            device.address, device.name + f" ({namesakes + 1})" * bool(namesakes)
        )
        track = self.queues.setdefault(backlog.queue_address, f"Queue {len(self.queues) + 1}")
        with self.muting():
            details = details_of(command.name, arguments)
        self.enqueued.append(Enqueued(command, name, track, *times, details, backlog.is_shared))
        if len(self.enqueued) >= self.collect_at:
            self.collect()

    def collect(self) -> None:
        """Read the times of the commands that are done, and let go of their events."""
        with self.muting():
            for _ in range(len(self.enqueued)):
                each = self.enqueued.popleft()
                if each.command.is_pending():
                    self.enqueued.append(each)
                elif (span := self.span_of(each)) is None:
                    self.untimed += 1
                else:
                    self.add(span)
        self.collect_at = COLLECT_EVERY + 2 * len(self.enqueued)

    def span_of(self, each: Enqueued) -> Span | None:
        command = each.command
        try:
            handle = command.handle
            queued, start, end = (query(cl.clGetEventProfilingInfo, handle, s) for s in STAMPS)
        except CLError:
            return None
        if command.outcome or not 0 < start <= end:
            return None
        # It was queued during its enqueue. Moving the offset no further than that needs, each
        # time, follows the clocks as they drift apart, and keeps the commands' own spacing.
        lowest, highest = each.before - queued, each.after - queued
        offset = min(max(self.offsets.get(each.device, lowest), lowest), highest)
        self.offsets[each.device] = offset
        name = command.subject.removeprefix("kernel ") or command.name.removeprefix("clEnqueue")
        return Span(each.device, each.track, name, start + offset, end + offset, each.details)
