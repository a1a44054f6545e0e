"""Buffers: untyped bytes on a device."""

from __future__ import annotations

import weakref
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import clraw as cl

from .._base import host as _host
from .._base.calls import call, create
from .._base.checks import count, instance, kind_of
from .._base.host import HostArray
from .._base.info import plain_query
from .._base.resource import Reference
from .._commands.submitter import Submitter
from .._commands.target import Sink
from .._devices.context import Context
from .._tracking.event import Event, WaitFor
from .buffer_ref import Block
from .mapping import MappedRegion
from .memory import READ_ONLY_HOST, DeviceData, Memory, Part, checked_flags

if TYPE_CHECKING:
    from .._queues.queue import Queue

PATTERN_SIZES = (1, 2, 4, 8, 16, 32, 64, 128)
PIXEL_CURE = "give an offset, or use the command's rect form"


class Buffer(Memory, DeviceData):
    """`nbytes` of device memory, not initialised. `flags` takes clraw's `CL_MEM_` bits."""

    _types = (cl.CL_MEM_OBJECT_BUFFER,)
    _is_part = False  # if so, its Reference's parent is the whole buffer's
    _start: int = 0  # in the whole buffer
    # For the views of an unpickled Array.
    _adopted_by: Queue | None = None

    def __init__(self, context: Context, nbytes: int, flags: int = cl.CL_MEM_READ_WRITE) -> None:
        parent = instance("context", context, Context)._live()
        self._allocate(context, parent, count("nbytes", nbytes), checked_flags(flags))

    @classmethod
    def _beside(cls, queue: Sink, nbytes: int) -> Self:
        """A pooled buffer for `queue`, which keeps its context usable even after a `release()`."""
        buffer, context, parent = cls.__new__(cls), queue._context, queue._live().parent
        if (block := context._pool.take(nbytes)) is not None:
            buffer._context, buffer._nbytes = context, nbytes
            buffer._hold(block)
        else:
            buffer._allocate(context, parent, nbytes, cl.CL_MEM_READ_WRITE)
        buffer._reference.is_private = True  # type: ignore[union-attr]
        return buffer

    def _leave_pool(self) -> None:
        """Once users have it, a driver or another library may use it without clobj's knowledge."""
        if type(block := self._reference) is Block:
            block.is_private = False

    @classmethod
    def wrap(cls, context: Context, host: Any) -> Self:
        """A buffer that uses `host`'s own memory, and keeps it alive. CPU devices make no copy.

        Look at that memory only through `queue.map`, since a device may keep a cache of it.
        """
        parent, array = instance("context", context, Context)._live(), _host.as_array(host)
        if not _host.is_direct(array):
            raise ValueError(
                "only memory that is contiguous in C order, and in native byte order, can be used"
                " in place; clobj.array makes a copy"
            )
        buffer = cls.__new__(cls)
        buffer._is_writable = array.flags.writeable
        flags = cl.CL_MEM_READ_WRITE if buffer._is_writable else READ_ONLY_HOST
        buffer._use_in_place(context, parent, array.ctypes.data, array.nbytes, flags, array)
        return buffer

    def _use_in_place(
        self,
        context: Context,
        parent: Reference,
        address: int,
        size: int,
        flags: int,
        owner: object,
    ) -> None:
        self._host_address = address if size else 0
        flags |= cl.CL_MEM_USE_HOST_PTR if size else 0
        self._allocate(context, parent, size, flags)
        # clraw keeps `owner` until the driver, and any library that shares the handle, is done.
        call(cl.clSetMemObjectDestructorCallback, self.handle, lambda *_: None, owner)

    def _allocate(self, context: Context, parent: Reference, nbytes: int, flags: int) -> None:
        context._make_room(nbytes, "clCreateBuffer")
        self._context, self._nbytes = context, nbytes
        size = nbytes or 1  # OpenCL has no empty buffers
        self._own(create(cl.clCreateBuffer, parent.handle, flags, size, self._host_address), parent)
        if type(block := self._reference) is Block:
            context._pool.lend(block)

    def _adopt(self, handle: cl.cl_mem) -> None:
        self._nbytes = plain_query(self._info_command, handle, cl.CL_MEM_SIZE)
        super()._adopt(handle)
        if (whole := self.associated_memobject) is not None:
            self._live().parent, self._start, self._is_part = whole._live(), self.offset, True

    @property
    def nbytes(self) -> int:
        """Its size in bytes."""
        return self._nbytes

    @property
    def _is_adoptable(self) -> bool:
        """Whether it still waits for a queue, which only the slow paths can give it."""
        return type(block := self._reference) is Block and not block.home

    @_is_adoptable.setter
    def _is_adoptable(self, is_adoptable: bool) -> None:
        if type(block := self._reference) is Block:
            block.home = 0 if is_adoptable else self._context._address

    @cached_property
    def _exported(self) -> dict[tuple[int, int], Buffer]:
        """The parts whose addresses its views have given out."""
        return {}

    @cached_property
    def _view_parts(self) -> weakref.WeakSet[Buffer]:
        """The parts that its views pass to kernels."""
        return weakref.WeakSet()

    def release(self) -> None:
        """Let go of the memory. Sub-buffers and pending commands are not harmed; never waits."""
        super().release()
        self._exported.clear()
        for part in list(self._view_parts):
            part.release()

    def _whole(self) -> Reference:
        """The buffer that it is a part of, or itself."""
        reference = self._live()
        whole: Reference = reference.parent if self._is_part else reference
        return whole

    def _for_copies(self) -> tuple[Buffer, int]:
        """A buffer that the driver can copy by rectangle or to an image, and where this starts."""
        if not self._is_part or self._context._quirks.copies_sub_buffers:
            return self, 0
        whole = Buffer.__new__(Buffer)
        vars(whole).update(vars(self), _is_part=False, _start=0, _nbytes=self._start + self._nbytes)
        whole._host_address = self._host_address and self._host_address - self._start
        whole._hold(self._whole())
        return whole, self._start

    def _distance_to(self, other: Buffer) -> int | None:
        """How far after this one `other` starts, if the two can share memory."""
        if self._host_address and other._host_address:
            return other._host_address - self._host_address
        return other._start - self._start if self._whole().handle == other._whole().handle else None

    def sub_buffer(self, offset: int, nbytes: int) -> Buffer:
        """A buffer that is a part of this one. `offset` must suit `device.mem_base_addr_align`."""
        offset = count("offset", offset)
        size, whole = self._span(Part(offset, count("nbytes", nbytes))), self._whole()
        start = self._start + offset if size else 0
        alignment = (
            min(device.mem_base_addr_align for device in self._context._usable.values()) // 8
        )
        if start % alignment:
            raise ValueError(
                f"a part of a buffer must start at a multiple of {alignment} bytes, the device's"
                f" alignment, but this one starts at {start}"
            )
        # OpenCL has no sub-buffers of sub-buffers, so each is cut from the whole.
        region = (cl.CL_BUFFER_CREATE_TYPE_REGION, cl.cl_buffer_region(start, size or 1))
        part = Buffer.__new__(Buffer)
        part._context, part._nbytes, part._start, part._is_part = self._context, size, start, True
        part._host_address = self._host_address and self._host_address + offset
        part._is_writable = self._is_writable
        part._own(create(cl.clCreateSubBuffer, whole.handle, 0, *region), whole)
        return part

    def _describe(self) -> str:
        return f"of {self._nbytes} bytes"

    def _as_bytes(self, part: Part) -> tuple[Buffer, Part]:
        part.forbid_pixels(PIXEL_CURE)
        return self, part

    def _place_of(self, host: HostArray, part: Part) -> tuple[Buffer, int] | None:
        self._span(part._replace(nbytes=host.nbytes))
        return (self, part.offset) if type(self._live()) is Block else None

    def _span(self, part: Part) -> int:
        """Check a range, and return its size: by default, up to the end."""
        part.forbid_pixels(PIXEL_CURE)
        size = max(self._nbytes - part.offset, 0) if part.nbytes is None else part.nbytes
        if part.offset + size > self._nbytes:
            raise ValueError(
                f"{size} bytes at offset {part.offset} do not fit in a buffer of {self._nbytes}"
            )
        return size

    def _transfer(
        self,
        queue: Sink,
        enqueue: Any,
        memory: Reference,
        host: HostArray,
        part: Part,
        wait_for: WaitFor,
    ) -> Event:
        if not self._span(part._replace(nbytes=host.nbytes)):
            return queue.marker(wait_for=wait_for)
        if (
            self._host_address
            and 0 < abs(host.ctypes.data - self._host_address - part.offset) < host.nbytes
        ):
            raise ValueError("the host memory overlaps what the buffer wraps; use queue.copy")
        arguments = (memory.handle, cl.CL_NON_BLOCKING, part.offset, host.nbytes, _host.raw(host))
        return queue._submit_transfer(enqueue, arguments, wait_for, host, memory)

    def _write(self, queue: Sink, host: HostArray, part: Part, wait_for: WaitFor) -> Event:
        memory = self._writable()
        return self._transfer(queue, cl.clEnqueueWriteBuffer, memory, host, part, wait_for)

    def _read(self, queue: Sink, host: HostArray, part: Part, wait_for: WaitFor) -> Event:
        return self._transfer(queue, cl.clEnqueueReadBuffer, self._live(), host, part, wait_for)

    def _fill(self, queue: Sink, value: Any, part: Part, wait_for: WaitFor) -> Event:
        memory, size = self._writable(), self._span(part)
        pattern = fill_pattern(value, part.offset, size)
        if not size:
            return queue.marker(wait_for=wait_for)
        is_aligned = not (self._host_address + part.offset) % len(pattern)
        if len(pattern) not in PATTERN_SIZES or not is_aligned or part.offset % len(pattern):
            # Through another buffer, since the host may not be allowed to write to this one.
            between = Buffer._beside(queue, size)
            repeated = _host.readable(pattern * (size // len(pattern)))
            written = between._write(queue, repeated, Part(), wait_for)
            uses = (between._live(), memory)
            place = (uses[0].handle, memory.handle, 0, part.offset, size)
            return queue._submit(cl.clEnqueueCopyBuffer, place, queue._conclude(written), uses)
        arguments = (memory.handle, pattern, len(pattern), part.offset, size)
        return queue._submit(cl.clEnqueueFillBuffer, arguments, wait_for, (memory,))

    def _map(self, queue: Submitter, flags: int, part: Part, wait_for: WaitFor) -> MappedRegion:
        memory = self._writable() if flags & cl.CL_MAP_WRITE else self._live()
        if not (size := self._span(part)):
            return MappedRegion(queue, memory, queue.marker(wait_for=wait_for), 0)
        arguments = (flags, part.offset, size)
        region = MappedRegion.of_memory(queue, memory, cl.clEnqueueMapBuffer, arguments, wait_for)
        region.nbytes = size
        return region


def fill_pattern(value: Any, offset: int, size: int) -> bytes:
    """The bytes to repeat over `size` bytes, made as easy for a driver as they can be."""
    if type(value) in (int, float, bool, complex):
        if value != 0 or repr(value) == "-0.0":
            raise TypeError(
                f"a Python {kind_of(value)} has no size; fill with a NumPy scalar or with bytes"
            )
        value = b"\0"
    pattern = _host.readable(value).tobytes()
    if not pattern or size % len(pattern):
        raise ValueError(f"{size} bytes are not a whole number of {len(pattern)}-byte values")
    if len(set(pattern)) > 1:
        return pattern
    return pattern[:1] * next(width for width in (4, 2, 1) if not (offset | size) % width)
