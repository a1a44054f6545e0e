"""Masks and arrays of integers read and write as NumPy's do."""

import numpy as np
import pytest

import clobj
import clobj.numpy as xp
from clobj._base.wrapper import unwrap
from clobj._compute.dtypes import INT64
from clobj._compute.elementwise import evaluate
from clobj._compute.expression import Node
from clobj.numpy._ndarray import wrap

from .support import LONG_RUN, assert_same, compare, draw_view, seeded, shapes, small_values, st

PACKED = np.dtype([("a", "u1"), ("b", "f4"), ("c", "S2")])
# Only the size of an element's words matters to a kernel.
DTYPES = ["f4", PACKED] + ["?", "f2", "i8", "c8", "S3", "U2", "S16"] * bool(LONG_RUN)
INDEX_DTYPES = ["i8"] + ["i1", "u8"] * bool(LONG_RUN)


def distinct(shape, dtype, seed):
    numbers = np.arange(seed, seed + np.prod(shape, dtype=int)).reshape(shape)
    return np.asarray(numbers % 2 if dtype == "?" else numbers).astype(dtype)


def draw_integers(data, queue, shape, length):
    """Now and then one is out of range."""
    dtype, reach = (
        data.draw(st.sampled_from(INDEX_DTYPES)),
        data.draw(st.sampled_from([0] * 7 + [1])),
    )

    def values(size, dtype, seed):
        low = 0 if dtype == "u8" else -length - reach
        return np.random.default_rng(seed).integers(low, max(length + reach, 1), size).astype(dtype)

    return anywhere(data, draw_view(data, queue, shape, dtype, values))


def anywhere(data, pair):
    place = data.draw(st.sampled_from(["device", "device", "host", "list"]))
    if place == "list" and pair[1].size:
        return pair[1].tolist(), pair[1].tolist()
    return pair if place == "device" else (pair[1], pair[1])


def draw_index(data, queue, shape):
    """Ours and NumPy's, with at least one mask or array."""
    pairs, axis, common = (
        [],
        0,
        data.draw(shapes(1, 2, data.draw(st.sampled_from([0, 1, 1, 1])), 3)),
    )
    others = st.sampled_from(["array", "mask", "integer", "slice", "slice", None, ...])
    kinds = [
        *data.draw(st.lists(others, max_size=3)),
        data.draw(st.sampled_from(["array", "mask"])),
    ]
    if not LONG_RUN:  # each number of indexed axes is a kernel
        kinds = kinds[-3:]
    for place, kind in enumerate(kinds := data.draw(st.permutations(kinds))):
        length = shape[axis] if axis < len(shape) else 1
        if kind == "array":
            own = data.draw(st.sampled_from([common, common, common[-1:], (1,), ()]))
            pairs.append(draw_integers(data, queue, own, length))
        elif kind == "mask":
            own = shape[axis : axis + data.draw(st.sampled_from([1, 1, 2, 3, 0]))]
            pairs.append(anywhere(data, draw_view(data, queue, own, "?")))
            axis += len(own) - 1
        elif kind in ("integer", "slice"):
            item = (
                st.slices(length) if kind == "slice" else st.integers(-length, max(length - 1, 0))
            )
            pairs.append((data.draw(item),) * 2)
        else:
            pairs.append((kind, kind))
            axis = axis - 1 if kind is None else max(axis, len(shape) - len(kinds) + place + 1) - 1
        axis += 1
    return tuple(zip(*pairs, strict=True))


def draw_shape(data):
    return data.draw(shapes(*data.draw(st.sampled_from([(0, 2, 0), (2, 4, 1), (3, 4, 2)])), 4))


def written(call, x):
    """What `x` holds after `call`, which writes nothing if it raises."""
    before = np.array(x).tobytes()
    try:
        call()
    except (IndexError, ValueError):
        assert np.array(x).tobytes() == before
        raise
    return x


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@seeded(60)
def test_reading(queue, queue_with_gpu_kernels, dtype, data):
    queue = data.draw(st.sampled_from([queue] + [queue_with_gpu_kernels] * bool(LONG_RUN)))
    x = draw_view(data, queue, shape := draw_shape(data), dtype, distinct)
    # NumPy gives one string as a scalar, which has only the length that it needs.
    read = lambda np, x, index: x[index] if np is xp else np.asarray(x[index], dtype)  # noqa: E731
    compare(read, x, draw_index(data, queue, shape))


