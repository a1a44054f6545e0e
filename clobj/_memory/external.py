"""Memory that another API has allocated: importing it, and taking turns with that API."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

import clraw as cl

from .._base.calls import query
from .._base.checks import count
from .._base.errors import CLError
from .._commands.external import unblocked, would_block
from .._commands.ownership import Ownership, ownerships_of
from .._commands.submitter import Submitter
from .._devices.context_ref import ContextRef
from .._tracking.command import Command, WaitList
from .buffer_ref import BufferRef
from .image_ref import ImageRef
from .memory import EXTERNAL_HANDLES, MemoryRef, create_memory

T = TypeVar("T")

_acquiring = threading.Lock()


class ExternalBufferRef(BufferRef):
    """It keeps off the fast paths, so that every command on it passes `check_acquired`."""

    __slots__ = ("_ownership",)

    def __init__(
        self, handle: cl.cl_mem, context: ContextRef, nbytes: int, ownership: Ownership
    ) -> None:
        super().__init__(handle, context, nbytes)
        self._ownership, self.fast_context = ownership, 0

    @property
    def ownership(self) -> Ownership:
        return self._ownership

    def is_needed_until_done(self) -> bool:
        """A launch tells its queue only of the memory that it has to hold."""
        return True

    def _part(self, handle: cl.cl_mem, offset: int, start: int, size: int) -> BufferRef:
        part = ExternalBufferRef(handle, self.context, size, self._ownership)
        part.parent = part.whole = self.whole or self
        part.start = start
        return part


def import_fd(fd: int, create: Callable[[int], T]) -> T:
    """A driver takes over the descriptor that it imports, so `create` is given a duplicate."""
    try:
        duplicate = os.dup(count("fd", fd))
    except OSError as error:
        raise OSError(
            error.errno, f"cannot import the file descriptor {fd}: {error.strerror}"
        ) from None
    try:
        return create(duplicate)
    except CLError:  # after any other error, the driver may have it
        os.close(duplicate)
        raise


def import_buffer(context: ContextRef, fd: int, nbytes: int) -> ExternalBufferRef:
    if not nbytes:
        raise ValueError("nbytes must be the size of the other API's allocation, not 0")

    def create(duplicate: int) -> ExternalBufferRef:
        properties = {cl.CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_FD_KHR: [duplicate]}
        arguments = (cl.CL_MEM_READ_WRITE, nbytes, None)
        try:
            handle = create_memory("clCreateBuffer", context, properties, *arguments)
        except CLError as error:
            if error.code not in (cl.CL_INVALID_PROPERTY, cl.CL_INVALID_VALUE):
                raise
            cause = "fd must be memory that was exported on this device, and nbytes its size"
            raise CLError(error.code, error.command, cause) from None
        return ExternalBufferRef(handle, context, nbytes, Ownership())

    return import_fd(fd, create)


def imported(memory: MemoryRef) -> MemoryRef:
    """The memory object that was imported, of which this may be a part."""
    if isinstance(memory, ImageRef) and memory.buffer:
        memory = memory.buffer
    if isinstance(memory, BufferRef) and memory.whole:
        memory = memory.whole
    if memory.ownership and (name := memory.ownership.opengl_object):
        raise ValueError(f"{name} is acquired by `with gl.acquired(queue, it):`, not by the queue")
    if not (memory.ownership or was_given_a_handle(memory)):
        raise ValueError(
            f"only external memory is acquired, as from Buffer.from_fd; this {memory.noun} is"
            " OpenCL's own, and can be used as it is"
        )
    return memory


def was_given_a_handle(memory: MemoryRef) -> bool:
    """As through `properties`, or by another library."""
    devices = memory.context.devices.values()
    if not any("cl_khr_external_memory" in device.extensions for device in devices):
        return False
    words = iter(query(cl.clGetMemObjectInfo, memory.handle, cl.CL_MEM_PROPERTIES))
    for token in words:
        if token in EXTERNAL_HANDLES:
            return True
        while next(words, 0) and token == cl.CL_MEM_DEVICE_HANDLE_LIST_KHR:
            pass
    return False


def acquire(queue: Submitter, memories: Sequence[MemoryRef], after: WaitList) -> Command:
    handles = [
        each.handle for each in memories if not (each.ownership and each.ownership.needs_release)
    ]
    if not handles:
        return queue.barrier(after)
    with unblocked(queue, after):
        enqueue = cl.clEnqueueAcquireExternalMemObjectsKHR
        command = queue.submit(enqueue, (len(handles), handles), after, memories)
        for ownership in ownerships_of(memories):
            ownership.needs_release = True
    return queue.watch(command)


def ends_of_use(queue: Submitter, memories: Sequence[MemoryRef]) -> WaitList:
    """What a release must wait for, where other queues have used the memory too."""
    others = {each for own in ownerships_of(memories) for each in own.queues.copy()} - {queue}
    return [each.marker(()) for each in (*others, queue)] if others else []


def release(queue: Submitter, memories: Sequence[MemoryRef], after: WaitList) -> Command:
    handles = [each.handle for each in memories]
    with unblocked(queue, after):
        enqueue = cl.clEnqueueReleaseExternalMemObjectsKHR
        command = queue.submit(enqueue, (len(handles), handles), after, memories, joins=True)
        for ownership in ownerships_of(memories):
            ownership.needs_release = False
    queue.watch(command)
    if not queue.backlog.in_order:
        queue.barrier([command])
    queue.flush()
    return command


@contextmanager
def acquired(
    queue: Submitter, memories: Sequence[MemoryRef], after: WaitList, blocking: bool
) -> Iterator[None]:
    """`memories` are as `imported` gives them, each once."""
    ownerships = ownerships_of(memories)
    with _acquiring:
        if any(ownership.is_acquired for ownership in ownerships):
            raise ValueError("the memory is acquired already; one `with` serves every queue")
        for ownership in ownerships:
            ownership.is_acquired = True
    try:
        taken = acquire(queue, memories, after)
        try:
            if not queue.backlog.in_order:
                queue.barrier([taken])
            yield
        except BaseException:
            # The code that was cut short may have been about to set the user event.
            if not would_block(queue, ends := ends_of_use(queue, memories)):
                release(queue, memories, ends)
            raise
        given_back = release(queue, memories, ends_of_use(queue, memories))
    finally:
        for ownership in ownerships:
            ownership.end_turn()
    if blocking:
        queue.wait(given_back)
    if any(memory.mappings() for memory in memories):
        raise BufferError(
            "the memory was given back while it was still mapped, so the other API may not see what"
            " was written; release the mapping inside the `with`"
        )
