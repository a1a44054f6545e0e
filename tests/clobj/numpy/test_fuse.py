"""A fused function is one kernel, and gives what the plain one gives or else a TypeError."""

import collections
import operator
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np
import pytest

import clobj.numpy as xp
from clobj._compute.device import device_of

from ..support import recording
from .support import LONG_RUN, assert_same, draw_view, require, seeded, shapes, some_dtypes


def noise(shape, dtype, seed):
    real, imaginary = np.random.default_rng(seed).standard_normal((2, *np.atleast_1d(shape))) * 3
    if np.dtype(dtype).kind in "biu":
        return real.astype(int).astype(dtype)
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


def bits(result):
    """NaNs may differ in their signs and payloads."""
    host = result.numpy().reshape(-1)
    return result.shape, result.dtype, np.where(host == host, host, host.dtype.type(1)).tobytes()


def assert_as_plain(function, *arguments):
    assert bits(xp.fuse(function)(*arguments)) == bits(function(*arguments))


@pytest.fixture
def x(queue):
    return xp.asarray([1, 2, 3, 4], "f4", device=queue)


def axpy(a, x, y):
    return a * x + y


def test_it_is_one_launch_and_one_kernel_for_all_numbers_closures_and_shapes(queue, x):
    xp.fuse(axpy)(2.0, x, x[::-1])
    kernels = len(device_of(queue).kernels)
    with recording(queue.context, "clEnqueueNDRangeKernel") as launches:
        for number in (0.0, 1.0, -2.5, 7):
            y = xp.asarray(np.full((int(abs(number)) + 1, 1), number, "f4"), device=queue)
            closure = lambda x: number * x + y  # noqa: B023, E731
            closure.__name__ = "axpy"
            assert_same(xp.fuse(closure)(x), number * x.numpy() + y.numpy())
    assert (len(launches), len(device_of(queue).kernels)) == (4, kernels)


@pytest.mark.parametrize("dtype", some_dtypes("f4", "f2"))
@seeded(10)
def test_it_equals_the_plain_function_bit_for_bit(queue, dtype, data):
    require(queue, dtype)
    shape = data.draw(shapes(max_side=20))
    a, b = (draw_view(data, queue, each, dtype, noise)[0] for each in (shape, shape[1:]))
    assert_as_plain(lambda a, b: (a * b + a) * 3 + b, a, b)
    if LONG_RUN:
        assert_as_plain(lambda a, b: xp.where(a > b, xp.sin(a) * xp.cos(a), xp.exp(a / 3)), a, b)


@pytest.mark.parametrize(
    "name", ["sum", "max", "mean", "std", "argmin", "nansum"] if LONG_RUN else ["sum"]
)
def test_a_reduction_equals_the_plain_one_bit_for_bit(each_queue, name):
    a = xp.asarray(noise((150, 130), "f4", 0), device=each_queue)
    for view in (a, a.T, a[::-1, 3:], a[0, 0]):
        for axis in (None, 0, -1)[: 1 + view.ndim]:
            assert_as_plain(lambda a: getattr(xp, name)(a * a, axis), view)  # noqa: B023
            assert_as_plain(lambda a: getattr(xp, name)(a, axis), view)  # noqa: B023


def test_several_results_keep_their_container(x):
    Results = collections.namedtuple("Results", "twice total same number")
    found = xp.fuse(lambda x: Results(x * 2, x.sum(), x, 5))(x)
    assert (type(found), found.number) == (Results, 5)
    assert [each.tolist() for each in found[:3]] == [[2, 4, 6, 8], 10, [1, 2, 3, 4]]


def test_out_may_overlap_an_input(x):
    fused, rest = xp.fuse(axpy), x[1:]
    assert fused(1.0, x[:-1], rest, out=rest) is rest
    assert x.tolist() == [1, 3, 5, 7]
    assert fused(2.0, x, x[::-1], out=x).tolist() == [9, 11, 13, 15]


def test_every_result_is_read_before_any_out_is_written(x):
    y, one = xp.zeros_like(x), xp.zeros_like(x[0])
    xp.fuse(lambda a: (a, x))(y, out=(x, y))
    assert (x.tolist(), y.tolist()) == ([0] * 4, [1, 2, 3, 4])
    xp.fuse(lambda a, b: (a, b.sum(), b))(x, y, out=(y, one, x))
    assert (x.tolist(), y.tolist(), one.item()) == ([1, 2, 3, 4], [0] * 4, 10)
    xp.fuse(lambda a, b: (a, b))(y[:3], x[:3].copy(), out=(y[:3], y[1:]))
    assert y.tolist() == [0, 1, 2, 3]


