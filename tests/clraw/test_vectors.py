"""cl_float4 and the rest: against gcc with Khronos's headers, and in kernels."""

import copy
import ctypes
import gc
import pickle
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import clraw as cl

from ..drivers import not_on_windows, output_of

SCALARS = ["char", "uchar", "short", "ushort", "int", "uint", "long", "ulong"]
SCALARS += ["half", "float", "double"]
LANES = {f"{scalar}{lanes}": lanes for scalar in SCALARS for lanes in (2, 3, 4, 8, 16)}


def counting(name):
    """1, 2, 3 and so on, with the signs that the type allows."""
    sign = 1 if name.startswith(("u", "half")) else -1
    return getattr(cl, f"cl_{name}")(*(n * sign**n for n in range(1, LANES[name] + 1)))


def address(buffer):
    return np.frombuffer(buffer, np.uint8).ctypes.data


@not_on_windows("it compiles a program with the headers and the gcc of Linux")
def test_sizes_alignments_bytes_and_lanes_agree_with_gcc(tmp_path):
    if not shutil.which("gcc") or not Path("/usr/include/CL/cl.h").exists():
        pytest.skip("needs gcc and the OpenCL headers: apt install gcc opencl-headers")
    lines, ours = [], {}
    for name in ("cl_char", "cl_long", "cl_double", "cl_mem", "cl_image_desc", "cl_name_version"):
        ours[f"_Alignof({name})"] = cl.alignof(getattr(cl, name))
    for name, lanes in LANES.items():
        kind, vector = getattr(cl, f"cl_{name}"), counting(name)
        lines.append(f"cl_{name} v{name} = {{{{{', '.join(map(str, vector))}}}}};")
        ours[f"sizeof(cl_{name})"] = cl.sizeof(kind)
        ours[f"sizeof v{name}"] = cl.sizeof(vector)
        ours[f"_Alignof(cl_{name})"] = cl.alignof(kind)
        ours[f"_Alignof(v{name})"] = cl.alignof(vector)
        ours |= {f"((cl_uchar*)&v{name})[{i}]": byte for i, byte in enumerate(bytes(vector))}
        fields = [*"xyzw"[:lanes], *(f"s{i:X}" for i in range(lanes))]
        fields += [f"s{i:x}" for i in range(10, lanes)] + [f"s[{i}]" for i in range(lanes)]
        fields += {2: ["lo", "hi"], 3: ["lo.y", "hi.x"]}.get(lanes, ["lo.y", "hi.x", "hi.y"])
        ours |= {f"v{name}.{field}": eval(f"v.{field}", {"v": vector}) for field in fields}
    lines += [f'printf("%d\\n", (int){expression});' for expression in ours]
    headers = "#include <stdio.h>\n#include <CL/cl.h>\n"
    (tmp_path / "print.c").write_text(headers + "\n".join(["int main(void) {", *lines, "}"]))
    command = ["gcc", "-DCL_TARGET_OPENCL_VERSION=300", "print.c", "-o", "print"]
    subprocess.run(command, cwd=tmp_path, check=True)
    printed = subprocess.check_output([tmp_path / "print"]).split()
    assert dict(zip(ours, map(int, printed), strict=True)) == ours


@pytest.mark.parametrize("name", ["char2", "float3", "int8", "double16"])
def test_the_memory_of_a_vector_and_of_an_array_is_aligned(name):
    kind = getattr(cl, f"cl_{name}")
    made = [each for count in range(1, 40) for each in (kind(), kind.array(count))]
    made += [copy.copy(each) for each in made]
    assert {address(each) % cl.alignof(kind) for each in made} == {0}
    assert cl.sizeof(kind.array(5)) == 5 * cl.sizeof(kind)


def test_a_vector_is_a_sequence_whose_lanes_have_names():
    vector = cl.cl_int8()
    assert isinstance(vector, cl.cl_int8)
    assert isinstance(vector, cl.Vector)
    vector.x, vector.g, vector.s2, vector.s[3], vector[-1] = 1, 2, 3, 4, 8
    vector.hi.lo = (5, 6)
    vector.hi.hi.lo = 7
    assert list(vector) == [1, 2, 3, 4, 5, 6, 7, 8]
    assert (vector.r, vector.b, vector.a, vector[1:3]) == (1, 3, 4, (2, 3))
    assert vector.lo == cl.cl_int4(1, 2, 3, 4) != cl.cl_uint4(1, 2, 3, 4)
    assert vector.lo != vector.hi
    assert type(vector)(*vector) == vector


def test_three_lanes_take_the_room_of_four():
    vector = cl.cl_float3(1, 2, 3)
    assert (len(vector), vector[-1], list(reversed(vector))) == (3, 3, [3, 2, 1])
    assert bytes(vector) == bytes(cl.cl_float4(1, 2, 3, 0))
    with pytest.raises(AttributeError, match="cl_float3 has no lane 3"):
        vector.w = 1
    with pytest.raises(IndexError, match="cl_float3 has no lane 3"):
        vector[3]


