"""The host memory of an image, for every format: clraw's sums against the fake driver's."""

import itertools
import re

import pytest

import clraw as cl

from .calls import valid_call
from .comparison import exchange
from .guarded import guarded

ORDER = (
    r"CL_(s?[RGBA]+x?|DEPTH(_STENCIL)?|INTENSITY|LUMINANCE|[YUV]{4}_INTEL|[NY]V\d\d_(INTEL|IMG))"
)
DATA_TYPE = r"CL_([SU]NORM_\w+|(UN)?SIGNED_INT\w+|(HALF_)?FLOAT)"
SHAPES = {
    cl.CL_MEM_OBJECT_IMAGE1D: (4, 1, 1),
    cl.CL_MEM_OBJECT_IMAGE1D_BUFFER: (4, 1, 1),
    cl.CL_MEM_OBJECT_IMAGE1D_ARRAY: (4, 3, 1),
    cl.CL_MEM_OBJECT_IMAGE2D: (4, 2, 1),
    cl.CL_MEM_OBJECT_IMAGE2D_ARRAY: (4, 2, 3),
    cl.CL_MEM_OBJECT_IMAGE3D: (4, 2, 3),
}


def values(pattern):
    return {getattr(cl, name) for name in cl.__all__ if re.fullmatch(pattern, name)}


def described(driver, command, kind, order, data_type, pitch):
    """The arguments that describe such an image, and the name of its memory."""
    width, height, depth = SHAPES[kind]
    is_stack = depth > 1 or kind == cl.CL_MEM_OBJECT_IMAGE1D_ARRAY
    slice_pitch = 4 * pitch * is_stack
    if command == "clCreateImage":
        desc = cl.cl_image_desc(kind, width, height, depth, 3, pitch, slice_pitch)
        return {
            "image_format": cl.cl_image_format(order, data_type),
            "image_desc": desc,
        }, "host_ptr"
    image = driver.image(kind, order, data_type)
    pitches = {"row_pitch": pitch, "slice_pitch": slice_pitch}
    return {"image": image, "origin": [0, 0, 0], "region": SHAPES[kind], **pitches}, "ptr"


def check_sizes(driver, command):
    flat = cl.CL_MEM_OBJECT_IMAGE2D
    cases = [
        *itertools.product([flat], values(ORDER), [cl.CL_UNORM_INT8, cl.CL_FLOAT], [0, 80]),
        *itertools.product([flat], [cl.CL_R, cl.CL_RGB], values(DATA_TYPE), [0]),
        *itertools.product(SHAPES, [cl.CL_RG], [cl.CL_HALF_FLOAT], [0, 80]),
    ]
    for case in cases:
        changes, name = described(driver, command, *case)
        call = valid_call(driver, command) | changes
        size = len(exchange(driver, command, call)[name]["bytes"]) // 2
        assert exchange(driver, command, call | {name: guarded(size)}), (case, cl.last_refusal())
        assert not exchange(driver, command, call | {name: guarded(size - 1)}), case
    return len(cases)


@pytest.mark.parametrize("command", ["clCreateImage", "clEnqueueReadImage"])
def test_clraw_asks_for_exactly_the_memory_that_the_driver_touches(loaded, command):
    assert loaded(check_sizes, command) > 150
