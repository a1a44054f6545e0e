"""Copies between any two kinds of device memory."""

from __future__ import annotations

import math
from typing import Any

import clraw as cl

from .._base.host import HostArray
from .._commands.target import Sink
from .._tracking.event import Event, WaitFor
from .buffer import Buffer
from .image import Image
from .memory import WHOLE, DeviceData, Memory, Part
from .pinned import pinned_empty


def copy(
    queue: Sink, dst: DeviceData, to: Part, src: DeviceData, out_of: Part, wait_for: WaitFor
) -> Event:
    """`out_of` has the size, if one was given."""
    check_types(dst, src)
    if (event := dst._copy_from_own_kind(queue, src, (to, out_of), wait_for)) is not None:
        return event
    if isinstance(dst, Image) and isinstance(src, Image):
        return between_images(queue, dst, to, src, out_of, wait_for)
    if isinstance(src, Image) and has_own_pixels(src):
        return from_image(queue, dst, to, src, out_of, wait_for)
    if isinstance(dst, Image):
        return to_image(queue, dst, to, src, out_of, wait_for)
    source, taken = src._as_bytes(out_of)
    target, given = dst._as_bytes(to)
    size = source._span(taken)
    if given.nbytes not in (None, size):
        raise ValueError(f"the source has {size} bytes, but the destination {given.nbytes}")
    return between_buffers(queue, target, given.offset, source, taken.offset, size, wait_for)


def from_image(
    queue: Sink, dst: DeviceData, to: Part, src: Image, out_of: Part, wait_for: WaitFor
) -> Event:
    box = src._box(out_of)
    buffer, span = bytes_for_image(dst, to, src, box.shape)
    if needs_the_host(src):
        host = host_between(queue, src, box.shape)
        read = src._read(queue, host, out_of._replace(region=box.shape), wait_for)
        return buffer._write(queue, host, span, queue._conclude(read))
    place = (box.origin, box.region, span.offset)
    return submit(queue, cl.clEnqueueCopyImageToBuffer, buffer, src, place, span, wait_for)


def to_image(
    queue: Sink, dst: Image, to: Part, src: DeviceData, out_of: Part, wait_for: WaitFor
) -> Event:
    box = dst._box(to._replace(region=out_of.region))
    to = to._replace(region=box.shape)
    buffer, span = bytes_for_image(src, out_of._replace(region=None), dst, box.shape)
    if not has_own_pixels(dst):
        target, given = dst._as_bytes(to)
        size = given.nbytes or 0
        return between_buffers(queue, target, given.offset, buffer, span.offset, size, wait_for)
    if needs_the_host(dst):
        host = host_between(queue, dst, box.shape)
        read = buffer._read(queue, host, span, wait_for)
        return dst._write(queue, host, to, queue._conclude(read))
    place = (span.offset, box.origin, box.region)
    return submit(queue, cl.clEnqueueCopyBufferToImage, dst, buffer, place, span, wait_for)


def has_own_pixels(image: Image) -> bool:
    return image._kind != cl.CL_MEM_OBJECT_IMAGE1D_BUFFER


def needs_the_host(image: Image) -> bool:
    is_1d_array = image._kind == cl.CL_MEM_OBJECT_IMAGE1D_ARRAY
    return is_1d_array and not image.context._quirks.copies_1d_arrays


def host_between(queue: Sink, image: Image, shape: tuple[int, ...]) -> HostArray:
    """Pinned, or NVIDIA's driver may take what a write sends before the read has filled it."""
    return pinned_empty(queue._running_queue(), (*shape, image.channels), image.dtype)  # type: ignore[arg-type]


def check_types(dst: object, src: object) -> None:
    dtypes = [side.dtype for side in (dst, src) if hasattr(side, "dtype")]
    if dtypes[1:] and dtypes[0] != dtypes[1]:
        raise TypeError(f"cannot copy {dtypes[1]} to {dtypes[0]}: a copy converts nothing")


def submit(
    queue: Sink,
    enqueue: Any,
    dst: Memory,
    src: Memory,
    place: tuple[Any, ...],
    span: Part,
    wait_for: WaitFor,
) -> Event:
    target, source = dst._writable(), src._live()
    if span.nbytes == 0:
        return queue.marker(wait_for=wait_for)
    return queue._submit(
        enqueue, (source.handle, target.handle, *place), wait_for, (target, source)
    )


def bytes_for_image(
    other: DeviceData, part: Part, image: Image, shape: tuple[int, ...]
) -> tuple[Buffer, Part]:
    buffer, span = other._as_bytes(part)
    size = math.prod(shape) * image._format.pixel_size
    if span.nbytes not in (None, size):
        raise ValueError(f"the image's region has {size} bytes, but the other side {span.nbytes}")
    span = span._replace(nbytes=size)
    buffer._span(span)
    buffer, start = buffer._for_copies()
    return buffer, span._replace(offset=start + span.offset)


def between_buffers(
    queue: Sink, dst: Buffer, to: int, src: Buffer, start: int, size: int, wait_for: WaitFor
) -> Event:
    dst._span(Part(to, size))
    shift = dst._distance_to(src)
    if shift is not None and abs(shift + start - to) < size:
        # OpenCL cannot copy between ranges that overlap.
        between = Buffer._beside(queue, size)
        staged = queue._conclude(between_buffers(queue, between, 0, src, start, size, wait_for))
        return between_buffers(queue, dst, to, between, 0, size, staged)
    return submit(
        queue, cl.clEnqueueCopyBuffer, dst, src, (start, to, size), Part(0, size), wait_for
    )


def between_images(
    queue: Sink, dst: Image, to: Part, src: Image, out_of: Part, wait_for: WaitFor
) -> Event:
    if dst._format != src._format:
        raise TypeError(f"cannot copy an image with {src._format} to one with {dst._format}")
    taken = src._box(out_of)
    # A 2-D image may be copied to a slice of a 3-D one, and back.
    extra = len(dst.shape) - len(taken.shape)
    shape = (1,) * extra + taken.shape if extra >= 0 else taken.shape[-extra:]
    if math.prod(shape) != math.prod(taken.shape):
        raise ValueError(f"a region of {taken.shape} does not fit an image of {dst.shape}")
    given, size = dst._box(to._replace(region=shape)), math.prod(shape) * src._format.pixel_size
    if dst == src or dst._kind != src._kind or not has_own_pixels(dst):
        # Staged: the regions may overlap, and drivers differ on copies between types or buffers.
        between = Buffer._beside(queue, size)
        staged = queue._conclude(copy(queue, between, WHOLE, src, out_of, wait_for))
        return copy(queue, dst, to, between, Part(region=shape), staged)
    place = (taken.origin, given.origin, taken.region)
    return submit(queue, cl.clEnqueueCopyImage, dst, src, place, Part(0, size), wait_for)
