"""Whether a range lies outside its object. Each gives the text of the fault, or None.

Drivers add offsets and sizes in 64 or even 32 bits, so their own checks pass a sum that wraps.
What a handle remembers only lets a call through: the driver is asked again before a refusal.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ..generated import constants as cl
from . import allocations, memory
from .c import SIZE_MAX
from .extents import Triple, image_size, region_size
from .memory_objects import AXES, LAYERS, Image, describe, examine, kind_of, measure

if TYPE_CHECKING:
    from ..generated.types import cl_image_desc, cl_image_format, cl_mem


def outside_buffer(buffer: cl_mem, offset: int, size: int) -> str | None:
    try:
        if offset + size <= buffer._nbytes:
            return None
    except AttributeError:
        pass
    if offset + size <= (nbytes := measure(buffer)):
        return None
    return f"the range ends at byte {offset + size}, and the buffer at {nbytes}"


def image_fault(image: Image | None, origin: Sequence[int], region: Triple) -> str | None:
    if image is None:  # the driver has a code of its own for that
        return None
    shape, axes = image.shape, len(image.shape)
    if image.mip_levels > 1 and axes < len(origin):
        level = origin[axes]  # which the driver checks, as it has a code for that too
        origin = [*origin[:axes], 0, *origin[axes + 1 :]]
        if level < image.mip_levels:
            pairs = zip(shape, AXES.get(image.kind, [LAYERS] * 3), strict=True)
            shape = tuple(n if axis == LAYERS else max(n >> level, 1) for n, axis in pairs)
    width, height, depth = (*shape, 1, 1)[:3]
    x, y, z = origin[0] + region[0], origin[1] + region[1], origin[2] + region[2]
    if x <= width and y <= height and z <= depth:
        return None
    return f"the range ends at {x, y, z}, and the image at {width, height, depth}"


def outside_image(image: cl_mem, origin: Sequence[int], region: Triple) -> str | None:
    fault = image_fault(describe(image), origin, region)
    return fault and image_fault(examine(image), origin, region)


def packed_size(image: cl_mem, region: Triple) -> int:
    """The bytes of a buffer that a copy of `region` touches, or 0 if that is not known."""
    return region_size(image, region, 0, 0) or 0


def outside_its_buffer(form: cl_image_format | None, desc: cl_image_desc | None) -> str | None:
    buffer = desc and desc.mem_object
    if not buffer or kind_of(buffer) != cl.CL_MEM_OBJECT_BUFFER:
        return None
    return outside_buffer(buffer, 0, image_size(form, desc) or 0)


def outside_memory(pointer: Any, size: int | None) -> str | None:
    """For an address, whose end is known only if it is in shared memory that clraw allocated."""
    if pointer is None or not size:
        return None
    address = memory.address_or_none(pointer) or 0
    room = allocations.room_at(address)
    if room is not None and size > room:
        return f"the range has {size} bytes, and the allocation {room} from there"
    if size > sys.maxsize or address + size > SIZE_MAX:
        return f"no memory has {size} bytes from {address:#x}"
    return None


def any_outside_memory(pointers: Sequence[Any], sizes: Sequence[int] | None) -> str | None:
    for pointer, size in zip(pointers, sizes or (), strict=False):
        if type(pointer) is not memoryview and (fault := outside_memory(pointer, size)):
            return fault
    return None
