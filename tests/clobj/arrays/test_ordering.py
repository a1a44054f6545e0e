"""An Array's own methods are in order with its queue's other commands."""

import pickle

import numpy as np
import pytest

import clobj
from clobj._base.wrapper import unwrap

from ..support import opening_soon, out_of_order_queue, where_supported


@pytest.fixture(params=["in order", "out of order"])
def new_queue(request, context):
    in_order = request.param == "in order"
    return lambda: clobj.Queue(context) if in_order else out_of_order_queue(context)


@pytest.mark.parametrize("index", [..., np.s_[::-1], 1], ids=str)
@pytest.mark.parametrize("later", [99, np.full(4, 99)], ids=["fill", "write"])
def test_an_assignment_from_another_queue_takes_the_values_of_that_moment(new_queue, index, later):
    a, b = clobj.array(new_queue(), [1, 2, 3, 4]), clobj.zeros(new_queue(), 4, "i8")
    gate = clobj.UserEvent(a.context)
    b.queue.barrier(wait_for=gate)
    b[...] = a[index]
    a[...] = later
    assert a.numpy().tolist() == [99] * 4  # which the busy queue does not hold up
    gate.complete()
    assert (b.numpy() == np.array([1, 2, 3, 4])[index]).all()


def read_by_mapping(data):
    with data.map("r") as mapping:
        return mapping.array.copy()


def assigned_on_another_queue(data):
    other = clobj.empty(clobj.Queue(data.context), data.shape, data.dtype)
    other[...] = data
    return other.numpy()


READERS = {
    "numpy": lambda data: data.numpy(),
    "strided": lambda data: data[::-1].numpy(),
    "another queue": lambda data: data.numpy(queue=clobj.Queue(data.context)),
    "wait_for": lambda data: data.numpy(wait_for=iter([clobj.Queue(data.context).marker()])),
    "copy": lambda data: data.copy().numpy(),
    "array": lambda data: clobj.array(clobj.Queue(data.context), data).numpy(),
    "assignment": assigned_on_another_queue,
    "map": read_by_mapping,
    "pickle": lambda data: pickle.loads(pickle.dumps(data)).numpy(),
    "int": lambda data: np.array([int(data[0])]),
}


@pytest.mark.parametrize("reader", READERS)
def test_a_method_reads_after_the_queues_earlier_commands(new_queue, reader):
    data = clobj.zeros(new_queue(), 4, "i4")
    data.queue.fill(data, 7, wait_for=opening_soon(data.context))
    assert set(READERS[reader](data)) == {7}


@pytest.mark.parametrize("value", [5, [5, 5], [[5, 5], [5, 5]]], ids=str)
def test_an_assignment_comes_after_earlier_commands_and_before_later_ones(new_queue, value):
    queue, before, after = new_queue(), np.ones((2, 2), "i4"), np.ones((2, 2), "i4")
    data = clobj.zeros(queue, (2, 2), "i4")
    queue.read(data, before, blocking=False, wait_for=opening_soon(queue.context))
    data[...] = value
    queue.read(data, after)
    queue.finish()
    assert (set(before.flat), set(after.flat)) == ({0}, {5})


def test_naming_both_a_queue_and_a_wait_list_reads_beside_the_arrays_own_queue(queue):
    data, gate = clobj.zeros(queue, 2, "i4"), clobj.UserEvent(queue.context)
    filled = queue.fill(data, 3)
    queue.marker(wait_for=gate)
    assert data.numpy(queue=clobj.Queue(queue.context), wait_for=filled).tolist() == [3, 3]
    gate.complete()


SIZE = 2**18


@pytest.mark.parametrize(("to", "out_of"), [(np.s_[1:], np.s_[:-1]), (np.s_[:-9], np.s_[9:])])
def test_an_array_is_assigned_from_its_own_mapping(queue, to, out_of):
    host = np.arange(SIZE, dtype="i4")
    data = clobj.array(queue, host)
    with data.map("r") as mapping:
        data[to] = mapping.array[out_of]
    host[to] = host[out_of].copy()
    assert (data.numpy() == host).all()


def test_a_buffer_is_read_into_its_own_mapping(queue):
    host = np.arange(SIZE, dtype="i4")
    buffer = clobj.array(queue, host).buffer
    with queue.map(buffer) as mapping:
        with pytest.raises(ValueError, match="not a mapping of what it reads"):
            queue.read(buffer, mapping.array[4:], blocking=False)
        queue.read(buffer.sub_buffer(0, buffer.nbytes), mapping.array[4:])
    queue.read(buffer, seen := np.empty_like(host))
    assert (seen[1:] == host[:-1]).all()


def test_svm_is_written_from_its_own_memory(queue):
    svm = where_supported(clobj.SVM, queue.context, SIZE, "i4", fine_grained=True)
    svm.array[:] = np.arange(SIZE)
    queue.write(svm[1:], svm.array[:-1])
    assert (svm.array[1:] == np.arange(SIZE - 1)).all()


def test_an_array_that_is_mapped_for_writing_is_right_or_refused(queue):
    data = clobj.zeros(queue, 4, "i4")
    with data[:2].map("rw") as mapping:
        mapping.array[0] = 1
        data[3] = 4
        if unwrap(queue.device).has_own_memory:
            for use in (data.numpy, data[1].copy, lambda: data.__setitem__(1, 2)):
                with pytest.raises(ValueError, match="mapped for writing"):
                    use()
            mapping.array[1] = 2
        else:
            data[1] = 2
            assert data.numpy().tolist() == [1, 2, 0, 4]
    assert data.numpy().tolist() == [1, 2, 0, 4]
