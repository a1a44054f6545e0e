"""What is inside a Buffer: its allocation, its commands, and its way back to the pool."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Sequence
from typing import Any

import clraw as cl

from .._base.accelerator import with_shortcut
from .._base.calls import call, create, query
from .._base.checks import kind_of
from .._base.dispatcher import interrupt_again
from .._base.host import HostArray, raw, readable
from .._base.process import State, state
from .._base.reference import Reference, uncounted
from .._commands.arguments import Launch, Setter, unaligned
from .._commands.parameter_info import ParameterInfo
from .._commands.submitter import Submitter
from .._commands.target import Enqueue, Target
from .._devices.context_ref import ContextRef
from .._devices.pool import Pool, size_class
from .._devices.properties import Checked
from .._tracking.backlog import Backlog, ends_in
from .._tracking.command import Command, WaitList
from .allocation import make_room
from .data import WHOLE, DeviceData, Part
from .disjoint_parts import DisjointParts
from .mapping import MappedRegion
from .memory import MappedBytes, MemoryRef, create_memory, retain

PATTERN_SIZES = (1, 2, 4, 8, 16, 32, 64, 128)
SLOW_FILL = 2**22  # from this size on, copies are quicker for a driver that fills slowly
PIXEL_CURE = "give an offset, or use the command's rect form"

_adding_parts = threading.RLock()
# The sizes of rounded buffers whose handles users have, so that adopting one gives the same size.
_shared_sizes: dict[bytes, int] = {}


class BufferRef(MemoryRef, DeviceData):
    __slots__ = (
        "capacity", "counted_in", "fast_context", "idle_at", "is_poolable", "nbytes", "pool",
        "start", "whole",
    )  # fmt: skip
    noun, kind = "Buffer", "pointer"

    def __init__(
        self,
        handle: cl.cl_mem,
        context: ContextRef,
        nbytes: int,
        host_address: int = 0,
        is_writable: bool = True,
        as_argument: bytes = b"",
    ) -> None:
        self.pool: Pool | None = None  # which may keep it once it is dropped
        self.counted_in: deque[int] | None = None  # the `changes` of its pool, even while in that
        MemoryRef.__init__(self, handle, context, host_address, is_writable, as_argument)
        self.nbytes = self.capacity = nbytes  # the pool may hand out more than was asked for
        self.whole: BufferRef | None = None  # of a sub-buffer
        self.start = 0  # in the whole
        # Its context's address, or 0 to keep it off the fast paths.
        self.fast_context = 0 if host_address or not is_writable else context.address
        self.is_poolable = False  # only while clobj alone has its handle
        self.idle_at: Sequence[tuple[Backlog, int]] = ()  # while it is in a pool

    @classmethod
    def allocate(
        cls,
        context: ContextRef,
        pool: Pool,
        nbytes: int,
        flags: int = cl.CL_MEM_READ_WRITE,
        properties: Checked | None = None,
    ) -> BufferRef:
        make_room(context, pool, nbytes, "clCreateBuffer")
        size = nbytes or 1  # OpenCL has no empty buffers
        handle = create_memory("clCreateBuffer", context, properties, flags, size, None)
        buffer = cls(handle, context, nbytes)
        buffer.pool, buffer.counted_in = pool, pool.changes
        pool.changes.append(nbytes)
        return buffer

    @classmethod
    def pooled(cls, queue: Target, nbytes: int, behind: Backlog | None = None) -> BufferRef:
        """A buffer that may come from the pool of `queue`'s context, and will go back there.

        If its first use will come `behind` a backlog's commands, those may still be using it.
        """
        pool = queue.pool
        buffer: BufferRef | None = pool.take(nbytes, behind)
        if buffer is None:
            context = queue.context
            if not context.quirks.checks_bounds and size_class(nbytes) <= context.max_allocation:
                pool.note_miss(nbytes)
            buffer = cls.allocate(context, pool, pool.capacity_for(nbytes))
        else:
            buffer.pool, buffer.idle_at = pool, ()
        buffer.nbytes, buffer.is_poolable = nbytes, True
        return buffer

    def share(self) -> None:
        """Hear that a driver or another library may now use it unseen."""
        self.is_poolable = False
        if self.pool is not None and self.nbytes != self.capacity:  # so __del__ will drop it
            _shared_sizes[self.as_argument] = self.nbytes

    @classmethod
    def over_host(
        cls, context: ContextRef, address: int, nbytes: int, flags: int, owner: object
    ) -> BufferRef:
        """A buffer that uses the host's memory in place, and keeps its `owner`."""
        address = address if nbytes else 0
        flags |= cl.CL_MEM_USE_HOST_PTR if nbytes else 0
        handle = create(cl.clCreateBuffer, context.handle, flags, nbytes or 1, address)
        buffer = cls(handle, context, nbytes, address, not flags & cl.CL_MEM_READ_ONLY)
        # clraw keeps `owner` until the driver, and any library that shares the handle, is done.
        call(cl.clSetMemObjectDestructorCallback, handle, lambda *_: None, owner)
        return buffer

    @classmethod
    def adopt(cls, handle: cl.cl_mem, context: ContextRef) -> BufferRef:
        tokens = (cl.CL_MEM_SIZE, cl.CL_MEM_ASSOCIATED_MEMOBJECT, cl.CL_MEM_OFFSET)
        nbytes, whole, start = (query(cl.clGetMemObjectInfo, handle, token) for token in tokens)
        buffer = cls(handle, context, nbytes, *retain(handle))
        buffer.nbytes = _shared_sizes.get(buffer.as_argument, nbytes)
        if whole is not None:
            buffer.parent = buffer.whole = cls.adopt(whole, context)
            buffer.start = start
        return buffer

    def sub_buffer(self, offset: int, nbytes: int) -> BufferRef:
        size = self.size_of(Part(offset, nbytes))
        start = self.start + offset if size else 0
        if start % (alignment := self.context.base_alignment):
            raise ValueError(
                f"a part of a buffer must start at a multiple of {alignment} bytes, the device's"
                f" alignment, but this one starts at {start}"
            )
        return self._part(self._cut(start, size), offset, start, size)

    def part_for_kernel(self, offset: int, nbytes: int) -> BufferRef | None:
        """A sub-buffer for a view that is not empty, or None if the driver cannot have one now."""
        whole, start, quirks = self.whole or self, self.start + offset, self.context.quirks
        if (
            start | whole.host_address * quirks.cuts_need_aligned_host
        ) % self.context.base_alignment:
            return None
        if not quirks.cuts_must_be_disjoint:
            return self.sub_buffer(offset, nbytes)
        with _adding_parts:
            if not isinstance(parts := whole.release, DisjointParts):
                parts = whole.release = DisjointParts()
        if not (taken := parts.take(start, start + nbytes, lambda: self._cut(start, nbytes))):
            return None
        part = self._part(taken[0], offset, start, nbytes)
        part.release, part.parent = uncounted, taken[1]
        return part

    def _cut(self, start: int, size: int) -> cl.cl_mem:
        """OpenCL has no sub-buffers of sub-buffers, so each is cut from the whole."""
        region = (cl.CL_BUFFER_CREATE_TYPE_REGION, cl.cl_buffer_region(start, size or 1))
        return create(cl.clCreateSubBuffer, (self.whole or self).handle, 0, *region)

    def _part(self, handle: cl.cl_mem, offset: int, start: int, size: int) -> BufferRef:
        host_address = self.host_address and self.host_address + offset
        part = BufferRef(handle, self.context, size, host_address, self.is_writable)
        part.parent = part.whole = self.whole or self
        part.start = start
        return part

    @with_shortcut("back_to_pool")
    def __del__(self, state: State = state, release: Any = Reference.__del__) -> None:
        try:
            pool = self.pool
            if pool is not None:
                may_be_kept = self.is_poolable and self.handle is not None
                if may_be_kept and not state.keeps_handles and pool.keep(self):
                    return
                if self.nbytes != self.capacity and not state.keeps_handles:
                    _shared_sizes.pop(self.as_argument, None)
            if self.counted_in is not None:
                self.counted_in.append(-self.capacity)
            release(self)
        except KeyboardInterrupt:
            interrupt_again()
        except Exception:  # as in Reference
            pass

    def successor(self) -> BufferRef:
        handle, self.handle = self.handle, None
        buffer = BufferRef(handle, self.context, self.capacity, 0, True, self.as_argument)
        buffer.release, buffer.counted_in = self.release, self.counted_in
        # Nothing can be enqueued on it any more, so only what is pending now may use it.
        buffer.idle_at = ends_in(self.context.address)
        return buffer

    def is_idle(self, but_for: Backlog | None, may_ask: bool) -> bool:
        for backlog, position in self.idle_at:
            if backlog is but_for or backlog.dropped >= position:
                continue
            if not (may_ask and backlog.has_passed(position)):
                backlog.flush()
                return False
        return True

    def size_of(self, part: Part) -> int:
        """Check a range, and return its size: by default, up to the end."""
        part.forbid_pixels(PIXEL_CURE)
        size = max(self.nbytes - part.offset, 0) if part.nbytes is None else part.nbytes
        if part.offset + size > self.nbytes:
            raise ValueError(
                f"{size} bytes at offset {part.offset} do not fit in a buffer of {self.nbytes}"
            )
        return size

    def distance_to(self, other: BufferRef) -> int | None:
        """How far after this one `other` starts, if the two can share memory."""
        if self.host_address and other.host_address:
            return other.host_address - self.host_address
        is_shared = (self.whole or self).handle == (other.whole or other).handle
        return other.start - self.start if is_shared else None

    def mappings(self) -> Sequence[MappedBytes]:
        return (self.whole or self).mapped or ()

    def for_rects_and_images(self) -> tuple[BufferRef, int]:
        """A buffer that the driver can copy by rectangle or to an image, and where this starts."""
        if self.whole is None or self.context.quirks.copies_sub_buffers:
            return self, 0
        return self.whole, self.start

    def prepare(self, parameter: ParameterInfo, launch: Launch) -> Setter:
        if parameter.declared is not None and not (self.is_writable or parameter.declared.const):
            raise TypeError("is not const, but got a Buffer that wraps read-only host memory")
        setter = super().prepare(parameter, launch)
        return unaligned if self.host_address % parameter.ctype.alignment else setter

    def as_bytes(self, part: Part) -> tuple[BufferRef, Part]:
        part.forbid_pixels(PIXEL_CURE)
        return self, part

    def for_staging(self, host: HostArray, part: Part) -> tuple[BufferRef, int] | None:
        self.size_of(part._replace(nbytes=host.nbytes))
        return None if self.is_needed_until_done() else (self, part.offset)

    def write(self, queue: Target, host: HostArray, part: Part, after: WaitList) -> Command:
        self.refuse_if_read_only()
        return self._transfer(queue, cl.clEnqueueWriteBuffer, host, part, after)

    def read(self, queue: Target, host: HostArray, part: Part, after: WaitList) -> Command:
        return self._transfer(queue, cl.clEnqueueReadBuffer, host, part, after)

    def _transfer(
        self, queue: Target, enqueue: Enqueue, host: HostArray, part: Part, after: WaitList
    ) -> Command:
        if not self.size_of(part._replace(nbytes=host.nbytes)):
            return queue.marker(after)
        own = self.host_address
        if own and 0 < abs(host.ctypes.data - own - part.offset) < host.nbytes:
            raise ValueError("the host memory overlaps what the buffer wraps; use queue.copy")
        arguments = (self.handle, cl.CL_NON_BLOCKING, part.offset, host.nbytes, raw(host))
        return queue.transfer(enqueue, arguments, after, host, self)

    def fill(self, queue: Target, value: Any, part: Part, after: WaitList) -> Command:
        self.refuse_if_read_only()
        size = self.size_of(part)
        pattern = fill_pattern(value, part.offset, size)
        if not size:
            return queue.marker(after)
        is_aligned = not (self.host_address + part.offset) % len(pattern)
        if len(pattern) not in PATTERN_SIZES or not is_aligned or part.offset % len(pattern):
            # Through another buffer, since the host may not be allowed to write to this one.
            between = BufferRef.pooled(queue, size)
            written = between.write(queue, readable(pattern * (size // len(pattern))), WHOLE, after)
            return self.copy_bytes(queue, part.offset, between, 0, size, [queue.watch(written)])
        if fills_by_copies(self.context, part.offset, size):
            return self._fill_by_copies(queue, pattern, part.offset, size, after)
        arguments = (self.handle, pattern, len(pattern), part.offset, size)
        return queue.submit(cl.clEnqueueFillBuffer, arguments, after, (self,))

    def _fill_by_copies(
        self, queue: Target, pattern: bytes, offset: int, size: int, after: WaitList
    ) -> Command:
        pieces = fill_pieces(self.context, offset, size)
        if len(pieces) == 1 and size >= SLOW_FILL:
            pieces = in_pieces(size, size // 16 // PATTERN_SIZES[-1] * PATTERN_SIZES[-1])
        source = BufferRef.pooled(queue, pieces[0][1])
        last = source.fill(queue, pattern, WHOLE, after)
        for start, length in pieces:
            last = self.copy_bytes(queue, offset + start, source, 0, length, [last])
        return last

    def map(self, queue: Submitter, flags: int, part: Part, after: WaitList) -> MappedRegion:
        if flags & cl.CL_MAP_WRITE:
            self.refuse_if_read_only()
        if not (size := self.size_of(part)):
            return MappedRegion(queue, self, queue.marker(after), 0)
        arguments = (flags, part.offset, size)
        region = MappedRegion.of_memory(queue, self, cl.clEnqueueMapBuffer, arguments, after)
        region.nbytes = size
        region.list_in(self.whole or self, self.start + part.offset, flags)
        return region

    def copy_bytes(
        self, queue: Target, to: int, src: BufferRef, start: int, size: int, after: WaitList
    ) -> Command:
        """Copy `size` bytes of `src`, from `start` on, to the offset `to`. They may overlap."""
        self.size_of(Part(to, size))
        shift = self.distance_to(src)
        if shift is not None and abs(shift + start - to) < size:
            # OpenCL cannot copy between ranges that overlap.
            between = BufferRef.pooled(queue, size)
            saved = queue.watch(between.copy_bytes(queue, 0, src, start, size, after))
            return self.copy_bytes(queue, to, between, 0, size, [saved])
        return submit_copy(queue, cl.clEnqueueCopyBuffer, self, src, (start, to, size), size, after)


def submit_copy(
    queue: Target,
    enqueue: Enqueue,
    dst: MemoryRef,
    src: MemoryRef,
    where: tuple[Any, ...],
    nbytes: int,
    after: WaitList,
) -> Command:
    """For the commands that take a source, a destination, and then `where`."""
    dst.refuse_if_read_only()
    if not nbytes:
        return queue.marker(after)
    return queue.submit(enqueue, (src.handle, dst.handle, *where), after, (dst, src))


def fills_by_copies(context: ContextRef, offset: int, size: int) -> bool:
    quirks = context.quirks
    return offset + size > quirks.furthest_fill or (quirks.fills_slowly and size >= SLOW_FILL)


def fill_pieces(context: ContextRef, offset: int, size: int) -> list[tuple[int, int]]:
    """The start and the size of each command of a fill."""
    furthest = context.quirks.furthest_fill
    return in_pieces(size, size if offset + size <= furthest else furthest // 16)


def in_pieces(size: int, most: int) -> list[tuple[int, int]]:
    return [(start, min(most, size - start)) for start in range(0, size, most)]


def fill_pattern(value: Any, offset: int, size: int) -> bytes:
    """The bytes to repeat over `size` bytes, made as easy for a driver as they can be."""
    if type(value) in (int, float, bool, complex):
        if value != 0 or repr(value) == "-0.0":
            raise TypeError(
                f"a Python {kind_of(value)} has no size; fill with a NumPy scalar or with bytes"
            )
        value = b"\0"
    pattern = readable(value).tobytes()
    if not pattern or size % len(pattern):
        raise ValueError(f"{size} bytes are not a whole number of {len(pattern)}-byte values")
    if len(set(pattern)) > 1:
        return pattern
    return pattern[:1] * next(width for width in (4, 2, 1) if not (offset | size) % width)
