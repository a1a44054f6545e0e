"""The engines are right where their work is cut up, for many axes, and with long indices."""

import numpy as np
import pytest

import clobj.numpy as xp
from clobj._base.wrapper import unwrap
from clobj._compute import elementwise, elementwise_plans, loop, reduction, scan, walk
from clobj._compute.device import device_of

from ...drivers import cannot_run
from ..support import is_platform, recording
from .support import LONG_RUN, assert_same, small_values


def around(*sizes):
    return sorted({size + step for size in sizes for step in (-1, 0, 1)})


def check(x, host, axes):
    for axis in axes:
        for name in ("sum", "argmax", "cumsum"):
            assert_same(getattr(xp, name)(x, axis), getattr(np, name)(host, axis))


def check_mask(x, host):
    assert_same(x[xp.asarray(host > 0, device=x.device)], host[host > 0])


def values(queue, shape):
    """Each sum is exact, and the largest elements are few."""
    host = small_values(shape, "f4", 0)
    host.reshape(-1)[[-1, -host.size // 3]] = 3
    return xp.asarray(host, device=queue), host


def test_lengths_around_each_tile_run_and_part(each_queue):
    group = device_of(each_queue).largest_group
    tile = group * reduction.GPU_LANES
    for size in around(
        2,
        8,
        loop.CPU_LANES,
        64,
        group,
        scan.SHORTEST_IN_TILES,
        tile,
        2 * tile,
        4 * tile,
        loop.CPU_RUN,
        2 * loop.CPU_RUN,
    ):
        x, host = values(each_queue, size)
        check(x, host, [0])
        check_mask(x, host)


def test_rows_and_columns_around_each_width_and_part(each_queue):
    long = around(
        reduction.SHORTEST_CPU_ROW,
        scan.PART_ACROSS_ROWS,
        reduction.LONGEST_CHAIN,
        reduction.WIDEST_ON_A_CPU,
        2048,
    )
    for rows in long:
        for columns in (2, *around(reduction.FEWEST_CPU_COLUMNS), 33):
            x, host = values(each_queue, (rows, columns))
            check(x, host, [0, 1])
            check(x.T.copy(), host.T, [0, 1])


@pytest.mark.parametrize("dtype", ["u1", "f4", "c16"])
def test_a_transposed_operand_around_each_tile(each_queue, dtype):
    sides = around(32, 64, 128, 257)
    for rows, columns in zip(sides, [*sides[5:], *sides[:5]], strict=True):
        a, b = small_values((2, rows, columns), dtype, 0), small_values((columns, rows), dtype, 1)
        x, y = (xp.asarray(each, device=each_queue) for each in (a, b))
        assert_same(x + y.T, a + b.T)
        assert_same(y[::-1, 1:].T + x[0, 1:], b[::-1, 1:].T + a[0, 1:])
        xp.add(x[0], x[1], out=y.T)
        assert_same(y, (a[0] + a[1]).T)


@pytest.mark.parametrize("order", [(2, 1, 0, 3), (3, 1, 2, 0), (0, 3, 2, 1), (1, 0, 3, 2)])
def test_an_operand_whose_neighbours_lie_along_any_axis(each_queue, order):
    host = small_values((25, 2, 33, 131), "f4", 0)
    other = small_values([host.shape[axis] for axis in order], "f4", 1)
    x, y = (xp.asarray(each, device=each_queue) for each in (host, other))
    assert_same(x.transpose(order) + y, host.transpose(order) + other)
    back = tuple(np.argsort(order))
    assert_same(x + y.transpose(back), host + other.transpose(back))


@pytest.mark.parametrize("dtype", ["u1", "f4"])
def test_rows_around_each_gap_between_a_work_items_lanes(each_queue, dtype):
    for rows in around(4, 8, 64, 128, 8 * 4 * elementwise_plans.WIDEST_GAP, 17 * 1024 + 256):
        for columns in (1, 3):
            host = small_values((rows + 1, columns + 1), dtype, 0)
            x = xp.asarray(host, device=each_queue)
            for each in (x, host):  # in place, which shows an element that is done twice
                each[:-1, :-1] += 1
            assert_same(x, host)


@pytest.mark.parametrize("shape", [(2, 3000), (3, 40, 129), (5, 2, 2049), (2, 1500, 3)])
def test_lanes_go_along_an_inner_axis_where_the_outer_one_is_short(each_queue, shape):
    host = small_values([length + 1 for length in shape], "f4", 0)
    x, inside = xp.asarray(host, device=each_queue), (slice(-1),) * len(shape)
    for each in (x, host):
        each[inside] += 1
    assert_same(x, host)


def test_many_short_rows_are_shared_by_fewer_work_items(each_queue, monkeypatch):
    monkeypatch.setattr(device_of(each_queue), "compute_units", 1)
    monkeypatch.setattr(device_of(each_queue), "plans", {})
    monkeypatch.setattr(unwrap(each_queue), "cached_calls", {})
    for shape in ((401, 1001), (17, 20_001), (70, 3001)):
        check(*values(each_queue, shape), [0, 1])


def test_any_byte_but_zero_is_true_in_a_mask(each_queue):
    bytes_, host = np.arange(600).astype("u1"), np.arange(600, dtype="f4")
    mask = xp.asarray(bytes_.view(bool), device=each_queue)
    assert_same(xp.asarray(host, device=each_queue)[mask], host[bytes_ != 0])
    assert int(mask.sum()) == np.count_nonzero(bytes_)


def test_broadcast_rows_that_straddle_the_lanes(each_queue):
    for shape in [(300, 3), (5, 7, 9), (3, 33, 8), (2, 3, 255), (4, 1, 257), (9, 2, 2, 17)]:
        host = small_values(shape, "f4", 0)
        x = xp.asarray(host, device=each_queue)
        for axis in range(len(shape)):
            for last in (slice(0, 1), slice(None, None, -1)):
                index = (*[slice(None)] * axis, last)
                assert_same(x + x[index], host + host[index])


def test_parts_whose_totals_need_parts_themselves(each_queue):
    for shape in ((scan.PART_ACROSS_ROWS**2 + 1, 2), (loop.CPU_RUN + 1, 3), (300 * 4096 + 1,)):
        x, host = values(each_queue, shape)
        check(x, host, [0])


@pytest.mark.parametrize("ndim", [6, 11] if LONG_RUN else [11])
def test_many_axes_that_cannot_be_merged(each_queue, ndim):
    if ndim > 9 and is_platform(each_queue.device, "rusticl"):
        cannot_run("it takes this driver minutes")
    host, order = small_values((2,) * ndim, "f4", 0), [*range(0, ndim, 2), *range(1, ndim, 2)][::-1]
    index = (slice(None, None, -1), slice(None)) * (ndim // 2)
    x, host = (each[index].transpose(order) for each in (xp.asarray(host, device=each_queue), host))
    check(x, host, [None])
    if LONG_RUN:
        check(x, host, [2])
        check_mask(x, host)
    # Here each walk has more than 3 axes, and no more than 8.
    assert_same(x.sum(tuple(range(5))), host.sum(tuple(range(5))))


def test_long_indices(each_queue, monkeypatch):
    monkeypatch.setattr(walk, "LARGEST_INT_INDEX", 0)
    monkeypatch.setattr(device_of(each_queue), "plans", {})
    x, host = values(each_queue, (70, 300))
    check(x[::-1, 1:], host[::-1, 1:], [None, 0, 1] if LONG_RUN else [None])
    if LONG_RUN:
        check_mask(x, host)
        assert_same(x[[3, -1]] + 1, host[[3, -1]] + 1)


def test_every_run_gives_the_same_bits(each_queue):
    x = xp.asarray(np.random.default_rng(0).standard_normal((300, 700), "f4"), device=each_queue)
    for function in (xp.sum, xp.cumsum):
        for axis in (None, 0, 1):
            assert len({function(x, axis).numpy().tobytes() for _ in range(5)}) == 1


@pytest.mark.sample
def test_a_sample_of_each_engine(queue):
    x, host = values(queue, (3, 700))
    check(x, host, [None, 0])
    check_mask(x, host)


ELEMENTS = {
    "bool": np.True_,
    "a float16 NaN with a payload": np.uint16(0xFD01).view("f2"),
    "-0.0": np.float32(-0.0),
    "complex64": np.complex64(1 - 2j),
    "a time": np.datetime64("2020-02-29"),
    "three bytes": np.array(b"abc"),
    "a struct": np.array((1, -2), "u2, i2"),
}


@pytest.mark.parametrize("element", ELEMENTS.values(), ids=ELEMENTS)
def test_fills_and_copies_by_a_kernel_keep_every_bit(queue, element, monkeypatch):
    monkeypatch.setattr(elementwise, "FEWEST_BYTES_FOR_CORES", 1)
    for shape, order in [((), "C"), ((3, 301), "C"), ((3, 301), "F"), ((0, 2), "C")]:
        full = xp.full(shape, element, order=order, device=queue)
        host = np.full(shape, element, order=order)
        assert full.numpy().tobytes() == full.copy().numpy().tobytes() == host.tobytes()
        assert not any(xp.zeros_like(full, order=order).numpy().tobytes())


def test_a_large_fill_with_a_dtype_that_is_an_array_stays_in_its_buffer(queue):
    shape = (elementwise.FEWEST_BYTES_FOR_CORES // 8, 2)
    assert_same(xp.full(shape, 1.5, "2f4", device=queue), np.full(shape, 1.5, "f4"))


@pytest.mark.parametrize("step", [1, -1])
def test_a_large_copy_may_overlap(queue, step, monkeypatch):
    monkeypatch.setattr(elementwise, "FEWEST_BYTES_FOR_CORES", 1)
    host = np.arange(2 * loop.CPU_RUN + 3, dtype="i4")
    x, (to, out_of) = xp.asarray(host, device=queue), np.s_[1:, :-1][::step]
    for _ in range(3):
        x[to], host[to] = x[out_of], host[out_of]
    assert_same(x, host)


def test_a_cpu_fills_and_copies_only_a_large_array_with_a_kernel(queue):
    large = elementwise.FEWEST_BYTES_FOR_CORES
    for size in (large - 1, large):
        with recording(queue.context, "clEnqueueNDRangeKernel") as launches:
            copy = xp.ones(size, "u1", device=queue).copy()
        assert len(launches) == 2 * (size == large and device_of(queue).is_cpu)
        assert copy.numpy().all()
