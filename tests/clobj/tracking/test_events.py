"""Wait lists, user events, callbacks and failures."""

import asyncio
import logging
import re
import sys
import threading
from functools import wraps
from queue import SimpleQueue

import numpy as np
import pytest

import clobj
import clraw as cl
from clobj._base.wrapper import unwrap
from clobj._devices.context import log_report

from ...drivers import cannot_run, output_of
from ..support import (
    CHILD,
    buffer_of,
    build,
    contents,
    eventually,
    is_platform,
    out_of_order_queue,
    replacing,
)

DEPENDENCY_FAILED = cl.CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST


@pytest.fixture
def gate(queue):
    event = clobj.UserEvent(queue.context)
    yield event
    if event.status > cl.CL_COMPLETE:
        event.complete()


def commands(queue):
    context = queue.context
    a, b, host = clobj.Buffer(context, 64), clobj.Buffer(context, 64), bytearray(64)
    image, array = clobj.Image(context, (2, 2), "f4", channels=4), clobj.zeros(queue, 8, "i4")
    kernel = build(context, "kernel void k(global int *a) {}").k
    now = {"blocking": False}
    return [
        lambda **after: queue.write(a, host, **now, **after),
        lambda **after: queue.write(a, b"", **now, **after),
        lambda **after: queue.read(a, host, **now, **after),
        lambda **after: queue.copy(a, b, **after),
        lambda **after: queue.fill(a, 0, **after),
        lambda **after: queue.write_rect(a, host, region=(4, 2), **now, **after),
        lambda **after: queue.read_rect(a, host, region=(4, 2), **now, **after),
        lambda **after: queue.copy_rect(a, b, region=(4, 2), **after),
        lambda **after: queue.fill_rect(a, 0, region=(4, 2), **after),
        lambda **after: queue.fill(image, 0, **after),
        lambda **after: queue.copy(a, image, **after),
        lambda **after: queue.copy(array[::2], array[:4], **after),
        lambda **after: queue.migrate([a, image], **after),
        lambda **after: kernel(queue, 1, a, **after),
        lambda **after: kernel(queue, 0, a, **after),
        queue.marker,
        queue.barrier,
    ]


def test_every_command_waits_for_its_list(queue):
    for index, command in enumerate(commands(queue)):
        gate = clobj.UserEvent(queue.context)
        event = command(wait_for=gate if index % 2 else iter([gate, queue.marker()]))
        with pytest.raises(TimeoutError, match="behind a user event"):
            event.wait(timeout=0.01)
        gate.complete()
        event.wait()
        assert event.status == cl.CL_COMPLETE


def test_waiting_for_another_queue_flushes_it(queue):
    other, buffer, host = clobj.Queue(queue.context), clobj.Buffer(queue.context, 4), bytearray(4)
    read = queue.read(buffer, host, blocking=False, wait_for=other.fill(buffer, b"ab"))
    read.wait(timeout=30)
    assert host == b"abab"


def test_work_before_a_gate_can_be_waited_for(queue, gate):
    before = queue.fill(clobj.Buffer(queue.context, 4), 0)
    after = queue.marker(wait_for=gate)
    before.wait(timeout=30)
    assert after.status > cl.CL_COMPLETE
    threading.Timer(0.02, gate.complete).start()
    clobj.wait([before, after], timeout=30)


def test_a_user_event_ends_once(gate):
    with pytest.raises(ValueError, match="negative"):
        gate.fail(0)
    gate.fail(-5)
    assert gate.status == -5
    with pytest.raises(clobj.CLError, match="CL_OUT_OF_RESOURCES"):
        gate.wait()
    with pytest.raises(ValueError, match="already"):
        gate.complete()


