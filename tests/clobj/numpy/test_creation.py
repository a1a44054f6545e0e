import array

import numpy as np
import pytest

import clobj
import clobj.numpy as xp

from .reads import bytes_read
from .support import (
    assert_same,
    compare,
    draw_view,
    has_fp64,
    require,
    seeded,
    shapes,
    some_dtypes,
    st,
    usable,
)

STRUCT = np.dtype([("a", "u1"), ("b", "f4"), ("c", "S3")])


@pytest.mark.parametrize(
    "value",
    [
        True,
        3,
        2**63,
        1.5,
        1j,
        [],
        [[1, 2], [3, 4.5]],
        range(3),
        np.float16(2),
        np.arange(6, dtype=">i4").reshape(2, 3).T,
        array.array("h", [1, 2]),
        bytearray(b"abc"),
        memoryview(b"abcd")[::2],
        ["ab", "c"],
        np.ones(2, STRUCT),
    ],
    ids=lambda value: type(value).__name__,
)
def test_host_data_is_uploaded(queue, value):
    host = np.asarray(value)
    assert_same(xp.asarray(value), host.astype(host.dtype.newbyteorder("=")))


@pytest.mark.parametrize(
    ("error", "call"),
    [
        (TypeError, lambda: xp.asarray([None])),
        (TypeError, lambda: xp.asarray(np.ma.array([1], mask=True))),
        (TypeError, lambda: xp.asarray(xp.zeros(1).buffer)),
        (OverflowError, lambda: xp.asarray([300], "u1")),
        (OverflowError, lambda: xp.full(2, -1, "u1")),
        (ValueError, lambda: xp.asarray([[1], 2])),
        (ValueError, lambda: xp.asarray([xp.zeros(1), xp.zeros(2)])),
        (ValueError, lambda: xp.asarray([1], copy=False)),
        (ValueError, lambda: xp.asarray(xp.zeros(1), "i4", copy=False)),
        (ValueError, lambda: xp.asarray(xp.zeros((2, 2)), order="F", copy=False)),
        (ValueError, lambda: xp.asarray(1, order="X")),
        (ValueError, lambda: xp.zeros(-1)),
        (TypeError, lambda: xp.zeros(1.5)),
        (ValueError, lambda: xp.full(2, [1, 2, 3])),
        (ZeroDivisionError, lambda: xp.arange(0, 1, 0)),
        (ValueError, lambda: xp.arange(np.inf)),
        (ValueError, lambda: xp.arange(np.nan)),
        (TypeError, lambda: xp.arange("3")),
        (TypeError, lambda: xp.arange(3, dtype=bool)),
        (ValueError, lambda: xp.linspace(0, 1, -1)),
        (TypeError, lambda: xp.linspace(0, 1, 2.5)),
        (ValueError, lambda: xp.eye(-1)),
        (ValueError, lambda: xp.meshgrid([1], indexing="yx")),
    ],
)
def test_bad_input_is_refused(queue, error, call):
    with pytest.raises(error):
        call()


def test_a_list_that_holds_itself_is_refused(queue):
    endless = []
    endless.append(endless)
    with pytest.raises(ValueError, match="nested"):
        xp.asarray(endless)


def test_lists_of_arrays_are_joined_on_their_queue(queue):
    other = clobj.Queue(queue.context)
    x = xp.asarray([1, 2], "f4", device=other)
    with bytes_read() as sizes:
        joined = xp.asarray([[x, x[::-1]], (np.float32([5, 6]), [x[1], np.float32(7)])])
        total, target = xp.sum([x, x]), xp.zeros((2, 2), "f4", device=other)
        target[...] = [x, [3, 4]]
    assert not sizes
    assert joined.queue is total.queue is other
    assert_same(joined, np.float32([[[1, 2], [2, 1]], [[5, 6], [2, 7]]]))
    assert_same((total, target), (np.float32(6), np.float32([[1, 2], [3, 4]])))
    assert_same(xp.asarray([x[0], 2.5]), np.asarray([1, 2.5]))


def test_it_copies_only_if_need_be(queue):
    x = xp.asarray([[1, 2], [3, 4]], "i4")
    transposed = x.T
    assert xp.asarray(x) is xp.asarray(x, "i4", "C") is xp.ascontiguousarray(x) is x
    assert xp.asarray(transposed, order="F") is xp.array(transposed, copy=None) is transposed
    copies = [xp.array(x), xp.copy(x), x.copy("K"), xp.ascontiguousarray(x.T).T, x.astype("i4")]
    x[...] = 0
    for each in copies:
        assert_same(each, np.int32([[1, 2], [3, 4]]))
    assert xp.array(1, ndmin=2).shape == (1, 1)
    assert xp.ascontiguousarray(1).shape == (1,)


@pytest.mark.parametrize(
    "make",
    [
        lambda xp, x: xp.asarray([[1, 2, 3], [4, 5, 6]], order="F"),
        lambda xp, x: xp.asarray([x[0], x[1]], order="F"),
        lambda xp, x: xp.asarray(x, "f4", order="F"),
        lambda xp, x: xp.copy(x.T, order="A"),
        lambda xp, x: xp.copy(x, order="A"),
        lambda xp, x: xp.ones_like(x.T, order="A"),
        lambda xp, x: xp.zeros((2, 3), "i2", "F"),
        lambda xp, x: xp.full((2, 3), x[0], order="F"),
        lambda xp, x: xp.eye(2, 3, 1, "f4", order="F"),
    ],
)
def test_order_is_obeyed(queue, make):
    host = np.arange(6, dtype="i4").reshape(2, 3)
    ours, theirs = make(xp, xp.asarray(host)), make(np, host)
    assert_same(ours, theirs)
    assert ours.strides == theirs.strides


