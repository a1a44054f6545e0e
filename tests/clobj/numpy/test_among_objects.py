"""An ndarray among clobj's kernels, queues, graphs and pickles."""

import copy
import pickle
import sys

import numpy as np
import pytest

import clobj
import clobj.numpy as xp

from ...drivers import output_of
from ..support import build, opening_soon, out_of_order_queue
from .support import assert_same

HOST = np.int32([1, 2, 3, 4])


@pytest.fixture(scope="module")
def double(queue):
    source = "kernel void twice(global int *a) { a[get_global_id(0)] *= 2; }"
    return build(queue.context, source).twice


def python_calls_in(function, *arguments):
    calls, before = [], sys.getprofile()
    sys.setprofile(lambda frame, event, _: event == "call" and calls.append(frame.f_code.co_name))
    try:
        function(*arguments)
    finally:
        sys.setprofile(before)
    return calls


def test_a_kernel_takes_it_by_the_same_path_as_a_plain_array(queue, double):
    plain, x = clobj.array(queue, HOST), xp.asarray(HOST) + np.int32(0)
    for each in (plain, x):
        double(queue, 4, each).wait()
    calls = python_calls_in(double, queue, 4, x)
    assert "prepare" not in calls
    assert not (clobj.accelerated and "bind" in calls)
    assert_same(x, HOST * 4)


def test_queue_commands_and_graphs_take_it(queue, double):
    x, y, host = xp.empty(4, "i4"), xp.empty(4, "i4"), np.empty_like(HOST)
    queue.write(x, HOST)
    queue.copy(y, x)
    graph = clobj.Graph(queue)
    graph.fill(y[:1], 5)
    double(graph, 4, y)
    graph.replay()
    graph.replay()
    queue.read(y, host)
    assert host.tolist() == [10, 8, 12, 16]


def test_views_and_copies_keep_their_class(queue):
    plain = clobj.array(queue, HOST)
    for x in (plain, xp.asarray(plain)):
        made = [x[1:], x.T, x.reshape(2, 2), x.view("u1"), x.broadcast_to((2, 4)), next(iter(x))]
        made += [x.copy(), copy.copy(x), copy.deepcopy(x), pickle.loads(pickle.dumps(x))]
        assert {type(each) for each in made} == {type(x)}
    x[0] = 9
    x.release()
    assert plain.numpy()[0] == 9


def test_a_fresh_process_loads_a_pickle_and_only_then_imports_the_namespace(queue):
    code = f"""
        import pickle, sys, clobj
        assert "clobj.numpy" not in sys.modules
        x = pickle.loads({pickle.dumps(xp.asarray(HOST)[::-1])!r})
        print(type(x).__module__, repr(x))
    """
    assert output_of(code) == f"clobj.numpy {HOST[::-1]!r}"


def test_an_unpickled_array_is_copied_when_that_is_asked_for(queue):
    x = pickle.loads(pickle.dumps(xp.asarray(HOST)))
    other = xp.array(x, device=clobj.Queue(queue.context))
    x[...] = 0
    assert_same(other, HOST)


def test_a_device_is_a_queue_a_device_or_a_text(queue):
    text = str(clobj.devices().index(queue.device))
    for device in (queue, queue.device, text):
        assert xp.zeros(1, device=device).device is xp.arange(1, device=device).queue is queue
    with pytest.raises(TypeError, match="device must be"):
        xp.zeros(1, device=0)
    with pytest.raises(clobj.NoDeviceError, match="device="):
        xp.zeros(1, device="no such device")


@pytest.mark.parametrize("make", [clobj.Queue, out_of_order_queue])
def test_work_on_another_queue_is_put_in_order(queue, double, make):
    other = make(queue.context)
    x, y = xp.asarray(HOST), xp.asarray(HOST, device=other)
    double(other, 4, y, wait_for=opening_soon(queue.context))
    results = [xp.concat([x, y]), xp.asarray([y, x]), xp.pad(y, 1), y.repeat(x), y.to_device(queue)]
    y[...] = 0
    assert [each.queue for each in results] == [queue, other, other, other, queue]
    twice = HOST * 2
    expected = [np.hstack([HOST, twice]), np.stack([twice, HOST]), np.pad(twice, 1)]
    assert_same(results, [*expected, twice.repeat(HOST), twice])


def test_two_contexts_need_to_device(queue):
    x, y = xp.asarray(HOST), xp.asarray(HOST, device=clobj.Queue(clobj.Context(queue.device)))
    for mix in (xp.add, xp.repeat, lambda *both: xp.stack(both), lambda *both: xp.asarray(both)):
        with pytest.raises(ValueError, match="to_device"):
            mix(x, y)
    assert_same(xp.stack([x, y.to_device(x.device)]), np.stack([HOST, HOST]))
    assert_same(xp.asarray([x, y], device=queue), np.stack([HOST, HOST]))
    assert xp.zeros_like(y).queue is y.queue
