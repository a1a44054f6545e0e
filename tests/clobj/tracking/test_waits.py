"""Every wait ends in a synchronisation point, and a long one sleeps in the driver."""

import asyncio
import threading
from queue import SimpleQueue

import pytest

import clobj
import clraw as cl
from clobj._base.wrapper import unwrap
from clobj._tracking import backlog, waiters

from ...drivers import cannot_run, output_of
from ..support import (
    CHILD,
    build,
    eventually,
    opening_soon,
    out_of_order_queue,
    recording,
    replacing,
)


@pytest.fixture
def data(queue):
    if unwrap(queue.context).quirks.serial:
        cannot_run("this driver runs commands only inside a real wait")
    data = clobj.zeros(queue, 4, "i4")
    queue.finish()
    return data


async def awaiting(event):
    await event


def by_callback(event):
    seen = SimpleQueue()
    event.add_callback(seen.put)
    seen.get(timeout=30)


def after_a_sweep(data, event):
    assert eventually(unwrap(data.queue).backlog.drain)
    data.queue.finish()


WAITS = {
    "wait": lambda data, event: event.wait(),
    "with a timeout": lambda data, event: event.wait(30),
    "several": lambda data, event: clobj.wait([event]),
    "finish": lambda data, event: data.queue.finish(),
    "finish after a sweep": after_a_sweep,
    "read": lambda data, event: data.numpy(),
    "write": lambda data, event: data.queue.write(data.buffer, b"1234"),
    "map": lambda data, event: data.map("r").release(),
    "status": lambda data, event: eventually(lambda: event.status == cl.CL_COMPLETE),
    "await": lambda data, event: asyncio.run(awaiting(event)),
    "callback": lambda data, event: by_callback(event),
}


@pytest.mark.parametrize("is_held_up", [False, True])
@pytest.mark.parametrize("wait", WAITS)
def test_every_wait_ends_in_a_real_one(data, wait, is_held_up):
    queue, ended = data.queue, []
    event = queue.fill(data, 1, wait_for=opening_soon(queue.context) if is_held_up else None)
    handle = event.handle

    def note(real, count, events):
        code, status = real(count, events), cl.Ref()
        cl.clGetEventInfo(handle, cl.CL_EVENT_COMMAND_EXECUTION_STATUS, 4, status, None)
        ended.append(status.value)
        return code

    with replacing(queue.context, "clWaitForEvents", note):
        WAITS[wait](data, event)
    assert cl.CL_COMPLETE in ended


def test_out_of_order_each_command_has_its_own(data):
    queue, waited_for = out_of_order_queue(data.context), set()

    def note(real, count, events):
        waited_for.add(events[0])
        return real(count, events)

    with replacing(queue.context, "clWaitForEvents", note):
        events = [queue.fill(data[index], 1) for index in range(4)]
        assert eventually(unwrap(queue).backlog.drain)
    assert waited_for >= {event.int_ptr for event in events}


@pytest.mark.parametrize("wait", ["wait", "several", "finish", "finish after a sweep", "await"])
def test_a_failure_that_only_a_real_wait_shows_is_raised(data, wait):
    kernel = build(data.context, "kernel void k(global int *a) {}").k
    with replacing(data.context, "clWaitForEvents", lambda *_: cl.CL_OUT_OF_RESOURCES):
        event = kernel(data.queue, 1, data)
        with pytest.raises(clobj.CLError, match="CL_OUT_OF_RESOURCES: kernel k"):
            WAITS[wait](data, event)


