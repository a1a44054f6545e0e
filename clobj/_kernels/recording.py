"""Recorded launches that follow each other, enqueued all at once and with no events."""

from __future__ import annotations

import struct
from collections.abc import Sequence

import clraw as cl

from .._base.accelerator import with_shortcut
from .._base.calls import call, create
from .._base.errors import CLError
from .._base.resource import Reference
from .._commands.geometry import Geometry
from .._commands.submitter import LAUNCH, Submitter
from .._commands.target import Sink, Uses
from .._devices.driver import NO_POINTER
from .._memory.buffer_ref import Block
from .._tracking.event import Event, WaitFor
from .binding import Binding

FEWEST_FOR_A_COMMAND_BUFFER = 8


class RecordedLaunch:
    def __init__(self, binding: Binding, geometry: Geometry, keep: Uses, holds: Uses) -> None:
        self.binding = binding  # of its own, with the arguments set for good
        self.geometry, self.keep, self.holds = geometry, keep, holds

    def __call__(self, queue: Sink, wait_for: WaitFor) -> Event:
        return queue._launch(self.binding, self.geometry, wait_for, self.keep, self.holds)

    def packed(self) -> bytes:
        """As `Launch` in c/speedups.h."""
        rank, *triples = self.geometry.for_clraw
        sizes = [size for triple in triples for size in (*(triple or ()), 0, 0, 0)[:3]]
        return struct.pack("P10N", self.binding.address, rank, *sizes)


class Launches:
    __slots__ = ("command_buffer", "driver", "launches", "packed", "queue")

    def __init__(self, queue: Submitter, launches: Sequence[RecordedLaunch]) -> None:
        self.queue, self.driver, self.launches = int(queue._live().handle), queue._driver, launches
        self.packed = b"".join(launch.packed() for launch in launches)
        pays = (
            queue._context._quirks.replays_faster and len(launches) >= FEWEST_FOR_A_COMMAND_BUFFER
        )
        # PoCL (7.1) crashes on recording a sampler.
        is_safe = all(type(each) is Block for launch in launches for each in launch.keep)
        self.command_buffer = command_buffer(queue._live(), launches) if pays and is_safe else None

    def enqueue(self) -> None:
        if self.command_buffer is not None:
            call(cl.clEnqueueCommandBufferKHR, 0, None, self.command_buffer.handle, 0, None, None)
        elif code := self.loop():
            raise CLError(code, LAUNCH)

    @with_shortcut("loop")
    def loop(self) -> int:
        for launch in self.launches:
            code: int = self.driver.clEnqueueNDRangeKernel(
                self.queue,
                launch.binding.address,
                *launch.geometry.for_c,
                0,
                NO_POINTER,
                NO_POINTER,
            )
            if code:
                return code
        return cl.CL_SUCCESS


def command_buffer(queue: Reference, launches: Sequence[RecordedLaunch]) -> Reference | None:
    """None if the driver has no command buffers that can be enqueued while they are pending."""
    properties = [cl.CL_COMMAND_BUFFER_FLAGS_KHR, cl.CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR, 0]
    try:
        handle = create(cl.clCreateCommandBufferKHR, 1, [queue.handle], properties)
        recorded = Reference(handle, cl.clReleaseCommandBufferKHR, (queue, launches))
        point = cl.Ref()
        for launch in launches:
            after = (0, None) if point.value is None else (1, [point.value])
            kernel = (launch.binding.kernel.handle, *launch.geometry.for_clraw)
            call(cl.clCommandNDRangeKernelKHR, handle, None, None, *kernel, *after, point, None)
        call(cl.clFinalizeCommandBufferKHR, handle)
    except CLError:
        return None
    return recorded