@pytest.mark.parametrize(
    ("code", "error", "words"),
    [
        ("cl.cl_float4(1)", TypeError, "give 4 numbers, not 1"),
        ("cl.cl_float2(1, 2, 3)", TypeError, "give 2 numbers, not 3"),
        ("cl.cl_int2(1, 2.5)", TypeError, "lane 1 must be an integer"),
        ("cl.cl_half2(1.0, 2.0)", TypeError, "lane 0 must be an integer"),
        ("cl.cl_uchar2(1, 256)", OverflowError, "lane 1 is 256"),
        ("cl.cl_float2(1e39, 0)", OverflowError, "too large"),
        ("cl.cl_int2().xy = 1", AttributeError, "xy"),
        ("cl.cl_int4().lo = 1", TypeError, "a sequence of numbers"),
        ("cl.cl_uchar2.array([b'ab'])", TypeError, "a sequence of numbers"),
        ("cl.cl_int2.array([(1, 2), (3,)])", TypeError, "give 2 numbers"),
        ("cl.cl_int2.array(-1)", ValueError, "negative"),
        ("cl.cl_int2.array(2)[2]", IndexError, "index"),
        ("cl.cl_int2.view(bytes(8))", TypeError, "writable"),
        ("cl.cl_int2.view(np.zeros(4)[::2])", TypeError, "contiguous"),
        ("cl.cl_int2.view(np.zeros(2, object))", TypeError, "Python objects"),
        ("cl.cl_int2.view(bytearray(12))", ValueError, "12 bytes"),
        ("cl.Vector()", TypeError, "only a base"),
        ("class Mine(cl.cl_int2): pass", TypeError, "cannot be subclassed"),
        ("cl.alignof(b'')", TypeError, "a clraw type"),
    ],
)
def test_a_mistake_is_named(code, error, words):
    with pytest.raises(error, match=words):
        exec(code)


def test_ctypes_is_given_no_chance_to_misplace_a_vector():
    with pytest.raises(TypeError):
        type("Body", (ctypes.Structure,), {"_fields_": [("position", cl.cl_float4)]})


def test_a_refused_assignment_changes_no_lane():
    vector = cl.cl_uchar2(1, 2)
    with pytest.raises(OverflowError):
        vector[:] = (3, -1)
    assert tuple(vector) == (1, 2)


@pytest.mark.parametrize("value", ["cl_long3(1, -2, 3)", "cl_float2.array([(0.5, 1.0)])"])
def test_a_copy_a_pickle_and_a_repr_are_equal_and_apart(value):
    original = eval(value, vars(cl))
    assert repr(original) == value
    for twin in (copy.copy(original), pickle.loads(pickle.dumps(original))):
        assert twin == original
        np.asarray(twin)[...] = 9
        assert twin != original


def test_arrays_share_memory_with_their_items_and_with_numpy():
    host = np.zeros((3, 4), np.float32)
    vectors = cl.cl_float4.view(host)
    vectors[1].z, vectors[-1] = 5, (1, 2, 3, 4)
    assert host.tolist() == [[0, 0, 0, 0], [0, 0, 5, 0], [1, 2, 3, 4]]
    assert np.shares_memory(np.asarray(vectors), host)
    last = cl.cl_float4.array(host)[2]
    gc.collect()
    host[:] = 0
    assert last == cl.cl_float4(1, 2, 3, 4)
    assert list(cl.cl_float4.array([])) == list(cl.cl_float4.view(bytearray())) == []


def test_ctypes_is_not_imported_until_a_vector_is_made():
    code = "import sys, clraw; clraw.__all__, clraw.sizeof(clraw.cl_int2)"
    assert output_of(code, "print('ctypes' in sys.modules)") == "False"


def test_every_vector_is_a_kernel_argument_and_an_item_of_a_buffer(real, device):
    lacking = {"half": "cl_khr_fp16", "double": "cl_khr_fp64"}
    names = [
        name
        for name in LANES
        if (needs := lacking.get(name.rstrip("0123456789"))) is None or needs in device.extensions
    ]
    source = "".join(f"#pragma OPENCL EXTENSION {e} : enable\n" for e in lacking.values())
    # The char comes first so that the driver has to align the vector after it.
    source += "".join(
        f"kernel void put_{name}(char to, {name} v, global {name}* items)"
        " { items[to] = items[0]; items[0] = v; }\n"
        for name in names
    )
    program = real.make(cl.clCreateProgramWithSource, real.context, 1, [source], None)
    assert cl.clBuildProgram(program, 0, None, None, None, None) == cl.CL_SUCCESS
    for name in names:
        kind, vector = getattr(cl, f"cl_{name}"), counting(name)
        items = kind.array([vector[::-1], kind(), kind()])
        size, flags = cl.sizeof(items), cl.CL_MEM_COPY_HOST_PTR
        buffer = real.make(cl.clCreateBuffer, real.context, flags, size, items)
        kernel = real.make(cl.clCreateKernel, program, f"put_{name}")
        for index, value in enumerate([cl.cl_char(2), vector, buffer]):
            assert cl.clSetKernelArg(kernel, index, cl.sizeof(value), value) == cl.CL_SUCCESS
        assert cl.clEnqueueNDRangeKernel(real.queue, kernel, 1, None, [1], None, 0, None, None) == 0
        assert cl.clEnqueueReadBuffer(real.queue, buffer, True, 0, size, items, 0, None, None) == 0
        assert items == kind.array([vector, kind(), vector[::-1]])


def test_a_vector_is_a_pattern_and_receives_a_read(real):
    buffer = real.make(cl.clCreateBuffer, real.context, 0, 64, None)
    pattern, read = cl.cl_uint4(1, 2, 3, 4), cl.cl_uint2()
    assert cl.clEnqueueFillBuffer(real.queue, buffer, pattern, 16, 0, 64, 0, None, None) == 0
    assert cl.clEnqueueReadBuffer(real.queue, buffer, True, 24, 8, read, 0, None, None) == 0
    assert read == pattern.hi
    code = cl.clEnqueueReadBuffer(real.queue, buffer, True, 0, 16, read, 0, None, None)
    assert code == cl.CL_INVALID_VALUE
