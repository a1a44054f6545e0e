"""Reductions and running totals give what NumPy gives."""

import numpy as np
import pytest

import clobj.numpy as xp
from clobj._base.wrapper import unwrap
from clobj._compute import arrays

from ...drivers import cannot_run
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

# Each with the dtype that the usual run tries.
REDUCTIONS = {
    "sum": "f4", "prod": "i1", "max": "f4", "min": "c8", "ptp": "i1", "mean": "f2", "var": "f4",
    "std": "c8", "all": "f4", "any": "?", "count_nonzero": "c8", "argmax": "f4", "argmin": "u8",
    "nansum": "f4", "nanprod": "c8", "nanmean": "f4", "nanvar": None, "nanstd": "f4",
    "nanmax": "f4", "nanmin": "c8", "nanargmax": "f4", "nanargmin": None,
}  # fmt: skip
SCANS = {"cumsum": "f4", "cumprod": "i1", "nancumsum": "c8", "nancumprod": "f4"}
# The others differ from these only in an expression, so the usual run gives them one kernel shape.
ON_BOTH_SHAPES = ("sum", "max", "argmax", "cumsum")


def cases(table):
    return [
        pytest.param(name, dtype, id=f"{name}-{dtype}")
        for name, usual in table.items()
        for dtype in some_dtypes(*[usual] * bool(usual))
    ]


def values_for(name):
    def values(shape, dtype, seed):
        host, chance = small_values(shape, dtype, seed), np.random.default_rng(seed)
        if host.dtype.kind in "fc":
            if "prod" in name:  # so that none is rounded or overflows
                host[...] = np.where(abs(host) > 0.25, np.sign(host.real), host.real * 8)
            if seed % 2:
                host[chance.random(shape) < 0.3] = np.nan
        return host

    return values


def draw_axis(data, ndim, several):
    one = st.integers(-ndim, ndim - 1) if ndim else st.none()
    some = st.lists(st.integers(0, ndim - 1), unique=True).map(tuple) if ndim else st.just(())
    return data.draw(st.one_of(one, some if several else one, st.sampled_from([None, None, 9])))


def tolerance(name, dtype):
    """Most results are exact. But the sign of a zero that ties, or of a sum of them, is free."""
    if name.endswith(("mean", "var", "std")):
        return dict.fromkeys(("rtol", "atol"), 1e-2 if dtype == "f2" else 1e-5)
    return {"atol": 1e-30}


@pytest.mark.parametrize(("name", "dtype"), cases(REDUCTIONS | SCANS))
@seeded(20)
def test_each_equals_numpys(queue, queue_with_gpu_kernels, name, dtype, data):
    require(queue, dtype)
    if LONG_RUN or name in ON_BOTH_SHAPES:
        queue = data.draw(st.sampled_from([queue, queue_with_gpu_kernels]))
    shape = data.draw(shapes(max_side=3 if "prod" in name or not LONG_RUN else 5))
    pair = draw_view(data, queue, shape, dtype, values_for(name))
    options = {"axis": draw_axis(data, len(shape), name in REDUCTIONS and "arg" not in name)}
    if name in REDUCTIONS:
        options["keepdims"] = data.draw(st.booleans())
    if name.endswith(("var", "std")):
        options["ddof"] = data.draw(st.sampled_from([0, 1, 1.5]))
    compare(lambda np, x: getattr(np, name)(x, **options), pair, **tolerance(name, dtype))


TAKE_WHERE = [
    name for name in REDUCTIONS if "arg" not in name and name not in ("ptp", "count_nonzero")
]


@pytest.mark.parametrize("name", TAKE_WHERE if LONG_RUN else ["max", "mean"])
@seeded(25)
def test_where_and_initial(queue, name, data):
    shape = data.draw(shapes(max_side=3))
    dtype = data.draw(st.sampled_from(["f4", "i2", "f2", "c8"] if LONG_RUN else ["f4"]))
    x = draw_view(data, queue, shape, dtype, values_for(name))
    mask = draw_view(data, queue, shape[data.draw(st.integers(0, len(shape))) :], "?")
    options = {"axis": draw_axis(data, len(shape), several=True)}
    if name.endswith(("sum", "prod", "max", "min")) and data.draw(st.integers(0, 3)):
        options["initial"] = data.draw(st.sampled_from([-1, 1, 2]))
    call = lambda np, x, mask: getattr(np, name)(x, where=mask, **options)  # noqa: E731
    compare(call, x, mask, **tolerance(name, dtype))


