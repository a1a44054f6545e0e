"""Structs as arguments, by pointer and by value, against the fields that the source gives them."""

import ctypes
from collections import namedtuple

import numpy as np
import pytest

import clobj

from ..support import build

SOURCE = """
typedef struct { float x, y; } point;
typedef struct { char tag[3]; point at; float3 speed; int counts[2][2]; int pad; } body;
typedef union { int whole; float real; } either;
typedef union { struct { float x, y; }; struct { float real, imag; }; } number;
typedef struct { float parts[sizeof(1) / 2]; } unread;
typedef enum { RED, GREEN } colour;
kernel void points(global point *p) { p[1].y = 2; }
kernel void bodies(global body *b) {}
kernel void one_point(point p, global point *out) { *out = p; }
kernel void one_body(body b, global body *out) { *out = b; }
kernel void one_union(either e, global int *out) { *out = e.whole; }
kernel void unions(global either *e) { e->whole = 7; }
kernel void conjugate(number z, global number *out) { z.y = -z.imag; *out = z; }
kernel void unread_fields(global unread *u) { u->parts[1] = 2; }
kernel void colours(global colour *c) { *c = GREEN; }
"""
POINT = clobj.struct("point", [("x", "float"), ("y", "float")])
FIELDS = {
    "tag": ("char", 3), "at": (POINT,), "speed": ("float3",), "counts": ("int", (2, 2)),
    "pad": ("int",),
}  # fmt: skip
VALUES = {"tag": b"ab", "at": (1, 2), "speed": (3, 4, 5), "counts": [[6, 7], [8, 9]], "pad": 0}


def body_with(**changes):
    return clobj.struct("body", [(name, *kind) for name, kind in (FIELDS | changes).items()])


class Point(ctypes.Structure):
    _fields_ = [("x", ctypes.c_float), ("y", ctypes.c_float)]


class Swapped(ctypes.Structure):
    _fields_ = Point._fields_[::-1]


@pytest.fixture(scope="module")
def program(context):
    return build(context, SOURCE)


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [
        (4, POINT),
        (4, "c8"),
        (4, clobj.dtype("float2")),
        (4, [("re", "f4"), ("im", "f4")]),
        (4, [("both", "f4", 2)]),
        ((4, 2), "f4"),
        (8, "f4"),
        (32, "u1"),
        ((4, 8), "u1"),
        (4, "V8"),
    ],
)
def test_the_same_numbers_or_raw_bytes_pass_in_silence(queue, program, shape, dtype):
    data = clobj.zeros(queue, shape, dtype)
    program.points(queue, 1, data)
    assert np.frombuffer(data.numpy().tobytes(), "f4")[3] == 2


@pytest.mark.parametrize(
    ("shape", "dtype", "field"), [((4, 2), "i4", "x"), (4, [("a", "f4"), ("b", "i4")], "y")]
)
def test_other_numbers_of_the_same_size_get_a_warning(queue, program, shape, dtype, field):
    data = clobj.zeros(queue, shape, dtype)
    with pytest.warns(UserWarning, match=f"kernel points: .*field `{field}` is of float"):
        program.points(queue, 1, data)
    assert np.frombuffer(data.numpy().tobytes(), "f4")[3] == 2


@pytest.mark.parametrize(
    ("name", "shape", "dtype", "words"),
    [
        ("points", 4, [("y", "f4"), ("x", "f4")], "`x` is at byte 0, but .* at byte 4"),
        ("points", 4, [("x", "f4"), ("y", "i4")], "`y` is of float, but .* int32"),
        ("points", 4, "f8", r"\.view"),
        ("points", (4, 3), "f4", "8 bytes"),
        ("bodies", 1, body_with(at=(clobj.struct("p", [("y", "int"), ("x", "int")]),)), "`at.x`"),
        ("bodies", 1, body_with(counts=("float4",)), "`counts` is of int"),
    ],
)
def test_a_dtype_that_contradicts_the_struct_is_refused(queue, program, name, shape, dtype, words):
    with pytest.raises(TypeError, match=words):
        program[name](queue, 1, clobj.zeros(queue, shape, dtype))


