"""Quantiles, histograms and convolutions."""

import numpy as np
import pytest

import clobj.numpy as xp
from clobj.numpy._quantiles import PLACES

from .support import (
    LONG_RUN,
    assert_same,
    compare,
    draw_view,
    require,
    seeded,
    shapes,
    small_values,
    some_dtypes,
    st,
)
from .test_sets import NUMPY_2, coarse_values, pairs


def tolerances(dtype):
    return dict.fromkeys(("rtol", "atol"), 4e-3 if dtype == "f2" else 2e-6)


@NUMPY_2
@pytest.mark.parametrize("dtype", some_dtypes("float32"), ids=str)
@seeded(15)
def test_medians_and_quantiles(queue, dtype, data):
    require(queue, dtype)
    pair = draw_view(
        data, queue, data.draw(shapes(1, 3 if LONG_RUN else 2, 1)), dtype, coarse_values
    )
    axis = data.draw(st.sampled_from([None, 0, -1, (0, -1)]))
    options = {"axis": axis, "keepdims": data.draw(st.booleans())}
    prefix, q = (
        data.draw(st.sampled_from(["", "nan"] if LONG_RUN else [""])),
        data.draw(st.sampled_from([0.3, [0.0, 0.5, 1.0]])),
    )
    compare(lambda ns, x: getattr(ns, f"{prefix}median")(x, **options), pair, **tolerances(dtype))
    if not (
        prefix and np.isnan(pair[1]).any() and isinstance(q, list)
    ):  # NumPy's dtype is the first row's
        compare(
            lambda ns, x: getattr(ns, f"{prefix}quantile")(x, q, **options),
            pair,
            **tolerances(dtype),
        )


@NUMPY_2
@pytest.mark.parametrize("method", PLACES)
def test_each_method_of_quantiles(queue, method):
    (pair,) = pairs(queue, np.float32([[5, 1, 9, 2, 7, 3, 20, 4], [1, np.nan, 4, 2, 8, 16, 3, 0]]))
    q = np.arange(17) * 6.25
    for name in ("percentile", "nanpercentile")[: 1 + (method == "linear" or bool(LONG_RUN))]:
        compare(lambda ns, x: getattr(ns, name)(x, q, 1, method=method), pair, rtol=1e-6)  # noqa: B023


def test_quantiles_at_the_edges(queue):
    (pair,) = pairs(queue, np.float32([1, 3e38, np.inf]))
    assert xp.median(pair[0]).item() == xp.quantile(pair[0], 0.5).item() == pair[1][1]
    assert np.isnan([xp.median(pair[0][:0]).item(), xp.quantile(pair[0][:0], 0.5).item()]).all()
    out = xp.zeros((), "f4", device=queue)
    assert np.median(pair[0][:1], out=out) is out
    assert out.item() == 1
    for q, method in ((1.5, "linear"), (np.nan, "linear"), (0.5, "best")):
        compare(lambda ns, x: ns.quantile(x, q, method=method), pair)  # noqa: B023


@pytest.mark.parametrize("dtype", some_dtypes("int64", kinds="biu"), ids=str)
def test_bincount(queue, dtype):
    for size, top, least in ((0, 1, 3), (9, 4, 7), (70_000, 100, 0), (999, 127, 256)):
        host = np.random.default_rng(size).integers(0, top, size).astype(dtype)
        given = pairs(queue, host, small_values(size, "f4", 0))
        compare(lambda ns, x, w: ns.bincount(x[::-1], minlength=least), *given)  # noqa: B023
        if size:
            compare(lambda ns, x, w: ns.bincount(x, w, least), *given)  # noqa: B023


def test_a_bins_weights_are_added_apart_from_the_others_and_alike_on_every_run(queue):
    chance = np.random.default_rng(0)
    bins, weights = chance.integers(0, 5, 40_000), chance.random(40_000, "f4")
    weights[bins == 0], weights[bins == 2] = 1e30, np.nan
    x, w = (xp.asarray(each, device=queue) for each in (bins, weights))
    first = xp.bincount(x, w)
    assert_same(first, np.bincount(bins, weights), rtol=1e-5)
    assert first.numpy().tobytes() == xp.bincount(x, w).numpy().tobytes()


def test_bincount_refuses_what_numpy_does(queue):
    (pair,) = pairs(queue, np.array([2, 1, -1]))
    compare(lambda ns, x: ns.bincount(x), pair)
    compare(lambda ns, x: ns.bincount(x[None, :2]), pair)
    compare(lambda ns, x: ns.bincount(x[:2].view("f4")), pair)
    compare(lambda ns, x: ns.bincount(x[:2], x), pair)
    compare(lambda ns, x: ns.bincount(x[:2], minlength=-1), pair)


@pytest.mark.sample
@pytest.mark.parametrize("dtype", some_dtypes("float32", kinds="iuf"), ids=str)
def test_histogram(queue, dtype):
    require(queue, dtype)
    given = pairs(queue, *(small_values((7, 9), dtype, seed) for seed in (0, 1)))
    for bins, limits in ((8, None), (4, (-1, 1)), (np.float32([-1, 0, 0, 0.5, 2]), None)):
        compare(lambda ns, x, w: ns.histogram(x, bins, limits), *given)  # noqa: B023
        compare(lambda ns, x, w: ns.histogram(x, bins, limits, weights=w), *given)  # noqa: B023


def test_histogram_with_nans_a_density_and_bad_bins(queue):
    (pair,) = pairs(queue, np.float32([0, 1, 1, 2, np.inf, np.nan]))
    compare(lambda ns, x: ns.histogram(x, 4, (0, 2), density=True), pair, rtol=1e-6)
    compare(lambda ns, x: ns.histogram(x[:0]), pair)
    compare(lambda ns, x: ns.histogram(x, x[:4]), pair)
    for bins, limits in ((4, None), (0, (0, 1)), (2.5, (0, 1)), ([1, 0], None), (2, (1, 0))):
        compare(lambda ns, x: ns.histogram(x, bins, limits), pair)  # noqa: B023


@pytest.mark.parametrize("dtype", some_dtypes("float32"), ids=str)
@seeded(15)
def test_convolve(queue, dtype, data):
    require(queue, dtype)
    given = [draw_view(data, queue, (data.draw(st.integers(0, 70)),), dtype) for _ in range(2)]
    mode = data.draw(st.sampled_from(["full", "same", "valid", "other"]))
    compare(lambda ns, a, v: ns.convolve(a, v, mode), *given, atol=1e-9)


def test_convolve_multiplies_nothing_beyond_the_ends(queue):
    given = pairs(queue, np.float32([1, 2, 3]), np.float32([np.inf, 1]))
    compare(lambda ns, a, v: ns.convolve(a, v), *given)


def test_convolve_of_two_long_arrays(queue):
    given = pairs(queue, *(small_values(size, "f4", size) for size in (100_000, 100_040)))
    compare(lambda ns, a, v: ns.convolve(a, v, "valid"), *given)
