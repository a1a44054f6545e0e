"""Arguments against the kernel's own signature."""

import contextlib
import ctypes

import numpy as np
import pytest

import clobj
from clobj._base.dtypes import LANES, SCALARS
from clobj._base.wrapper import unwrap
from clobj._compiler import signatures

from ...drivers import cannot_run
from ..support import build, is_platform

EXTENSIONS = {"half": "cl_khr_fp16", "double": "cl_khr_fp64"}
# As PyOpenCL defines it.
PADDED_FLOAT3 = np.dtype(
    {"names": ["s0", "s1", "s2", "padding0"], "formats": ["f4"] * 4, "titles": [*"xyz", None]}
)


@pytest.mark.parametrize("scalar", SCALARS)
def test_every_scalar_and_vector_by_value_and_by_pointer(queue, scalar):
    needs = EXTENSIONS.get(scalar)
    if needs and needs not in queue.device.extensions:
        cannot_run(f"the device lacks {needs}")
    names = [f"{scalar}{lanes}" for lanes in ("", *LANES)]
    parameters = ", ".join(f"{name} in_{name}, global {name} *out_{name}" for name in names)
    body = "".join(f"out_{name}[1] = in_{name};" for name in names)
    pragma = f"#pragma OPENCL EXTENSION {needs} : enable\n" if needs else ""
    kernel = build(queue.context, f"{pragma}kernel void k({parameters}) {{ {body} }}").k

    kind = np.dtype(SCALARS[scalar])
    limits = np.finfo(kind) if kind.kind == "f" else np.iinfo(kind)
    values = [limits.max, *((limits.min, limits.max, *range(n - 2)) for n in LANES)]
    outs = [clobj.zeros(queue, 2, clobj.dtype(name)) for name in names]
    kernel(queue, 1, *(argument for pair in zip(values, outs, strict=True) for argument in pair))
    assert [out.numpy()[1].tolist() for out in outs] == values
    with pytest.raises(OverflowError, match=f"`{scalar} in_{scalar}` holds"):
        kernel(queue, 1, 2 * int(limits.max), *[None] * 11)


POINTERS = """
kernel void floats(global float *a) { a[0] = 1; }
kernel void fours(global float4 *a) { a[1].y = 1; }
kernel void threes(global float3 *a) { a[1].y = 1; }
kernel void twos(global float2 *a) { a[1].y = 1; }
kernel void anything(global void *a) { ((global uchar *)a)[0] = 1; }
kernel void flags(global uchar *a) { a[0] = 1; }
kernel void nullable(constant int *a, global const int *b, global int *out) { out[0] = a[0] + !b; }
kernel void text(global const char *a, char c, global int *out) { out[0] = a[1] + c; }
kernel void vector(float3 a, global float *out) { out[0] = a.z; }
kernel void wide(long a) {}
kernel void reverse(global int4 *a, local int4 *scratch) {
    size_t i = get_local_id(0);
    scratch[i] = a[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    a[i] = scratch[get_local_size(0) - 1 - i];
}
kernel __attribute__((reqd_work_group_size(2, 1, 1))) void pairs(global int *a) {
    a[0] = get_local_size(0);
}
"""


@pytest.fixture(scope="module")
def program(context):
    return build(context, POINTERS)


@pytest.mark.parametrize(
    ("name", "shape", "dtype", "where"),
    [
        ("floats", 2, clobj.dtype("float4"), 0),
        ("fours", (2, 4), "f4", 5),
        ("fours", 8, "f4", 5),
        ("threes", (2, 4), "f4", 5),
        ("threes", 2, clobj.dtype("float3"), 5),
        ("twos", 2, "c8", 3),
        ("twos", 2, [("re", "f4"), ("im", "f4")], 3),
        ("floats", 2, "c8", 0),
        ("fours", 4, "c8", 5),
        ("fours", (2, 8), "f4", 5),
        ("threes", 2, PADDED_FLOAT3, 5),
        ("threes", 2, clobj.dtype("float4"), 5),
    ],
)
def test_arrays_that_suit_a_pointer(queue, program, name, shape, dtype, where):
    data = clobj.zeros(queue, shape, dtype)
    program[name](queue, 1, data)
    assert np.flatnonzero(data.view(np.float32).numpy()).tolist() == [where]


