"""What threads share does not lean on the GIL. `.ci/free-threaded` runs these with none."""

import gc
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import chain

import numpy as np
import pytest

import clobj
import clobj.numpy as xp
import clraw as cl
from clobj._base.process import IS_FREE_THREADED, State, state
from clobj._base.wrapper import unwrap
from clobj._commands import observers
from clobj._commands.submitter import Submitter
from clobj._devices.pool import FreeList, Pool
from clobj._kernels.batches import LaunchBatch
from clobj._kernels.recording import Recording
from clobj._memory.buffer import part_for_view
from clobj._memory.buffer_ref import BufferRef
from clobj._memory.mapping import MappedRegion
from clobj._tracking import backlog as backlogs
from clobj._tracking.backlog import Backlog
from clobj._tracking.command import Command
from clraw._runtime import allocations

from ..drivers import cannot_run, output_of
from . import thread_soak
from .interleaving import at_once, interleave
from .support import CHILD, build, out_of_order_queue

ADD = "kernel void add(global int *a, int n) { a[get_global_id(0)] += n; }"


@pytest.fixture(scope="module")
def add(context):
    return build(context, ADD).add


@pytest.fixture
def queue(device):
    """With a pool that no other test has used."""
    return clobj.Queue(clobj.Context(device))


@pytest.fixture
def parallel(context):
    """A queue of a driver that may be called from several threads."""
    if unwrap(context).serial is not None:
        cannot_run("calls to this driver take turns")
    return clobj.Queue(context)


@pytest.fixture
def in_python(monkeypatch):
    monkeypatch.setattr(state, "is_fast", False)


def python_of(method):
    return getattr(method, "__wrapped__", method)


def assert_counts_are_right(pool, in_use):
    listed = [each for buffers in pool.free.by_size.values() for each in buffers]
    nbytes = sum(each.capacity for each in listed)
    assert (pool.free.count, pool.free.nbytes) == (len(listed), nbytes)
    assert len({each.as_argument for each in listed}) == len(listed)
    assert pool.allocated_now() == nbytes + in_use


def test_the_gil_stays_off(device):
    if not IS_FREE_THREADED:
        cannot_run("this Python is not free-threaded")
    code = """
        import clobj.numpy as xp
        print(int(xp.sum(xp.arange(4, device=queue))), clobj.accelerated, sys._is_gil_enabled())
    """
    assert output_of(CHILD, code) == f"6 {clobj.accelerated} False"


def test_threads_may_be_the_first_to_use_anything_all_at_once(parallel):
    code = f"""
        import clobj
        from tests.clobj.interleaving import at_once

        def launch():
            queue = clobj.Queue()
            total = clobj.zeros(queue, 1, "i4")
            clobj.Program(queue.context, "{ADD}").build().add(queue, 1, total, 4)
            return queue.context, int(total)

        def compute():
            total = clobj.full(clobj.Queue(), 1, 2, "i4")
            return total.queue.context, int(total + total)

        print([result for _, result in set(at_once(*[launch, compute] * 3))])
    """
    assert output_of(code) == "[4]"


@pytest.mark.parametrize("other", ["takes", "drops", "allocates"])
def test_the_pool_stays_right_wherever_another_thread_comes_in(queue, in_python, other):
    def scene():
        queue.context.empty_pool()
        held = [clobj.empty(queue, 64, "u1") for _ in range(3)]
        held.pop()

        def drop_and_take():
            held.pop()
            held.append(clobj.empty(queue, 64, "u1"))
            held.append(clobj.Buffer(queue.context, 32))

        others = {
            "takes": lambda: held.append(clobj.empty(queue, 64, "u1")),
            "drops": lambda: held.pop(0).release(),
            "allocates": lambda: held.append(clobj.Buffer(queue.context, 16)),
        }
        yield drop_and_take, others[other]
        inner = [unwrap(getattr(each, "buffer", each)) for each in held]
        assert len({each.as_argument for each in inner}) == len(held)
        assert_counts_are_right(queue.context._pool, sum(each.capacity for each in inner))
        held.clear()

    counting = (BufferRef.allocate, BufferRef.pooled, BufferRef.__del__, Pool.allocated_now)
    interleave(scene, Pool.keep, Pool.take, FreeList.put, FreeList.pop, *counting)


def test_four_threads_allocate_and_drop(queue):
    def churn(held):
        for turn in range(5000):
            held[turn % 8] = clobj.empty(queue, 64 * (1 + turn % 3), "u1")
        return held

    kept = [*chain(*at_once(*[partial(churn, [None] * 8) for _ in range(4)]))]
    gc.collect()
    assert len({unwrap(each.buffer).as_argument for each in kept}) == 32
    assert_counts_are_right(queue.context._pool, sum(each.nbytes for each in kept))


