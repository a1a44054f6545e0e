"""Generators: their stream, their distributions, their arguments and their state."""

import copy
import math
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import pytest

import clobj
import clobj.numpy as xp
from clobj._base.wrapper import unwrap
from clobj._compute import random as engine
from clobj._compute.elementwise import evaluate_all
from clobj._compute.expression import Node
from clobj.numpy._seeds import Stream
from clobj.numpy.random import Generator, default_rng

from . import philox
from .reads import bytes_read
from .support import LONG_RUN, assert_same, compare, draw_view, require, seeded, some_dtypes

F32 = np.float32
# Around a block, a vector of them, a GPU's group and a CPU's run.
LENGTHS = [0, 1, 2, 3, 5, 63, 64, 65, 1023, 1025, 16383, 16387]


def assert_fits(counts, chances):
    """Pearson's statistic is within four deviations, by Wilson and Hilferty's approximation."""
    expected, freedom = np.sum(counts) * np.broadcast_to(chances, len(counts)), len(counts) - 1
    statistic, variance = np.sum((counts - expected) ** 2 / expected), 2 / (9 * freedom)
    assert abs((statistic / freedom) ** (1 / 3) - 1 + variance) < 4 * math.sqrt(variance)


def assert_uniform(fractions):
    """Alone, and in pairs of neighbours."""
    cells = np.minimum(fractions.astype(float) * 256, 255).astype(int)
    assert_fits(np.bincount(cells, minlength=256), 1 / 256)
    assert_fits(np.bincount(cells[::2] // 16 * 16 + cells[1::2] // 16, minlength=256), 1 / 256)


def test_philox_gives_the_published_answers(queue):
    known = np.array(philox.KNOWN_ANSWERS, np.uint32)
    assert [philox.philox(row[:4], row[4:6]).tolist() for row in philox.KNOWN_ANSWERS] == [
        row[6:] for row in philox.KNOWN_ANSWERS
    ]
    source = """
    uint answer(uint a, uint b, uint c, uint d, uint key0, uint key1, uint which) {
        uint words[4] = {a, b, c, d};
        philox(words, key0, key1);
        return words[which];
    }"""
    given = [*known.T[:6, :, None], np.arange(4, dtype=np.uint32)]
    operands = [unwrap(xp.asarray(each, device=queue)) for each in given]
    value = Node("answer(x, y, z, w, x4, x5, x6)", known.dtype, *operands)
    settings, functions = engine.philox_sources(known.dtype, 1)
    found = xp.empty((3, 4), np.uint32, device=queue)
    sources = (settings, functions, type(settings)("<test>", source))
    evaluate_all(queue, "answers", [value], [unwrap(found)], sources)
    assert_same(found, known[:, 6:])


def test_the_stream_of_a_seed_never_changes(each_queue):
    rng = default_rng(2026, each_queue)
    assert (rng.random(3, F32).numpy() * 2**24).tolist() == [5489326, 3691736, 919681]
    assert rng.integers(-1000, 1000, 3).tolist() == [73, -172, 854]
    assert rng.integers(2**31 + 1, size=3, dtype=np.uint32).tolist() == [
        1989894894,
        1906407795,
        329910451,
    ]
    assert rng.spawn(2)[1].integers(1000, size=3).tolist() == [674, 667, 538]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_floats_are_those_that_the_module_describes(each_queue, dtype):
    require(each_queue, dtype)
    close = 32 * np.finfo(dtype).eps
    for size in LENGTHS:
        rng, number = default_rng(size, each_queue), np.dtype(dtype).type
        assert_same(rng.random(size, dtype), philox.uniform(size, 0, size, dtype))
        moved = number(-0.3) + (number(7.1) - number(-0.3)) * philox.uniform(size, 1, size, dtype)
        assert_same(rng.uniform(-0.3, 7.1, size, dtype=dtype), moved)
        if dtype == "float32" or LONG_RUN:
            expected = philox.normal(size, 2, size, dtype)
            assert_same(rng.standard_normal(size, dtype), expected, close, close)
            expected = philox.exponential(size, 3, size, dtype)
            assert_same(rng.exponential(1, size, dtype=dtype), expected, close, close)


@pytest.mark.parametrize("dtype", some_dtypes("int8", "uint32", "int64", kinds="biu"), ids=str)
def test_integers_are_those_that_the_module_describes(each_queue, dtype):
    low, top = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    # Just over half of the dtype, for which nearly half of the words are rejected.
    for last in (low, low + 1, (low + top) // 2 + 1, top):
        for size in LENGTHS if last == top else LENGTHS[:-2]:
            found = default_rng(size, each_queue).integers(low, last, size, dtype, endpoint=True)
            assert_same(found, philox.integers(size, 0, size, dtype, low, last))


@pytest.mark.parametrize("dtype", some_dtypes("int64", kinds="biu"), ids=str)
def test_each_integer_may_have_its_own_bounds(queue, dtype):
    low, top = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    lasts = [low, low + 1, (low + top) // 2 + 1, top] * 25
    expected = philox.integers(4, 0, 300, dtype, low, lasts * 3).reshape(3, 100)
    highs = [last + 1 for last in lasts]  # of which the dtype cannot hold the greatest
    assert_same(default_rng(4, queue).integers(low, highs, (3, 100), dtype), expected)
    on_device = xp.asarray(lasts, dtype, device=queue)
    assert_same(default_rng(4, queue).integers(low, on_device, (3, 100), dtype, True), expected)


@pytest.mark.sample
def test_a_few_of_each_kind(queue):
    rng = default_rng(1, queue)
    assert_same(rng.random(7, F32), philox.uniform(1, 0, 7, F32))
    assert_same(rng.standard_normal(7, F32), philox.normal(1, 1, 7, F32), 1e-5, 1e-5)
    assert_same(rng.integers(0, 2**62 + 1, 7), philox.integers(1, 2, 7, "i8", 0, 2**62))
    assert_same(rng.integers(0, [3, 9]), philox.integers(1, 3, 2, "i8", 0, [2, 8]))


def test_random_is_never_1(each_queue):
    """A word of this call has its highest 25 bits set, so a float32 would round it up."""
    call = 22_967_165
    assert philox.words(0, call, 4, F32).max() >= 2**32 - 2**7
    rng = default_rng(0, each_queue)
    rng._stream.calls = call
    assert rng.random(4, F32).numpy().max() == 1 - 2**-24


def test_uniform_is_never_its_upper_bound(queue):
    rng = default_rng(0, queue)
    for high in (2**24 + 4, [2**24 + 4]):
        assert {*rng.uniform(2**24, high, 99, dtype=F32).tolist()} == {2**24, 2**24 + 2}
    assert rng.uniform(3, 3, 2, dtype=F32).tolist() == [3, 3]


@pytest.mark.parametrize("dtype", some_dtypes("int8", "uint32", "int64", kinds="iu"), ids=str)
def test_integers_over_a_whole_dtype_have_no_bias(queue, dtype):
    rng, limits = default_rng(5, queue), np.iinfo(dtype)
    found = rng.integers(limits.min, limits.max + 1, 50_000, dtype).numpy()
    for byte in found.view(np.uint8).reshape(len(found), -1).T:
        assert_uniform(byte / 256)
    # Over three quarters of it, a remainder favours the first third, and a product every third.
    third = 2 ** (limits.bits - 2)
    found = rng.integers(limits.min, limits.min + 3 * third, 50_000, dtype).numpy()
    steps = found.astype(object) - limits.min
    assert_fits(np.bincount((steps // third).astype(int)), 1 / 3)
    assert_fits(np.bincount((steps % 3).astype(int)), 1 / 3)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_each_distribution_fits(queue, dtype):
    require(queue, dtype)
    rng, size = default_rng(6, queue), 100_000
    normal = np.vectorize(lambda x: (1 + math.erf(x / math.sqrt(2))) / 2)
    assert_uniform(rng.random(size, dtype).numpy())
    assert_uniform((rng.uniform(-2, 6, size, dtype=dtype).numpy() + 2) / 8)
    assert_uniform(normal(rng.standard_normal(size, dtype).numpy()))
    assert_uniform(normal((rng.normal(3, 0.5, size, dtype=dtype).numpy() - 3) / 0.5))
    assert_uniform(-np.expm1(-rng.exponential(4, size, dtype=dtype).numpy() / 4))


def test_two_calls_and_two_spawned_generators_share_no_numbers(queue):
    rng = default_rng(7, queue)
    children = [*rng.spawn(2), *rng.spawn(1)]
    every = [rng, rng, *children, *children[0].spawn(2), default_rng(8, queue)]
    every += [default_rng(None, queue), default_rng(None, queue)]
    found = np.concatenate([each.integers(2**63, size=2001).numpy() for each in every])
    assert len(np.unique(found)) == len(found)
    assert {each.device for each in children} == {queue}


def test_threads_that_share_a_generator_get_different_numbers(queue):
    rng, interval = default_rng(9, queue), sys.getswitchinterval()

    def draw(_):
        return [each.integers(2**63, size=2) for _ in range(25) for each in (rng, *rng.spawn(1))]

    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            found = [x.tolist()[0] for part in pool.map(draw, range(4)) for x in part]
    finally:
        sys.setswitchinterval(interval)
    assert len({*found}) == 200


@pytest.mark.parametrize("method", ["uniform", "normal", "exponential"])
@seeded(8)
def test_arrays_of_parameters_give_what_each_number_would(queue, method, data):
    ours, theirs = draw_view(data, queue, (3, 1), F32, halves)

    def draw(value):
        parameters = [value] if method == "exponential" else [-0.7, value]
        return getattr(default_rng(3, queue), method)(*parameters, (2, 3, 5), dtype=F32)

    expected = np.stack([draw(x).numpy()[:, row] for row, x in enumerate(theirs.ravel())], axis=1)
    assert_same(draw(ours), expected)
    assert_same(draw(theirs.tolist()), expected)


def halves(shape, dtype, seed):
    return (np.random.default_rng(seed).integers(0, 9, shape) / 2).astype(dtype)


@pytest.mark.parametrize(
    "call",
    """
    random(); random(()); random((2, 0, 3)); random(np.int8(2), "f4"); random(2, float); random(-1)
    random(2.0); random(2, "f2"); random(2, int); standard_normal([2, 3]); standard_normal(2, "c8")
    uniform(); uniform(2, 1); uniform(0, np.inf); uniform(np.nan); uniform(-1e308, 1e308)
    uniform(1j); normal(0, -1); normal(0, np.nan); normal(0, 0); normal(10**30); exponential(-1)
    normal(0, [1, -1]); normal([1, 2], [1, 2, 3]); normal([1, 2], size=3); normal([1, 2], size=())
    normal([[1], [2]], [1, 2, 3]); normal([], 1); exponential(size=(1, 2)); integers(5)
    integers(0); integers(3, 3); integers(3, 3, endpoint=True); integers(3, 2, endpoint=True)
    integers(0, size=0); integers(2.5); integers(2**63); integers(2**63 + 1); integers(np.nan)
    integers(256, size=2, dtype="i1"); integers(-129, 0, dtype="i1"); integers(-1, 5, dtype="u4")
    integers(2, size=3, dtype=bool); integers(3, dtype=bool); integers(5, dtype=float)
    integers(2**64, dtype="u8"); integers(2**64, dtype="u8", endpoint=True); integers(0, [3, 0])
    integers([1, 2], 9, (3, 2)); integers([1, 2], 9, 3); integers(0, [5, 2**64]); integers([])
    integers(0, np.array([5, 2**63], "u8")); integers(np.inf); integers(0, 5, 2, int)
    permutation(0); permutation(4); permutation(2.5); permutation([[1, 2]], 1); permutation([1], 1)
    permutation(["a", "bc"]); choice(5); choice(0); choice(0, 0); choice([], 0); choice([], 1)
    choice(2.5); choice(-1); choice(5, (2, 3)); choice(5, 6, False); choice(5, (2, 2), False)
    choice(5, 0, False); choice(5, -1); choice([[1, 2, 3]], (4, 5), axis=1); choice([[1, 2, 3]])
    choice([1, 2], axis=1); choice(2, p=[1]); choice(2, p=[[0.5, 0.5]]); choice(2, p=[0.5, 0.6])
    choice(2, p=[2, -1]); choice(2, p=[np.nan, 1]); choice(2, 2, False, [1, 0]); choice(2, p=[0, 1])
    choice(2, 0, p=[0, 1]); choice(3, None, False, [0.5, 0.5, 0]); choice(10**15, 3, False)
    """.strip()
    .replace("\n   ", ";")
    .split("; "),
)
def test_arguments_give_numpys_shape_dtype_or_exception(queue, call):
    def blank(namespace):
        rng = default_rng(0, queue) if namespace is xp else np.random.default_rng(0)
        found = eval(f"rng.{call}", {"rng": rng, "np": np})
        return namespace.zeros_like(found)

    compare(blank)


def test_a_refused_call_leaves_the_stream_and_out_alone(queue):
    rng, out = default_rng(0, queue), xp.zeros(4, F32, device=queue)
    for error, call in [
        (ValueError, lambda: rng.random(3, out=out)),
        (TypeError, lambda: rng.random(dtype="f8", out=out)),
        (TypeError, lambda: rng.random(out=np.zeros(4))),
        (TypeError, lambda: rng.random(out=out.view("i4"))),
        (ValueError, lambda: rng.random(out=out.broadcast_to((2, 4)))),
        (ValueError, lambda: rng.normal(0, out - 1)),
        (ValueError, lambda: rng.integers(xp.asarray([1, 5], device=queue), 5)),
        (TypeError, lambda: rng.shuffle([1, 2])),
        (TypeError, lambda: rng.shuffle(out[0])),
        (ValueError, lambda: rng.shuffle(out.broadcast_to((2, 4)))),
        (IndexError, lambda: rng.shuffle(out, 1)),
    ]:
        with pytest.raises(error):
            call()
    assert out.tolist() == [0] * 4
    assert_same(rng.random(4, F32), philox.uniform(0, 0, 4, F32))


@pytest.mark.parametrize("index", np.s_[:, 4:10, 1:7, ::-2, 8:8, 3], ids=str)
def test_out_may_be_any_view(each_queue, index):
    ours, theirs = xp.zeros(12, F32, device=each_queue), np.zeros(12, F32)
    out = ours[index, ...]
    assert default_rng(2, each_queue).random(out=out) is out
    theirs[index] = philox.uniform(2, 0, out.size, F32).reshape(out.shape)
    assert_same(ours, theirs)


def test_a_result_is_on_the_queue_of_the_calls_arrays_or_else_the_generators(queue):
    other = clobj.Queue(queue.context)
    rng = default_rng(0, other)
    assert rng.random(2).queue is rng.normal([1, 2]).queue is rng.choice([1, 2]).queue is other
    assert rng.normal(xp.zeros(2, device=queue)).queue is queue


def test_nothing_is_read_back_for_parameters_on_the_host(queue):
    rng, x = default_rng(0, queue), xp.zeros(50, device=queue)
    with bytes_read() as sizes:
        rng.normal(x, [2]), rng.integers(0, [3, 4]), rng.shuffle(x), rng.choice(x, 2, False)
        rng.choice(2, 5, p=[0.5, 0.5]), rng.choice(2, 1, False, [0.5, 0.5])
    assert sizes == []


def test_without_fp64_floats_are_float32(queue):
    with mock.patch.object(engine.device_of(queue), "has_fp64", False):
        assert_same(default_rng(0, queue).random(5), philox.uniform(0, 0, 5, F32))
        with pytest.raises(TypeError, match="no double precision"):
            default_rng(0, queue).random(5, np.float64)


def test_seeds_are_taken_as_numpy_takes_them(queue):
    def first(seed):
        return int(default_rng(seed, queue).integers(2**63))

    same = [5, np.uint8(5), [5], (5,), np.array([5]), range(5, 6), np.random.SeedSequence(5)]
    assert len({*map(first, same)}) == 1
    assert len({*map(first, [0, 5, 5 + 2**200, [5, 6], [6, 5]])}) == 5
    for make in (np.random.default_rng, np.random.PCG64, np.random.RandomState):
        numpys = make(1)
        assert first(numpys) == first(make(1)) != first(numpys)
    for seed, error in [(-1, ValueError), (1.5, TypeError), ("5", TypeError)]:
        with pytest.raises(error):
            default_rng(seed, queue)
    rng = default_rng(5, queue)
    assert default_rng(rng) is rng
    assert first(rng) == first(5) != first(rng)
    assert first(np.random.SeedSequence(5).spawn(1)[0]) == first(rng.spawn(1)[0])


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_a_copy_goes_on_with_the_same_stream(queue, clone):
    seed = [1, 2**70]
    rng = default_rng(seed, queue)
    seed[0] = 2
    for each in (rng, *rng.spawn(1)):
        each.random(3, F32)
        twin = clone(each)
        for one, other in [(each, twin), (*each.spawn(1), *twin.spawn(1))]:
            assert one.integers(2**63, size=3).tolist() == other.integers(2**63, size=3).tolist()


def test_a_pickle_is_small_and_stable_and_comes_back_on_the_default_device(queue):
    other = clobj.Queue(queue.context)
    rng = default_rng(np.int64(12), other)
    rng.random(1, F32), rng.random(1, F32), rng.spawn(3)
    saved = b"cclobj.numpy.random\nrestore_generator\np0\n(I1\nI12\n(tI4\nI3\nI2\ntp1\nRp2\n."
    assert pickle.dumps(rng, 0) == saved
    loaded = pickle.loads(saved)
    assert isinstance(loaded, Generator)
    assert (loaded.device, copy.deepcopy(rng).device) == (xp.zeros(1).device, other)
    assert_same(loaded.random(3, F32), philox.uniform(12, 2, 3, F32))
    with pytest.raises(ValueError, match="newer clobj"):
        pickle.loads(saved.replace(b"(I1\n", b"(I2\n"))


def test_the_number_of_a_call_wraps_around():
    stream = Stream.seeded(0)
    stream.calls = 2**64 - stream.first - 1
    assert [stream.next_call().number for _ in range(2)] == [2**64 - 1, 0]


def order_of(seed, call, length):
    return np.argsort(philox.words(seed, call, length, "u8"), kind="stable")


@seeded(6)
def test_permutation_and_shuffle_move_whole_slices(queue, data):
    ours, theirs = draw_view(data, queue, (4, 5), F32, writable=True)
    for axis in (0, -1):
        rng, length = default_rng(1, queue), theirs.shape[axis]
        assert_same(rng.permutation(ours, axis), theirs.take(order_of(1, 0, length), axis))
        assert rng.shuffle(ours, axis) is None
        theirs = theirs.take(order_of(1, 1, length), axis)
        assert_same(ours, theirs)


def test_every_order_is_equally_likely(queue):
    rng = default_rng(10, queue)
    found = [rng.permutation(3).tolist() for _ in range(180)]
    assert_fits(np.unique(found, axis=0, return_counts=True)[1], 1 / 6)
    assert_same(rng.permutation(20_000), order_of(10, 180, 20_000))


def test_choice_follows_its_probabilities(queue):
    rng, p = default_rng(11, queue), np.array([0, 0.5, 0, 0.125, 0.375, 0], F32)
    assert_fits(np.bincount(rng.choice(7, 50_000).numpy()), 1 / 7)
    on_device = copy.copy(rng).choice(6, 50_000, p=xp.asarray(p, device=queue))
    found = rng.choice(np.arange(6), 50_000, p=p).numpy()
    assert_same(on_device, found)
    counts = np.bincount(found, minlength=6)
    assert counts[p == 0].tolist() == [0, 0, 0]
    assert_fits(counts[p > 0], p[p > 0])


@pytest.mark.parametrize("population", [2000, 31_999, 32_000, 2**62])
def test_a_sample_without_replacement_has_no_repeats_and_no_bias(queue, population):
    found = default_rng(12, queue).choice(population, 2000, replace=False).numpy()
    assert len(np.unique(found)) == 2000
    assert found.min() >= 0
    assert found.max() < population
    assert_fits(np.bincount((found[:200] / population * 8).astype(int)), 1 / 8)
    if population >= 32_000:
        drawn = philox.integers(12, 0, 4064, "i8", 0, population - 1).tolist()
        assert found.tolist() == [*dict.fromkeys(drawn)][:2000]


def test_a_weighted_sample_without_replacement_takes_one_after_another(queue):
    rng, p = default_rng(13, queue), np.array([0.5, 0, 0.3, 0.2])
    found = [rng.choice(4, 2, False, p).tolist() for _ in range(200)]
    pairs, counts = np.unique(found, axis=0, return_counts=True)
    assert pairs.tolist() == [[0, 2], [0, 3], [2, 0], [2, 3], [3, 0], [3, 2]]
    assert_fits(counts, p[pairs[:, 0]] * p[pairs[:, 1]] / (1 - p[pairs[:, 0]]))
    assert rng.choice(3, 2, False, [0, 1e-300, 1]).tolist() == [2, 1]