def test_initial_stands_for_an_empty_axis_and_bad_ones_are_refused(queue):
    empty = xp.zeros((2, 0), "f4", device=queue)
    assert xp.max(empty, axis=1, initial=-3).tolist() == [-3, -3]
    assert xp.max(empty, initial=xp.asarray(2, "f4", device=queue)).item() == 2
    with pytest.raises(ValueError, match="one number"):
        xp.sum(empty, initial=[1, 2])
    with pytest.raises(ValueError, match="broadcast"):
        xp.sum(empty, where=np.ones((3, 2, 0), bool))
    with pytest.raises(ValueError, match="initial="):
        xp.max(empty, axis=0, where=False)


@pytest.mark.parametrize("name", ["sum", "max", "var", "argmax", "nansum", "cumsum"])
def test_out_may_be_any_view_even_of_the_input(queue, name):
    host = small_values((4, 4), "f4", 1)
    expected, x = getattr(np, name)(host, axis=0), xp.asarray(host, device=queue)
    out = (
        xp.zeros(8, "i8", device=queue)[::-2]
        if name == "argmax"
        else x.T[(0,) * (name != "cumsum")]
    )
    with pytest.raises(ValueError, match="shape"):
        getattr(xp, name)(x, axis=0, out=out[1:])
    with pytest.raises(TypeError, match="Cannot cast"):
        getattr(xp, name)(x, axis=0, out=xp.zeros(out.shape, bool, device=queue))
    with pytest.raises(TypeError, match="on a device"):
        getattr(xp, name)(x, axis=0, out=expected)
    assert_same(x, host)
    assert getattr(xp, name)(x, axis=0, out=out) is out
    assert_same(out, expected)


def test_a_host_operand_goes_to_the_queue_of_out(queue_with_gpu_kernels):
    out = xp.zeros(2, "f4", device=queue_with_gpu_kernels)
    assert xp.sum(np.ones((3, 2), "f4"), axis=0, out=out).tolist() == [3, 3]
    assert xp.cumsum(np.ones(2, "f4"), out=out).tolist() == [1, 2]


def test_the_standards_running_totals(queue):
    x = xp.asarray([[1, 2], [3, 4]], "f4", device=queue)
    assert xp.cumulative_sum(x, axis=-1, include_initial=True).tolist() == [[0, 1, 3], [0, 3, 7]]
    assert xp.cumulative_prod(x[0, :0], include_initial=True).tolist() == [1]
    assert xp.cumulative_sum(x[1, 1], include_initial=True).tolist() == [0, 4]
    with pytest.raises(ValueError, match="axis"):
        xp.cumulative_sum(x)


@pytest.mark.parametrize("dtype", some_dtypes("f4"))
@seeded(20)
def test_average(queue, dtype, data):
    require(queue, dtype)
    shape = data.draw(shapes(min_dims=1, min_side=1, max_side=3))
    axis, keepdims = draw_axis(data, len(shape), several=False), data.draw(st.booleans())
    own = data.draw(st.sampled_from([shape, shape[-1:], shape[:1]]))
    positive = lambda *given: abs(small_values(*given)) + np.float32(1)  # noqa: E731
    weights = data.draw(st.booleans()) and draw_view(data, queue, own, "f4", positive)
    compare(
        lambda np, x, w: np.average(x, axis, w, returned=True, keepdims=keepdims),
        draw_view(data, queue, shape, dtype),
        weights or (None, None),
        **tolerance("mean", dtype),
    )


def test_average_along_several_axes_and_with_no_weight(queue):
    host, weights = small_values((2, 3, 4), "f4", 0), np.arange(8, dtype="f4").reshape(4, 2)
    x = xp.asarray(host, device=queue)
    assert_same(
        xp.average(x, (2, 0), weights),
        (host * weights.T[:, None]).sum((0, 2)) / np.float32(28),
        1e-6,
    )
    with pytest.raises(ZeroDivisionError):
        xp.average(x, 0, np.float32([1, -1]))


def test_the_nan_functions_make_nothing_of_the_inputs_size(queue, monkeypatch):
    x, sizes, new = xp.ones(100_000, "f4", device=queue), [], arrays.new
    monkeypatch.setattr(
        arrays, "new", lambda *given: sizes.append(np.prod(given[1])) or new(*given)
    )
    found = [each(x).item() for each in (xp.nansum, xp.nanmean, xp.nanstd, xp.nanmax, xp.nanargmax)]
    assert found == [100_000, 1, 0, 1, 0]
    assert max(sizes) < 100