def test_a_long_wait_is_in_the_driver_and_timeouts_share_a_thread(data):
    if unwrap(data.context).quirks.waits_spin:
        cannot_run("this driver's own wait keeps a core busy")
    event, released, callers = data.queue.marker(), threading.Event(), []
    address = event.int_ptr

    # As a driver that learns of a command's end only inside a real wait.
    def ask(real, event, token, size, value, size_ret):
        code = real(event, token, size, value, size_ret)
        if event == address and not (callers and released.is_set()):
            cl.FunctionTable.ffi.cast("cl_int*", value)[0] = cl.CL_RUNNING
        return code

    def wait(real, count, events):
        if events[0] == address:
            callers.append(threading.current_thread().name)
            released.wait(30)
        return real(count, events)

    def time_out():
        with pytest.raises(TimeoutError):
            event.wait(timeout=0.003)

    with replacing(data.context, "clGetEventInfo", ask):  # noqa: SIM117
        with replacing(data.context, "clWaitForEvents", wait):
            # On a busy machine, so short a wait may be over before it gets to sleep.
            assert eventually(lambda: time_out() or callers)
            for _ in range(2 * waiters.MOST_THREADS):
                time_out()
            assert callers == ["clobj-waiter"]
            released.set()
            event.wait(timeout=30)


def test_no_wait_relies_on_a_driver_that_would_wait_for_later_commands_too(data):
    if not unwrap(data.context).quirks.waits_cover_queue:
        cannot_run("this driver's own wait ends with its event")
    queue, gate = data.queue, clobj.UserEvent(data.context)
    cl.clEnqueueBarrierWithWaitList(queue.handle, 1, [gate.handle], None)
    events = [queue.marker(), queue.marker()]
    with recording(data.context, "clWaitForEvents") as calls:
        with pytest.raises(TimeoutError):
            events[0].wait(timeout=0.05)
        too_early = len(calls)
        gate.complete()
        queue.finish()
    assert too_early == 0


def test_many_abandoned_waits_take_few_threads(device):
    code = """
        if not unwrap(context).quirks.status_waits:  # else enqueueing waits for the kernel
            _, data = spin(0.5)
        events, before = [queue.marker() for _ in range(30)], threading.active_count()
        for event in events:
            try:
                event.wait(timeout=0.002)
            except TimeoutError:
                pass
        clobj.wait(events)
        print(threading.active_count() - before)
    """
    assert int(output_of(CHILD, code)) <= waiters.MOST_THREADS


@pytest.mark.parametrize("make_queue", [clobj.Queue, out_of_order_queue])
@pytest.mark.parametrize("is_for_all_queues", [True, False])
def test_a_command_that_ends_just_after_a_sweep_is_swept_before_a_wait_ends(
    data, make_queue, is_for_all_queues, monkeypatch
):
    """Or it would have no synchronisation point, and an exit would take it for running work."""
    queue, gate = make_queue(data.context), clobj.UserEvent(data.context)
    own, drain = unwrap(queue).backlog, backlog.Backlog.drain
    queue.fill(data, 1, wait_for=gate)

    def drain_and_end(self):
        is_empty = drain(self)
        if self is own and not is_empty and threading.current_thread() is waiting_thread:
            if gate.status != cl.CL_COMPLETE:
                gate.complete()
            assert eventually(lambda: all(each.has_ended() for each in own.snapshot()))
        return is_empty

    waiting_thread, end = threading.current_thread(), own.end()
    monkeypatch.setattr(backlog.Backlog, "drain", drain_and_end)
    is_over = backlog.nothing_can_run if is_for_all_queues else lambda: own.has_run_up_to(end)
    assert eventually(is_over)
    assert own not in backlog.busy_backlogs()


@pytest.fixture
def serial(queue):
    if (serial := unwrap(queue.context).serial) is None:
        cannot_run("this driver runs its commands by itself")
    return serial


def test_a_serial_driver_is_asked_again_after_a_wait_that_failed(queue, serial):
    data = clobj.zeros(queue, 1, "i4")
    with cl.testing.fail("clWaitForEvents", cl.CL_OUT_OF_HOST_MEMORY, times=1) as fault:
        queue.fill(data, 7).wait(timeout=10)
    assert (fault.failed, int(data)) == (1, 7)


def test_a_serial_driver_catches_up_after_ctrl_c_kept_it_from_being_woken(serial):
    done = []
    serial.jobs.append((done.append, (1,), None))
    serial.later(done.append, 2, keep=None)
    assert eventually(lambda: done == [1, 2])
