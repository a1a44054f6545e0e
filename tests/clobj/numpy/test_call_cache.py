"""A call that is repeated from the cache does just what it would have done."""

import operator
import pickle
import threading
import warnings
import weakref

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import clobj
import clobj.numpy as xp
from clobj._base.wrapper import unwrap
from clobj._compute import cached_call, call_cache

from ..support import recording
from .support import oracle_is_numpy

SEEDED = settings(derandomize=True, deadline=None, max_examples=150, database=None)


@pytest.fixture
def queue(context):
    """With an empty cache."""
    return clobj.Queue(context)


def entries(queue):
    return len(unwrap(queue).cached_calls)


def outcome(function, *arguments):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = np.asarray(function(*arguments))
        except (OverflowError, TypeError, ValueError) as error:
            return type(error)
    overflows = ["overflow encountered in cast" in str(each.message) for each in caught]
    return result.dtype, result.tobytes(), any(overflows)


CALLS = {
    "add": lambda xp, a, b: a + b,
    "reflected": lambda xp, a, b: 3 - a,
    "broadcast": lambda xp, a, b: xp.maximum(a[:, :1], b[0]),
    "where": lambda xp, a, b: xp.where(a > b, a, 7),
    "sum": lambda xp, a, b: a.sum(axis=0, keepdims=True),
    "mean": lambda xp, a, b: xp.mean(a, axis=(1,)),
    "var": lambda xp, a, b: xp.var(a, axis=0),
    "argmax": lambda xp, a, b: a.argmax(),
    "cumsum": lambda xp, a, b: xp.cumsum(a, axis=1),
    "matmul": lambda xp, a, b: a @ b.T,
    "vector": lambda xp, a, b: a @ b[0],
    "astype": lambda xp, a, b: a.astype(np.int32),
    "in place": lambda xp, a, b: operator.iadd(a, b),
    "out": lambda xp, a, b: xp.multiply(a, b, out=a),
    "assignment": lambda xp, a, b: (operator.setitem(a, np.s_[:, ::2], b[:, 1::2]), a)[1],
    "overlap": lambda xp, a, b: (operator.iadd(a[1:], a[:-1]), a)[1],
}


@pytest.mark.parametrize("name", CALLS)
def test_a_repeat_works_on_its_own_arrays_and_works_nothing_out(queue, name, monkeypatch):
    rng = np.random.default_rng(0)
    for turn in range(4):
        hosts = rng.integers(-9, 9, (2, 4, 8)).astype("f4")
        result = CALLS[name](xp, *(xp.asarray(each, device=queue) for each in hosts))
        assert (type(result), result.queue) == (xp.ndarray, queue)
        np.testing.assert_array_equal(result.numpy(), CALLS[name](np, *hosts), strict=True)
        if not turn and name != "overlap":  # whose copy is a command of the driver's
            monkeypatch.setattr("clobj._compute.kernel.ComputeKernel.launch", None)


def test_a_repeated_gather_works_nothing_out_and_still_checks_its_indices(queue, monkeypatch):
    rng = np.random.default_rng(0)
    for _ in range(3):
        host, rows = rng.standard_normal((5, 4), "f4"), rng.integers(-5, 5, (2, 3))
        x, indices = xp.asarray(host, device=queue), xp.asarray(rows, device=queue)
        np.testing.assert_array_equal(x[indices].numpy(), host[rows], strict=True)
        np.testing.assert_array_equal(x.T[:, indices].numpy(), host.T[:, rows], strict=True)
        monkeypatch.setattr("clobj._compute.kernel.ComputeKernel.launch", None)
    monkeypatch.undo()
    indices[1, 2] = 5
    with pytest.raises(IndexError, match="index 5 is out of bounds"):
        x[indices]


def test_a_gather_keeps_a_dtype_that_equals_that_of_an_earlier_one(queue):
    indices = xp.asarray([0, 1], device=queue)
    for dtype in (np.dtype("i8"), np.dtype("i8", metadata={"unit": "m"})):
        assert xp.zeros(4, dtype, device=queue)[indices].dtype.metadata == dtype.metadata


