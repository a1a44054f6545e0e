"""Images. Every shape, origin and region is in NumPy's order: (depth or layers, height, width)."""

from __future__ import annotations

import math
from typing import Any, NamedTuple, Self

import numpy as np

import clraw as cl

from .._base import host as _host
from .._base.calls import create
from .._base.checks import Shape, counts, instance
from .._base.dtypes import DTypeLike
from .._base.errors import CLError
from .._base.host import HostArray
from .._base.resource import Reference
from .._commands.submitter import Submitter
from .._commands.target import Sink
from .._devices.context import Context
from .._tracking.event import Event, WaitFor
from ..generated.attributes import ImageAttributes
from .buffer import Buffer
from .formats import ORDERS, Format
from .mapping import MappedRegion
from .memory import WHOLE, DeviceData, Memory, Part, checked_flags


class Kind(NamedTuple):
    type_name: str  # in OpenCL C
    fields: tuple[str, ...]  # of cl_image_desc, and of Image, for each axis
    limits: tuple[str, ...]  # the Device attribute for each axis


LAYERS, WIDTH, HEIGHT = "image_max_array_size", "image2d_max_width", "image2d_max_height"
KINDS = {
    cl.CL_MEM_OBJECT_IMAGE1D: Kind("image1d_t", ("width",), (WIDTH,)),
    cl.CL_MEM_OBJECT_IMAGE1D_BUFFER: Kind(
        "image1d_buffer_t", ("width",), ("image_max_buffer_size",)
    ),
    cl.CL_MEM_OBJECT_IMAGE1D_ARRAY: Kind(
        "image1d_array_t", ("array_size", "width"), (LAYERS, WIDTH)
    ),
    cl.CL_MEM_OBJECT_IMAGE2D: Kind("image2d_t", ("height", "width"), (HEIGHT, WIDTH)),
    cl.CL_MEM_OBJECT_IMAGE2D_ARRAY: Kind(
        "image2d_array_t", ("array_size", "height", "width"), (LAYERS, HEIGHT, WIDTH)
    ),
    cl.CL_MEM_OBJECT_IMAGE3D: Kind(
        "image3d_t",
        ("depth", "height", "width"),
        ("image3d_max_depth", "image3d_max_height", "image3d_max_width"),
    ),
}
# By number of dimensions, whether it is layered, and whether it lies in a buffer.
TYPES = {
    (1, False, False): cl.CL_MEM_OBJECT_IMAGE1D,
    (1, False, True): cl.CL_MEM_OBJECT_IMAGE1D_BUFFER,
    (2, True, False): cl.CL_MEM_OBJECT_IMAGE1D_ARRAY,
    (2, False, False): cl.CL_MEM_OBJECT_IMAGE2D,
    (3, True, False): cl.CL_MEM_OBJECT_IMAGE2D_ARRAY,
    (3, False, False): cl.CL_MEM_OBJECT_IMAGE3D,
}


class Box(NamedTuple):
    """A checked part of an image."""

    shape: tuple[int, ...]
    origin: tuple[int, ...]  # these two as OpenCL takes them
    region: tuple[int, ...]


