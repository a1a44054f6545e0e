"""Random operations, releases and collections on several threads.

$CLRAW_SEQUENCES asks for that many sequences, from a new seed, in place of the usual few.
"""

import gc
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

import clobj
import clraw as cl
from clraw._runtime.diagnostics import calls, leaks

from .sequences import OPERATIONS, Actor, Shared
from .support import eventually

ASKED = int(os.environ.get("CLRAW_SEQUENCES", 0))
THREADS, STEPS = 3, 60

# Seeds, since threads never repeat a run closely enough for Hypothesis to shrink a list of steps.
sequences = settings(
    max_examples=ASKED or 4,
    derandomize=not ASKED,
    database=None,
    deadline=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)


class StrictLedger(leaks.Ledger):
    """Also lists what was released more often than it was made and retained."""

    def __init__(self):
        super().__init__()
        self.seen, self.overdrawn = set(), []

    def _take(self, key, origin):
        super()._take(key, origin)
        self.seen.add(key)

    def _enter(self, call):
        if not (call.outcome or self in call.notes):
            spent = (key for key in leaks.given_back(call) if key not in self._held)
            self.overdrawn += [key for key in spent if key in self.seen]
        super()._enter(call)


@pytest.fixture(autouse=True)
def _hurried():
    """Switch threads often, and spare each collection the objects of other tests."""
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-4)
    gc.collect()
    gc.freeze()
    yield
    gc.unfreeze()
    sys.setswitchinterval(interval)


def act(shared, steps):
    actor = Actor(shared)
    for name, seed in steps:
        actor.perform(name, seed)
    actor.check_everything()


def play(device, random):
    shared = Shared(device)
    scripts = [
        [(random.choice(OPERATIONS), random.getrandbits(32)) for _ in range(STEPS)]
        for _ in range(THREADS)
    ]
    with ThreadPoolExecutor(THREADS) as threads:
        list(threads.map(act, [shared] * THREADS, scripts))
    if random.random() < 0.5:
        shared.context.release()


@sequences
@given(random=st.randoms(use_true_random=True))
def test_results_are_right_at_full_speed(device, random):
    play(device, random)


@sequences
@given(random=st.randoms(use_true_random=True))
def test_every_reference_is_given_back_once(device, random):
    with calls.observing(StrictLedger()) as ledger:
        play(device, random)
        assert eventually(lambda: (gc.collect(), ledger.live())[1] == {}), ledger.live()
    assert ledger.overdrawn == []


def test_the_ledger_sees_a_leak_and_a_release_too_many(device):
    context = clobj.Context(device)
    with calls.observing(StrictLedger()) as ledger:
        buffer = clobj.Buffer(context, 4)
        cl.clRetainMemObject(handle := buffer.handle)
        buffer.release()
        assert ledger.live() == {"cl_mem": 1}
    cl.clRetainMemObject(handle)  # behind the ledger's back
    with calls.observing(ledger):
        cl.clReleaseMemObject(handle)
        cl.clReleaseMemObject(handle)
    assert ledger.overdrawn == [("cl_mem", int(handle))]
