"""What is inside an Image: its commands. Shapes, origins and regions are in NumPy's order."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

import clraw as cl

from .._base.calls import query
from .._base.host import HostArray, check_match
from .._base.queries import public_value
from .._commands.arguments import Launch, Setter
from .._commands.ownership import Ownership
from .._commands.parameter_info import ParameterInfo
from .._commands.submitter import Submitter
from .._commands.target import Enqueue, Target
from .._tracking.command import Command, WaitList
from .buffer_ref import BufferRef, submit_copy
from .data import WHOLE, DeviceData, Part, copy
from .formats import IMAGE_TYPES, Format
from .mapping import MappedRegion
from .memory import MappedBytes, MemoryRef
from .pinned import pinned_array

TYPE_NAMES = {each.type_name for each in IMAGE_TYPES.values()}
# For each access qualifier, the flags of the images that it cannot take.
FORBIDDEN = {
    "read_only": cl.CL_MEM_WRITE_ONLY,
    "write_only": cl.CL_MEM_READ_ONLY,
    "read_write": cl.CL_MEM_READ_ONLY | cl.CL_MEM_WRITE_ONLY,
}


class Description(NamedTuple):
    type: int  # a value of CL_MEM_TYPE
    shape: tuple[int, ...]
    format: Format
    flags: int
    pixel_shape: tuple[int, ...]  # the host's last axis, if it has one for the channels


class Box(NamedTuple):
    """A checked part of an image."""

    shape: tuple[int, ...]
    origin: tuple[int, ...]  # these two as OpenCL takes them
    region: tuple[int, ...]


class ImageRef(MemoryRef, DeviceData):
    """An image may lie in a `buffer`. A 1-D one then sends all its commands to that.

    PoCL (3.1) crashes on its fills and copies, and rusticl (22.3) takes its pixels for bytes.
    """

    __slots__ = ("_ownership", "buffer", "flags", "format", "pixel_shape", "shape", "type")
    noun, kind = "Image", "image"

    def describe(self, description: Description, buffer: BufferRef | None) -> ImageRef:
        self.type, self.shape, self.format, self.flags, self.pixel_shape = description
        self.buffer, self.parent = buffer, buffer or self.context
        self._ownership = buffer.ownership if buffer else None
        return self

    def use_only_when_acquired(self, ownership: Ownership) -> None:
        self._ownership = ownership

    @property
    def is_1d_buffer(self) -> bool:
        return self.type == cl.CL_MEM_OBJECT_IMAGE1D_BUFFER and self.buffer is not None

    @property
    def ownership(self) -> Ownership | None:
        return self._ownership

    def is_needed_until_done(self) -> bool:
        return super().is_needed_until_done() or self.ownership is not None

    def may_overlap(self, other: BufferRef | None) -> bool:
        """Whether it lies in that buffer's memory, which a driver does not look into."""
        return bool(self.buffer and other and self.buffer.distance_to(other) is not None)

    def prepare(self, parameter: ParameterInfo, launch: Launch) -> Setter:
        is_external = self.buffer and self.ownership and not self.ownership.opengl_object
        if is_external and not self.context.quirks.launches_external_images:
            raise TypeError(
                "cannot take an Image that lies over external memory, on this driver; pass its"
                " buffer, or copy it to an Image of its own"
            )
        if (declared := parameter.declared) is not None:
            given, access = IMAGE_TYPES[self.type].type_name, declared.access or "read_write"
            if declared.type != given and declared.type in TYPE_NAMES:
                raise TypeError(f"takes an {declared.type}, not an {given} of shape {self.shape}")
            if self.flags & FORBIDDEN[access] or not (self.is_writable or access == "read_only"):
                flags = query(cl.clGetMemObjectInfo, self.handle, cl.CL_MEM_FLAGS)
                raise TypeError(
                    f"cannot take an Image made with {public_value(flags, 'cl_mem_flags')}"
                )
            parameter.report(self.format.fault_with(parameter.image_calls))
        return super().prepare(parameter, launch)

    def element_type(self) -> np.dtype[Any]:
        return self.format.dtype

    def memory_object(self) -> MemoryRef:
        return self

    def box(self, part: Part, default: tuple[int, ...] | None = None) -> Box:
        """By default the region is `default`, or reaches from the origin to the far corner."""
        part.forbid_bytes("give an origin and a region")
        origin = (0,) * len(self.shape) if part.origin is None else part.origin
        rest = tuple(max(size - at, 0) for size, at in zip(self.shape, origin, strict=False))
        shape = part.region or default or rest
        fits = all(at + n <= size for at, n, size in zip(origin, shape, self.shape, strict=False))
        if not (len(origin) == len(shape) == len(self.shape) and fits):
            raise ValueError(
                f"a region of {shape} at {origin} does not fit an image of {self.shape}"
            )
        return Box(shape, (*origin[::-1], 0, 0)[:3], (*shape[::-1], 1, 1)[:3])

    def as_bytes(self, part: Part) -> tuple[BufferRef, Part]:
        """Only for a 1-D image that lies in a buffer."""
        box, pixel = self.box(part), self.format.pixel_size
        assert self.buffer is not None
        assert self.is_1d_buffer
        return self.buffer, Part(box.origin[0] * pixel, box.region[0] * pixel)

    def write(self, queue: Target, host: HostArray, part: Part, after: WaitList) -> Command:
        self.refuse_if_read_only()
        return self._transfer(queue, cl.clEnqueueWriteImage, host, part, after)

    def read(self, queue: Target, host: HostArray, part: Part, after: WaitList) -> Command:
        return self._transfer(queue, cl.clEnqueueReadImage, host, part, after)

    def _transfer(
        self, queue: Target, enqueue: Enqueue, host: HostArray, part: Part, after: WaitList
    ) -> Command:
        box = self.box(part, None if part.origin is None else host.shape[: len(self.shape)])
        dtype, channels, _ = self.format
        has_axis = channels > 1 or host.ndim > len(box.shape)
        check_match(host, box.shape + (channels,) * has_axis, dtype, "Image")
        if 0 in box.shape:
            return queue.marker(after)
        if self.is_1d_buffer:
            buffer, span = self.as_bytes(part._replace(region=box.shape))
            start = buffer.write if enqueue is cl.clEnqueueWriteImage else buffer.read
            return start(queue, host, span, after)
        arguments = (self.handle, cl.CL_NON_BLOCKING, box.origin, box.region, 0, 0, host)
        return queue.transfer(enqueue, arguments, after, host, self)

    def fill(self, queue: Target, value: Any, part: Part, after: WaitList) -> Command:
        self.refuse_if_read_only()
        box, color = self.box(part), self.format.color(value)
        if 0 in box.shape:
            return queue.marker(after)
        if self.is_1d_buffer:
            buffer, span = self.as_bytes(part)
            pixel = np.full(self.format.channels, np.asarray(value), self.format.dtype)
            return buffer.fill(queue, pixel, span, after)
        arguments = (self.handle, color, box.origin, box.region)
        return queue.submit(cl.clEnqueueFillImage, arguments, after, (self,))

    def mappings(self) -> Sequence[MappedBytes]:
        return [*super().mappings(), *(self.buffer.mappings() if self.buffer else ())]

    def map(self, queue: Submitter, flags: int, part: Part, after: WaitList) -> MappedRegion:
        if flags & cl.CL_MAP_WRITE:
            self.refuse_if_read_only()
        if 0 in (box := self.box(part)).shape:
            raise ValueError(f"cannot map an empty region, {box.shape}")
        shape, pixel, dtype = (
            box.shape + self.pixel_shape,
            self.format.pixel_size,
            self.format.dtype,
        )
        if self.is_1d_buffer:
            buffer, span = self.as_bytes(part)
            region = buffer.map(queue, flags, span, after)
            region.to_array = lambda data: np.ndarray(shape, dtype, data)
            return region
        skipped = 0
        if (
            self.type == cl.CL_MEM_OBJECT_IMAGE1D_ARRAY
            and not self.context.quirks.maps_later_layers
        ):
            (left, skipped, _), (layers, width) = box.origin, box.shape
            box = self.box(part._replace(origin=(0, left), region=(skipped + layers, width)))
        row, slice_ = cl.Ref(), cl.Ref()
        arguments = (flags, box.origin, box.region, row, slice_)
        region = MappedRegion.of_memory(queue, self, cl.clEnqueueMapImage, arguments, after)
        step, fields = {"width": pixel, "height": row.value}, IMAGE_TYPES[self.type].fields
        strides = [step.get(field, slice_.value or row.value) for field in fields]
        region.nbytes = pixel + sum((n - 1) * s for n, s in zip(box.shape, strides, strict=True))
        region.list_in(self, 0, flags)
        strides += [dtype.itemsize] * len(self.pixel_shape)
        region.to_array = lambda data: np.ndarray(shape, dtype, data, skipped * strides[0], strides)
        return region

    def copy_from(
        self, queue: Target, to: Part, src: DeviceData, out_of: Part, after: WaitList
    ) -> Command | None:
        if isinstance(src, ImageRef):
            return self._copy_from_image(queue, to, src, out_of, after)
        if not src.is_in_memory_object:
            return None
        box = self.box(to._replace(region=out_of.region))
        to = to._replace(region=box.shape)
        buffer, start, size = self._bytes_of(src, out_of._replace(region=None), box)
        if self.is_1d_buffer:
            own, span = self.as_bytes(to)
            return own.copy_bytes(queue, span.offset, buffer, start, size, after)
        if size and self.may_overlap(buffer):
            between = BufferRef.pooled(queue, size)
            after = [queue.watch(between.copy_bytes(queue, 0, buffer, start, size, after))]
            buffer, start = between, 0
        if (host := self._host_between(queue, box)) is not None:
            read = queue.watch(buffer.read(queue, host, Part(start), after))
            return self.write(queue, host, to, [read])
        where = (start, box.origin, box.region)
        return submit_copy(queue, cl.clEnqueueCopyBufferToImage, self, buffer, where, size, after)

    def copy_to(
        self, queue: Target, out_of: Part, dst: DeviceData, to: Part, after: WaitList
    ) -> Command | None:
        if self.is_1d_buffer:
            return None
        box = self.box(out_of)
        buffer, start, size = self._bytes_of(dst, to, box)
        if size and self.may_overlap(buffer):
            between = BufferRef.pooled(queue, size)
            saved = queue.watch(copy(queue, between, WHOLE, self, out_of, after))
            return buffer.copy_bytes(queue, start, between, 0, size, [saved])
        if (host := self._host_between(queue, box)) is not None:
            read = queue.watch(self.read(queue, host, out_of._replace(region=box.shape), after))
            return buffer.write(queue, host, Part(start), [read])
        where = (box.origin, box.region, start)
        return submit_copy(queue, cl.clEnqueueCopyImageToBuffer, buffer, self, where, size, after)

    def _bytes_of(self, other: DeviceData, part: Part, box: Box) -> tuple[BufferRef, int, int]:
        """The other side of a copy of `box`: its buffer, its offset and its size."""
        buffer, span = other.as_bytes(part)
        size = math.prod(box.shape) * self.format.pixel_size
        if span.nbytes not in (None, size):
            raise ValueError(
                f"the image's region has {size} bytes, but the other side {span.nbytes}"
            )
        buffer.size_of(span._replace(nbytes=size))
        buffer, start = buffer.for_rects_and_images()
        return buffer, start + span.offset, size

    def _host_between(self, queue: Target, box: Box) -> HostArray | None:
        """Host memory to copy through, if the driver cannot copy between this and a buffer."""
        if self.type != cl.CL_MEM_OBJECT_IMAGE1D_ARRAY or self.context.quirks.copies_1d_arrays:
            return None
        # Pinned, or NVIDIA's driver may take what a write sends before the read has filled it.
        return pinned_array(
            queue.submitter(), (*box.shape, self.format.channels), self.format.dtype
        )

    def _copy_from_image(
        self, queue: Target, to: Part, src: ImageRef, out_of: Part, after: WaitList
    ) -> Command:
        if self.format != src.format:
            raise TypeError(f"cannot copy an image with {src.format} to one with {self.format}")
        taken = src.box(out_of)
        # A 2-D image may be copied to a slice of a 3-D one, and back.
        extra = len(self.shape) - len(taken.shape)
        shape = (1,) * extra + taken.shape if extra >= 0 else taken.shape[-extra:]
        if math.prod(shape) != math.prod(taken.shape):
            raise ValueError(f"a region of {taken.shape} does not fit an image of {self.shape}")
        given, size = self.box(to._replace(region=shape)), math.prod(shape) * src.format.pixel_size
        if self.handle == src.handle or self.type != src.type or self.buffer is not None:
            # The regions may overlap, and drivers differ on copies between types or buffers.
            between = BufferRef.pooled(queue, size)
            saved = queue.watch(copy(queue, between, WHOLE, src, out_of, after))
            return copy(queue, self, to, between, Part(region=shape), [saved])
        where = (taken.origin, given.origin, taken.region)
        return submit_copy(queue, cl.clEnqueueCopyImage, self, src, where, size, after)
