"""What other array libraries for GPUs have got wrong in elementwise work."""

import re

import numpy as np
import pytest

import clobj
import clobj.numpy as xp
from clobj._compute.device import device_of
from clobj._compute.library import definitions, specialised

from .support import assert_same
from .values import divides_exactly


def on(queue, values, dtype):
    return xp.asarray(np.array(values, dtype), device=queue)


@pytest.fixture
def square():
    return np.arange(70 * 70, dtype="f4").reshape(70, 70)


def test_an_array_plus_its_transpose(each_queue, square):
    a = xp.asarray(square, device=each_queue)
    assert_same(a + a.T, square + square.T)
    assert_same(a[::-1] + a.copy("F"), square[::-1] + square)
    assert (a.T + a.T).strides == square.strides


def test_empty_axes_and_0d_arrays(each_queue, square):
    a = xp.asarray(square, device=each_queue)
    assert_same(a[:, :0] + a[:, :1], square[:, :0])
    assert_same(a[1, 2] + a[3, 4], square[1, 2] + square[3, 4])


@pytest.mark.sample
def test_adding_the_transpose_in_place(each_queue, square):
    x = xp.asarray(square, device=each_queue)
    x += x.T
    assert_same(x, square + square.T)


def test_adding_a_shifted_slice_in_place(each_queue):
    host = np.arange(40_000, dtype="f4")
    d = xp.asarray(host, device=each_queue)
    d[1:] += d[:-1]
    host[1:] += host[:-1]
    assert_same(d, host)


def test_out_may_be_any_view_of_an_input(each_queue, square):
    x = xp.asarray(square, device=each_queue)
    for namespace, a in ((xp, x), (np, square)):
        namespace.add(a, a[0], out=a)
        namespace.add(a, a, out=a[::-1])
        namespace.add(a[:-1], a[1:], out=a[1:, ::-1])
        namespace.negative(a.view("i2")[:, :70], out=a)
    assert_same(x, square)


def test_a_mask_may_overlap_out(queue):
    mask = on(queue, [True, False, True, True], "?")
    xp.logical_not(mask, out=mask, where=mask[::-1])
    assert mask.tolist() == [False, True, True, False]


def test_a_sum_of_uint8_is_wide(queue):
    assert_same(xp.sum(on(queue, [200, 200], "u1")), np.uint64(400))


def test_integers_compare_by_value(queue):
    assert (on(queue, [0, 255], "u1") < -1).tolist() == [False, False]
    assert (on(queue, [0, 255], "u1") < 2**70).tolist() == [True, True]
    assert (on(queue, [-1, 5], "i4") < on(queue, [1, 2], "u4")).tolist() == [True, False]
    signed, unsigned = [-1, 2**63 - 1, 2**62 + 1], [2**64 - 1, 2**63, 2**62 + 1]
    assert (on(queue, signed, "i8") == on(queue, unsigned, "u8")).tolist() == [False, False, True]


def test_a_float_cannot_be_added_to_integers_in_place(queue):
    ints = on(queue, [1], "i4")
    with pytest.raises(TypeError, match="Cannot cast"):
        ints += 1.5


def test_a_python_float_does_not_widen_float32(queue):
    assert_same(on(queue, [0.1], "f4") * 2.0, np.array([0.2], "f4"))


def test_integer_division_floors_and_never_traps(queue):
    x, y = on(queue, [-7, 7, 7, -(2**31)], "i4"), on(queue, [2, -2, 0, -1], "i4")
    assert ((x // y).tolist(), (x % y).tolist()) == ([-4, -4, 0, -(2**31)], [1, -1, 0, 0])


def test_a_shift_past_the_width_shifts_every_bit_out(queue):
    x, count = on(queue, [1, -8, 5], "i4"), on(queue, [32, 33, -1], "i4")
    assert ((x << count).tolist(), (x >> count).tolist()) == ([0, 0, 0], [0, -1, 0])


def test_an_integer_power_is_exact(queue):
    assert (on(queue, 3, "i8") ** 39).item() == 3**39


def test_a_number_over_itself_is_1(queue):
    host = np.arange(1, 200, dtype="f4")
    x, rtol = xp.asarray(host, device=queue), 0 if divides_exactly(queue, "f4") else 3e-7
    assert_same(x / 49, host / 49, rtol)
    assert_same(x / x, np.ones_like(host), rtol)


def test_zero_keeps_its_sign(queue):
    def work(on, x):
        return -x, x * -2, x + x, abs(x), on.sqrt(x), on.ceil(x - 0.5), x % -1, on.round(x - 0.25)

    host = np.array([0.0, -0.0], "f4")
    assert_same(xp.fuse(work)(xp, xp.asarray(host, device=queue)), work(np, host))


def test_a_product_is_rounded_before_it_is_added(queue):
    x = on(queue, [1 + 2**-12], "f4")
    assert xp.fuse(lambda x: x * x - (1 + 2**-11))(x).item() == 0


def test_no_function_has_a_double_literal():
    for name, text in definitions().items():
        code = re.sub(r"//.*", "", specialised(text, "float2"))
        numbers = re.findall(
            r"(?<![\w.])(?:0x[\da-f.]+p[-+]?\d+|\d*\.\d+|\d+\.|\d+e[-+]?\d+)\w*", code
        )
        assert all(each.endswith("f") for each in numbers), name
        assert not re.search(r"double|DBL_|\bM_\w+(?<!_F)\b", code), name


def test_a_device_with_no_fp64_computes_in_single_precision(device):
    queue = clobj.Queue(clobj.Context(device))
    device_of(queue).has_fp64 = False
    ints = on(queue, [1, 4], "i8")

    def work(x):
        return x / 2, xp.sqrt(x), x * 1j, xp.float_power(x, 2), xp.isclose(x, 1), xp.round(x, -1)

    found = xp.fuse(work)(ints)
    assert [each.dtype for each in found] == ["f4", "f4", "c8", "f4", "?", "i8"]
    assert found[0].tolist() == [0.5, 2]
    with pytest.raises(TypeError, match=re.escape(device.name)):
        xp.add(ints, 1, dtype="f8")


def test_a_device_with_small_work_groups(device, square):
    queue = clobj.Queue(clobj.Context(device))
    device_of(queue).is_cpu, device_of(queue).largest_group = False, 2
    a = xp.asarray(square, device=queue)
    assert_same(a + a.T, square + square.T)
