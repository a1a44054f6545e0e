"""Rectangles in buffers. As in OpenCL, sizes go (bytes, rows, slices), and pitches are in bytes."""

import math
from typing import NamedTuple, Self

import clraw as cl

from .._base.checks import Shape, counts
from .._base.host import HostArray, raw
from .._commands.target import Enqueue, Target
from .._tracking.command import Command, WaitList
from .buffer_ref import BufferRef, submit_copy


def padded(name: str, value: Shape, length: int, filler: int) -> tuple[int, ...]:
    numbers = counts(name, value)
    if len(numbers) > length:
        raise ValueError(f"{name} has {len(numbers)} numbers, but takes at most {length}")
    return numbers + (filler,) * (length - len(numbers))


class Rect(NamedTuple):
    region: tuple[int, ...]
    origin: tuple[int, ...]
    row_pitch: int
    slice_pitch: int

    @classmethod
    def inside(cls, side: str, nbytes: int, region: Shape, origin: Shape, pitches: Shape) -> Self:
        """A checked rectangle in `nbytes` of memory. `side` starts its parameters' names."""
        region = padded("region", region, 3, 1)
        origin = padded(f"{side}_origin", origin, 3, 0)
        row, slice_ = padded(f"{side}_pitches", pitches, 2, 0)
        row = row or region[0]
        rect = cls(region, origin, row, slice_ or row * region[1])
        if 0 in region:
            return rect
        if row < region[0] or rect.slice_pitch < row * region[1] or rect.slice_pitch % row:
            raise ValueError(
                f"{side}_pitches {(row, rect.slice_pitch)} do not suit the region {region}: a row"
                " must hold region[0] bytes, and a slice a whole number of rows, at least region[1]"
            )
        if rect.end > nbytes:
            raise ValueError(f"the {side} rectangle ends at byte {rect.end}, but it has {nbytes}")
        return rect

    def for_driver(self, buffer: BufferRef) -> tuple[BufferRef, Self]:
        usable, start = buffer.for_rects_and_images()
        return usable, self._replace(origin=(start + self.origin[0], *self.origin[1:]))

    @property
    def end(self) -> int:
        x, y, z = (start + size - 1 for start, size in zip(self.origin, self.region, strict=True))
        return z * self.slice_pitch + y * self.row_pitch + x + 1

    @property
    def pitches(self) -> tuple[int, int]:
        return self.row_pitch, self.slice_pitch


def transfer(
    queue: Target,
    enqueue: Enqueue,
    buffer: BufferRef,
    in_buffer: Rect,
    host: HostArray,
    in_host: Rect,
    after: WaitList,
) -> Command:
    if enqueue is cl.clEnqueueWriteBufferRect:
        buffer.refuse_if_read_only()
    if 0 in in_host.region:
        return queue.marker(after)
    buffer, in_buffer = in_buffer.for_driver(buffer)
    where = (in_buffer.origin, in_host.origin, in_host.region, *in_buffer.pitches, *in_host.pitches)
    arguments = (buffer.handle, cl.CL_NON_BLOCKING, *where, raw(host))
    return queue.transfer(enqueue, arguments, after, host, buffer)


def copy(
    queue: Target, dst: BufferRef, in_dst: Rect, src: BufferRef, in_src: Rect, after: WaitList
) -> Command:
    if not (size := math.prod(in_src.region)):
        return queue.marker(after)
    dst.refuse_if_read_only()
    if dst.distance_to(src) is not None:
        # Through a third buffer, so that the rectangles may overlap or have different pitches.
        between = BufferRef.pooled(queue, size)
        packed = Rect.inside("dst", size, in_src.region, (), ())
        saved = queue.watch(copy(queue, between, packed, src, in_src, after))
        return copy(queue, dst, in_dst, between, packed, [saved])
    (dst, in_dst), (src, in_src) = in_dst.for_driver(dst), in_src.for_driver(src)
    where = (in_src.origin, in_dst.origin, in_src.region, *in_src.pitches, *in_dst.pitches)
    return submit_copy(queue, cl.clEnqueueCopyBufferRect, dst, src, where, size, after)
