"""An image's format against the functions with which a kernel reads or writes it."""

import numpy as np
import pytest

import clobj

from ..support import build

SOURCE = """
#define AT (int2)(0, 0)
#define LOAD(image, kind) read_image##kind((image), nearest, AT).x
constant sampler_t nearest = CLK_NORMALIZED_COORDS_FALSE | CLK_FILTER_NEAREST;
float first(int unused, read_only image2d_t from) { return LOAD(from, f); }

kernel void floats(read_only image2d_t a, global float *out) {
    *out = read_imagef(a, nearest, AT).x;  // not read_imageui(a, nearest, AT)
#if 0
    *out = read_imageui(a, nearest, AT).x;
#endif
}
kernel void helped(read_only image2d_t a, global float *out) { *out = first(0, a); }
kernel void whole(read_only image2d_t a, global float *out) { *out = LOAD(a, ui); }
kernel void writes(write_only image2d_t a, global float *out) { write_imagei(a, AT, (int4)1); }
kernel void chooses(read_only image2d_t a, global float *out) {
    *out = get_image_channel_data_type(a) == CLK_UNORM_INT8 ? LOAD(a, f) : LOAD(a, ui);
}
kernel void both(read_only image2d_t a, read_only image2d_t b, global float *out) {
    *out = LOAD(a, f) + LOAD(b, ui);
}
"""


@pytest.fixture(scope="module")
def program(context):
    return build(context, SOURCE)


def image_of(queue, dtype, normalized):
    return clobj.Image.from_array(queue, np.full((2, 2, 4), 255, dtype), normalized=normalized)


@pytest.mark.parametrize(
    ("name", "dtype", "normalized", "words"),
    [
        ("floats", "u1", False, "read_imagef.*use read_imageui, or .* normalized=True"),
        ("helped", "i4", None, "read_imagef.*use read_imagei$"),
        ("whole", "u1", True, "read_imageui.*use read_imagef, or .* normalized=False"),
        ("whole", "f4", None, "read_imageui.*use read_imagef$"),
        ("writes", "u2", False, "write_imagei.*use write_imageui$"),
    ],
)
def test_a_function_for_another_format_gets_a_warning(
    queue, program, name, dtype, normalized, words
):
    graph = clobj.Graph(queue)  # never replayed, since the result is undefined
    image, out = image_of(queue, dtype, normalized), clobj.zeros(queue, 1, "f4")
    with pytest.warns(UserWarning, match=f"kernel {name}: `.* a` is used with {words}"):
        program[name](graph, 1, image, out)


def test_the_right_format_gets_none(queue, program):
    scaled, whole = image_of(queue, "u1", True), image_of(queue, "u1", False)
    out = clobj.zeros(queue, 1, "f4")
    for name, images, expected in [
        ("floats", [scaled], 1),
        ("helped", [image_of(queue, "f4", None)], 255),
        ("whole", [whole], 255),
        ("chooses", [scaled], 1),
        ("chooses", [whole], 255),
        ("both", [scaled, whole], 256),
    ]:
        program[name](queue, 1, *images, out)
        assert out.numpy()[0] == pytest.approx(expected)
