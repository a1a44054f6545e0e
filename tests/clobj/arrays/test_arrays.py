"""An Array behaves as a NumPy array does."""

import copy

import numpy as np
import pytest

import clobj
import clraw as cl
from clobj._base.wrapper import unwrap

from ..support import recording

hypothesis = pytest.importorskip("hypothesis", reason="needs Hypothesis, from the dev extra")
npst = pytest.importorskip("hypothesis.extra.numpy")
st = hypothesis.strategies


def index_for(shape):
    return npst.basic_indices(shape, allow_newaxis=True, max_dims=5).map(np.index_exp.__getitem__)


def viewed(array, index):
    """As a view even where NumPy would give a scalar."""
    return array[index if ... in index else (*index, ...)]


def some_view(data, pair):
    ours, theirs = pair
    step = data.draw(st.sampled_from(["index", "index", "transpose", "reshape", "view"]))
    if step == "index":
        index = data.draw(index_for(theirs.shape))
        return ours[index], viewed(theirs, index)
    if step == "transpose":
        axes = data.draw(st.permutations(range(theirs.ndim)))
        return ours.transpose(axes), theirs.transpose(axes)
    if step == "reshape":
        first = data.draw(st.sampled_from([n for n in range(1, 7) if not theirs.size % n]))
        shape = data.draw(st.sampled_from([(-1,), (first, -1), (1, theirs.size // first, first)]))
        return ours.reshape(shape), theirs.reshape(shape)
    dtype = data.draw(st.sampled_from(["u1", "u2", "u4", "u8"]))
    try:
        changed = theirs.view(dtype)
    except ValueError:
        with pytest.raises(ValueError, match="axis"):
            ours.view(dtype)
        return pair
    return ours.view(dtype), changed


def assign(data, queue, pair, roots):
    ours, theirs = pair
    shape = tuple(data.draw(st.sampled_from([n, n, 1])) for n in theirs.shape)
    shape = shape[data.draw(st.integers(0, len(shape))) :]
    host = (np.arange(np.prod(shape, dtype=int)) + 101).astype(theirs.dtype).reshape(shape)
    values = [(77, 77), (host, host), (clobj.array(queue, host), host)]
    # Views of the same memory, which overlap the target.
    values.append((ours[(slice(None, None, -1),) * ours.ndim], np.flip(theirs).copy()))
    if roots[1].dtype == theirs.dtype and roots[1].size >= theirs.size:
        values.append(
            tuple(root.reshape(-1)[: theirs.size].reshape(theirs.shape) for root in roots)
        )
    our_value, their_value = values[data.draw(st.integers(0, len(values) - 1))]
    ours[...], theirs[...] = (
        our_value,
        np.copy(their_value) if np.ndim(their_value) else their_value,
    )


@hypothesis.settings(max_examples=300, derandomize=True, deadline=None, database=None)
@hypothesis.given(
    shape=npst.array_shapes(min_dims=0, max_dims=4, min_side=1, max_side=6),
    dtype=st.sampled_from(["u1", "u2", "u4", "u8"]),
    order=st.sampled_from("CF"),
    data=st.data(),
)
def test_random_chains_of_views_and_assignments(context, shape, dtype, order, data):
    queue = clobj.Queue(context)
    host = np.array(np.arange(np.prod(shape, dtype=int)).reshape(shape), dtype, order=order)
    pair = roots = (clobj.array(queue, host, order=order), host)
    for _ in range(data.draw(st.integers(1, 5))):
        pair = some_view(data, pair)
        if data.draw(st.booleans()):
            assign(data, queue, pair, roots)
        for ours, theirs in (pair, roots):
            np.testing.assert_array_equal(ours.numpy(), theirs, strict=True)


HOST = np.arange(24, dtype=np.int32).reshape(2, 3, 4)


@pytest.fixture
def data(queue):
    return clobj.array(queue, HOST)


def test_it_describes_itself_as_numpy_does(data):
    for ours, theirs in ((data, HOST), (data.T[::-2, 1], HOST.T[::-2, 1])):
        for name in ("shape", "strides", "ndim", "size", "nbytes", "dtype"):
            assert getattr(ours, name) == getattr(theirs, name)
        assert [np.asarray(row).tolist() for row in ours] == theirs.tolist()
    assert np.asarray(data, float).dtype == float
    assert data[1, 2, 3].numpy() == 23
    assert data[0, 0, 1]
    assert not data[0, 0, 0]


def test_constructors(queue, data):
    assert clobj.full(queue, (2, 2), 2.5).numpy().tolist() == [[2.5] * 2] * 2
    assert clobj.full(queue, 2, (1, 2, 3), clobj.dtype("int3")).numpy().tolist() == [(1, 2, 3)] * 2
    assert clobj.full(queue, 3, (1, 2), "i1,i2").numpy().tolist() == [(1, 2)] * 3
    assert clobj.zeros(queue, (2, 3), "f4", order="F").strides == (4, 8)
    assert clobj.array(queue, [1, 2], "f4").dtype == np.float32
    assert (clobj.empty_like(data.T).shape, clobj.empty(queue, (), "u1").size) == ((4, 3, 2), 1)
    over = clobj.Array(queue, 2, np.int32, buffer=data.buffer, offset=8)
    assert over.numpy().tolist() == [2, 3]
    with pytest.raises(ValueError, match="do not fit"):
        clobj.Array(queue, 25, np.int32, buffer=data.buffer)


def test_copies_are_independent_and_contiguous(data):
    copies = [data.T.copy().T, copy.copy(data), copy.deepcopy(data), data.copy(order="F")]
    data[...] = 0
    assert all((each.numpy() == HOST).all() for each in copies)


def test_a_broadcast_is_read_but_not_written(data):
    wide = data[0, :, :1].broadcast_to((2, 3, 5))
    assert (wide.numpy() == np.broadcast_to(HOST[0, :, :1], (2, 3, 5))).all()
    for index in (..., (0, 0, 0)):
        with pytest.raises(ValueError, match="broadcast Array cannot be written"):
            wide[index] = 1


def test_comparisons_and_conversions_are_of_values(data):
    assert (data[0, 0, 1] == 1, data[0, 0, 1] != 1, 23 in data) == (True, False, True)
    assert (int(data[1, 0, 0]), float(data[0, 0, 2])) == (12, 2.0)


def test_fields_are_views(queue):
    points = clobj.zeros(queue, 3, clobj.struct("p", [("id", "char"), ("at", "float3", 2)]))
    points["at"]["y"][:, 1] = [1, 2, 3]
    assert points.numpy()["at"]["y"].tolist() == [[0, 1], [0, 2], [0, 3]]


def test_mapping_a_view(data):
    with data[1, ::-2].T.map() as mapping:
        assert (mapping.array == HOST[1, ::-2].T).all()
        mapping.array[0, 0] = -1
    assert data[1, 2, 0].numpy() == -1


def test_many_dimensions(queue):
    host = np.arange(2**10, dtype=np.int16).reshape((2,) * 10)
    assert (clobj.array(queue, host).T.copy().numpy() == host.T).all()


def test_assignment_from_another_queue_comes_after_its_commands(queue, data):
    gate, other = clobj.UserEvent(queue.context), clobj.zeros(clobj.Queue(queue.context), 4, "i4")
    other.queue.fill(other, 5, wait_for=gate)
    data[0, 0] = other
    gate.complete()
    assert data[0, 0].numpy().tolist() == [5] * 4


def test_a_small_slice_moves_only_itself_in_one_command(queue):
    huge = clobj.zeros(queue, (1024, 1024), "f4")
    views = [huge[5], huge[3:7, 8:12], huge[::512, ::-512], huge.T[:2, :2]]
    for view in views:
        view.numpy()

    enqueues = [name for name in cl.__all__ if name.startswith("clEnqueue")]
    for view, commands in zip(views, [1, 2, 2, 2], strict=True):
        with recording(queue.context, *enqueues) as calls:
            view.numpy()
        if unwrap(queue.context).quirks.status_waits:  # so a marker follows each launch
            calls = [call for call in calls if "Marker" not in call[0]]
        assert len(calls) == commands
        assert (calls[-1][0], calls[-1][1][4]) == ("clEnqueueReadBuffer", view.nbytes)


@pytest.mark.parametrize(
    ("misuse", "error"),
    [
        (lambda a: a[2], IndexError),
        (lambda a: a[0, 0, 0, 0], IndexError),
        (lambda a: a[[0, 1]], IndexError),
        (lambda a: a[True], IndexError),
        (lambda a: a[..., ...], IndexError),
        (lambda a: a[::0], ValueError),
        (lambda a: a.reshape(5, -1), ValueError),
        (lambda a: a.transpose(0, 0, 1), ValueError),
        (lambda a: a.broadcast_to((3, 4)), ValueError),
        (lambda a: a.view(object), TypeError),
        (lambda a: a.__setitem__(0, np.zeros(3)), ValueError),
        (lambda a: a.__setitem__(0, a.view("f4")[0]), TypeError),
        (lambda a: a.__setitem__(0, 2**40), OverflowError),
        (lambda a: a.__setitem__(0, np.int64(2**40)), OverflowError),
        (lambda a: a.__setitem__(0, [1, 2, 3, 2**40]), OverflowError),
        (lambda a: clobj.array(a.queue, [[1], [-1]], "u1"), OverflowError),
        (lambda a: clobj.full(a.queue, 2, 300, clobj.dtype("uchar2")), OverflowError),
        (lambda a: clobj.array(a.queue, [(1, 300)], "u2,u1"), OverflowError),
        (lambda a: a.queue.write(a, HOST, offset=4), ValueError),
        (lambda a: len(a[0, 0, 0]), TypeError),
    ],
)
def test_misuse_raises_what_numpy_would_and_changes_nothing(data, misuse, error):
    with pytest.raises(error):
        misuse(data)
    assert (data.numpy() == HOST).all()
