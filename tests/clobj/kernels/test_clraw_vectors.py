"""clraw's vectors as the arguments and the data of clobj's kernels."""

import numpy as np
import pytest

import clobj
import clraw as cl

from ...drivers import cannot_run
from ..releases.record import without_signatures

SOURCE = """
typedef struct { char tag; int3 place; int pair[2]; } body;
kernel void add(global int3 *items, int3 step) { items[get_global_id(0)] += step; }
kernel void move(global int3 *items, body b) { items[0] = b.place; }
"""


@pytest.fixture(scope="module")
def program(context):
    return clobj.Program(context, SOURCE).build()


def test_a_vector_is_an_argument_a_field_and_an_item(queue, program):
    items = clobj.array(queue, cl.cl_int3.array([(1, 2, 3), (4, 5, 6)]))
    program.add(queue, 2, items, cl.cl_int3(10, 20, 30))
    program.move(queue, 1, items, (0, cl.cl_int3(7, 8, 9), (0, 0)))
    assert cl.cl_int3.view(items.numpy()) == cl.cl_int3.array([(7, 8, 9), (14, 25, 36)])


def test_a_vector_is_one_element_of_its_dtype(queue):
    items = clobj.full(queue, 4, cl.cl_int4(1, 2, 3, 4), clobj.dtype("int4"))
    queue.fill(items[1:2], cl.cl_int4(5, 6, 7, 8))
    items[2:] = cl.cl_int4.array([(9, 8, 7, 6), (0, 1, 0, 1)])
    assert items.numpy().tolist() == [(1, 2, 3, 4), (5, 6, 7, 8), (9, 8, 7, 6), (0, 1, 0, 1)]
    assert clobj.array(queue, cl.cl_int4.array(3), items.dtype).shape == (3,)
    with pytest.raises(TypeError, match="cl_float4 is not an element"):
        items[:] = cl.cl_float4()


def test_a_vector_of_another_type_is_refused(queue, program):
    items = clobj.zeros(queue, (1, 4), np.int32)
    with pytest.raises(TypeError, match="takes a cl_int3 or a tuple, not cl_uint3"):
        program.add(queue, 1, items, cl.cl_uint3())
    with pytest.raises(TypeError, match="`pair` that takes 2 values, not cl_half2"):
        program.move(queue, 1, items, (0, cl.cl_int3(), cl.cl_half2()))


def test_the_lanes_of_a_half_vector_are_bits(queue):
    if "cl_khr_fp16" not in queue.device.extensions:
        cannot_run("the device lacks cl_khr_fp16")
    source = """#pragma OPENCL EXTENSION cl_khr_fp16 : enable
        kernel void put(global half2 *out, half2 value) { *out = value; }"""
    out = clobj.zeros(queue, 2, np.float16)
    clobj.Program(queue.context, source).build().put(queue, 1, out, cl.cl_half2(0x3C00, 0xC000))
    assert out.numpy().tolist() == [1, -2]


def test_a_vector_needs_no_signature(queue):
    compiled = clobj.Program(queue.context, SOURCE).compile()
    with without_signatures():
        kernel = clobj.link(queue.context, compiled).add
    items = clobj.zeros(queue, (1, 4), np.int32)
    kernel(queue, 1, items, cl.cl_int3(1, 2, 3))
    assert (kernel.parameters, items.numpy()[0, :3].tolist()) == (None, [1, 2, 3])
