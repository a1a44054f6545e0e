"""How many bytes a rectangle or an image takes in host memory. None means "cannot tell"."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..generated import constants as cl
from ..generated.tables import CHANNEL_BITS, CHANNEL_COUNTS, EXTRA_PLANE_PERCENT, PIXEL_BITS
from .memory_objects import describe

if TYPE_CHECKING:
    from ..generated.types import cl_image_desc, cl_image_format, cl_mem

Triple = Sequence[int]


def pitches(region: Triple, row_pitch: int, slice_pitch: int) -> tuple[int, int]:
    """The pitches of a rectangle, with 0 replaced by what it stands for."""
    row = row_pitch or region[0]
    return row, slice_pitch or region[1] * row


def both_pitches_differ(
    region: Triple, src_row: int, src_slice: int, dst_row: int, dst_slice: int
) -> bool:
    src, dst = pitches(region, src_row, src_slice), pitches(region, dst_row, dst_slice)
    return src[0] != dst[0] and src[1] != dst[1]


def rect_end(origin: Triple, region: Triple, row_pitch: int, slice_pitch: int) -> int:
    """The offset just past a rectangle's last byte."""
    row, slice_ = pitches(region, row_pitch, slice_pitch)
    last_row = (origin[2] + region[2] - 1) * slice_ + (origin[1] + region[1] - 1) * row
    return last_row + origin[0] + region[0]


def rects_overlap(a: Triple, b: Triple, region: Triple, row_pitch: int, slice_pitch: int) -> bool:
    """Whether two equal rectangles at the origins `a` and `b` share a byte."""
    row, slice_ = pitches(region, row_pitch, slice_pitch)
    distance = abs((a[2] - b[2]) * slice_ + (a[1] - b[1]) * row + a[0] - b[0])
    # They do if the distance is dz slices + dy rows + dx bytes, each less than the region's extent
    # in size. Only the two nearest multiples of each pitch can leave a small enough remainder.
    for dz in (distance // slice_, distance // slice_ + 1):
        in_slice = distance - dz * slice_
        for dy in (in_slice // row, in_slice // row + 1):
            if dz < region[2] and abs(dy) < region[1] and abs(in_slice - dy * row) < region[0]:
                return True
    return False


def row_size(order: int, data_type: int, width: int) -> int | None:
    channels = CHANNEL_COUNTS.get(order, 0)
    bits = PIXEL_BITS.get(data_type) or channels * CHANNEL_BITS.get(data_type, 0)
    return (width * bits + 7) // 8 if channels and bits else None


def stack_size(
    form: cl_image_format | None,
    width: int,
    height: int,
    depth: int,
    row_pitch: int,
    slice_pitch: int,
) -> int | None:
    """The host memory for `depth` slices. The specification counts the last row's padding too."""
    if form is None:
        return None
    row = row_size(form.image_channel_order, form.image_channel_data_type, width)
    if row is None:
        return None
    plane = max(row, row_pitch) * height
    planes = plane + plane * EXTRA_PLANE_PERCENT.get(form.image_channel_order, 0) // 100
    return max(planes, slice_pitch) * depth


def image_size(form: cl_image_format | None, desc: cl_image_desc | None) -> int | None:
    if desc is None:
        return None
    shapes = {
        cl.CL_MEM_OBJECT_IMAGE2D: (desc.image_height, 1, 0),
        cl.CL_MEM_OBJECT_IMAGE3D: (desc.image_height, desc.image_depth, desc.image_slice_pitch),
        cl.CL_MEM_OBJECT_IMAGE1D_ARRAY: (1, desc.image_array_size, desc.image_slice_pitch),
        cl.CL_MEM_OBJECT_IMAGE2D_ARRAY: (
            desc.image_height,
            desc.image_array_size,
            desc.image_slice_pitch,
        ),
    }
    height, depth, slice_pitch = shapes.get(desc.image_type, (1, 1, 0))
    return stack_size(form, desc.image_width, height, depth, desc.image_row_pitch, slice_pitch)


def region_size(image: cl_mem, region: Triple, row_pitch: int, slice_pitch: int) -> int | None:
    """The host memory that a read or write of `region` touches."""
    description = describe(image)
    if description is None:
        return None
    kind, order, data_type, element_size = description[:4]
    row = element_size * region[0] or row_size(order, data_type, region[0])
    if row is None:
        return None
    if kind == cl.CL_MEM_OBJECT_IMAGE1D_ARRAY:
        # Drivers differ on which pitch leads from one image of the array to the next.
        row_pitch = max(row_pitch, slice_pitch)
    row_pitch = max(row, row_pitch)
    other_planes = row_pitch * region[1] * EXTRA_PLANE_PERCENT.get(order, 0) // 100
    return rect_end((0, 0, 0), (row, region[1], region[2]), row_pitch, slice_pitch) + other_planes


def fill_color_size(image: cl_mem) -> int:
    description = describe(image)
    return 4 if description is not None and description.order == cl.CL_DEPTH else 16
