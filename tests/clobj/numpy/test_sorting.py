"""sort and argsort, in each shape of their kernels."""

import numpy as np
import pytest

import clobj.numpy as xp
from clobj._compute import sort as engine
from clobj._compute.device import device_of

from .support import (
    LONG_RUN,
    assert_same,
    compare,
    draw_view,
    only_in_a_long_run,
    require,
    seeded,
    shapes,
    some_dtypes,
    st,
)

SPECIAL = [0.0, -0.0, np.nan, -np.nan, np.inf, -np.inf, 1.0, -1.0]


def any_values(shape, dtype, seed=0):
    """Of all bit patterns, with many repeats, and with every special float."""
    chance, dtype, size = np.random.default_rng(seed), np.dtype(dtype), int(np.prod(shape))
    if dtype.kind == "b":
        return chance.random(shape) < 0.5
    if dtype.kind == "c":
        return chance.choice(SPECIAL, 2 * size).view(complex).astype(dtype).reshape(shape)
    pool = np.frombuffer(chance.bytes((size // 3 + 8) * dtype.itemsize), dtype).copy()
    if dtype.kind == "f":
        pool[:8] = SPECIAL
    else:
        pool[:3] = np.iinfo(dtype).min, np.iinfo(dtype).max, 0
    return np.where(
        chance.random(size) < 0.2, *(chance.choice(x, size) for x in (pool[:8], pool))
    ).reshape(shape)


def stable_order(host, axis=-1, descending=False):
    with np.errstate(invalid="ignore"):
        keys = host if not descending else -host if host.dtype.kind in "fc" else ~host
    return np.argsort(keys, axis, kind="stable")


def check(queue, host, descending=False, with_sort=False):
    ours, order = xp.asarray(host, device=queue), stable_order(host, -1, descending)
    assert_same(xp.argsort(ours, descending=descending), order)
    if with_sort:  # to the bit
        found = xp.sort(ours, descending=descending).numpy()
        assert found.tobytes() == np.take_along_axis(host, order, -1).tobytes()


def capacity(queue, name, dtype, has_indices):
    dtype = np.dtype(dtype)
    variant = engine.Variant(name, dtype.itemsize, dtype.kind == "f", has_indices)
    return engine.kernel_for(queue, variant).capacity


@pytest.mark.parametrize("dtype", some_dtypes("float32", kinds="biuf"), ids=str)
def test_lengths_around_each_tiles_size(each_queue, dtype):
    require(each_queue, dtype)
    tile, part = (
        capacity(each_queue, name, dtype, True) for name in ("sort_rows", "move_by_digit")
    )
    compared = engine.COMPARED_PER_BYTE * dtype.itemsize
    for size in {2, compared, 256, tile // 2, tile, part, 2 * part}:
        for length in (size - 1, size, size + 1):
            check(each_queue, any_values((2, length), dtype, length), descending=length % 2)


@pytest.mark.parametrize("dtype", some_dtypes("float16", kinds="biuf"), ids=str)
def test_values_alone_around_each_tiles_size(each_queue, dtype):
    require(each_queue, dtype)
    tile, part = (
        capacity(each_queue, name, dtype, False) for name in ("sort_rows", "move_by_digit")
    )
    for length in {size + step for size in (tile, part, 2 * part) for step in (-1, 0, 1)}:
        host, descending = any_values(length + 1, dtype, length), length % 2
        found = xp.sort(xp.asarray(host, device=each_queue)[1:], descending=descending)
        assert found.numpy().tobytes() == host[1:][stable_order(host[1:], 0, descending)].tobytes()


@pytest.mark.parametrize("length", [1, 2, 3, 17, 100, 1000])
def test_many_rows_that_share_tiles(each_queue, length):
    is_cpu = device_of(each_queue).is_cpu
    share = (engine.CPU_RUN if is_cpu else capacity(each_queue, "sort_rows", "f4", True)) // length
    for rows in (share, 2 * share + 1, 2 * share + 3):
        check(each_queue, any_values((rows, length), "f4", rows), descending=rows == share)


@only_in_a_long_run
def test_counts_in_64_bits(queue, monkeypatch):
    monkeypatch.setattr(engine, "MOST_COUNTED_IN_32_BITS", 0)
    check(queue, any_values((2, engine.CPU_PART + 1), "u1"))


@pytest.mark.sample
def test_a_short_and_a_long_row(queue):
    for shape in ((5, 7), capacity(queue, "sort_rows", "u1", True) + 1):
        check(queue, any_values(shape, "u1"), descending=True)


@pytest.mark.parametrize("dtype", some_dtypes("float32"), ids=str)
@seeded(15)
def test_any_view_along_any_axis(queue, dtype, data):
    require(queue, dtype)
    pair = draw_view(data, queue, data.draw(shapes()), dtype, any_values)
    axis = data.draw(st.none() | st.integers(-3, 2))
    compare(lambda ns, x: ns.sort(x, axis, kind="stable"), pair)
    compare(lambda ns, x: x.argsort(axis, kind="stable"), pair)


@pytest.mark.parametrize("dtype", some_dtypes("int8", "int64", "complex64"), ids=str)
@pytest.mark.parametrize("descending", [False, True])
def test_each_kind_of_dtype(queue, dtype, descending):
    require(queue, dtype)
    for length in (9, 300):
        check(
            queue,
            any_values((3, length), dtype),
            descending,
            with_sort=dtype.kind == "c" or bool(LONG_RUN),
        )


def test_negative_floats_are_in_order(queue):
    values = [-np.inf, -3e38, -2.5, -1.0, -1e-45, 0.0, 1e-45, 1.0, np.inf]
    host = np.array(values, "f4")
    assert_same(xp.sort(xp.asarray(host[[3, 8, 0, 5, 2, 7, 4, 1, 6]], device=queue)), host)


@pytest.mark.parametrize("axis", [-1, 0, None])
@pytest.mark.parametrize("kth", [1, -3, [0, 2], 3, 12, 1.0, [[1]]], ids=str)
def test_a_partition_has_the_chosen_elements_in_their_sorted_places(queue, kth, axis):
    host = np.random.default_rng(0).permutation(12).astype("f4").reshape(3, 4)
    pair, along = (xp.asarray(host, device=queue), host), axis or 0

    def by_indices(ns, x):
        return ns.take_along_axis(x, ns.argpartition(x, kth, axis), axis)

    compare(lambda ns, x: ns.take(ns.partition(x, kth, axis), kth, along), pair)
    compare(lambda ns, x: ns.take(by_indices(ns, x), kth, along), pair)


def test_argsort_keeps_the_order_of_signed_zeros(each_queue):
    x = xp.asarray([0.0, -0.0, -1.0, -0.0, 0.0], "f4", device=each_queue)
    assert xp.argsort(x).tolist() == [2, 0, 1, 3, 4]


def test_descending_is_stable_too(each_queue):
    x = xp.asarray([1.0, 2.0, -0.0, 1.0, 0.0, 2.0], "f4", device=each_queue)
    assert xp.argsort(x, descending=True, stable=True).tolist() == [1, 5, 0, 3, 2, 4]


def test_nans_of_either_sign_sort_last(queue):
    x = xp.asarray([-np.nan, np.inf, np.nan, -np.inf], "f2", device=queue)
    assert_same(xp.sort(x), np.array([-np.inf, np.inf, np.nan, np.nan], "f2"))
    assert_same(xp.sort(x, descending=True), np.array([np.inf, -np.inf, np.nan, np.nan], "f2"))


def test_the_method_sorts_a_view_in_place(queue):
    host = any_values((4, 6), "f4")
    x = xp.asarray(host, device=queue)
    assert x[:, ::-2].sort(axis=0) is host[:, ::-2].sort(axis=0, kind="stable")
    assert_same(x, host)
    assert_same(np.sort(x), np.sort(host, kind="stable"))
    with pytest.raises(ValueError, match="read-only|broadcast"):
        x.broadcast_to((2, 4, 6)).sort()


def test_bad_arguments(queue):
    pair = xp.zeros(3, "f4", device=queue), np.zeros(3, "f4")
    compare(lambda ns, x: ns.sort(x, kind="bubble"), pair)
    compare(lambda ns, x: ns.argsort(x, kind=1), pair)
    compare(lambda ns, x: x.sort(axis=None), pair)
    with pytest.raises(TypeError, match="cannot compute with"):
        xp.sort(pair[0].view("S4"))