def test_what_is_behind_a_failed_user_event_fails_on_every_driver(queue, gate):
    buffer, other, seen = buffer_of(queue, b"good"), clobj.Queue(queue.context), SimpleQueue()
    direct = queue.fill(buffer, b"x", wait_for=gate)
    behind = [direct, queue.marker(), other.marker(wait_for=direct)]
    for event in behind:
        event.add_callback(lambda event: seen.put(event.status))
    gate.fail(-5)
    assert [seen.get(timeout=30) for _ in behind] == [DEPENDENCY_FAILED] * 3
    for event in behind:
        with pytest.raises(clobj.CLError, match="after an event that failed"):
            event.wait(timeout=30)
    for failed in (gate, direct):
        with pytest.raises(clobj.CLError):
            queue.marker(wait_for=failed)
    queue.fill(buffer, b"y")
    assert contents(queue, buffer) == b"yyyy"


def test_a_failure_that_meets_a_join_or_an_out_of_order_queue_leaves_them_usable(device):
    code = """
        buffer, host = clobj.Buffer(context, 4), bytearray(4)
        for own in (clobj.Queue(context, out_of_order=each) for each in ORDERS):
            gate = clobj.UserEvent(context)
            own.marker(wait_for=[gate, own.fill(buffer, b"a", wait_for=gate)])
            own.barrier()
            gate.fail()
            with pytest.raises(clobj.CLError, match="after an event that failed"):
                own.finish()
            own.read(buffer, host, wait_for=own.fill(buffer, b"b"))
            print(host.decode())
    """
    orders = {False, bool(device.queue_properties & cl.CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)}
    printed = output_of(CHILD, f"ORDERS = {sorted(orders)}", code, timeout=60)
    assert printed.split() == ["bbbb"] * len(orders)


def test_a_failure_never_lets_later_commands_overtake_earlier_ones(queue, gate):
    buffer, failing = buffer_of(queue, b"1"), clobj.UserEvent(queue.context)
    queue.write(buffer, b"2", blocking=False, wait_for=gate)
    queue.marker(wait_for=failing)
    failing.fail()
    later = queue.marker()
    with pytest.raises(TimeoutError):
        later.wait(timeout=0.02)
    gate.complete()
    with pytest.raises(clobj.CLError):
        queue.finish(timeout=20)
    assert contents(queue, buffer) == b"2"


def test_a_launch_that_lands_behind_another_threads_failing_event_ends(queue, gate, monkeypatch):
    if unwrap(queue.context).quirks.serial or unwrap(queue.context).quirks.status_waits:
        cannot_run("threads take turns to launch on this driver")
    kernel = build(queue.context, "kernel void k(global int *a) { a[0] += 1; }").k
    kernel(queue, 1, total := clobj.zeros(queue, 1, "i4")).wait()
    marker, turn = cl.clEnqueueMarkerWithWaitList, threading.Barrier(2, timeout=20)
    thread = threading.Thread(target=queue.marker, kwargs={"wait_for": gate})

    # The marker reaches the driver first, and the queue's own list last.
    @wraps(marker)
    def slow_marker(*arguments):
        code = marker(*arguments)
        turn.wait()
        turn.wait()
        return code

    def slow_launch(real, *arguments):
        thread.start()
        turn.wait()
        return real(*arguments)

    monkeypatch.setattr(cl, marker.__name__, slow_marker)
    with replacing(queue.context, "clEnqueueNDRangeKernel", slow_launch):
        launch = kernel(queue, 1, total)
    turn.wait()
    thread.join()
    gate.fail()
    with pytest.raises(clobj.CLError, match="clEnqueueMarker"):
        queue.finish(timeout=20)
    assert (launch.status, int(total)) == (cl.CL_COMPLETE, 2)


def test_a_failure_that_nobody_waited_for_is_raised_once_by_the_next_blocking_call(queue, gate):
    buffer = buffer_of(queue, b"good")
    queue.fill(buffer, b"x", wait_for=gate)
    gate.fail()
    with pytest.raises(clobj.CLError, match="clEnqueueFillBuffer"):
        contents(queue, buffer)
    assert contents(queue, buffer) == b"good"


