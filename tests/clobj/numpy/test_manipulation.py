import numpy as np
import pytest

import clobj.numpy as xp
from clobj.numpy.lib.stride_tricks import sliding_window_view

from .reads import bytes_read
from .support import assert_same, compare, draw_view, seeded, shapes, some_dtypes, st, usable

AXIS = st.integers(-3, 2)
AXES = AXIS | st.lists(AXIS, max_size=3).map(tuple)
SMALL = st.integers(-1, 4)
LENGTHS = st.lists(SMALL, max_size=3).map(tuple)
SHAPES = shapes(max_side=4) | shapes(min_dims=2, min_side=1, max_side=4)

# Each function's arguments after the array.
VIEWS = {
    "reshape": [LENGTHS | st.sampled_from([-1, (2, -1), (-1, 1, 2)]), st.sampled_from("CF")],
    "ravel": [st.sampled_from("CFA")],
    "broadcast_to": [LENGTHS],
    "expand_dims": [AXES],
    "squeeze": [st.none() | AXIS | st.tuples(AXIS, AXIS)],
    "flip": [st.none() | AXES],
    "transpose": [st.none() | st.permutations([0, -1]) | st.permutations([0, 1, -1])],
    "swapaxes": [AXIS, AXIS],
    "moveaxis": [AXES, AXES],
    "atleast_1d": [],
    "atleast_2d": [],
    "diagonal": [st.integers(-5, 5), AXIS, AXIS],
    "split": [SMALL.filter(bool) | LENGTHS, AXIS],
    "array_split": [SMALL | LENGTHS, AXIS],
}
COPIES = {
    "roll": [
        st.integers(-9, 9) | st.tuples(SMALL, SMALL),
        st.none() | AXIS | st.tuples(AXIS, AXIS),
    ],
    "tile": [st.integers(0, 3) | st.lists(st.integers(0, 3), max_size=4)],
    "repeat": [st.integers(0, 3) | st.lists(SMALL, min_size=2, max_size=3), st.none() | AXIS],
    "diag": [st.integers(-3, 3)],
}


def draw_array(data, queue, shape=None, writable=False):
    dtype = data.draw(st.sampled_from(usable(queue, some_dtypes("i4", "c16"))))
    shape = data.draw(SHAPES) if shape is None else shape
    return draw_view(data, queue, shape, dtype, writable=writable)


@pytest.mark.parametrize("name", VIEWS | COPIES)
@seeded(40)
def test_it_equals_numpys(queue, name, data):
    pair, arguments = draw_array(data, queue), data.draw(st.tuples(*(VIEWS | COPIES)[name]))
    compare(lambda xp, x: getattr(xp, name)(x, *arguments), pair)


@pytest.mark.parametrize(
    "call",
    [
        lambda xp, x: xp.reshape(x, (4, 3)),
        lambda xp, x: xp.reshape(x.T, 12),
        lambda xp, x: x.T.reshape(12, order="F"),
        lambda xp, x: x.ravel(),
        lambda xp, x: x.T.ravel("K"),
        lambda xp, x: x[0, ::2].ravel(),
        lambda xp, x: x.flatten(),
        lambda xp, x: x.flatten("F"),
        lambda xp, x: xp.squeeze(xp.expand_dims(xp.flip(x), 1)),
        lambda xp, x: xp.moveaxis(x, 0, 1),
        lambda xp, x: xp.split(x, 2, 1)[1],
        lambda xp, x: xp.atleast_2d(x[1], 0)[0],
        lambda xp, x: xp.diag(x, 1),
        lambda xp, x: x.diagonal(),
        lambda xp, x: xp.broadcast_arrays(x[0], x)[0],
        lambda xp, x: xp.lib.stride_tricks.sliding_window_view(x, 2, 1),
        lambda xp, x: xp.concatenate([x]),
        lambda xp, x: xp.roll(x, 0),
        lambda xp, x: xp.tile(x, 1),
        lambda xp, x: x.repeat(1, 0),
        lambda xp, x: xp.pad(x, 0, "edge"),
    ],
)
def test_it_is_a_view_just_where_numpys_is(queue, call):
    def changed_afterwards(xp, x):
        result = call(xp, x)
        x[...] = -1
        return result

    host = np.arange(12, dtype="i4").reshape(3, 4)
    compare(changed_afterwards, (xp.asarray(host), host))


def test_views_whose_elements_may_repeat_cannot_be_written(queue):
    x = xp.zeros((2, 2), "i4")
    for view in (xp.diagonal(x), sliding_window_view(x, (1, 2)), xp.broadcast_to(x, (2, 2, 2))):
        with pytest.raises(ValueError, match="cannot be written"):
            view[0] = 1


def test_the_standards_own_functions(queue):
    host = np.arange(24, dtype="i4").reshape(2, 3, 4)
    x = xp.asarray(host)
    assert_same((x.mT, xp.permute_dims(x, (0, 2, 1))), [host.swapaxes(1, 2)] * 2)
    assert_same(xp.unstack(x, axis=-2), [*host.swapaxes(0, 1)])
    assert xp.broadcast_shapes((2, 1), 3, ()) == (2, 3)
    assert (xp.shape([x, x]), xp.ndim(1), xp.size(x), xp.size(x, -1)) == ((2, 2, 3, 4), 0, 24, 4)
    assert xp.reshape(x, -1, copy=True).buffer is not x.buffer
    with pytest.raises(ValueError, match="copy"):
        xp.reshape(x.T, -1, copy=False)
    with pytest.raises(ValueError, match="2 dimensions"):
        xp.matrix_transpose(x[0, 0])
    with pytest.raises(TypeError, match="cannot fuse"):
        xp.fuse(xp.flip)(x)