@pytest.mark.parametrize("dtype", DTYPES if LONG_RUN else DTYPES[:1], ids=str)
@seeded(60)
def test_writing(queue, queue_with_gpu_kernels, dtype, data):
    queue = data.draw(st.sampled_from([queue] + [queue_with_gpu_kernels] * bool(LONG_RUN)))
    x = draw_view(data, queue, shape := draw_shape(data), dtype, distinct, writable=True)
    index = draw_index(data, queue, shape)
    try:
        chosen = np.shape(x[1][index[1]])
    except (IndexError, DeprecationWarning):  # NumPy 1 only warns, if nothing is chosen
        chosen = ()
    own = data.draw(st.sampled_from([chosen, chosen, chosen[1:], ()]))
    value = draw_view(data, queue, own, dtype, distinct)

    def assign(np, x, index, value):
        if np is not xp:  # NumPy follows the order of memory, where we follow that of the elements
            index = tuple(i.copy() if isinstance(i, np.ndarray) else i for i in index)
            value = value.copy()
        return written(lambda: x.__setitem__(index, value), x)

    compare(assign, x, index, (data.draw(st.sampled_from(value)), value[1]))


@pytest.mark.sample
def test_the_last_of_repeated_indices_stays(each_queue):
    index, host = np.random.default_rng(0).integers(-50, 50, 1500), np.zeros((50, 2), "f4")
    x, values = xp.asarray(host, device=each_queue), distinct((1500, 2), "f4", 0)
    x[xp.asarray(index, device=each_queue)] = host[index] = values
    assert_same(x, host)
    assert_same(x[index], host[index])


def test_structs_and_strings_are_written(queue):
    x = xp.zeros(3, PACKED, device=queue)
    x[[2, 0]] = [(1, 2.5, b"ab"), (3, 4.5, b"c")]
    x["c"][xp.asarray([False, True, False], device=queue)] = b"zz"
    assert x.tolist() == [(3, 4.5, b"c"), (0, 0, b"zz"), (1, 2.5, b"ab")]


@pytest.mark.parametrize(
    ("index", "value"),
    [
        (lambda x: x, lambda x: x[::-1]),
        (lambda x: x[::-1], lambda x: x),
        (lambda x: x[:4], lambda x: x[4:]),
        (lambda x: x > 3, lambda x: x[:4]),
        (lambda x: x > 0, lambda x: x[1]),
    ],
)
def test_the_value_and_the_index_may_be_views_of_the_target(queue, index, value):
    host = np.array([3, 7, 0, 5, 1, 6, 2, 4])
    x = xp.asarray(host, device=queue)
    x[index(x)] = value(x)
    host[index(host.copy())] = value(host.copy())
    assert_same(x, host)


def test_a_mask_may_be_a_view_of_the_target(queue):
    host = small_values(100, "?", 0)
    x = xp.asarray(host, device=queue)
    x[x[::-1]] = False
    assert_same(x, host & ~host[::-1])


@pytest.mark.parametrize("bad", [4, -5, 2**32, 2**63 - 1, -(2**63)])
def test_an_index_out_of_range_is_named_and_nothing_is_written(queue, bad):
    x = xp.zeros((2, 4), "f4", device=queue)
    for index in ([0, bad], xp.asarray([0, bad], device=queue)):
        with pytest.raises(
            IndexError, match=f"index {bad} is out of bounds for axis 1 with size 4"
        ):
            x[:, index] = 1
        with pytest.raises(IndexError, match="axis 1"):
            x[:, index]
    assert not x.numpy().any()


def test_what_is_no_index_or_does_not_fit_is_refused(queue):
    x = xp.zeros((2, 3), "f4", device=queue)
    for index in (1.0, [1.5], x, [True], ([0, 1], [0, 1, 2]), ([0], 0, 0), ([0], 2**70), [None]):
        with pytest.raises(IndexError):
            x[index]
    for index in ([0, 1], np.ones((2, 3), bool), xp.ones((2, 3), bool, device=queue)):
        with pytest.raises(ValueError, match="broadcast"):
            x[index] = [1, 2]
        with pytest.raises(ValueError, match="cannot be written"):
            xp.broadcast_to(x[0], (2, 3))[index] = 1
    with pytest.raises(ValueError, match="to_device"):
        x[xp.zeros(1, "i8", device=clobj.Queue(clobj.Context(queue.device)))]
    assert not x.numpy().any()


def test_anything_with_an_index_method_is_an_integer(queue):
    one = type("One", (), {"__index__": lambda self: 1})()
    assert xp.asarray([[1, 2], [3, 4]], "f4", device=queue)[[0], one].tolist() == [2]


@seeded(60)
def test_take(queue, data):
    x = draw_view(data, queue, data.draw(shapes(0, 2, 0, 4)), "f4", distinct)
    axis = data.draw(st.sampled_from([None, 0, -1, 2]))
    indices = draw_integers(
        data, queue, data.draw(shapes(0, 2, 0, 3)), data.draw(st.integers(1, 6))
    )
    mode = data.draw(st.sampled_from(["raise", "raise", "wrap", "clip", "other"]))
    if not x[1].size and np.size(indices[1]):  # where NumPy checks only some of the time
        return
    compare(lambda np, x, indices: np.take(x, indices, axis, mode=mode), x, indices)


