import copy
import gc
import threading

import numpy as np
import pytest

import clobj
import clraw as cl
from clobj._base.wrapper import unwrap

from ...drivers import cannot_run
from ..support import build, out_of_order_queue, recording, replacing, where_supported

# No two of these commute, so a result tells their order.
STEP = """kernel void step_(global uint *a, uint n) {
    a[get_global_id(0)] = a[get_global_id(0)] * 3 + n;
}"""


@pytest.fixture(scope="module")
def step(context):
    return build(context, STEP).step_


def stepped(value, numbers):
    for number in numbers:
        value = (value * 3 + number) % 2**32
    return value


def work(on, step, a, b, image):
    """A bit of everything that a graph records, written once for a queue and a graph."""
    event = step(on, a.size, a, 1)
    event = on.copy(b, a, wait_for=event)
    event = on.copy(a[1:], a[:-1], wait_for=event)  # overlaps, so it needs a buffer between
    event = on.fill(a[::5], 7, wait_for=event)  # needs host memory and a kernel
    event = on.fill(b.buffer, b"abc", nbytes=6, wait_for=event)
    event = on.fill_rect(b.buffer, b"\1", region=(2, 2), buffer_pitches=16, wait_for=event)
    event = on.copy(image, b, wait_for=on.marker(wait_for=event))
    for number in range(10):
        event = step(on, 4, a, number, global_offset=2, local_size=2, wait_for=[event])
    event = step(on, 0, a, 0, wait_for=event)
    return step(on, b.size, b, 2, wait_for=event)


@pytest.mark.parametrize("in_order", [True, False])
def test_a_replay_does_what_the_commands_would(queue, step, in_order):
    runner, results = queue if in_order else out_of_order_queue(queue.context), []
    for records in (False, True):
        a, b = clobj.array(queue, np.arange(16, dtype="u4")), clobj.zeros(queue, 16, "u4")
        image, graph = clobj.Image(queue.context, 16, "u4"), clobj.Graph(runner)
        if records:
            work(graph, step, a, b, image)
            assert a.numpy().tolist() == list(range(16))
        queue.finish()
        event = None
        for _ in range(4):
            event = graph.replay(event) if records else work(runner, step, a, b, image)
            if not records:
                event.wait()
        event.wait()
        results.append([each.tolist() for each in (a.numpy(), b.numpy(), image.numpy(queue))])
    assert results[0] == results[1]


def test_later_replays_set_no_argument_and_make_one_event(queue, step):
    if unwrap(queue.context).serial is not None:
        cannot_run("calls to this driver take turns, one command at a time")
    graph, a = clobj.Graph(queue), clobj.zeros(queue, 1, "u4")
    for number in range(5):
        step(graph, 1, a, number)
    graph.replay()
    with recording(queue.context, "clSetKernelArg", "clEnqueueNDRangeKernel") as calls:
        graph.replay()
    assert [(name, bool(arguments[-1])) for name, arguments in calls] == [
        ("clEnqueueNDRangeKernel", is_last) for is_last in (False, False, False, False, True)
    ]
    assert int(a) == stepped(0, [*range(5)] * 2)


def test_a_command_buffer_replays_in_order_with_the_queue(device, monkeypatch):
    queue = clobj.Queue(clobj.Context(device))
    monkeypatch.setattr(unwrap(queue.context).quirks, "replays_faster", True)
    step, graph, a = (
        build(queue.context, STEP).step_,
        clobj.Graph(queue),
        clobj.zeros(queue, 1, "u4"),
    )
    for number in range(20):
        step(graph, 1, a, number)
    with recording(queue.context, "clEnqueueCommandBufferKHR") as calls:
        for _ in range(10):
            graph.replay()
            step(queue, 1, a, 99)
    graph.release()
    assert int(a) == stepped(0, [*range(20), 99] * 10)
    has_them = cl.FunctionTable(queue.handle, "clCommandNDRangeKernelKHR").clCommandNDRangeKernelKHR
    assert len(calls) == (9 if has_them else 0)


def test_a_graph_keeps_what_it_recorded_and_can_grow(queue):
    graph, a, number = clobj.Graph(queue), clobj.zeros(queue, 1, "u4"), np.array(5, "u4")
    with build(queue.context, STEP) as program, clobj.full(queue, 1, 2, "u4") as source:
        graph.copy(a, source)
        program.step_(graph, 1, a, number)
        number[...] = 6
        gc.collect()
        for _ in range(2):
            graph.replay()
        assert int(a) == 11
        program.step_(graph, 1, a, number)
        program.step_.release()
    for _ in range(2):
        graph.replay()
        assert int(a) == 39


