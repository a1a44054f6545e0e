"""Images. Every shape, origin and region is in NumPy's order: (depth or layers, height, width)."""

from __future__ import annotations

import math
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Self

import numpy as np

import clraw as cl

from .._base.calls import query
from .._base.checks import Shape, counts
from .._base.dtypes import DTypeLike
from .._base.errors import CLError
from .._base.host import HostArray, as_array, direct
from .._base.wrapper import Wraps, unwrap, unwrap_as
from .._commands.submitter import Submitter
from .._devices.context import Context, context_ref, pool_of
from .._devices.context_ref import ContextRef
from .._devices.properties import Checked, Properties, checked_properties
from .._tracking.event import WaitFor
from ..generated.attributes import ImageAttributes
from .allocation import make_room
from .buffer import Buffer
from .buffer_ref import BufferRef
from .data import WHOLE, DeviceData
from .formats import IMAGE_TYPES, ORDERS, TYPE_CODES, Format
from .image_buffer import place
from .image_ref import Description, ImageRef
from .memory import Memory, checked_flags, create_memory, retain

if TYPE_CHECKING:
    from .._queues.queue import Queue


class Image(Memory, ImageAttributes):
    """An image of 1 to 3 dimensions.

    Args:
        context: The context that it belongs to.
        shape: Its size in pixels, in NumPy's order and without the channels.
        dtype: The type of each channel.
        channels: The number of values in each pixel, from 1 to 4.
        normalized: Needed for 8- and 16-bit integers: True if kernels read them as floats, with
            `read_imagef`.
        layered: Whether the first dimension counts the images of an image array.
        buffer: For a 1-D or 2-D image: a Buffer or a contiguous Array whose memory it uses.
        row_pitch: For a 2-D image over `buffer`: the bytes from one row to the next. By default,
            the length of the Array's rows, or of the image's if those are longer.
        flags: clraw's `CL_MEM_` bits, but for those that name host memory.
        properties: For an extension that clobj does not wrap: its tokens, each with an integer, an
            OpenCL object, or a list of those.

    Raises:
        ValueError: The device has no image of this shape or format. The message names the limits,
            or the nearest formats. Or `buffer` is too small, or it or its rows are not aligned.
        TypeError: `buffer` is an Array of another dtype.
        CLError: The device has no images, no 2-D images over buffers, or no room for this one; or
            it does not take a property.
    """

    _types = tuple(IMAGE_TYPES)

    if TYPE_CHECKING:

        def _unwrap(self) -> ImageRef: ...

    def __init__(
        self,
        context: Context,
        shape: Shape,
        dtype: DTypeLike,
        *,
        channels: int = 1,
        normalized: bool | None = None,
        layered: bool = False,
        buffer: Buffer | Wraps[DeviceData] | None = None,
        row_pitch: int | None = None,
        flags: int = cl.CL_MEM_READ_WRITE,
        properties: Properties = None,
    ) -> None:
        inner = context_ref(context)
        form, sizes = Format.checked(dtype, channels, normalized), counts("shape", shape)
        code = checked_type(inner, sizes, layered, in_buffer=buffer is not None)
        description = Description(code, sizes, form, checked_flags(flags), usual_pixel_shape(form))
        if row_pitch is not None and (buffer is None or len(sizes) != 2):
            raise ValueError("row_pitch is only for a 2-D image over a buffer")
        given = checked_properties(properties, inner.devices, inner.address)
        memory, pitch = (
            (None, 0) if buffer is None else place(inner, description, buffer, row_pitch)
        )
        self._allocate(context, inner, description, memory, pitch, given)

    @classmethod
    def from_array(
        cls,
        queue: Queue,
        a: Any,
        *,
        channels: int | None = None,
        normalized: bool | None = None,
        layered: bool = False,
    ) -> Self:
        """Make an image with a copy of a host array.

        Args:
            queue: The queue that writes it. This waits for that.
            a: The pixels. From 3 dimensions on, the last is the channels.
            channels: The length of the last axis. With 1, a 3-D array is a volume, and not
                (height, width, channels).
            normalized: As for `Image`.
            layered: As for `Image`.

        Returns:
            The new Image.

        Raises:
            ValueError: The last axis cannot be the channels, or as for `Image`.
        """
        host = as_array(np.asanyarray(a))
        has_channel_axis = host.ndim >= 3 if channels is None else channels != 1 or host.ndim > 3
        shape, last = (host.shape[:-1], host.shape[-1:]) if has_channel_axis else (host.shape, (1,))
        if channels is not None and last != (channels,):
            raise ValueError(f"channels is {channels}, but the array's shape is {host.shape}")
        if last[0] not in ORDERS:
            raise ValueError(
                f"the last axis of {host.shape} would be {last[0]} channels, and 4 is the most;"
                " pass channels=1 for a volume"
            )
        form = Format.checked(host.dtype, last[0], normalized)
        submitter = unwrap_as("queue", queue, Submitter, "a Queue")
        code = checked_type(submitter.context, shape, layered, in_buffer=False)
        description = Description(code, shape, form, cl.CL_MEM_READ_WRITE, last * has_channel_axis)
        image = cls.__new__(cls)
        image._allocate(queue.context, submitter.context, description, None)
        submitter.wait(unwrap(image).write(submitter, direct(host), WHOLE, ()))
        return image

    def _allocate(
        self,
        context: Context,
        inner: ContextRef,
        description: Description,
        buffer: BufferRef | None,
        row_pitch: int = 0,
        properties: Checked | None = None,
    ) -> None:
        self._context, self._description = context, description
        code, shape, form, flags, _ = description
        if buffer is None:
            make_room(inner, pool_of(context), self.nbytes, "clCreateImage")
        desc = cl.cl_image_desc(code)
        for field, size in zip(IMAGE_TYPES[code].fields, shape, strict=True):
            setattr(desc, f"image_{field}", size)
        opencl_format = form.for_opencl(inner.handle, flags, code)
        host_address, is_writable = 0, True
        if buffer is not None:
            desc.buffer, desc.image_row_pitch = buffer.handle, row_pitch
            host_address, is_writable = buffer.host_address, buffer.is_writable
            if flags == cl.CL_MEM_READ_WRITE:  # it inherits what it does not say
                inherited = query(cl.clGetMemObjectInfo, buffer.handle, cl.CL_MEM_FLAGS)
                flags, description = 0, description._replace(flags=inherited)
        try:
            arguments = (flags, opencl_format, desc, None)
            handle = create_memory("clCreateImage", inner, properties, *arguments)
        except CLError as error:
            if error.code == cl.CL_INVALID_MEM_OBJECT and buffer and buffer.whole:  # as on PoCL
                reason = "the device has no images over a part of a buffer; pass the whole of one"
                raise CLError(error.code, "clCreateImage", reason) from None
            raise
        self._hold(ImageRef(handle, inner, host_address, is_writable).describe(description, buffer))

    def _adopt(self, handle: cl.cl_mem) -> None:
        super()._adopt(handle)
        image = ImageRef(handle, unwrap(self._context), *retain(handle))
        self._hold(image)
        code, form = int(self.type), Format.of(self.format, self.element_size)
        assert form is not None
        shape = tuple(getattr(self, field) for field in IMAGE_TYPES[code].fields)
        self._description = Description(code, shape, form, self.flags, usual_pixel_shape(form))
        buffer = None
        if code in (cl.CL_MEM_OBJECT_IMAGE1D_BUFFER, cl.CL_MEM_OBJECT_IMAGE2D):
            with suppress(CLError):  # Intel's driver (2026.2) disowns a buffer that only it holds
                buffer = self.associated_memobject
        image.describe(self._description, unwrap(buffer) if isinstance(buffer, Buffer) else None)

    @property
    def shape(self) -> tuple[int, ...]:
        """Its size in pixels, in NumPy's order."""
        return self._description.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of each channel."""
        return self._description.format.dtype

    @property
    def channels(self) -> int:
        """The number of values in each pixel."""
        return self._description.format.channels

    @property
    def normalized(self) -> bool:
        """Whether kernels read its integers as floats."""
        return self._description.format.normalized

    @property
    def nbytes(self) -> int:
        """The bytes that its pixels take on the host."""
        return math.prod(self.shape) * self._description.format.pixel_size

    def numpy(self, queue: Queue, *, wait_for: WaitFor = None) -> HostArray:
        """Copy it to the host.

        Args:
            queue: The queue that reads it. This waits for that.
            wait_for: An Event, or several, that must be done first.

        Returns:
            A new array, whose last axis is the channels if there are several.

        Raises:
            ValueError: `queue` is of another context.
        """
        submitter, image = unwrap_as("queue", queue, Submitter, "a Queue"), self._unwrap()
        submitter.check_context("the Image", image.context)
        host = np.empty(image.shape + image.pixel_shape, self.dtype)
        submitter.wait(image.read(submitter, host, WHOLE, submitter.commands_of(wait_for)))
        return host

    def _describe(self) -> str:
        code, shape, form, *_ = self._description
        return f"{IMAGE_TYPES[code].type_name} {shape}, {form},"


def usual_pixel_shape(form: Format) -> tuple[int, ...]:
    return (form.channels,) * (form.channels > 1)


def checked_type(
    context: ContextRef, shape: tuple[int, ...], layered: bool, in_buffer: bool
) -> int:
    """The CL_MEM_TYPE of such an image, if the context can have one."""
    code = TYPE_CODES.get((len(shape), bool(layered), in_buffer))
    if code is None:
        raise ValueError(
            f"there is no such image of shape {shape}: it has 1 to 3 dimensions, 2 or 3 if it is"
            " layered, and 1 or 2 if it lies in a buffer"
        )
    able = [device for device in context.devices.values() if device.image_support]
    if not able:
        raise CLError(cl.CL_INVALID_OPERATION, "clCreateImage", "the device has no images")
    limits = tuple(max(getattr(each, name) for each in able) for name in IMAGE_TYPES[code].limits)
    if not all(0 < size <= limit for size, limit in zip(shape, limits, strict=True)):
        raise ValueError(f"an image's shape runs from ones to {limits} here, but got {shape}")
    return code
