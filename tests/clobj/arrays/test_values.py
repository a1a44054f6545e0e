"""What an Array takes as a value, and what it can stand for."""

import math
import operator

import numpy as np
import pytest

import clobj

from ..support import recording


@pytest.mark.parametrize(
    ("value", "dtype"),
    [
        (np.timedelta64(5_000_000_000, "ns"), "m8[s]"),
        (np.timedelta64(2, "Y"), "m8[M]"),
        (np.timedelta64(3, "s"), "m8[ns]"),
        (np.timedelta64("NaT", "ms"), "m8[s]"),
        (np.datetime64(5_000_000_000, "ns"), "M8[s]"),
    ],
    ids=str,
)
def test_a_time_keeps_its_unit(queue, value, dtype):
    data, expected = clobj.zeros(queue, 2, dtype), np.full(2, value, dtype)
    data[0] = value
    queue.fill(data[1], value)
    assert data.numpy().tobytes() == expected.tobytes()
    assert clobj.full(queue, 2, value, dtype).numpy().tobytes() == expected.tobytes()


def test_a_mask_is_never_dropped(queue):
    data = clobj.zeros(queue, 2, "f4")
    for value in (np.ma.array([1, 2], mask=[0, 1]), np.ma.array([1], mask=[1]), np.ma.masked):
        with pytest.raises(TypeError, match="no masks"):
            data[...] = value
        with pytest.raises(TypeError, match="no masks"):
            clobj.full(queue, 2, value)
        with pytest.raises(TypeError, match="no masks"):
            data += value
    with pytest.raises(TypeError, match="no masks"):
        queue.fill(data, np.ma.masked)
    assert not data.numpy().any()
    data[...] = np.ma.array([1, 2])
    assert data.numpy().tolist() == [1, 2]


NAMES = "add sub mul matmul truediv floordiv mod pow lshift rshift and or xor"


@pytest.mark.parametrize("name", NAMES.split())
def test_an_in_place_operator_changes_the_devices_array(queue, name):
    operation, dtype = getattr(operator, f"i{name}"), "f4" if name == "truediv" else "i4"
    host, matrix = np.arange(1, 7, dtype=dtype).reshape(3, 2), np.array([[1, 2], [2, 1]], dtype)
    data = clobj.array(queue, host)
    others = [] if name == "matmul" else [2, host.dtype.type(2)]
    for other in (*others, matrix):
        view = data[1:]
        assert operation(view, other) is view
        operation(host[1:], other)
    operation(data[:2], clobj.array(queue, matrix))
    operation(host[:2], matrix)
    assert data.numpy().tolist() == host.tolist()


def test_an_in_place_operator_follows_numpys_casting(queue):
    data = clobj.array(queue, [1, 2])
    data[0] += 5
    with pytest.raises(TypeError, match="cast"):
        data *= np.float64(1.5)
    assert data.numpy().tolist() == [6, 2]


def test_an_element_stands_for_a_number(queue):
    whole, real = clobj.array(queue, [1, 2]), clobj.array(queue, [2.718])
    assert ("abc"[whole[0]], [*range(whole[1])], int(whole[whole[0]])) == ("b", [0, 1], 2)
    assert f"{real[0]:.2f} {whole[1]:03d} {whole[0]}" == "2.72 002 1"
    assert complex(clobj.array(queue, [1 + 2j])[0]) == 1 + 2j
    assert (round(real[0]), round(real[0], 1), math.trunc(real[0])) == (3, 2.7, 2)
    assert f"{whole}" == repr(whole)
    for wrong in (lambda: "abc"[real[0]], lambda: "abc"[whole[:1]], lambda: f"{real:.2f}"):
        with pytest.raises(TypeError):
            wrong()


def test_an_array_of_an_array_is_copied_on_the_device(queue):
    host = np.arange(6).reshape(2, 3)
    data, other = clobj.array(queue, host), clobj.Queue(queue.context)
    with recording(queue.context, "clEnqueueReadBuffer", "clEnqueueWriteBuffer") as calls:
        copies = [clobj.array(queue, data), clobj.array(other, data, data.dtype, order="F")]
    assert not calls
    assert (copies[1].queue, copies[1].strides) == (other, (8, 16))
    elsewhere = clobj.Queue(clobj.Context(queue.device))
    copies += clobj.array(queue, data, "f4"), clobj.array(elsewhere, data)
    data[...] = 0
    assert [each.numpy().tolist() for each in copies] == [host.tolist()] * 4


@pytest.mark.parametrize(("own", "other"), [("S3", "i2"), ("V6", "i4"), ("S12", "f8")])
def test_a_view_never_cuts_across_items(queue, own, other):
    with pytest.raises(ValueError, match="divis"):
        np.zeros(4, own).view(other)
    with pytest.raises(ValueError, match="does not divide"):
        clobj.zeros(queue, 4, own).view(other)
