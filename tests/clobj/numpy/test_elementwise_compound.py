"""The elementwise functions that are not plain ufuncs."""

import numpy as np
import pytest

import clobj.numpy as xp
from clobj._compute.kernel import ComputeKernel

from .support import assert_same, compare, oracle_is_numpy, require, some_dtypes
from .values import all_at_once, divides_exactly, report, scattered, special, wrong

# Each with its kinds of dtype, and its error in ulps.
CALLS = {
    "clip": ("biuf", 0, lambda on, x, y: on.clip(x, y, 3)),
    "clip below": ("iuf", 0, lambda on, x, y: x.clip(None, y)),
    "clip to wide bounds": ("iuf", 0, lambda on, x, y: on.clip(x, a_min=-1000, a_max=1000)),
    "round": ("biufc", 0, lambda on, x, y: on.round(x)),
    "round to 2": ("iufc", 0, lambda on, x, y: on.round(x, 2)),
    "round to -1": ("fc", 0, lambda on, x, y: on.around(x, decimals=-1)),
    "real": ("biufc", 0, lambda on, x, y: x.real),
    "imag": ("biufc", 0, lambda on, x, y: (+x if x.dtype.kind == "c" else x).imag),
    "angle": ("fc", 6, lambda on, x, y: on.angle(x)),
    "angle in degrees": ("fc", 12, lambda on, x, y: on.angle(x, deg=True)),
    "isclose": ("biufc", 0, lambda on, x, y: on.isclose(x, y)),
    "isclose with NaN": ("fc", 0, lambda on, x, y: on.isclose(x, y, 0.3, 0.7, equal_nan=True)),
    "isclose to a number": ("biufc", 0, lambda on, x, y: on.isclose(x, 1, atol=0.51)),
    "nan_to_num": ("biufc", 0, lambda on, x, y: on.nan_to_num(x)),
    "nan_to_num given": ("fc", 0, lambda on, x, y: on.nan_to_num(x, nan=1, posinf=2, neginf=3.5)),
    "isposinf": ("biuf", 0, lambda on, x, y: on.isposinf(x)),
    "isneginf": ("biuf", 0, lambda on, x, y: on.isneginf(x)),
    "remainder of divmod": ("biuf", 0, lambda on, x, y: on.divmod(x, y)[1]),
}


def on_device(queue, values, dtype):
    return xp.asarray(np.array(values, dtype), device=queue)


@oracle_is_numpy("2.1")
@pytest.mark.parametrize("dtype", some_dtypes("u1", "f2", "c8"), ids=str)
def test_they_give_numpys_values(queue, dtype):
    require(queue, dtype)
    values = special(queue, dtype)
    grid = np.meshgrid(values, values[:: 40 if dtype.kind == "c" else 1])
    x, y = (np.append(each, scattered(dtype, 500, n)) for n, each in enumerate(grid))
    calls = {name: rest for name, (kinds, *rest) in CALLS.items() if dtype.kind in kinds}
    results, found = all_at_once(queue, [call for _, call in calls.values()], x, y), []
    for (name, (ulps, call)), ours in zip(calls.items(), results, strict=True):
        with np.errstate(all="ignore"):
            theirs = call(np, x, y)
            if "round to" in name and dtype.kind in "fc" and not divides_exactly(queue, dtype):
                ulps = 3
            mask = wrong(ours, theirs, ulps, signed_zeros="clip" not in name)
        found += report(name, mask, ours, theirs, x, y)
    assert not found, "\n".join(found)


@pytest.mark.parametrize("dtype", some_dtypes("i1", "u8", kinds="iu"), ids=str)
def test_integers_are_rounded_exactly(queue, dtype):
    values = np.append(special(queue, dtype), np.array([5, 15, 25, 50, -15, -25]).astype(dtype))
    for decimals in (-1, -2, -18, -19, -20, -400):
        exact = [round(int(each), decimals) % 2**64 for each in values]
        ours = xp.round(xp.asarray(values, device=queue), decimals)
        assert_same(ours, np.array(exact, "u8").astype(dtype))