@pytest.mark.parametrize(
    ("name", "shape", "dtype", "words"),
    [
        ("floats", 2, "f8", "float32, not of float64"),
        ("floats", 2, "i4", r"float32, not of int32; .*\.view\(np.float32\)"),
        ("floats", 2, PADDED_FLOAT3, "float32, not of"),
        ("fours", 2, "c16", r"\.view\(clobj.dtype\('float4'\)\)"),
        ("flags", 2, "i1", r"\.view\(np.uint8\)"),
        ("floats", 2, "c16", "float32, not of complex128"),
        ("fours", (4, 2), "f4", "last axis of the Array must be 4"),
        ("fours", 2, clobj.dtype("float2"), "float4"),
        ("threes", (4, 3), "f4", "pad it"),
        ("threes", 12, "f4", "pad it"),
    ],
)
def test_arrays_that_do_not(queue, program, name, shape, dtype, words):
    with pytest.raises(TypeError, match=f"kernel {name}: .*{words}"):
        program[name](queue, 1, clobj.zeros(queue, shape, dtype))


def test_rows_that_end_in_part_of_a_vector_get_a_warning(queue, program):
    data = clobj.zeros(queue, 10, "f4")
    with pytest.warns(UserWarning, match=r"kernel fours: `global float4\* a` takes") as caught:
        program.fours(queue, 1, data)
    assert (data.numpy()[5], caught[0].filename) == (1, __file__)


@pytest.mark.parametrize("dtype", ["i1", "u1", "?", "S1", "S3"])
def test_a_char_pointer_takes_any_bytes(queue, program, dtype):
    text, out = np.frombuffer(b"\0\1\0", dtype), clobj.zeros(queue, 1, "i4")
    program.text(queue, 1, clobj.array(queue, text), b"a", out)
    assert out.numpy()[0] == 1 + ord("a")


def test_numbers_of_pyopencl_and_ctypes_by_value(queue, program):
    for value in (np.array((1, 2, 3, 0), PADDED_FLOAT3), (ctypes.c_float * 3)(1, 2, 3)):
        out = clobj.zeros(queue, 1, "f4")
        program.vector(queue, 1, value, out)
        assert out.numpy()[0] == 3
    with pytest.raises(OverflowError):
        program.wide(queue, 1, ctypes.c_uint64(2**63))


def test_void_bool_null_and_constant_pointers(queue, program):
    for name, dtype in (("anything", "i8"), ("flags", "?")):
        data = clobj.zeros(queue, 1, dtype)
        program[name](queue, 1, data)
        assert data.numpy()[0] == 1
    out = clobj.zeros(queue, 1, "i4")
    program.nullable(queue, 1, clobj.array(queue, np.int32([6])), clobj.NULL, out)
    assert out.numpy()[0] == 7


def test_memory_and_numbers_are_never_mistaken_for_each_other(queue, program):
    buffer = clobj.Buffer(queue.context, 8)
    for value in (
        np.zeros(2, "f4"),
        buffer.int_ptr,
        np.uint64(8),
        None,
        buffer.handle,
        clobj.Local(1),
    ):
        with pytest.raises(TypeError, match="takes an Array"):
            program.floats(queue, 1, value)
    for value in (buffer, clobj.zeros(queue, (), "i8"), clobj.NULL, buffer.handle):
        with pytest.raises(TypeError, match="takes an integer"):
            program.wide(queue, 1, value)
    with pytest.raises(ValueError, match="another context"):
        program.floats(queue, 1, clobj.Buffer(clobj.Context(queue.device), 4))


@pytest.mark.parametrize("scratch", [clobj.Local(8), clobj.Local(nbytes=128)], ids=repr)
def test_local_memory_is_counted_in_elements(queue, program, scratch):
    host = np.arange(32, dtype=np.int32).reshape(8, 4)
    data = clobj.array(queue, host)
    program.reverse(queue, 8, data, scratch, local_size=8)
    assert (data.numpy() == host[::-1]).all()