@seeded(60)
def test_filled_arrays(queue, data):
    dtype = data.draw(st.sampled_from(usable(queue, [None, "?", "u1", "f2", "c16", "S", STRUCT])))
    shape, value = data.draw(shapes()), data.draw(st.sampled_from([True, 7, 2.5, np.int64(300)]))
    pair, other = draw_view(data, queue, shape, "i4"), data.draw(st.none() | shapes())
    compare(lambda xp: (xp.zeros(shape, dtype), xp.ones(shape, dtype)))
    compare(lambda xp: xp.full(shape, value, dtype))
    compare(lambda xp, x: xp.full_like(x, value, dtype, shape=other), pair)
    compare(lambda xp, x: (xp.zeros_like(x, dtype, shape=other), xp.ones_like(x, dtype)), pair)
    assert xp.empty_like(pair[0], shape=other).shape == np.empty_like(pair[1], shape=other).shape
    assert xp.empty(shape, dtype).dtype == xp.zeros((), dtype).dtype


def test_likes_and_casts_are_fused(queue):
    def function(xp, x):
        copy = xp.asarray(x, copy=True)
        copy += xp.ones_like(x)
        filled = xp.full_like(x, 2.5) + xp.full_like(x, x, "f4") + xp.zeros_like(x, shape=(2, 1))
        return xp.asarray(copy * x, "f4") + filled.astype("f4"), xp.zeros_like(x)

    host = np.int32([1, 2, 3])
    with bytes_read() as sizes:
        fused = xp.fuse(lambda x: function(xp, x))(xp.asarray(host))
    assert not sizes
    if np.__version__ >= "2":
        assert_same(fused, function(np, host))
    assert_same(fused, tuple(each.numpy() for each in function(xp, xp.asarray(host))))
    with pytest.raises(TypeError, match="another device"):
        xp.fuse(lambda x: xp.asarray(x, device=clobj.Queue(queue.context)))(host)


@pytest.mark.parametrize("dtype", some_dtypes("i8", "f4", "f2", kinds="ifc"), ids=str)
@seeded(40)
def test_arange(queue, dtype, data):
    require(queue, dtype)
    numbers = st.integers(-30, 30) | st.integers(-300, 300).map(lambda n: n / 10)
    start, stop, step = data.draw(st.tuples(numbers, numbers, numbers.filter(bool)))
    compare(lambda xp: xp.arange(start, stop, step, dtype=dtype))


def test_arange_chooses_its_dtype_and_is_exact_for_large_integers(queue):
    for bounds in [(5,), (0,), (np.int8(5),), (2.5,), (2**62, 2**62 + 7, 2), (3, -3, -2)]:
        assert_same(xp.arange(*bounds), np.arange(*bounds))
    assert_same(xp.arange(xp.asarray(4)), np.arange(4))
    assert_same(xp.arange(1000, 1010, 0.001), np.arange(1000, 1010, 0.001), rtol=1e-6)


@seeded(60)
def test_linspace(queue, data):
    start, stop = data.draw(st.tuples(*[st.integers(-99, 99).map(lambda n: n / 7)] * 2))
    num, endpoint = data.draw(st.integers(0, 40)), data.draw(st.booleans())
    error = 0 if has_fp64(queue) else 1e-5
    compare(lambda xp: xp.linspace(start, stop, num, endpoint, True), rtol=error, atol=error)


@pytest.mark.sample
def test_linspace_of_other_kinds(queue):
    ends = xp.asarray([0, 8], "f4")
    assert_same(xp.linspace(ends, 4, 5, axis=1), np.float32([[0, 1, 2, 3, 4], [8, 7, 6, 5, 4]]))
    assert_same(xp.linspace(-2, 2, 9, dtype="i4"), np.linspace(-2, 2, 9, dtype="i4"))
    assert_same(xp.linspace(0, 4j + 2, 5), np.linspace(0, 4j + 2, 5))


@seeded(60)
def test_diagonals_and_triangles(each_queue, data):
    dtype = data.draw(st.sampled_from(usable(each_queue, some_dtypes("f4", "c16"))))
    rows, columns, k = data.draw(st.tuples(*[st.integers(0, 5)] * 2, st.integers(-6, 6)))
    assert_same(xp.eye(rows, columns, k, "f4", device=each_queue), np.eye(rows, columns, k, "f4"))
    assert_same(xp.tri(rows, columns, k, "f4", device=each_queue), np.tri(rows, columns, k, "f4"))
    pair = draw_view(data, each_queue, data.draw(shapes(max_dims=3)), dtype)
    compare(lambda xp, x: (xp.tril(x, k), xp.triu(x, k)), pair)


def test_a_far_diagonal_is_empty(queue):
    assert_same(xp.eye(2, k=2**70, dtype="f4"), np.zeros((2, 2), "f4"))
    assert_same(xp.identity(2, "f4"), xp.eye(2, M=2, dtype="f4").numpy())


@seeded(30)
def test_meshgrid(queue, data):
    lines = data.draw(st.lists(shapes(max_dims=2, max_side=3), max_size=3))
    pairs = [draw_view(data, queue, shape, "i4") for shape in lines]
    options = {
        "indexing": data.draw(st.sampled_from(["xy", "ij"])),
        "sparse": data.draw(st.booleans()),
        "copy": data.draw(st.booleans()),
    }
    compare(lambda xp, *arrays: xp.meshgrid(*arrays, **options), *pairs)