def test_each_is_one_launch(queue, monkeypatch):
    x, launches, launch = on_device(queue, [1.5, -2], "f4"), [], ComputeKernel.launch
    monkeypatch.setattr(ComputeKernel, "launch", lambda *given: launches.append(launch(*given)))
    for call in (
        lambda on, x: on.clip(x, -1, 1),
        lambda on, x: on.round(x, -1),
        lambda on, x: on.divmod(x, 2),
        lambda on, x: on.isclose(x, 1.5, equal_nan=True),
        lambda on, x: on.angle(x, deg=True),
    ):
        launches.clear()
        compare(call, (x, x.numpy()), rtol=1e-6)
        assert len(launches) == 1


def test_divmod_may_write_over_its_operands(queue):
    x, y = on_device(queue, [-7, 7], "f4"), on_device(queue, [2, -4], "f4")
    first, second = xp.divmod(x, y, out=(y, x))
    assert (first is y, second is x) == (True, True)
    assert (y.tolist(), x.tolist()) == ([-4, -2], [1, -1])
    first, second = xp.divmod(y, 3, None, x, where=[True, False])
    assert (first.tolist(), x.tolist()) == ([-2, 0], [2, -1])


def test_real_and_imag_are_views(queue):
    z = on_device(queue, [[1 + 2j, 3 + 4j]], "c8")
    z.T[::-1].imag[0] = 9
    z.real = [5, 6]
    assert z.tolist() == [[5 + 2j, 6 + 9j]]
    assert (z[0, 1].imag.item(), xp.real(z[:0]).shape) == (9, (0, 2))
    x = z.real
    assert x.real is x
    assert_same(x.imag, np.zeros((1, 2), "f4"))
    with pytest.raises(ValueError, match="read-only|broadcast"):
        x.imag[...] = 1


def test_the_parts_of_an_expression_act_as_views(queue):
    def work(z):
        own = z + 1
        real, imag = own.real, own.imag
        real *= 2
        own += 1j
        return own, +imag

    z = np.array([1 + 2j, -3j], "c8")
    assert_same(xp.fuse(work)(xp.asarray(z, device=queue)), work(z))


def test_nan_to_num_without_a_copy_changes_the_array(queue):
    x = on_device(queue, [np.nan, 1], "f4")
    assert xp.nan_to_num(x, copy=False) is x
    assert x.tolist() == [0, 1]
    with pytest.raises(ValueError, match="copy"):
        xp.nan_to_num([np.nan], copy=False)
    with pytest.raises(TypeError, match="real"):
        xp.nan_to_num(x, nan=1j)


def test_allclose_and_array_equal_give_bools(queue):
    x, y = on_device(queue, [1, np.nan], "f4"), on_device(queue, [1 + 1e-6, np.nan], "f4")
    assert xp.allclose(x, y) is False
    assert xp.allclose(x[:1], y[:1]) is xp.allclose(x[:0], y[:0]) is True
    assert xp.array_equal(x, x, equal_nan=True) is True
    assert xp.array_equal(x, y[:1]) is xp.array_equal(x[0], x[:1]) is False
    assert xp.array_equal(x[:1], y[:1]) is False
    assert_same(xp.fuse(lambda x, y: xp.allclose(x, y, equal_nan=True))(x, y), np.True_)
    with pytest.raises(ValueError, match="broadcast"):
        xp.allclose(x, [1, 2, 3])


@pytest.mark.sample
def test_a_little_of_each_kind_of_function(queue):
    def work(on, z, n, h):
        return on.arcsin(z) + on.tanh(z) ** z, on.round(n // 2, -1), on.clip(h * h, 0, 2)

    given = np.array([0.5 + 1j, -2j], "c8"), np.array([-70, 99], "i2"), np.array([0.1, 3], "f2")
    ours = xp.fuse(work)(xp, *(xp.asarray(each, device=queue) for each in given))
    assert_same(ours, work(np, *given), rtol=1e-5)
