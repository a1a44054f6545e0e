"""What the quick launch paths skip, and that skipping it changes nothing."""

import threading

import numpy as np
import pytest

import clobj
import clraw as cl
from clobj._base.process import IS_FREE_THREADED
from clobj._base.wrapper import unwrap
from clobj._tracking import backlog

from ...drivers import cannot_run, output_of
from ..support import CHILD, build, eventually, recording, replacing

STORE = "kernel void store(global float *out, float value) { out[get_global_id(0)] = value; }"
COUNT = "kernel void count(global int *total) { total[0]++; }"


def test_only_the_arguments_that_changed_are_set(queue):
    kernel = build(queue.context, STORE).store
    first, second = (clobj.zeros(queue, 1, "f4") for _ in range(2))
    launches = [(first, 1.0), (first, 1.0), (second, 1.0), (second, 2.0)]
    for arguments, changed in zip(launches, [[0, 1], [], [0], [1]], strict=True):
        with recording(queue.context, "clSetKernelArg") as calls:
            kernel(queue, 1, *arguments)
        if unwrap(queue.context).serial is None:  # else the slow path sets them all
            assert [index for _, (_, index, *_) in calls] == changed
    assert (float(first), float(second)) == (1, 2)


def test_numbers_that_are_equal_but_not_the_same_are_set(queue):
    kernel, out = build(queue.context, STORE).store, clobj.empty(queue, 1, "f4")
    changing = np.zeros((), "f4")
    for value in (0.0, -0.0, 0, np.float32(-0.0), changing):
        kernel(queue, 1, out, value)
        assert np.signbit(out.numpy()[0]) == np.signbit(value)
    changing[...] = 5
    kernel(queue, 1, out, changing)
    assert float(out) == 5


def test_a_new_buffer_at_a_freed_ones_address_is_set(queue):
    kernel = build(queue.context, STORE).store
    for value in range(20):
        with clobj.Buffer(queue.context, 4) as buffer:
            kernel(queue, 1, buffer, value)
            assert float(clobj.Array(queue, 1, "f4", buffer=buffer)) == value


def test_a_size_that_is_changed_in_place_is_read_again(queue):
    kernel, out, size = build(queue.context, STORE).store, clobj.zeros(queue, 3, "f4"), [1]
    kernel(queue, size, out, 1)
    size[0] = 2
    kernel(queue, size, out, 2)
    assert out.numpy().tolist() == [2, 2, 0]
    kernel(queue, 1, out, 3)
    with pytest.raises(TypeError, match="global_size must be an integer"):
        kernel(queue, 1.0, out, 3)


def test_arguments_set_through_the_handle_and_by_launches_do_not_get_lost(queue):
    kernel, out = build(queue.context, STORE).store, clobj.zeros(queue, 2, "f4")
    kernel(queue, 1, out, 1.0)
    assert not cl.clSetKernelArg(kernel.handle, 1, 4, np.float32(2))
    assert not cl.clEnqueueNDRangeKernel(
        queue.handle, kernel.handle, 1, None, [2], None, 0, None, None
    )
    kernel(queue, 1, out, 1.0)
    assert out.numpy().tolist() == [1, 2]


@pytest.mark.parametrize("offset", [0, 1024])
def test_an_array_that_a_kernel_has_taken_is_refused_once_its_buffer_is_released(queue, offset):
    kernel, out = build(queue.context, STORE).store, clobj.zeros(queue, 2048, "f4")[offset:]
    for _ in range(2):
        kernel(queue, 1, out, 1)
    out.buffer.release()
    with pytest.raises(clobj.ReleasedError):
        kernel(queue, 1, out, 1)


def test_an_array_that_one_kernel_has_taken_is_checked_for_the_next(queue):
    program, out = build(queue.context, [STORE, COUNT]), clobj.zeros(queue, 1, "f4")
    program.store(queue, 1, out, 1)
    with pytest.raises(TypeError, match="takes an Array of int32"):
        program.count(queue, 1, out)
    with pytest.raises(TypeError, match="takes a real number"):
        program.store(queue, 1, out, out)