def test_nothing_is_written_unless_every_out_fits(x):
    y, fused = xp.zeros_like(x), xp.fuse(lambda a: (a, a))
    for bad in (y[:2], y[0], xp.broadcast_to(y[0], (2, 4))):
        with pytest.raises(ValueError, match=r"shape|broadcast"):
            fused(x, out=(y, bad))
    with pytest.raises(TypeError, match="Cannot cast"):
        fused(x, out=(y, y.view("i4")))
    with pytest.raises(ValueError, match="2 results"):
        fused(x, out=y)
    assert not y.numpy().any()


def test_in_place_operators_change_a_temporary_under_all_its_names(x):
    def function(x):
        one = x * x
        same, before = one, one + x
        same += x
        xp.multiply(one, before, out=one)
        return same + before

    assert_as_plain(function, x)
    with pytest.raises(ValueError, match="shape"):
        xp.fuse(lambda a, b: operator.iadd(a + 1, b))(x[:1], x)


def test_fused_functions_nest(queue, x):
    swap = xp.fuse(lambda a, b: (b, a))

    @xp.fuse
    def outer(x):
        a, b = xp.fuse(axpy)(2.0, x, x), x * x
        swap(a, b, out=(a, b))
        return a - b

    with recording(queue.context, "clEnqueueNDRangeKernel") as launches:
        assert outer(x).tolist() == [-2, -2, 0, 4]
    assert len(launches) == 1


def test_arguments_may_be_keywords_or_on_the_host(x):
    assert xp.fuse(axpy)(2.0, y=x, x=np.ones(4, "f4")).tolist() == [3, 4, 5, 6]


def test_another_thread_computes_and_writes_while_one_fuses(x):
    both, y = Barrier(2, timeout=60), xp.zeros_like(x)

    def axpy(a, x, y):
        both.wait()
        both.wait()
        return a * x + y

    with ThreadPoolExecutor(1) as pool:
        fused = pool.submit(xp.fuse(axpy), 2.0, x, x)
        both.wait()
        y += x
        both.wait()
        assert (fused.result().tolist(), y.tolist()) == ([3, 6, 9, 12], [1, 2, 3, 4])


def repeated(count, step):
    def function(x):
        total = x
        for _ in range(count):
            total = step(total, x)
        return total

    return xp.fuse(function)


def test_a_deep_expression(x):
    count = 200 if LONG_RUN else 40
    assert repeated(count, operator.add)(x).tolist() == [(count + 1) * n for n in (1, 2, 3, 4)]


def test_a_loop_may_repeat_a_number_but_distinct_ones_are_limited(queue, x):
    count = device_of(queue).parameter_bytes // 4
    own = 130 if LONG_RUN else 70
    assert_same(repeated(own, lambda total, _: total + 1)(x), x.numpy() + own)
    numbers = iter(range(count))
    with pytest.raises(TypeError, match="split it up"):
        repeated(count, lambda total, _: total + next(numbers))(x)


CANNOT_BE_FUSED = [
    "x if x > 0 else -x", "max(x, x + 1)", "float(x.sum())", "1 in x", "list(x)", "np.asarray(x)",
    "x[0]", "x.T", "x.reshape(2, 2)", "x.numpy()", "xp.cumsum(x)", "xp.nonzero(x)",
    "c[x > 0]", "xp.take(c, x.astype(int))", "xp.average(x, weights=x)", "xp.flip(x)",
    "xp.take(x, [0])",
    "x - x.mean()", "x.sum().sum()", "(x.sum(), x.max())", "xp.sum(x, initial=x.max())",
    "operator.iadd(x, 1)", "operator.iadd(c, x)", "operator.iadd(c, 1)", "c.fill(0)",
    "operator.setitem(c, 0, 9)", "operator.setitem(c, [0], 9)", "operator.setitem(x + 1, 0, 9)",
    "xp.put_along_axis(c, [0], 9, 0)", "xp.sum(x, out=c[0])", "xp.sum(x, out=x + 1)",
    "xp.cumsum(c, out=c)", "xp.cumsum(c, out=x + 1)", "xp.take(c, [0] * 4, out=x + 1)",
    "xp.fuse(lambda a: a + 1)(c, out=c)", "xp.elementwise('T a', 'T b', 'b = a')(x)",
    "{'a': x + 1}", "(x, (x + 1, x))", "(x + n for n in (1, 2))",
]  # fmt: skip


@pytest.mark.parametrize("code", CANNOT_BE_FUSED)
def test_what_cannot_be_fused_is_a_type_error(x, code):
    function = eval(f"lambda x: {code}", {"c": x, "np": np, "xp": xp, "operator": operator})
    with pytest.raises(TypeError, match=r"fuse"):
        xp.fuse(function)(x)
    x[0] += 0  # which would be refused if the thread were still fusing
    assert x.tolist() == [1, 2, 3, 4]


def test_a_stand_in_cannot_outlive_its_call(x):
    kept = []
    xp.fuse(lambda x: kept.append(x + 1))(x)
    for use in (lambda: kept[0] * 2, lambda: xp.fuse(lambda _: kept[0])(x), kept[0].sum):
        with pytest.raises(TypeError, match="return it from the function"):
            use()