def test_shared_memory_outlives_a_graph_that_is_dropped_while_it_runs(queue, step):
    svm, out = where_supported(clobj.SVM, queue.context, 1, "u4"), clobj.zeros(queue, 1, "u4")
    graph = clobj.Graph(queue)
    graph.fill(svm, 1)
    step(graph, 1, svm, 1)
    graph.copy(out, svm)
    step(graph, 1, out, 1)
    graph.replay().wait()
    svm.release()
    graph.replay()
    del graph
    assert int(out) == 13


@pytest.mark.parametrize("earlier_replays", [0, 2])
def test_a_replay_waits_for_its_events_and_fails_with_them(queue, step, earlier_replays):
    graph, a = clobj.Graph(queue), clobj.zeros(queue, 1, "u4")
    for _ in range(3):
        step(graph, 1, a, 1)
    for _ in range(earlier_replays):
        graph.replay().wait()
    gate, other = clobj.UserEvent(queue.context), clobj.Queue(queue.context)
    queue.finish()
    event = graph.replay(wait_for=gate)
    other.fill(a, 0).wait()
    gate.complete()
    event.wait()
    assert int(a) == 13
    gate = clobj.UserEvent(queue.context)
    event = graph.replay(wait_for=gate)
    gate.fail()
    with pytest.raises(clobj.CLError, match="came after an event that failed"):
        event.wait()


def test_a_launch_that_the_driver_refuses_ends_the_replay(queue, step):
    if unwrap(queue.context).serial is not None:
        cannot_run("launches on this driver do not bypass clraw")
    graph, a = clobj.Graph(queue), clobj.zeros(queue, 1, "u4")
    for _ in range(4):
        step(graph, 1, a, 1)
    graph.replay()
    codes = [cl.CL_INVALID_OPERATION, 0]
    with (
        replacing(
            queue.context, "clEnqueueNDRangeKernel", lambda real, *c: codes.pop() or real(*c)
        ),
        pytest.raises(clobj.CLError, match="clEnqueueNDRangeKernel failed"),
    ):
        graph.replay()
    graph.replay()
    assert int(a) == stepped(0, [1] * 9)


def test_replays_from_several_threads_do_not_interleave(queue, step):
    graph, a = clobj.Graph(queue), clobj.zeros(queue, 1, "u4")
    for number in range(6):
        step(graph, 1, a, number)
    threads = [
        threading.Thread(target=lambda: [graph.replay() for _ in range(25)]) for _ in range(4)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert int(a) == stepped(0, [*range(6)] * 100)


def test_misuse_is_refused_and_records_nothing(queue, step):
    graph, a = clobj.Graph(queue), clobj.zeros(queue, 1, "u4")
    recorded, foreign = step(graph, 1, a, 1), clobj.Graph(queue).marker()
    for use in (recorded.wait, lambda: recorded.status, lambda: queue.marker(wait_for=recorded)):
        with pytest.raises(ValueError, match="recorded, not run; use the Event that graph.replay"):
            use()
    for event in (queue.marker(), foreign):
        with pytest.raises(ValueError, match="only the events of its own commands"):
            step(graph, 1, a, 1, wait_for=event)
    with pytest.raises(OverflowError, match="`uint n` holds 0 to"):
        step(graph, 1, a, -1)
    with pytest.raises(TypeError, match="queue must be a Queue, not Graph"):
        clobj.Graph(graph)
    with pytest.raises(TypeError, match="cannot be pickled or copied"):
        copy.copy(graph)
    assert repr(graph) == "<clobj.Graph of 1 commands>"
    assert clobj.Graph(queue).replay().wait() is None
    graph.release()
    for use in (graph.replay, lambda: step(graph, 1, a, 1), lambda: graph.fill(a, 0)):
        with pytest.raises(clobj.ReleasedError, match="this Graph has been released"):
            use()


def test_one_thread_records_while_another_replays(queue, step):
    graph, a = clobj.Graph(queue), clobj.zeros(queue, 1, "u4")
    recorder = threading.Thread(
        target=lambda: [step(graph, 1, a, 0) for _ in range(30)], daemon=True
    )
    recorder.start()
    for _ in range(30):
        graph.replay()
    recorder.join()
    assert (repr(graph), int(a)) == ("<clobj.Graph of 30 commands>", 0)


def test_launches_with_a_sampler_replay(queue):
    source = """kernel void k(read_only image1d_t image, sampler_t how, global float *sum) {
        sum[0] += read_imagef(image, how, 0).x;
    }"""
    kernel, graph, total = (
        build(queue.context, source).k,
        clobj.Graph(queue),
        clobj.zeros(queue, 1, "f4"),
    )
    image, sampler = clobj.Image.from_array(queue, np.ones(4, "f4")), clobj.Sampler(queue.context)
    for _ in range(10):
        kernel(graph, 1, image, sampler, total)
    for _ in range(3):
        graph.replay()
    assert float(total) == 30