def test_a_slice_of_only_nans(queue):
    x = xp.asarray([[np.nan, np.nan], [np.nan, -np.inf]], "f4", device=queue)
    assert_same(xp.nanmax(x, axis=1), np.float32([np.nan, -np.inf]))
    assert_same(xp.nansum(x, axis=1), np.float32([0, -np.inf]))
    with pytest.raises(ValueError, match="All-NaN"):
        xp.nanargmax(x, axis=1)


def test_what_is_no_number_is_refused(queue):
    for function in (xp.sum, xp.nanmax, xp.cumsum, xp.argmax, xp.var, xp.any):
        with pytest.raises(TypeError, match="cannot compute"):
            function(xp.asarray([b"a"], device=queue))


def test_a_reduction_of_a_reversed_broadcast_or_fortran_ordered_view(each_queue):
    host = small_values((5, 6, 7), "f4", 2)
    for view in (
        lambda np, x: x[::-1, :, ::-2],
        lambda np, x: np.broadcast_to(x[:, :1], (3, 5, 4, 7)),
        lambda np, x: x.T,
    ):
        ours, theirs = view(xp, xp.asarray(host, device=each_queue)), view(np, host)
        for name in ON_BOTH_SHAPES:
            for axis in (None, 0, 1, -1):
                assert_same(getattr(xp, name)(ours, axis), getattr(np, name)(theirs, axis))


@pytest.mark.parametrize("shape", [(), (0,), (0, 3), (3, 0), (0, 0)])
def test_a_reduction_of_an_empty_axis_or_a_0d_array(each_queue, shape):
    pair = xp.ones(shape, "f4", device=each_queue), np.ones(shape, "f4")
    for name in ON_BOTH_SHAPES:
        for axis in (None, 0, -1):
            compare(lambda np, x: getattr(np, name)(x, axis), pair)  # noqa: B023


def test_nan_wins_max_and_argmax_and_the_first_of_equals_wins(each_queue):
    for places in ([], [0], [39_999], [16_383, 16_384], [30_000, 7_000, 7_001]):
        for special in (np.nan, 5):
            host = np.full(40_000, -np.inf, "f4")
            host[places] = special
            x = xp.asarray(host, device=each_queue)
            for view in (lambda x: x, lambda x: x[::-1], lambda x: x.reshape(200, 200).T):
                assert_same(view(x).max(), view(host).max())
                assert_same(view(x).argmax(), view(host).argmax())


def test_the_sign_of_zero(each_queue):
    zeros = xp.asarray([-0.0, -0.0, 0.0, -0.0], "f4", device=each_queue)
    assert_same(zeros.cumsum(), np.float32([-0.0, -0.0, 0.0, 0.0]))
    assert_same(zeros[:2].max(), np.float32(-0.0))
    assert_same(zeros[:2].sum(), np.float32(0.0))
    assert zeros.argmax().item() == 0


def test_sums_of_float16_bool_and_uint8_do_not_stall_or_wrap(queue):
    ones = np.ones(5000, "f2")
    assert_same(xp.asarray(ones, device=queue).sum(), np.float16(5000))
    assert_same(xp.asarray(ones * 100, device=queue).mean(), np.float16(100))
    assert_same(xp.asarray(ones > 0, device=queue).sum(), np.int64(5000))
    assert_same(xp.asarray([200, 200], "u1", device=queue).sum(), np.uint64(400))


def test_a_sum_of_a_hundred_million_float32s_is_accurate(each_queue):
    if unwrap(each_queue.context).quirks.cuts_loops_short:
        cannot_run("the driver is too slow")
    tenth = xp.asarray(0.1, "f4", device=each_queue)
    assert xp.broadcast_to(tenth, (10**8,)).sum().item() == pytest.approx(1e7, rel=2e-5)


@pytest.mark.parametrize(("dtype", "step"), [("f4", 8), ("f8", 1)])
def test_the_variance_of_values_near_a_hundred_million(queue, dtype, step):
    require(queue, dtype)
    host = (1e8 + step * np.tile([-1, 0, 1], 1000)).astype(dtype)
    assert xp.asarray(host, device=queue).var().item() == pytest.approx(step**2 * 2 / 3, rel=1e-3)