def test_an_argument_that_the_driver_refused_is_set_again(queue):
    kernel, out = build(queue.context, STORE).store, clobj.zeros(queue, 1, "f4")
    kernel(queue, 1, out, 1.0)
    with (
        replacing(queue.context, "clSetKernelArg", lambda *_: cl.CL_INVALID_ARG_VALUE),
        pytest.raises(clobj.CLError, match="clSetKernelArg failed with CL_INVALID_ARG_VALUE"),
    ):
        kernel(queue, 1, out, 2.0)
    kernel(queue, 1, out, 2.0)
    assert float(out) == 2


@pytest.mark.parametrize("is_shared", [False, True])
def test_a_launch_in_the_middle_of_another_has_arguments_of_its_own(queue, is_shared):
    kernel = build(queue.context, STORE).store
    assert not is_shared or kernel.int_ptr
    outer, inner = (clobj.zeros(queue, 1, "f4") for _ in range(2))

    class Interrupting(float):
        def __float__(self):
            kernel(queue, 1, inner, 2.0)
            return 1.0

    kernel(queue, 1, outer, Interrupting())
    assert (float(outer), float(inner)) == (1, 2)


def test_the_local_size_left_open_is_the_one_that_the_driver_would_pick(queue):
    source = """kernel void k(global int *out) {
        if (!get_global_id(0) && !get_global_id(1))
            out[0] = get_local_size(0), out[1] = get_local_size(1);
    }"""
    ours, theirs = (build(queue.context, source).k for _ in range(2))
    out = clobj.zeros(queue, 2, "i4")
    cl.clSetKernelArg(theirs.handle, 0, cl.sizeof(cl.cl_mem), out.buffer.handle)
    many = [(n,) for n in range(2, 1200, 7)] * bool(unwrap(queue.context).quirks.usual_group_size)
    for size in [(1,), (257,), (1000,), (48, 8), *many]:
        ours(queue, size, out)
        picked = out.numpy().tolist()
        launch = (theirs.handle, len(size), None, size, None, 0, None, None)
        assert not cl.clEnqueueNDRangeKernel(queue.handle, *launch)
        assert picked == out.numpy().tolist(), size


def test_launches_that_are_never_waited_for_do_not_pile_up(queue, monkeypatch):
    if unwrap(queue.context).serial is not None:
        cannot_run("this driver runs nothing until it is waited for")
    monkeypatch.setattr(backlog, "MOST_PENDING", 128)
    monkeypatch.setattr(backlog, "STRIDE", 16)
    monkeypatch.setattr(backlog, "PATIENCE_S", 10)
    slow = "kernel void k(global uint *a) { for (int i = 0; i < 300; i++) a[0] = a[0] * 3 + 1; }"
    kernel, data, longest = build(queue.context, slow).k, clobj.zeros(queue, 1, "u4"), 0
    for _ in range(2000):
        kernel(queue, 1, data)
        longest = max(longest, len(unwrap(queue).backlog.commands))
    queue.finish()
    assert longest < 256


def test_launches_behind_a_user_event_are_not_made_to_wait(queue, monkeypatch):
    monkeypatch.setattr(backlog, "MOST_PENDING", 16)
    monkeypatch.setattr(backlog, "PATIENCE_S", 1000)
    kernel, total = build(queue.context, COUNT).count, clobj.zeros(queue, 1, "i4")
    gate = clobj.UserEvent(queue.context)
    queue.marker(wait_for=gate)
    for _ in range(200):
        kernel(queue, 1, total)
    gate.complete()
    assert int(total) == 200


