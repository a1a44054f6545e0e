"""Pending work costs no more than its size, and memory that it keeps is bounded."""

import random
import sys
import threading
from itertools import groupby

import numpy as np
import pytest

import clobj
import clraw as cl
from clobj._base.wrapper import unwrap
from clobj._tracking import throttle
from clobj._tracking.blocker import Blocker
from clobj._tracking.user_command import LONGEST_CHAIN

from ...drivers import cannot_run, output_of
from ..support import (
    CHILD,
    buffer_of,
    contents,
    is_platform,
    opening_soon,
    out_of_order_queue,
    recording,
    replacing,
)


def calls_made_by(work):
    """A count of this thread's calls, which unlike a time is the same in every run."""
    total = 0

    def count(frame, kind, argument):
        nonlocal total
        total += kind in ("call", "c_call")

    sys.setprofile(count)
    try:
        work()
    finally:
        sys.setprofile(None)
    return total


@pytest.mark.parametrize("order", ["first to last", "last to first", "failed"])
def test_commands_behind_their_own_user_events_cost_the_same_each(queue, order):
    def run(count):
        gates = [clobj.UserEvent(queue.context) for _ in range(count)]
        events = []

        def work():
            events.extend(queue.marker(wait_for=gate) for gate in gates)
            for gate in gates if order == "first to last" else gates[::-1]:
                gate.fail() if order == "failed" else gate.complete()

        calls = calls_made_by(work)
        if order == "failed":
            with pytest.raises(clobj.CLError):
                queue.finish(timeout=60)
        queue.finish(timeout=60)
        assert {event.status < 0 for event in events} == {order == "failed"}
        return calls

    assert run(400) < 5 * run(100)


def wait_for_each(queue, buffer, gates):
    events = [queue.fill(buffer, 0, wait_for=gate) for gate in gates]
    for gate, event in zip(gates, events, strict=True):
        gate.complete()
        event.wait(timeout=30)


def allocate_behind_each(queue, buffer, gates):
    unwrap(queue).pool.empty()
    for gate in gates:
        queue.fill(clobj.empty(queue, 4, "u1"), 0, wait_for=gate)
    for gate in gates:
        gate.complete()


def share_each(queue, buffer, gates):
    for gate in gates:
        queue.fill(buffer, 0, wait_for=gate)
        assert gate.handle
    for gate in gates:
        gate.complete()


@pytest.mark.parametrize("in_order", [True, False])
@pytest.mark.parametrize("work", [wait_for_each, allocate_behind_each, share_each])
def test_no_call_polls_everything_that_is_pending(queue, work, in_order):
    queue = queue if in_order else out_of_order_queue(queue.context)
    buffer, polls = clobj.Buffer(queue.context, 4), []
    gates = [clobj.UserEvent(queue.context) for _ in range(1000)]

    def ask(real, event, *rest):
        polls.append(event)
        return real(event, *rest)

    with replacing(queue.context, "clGetEventInfo", ask):
        work(queue, buffer, gates)
    queue.finish(timeout=60)
    # Without the repeats of a wait, whose number depends on the device's speed.
    assert sum(1 for _ in groupby(polls)) < 50 * len(gates)


def test_out_of_order_finished_commands_are_dropped_behind_pending_ones(context):
    queue, gate = out_of_order_queue(context), clobj.UserEvent(context)
    held, free = clobj.Buffer(context, 4), clobj.Buffer(context, 4)
    if unwrap(context).quirks.serial or is_platform(queue.device, "NVIDIA"):
        cannot_run("this driver runs a queue's commands in order")
    for _ in range(200):
        queue.fill(held, 0, wait_for=gate)
    try:
        for _ in range(1000):
            queue.fill(free, 0).wait(timeout=30)
        assert len(unwrap(queue).backlog.commands) < 600
    finally:
        gate.complete()


def test_an_enqueue_never_waits_for_another_threads_sweep(context):
    """A finalizer in that sweep may be waiting for this enqueue, to set a user event."""
    queue = out_of_order_queue(context)
    enqueuer = threading.Thread(target=lambda: [queue.barrier() for _ in range(3)])
    with unwrap(queue).backlog.lock:
        enqueuer.start()
        enqueuer.join(10)
        assert not enqueuer.is_alive()
    queue.finish()