def test_a_queue_is_busy_as_soon_as_it_has_a_command_and_while_that_is_pending(parallel):
    """Or the memory of an array that is dropped could be used again too soon."""
    backlog = unwrap(parallel).backlog

    def scene():
        gate, done = clobj.UserEvent(parallel.context), unwrap(parallel.marker())
        done.wait_in_driver()

        def is_seen():
            assert backlog in dict(backlogs.ends_in(backlog.context_address))

        sweep = partial(python_of(Backlog.drop_finished), backlog)
        try:
            yield sweep, partial(parallel.marker, wait_for=gate), is_seen
            is_seen()
        finally:
            gate.complete()
        parallel.finish()

    interleave(scene, Backlog.drop_finished, Backlog.leave_busy)


def test_a_sweep_does_not_forget_a_barrier_that_has_just_come(parallel):
    queue = out_of_order_queue(parallel.context)

    def scene():
        gate = clobj.UserEvent(queue.context)
        unwrap(queue.barrier()).wait_in_driver()
        try:
            _, barrier = yield unwrap(queue).backlog.sweep, partial(queue.barrier, wait_for=gate)
            later = clobj.empty(queue, 4, "u1")
            assert unwrap(barrier) in unwrap(queue.fill(later, np.uint8(1))).wait_list
        finally:
            gate.complete()
        queue.finish()

    interleave(scene, Backlog.drop_finished)


def test_a_failure_that_another_thread_finds_is_raised_once(parallel):
    submitter = unwrap(parallel)
    backlog = submitter.backlog

    def failures():
        with suppress(clobj.CLError):
            backlog.raise_failure()
            return 0
        return 1

    def find_a_failure():
        failed = Command(None, submitter.reference, submitter.context, "clEnqueueTask")
        failed.outcome = cl.CL_OUT_OF_RESOURCES
        backlog.add(failed)
        backlog.sweep()

    def scene():
        raised, _ = yield failures, find_a_failure
        assert raised + failures() == 1

    interleave(scene, Backlog.raise_failure)


def test_no_enqueue_stays_counted_once_it_has_returned(parallel, add):
    submitter, total, graph = (
        unwrap(parallel),
        clobj.zeros(parallel, 1, "i4"),
        clobj.Graph(parallel),
    )
    add(graph, 1, total, 1)
    graph.replay()
    launch = partial(python_of(clobj.Kernel.__call__), add, parallel, 1, total, 1)

    def scene():
        has_begun, may_end = threading.Event(), threading.Event()

        def slow_marker(*arguments):
            has_begun.set()
            may_end.wait(60)
            return cl.clEnqueueMarkerWithWaitList(*arguments)

        slow = threading.Thread(target=submitter.submit, args=(slow_marker, (), ()))
        slow.start()
        has_begun.wait(60)
        yield (
            lambda: (launch(), parallel.marker(), graph.replay()),
            lambda: (may_end.set(), slow.join()),
        )
        assert not submitter.backlog.enqueuing

    interleave(scene, Submitter.launch, Submitter.submit, Recording.replay)


def test_a_user_event_knows_of_a_batch_that_lands_behind_it(parallel, add, monkeypatch):
    """A batch has no events, so a failure must not be passed on through it."""
    total, graph = clobj.zeros(parallel, 1, "i4"), clobj.Graph(parallel)
    for _ in range(3):
        add(graph, 1, total, 1)
    graph.replay().wait()
    enqueue, markers, were_chains = LaunchBatch.enqueue, [], []

    def note_and_enqueue(batch):
        were_chains.extend(unwrap(each).blocker.is_chain for each in markers)
        enqueue(batch)

    def scene():
        gate = clobj.UserEvent(parallel.context)
        try:
            yield graph.replay, lambda: markers.append(parallel.marker(wait_for=gate))
        finally:
            markers.clear()
            gate.complete()
        parallel.marker().wait()  # which shows the queue that nothing holds it up any more

    monkeypatch.setattr(LaunchBatch, "enqueue", note_and_enqueue)
    interleave(scene, Recording.replay)
    assert set(were_chains) == {False}


def test_two_mappings_that_are_made_together_are_both_known(parallel):
    def scene():
        buffer = clobj.Buffer(parallel.context, 64)
        mappings = yield (partial(parallel.map, buffer, "r"),) * 2
        assert len(unwrap(buffer).mappings()) == len(mappings)

    interleave(scene, MappedRegion.list_in)