def test_each_mask_of_one_shape_has_its_own_count(queue):
    host = np.arange(40_000, dtype="i4")  # which has several parts on every device
    x = xp.asarray(host, device=queue)
    for step in (2, 7, 50_000, 1):
        np.testing.assert_array_equal(x[x % step == 0].numpy(), host[::step], strict=True)


numbers = (
    st.sampled_from([0, -1, 127, 128, 255, 256, 2**31, 2**63, 2**64, -(2**63) - 1, 2**200, True])
    | st.sampled_from([0.0, -0.0, 1.5, 1e39, -1e300, float("inf"), 16777217])
    | st.builds(lambda t, n: t(n), st.sampled_from([np.int8, np.uint8, np.float32]), st.just(3))
    | st.integers(-300, 300)
)


@pytest.fixture(scope="module")
def samples(context):
    queue, hosts = clobj.Queue(context), [np.array([0, 1, 3], t) for t in ("i1", "u8", "f4", "f2")]
    return [(host, xp.asarray(host, device=queue)) for host in hosts]


@oracle_is_numpy("2.1")
@SEEDED
@given(st.integers(0, 3), st.sampled_from(["add", "less"]), st.lists(numbers, max_size=4))
def test_numbers_may_change_from_call_to_call(samples, which, name, values):
    if "cl_khr_fp64" in samples[0][1].queue.device.extensions or which == 2:
        host, x = samples[which]
        for value in values:
            assert outcome(getattr(xp, name), x, value) == outcome(getattr(np, name), host, value)


def test_numbers_keep_their_order_and_share_one_entry(queue):
    mask = xp.asarray([True, False], device=queue)
    for pair in [(1, 1), (2, 3), (3, 2), (0, 0), (-5, 2**40)]:
        assert xp.where(mask, *pair).tolist() == [*pair]
    assert entries(queue) == 1


def test_a_number_that_is_given_twice_is_not_taken_for_the_zero_behind_a_mask(queue):
    mask, zero = xp.asarray([True, False], device=queue), np.float32(0)
    xp.add(zero, zero, where=mask)
    assert xp.add(np.float32(1), np.float32(2), where=mask).tolist() == [3, 0]


@pytest.mark.parametrize("kind", [np.int64, np.uint64, np.longlong, np.ulonglong])
def test_either_name_of_a_64_bit_integer_may_change(queue, kind):
    x = xp.zeros(1, kind, device=queue)
    assert [(x + kind(n)).item() for n in (1, 2, 2**62)] == [1, 2, 2**62]
    assert entries(queue) == 1


@pytest.mark.parametrize("call", [lambda x: xp.clip(x, 0, 10**40), lambda x: x.max(initial=10**40)])
def test_an_integer_that_overflows_warns_every_time(queue, call):
    x = xp.zeros(2, xp.float32, device=queue)
    for _ in range(3):
        with pytest.warns(RuntimeWarning, match="overflow"):
            call(x)


def test_a_negative_power_is_refused_after_a_positive_one(queue):
    x = xp.arange(3, device=queue)
    assert [(x**power).tolist() for power in (2, 2, 3)] == [[0, 1, 4], [0, 1, 4], [0, 1, 8]]
    with pytest.raises(ValueError, match="negative integer powers"):
        x**-1


def test_arrays_that_share_memory_have_another_signature(queue):
    a, b = (xp.arange(6, device=queue) for _ in range(2))
    adopted = xp.asarray(clobj.Array.from_int_ptr(b.int_ptr, queue, 6, b.dtype))
    assert [(a + a).tolist(), (a + (b * 2)).tolist()] == [[*range(0, 12, 2)], [*range(0, 18, 3)]]
    for _ in range(2):
        xp.negative(b[::-1], out=a)
    xp.negative(b[::-1], out=adopted)
    assert a.tolist() == b.tolist() == [*range(-5, 1)]


def test_a_repeat_returns_the_very_array_that_was_given_as_out(queue):
    a = xp.zeros(3, "i4", device=queue)
    assert xp.add(a, 1, out=a) is a
    view = a[...]
    assert xp.add(a, 1, out=view) is view
    assert a.tolist() == [2, 2, 2]


