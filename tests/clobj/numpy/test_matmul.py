"""The matrix product, on the kernels for CPUs and those for GPUs."""

import numpy as np
import pytest

import clobj
import clobj.numpy as xp
from clobj._compute import matmul, tiles, walk
from clobj._compute.device import device_of

from .reads import bytes_read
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
    usable,
)


def pair(queue, shape, dtype="f4", seed=0):
    host = small_values(shape, dtype, seed)
    return xp.asarray(host, device=queue), host


def product(namespace, a, b):
    return namespace.matmul(a, b)


def check(queue, left, right, dtype="f4"):
    compare(product, pair(queue, left, dtype), pair(queue, right, dtype, 1))


def around(*sizes):
    steps = (-1, 0, 1, 4) if LONG_RUN else (-1, 0, 1)
    return sorted({size + step for size in sizes for step in steps})


@pytest.mark.parametrize("dtype", some_dtypes("f4", kinds="fc"))
def test_sizes_around_each_tile_and_block(each_queue, dtype):
    require(each_queue, dtype)
    sides, lengths = around(6, 16, 32, 64, 128, 192, 256), around(8, 16, 128, 256, 512)
    cases = [(side, 20, 132) for side in sides] + [(132, 20, side) for side in sides]
    cases += [(side, length, side) for length in lengths for side in (33, 128)]
    for rows, length, columns in cases:
        a, b = (
            pair(each_queue, (rows, length), dtype),
            pair(each_queue, (length, columns), dtype, 1),
        )
        compare(product, a, b)
        compare(lambda _, a, b: b.T @ a.T, a, b)


@seeded(25)
def test_any_views_are_batched_and_broadcast(each_queue, data):
    dtype = data.draw(st.sampled_from(usable(each_queue, some_dtypes("f4", "c8"))))
    rows, length, columns = (data.draw(st.sampled_from([2, 9, 20, 37])) for _ in range(3))
    batch, views = data.draw(shapes(min_side=1, max_side=3)), []
    for matrix in ((rows, length), (length, columns)):
        own = [data.draw(st.sampled_from([n, n, 1])) for n in batch[data.draw(st.integers(0, 2)) :]]
        views.append(draw_view(data, each_queue, (*own, *matrix), dtype))
    compare(product, *views)


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((70,), (70,)), ((5, 70), (70,)), ((70,), (70, 5)), ((2, 5, 7), (7,)), ((7,), (2, 7, 5)),
        ((9, 1), (1, 20)), ((4, 1, 20), (20, 30)), ((50, 3, 3), (50, 3, 3)), ((3, 0), (0, 4)),
        ((0, 3), (3, 4)), ((0, 9, 9), (9, 9)), ((0, 9, 9), (0, 9, 9)), ((0,), (0,)),
        ((), (3,)), ((3,), ()), ((3,), (1,)), ((2, 3), (4, 2)), ((2, 3, 3), (4, 3, 3)),
    ],
)  # fmt: skip
def test_vectors_and_empty_and_wrong_shapes(queue, left, right):
    check(queue, left, right)


def test_more_batch_axes_than_the_kernel_has_room_for(queue):
    check(queue, (2, 1) * 5 + (9, 2), (1, 2) * 5 + (2, 9))


def any_bits(shape, dtype, seed):
    if dtype.kind not in "iu":
        return small_values(shape, dtype, seed)
    limits = np.iinfo(dtype)
    return np.random.default_rng(seed).integers(limits.min, limits.max, shape, dtype, endpoint=True)


@pytest.mark.parametrize("dtype", some_dtypes("?", "i1", "f2"))
def test_each_dtype_and_that_integers_wrap_around(each_queue, dtype):
    require(each_queue, dtype)
    hosts = any_bits((12, 3), dtype, 0), any_bits((3, 35), dtype, 1)
    a, b = ((xp.asarray(host, device=each_queue), host) for host in hosts)
    compare(product, a, b)
    if LONG_RUN or dtype.kind == "b":
        compare(lambda _, a, b: a[0] @ b, a, b)


def test_many_true_products_do_not_wrap_around_to_false(queue):
    x = xp.asarray(np.ones((9, 256), bool), device=queue)
    assert (x @ x.T).numpy().all()


def test_operands_are_promoted_and_uploaded(queue):
    a, b = pair(queue, (9, 4), "i1"), pair(queue, (4, 9))
    compare(product, a, b)
    assert_same(a[1] @ b[0], a[1] @ b[1])
    assert_same(np.matmul(a[0], b[1]), a[1] @ b[1])
    compare(lambda namespace, a: namespace.matmul(a, a.T, dtype="f4"), a)
    compare(lambda namespace, b: namespace.matmul(b, b.T, dtype="i4"), b)
    with pytest.raises(TypeError, match="cannot compute"):
        xp.matmul(xp.asarray(np.zeros((2, 2), "M8[s]"), device=queue), b[0])