@pytest.mark.parametrize("join", ["barrier", "marker"])
def test_out_of_order_wait_lists_stay_short(context, join):
    queue, gate = out_of_order_queue(context), clobj.UserEvent(context)
    data, commands = clobj.zeros(queue, 100, "u1"), (f"clEnqueue{join.title()}WithWaitList",)
    queue.barrier(wait_for=gate)
    with recording(context, *commands, "clEnqueueFillBuffer") as calls:
        for index in range(100):
            queue.fill(data[index], index)
            last = getattr(queue, join)()
    assert max(arguments[-3] for _, arguments in calls) <= 4
    gate.complete()
    last.wait(timeout=30)
    queue.read(data, seen := np.zeros(100, "u1"))
    assert seen.tolist() == [*range(100)]


def test_blockers_agree_with_listing_every_user_event():
    chance = random.Random(1)
    for _ in range(100):
        roots, failed = [Blocker() for _ in range(6)], set()
        behind = {root: {root} for root in roots}
        for root in chance.sample(roots, 6):
            for _ in range(3):
                parents = chance.sample([*behind], 3)
                if joined := Blocker.after(parents):
                    unset = [each for each in parents if each.is_unset()]
                    behind[joined] = set().union(*(behind[each] for each in unset))
            if chance.random() < 0.3:
                root.fail()
                failed.add(root)
            root.set()
            for blocker, own in behind.items():
                assert blocker.is_unset() == any(not each.is_set for each in own)
                assert blocker.has_failed() == bool(own & failed)


@pytest.mark.parametrize("status", [cl.CL_COMPLETE, -5])
def test_a_user_event_that_is_set_through_its_handle_is_noticed(queue, status):
    gate, buffer = clobj.UserEvent(queue.context), buffer_of(queue, b"a")
    event = queue.marker(wait_for=gate)
    cl.clSetUserEventStatus(gate.handle, status)
    if status:
        with pytest.raises(clobj.CLError, match="after an event that failed"):
            event.wait(timeout=30)
    assert contents(queue, buffer) == b"a"
    queue.marker().wait(timeout=30)
    assert unwrap(queue).backlog.blocker is None


def test_a_queue_recovers_from_a_failure_while_another_user_event_stays_unset(queue):
    first, second = clobj.UserEvent(queue.context), clobj.UserEvent(queue.context)
    buffer, events = (
        buffer_of(queue, b"a"),
        [queue.marker(wait_for=each) for each in (first, second)],
    )
    first.fail()
    try:
        clobj.wait(events, timeout=0.2)
    except TimeoutError:  # this driver ends no command before all its events are set
        second.complete()
    except clobj.CLError:
        pass
    with pytest.raises(clobj.CLError):
        events[1].wait(timeout=30)
    assert contents(queue, buffer) == b"a"


@pytest.mark.parametrize("count", [LONGEST_CHAIN - 1, 60_000])
def test_a_failure_with_any_number_of_commands_behind_it_is_an_error(queue, count):
    if unwrap(queue.context).quirks.serial and count > LONGEST_CHAIN:
        cannot_run("this driver is too slow for that much work")
    code = f"""
        gate, data = clobj.UserEvent(context), clobj.array(queue, [7])
        queue.fill(data, 0, wait_for=gate)
        last = [queue.marker() for _ in range({count})][-1]
        gate.fail()
        with pytest.raises(clobj.CLError, match="after an event that failed"):
            queue.finish()
        print(last.status, data.numpy())
    """
    assert output_of(CHILD, code) == "CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST [7]"


def test_a_user_event_may_be_set_after_a_failure_has_ended_its_commands(device):
    code = """
        buffer = clobj.Buffer(context, 4)
        for _ in range(3):
            gates = [clobj.UserEvent(context) for _ in range(400)]
            for gate in gates:
                queue.fill(buffer, 0, wait_for=gate)
            for gate in reversed(gates):
                gate.fail()
            with pytest.raises(clobj.CLError, match="after an event that failed"):
                queue.finish(timeout=60)
        print(clobj.array(queue, [7]).numpy())
    """
    assert output_of(CHILD, code) == "[7]"


