"""`clobj.as_completed`."""

import io
import signal
import threading

import numpy as np
import pytest

import clobj

from ..support import opening_soon


def gated(context, count):
    """Gates, and a command behind each on a queue of its own."""
    gates = [clobj.UserEvent(context) for _ in range(count)]
    return gates, [clobj.Queue(context).marker(wait_for=gate) for gate in gates]


def test_events_come_in_the_order_in_which_they_end(queue):
    gates, events = gated(queue.context, 2)
    foreign = clobj.UserEvent(clobj.Context(queue.device))
    gates, events = [*gates, foreign], [*events, foreign]
    ending = clobj.as_completed(iter([*events, events[0]]))
    for left, index in [(3, 1), (2, 2), (1, 0)]:
        assert len(ending) == left
        gates[index].complete()
        assert next(ending) is events[index]
    assert list(ending) == list(clobj.as_completed([])) == []


def test_what_a_command_wrote_is_there_when_its_event_comes(queue):
    array, gate = clobj.array(queue, np.arange(40)), opening_soon(queue.context)
    hosts = [np.full(1, -1) for _ in range(40)]
    reads = {
        queue.read(array[n : n + 1], host, blocking=False, wait_for=gate): host
        for n, host in enumerate(hosts)
    }
    assert sorted(reads[event][0] for event in clobj.as_completed(reads)) == [*range(40)]


def test_a_failure_is_raised_in_its_place_and_the_rest_follow(queue):
    gates, events = gated(queue.context, 2)
    ending = clobj.as_completed(events)
    gates[0].fail()
    with pytest.raises(clobj.CLError, match="came after an event that failed"):
        next(ending)
    gates[1].complete()
    assert list(ending) == [events[1]]


def test_an_earlier_failure_of_the_queue_is_raised_and_loses_no_event(queue):
    gate = clobj.UserEvent(queue.context)
    failed = queue.marker(wait_for=gate)
    gate.fail()
    while failed.status > 0:
        pass
    ending = clobj.as_completed(later := queue.fill(clobj.Buffer(queue.context, 4), 0))
    with pytest.raises(clobj.CLError, match="Marker"):
        next(ending)
    assert list(ending) == [later]


def test_the_timeout_counts_from_the_call_and_names_what_is_pending(queue):
    gates, events = gated(queue.context, 2)
    gates[1].complete()
    events[1].wait()
    ending = clobj.as_completed(events, timeout=0.02)
    assert next(ending) is events[1]
    with pytest.raises(TimeoutError, match="pending after 0.02 s, behind a user event"):
        next(ending)
    gates[0].complete()
    events[0].wait()
    assert list(ending) == [events[0]]


def test_ctrl_c_ends_the_wait(queue):
    ending = clobj.as_completed(gate := clobj.UserEvent(queue.context), timeout=20)

    def wait_for_the_signal():
        threading.Timer(0.03, signal.raise_signal, [signal.SIGINT]).start()
        next(ending)

    with pytest.raises(KeyboardInterrupt):
        wait_for_the_signal()
    gate.complete()
    assert list(ending) == [gate]


def test_wrong_arguments_are_refused_at_the_call(queue):
    with queue.marker() as released:
        pass
    with pytest.raises(clobj.ReleasedError):
        clobj.as_completed([released])
    with pytest.raises(TypeError, match="each of events"):
        clobj.as_completed([queue])
    with pytest.raises(ValueError, match="timeout"):
        clobj.as_completed([], -1)


def test_tqdm_knows_the_total(queue, monkeypatch):
    tqdm = pytest.importorskip("tqdm", reason="needs tqdm, from the dev extra").tqdm
    monkeypatch.setattr(tqdm, "monitor_interval", 0)  # or its thread outlives the test
    events, screen = [queue.marker() for _ in range(5)], io.StringIO()
    assert set(tqdm(clobj.as_completed(events), file=screen)) == set(events)
    assert "0/5" in screen.getvalue()
    assert "100%" in screen.getvalue().split("\r")[-1]