def test_a_nan_or_an_infinity_reaches_only_its_own_row_and_column(each_queue):
    host = np.ones((35, 35), "f4")
    host[34, 3], host[2, 34], host[0, 0] = np.nan, np.inf, -np.inf
    compare(lambda _, x: x[1:] @ x[:, 1:], (xp.asarray(host, device=each_queue), host))


def test_a_small_result_with_a_long_inner_axis(each_queue):
    for shape in ((40_001, 3), (20_001, 12), (2, 700, 12)):
        compare(lambda _, x: x.swapaxes(-1, -2) @ x, pair(each_queue, shape))


def test_a_long_sum_is_not_rounded_away(queue):
    tenths = xp.asarray(np.float32(0.1), device=queue).broadcast_to((2, 2**22))
    np.testing.assert_allclose((tenths @ tenths.T).numpy(), 2**22 / 100, rtol=1e-4)


@pytest.mark.parametrize(
    "target",
    [lambda x: x[0], lambda x: x[1], lambda x: x[2], lambda x: x[0].T, lambda x: x[:, 0][:, ::-1]],
)
def test_out_may_be_any_view_even_of_an_operand(queue, target):
    def call(namespace, x):
        out = target(x)
        assert namespace.matmul(x[1], x[2], out=out) is out
        return x

    compare(call, pair(queue, (40, 40, 40)))


def test_in_place_and_into_another_dtype(each_queue):
    def call(namespace, x, wide):
        x @= x
        return x, namespace.matmul(x, namespace.sign(x), out=wide)

    compare(call, pair(each_queue, (40, 40)), pair(each_queue, (40, 40), "c8"))


def test_a_bad_out_is_refused_and_left_alone(queue):
    (x, host), (whole, _) = pair(queue, (9, 9)), pair(queue, (9, 9), "i4")
    with pytest.raises(ValueError, match="shape"):
        x @= x[:, :4]
    with pytest.raises(TypeError, match="same_kind"):
        xp.matmul(x, x, out=whole)
    with pytest.raises(TypeError, match="on a device"):
        xp.matmul(x, x, out=host)
    with pytest.raises(ValueError, match="broadcast"):
        xp.matmul(x, x, out=x[0].broadcast_to((9, 9)))
    assert_same(x, host)


def test_operands_on_two_queues_and_unaligned_ones(queue):
    (x, host), other = pair(queue, (9, 9)), clobj.Queue(queue.context)
    packed = np.zeros((9, 9), [("flag", "u1"), ("value", "f4")])
    packed["value"] = host
    result = x @ xp.asarray(packed, device=other)["value"]
    assert result.queue is queue
    assert_same(result, host @ host)


def test_new_sizes_read_nothing_and_build_nothing(queue):
    x, _ = pair(queue, (30, 30))
    x @ x
    built = len(device_of(queue).kernels)
    with bytes_read() as sizes:
        for n in range(10, 30):
            x[:n].T @ x[:n, ::-1]
    assert (sizes, len(device_of(queue).kernels)) == ([], built)


def test_long_indices(each_queue, monkeypatch):
    monkeypatch.setattr(walk, "LARGEST_INT_INDEX", 0)
    monkeypatch.setattr(device_of(each_queue), "plans", {})
    check(each_queue, (2, 1, 35, 20), (3, 20, 33))


def test_a_device_with_small_groups_uses_a_reduction(queue_with_gpu_kernels, monkeypatch):
    monkeypatch.setattr(tiles.Tile, "items_on_a_gpu", 2**20)
    monkeypatch.setattr(device_of(queue_with_gpu_kernels), "plans", {})
    assert matmul.best_tile(queue_with_gpu_kernels, np.dtype("f4"), 1, (40, 40, 40)) is None
    check(queue_with_gpu_kernels, (40, 40), (40, 40))


@pytest.mark.sample
def test_each_tile_stays_within_its_arrays(each_queue, monkeypatch):
    monkeypatch.setattr(device_of(each_queue), "compute_units", 1)  # so that one large tile will do
    monkeypatch.setattr(device_of(each_queue), "plans", {})
    for rows, length, columns in ((36, 20, 36), (33, 3, 35), (128, 16, 101)):
        a, b = pair(each_queue, (rows, length)), pair(each_queue, (length, columns))
        compare(product, a, b)
        compare(lambda _, a, b: b.T @ a.T, a, b)


@pytest.mark.sample
@pytest.mark.parametrize("dtype", ["f8", "c16"])
def test_so_does_a_tile_of_wider_elements(each_queue, dtype):
    require(each_queue, dtype)
    a, b = pair(each_queue, (36, 20), dtype), pair(each_queue, (20, 35), dtype)
    compare(product, a, b)
    compare(lambda _, a, b: b.T @ a.T, a, b)