def test_threads_that_share_a_kernel_while_its_handle_is_taken(queue):
    kernel, wrong = build(queue.context, STORE).store, []

    def launch(value):
        own = clobj.Queue(queue.context)
        out = clobj.zeros(own, 1, "f4")
        for turn in range(100):
            kernel(own, 1, out, value + turn)
            if turn == value // 1000 * 20:
                assert kernel.int_ptr
            wrong.extend([turn] * (float(out) != value + turn))

    threads = [threading.Thread(target=launch, args=(1000 * n,)) for n in range(1, 5)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert wrong == []


def test_where_failures_spread_one_among_many_launches_is_still_reported(queue):
    """The accelerator asks such a driver only about the last of a run of launches."""
    if not unwrap(queue.context).quirks.failures_spread:
        cannot_run("every launch on this driver is asked about")
    code = """
        source = "kernel void k(global int *a, long at) { a[at] = 1; }"
        kernel, data = clobj.Program(context, source).build().k, clobj.zeros(queue, 1, "i4")
        with pytest.raises(clobj.CLError):
            for at in [0] * 20 + [2**44] + [0] * 20:
                kernel(queue, 1, data, at)
            queue.finish()
        print("reported", flush=True)
        os._exit(0)
    """
    assert output_of(CHILD, code) == "reported"


def test_a_launch_vouches_only_for_the_launches_just_before_it(device):
    queue = clobj.Queue(clobj.Context(device))
    kernel, total = build(queue.context, COUNT).count, clobj.zeros(queue, 1, "i4")
    queue.finish()
    unwrap(queue.context).failures_spread = True
    events = [queue.marker() if turn == 10 else kernel(queue, 1, total) for turn in range(20)]
    cl.clFinish(queue.handle)
    with recording(queue.context, "clGetEventInfo") as calls:
        assert eventually(
            unwrap(queue).backlog.sweep
        )  # rusticl marks earlier commands done a little late
    asked = {int(arguments[0]) for _, arguments in calls}
    assert {events[9].int_ptr, events[10].int_ptr, events[19].int_ptr} <= asked
    is_quick = clobj.accelerated and unwrap(queue.context).serial is None
    is_quick &= not unwrap(queue.context).quirks.status_waits
    is_quick &= not IS_FREE_THREADED  # where the accelerator cannot tell the order of launches
    assert ((events[0].int_ptr not in asked), int(total)) == (is_quick, 19)


def test_a_finalizer_in_a_cycle_cannot_use_what_has_been_finalized(device):
    if IS_FREE_THREADED:
        cannot_run("free-threaded Python does not finalize a cycle in the order of its making")
    code = """
        source = "kernel void k(global int *a) { a[0]++; }"
        program, kept = clobj.Program(context, source).build(), clobj.zeros(queue, 1, "i4")

        class Late:
            def __del__(self):
                for use in self.uses:
                    with pytest.raises(clobj.ReleasedError):
                        use()
                print(len(self.uses))

        def in_a_cycle():
            own, kernel = clobj.Queue(context), clobj.Kernel(program, "k")
            array, graph = clobj.zeros(queue, 1, "i4"), clobj.Graph(queue)
            for _ in range(3):
                program.k(graph, 1, array)
            late = Late()  # made last, so finalized last
            late.cycle, late.uses = late, [
                lambda: program.k(own, 1, kept),
                lambda: own.read(kept, np.empty(1, "i4")),
                lambda: kernel(queue, 1, kept),
                lambda: program.k(queue, 1, array),
                graph.replay,
            ]
            for use in late.uses:
                use().wait()
            own.finish()
            clobj._base.dispatcher.settle(10)

        gc.disable()
        in_a_cycle()
        gc.collect()
    """
    assert output_of(CHILD, code) == "5"


@pytest.mark.parametrize("is_shared", [False, True])
def test_a_wait_list_may_launch_the_same_kernel(queue, is_shared):
    kernel = build(queue.context, STORE).store
    outer, inner = (clobj.zeros(queue, 1, "f4") for _ in range(2))
    assert not is_shared or kernel.int_ptr
    kernel(queue, 1, outer, 1, wait_for=(kernel(queue, 1, each, 2) for each in [inner]))
    assert (float(outer), float(inner)) == (1, 2)
