"""Buffers: untyped bytes on a device."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

import clraw as cl

from . import _host
from ._calls import create
from ._checks import count, instance, kind_of
from ._context import Context
from ._errors import CLError
from ._host import HostArray
from ._memory import DeviceData, Memory
from ._resource import Reference

if TYPE_CHECKING:
    from ._event import Event, WaitFor
    from ._queue import Queue

PATTERN_SIZES = (1, 2, 4, 8, 16, 32, 64, 128)


class Buffer(Memory, DeviceData):
    """`nbytes` of device memory, not initialised. `flags` takes clraw's `CL_MEM_` bits."""

    def __init__(self, context: Context, nbytes: int, flags: int = cl.CL_MEM_READ_WRITE) -> None:
        parent = instance("context", context, Context)._live()
        if count("flags", flags) & (cl.CL_MEM_USE_HOST_PTR | cl.CL_MEM_COPY_HOST_PTR):
            raise ValueError("flags cannot name host memory; use queue.write or Buffer.wrap")
        self._allocate(context, parent, count("nbytes", nbytes), flags)

    @classmethod
    def _beside(cls, queue: Queue, nbytes: int) -> Self:
        """A new buffer for `queue`, which keeps its context usable even after a `release()`."""
        buffer = cls.__new__(cls)
        buffer._allocate(queue.context, queue._live().parent, nbytes, cl.CL_MEM_READ_WRITE)
        return buffer

    def _allocate(self, context: Context, parent: Reference, nbytes: int, flags: int) -> None:
        # Some drivers accept any size here, and fail only when the buffer is first used.
        if nbytes > context._max_allocation:
            cause = f"{nbytes} bytes is more than the device's limit, {context._max_allocation}"
            raise CLError(cl.CL_INVALID_BUFFER_SIZE, "clCreateBuffer", cause)
        self._context, self._nbytes = context, nbytes
        # OpenCL has no empty buffers.
        self._own(create(cl.clCreateBuffer, parent.handle, flags, nbytes or 1, None), parent)

    @property
    def nbytes(self) -> int:
        """Its size in bytes."""
        return self._nbytes

    def _describe(self) -> str:
        return f"of {self._nbytes} bytes"

    def _span(self, offset: int, nbytes: int | None) -> int:
        """Check a range, and return its size: by default, up to the end."""
        size = max(self._nbytes - offset, 0) if nbytes is None else nbytes
        if offset + size > self._nbytes:
            raise ValueError(
                f"{size} bytes at offset {offset} do not fit in a buffer of {self._nbytes} bytes"
            )
        return size

    def _transfer(
        self, queue: Queue, enqueue: Any, host: HostArray, offset: int, wait_for: WaitFor
    ) -> Event:
        memory = self._live()
        if not self._span(offset, host.nbytes):
            return queue.marker(wait_for=wait_for)
        arguments = (memory.handle, cl.CL_NON_BLOCKING, offset, host.nbytes, _host.raw(host))
        return queue._submit(enqueue, arguments, wait_for, holds=host)

    def _write(self, queue: Queue, host: Any, offset: int, wait_for: WaitFor) -> Event:
        source = _host.direct(_host.as_array(host))
        return self._transfer(queue, cl.clEnqueueWriteBuffer, source, offset, wait_for)

    def _read(self, queue: Queue, host: HostArray, offset: int, wait_for: WaitFor) -> Event:
        return self._transfer(queue, cl.clEnqueueReadBuffer, host, offset, wait_for)

    def _fill(
        self, queue: Queue, value: Any, offset: int, nbytes: int | None, wait_for: WaitFor
    ) -> Event:
        memory, size = self._live(), self._span(offset, nbytes)
        pattern = fill_pattern(value, offset, size)
        if not size:
            return queue.marker(wait_for=wait_for)
        if len(pattern) not in PATTERN_SIZES or offset % len(pattern):
            event = self._write(queue, pattern * (size // len(pattern)), offset, wait_for)
            return queue._conclude(event, blocking=False)
        arguments = (memory.handle, pattern, len(pattern), offset, size)
        return queue._submit(cl.clEnqueueFillBuffer, arguments, wait_for)


def fill_pattern(value: Any, offset: int, size: int) -> bytes:
    """The bytes to repeat over `size` bytes, made as easy for a driver as they can be."""
    if type(value) in (int, float, bool, complex):
        if value != 0 or repr(value) == "-0.0":
            raise TypeError(
                f"a Python {kind_of(value)} has no size; fill with a NumPy scalar or with bytes"
            )
        value = b"\0"
    pattern = _host.direct(_host.as_array(value)).tobytes()
    if not pattern or size % len(pattern):
        raise ValueError(f"{size} bytes are not a whole number of {len(pattern)}-byte values")
    if len(set(pattern)) > 1:
        return pattern
    return pattern[:1] * next(width for width in (4, 2, 1) if not (offset | size) % width)