@pytest.mark.parametrize("launches_after", [0, 100])
def test_a_kernel_that_did_not_run_is_reported(queue, launches_after):
    """As in PoCL 7.1 with no linker, where only the kernel's own event shows it."""
    kernel, data = (
        build(queue.context, "kernel void k(global int *a) {}").k,
        clobj.zeros(queue, 1, "i4"),
    )
    doomed = [kernel(queue, 1, data).int_ptr]

    def fail_that_one(ask, event, token, size, value, size_ret):
        code = ask(event, token, size, value, size_ret)
        status = cl.FunctionTable.ffi.cast("cl_int*", value)
        if event in doomed and status[0] == cl.CL_COMPLETE:
            status[0] = cl.CL_OUT_OF_RESOURCES
            doomed.clear()
        return code

    with replacing(queue.context, "clGetEventInfo", fail_that_one):
        for _ in range(launches_after):
            kernel(queue, 1, data)
        with pytest.raises(clobj.CLError, match="CL_OUT_OF_RESOURCES: kernel k did not finish"):
            data.numpy()


def test_a_hundred_callbacks_share_one_thread(queue, gate):
    threads, calls = threading.active_count(), []
    events = [queue.marker(wait_for=gate) for _ in range(100)]
    for event in events:
        event.add_callback(lambda event: calls.append((event, threading.current_thread().name)))
    assert threading.active_count() <= threads
    gate.complete()
    assert eventually(lambda: len(calls) == 100)
    assert set(calls) == {(event, "clobj-dispatcher") for event in events}


def test_a_callback_on_a_finished_event_is_called_and_may_wait(queue):
    event, seen = queue.marker(), SimpleQueue()
    event.wait()
    event.add_callback(lambda event: seen.put(clobj.array(queue, [5]).numpy()[0]))
    assert seen.get(timeout=30) == 5


@pytest.mark.parametrize("kind", [ZeroDivisionError, KeyboardInterrupt])
def test_a_callbacks_exception_is_reported_and_the_next_still_runs(queue, monkeypatch, kind):
    seen = SimpleQueue()
    monkeypatch.setattr(threading, "excepthook", lambda report: seen.put(report.exc_type))

    def fail(event):
        raise kind

    event = queue.marker()
    event.wait()
    event.add_callback(fail)
    event.add_callback(lambda event: seen.put("next"))
    assert [seen.get(timeout=30), seen.get(timeout=30)] == [kind, "next"]


def test_awaiting_leaves_the_loop_free(queue, gate):
    async def main():
        event = queue.marker(wait_for=gate)
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(event, 0.02)
        asyncio.get_running_loop().call_later(0.01, gate.complete)
        assert await event is event
        failing = clobj.UserEvent(queue.context)
        asyncio.get_running_loop().call_soon(failing.fail)
        with pytest.raises(clobj.CLError):
            await queue.marker(wait_for=failing)

    asyncio.run(main())


def test_profiling(queue):
    buffer = clobj.Buffer(queue.context, 2**20)
    event = clobj.Queue(queue.context, profiling=True).write(buffer, bytes(2**20), blocking=False)
    assert event.duration == (event.profiling_command_end - event.profiling_command_start) / 1e9 > 0
    with pytest.raises(clobj.CLError, match="profiling=True"):
        queue.fill(buffer, 0).duration  # noqa: B018


def test_out_of_order_barriers_and_markers(queue, gate):
    loose, buffer, host = out_of_order_queue(queue.context), buffer_of(queue, b"...."), bytearray(4)
    loose.fill(buffer, b"a", wait_for=gate)
    joined = loose.marker()
    loose.barrier()
    read = loose.read(buffer, host, blocking=False)
    for event in (joined, read):
        with pytest.raises(TimeoutError):
            event.wait(timeout=0.02)
    gate.complete()
    loose.finish(timeout=30)
    assert host == b"aaaa"


def test_an_arrays_own_methods_are_in_order_on_any_queue(context):
    data = clobj.zeros(out_of_order_queue(context), 2**16, "i4")
    data[::2] = 3
    data[1:] = data[:-1]
    assert data.copy().numpy()[:4].tolist() == [3, 3, 0, 3]


def test_finish_covers_commands_that_others_enqueued(queue):
    buffer, host = buffer_of(queue, b"ab" * 2**20), np.zeros(2**21, np.uint8)
    no_events = (0, None, None)
    cl.clEnqueueReadBuffer(queue.handle, buffer.handle, False, 0, host.nbytes, host, *no_events)
    queue.finish()
    assert bytes(host[-2:]) == b"ab"