class Image(Memory, ImageAttributes, DeviceData):
    """An image of 1 to 3 dimensions. `shape` is in NumPy's order, without the channels.

    8- and 16-bit integers need `normalized`: True if kernels read them as floats. With `layered`,
    the first dimension counts the images of an image array. With `buffer`, a 1-D image uses that
    buffer's memory.
    """

    _types = tuple(KINDS)

    def __init__(
        self,
        context: Context,
        shape: Shape,
        dtype: DTypeLike,
        *,
        channels: int = 1,
        normalized: bool | None = None,
        layered: bool = False,
        buffer: Buffer | None = None,
        flags: int = cl.CL_MEM_READ_WRITE,
    ) -> None:
        parent = instance("context", context, Context)._live()
        form = Format.checked(dtype, channels, normalized)
        self._allocate(context, parent, counts("shape", shape), form, layered, buffer, flags)

    @classmethod
    def from_array(
        cls,
        queue: Sink,
        a: Any,
        *,
        channels: int | None = None,
        normalized: bool | None = None,
        layered: bool = False,
    ) -> Self:
        """An image with a copy of `a`. From 3 dimensions on, the last is the channels.

        So a 3-D array is (height, width, channels), unless `channels=1` makes it a volume.
        """
        host = _host.as_array(np.asanyarray(a))
        has_channel_axis = host.ndim >= 3 if channels is None else channels != 1 or host.ndim > 3
        shape, last = (host.shape[:-1], host.shape[-1:]) if has_channel_axis else (host.shape, (1,))
        if channels is not None and last != (channels,):
            raise ValueError(f"channels is {channels}, but the array's shape is {host.shape}")
        if last[0] not in ORDERS:
            raise ValueError(
                f"the last axis of {host.shape} would be {last[0]} channels, and 4 is the most;"
                " pass channels=1 for a volume"
            )
        image = cls.__new__(cls)
        form = Format.checked(host.dtype, last[0], normalized)
        parent = instance("queue", queue, Submitter)._live().parent
        image._allocate(queue._context, parent, shape, form, layered, None, cl.CL_MEM_READ_WRITE)
        image._pixel = last * has_channel_axis
        queue._conclude(image._write(queue, _host.direct(host), WHOLE, None), blocking=True)
        return image

    def _allocate(
        self,
        context: Context,
        parent: Reference,
        shape: tuple[int, ...],
        form: Format,
        layered: bool,
        buffer: Buffer | None,
        flags: int,
    ) -> None:
        kind = TYPES.get((len(shape), bool(layered), buffer is not None))
        if kind is None:
            raise ValueError(
                f"there is no such image of shape {shape}: it has 1 to 3 dimensions, 2 or 3 if it"
                " is layered, and 1 if it lies in a buffer"
            )
        check_size(context, kind, shape)
        self._set(context, kind, shape, form, checked_flags(flags))
        context._make_room(self.nbytes, "clCreateImage")
        desc = cl.cl_image_desc(kind)
        for field, size in zip(KINDS[kind].fields, shape, strict=True):
            setattr(desc, f"image_{field}", size)
        opencl_format = form.for_opencl(parent.handle, flags, kind)
        owner = parent if buffer is None else self._lie_in(buffer)
        desc.buffer = None if buffer is None else owner.handle
        # An image in a buffer inherits what it does not say.
        flags = 0 if buffer is not None and flags == cl.CL_MEM_READ_WRITE else flags
        self._own(create(cl.clCreateImage, parent.handle, flags, opencl_format, desc, None), owner)

    def _lie_in(self, buffer: Buffer) -> Reference:
        if instance("buffer", buffer, Buffer).context._address != self._context._address:
            raise ValueError("buffer belongs to another context")
        buffer._span(Part(0, self.nbytes))
        self._host_address, self._is_writable = buffer._host_address, buffer._is_writable
        return buffer._live()

    def _set(
        self, context: Context, kind: int, shape: tuple[int, ...], form: Format, flags: int
    ) -> None:
        self._context, self._kind, self._shape, self._format = context, kind, shape, form
        self._flags = flags
        # The host's last axis, if it has one for the channels.
        self._pixel: tuple[int, ...] = (form.channels,) * (form.channels > 1)

    def _adopt(self, handle: cl.cl_mem) -> None:
        super()._adopt(handle)
        kind, form = int(self.type), Format.of(self.format, self.element_size)
        assert form is not None
        shape = tuple(getattr(self, field) for field in KINDS[kind].fields)
        self._set(self._context, kind, shape, form, self.flags)

    @property
    def shape(self) -> tuple[int, ...]:
        """Its size in pixels, in NumPy's order."""
        return self._shape

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of each channel."""
        return self._format.dtype

    @property
    def channels(self) -> int:
        """The number of values in each pixel."""
        return self._format.channels

    @property
    def normalized(self) -> bool:
        """Whether kernels read its integers as floats."""
        return self._format.normalized

    @property
    def nbytes(self) -> int:
        """The bytes that its pixels take on the host."""
        return math.prod(self._shape) * self._format.pixel_size

    def numpy(self, queue: Sink, *, wait_for: WaitFor = None) -> HostArray:
        """Copy it to a new array, whose last axis is the channels if there are several."""
        instance("queue", queue, Submitter)._check_context("the Image", self._context)
        host = np.empty(self._shape + self._pixel, self.dtype)
        queue._conclude(self._read(queue, host, WHOLE, wait_for), blocking=True)
        return host

    def _describe(self) -> str:
        return f"{KINDS[self._kind].type_name} {self._shape}, {self._format},"

    def _as_bytes(self, part: Part) -> tuple[Buffer, Part]:
        """Only for an image that lies in a buffer, whose commands all go to the buffer.

        PoCL (3.1) crashes on its fills and copies, and rusticl (22.3) takes its pixels for bytes.
        """
        box, pixel, buffer = self._box(part), self._format.pixel_size, self.buffer
        assert isinstance(buffer, Buffer)
        return buffer, Part(box.origin[0] * pixel, box.region[0] * pixel)

    def _storage(self) -> Memory:
        return self

    def _box(self, part: Part, default: tuple[int, ...] | None = None) -> Box:
        """By default the region is `default`, or reaches from the origin to the far corner."""
        part.forbid_bytes("give an origin and a region")
        origin = (0,) * len(self._shape) if part.origin is None else part.origin
        rest = tuple(max(size - at, 0) for size, at in zip(self._shape, origin, strict=False))
        shape = part.region or default or rest
        fits = all(at + n <= size for at, n, size in zip(origin, shape, self._shape, strict=False))
        if not (len(origin) == len(shape) == len(self._shape) and fits):
            raise ValueError(
                f"a region of {shape} at {origin} does not fit an image of {self._shape}"
            )
        return Box(shape, (*origin[::-1], 0, 0)[:3], (*shape[::-1], 1, 1)[:3])

    def _transfer(
        self,
        queue: Sink,
        enqueue: Any,
        memory: Reference,
        host: HostArray,
        part: Part,
        wait_for: WaitFor,
    ) -> Event:
        box = self._box(part, None if part.origin is None else host.shape[: len(self._shape)])
        has_axis = self.channels > 1 or host.ndim > len(box.shape)
        _host.check_match(host, box.shape + (self.channels,) * has_axis, self.dtype, "Image")
        if 0 in box.shape:
            return queue.marker(wait_for=wait_for)
        if self._kind == cl.CL_MEM_OBJECT_IMAGE1D_BUFFER:
            buffer, span = self._as_bytes(part._replace(region=box.shape))
            move = buffer._write if enqueue is cl.clEnqueueWriteImage else buffer._read
            return move(queue, host, span, wait_for)
        arguments = (memory.handle, cl.CL_NON_BLOCKING, box.origin, box.region, 0, 0, host)
        return queue._submit_transfer(enqueue, arguments, wait_for, host, memory)

    def _write(self, queue: Sink, host: HostArray, part: Part, wait_for: WaitFor) -> Event:
        return self._transfer(queue, cl.clEnqueueWriteImage, self._writable(), host, part, wait_for)

    def _read(self, queue: Sink, host: HostArray, part: Part, wait_for: WaitFor) -> Event:
        return self._transfer(queue, cl.clEnqueueReadImage, self._live(), host, part, wait_for)

    def _fill(self, queue: Sink, value: Any, part: Part, wait_for: WaitFor) -> Event:
        memory, box, color = self._writable(), self._box(part), self._format.color(value)
        if 0 in box.shape:
            return queue.marker(wait_for=wait_for)
        if self._kind == cl.CL_MEM_OBJECT_IMAGE1D_BUFFER:
            buffer, span = self._as_bytes(part)
            return buffer._fill(queue, np.full(self.channels, value, self.dtype), span, wait_for)
        arguments = (memory.handle, color, box.origin, box.region)
        return queue._submit(cl.clEnqueueFillImage, arguments, wait_for, (memory,))

    def _map(self, queue: Submitter, flags: int, part: Part, wait_for: WaitFor) -> MappedRegion:
        memory, box = self._writable() if flags & cl.CL_MAP_WRITE else self._live(), self._box(part)
        if 0 in box.shape:
            raise ValueError(f"cannot map an empty region, {box.shape}")
        shape, pixel, dtype = box.shape + self._pixel, self._format.pixel_size, self.dtype
        if self._kind == cl.CL_MEM_OBJECT_IMAGE1D_BUFFER:
            buffer, span = self._as_bytes(part)
            region = buffer._map(queue, flags, span, wait_for)
            region.shape = lambda data: np.ndarray(shape, dtype, data)
            return region
        is_1d_array, skipped = self._kind == cl.CL_MEM_OBJECT_IMAGE1D_ARRAY, 0
        if is_1d_array and not self._context._quirks.maps_later_layers:
            (left, skipped, _), (layers, width) = box.origin, box.shape
            box = self._box(part._replace(origin=(0, left), region=(skipped + layers, width)))
        row, slice_ = cl.Ref(), cl.Ref()
        arguments = (flags, box.origin, box.region, row, slice_)
        region = MappedRegion.of_memory(queue, memory, cl.clEnqueueMapImage, arguments, wait_for)
        step = {"width": pixel, "height": row.value}
        strides = [step.get(field, slice_.value or row.value) for field in KINDS[self._kind].fields]
        region.nbytes = pixel + sum((n - 1) * s for n, s in zip(box.shape, strides, strict=True))
        strides += [dtype.itemsize] * len(self._pixel)
        region.shape = lambda data: np.ndarray(shape, dtype, data, skipped * strides[0], strides)
        return region


def check_size(context: Context, kind: int, shape: tuple[int, ...]) -> None:
    able = [device for device in context._usable.values() if device.image_support]
    if not able:
        raise CLError(cl.CL_INVALID_OPERATION, "clCreateImage", "the device has no images")
    limits = tuple(max(getattr(device, name) for device in able) for name in KINDS[kind].limits)
    if not all(0 < size <= limit for size, limit in zip(shape, limits, strict=True)):
        raise ValueError(f"an image's shape runs from ones to {limits} here, but got {shape}")
