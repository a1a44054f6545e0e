"""Checks that a Buffer or an Array can hold an image that uses its memory."""

import math
from typing import Any

import numpy as np

import clraw as cl

from .._base.checks import count, kind_of
from .._base.dtypes import numeric_of
from .._base.errors import CLError
from .._base.wrapper import unwrap_as
from .._devices.context_ref import ContextRef
from .buffer_ref import BufferRef
from .data import WHOLE, DeviceData
from .image_ref import Description, ImageRef

EXPECTED = "a Buffer or an Array"


def place(
    context: ContextRef, description: Description, buffer: Any, row_pitch: int | None
) -> tuple[BufferRef, int]:
    """A buffer that starts with the image's first pixel, and the row pitch: 0 for a 1-D image."""
    data = unwrap_as("buffer", buffer, DeviceData, EXPECTED)
    if isinstance(data, ImageRef):
        raise TypeError(f"buffer must be {EXPECTED}, not {kind_of(buffer)}")
    if data.context.address != context.address:
        raise ValueError("buffer belongs to another context")
    check_elements(data.element_type(), description.format.dtype)
    try:
        memory, span = data.as_bytes(WHOLE)
    except ValueError:
        raise ValueError(
            "buffer must be contiguous and in C order; to leave out the ends of an Array's rows,"
            " pass the whole rows, with the narrower shape"
        ) from None
    size, pixel = memory.size_of(span), description.format.pixel_size
    pitch, needed = 0, math.prod(description.shape) * pixel
    if len(description.shape) == 2:
        height, width = description.shape
        shape: tuple[int, ...] = getattr(buffer, "shape", ())  # a Buffer has none
        pitch = width * pixel
        if row_pitch is not None:
            pitch = count("row_pitch", row_pitch) or pitch
        elif len(shape) > 1 and shape[0]:
            pitch = max(pitch, size // shape[0])
        check_pitch(context, pitch, width, pixel)
        check_start(context, (memory.host_address or memory.start) + span.offset, pixel)
        needed = height * pitch
    if needed > size:
        raise ValueError(f"the image's {needed} bytes do not fit in a buffer of {size}")
    # The driver may keep the image, for whoever has its handle, after clobj has let go of it.
    (memory.whole or memory).share()
    return memory.sub_buffer(span.offset, size) if span.offset else memory, pitch


def check_elements(given: np.dtype[Any] | None, wanted: np.dtype[Any]) -> None:
    """Bytes can hold any image."""
    if given is None or given in (wanted, np.dtype(np.uint8)):
        return
    if (vector := numeric_of(given)) is None or vector.scalar != wanted:
        raise TypeError(
            f"buffer has {given}, but the image {wanted}, and nothing is converted; to use the same"
            f" bytes, pass its .view(np.{wanted})"
        )


def alignment(context: ContextRef, token: int) -> int:
    """In pixels. A device that has no 2-D images over buffers gives 0."""
    pixels: int = max(device.offers(token) for device in context.devices.values())
    return pixels


def check_pitch(context: ContextRef, pitch: int, width: int, pixel: int) -> None:
    pixels = alignment(context, cl.CL_DEVICE_IMAGE_PITCH_ALIGNMENT)
    if not pixels:
        raise CLError(
            cl.CL_INVALID_OPERATION,
            "clCreateImage",
            "the device has no 2-D images over buffers (cl_khr_image2d_from_buffer); make the image"
            " without a buffer, and use queue.copy",
        )
    if pitch < width * pixel:
        raise ValueError(f"row_pitch is {pitch} bytes, but a row of pixels takes {width * pixel}")
    if pitch % (step := pixels * pixel):
        raise ValueError(
            f"the rows are {pitch} bytes apart, but the device needs a multiple of {pixels} pixels,"
            f" which is {step} bytes; pad each row to {pitch + -pitch % step} bytes"
        )


def check_start(context: ContextRef, start: int, pixel: int) -> None:
    """`start` is a host address, or an offset in the device's own memory."""
    pixels = alignment(context, cl.CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT) or 1
    if past := start % (pixels * pixel):
        raise ValueError(
            f"the image must start at a multiple of {pixels} pixels, which is {pixels * pixel}"
            f" bytes, but buffer starts {past} bytes past one"
        )
