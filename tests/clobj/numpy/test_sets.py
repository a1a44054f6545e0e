"""The unique functions, and searches in sorted arrays."""

import numpy as np
import pytest

import clobj.numpy as xp

from .support import (
    LONG_RUN,
    assert_same,
    compare,
    draw_view,
    has_fp64,
    only_in_a_long_run,
    oracle_is_numpy,
    require,
    seeded,
    shapes,
    small_values,
    some_dtypes,
    st,
)
from .test_sorting import any_values

NUMPY_2 = oracle_is_numpy("2.3")


def pairs(queue, *hosts):
    return [(xp.asarray(host, device=queue), np.asarray(host)) for host in hosts]


def coarse_values(shape, dtype, seed):
    """With NaNs, but none so small that a device might take it for 0."""
    values = small_values(shape, dtype, seed)
    if values.dtype.kind in "fc":
        values[values.real == 1] = np.nan
    return values


@NUMPY_2
@pytest.mark.parametrize("dtype", some_dtypes("float32"), ids=str)
@seeded(15)
def test_unique(queue, dtype, data):
    require(queue, dtype)
    axis, equal_nan = (
        data.draw(st.sampled_from([None, None, 0, -1] if LONG_RUN else [None])),
        data.draw(st.booleans()),
    )
    pair = draw_view(data, queue, data.draw(shapes(max_dims=2, max_side=7)), dtype, coarse_values)
    if axis is not None and pair[1].ndim > 1 and np.isnan(pair[1]).any():
        axis = None  # NumPy's order of such slices is not defined
    compare(lambda ns, x: ns.unique(x, True, True, True, axis, equal_nan=equal_nan), pair)


def test_unique_rows(queue):
    (pair,) = pairs(queue, np.array([[1, 0], [0, 2], [1, 0], [0, 1]], "f4"))
    compare(lambda ns, x: ns.unique(x, return_counts=True, axis=0), pair)


def test_unique_merges_nans_but_the_standards_functions_do_not(queue):
    x = xp.asarray([np.nan, -0.0, 2, np.nan, 0.0, 2], "f4", device=queue)
    assert_same(
        xp.unique(x, return_counts=True), [np.float32([-0.0, 2, np.nan]), np.int64([2, 2, 2])]
    )
    values = np.float32([-0.0, 2, np.nan, np.nan])
    inverse, counts = np.int64([2, 0, 1, 3, 0, 1]), np.int64([2, 2, 1, 1])
    found = xp.unique_all(x)
    assert_same(
        [found.values, found.indices, found.inverse_indices, found.counts],
        [values, np.int64([1, 2, 0, 3]), inverse, counts],
    )
    assert_same(xp.unique_counts(x), [values, counts])
    assert_same(xp.unique_inverse(x), [values, inverse])
    assert_same(xp.unique_values(x), values)


@pytest.mark.parametrize("dtype", some_dtypes("float32"), ids=str)
@seeded(15)
def test_searchsorted_and_isin(queue, dtype, data):
    require(queue, dtype)
    known = draw_view(data, queue, (data.draw(st.integers(0, 20)),), dtype, coarse_values)
    values = draw_view(data, queue, data.draw(shapes(max_dims=2)), dtype, coarse_values)
    side, invert = data.draw(st.sampled_from(["left", "right"])), data.draw(st.booleans())
    compare(lambda ns, a, v: ns.sort(a).searchsorted(v, side), known, values)
    compare(lambda ns, a, v: ns.isin(v, a, invert=invert), known, values)


def test_searchsorted_of_complex_numbers_with_nans(queue):
    (pair,) = pairs(queue, np.sort(any_values(60, "c8")))
    for side in ("left", "right"):
        compare(lambda ns, x: ns.searchsorted(x[1:], x, side=side), pair)  # noqa: B023


def test_searchsorted_with_a_sorter_and_with_bad_arguments(queue):
    (pair,) = pairs(queue, np.float32([3, 1, 2]))
    for sorter in ([1, 2, 0], [1, 3, 0], [1, 2], [1.0, 2.0, 0.0]):
        compare(lambda ns, x: ns.searchsorted(x, x, sorter=sorter), pair)  # noqa: B023
    compare(lambda ns, x: ns.searchsorted(x[None], x), pair)
    compare(lambda ns, x: ns.searchsorted(x, x, side="middle"), pair)


def test_a_python_number_is_searched_for_in_the_arrays_dtype_if_it_fits(queue):
    assert xp.searchsorted(xp.asarray([0.1], "f4", device=queue), 0.1, side="right").item() == 1
    x = xp.asarray([1, 200], "u1", device=queue)
    assert [xp.searchsorted(x, each).item() for each in (-1, 257)] == [0, 2]


@only_in_a_long_run
def test_isin_is_exact_between_signed_and_unsigned(queue):
    signed = xp.asarray([-1, 2**62 + 1, 5], "i8", device=queue)
    unsigned = xp.asarray([2**64 - 1, 2**62, 5], "u8", device=queue)
    assert xp.isin(signed, unsigned).tolist() == [False, False, True]
    assert xp.isin(unsigned, signed).tolist() == [False, False, True]


@pytest.mark.parametrize("dtype", some_dtypes("float32"), ids=str)
def test_interp(queue, dtype):
    require(queue, dtype)
    at = np.float32([[-5, -1, -0.5, 0, 0.25], [1, 2.5, 4, 9, np.nan]])
    given = pairs(queue, at, np.float32([-1, 0, 1, 1, 4]), small_values(5, dtype, 1))
    rtol = 1e-14 if has_fp64(queue) else 1e-6
    for options in ({}, {"left": 7.0, "right": -7.0}, {"period": 0}):
        compare(lambda ns, *x: ns.interp(*x, **options), *given, rtol=rtol)  # noqa: B023
    for part in (slice(1), slice(0), slice(1, None)):
        compare(lambda ns, x, xs, ys: ns.interp(x, xs[part], ys[part]), *given, rtol=rtol)  # noqa: B023
    compare(lambda ns, x, xs, ys: ns.interp(x, xs[1:], ys), *given)
    compare(lambda ns, x, xs, ys: ns.interp(x[0], xs[:3], ys[:3], period=2.5), *given, atol=1e-6)