@pytest.mark.parametrize("is_told", [False, True])
def test_ctrl_c_as_a_user_event_is_set_spoils_no_later_wait(queue, monkeypatch, is_told):
    gate, real = clobj.UserEvent(queue.context), cl.clSetUserEventStatus
    event = queue.marker(wait_for=gate)

    def interrupted(*arguments):
        monkeypatch.undo()
        if is_told:
            real(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(cl, "clSetUserEventStatus", interrupted)
    with pytest.raises(KeyboardInterrupt):
        gate.complete()
    event.wait(timeout=30)
    assert (event.status, queue.marker().wait(timeout=30)) == (cl.CL_COMPLETE, None)


def most_pending(queue, turn):
    """Behind a command that is slow to end, and whose cause clobj cannot see."""
    if unwrap(queue.context).quirks.serial:
        cannot_run("this driver runs nothing until it is waited for")
    gate = opening_soon(queue.context, 0.3)
    cl.clEnqueueBarrierWithWaitList(queue.handle, 1, [gate.handle], None)
    events = []
    while len(events) < 20 and (events.append(turn()) or gate.status > cl.CL_COMPLETE):
        pass
    queue.finish()
    return len(events)


@pytest.fixture
def own_queue(device):
    """With limits of 4 MiB."""
    queue = clobj.Queue(clobj.Context(device))
    unwrap(queue).pool.most_pending = unwrap(queue).throttle.limit = 2**22
    queue.context.pool_limit = 0
    return queue


MAKERS = {
    "array": lambda queue: clobj.zeros(queue, 2**21, "u1").size,
    "buffer": lambda queue: queue.fill(clobj.Buffer(queue.context, 2**21), 0),
    "image": lambda queue: queue.fill(clobj.Image(queue.context, (512, 256), "f4", channels=4), 0),
}


@pytest.mark.parametrize("kind", MAKERS)
def test_a_loop_that_allocates_and_never_waits_slows_down(own_queue, kind):
    assert most_pending(own_queue, lambda: MAKERS[kind](own_queue)) <= 8


def test_a_loop_that_sends_new_host_memory_slows_down(own_queue):
    buffer = clobj.Buffer(own_queue.context, 2**21)
    assert (
        most_pending(own_queue, lambda: own_queue.write(buffer, bytes(2**21), blocking=False)) <= 8
    )


def test_a_loop_that_makes_a_queue_for_each_allocation_slows_down(own_queue):
    if unwrap(own_queue.context).quirks.serial:
        cannot_run("this driver runs nothing until it is waited for")
    gate, turns = opening_soon(own_queue.context, 0.3), 0
    while turns < 40 and gate.status > cl.CL_COMPLETE:
        queue, turns = clobj.Queue(own_queue.context), turns + 1
        cl.clEnqueueBarrierWithWaitList(queue.handle, 1, [gate.handle], None)
        clobj.zeros(queue, 2**21, "u1")
    assert turns <= 12


@pytest.mark.parametrize("kind", ["device", "host"])
def test_a_long_command_on_another_queue_holds_up_no_loop(own_queue, monkeypatch, kind):
    if unwrap(own_queue.context).quirks.serial:
        cannot_run("this driver runs nothing until it is waited for")
    other, gate = clobj.Queue(own_queue.context), clobj.UserEvent(own_queue.context)
    cl.clEnqueueBarrierWithWaitList(other.handle, 1, [gate.handle], None)
    other.marker()
    buffer, waits = clobj.Buffer(own_queue.context, 2**21), []

    def wait_until(is_done, _):
        own_queue.finish()
        waits.append(is_done())

    monkeypatch.setattr(throttle, "wait_until", wait_until)
    for _ in range(20):
        if kind == "device":
            clobj.zeros(own_queue, 2**21, "u1")
        else:
            own_queue.write(buffer, bytes(2**21), blocking=False)
    gate.complete()
    assert set(waits) == {True}


def test_memory_that_is_kept_never_makes_an_allocation_wait(own_queue):
    kept = []
    assert most_pending(own_queue, lambda: kept.append(clobj.zeros(own_queue, 2**21, "u1"))) == 20


@pytest.mark.parametrize("in_order", [True, False])
def test_no_allocation_waits_for_a_user_event(own_queue, monkeypatch, in_order):
    queue = own_queue if in_order else out_of_order_queue(own_queue.context)
    gate, waits = clobj.UserEvent(queue.context), []
    queue.barrier(wait_for=gate)
    monkeypatch.setattr(throttle, "wait_until", lambda is_done, _: waits.append(is_done()))
    for _ in range(20):
        clobj.zeros(queue, 2**21, "u1")
    gate.complete()
    assert set(waits) == {True}
