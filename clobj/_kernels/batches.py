"""Recorded launches that follow each other, enqueued all at once and with no events."""

import struct
from collections.abc import Sequence

import clraw as cl

from .._base.accelerator import with_shortcut
from .._base.calls import call, create
from .._base.errors import CLError
from .._base.reference import Reference
from .._commands.geometry import Geometry
from .._commands.submitter import LAUNCH, Submitter
from .._commands.target import Uses
from .._compiler.kernel_ref import KernelRef
from .._devices.context_ref import NO_POINTER, ContextRef
from .._memory.memory import MemoryRef
from .._tracking.command import Command, WaitList

FEWEST_FOR_A_COMMAND_BUFFER = 8


class RecordedLaunch:
    def __init__(self, kernel: KernelRef, geometry: Geometry, keep: Uses, holds: Uses) -> None:
        self.kernel = kernel  # of its own, with the arguments set for good
        self.geometry, self.keep, self.holds = geometry, keep, holds

    def __call__(self, queue: Submitter, after: WaitList) -> Command:
        return queue.launch(self.kernel, self.geometry, after, self.keep, self.holds)

    def packed(self) -> bytes:
        """As `Launch` in c/speedups.h."""
        rank, *triples = self.geometry.for_clraw
        sizes = [size for triple in triples for size in (*(triple or ()), 0, 0, 0)[:3]]
        return struct.pack("P10N", self.kernel.address, rank, *sizes)


class LaunchBatch:
    def __init__(self, queue: Submitter, launches: Sequence[RecordedLaunch]) -> None:
        self.context, self.queue = queue.context, queue.backlog.queue_address
        self.launches, self.packed = launches, b"".join(launch.packed() for launch in launches)
        pays = self.context.quirks.replays_faster and len(launches) >= FEWEST_FOR_A_COMMAND_BUFFER
        # PoCL (7.1) crashes on recording a sampler.
        is_safe = all(isinstance(each, MemoryRef) for launch in launches for each in launch.keep)
        self.command_buffer = (
            command_buffer(queue.reference, launches) if pays and is_safe else None
        )

    def enqueue(self) -> None:
        if self.command_buffer is not None:
            call(cl.clEnqueueCommandBufferKHR, 0, None, self.command_buffer.handle, 0, None, None)
        elif code := launch_all(self.context, self.queue, self.packed, self.launches):
            raise CLError(code, LAUNCH)


@with_shortcut("launch_all")
def launch_all(
    context: ContextRef, queue: int, packed: bytes, launches: Sequence[RecordedLaunch]
) -> int:
    """Return the first error. The accelerator reads `packed` instead of `launches`."""
    enqueue = context.functions.clEnqueueNDRangeKernel
    for launch in launches:
        kernel, sizes = launch.kernel.address, launch.geometry.for_c
        if code := enqueue(queue, kernel, *sizes, 0, NO_POINTER, NO_POINTER):
            return int(code)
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
            kernel = (launch.kernel.handle, *launch.geometry.for_clraw)
            call(cl.clCommandNDRangeKernelKHR, handle, None, None, *kernel, *after, point, None)
        call(cl.clFinalizeCommandBufferKHR, handle)
    except CLError:
        return None
    return recorded