def test_a_mapping_that_two_threads_release_is_unmapped_once(parallel):
    def scene():
        events = yield (parallel.map(clobj.Buffer(parallel.context, 64), "r").release,) * 2
        assert events.count(None) == 1

    interleave(scene, clobj.Mapping.release)


def test_memory_that_a_sleeping_thread_put_in_the_pool_goes_when_the_device_is_full(queue):
    with ThreadPoolExecutor(1) as other_thread:
        other_thread.submit(lambda: clobj.empty(queue, 64, "u1").release()).result()
        assert queue.context._pool.allocated_now() == 64
        assert state.reclaim()
        assert queue.context._pool.allocated_now() == 0


def test_parts_that_two_threads_give_out_are_both_kept(parallel):
    step = unwrap(parallel.context).base_alignment

    def scene():
        whole = clobj.Buffer(parallel.context, 3 * step)
        parts = yield [partial(part_for_view, whole, step * n, step, export=True) for n in (1, 2)]
        assert whole._exported == {*parts} == {*whole._view_parts.values()}

    interleave(scene, clobj.Buffer._view_parts.func, clobj.Buffer._exported.func)


def test_a_timeline_that_opens_as_another_closes_hears_of_commands():
    def scene():
        closing, opening = object(), object()
        observers.add_observer(closing)
        try:
            yield (
                partial(observers.remove_observer, closing),
                partial(observers.add_observer, opening),
            )
            assert (observers.observers, state.has_timeline) == ([opening], True)
            assert not state.is_fast
        finally:
            observers.remove_observer(opening)

    interleave(scene, observers.remove_observer, State.set_has_timeline)


def test_each_thread_finds_its_shared_memory_while_others_allocate_and_free(monkeypatch):
    monkeypatch.setattr(allocations, "_starts", [])
    monkeypatch.setattr(allocations, "_ends", {})

    pointer = partial(cl.FunctionTable.ffi.cast, "void*")

    def churn(thread):
        for turn in range(400):
            starts = [4096 * (1 + thread + 4 * (turn * 7 + each) % 4000) for each in range(20)]
            for start in starts:
                allocations.add(pointer(start), 100)
            assert [allocations.room_at(start + 40) for start in starts] == [60] * 20
            allocations.forget(map(pointer, starts))
            assert allocations.room_at(starts[0]) is None

    at_once(*[partial(churn, thread) for thread in range(4)])
    allocations.add(pointer(8), 8)
    assert allocations._starts == [8]


def test_threads_launch_with_arrays_that_another_replaces_and_releases(parallel, add):
    """The accelerator must hold whatever it reads from an object that others can change."""
    shared, after = [clobj.zeros(parallel, 16, "i4")], [parallel.marker()]
    total, host = clobj.zeros(parallel, 1, "i4"), np.zeros(16, "i4")

    def use():
        for _ in range(1500):
            add(parallel, 1, total, 1)
            array = shared[0]
            with suppress(clobj.ReleasedError):
                add(parallel, 16, array, 1, wait_for=after)
                xp.add(array, array)
                parallel.write(array, host, blocking=False)

    def replace():
        for turn in range(1500):
            old, shared[0] = shared[0], clobj.empty(parallel, 16, "i4")
            (old.buffer if turn % 2 else old).release()
            after[:] = [parallel.marker() for _ in range(turn % 3)]
            if not turn % 50:
                parallel.context.empty_pool()

    at_once(use, use, use, replace)
    assert int(total) == 4500


def test_a_launch_holds_its_first_argument_while_it_converts_the_rest(parallel):
    others = "".join(f", int n{index}" for index in range(60))
    kernel = build(parallel.context, f"kernel void k(global int *a{others}) {{ a[0] = n59; }}").k
    numbers, shared, ended = [*np.arange(60, dtype="i4")], [clobj.empty(parallel, 1, "i4")], []

    def launch():
        try:
            for _ in range(30000):
                with suppress(clobj.ReleasedError):
                    kernel(parallel, 1, shared[0], *numbers)
        finally:
            ended.append(True)

    def replace():
        while not ended:
            old, shared[0] = shared[0], clobj.empty(parallel, 1, "i4")
            old.buffer.release()

    at_once(launch, replace)
    kernel(parallel, 1, shared[0], *numbers)
    assert int(shared[0]) == 59


def test_eight_threads_do_everything_at_once(parallel, queue):
    rounds = thread_soak.soak(queue, seconds=0)
    assert rounds.keys() == {each.__name__ for each in thread_soak.ROUNDS}