def test_a_repeat_is_refused_as_the_first_call_would_be(queue):
    a, b = (xp.ones(3, "f4", device=queue) for _ in range(2))
    for _ in range(2):
        xp.add(a, a, out=b)
    with pytest.raises(ValueError, match="cannot be written"):
        xp.add(a, a, out=b.broadcast_to(3))
    with pytest.raises(TypeError, match="cannot write to an array"):
        xp.fuse(lambda: xp.add(a, a, out=b))()
    b.release()
    with pytest.raises(clobj.ReleasedError):
        xp.add(a, a, out=b)
    assert (a + a).tolist() == [2] * 3
    queue.release()
    with pytest.raises(clobj.ReleasedError):
        a + a


def test_a_warning_comes_every_time(queue):
    z = xp.ones(3, "c8", device=queue)
    for _ in range(3):
        with pytest.warns(np.exceptions.ComplexWarning):
            z.astype("f4")


def test_a_call_that_reads_a_value_back_is_not_cached(queue):
    x, powers = xp.asarray([2, 3], device=queue), xp.asarray([1, 2], device=queue)
    assert (x**powers).tolist() == [2, 9]
    powers[0] = -1
    with pytest.raises(ValueError, match="negative integer powers"):
        x**powers


def test_an_array_of_another_queue_is_still_waited_for(queue):
    a, other = xp.ones(3, "i4", device=queue), clobj.Queue(queue.context)
    b, gate = xp.zeros(3, "i4", device=other), clobj.UserEvent(queue.context)
    assert [(a + (a + a)).tolist() for _ in range(2)] == [[3] * 3] * 2
    other.marker(wait_for=gate)
    b += 5
    total = a + b
    gate.complete()
    assert total.tolist() == [6] * 3


def test_a_repeats_result_is_an_array_like_any_other(queue):
    a = xp.arange(4, dtype="i4", device=queue)
    for _ in range(3):
        result = a + a
    kernel = clobj.Program(queue.context, "kernel void f(global int *x) { x[0] = 9; }").build().f
    kernel(queue, 1, result)
    assert pickle.loads(pickle.dumps(result)).tolist() == [9, 2, 4, 6]
    assert (result.buffer.nbytes, result.buffer.context) == (16, queue.context)
    assert result.buffer == clobj.Buffer.from_int_ptr(result.int_ptr)


def test_the_cache_keeps_no_array_and_no_queue_alive(context):
    queue = clobj.Queue(context)
    a = xp.ones(3, "f4", device=queue)
    watched = [weakref.ref(each) for each in (queue, unwrap(queue), a.buffer, (a + a).buffer)]
    queue.finish()
    del a, queue
    assert [each() for each in watched] == [None] * 4


def test_the_cache_is_bounded(queue, monkeypatch):
    monkeypatch.setattr(call_cache, "MOST_REMEMBERED", 5)
    a = xp.arange(20, device=queue)
    assert [int(a[n] + 1) for n in range(20)] == [*range(1, 21)]
    assert 0 < entries(queue) <= 5


def test_a_call_with_large_temporaries_is_not_cached(queue, monkeypatch):
    monkeypatch.setattr(cached_call, "MOST_TEMPORARY_BYTES", 8)
    assert xp.ones((2, 9), "f4", device=queue).var(axis=0).tolist() == [0] * 9
    assert entries(queue) == 0


def test_repeats_allocate_nothing_from_the_driver(queue):
    a = xp.ones(100, "f4", device=queue)
    total = (a * 2 + a).sum()
    with recording(queue.context, "clCreateBuffer") as calls:
        for _ in range(200):
            del total
            total = (a * 2 + a).sum()
    assert (calls, float(total)) == ([], 300)


def test_threads_record_and_repeat_on_one_queue(queue):
    found = {}

    def work(step):
        x = xp.zeros(5, "i4", device=queue)
        for turn in range(60):
            x = x + step if turn % 2 else xp.add(x, step, out=x)
        found[step] = int(x.sum())

    threads = [threading.Thread(target=work, args=(step,)) for step in range(4)]
    for act in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            act(thread)
    assert found == {step: 300 * step for step in range(4)}
