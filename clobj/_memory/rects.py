"""Rectangles in buffers. As in OpenCL, sizes go (bytes, rows, slices), and pitches are in bytes."""

from __future__ import annotations

from typing import Any, NamedTuple

import clraw as cl

from .._base import host as _host
from .._base.checks import Shape, counts
from .._base.host import HostArray
from .._commands.target import Sink
from .._tracking.event import Event, WaitFor
from .buffer import Buffer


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
    def inside(cls, side: str, nbytes: int, region: Shape, origin: Shape, pitches: Shape) -> Rect:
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

    def for_driver(self, buffer: Buffer) -> tuple[Buffer, Rect]:
        usable, start = buffer._for_copies()
        return usable, self._replace(origin=(start + self.origin[0], *self.origin[1:]))

    @property
    def end(self) -> int:
        x, y, z = (start + size - 1 for start, size in zip(self.origin, self.region, strict=True))
        return z * self.slice_pitch + y * self.row_pitch + x + 1

    @property
    def pitches(self) -> tuple[int, int]:
        return self.row_pitch, self.slice_pitch


def transfer(
    queue: Sink,
    enqueue: Any,
    buffer: Buffer,
    in_buffer: Rect,
    host: HostArray,
    in_host: Rect,
    wait_for: WaitFor,
) -> Event:
    buffer, in_buffer = in_buffer.for_driver(buffer)
    memory = buffer._writable() if enqueue is cl.clEnqueueWriteBufferRect else buffer._live()
    if 0 in in_host.region:
        return queue.marker(wait_for=wait_for)
    place = (in_buffer.origin, in_host.origin, in_host.region, *in_buffer.pitches, *in_host.pitches)
    arguments = (memory.handle, cl.CL_NON_BLOCKING, *place, _host.raw(host))
    return queue._submit_transfer(enqueue, arguments, wait_for, host, memory)


def copy(
    queue: Sink, dst: Buffer, in_dst: Rect, src: Buffer, in_src: Rect, wait_for: WaitFor
) -> Event:
    if 0 in in_src.region:
        return queue.marker(wait_for=wait_for)
    (dst, in_dst), (src, in_src) = in_dst.for_driver(dst), in_src.for_driver(src)
    target, source = dst._writable(), src._live()
    if dst._distance_to(src) is not None:
        # Staged, so that the rectangles may overlap or have different pitches.
        between = Buffer._beside(queue, in_src.region[0] * in_src.region[1] * in_src.region[2])
        packed = Rect.inside("dst", between.nbytes, in_src.region, (), ())
        staged = copy(queue, between, packed, src, in_src, wait_for)
        return copy(queue, dst, in_dst, between, packed, queue._conclude(staged))
    place = (in_src.origin, in_dst.origin, in_src.region, *in_src.pitches, *in_dst.pitches)
    arguments = (source.handle, target.handle, *place)
    return queue._submit(cl.clEnqueueCopyBufferRect, arguments, wait_for, (target, source))