@seeded(60)
def test_sliding_windows(queue, data):
    pair = draw_array(data, queue)
    window, axis = data.draw(SMALL | LENGTHS), data.draw(st.none() | AXES)
    compare(lambda xp, x: xp.lib.stride_tricks.sliding_window_view(x, window, axis), pair)


@pytest.mark.parametrize("name", ["concatenate", "stack", "hstack", "vstack", "column_stack"])
@seeded(30)
def test_joining(queue, name, data):
    shape = data.draw(SHAPES)
    own_shapes = data.draw(st.lists(st.just(shape) | st.just(shape) | SHAPES, max_size=3))
    dtypes = st.sampled_from(usable(queue, some_dtypes("i2", "f4")))
    pairs = [draw_view(data, queue, each, data.draw(dtypes)) for each in own_shapes]
    axes = {"concatenate": st.tuples(st.none() | AXIS), "stack": st.tuples(AXIS)}
    axis = data.draw(axes.get(name, st.just(())))
    compare(lambda xp, *arrays: getattr(xp, name)(arrays, *axis), *pairs)


def test_joining_into_an_array_that_is_also_read(queue):
    x = xp.asarray([0, 1, 2, 3], "i4")
    assert xp.concat([x[2:], x[:2]], out=x) is x
    for error, options in [
        (ValueError, {"out": x[:3]}),
        (TypeError, {"out": np.zeros(4)}),
        (TypeError, {"out": x}),
        (TypeError, {"dtype": "i4"}),
    ]:
        with pytest.raises(error):
            xp.concat([x[2:], [0.5, 1.5]], **options)
    with pytest.raises(ValueError, match="cannot be written"):
        xp.concat([x], out=x[0].broadcast_to(4))
    assert_same(x, np.int32([2, 3, 0, 1]))
    with pytest.raises(TypeError, match="list or a tuple"):
        xp.concat(each for each in [x])


@pytest.mark.parametrize("dtype", ["S3", "M8[s]", [("a", "u1"), ("b", "f4")]], ids=str)
def test_any_dtype_can_be_moved(queue, dtype):
    host = np.arange(6).reshape(2, 3).astype(dtype)
    compare(
        lambda xp, x: (xp.stack([x, xp.roll(x, 1)]), x.repeat([2, 1], 0), xp.pad(x, 1, "wrap")),
        (xp.asarray(host), host),
    )


@pytest.mark.sample
def test_repeat_with_counts_on_the_device_reads_only_their_total(each_queue):
    host, counts = np.arange(300, dtype="i4"), np.arange(300, dtype="i4") % 4
    x, repeats = (xp.asarray(each, device=each_queue) for each in (host, counts))
    with bytes_read() as sizes:
        result = xp.repeat(x, repeats)
    assert sizes == [8]
    assert_same(result, np.repeat(host, counts))


def test_repeat_takes_counts_that_are_uneven_and_refuses_bad_ones(queue):
    x = xp.asarray([1, 2, 3], "i4")
    for place in (np.asarray, xp.asarray):
        for counts in ([0, 200_000, 1], [0, 0, 0], [2], 2):
            assert_same(xp.repeat(x, place(counts)), np.repeat(np.int32([1, 2, 3]), counts))
        for counts in ([1, -1, 1], [2**62] * 3, [1, 1], [[1, 1, 1]], -1):
            with pytest.raises(ValueError, match="repeats"):
                xp.repeat(x, place(counts))
        with pytest.raises(TypeError, match="integers"):
            xp.repeat(x, place([1.5] * 3))


@pytest.mark.parametrize("mode", ["constant", "edge", "reflect", "symmetric", "wrap"])
@seeded(25)
def test_pad(queue, mode, data):
    shape = data.draw(shapes(min_dims=1, max_dims=2, max_side=4))
    pair, width = draw_array(data, queue, shape), st.integers(0, 9)

    def for_each_side(one):
        both = st.tuples(one, one)
        return data.draw(one | both | st.tuples(*[both] * len(shape)))

    widths = for_each_side(width)
    constant = width if pair[1].dtype.kind == "u" else SMALL
    options = {"constant_values": for_each_side(constant)} if mode == "constant" else {}
    compare(lambda xp, x: xp.pad(x, widths, mode, **options), pair)


def test_pad_says_what_it_lacks(queue):
    with pytest.raises(ValueError, match=r"'wrap', not 'mean'"):
        xp.pad([1], 1, "mean")
    with pytest.raises(ValueError, match="'even'"):
        xp.pad([1], 1, "reflect", reflect_type="odd")
    with pytest.raises(ValueError, match="negative"):
        xp.pad([1], -1)
    with pytest.raises(TypeError, match="integers"):
        xp.pad([1], 1.0)
    assert xp.pad([[1]], {-1: (1, 2)}).tolist() == [[0, 1, 0, 0]]


@seeded(40)
def test_diff(queue, data):
    dtype = data.draw(st.sampled_from(usable(queue, some_dtypes("i4", "?"))))
    shape, n, axis = data.draw(shapes(max_dims=2)), data.draw(SMALL), data.draw(st.integers(-2, 1))
    pairs = [draw_view(data, queue, each, dtype) for each in (shape, shape, ())]
    compare(lambda xp, x: xp.diff(x, n, axis), pairs[0])
    compare(lambda xp, x, a, b: xp.diff(x, n or 1, axis, prepend=a, append=b), *pairs)