def test_too_much_local_memory_names_both_sizes(queue, program):
    limit, data = queue.device.local_mem_size, clobj.zeros(queue, (1, 4), "i4")
    with pytest.raises(ValueError, match=rf"needs \d+ bytes of local memory.* has {limit}"):
        program.reverse(queue, 1, data, clobj.Local(limit // 16 + 1))
    with pytest.raises(TypeError, match="takes a Local, not int"):
        program.reverse(queue, 1, data, 8)


def test_wrong_work_groups_name_the_sizes_and_the_limit(queue, program):
    data, limit = clobj.zeros(queue, 1, "f4"), program.floats.work_group_size(queue.device)
    if unwrap(queue.context).quirks.understates_groups:
        limit = queue.device.max_work_group_size
    for sizes, local, words in [
        (2 * limit, 2 * limit, f"{2 * limit} work-items.* 1 to {limit}"),
        (4, 0, "0 work-items"),
        (10, 4, r"\(4,\) does not divide global_size \(10,\)"),
        ((4, 4), 4, "differ in dimensions"),
        ((1,) * 4, None, "1 to 3 dimensions"),
        ((2**40, 2**40), None, "more than the device can count"),
        (-1, None, "negative"),
    ]:
        with pytest.raises(ValueError, match=f"kernel floats: .*{words}"):
            program.floats(queue, sizes, data, local_size=local)


def test_a_required_work_group_size_is_the_default(queue, program):
    out = clobj.zeros(queue, 1, "i4")
    program.pairs(queue, 4, out)
    assert out.numpy()[0] == 2
    with pytest.raises(ValueError, match=r"requires work-groups of \(2, 1, 1\)"):
        program.pairs(queue, 4, out, local_size=4)


TYPEDEFS = """
typedef REAL real;
typedef real alias;
typedef int3 triple;
typedef sampler_t lens;
typedef struct { int id; float4 place; } body;
enum colour { RED, GREEN };
kernel void numbers(alias a, triple t, enum colour c, global real *out, local real *scratch) {
    out[0] = a + t.z + c;
}
kernel void bodies(body one, global body *many) { many[1] = one; }
kernel void looks(lens sampler) {}
"""


def test_a_typedef_takes_what_its_type_takes(queue):
    program, out = build(queue.context, TYPEDEFS, "-DREAL=float"), clobj.zeros(queue, 1, "f4")
    program.numbers(queue, 1, np.int32(2), (0, 0, 4), 1, out, clobj.Local(2))
    assert out.numpy()[0] == 7
    with pytest.raises(TypeError, match=r"`global real\* out` .* float32, not of float64"):
        program.numbers(queue, 1, 2, (0, 0, 4), 1, clobj.zeros(queue, 1, "f8"), clobj.Local(2))
    with pytest.raises(TypeError, match="takes a Sampler"):
        program.looks(queue, 1, np.uint64(1))
    on_pocl = is_platform(queue.device, "Portable")
    with pytest.raises(TypeError, match="would crash") if on_pocl else contextlib.nullcontext():
        program.looks(queue, 1, clobj.Sampler(queue.context)).wait()


def test_a_struct_of_another_size_names_both(queue):
    kernel = build(queue.context, TYPEDEFS, "-DREAL=float").bodies
    naive = np.dtype([("id", "i4"), ("place", "f4", 4)])
    right = clobj.struct("body", [("id", "int"), ("place", "float4")]).dtype
    for one, many in ((naive, right), (right, naive)):
        with pytest.raises(TypeError, match="struct of 32 bytes.* has 20"):
            kernel(queue, 1, np.zeros((), one)[()], clobj.zeros(queue, 2, many))


def test_a_type_with_no_size_does_not_hide_the_others(queue):
    source = "struct hidden; typedef short s; kernel void k(global struct hidden *h, s value) {}"
    kernel, anything = build(queue.context, source).k, clobj.zeros(queue, 1, "f8")
    kernel(queue, 1, anything, 1).wait()
    with pytest.raises(OverflowError):
        kernel(queue, 1, anything, 2**15)


def test_typedefs_of_a_linked_program(queue):
    context = queue.context
    main = '#include "r.h"\nreal f(real); kernel void k(real a, global real *out) { *out = f(a); }'
    parts = [
        clobj.Program(context, text).compile(headers={"r.h": "typedef float real;"})
        for text in ('#include "r.h"\nreal f(real a) { return 2 * a; }', main)
    ]
    out = clobj.zeros(queue, 1, "f4")
    clobj.link(context, parts).k(queue, 1, 3, out)
    assert out.numpy()[0] == 6


def test_without_a_signature_numbers_need_a_size_or_a_declaration(queue, monkeypatch):
    # Some drivers keep the signatures in a binary, so they are hidden here.
    monkeypatch.setattr(signatures, "read_parameters", lambda kernel: None)
    binaries = build(queue.context, "kernel void k(float a, global float *b) { *b += a; }").binaries
    kernel = clobj.Program.from_binaries(queue.context, binaries).build().k
    out = clobj.zeros(queue, 1, "f4")
    assert kernel.parameters is None
    kernel(queue, 1, np.float32(2), out)
    with pytest.raises(TypeError, match="parameter 0 .* no signature.*declare"):
        kernel(queue, 1, 2.0, out)
    for wrong in ("float a", "float, global float *b", "float a, float *b"):
        with pytest.raises(ValueError, match="parameter|pointer"):
            kernel.declare(wrong)
    assert kernel.declare("image_value a, global float *const b").parameters == (
        clobj.Parameter("a", "image_value", "private"),
        clobj.Parameter("b", "float*", "global"),
    )
    kernel.declare("const float a, __global float* restrict b")(queue, 1, 5, out)
    assert out.numpy()[0] == 7


def test_parameters_show_name_type_space_and_access(context):
    source = """kernel void k(unsigned int n, global const float4 *a, local int *b,
                              write_only image2d_t c) {}"""
    assert [
        (p.name, p.type, p.address_space, p.access) for p in build(context, source).k.parameters
    ] == [
        ("n", "uint", "private", None),
        ("a", "float4*", "global", None),
        ("b", "int*", "local", None),
        ("c", "image2d_t", "global", "write_only"),
    ]


def test_types_are_those_of_the_build_whatever_macros_and_headers_say_later(queue, tmp_path):
    (tmp_path / "real.h").write_text("#define double float\ntypedef double real;\n#define half .5f")
    source = '#include "real.h"\nkernel void k(global real *a) { *a = half; }'
    program = build(queue.context, source, include_dirs=tmp_path)
    (tmp_path / "real.h").write_text("typedef int real;")
    with pytest.raises(TypeError, match="float32, not of int32"):
        program.k(queue, 1, clobj.zeros(queue, 1, "i4"))


def test_a_declaration_cannot_contradict_the_driver(program):
    with pytest.raises(ValueError, match="has `long a`, not `double a`"):
        program.wide.declare("double a")
    assert program.flags.declare("global unsigned char *p").parameters[0].name == "a"


def test_pointers_to_bools_and_rows(queue):
    source = "typedef float row[4]; kernel void k(global bool *a, global row *b) { b[1][2] = *a; }"
    kernel, rows = build(queue.context, source).k, clobj.zeros(queue, (2, 4), "f4")
    kernel(queue, 1, clobj.array(queue, [True]), rows)
    assert rows.numpy()[1, 2] == 1
    with pytest.raises(TypeError, match="16 bytes"):
        kernel(queue, 1, clobj.NULL, rows.reshape(4, 2))


def test_sizes_that_would_crash_a_driver(queue, program):
    if is_platform(queue.device, "Portable"):
        with pytest.raises(ValueError, match="too many work-groups"):
            program.wide(queue, 2**32, 1, local_size=1)
    size = queue.device.max_parameter_size + 1
    big = clobj.struct("big", [("a", "char", size)])
    with pytest.raises((ValueError, clobj.BuildError), match="limit|parameter"):
        build(queue.context, [big.declaration, "kernel void k(big b) {}"]).k(
            queue, 1, np.zeros((), big)
        )