def test_take_into_out_and_its_errors(queue):
    x = xp.asarray([1, 2, 3], "f4", device=queue)
    assert xp.take(x, [2, 0, 1], out=x) is x
    assert x.take([True, False]).tolist() == [1, 3]
    with pytest.raises(IndexError):
        xp.take(x, [0, 1, 3], out=x)
    with pytest.raises(IndexError):
        xp.take(x[:0], [0], mode="wrap")
    with pytest.raises(TypeError, match="integers"):
        xp.take(x, x)
    assert x.tolist() == [3, 1, 2]


@seeded(50)
def test_take_and_put_along_an_axis(queue, data):
    shape = data.draw(shapes(1, 3, 0, 3))
    axis = data.draw(st.integers(-len(shape), len(shape)))
    own = tuple(data.draw(st.sampled_from([n, n, n, 1, 2])) for n in shape)
    x = draw_view(data, queue, shape, "f4", distinct, writable=True)
    ours, theirs = draw_integers(data, queue, own, shape[axis % len(shape)])
    indices, value = (ours, np.array(theirs, order="C")), distinct(own, "f4", 2000)
    compare(lambda np, x, i: np.take_along_axis(x, i, axis), x, indices)
    compare(lambda np, x, i: written(lambda: np.put_along_axis(x, i, value, axis), x), x, indices)


def test_along_no_axis_is_along_the_flattened_view(queue):
    x = xp.asarray([[0, 1, 2], [3, 4, 5]], "f4", device=queue)
    assert xp.take_along_axis(x.T, [1, -2], None).tolist() == [3, 2]
    xp.put_along_axis(x.T, [1, -2], [8, 9], None)
    assert x.tolist() == [[0, 1, 9], [8, 4, 5]]
    with pytest.raises(ValueError, match="dimensions"):
        xp.take_along_axis(x, [0], 0)
    with pytest.raises(IndexError, match="integers"):
        xp.take_along_axis(x, x, 0)
    with pytest.raises(TypeError, match="on a device"):
        xp.put_along_axis(np.zeros(2), [0], 1, 0)


@pytest.mark.parametrize("shape", [(2, 3), 6, (2, 2), (0, 3), ()])
@pytest.mark.parametrize("flat", [[[5, 0], [1, 4]], 0, [-1], np.zeros(0, "i8"), [0.5]], ids=str)
def test_unravel_index(queue, shape, flat):
    for order in "CF":
        pair = xp.asarray(flat, device=queue), np.asarray(flat)
        compare(lambda np, flat: np.unravel_index(flat, shape, order), pair)  # noqa: B023


@pytest.mark.parametrize("dims", [(2, 3), (2, 2), (0, 3), 6, (2**40, 2**40)], ids=str)
@pytest.mark.parametrize("rows", [[[1], [0]], 1, [-1], [0, 1, 1], np.zeros((0, 1), "i8")])
def test_ravel_multi_index(queue, dims, rows):
    pairs = [(xp.asarray(each, device=queue), np.asarray(each)) for each in (rows, [2, 0])]
    for how in [(), ("wrap", "F"), (("clip", "raise"),), ("other",), (["wrap"],), ("clip", "K")]:
        compare(lambda np, *each: np.ravel_multi_index(each, dims, *how), *pairs)  # noqa: B023


def test_ravel_multi_index_takes_rows_of_an_array_and_host_integers(queue):
    rows = xp.asarray([[1, 0], [2, 1]], device=queue)
    assert np.ravel_multi_index(rows, (2, 3)).tolist() == [5, 1]
    assert xp.ravel_multi_index((np.uint8(200), rows[1]), (201, 3)).tolist() == [602, 601]
    with pytest.raises(TypeError, match="integers"):
        xp.ravel_multi_index((rows[0], 0.5), (2, 3))


@seeded(25)
def test_the_places_of_true_elements(queue, data):
    x = draw_view(data, queue, data.draw(shapes()), "?")
    for name in ("argwhere", "flatnonzero", "nonzero")[: 3 if x[1].ndim else 2]:
        compare(lambda np, x: getattr(np, name)(x), x)  # noqa: B023


def test_evenly_spaced_offsets_spread_over_the_table_of_repeats(queue):
    count = 2**16
    for step in (1, 8, 31, 32, 64, 144, 1000):
        offsets = unwrap(xp.asarray(np.arange(count) * step, device=queue))
        slots = Node("first_slot_T(x, y)", INT64, offsets, np.uint32(2 * count - 1))
        starts = wrap(evaluate(queue, "slots", slots)).numpy()
        assert np.bincount(starts // 64).max() <= 64  # so no long run of slots is full