def test_the_drivers_reports_go_to_logging(device, caplog):
    context = clobj.Context(device)
    with caplog.at_level(logging.ERROR, "clobj"):
        if is_platform(device, "Oclgrind"):
            cl.clGetContextInfo(context.handle, 0x7777, 8, cl.Ref(), None)
        else:  # the others here report nothing that can be provoked harmlessly
            log_report("CL_INVALID_VALUE\n", b"", 0, None)
    assert ["CL_INVALID_VALUE" in record.message for record in caplog.records] == [True]


def test_wrong_waits(queue):
    for timeout, error in [(-1, ValueError), (float("nan"), ValueError), ("1", TypeError)]:
        with pytest.raises(error, match="timeout"):
            queue.marker().wait(timeout)
    with pytest.raises(TypeError, match="must be a.* Event"):
        queue.marker(wait_for=[None])
    with pytest.raises(TypeError, match="cannot be made directly"):
        clobj.Event()


def test_a_timeout_says_what_is_pending_and_what_that_waits_for(queue):
    kernel = build(queue.context, "kernel void k(global int *a) {}").k
    other, bystander = clobj.Queue(queue.context), clobj.Queue(queue.context)
    data = clobj.zeros(queue, 1, "i4")
    queue.finish()
    gate, line = clobj.UserEvent(queue.context), sys._getframe().f_lineno
    bystander.marker(wait_for=gate)
    filled = other.fill(data, 1, wait_for=gate)
    kernel(queue, 1, data, wait_for=filled)
    for _ in range(20):
        queue.marker()
    with pytest.raises(TimeoutError) as timeout:
        queue.finish(timeout=0.01)
    gate.complete()
    after = "  clEnqueueMarkerWithWaitList: waits for the command before it"
    assert re.sub("CL_(QUEUED|SUBMITTED), ", "", str(timeout.value)).splitlines() == [
        "clEnqueueMarkerWithWaitList is still pending after 0.01 s, behind a user event that is not"
        " set",
        f"Pending on the queue at {queue.int_ptr:#x}, oldest first:",
        f"  kernel k: waits for clEnqueueFillBuffer on {other.int_ptr:#x}",
        *[after] * 3,
        "  ... 16 more",
        after,
        f"Pending on the queue at {other.int_ptr:#x}, oldest first:",
        f"  clEnqueueFillBuffer: waits for a user event that is not set, made at {__file__}:{line}",
    ]


def test_finishing_waits_for_a_command_that_another_thread_listed_out_of_turn(queue):
    first, gate = queue.marker(), clobj.UserEvent(queue.context)
    second = queue.marker(wait_for=gate)
    unwrap(queue).backlog.commands.reverse()
    with pytest.raises(TimeoutError):
        queue.finish(timeout=0.05)
    gate.complete()
    assert first.wait() is None
    second.wait(timeout=30)
    assert unwrap(queue).backlog.sweep()


@pytest.mark.parametrize("in_a_cycle", [False, True])
@pytest.mark.parametrize(
    ("use", "expected"),
    [
        ("pass", "set released"),
        ("event.complete()", "set released"),
        ("event.handle", ""),
        ("cl.clSetUserEventStatus(event.handle, 0)", "set released"),
    ],
)
def test_no_context_is_released_where_that_would_wait_for_a_user_event(
    device, use, expected, in_a_cycle
):
    code = f"""
        import gc
        from clobj._devices.quirks import Quirks

        def saying(word, function):
            return lambda *arguments: print(word) or function(*arguments)

        Quirks.unset_events_hold_context = True
        cl.clSetUserEventStatus = saying("set", cl.clSetUserEventStatus)
        own = clobj.Context(queue.device)
        unwrap(own).release = saying("released", unwrap(own).release)
        event = clobj.UserEvent(own)
        {use}
        held = [own, event]
        held += [held] * {in_a_cycle}
        del own, event, held
        gc.collect()
        gc.collect()
        clobj._base.dispatcher.settle(10)
    """
    assert output_of(CHILD, code).split() == expected.split()