def test_padding_text_and_signs_are_no_reason_to_refuse(queue, program):
    loose = {
        "names": [*FIELDS],
        "formats": ["S3", "c8", ("f4", 3), ("u1", 16), "f4"],
        "offsets": [0, 4, 16, 32, 48],
        "itemsize": 64,
    }
    program.bodies(queue, 1, clobj.zeros(queue, 1, np.dtype(loose)))
    with pytest.warns(UserWarning, match="`counts` is of int"):
        program.bodies(queue, 1, clobj.zeros(queue, 1, body_with(counts=("uint", 4))))
    for dtype in ("i4", "u4"):
        out = clobj.zeros(queue, 1, dtype)
        program.colours(queue, 1, out)
        assert out.numpy()[0] == 1


@pytest.mark.parametrize(
    "value",
    [
        (1, 2),
        [1.0, np.float64(2)],
        {"y": 2, "x": 1},
        namedtuple("Reversed", "y x")(2, 1),
        Point(1, 2),
        1 + 2j,
        np.complex64(1 + 2j),
        np.array([(1, 2)], POINT),
        np.float32([1, 2]),
        np.float32([1, 2]).tobytes(),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_struct_by_value(queue, program, value):
    out = clobj.zeros(queue, 1, POINT)
    program.one_point(queue, 1, value, out)
    assert out.numpy().tolist() == [(1, 2)]


def test_nested_fields_by_value(queue, program):
    for value in (VALUES, tuple(VALUES.values()), VALUES | {"at": Point(1, 2)}):
        out = clobj.zeros(queue, 1, body_with())
        program.one_body(queue, 1, value, out)
        got = out.numpy()[0]
        assert got["tag"].tobytes() == b"ab\0"
        assert [got[name].tolist() for name in FIELDS][1:] == [*VALUES.values()][1:]


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("one_point", (1,), "each of the fields x, y, not 1"),
        ("one_point", {"x": 1}, "field `y`"),
        ("one_point", {"x": 1, "y": 2, "z": 3}, "no field 'z'"),
        ("one_point", Swapped(), "`x` is at byte 0"),
        ("one_point", np.zeros(2, POINT), "one struct of 8 bytes, not 16"),
        ("one_point", 1.5, "takes a struct"),
        ("one_point", np.str_(""), "8 bytes"),
        ("one_body", VALUES | {"at": (1, "2")}, "`at` that has a field `y` that takes a real"),
        ("one_body", VALUES | {"counts": [[1, 2]]}, "`counts` that takes 2 values, not 1"),
        ("one_body", VALUES | {"pad": 2**31}, "`pad` that holds"),
        ("one_union", (1,), "fields are not known"),
    ],
)
def test_a_wrong_value_names_its_fault(queue, program, name, value, words):
    with pytest.raises((TypeError, OverflowError), match=f"kernel {name}: .*{words}"):
        program[name](queue, 1, value, clobj.NULL)


def test_a_union_takes_an_array_of_any_member_that_fills_it(queue, program):
    for dtype in ("i4", "f4"):
        data = clobj.zeros(queue, 3, dtype)
        program.unions(queue, 1, data)
        assert data.numpy().view("i4")[0] == 7
    with pytest.warns(UserWarning, match="union of 4 bytes that has no such member"):
        program.unions(queue, 1, clobj.zeros(queue, 6, "i2"))


def test_a_complex_type_that_is_a_union(queue):
    for _ in ("built", "from the cache"):
        kernel, out = build(queue.context, SOURCE).conjugate, clobj.zeros(queue, 2, "c8")
        kernel(queue, 1, np.complex64(1 + 2j), out)
        assert out.numpy()[0] == 1 - 2j
        kernel(queue, 1, np.complex64(3j), out.view("f4"))
        assert out.numpy()[0] == -3j


def test_a_complex_number_may_fill_a_struct_whose_fields_are_not_known(queue, program):
    data = clobj.zeros(queue, 3, "c8")
    program.unread_fields(queue, 1, data)
    assert data.numpy()[0] == 2j


def test_a_union_by_value(queue, program):
    class Either(ctypes.Union):
        _fields_ = [("whole", ctypes.c_int), ("real", ctypes.c_float)]

    out = clobj.zeros(queue, 1, "i4")
    program.one_union(queue, 1, Either(whole=7), out)
    assert out.numpy()[0] == 7
