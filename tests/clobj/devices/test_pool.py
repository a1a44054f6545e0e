import numpy as np
import pytest

import clobj
import clobj.numpy as xp
import clraw as cl
from clobj._base.wrapper import unwrap
from clobj._devices import pool
from clobj._memory import buffer_ref

from ...drivers import cannot_run
from ..support import build, eventually, recording, replacing

STORE = "kernel void store(global int *out, int value) { out[0] = value; }"


@pytest.fixture
def queue(device):
    return clobj.Queue(clobj.Context(device))


def address_of(array):
    return int(unwrap(array).memory_object().handle)


def created(context, make):
    with recording(context, "clCreateBuffer") as calls:
        make()
    return len(calls)


def test_a_dropped_arrays_memory_serves_the_next_of_its_size(queue):
    def churn():
        for value in range(10):
            assert clobj.full(queue, 100, value, "i4").numpy().tolist() == [value] * 100

    assert created(queue.context, churn) == 1
    assert created(queue.context, lambda: clobj.empty(queue, (10, 5), "f8")) == 0
    assert created(queue.context, lambda: clobj.empty(queue, 101, "i4")) == 1


@pytest.mark.parametrize("use", ["launch", "fill", "copy", "write", "replay"])
@pytest.mark.parametrize("on_its_own_queue", [True, False])
def test_memory_is_not_handed_out_while_a_command_is_pending(queue, use, on_its_own_queue):
    held_up, other = clobj.Queue(queue.context), clobj.Queue(queue.context)
    kernel, source = build(queue.context, STORE).store, clobj.full(other, 2, 1, "i4")[:1]
    old, gate = (
        clobj.empty(held_up if on_its_own_queue else queue, 1, "i4"),
        clobj.UserEvent(queue.context),
    )
    other.finish()
    held_up.marker(wait_for=gate)
    if use == "launch":
        kernel(held_up, 1, old, 1)
    elif use == "fill":
        held_up.fill(old, 1)
    elif use == "copy":
        held_up.copy(old, source)
    elif use == "write":
        held_up.write(old, np.ones(1, "i4"), blocking=False)
    else:
        with clobj.Graph(held_up) as graph:
            kernel(graph, 1, old, 1)
            graph.replay()
    address = address_of(old)
    del old
    new = clobj.full(other, 1, 2, "i4")
    other.finish()
    gate.complete()
    held_up.finish()
    assert int(new) == 2
    assert address_of(clobj.empty(queue, 1, "i4")) == address != address_of(new)


def test_a_view_a_mapping_and_a_graph_each_keep_the_memory(queue):
    kernel, graph = build(queue.context, STORE).store, clobj.Graph(queue)
    view, mapping = clobj.full(queue, 2, 1, "i4")[1:], clobj.full(queue, 2, 2, "i4").map()
    kernel(graph, 1, clobj.empty(queue, 2, "i4"), 3)
    queue.finish()
    others = [clobj.full(queue, 2, 9, "i4") for _ in range(4)]
    graph.replay()
    assert (int(view), mapping.array.tolist()) == (1, [2, 2])
    assert [each.numpy().tolist() for each in others] == [[9, 9]] * 4


@pytest.mark.parametrize("share", [lambda a: a.int_ptr, lambda a: a[:1].buffer.int_ptr])
def test_memory_that_another_library_may_have_is_never_pooled(queue, share):
    array = clobj.full(queue, 2, 1, "i4")
    theirs = clobj.Array.from_int_ptr(share(array), queue, 2, "i4")
    queue.finish()
    del array
    clobj.zeros(queue, 2, "i4")
    assert theirs.numpy().tolist() == [1, 1]


def test_the_pool_keeps_the_newest_within_its_limits(queue):
    context = queue.context
    context.pool_limit = 1000
    for nbytes in (400, 401, 402, 1001):
        clobj.empty(queue, nbytes, "u1")
    assert list(context._pool.free.by_size) == [401, 402]
    context.pool_limit = 10**6
    clobj.empty(queue, 2, "u1")
    held = [clobj.empty(queue, 1, "u1") for _ in range(pool.MOST_BUFFERS + 5)]
    held.clear()
    assert (list(context._pool.free.by_size), context._pool.free.nbytes) == ([1], pool.MOST_BUFFERS)


@pytest.mark.parametrize(
    "empty",
    [clobj.Context.empty_pool, clobj.Context.release, lambda c: setattr(c, "pool_limit", 0)],
)
def test_emptying_gives_the_memory_back_to_the_driver(queue, empty):
    with recording(queue.context, "clReleaseMemObject") as calls:
        address = address_of(clobj.empty(queue, 10, "u1"))
        assert calls == []
        empty(queue.context)
        assert eventually(lambda: [int(handle) for _, (handle,) in calls] == [address])


def test_a_bad_limit_is_refused(queue):
    with pytest.raises(ValueError, match="pool_limit must not be negative"):
        queue.context.pool_limit = -1
    assert queue.context.pool_limit > 0


def test_a_launch_that_finds_the_device_full_empties_the_pool_and_tries_again(queue):
    kernel, out = build(queue.context, STORE).store, clobj.zeros(queue, 1, "i4")
    if unwrap(queue.context).serial is not None or unwrap(queue.context).quirks.status_waits:
        cannot_run("launches on this driver do not bypass clraw")
    pool, is_hopeless = queue.context._pool, False

    def full_while_pooled(launch, *arguments):
        is_full = pool.free.count or is_hopeless
        return cl.CL_MEM_OBJECT_ALLOCATION_FAILURE if is_full else launch(*arguments)

    with replacing(queue.context, "clEnqueueNDRangeKernel", full_while_pooled):
        clobj.empty(queue, 10, "u1")
        kernel(queue, 1, out, 5)
        is_hopeless = True
        with pytest.raises(clobj.CLError, match="out of memory; release what is not needed"):
            kernel(queue, 1, out, 6)
    assert int(out) == 5


def test_the_pool_is_emptied_before_it_would_crowd_out_new_memory(queue):
    """A full NVIDIA device gives no error: it moves buffers to the host, very slowly."""
    pool = queue.context._pool
    pool.capacity, held = 1000, [clobj.Buffer(queue.context, 300), clobj.empty(queue, 300, "u1")]
    held.append(held[0].sub_buffer(0, 200))
    clobj.empty(queue, 200, "u1")
    held.append(clobj.empty(queue, 100, "u1"))
    assert (pool.allocated_now(), pool.free.nbytes) == (900, 200)
    held.append(clobj.Buffer(queue.context, 150))
    assert (pool.allocated_now(), pool.free.nbytes) == (850, 0)
    held.clear()
    assert pool.allocated_now() == pool.free.nbytes


def test_results_on_one_in_order_queue_reuse_memory_that_is_still_in_use(queue):
    x, gate, other = (
        xp.arange(8, device=queue),
        clobj.UserEvent(queue.context),
        clobj.Queue(queue.context),
    )
    queue.marker(wait_for=gate)

    def count_up():
        nonlocal x
        for _ in range(50):
            x = x + 1

    assert created(queue.context, count_up) <= 2
    # These could be written before the pending commands have run.
    assert created(queue.context, lambda: xp.empty_like(x)) == 1
    assert created(queue.context, lambda: xp.arange(8, device=other)) == 1
    gate.complete()
    assert x.tolist() == [*range(50, 58)]


def changing_sizes(queue):
    """In one class, which it makes the pool round."""
    if unwrap(queue.context).quirks.checks_bounds:
        cannot_run("sizes stay exact here, so that the driver sees every overrun")
    for nbytes in range(4001, 4001 + pool.SIZES_BEFORE_ROUNDING + 1):
        clobj.empty(queue, nbytes, "u1")


def test_changing_sizes_are_served_from_their_classes(queue):
    changing_sizes(queue)
    sizes = np.random.default_rng(0).integers(10**5, 10**6, 3000).tolist()

    def churn():
        for nbytes in sizes:
            assert clobj.empty(queue, nbytes, "u1").nbytes == nbytes

    classes = {pool.size_class(each) for each in sizes}
    assert created(queue.context, churn) <= (pool.SIZES_BEFORE_ROUNDING + 1) * len(classes) < 120
    assert created(queue.context, churn) == 0
    assert queue.context._pool.allocated_now() == queue.context._pool.free.nbytes


def test_a_class_wastes_at_most_an_eighth():
    sizes = [*range(300), *(2**bits + step for bits in range(9, 50) for step in (-1, 0, 1))]
    assert [n for n in sizes if not n <= pool.size_class(n) <= n * 9 // 8] == []
    assert all(pool.size_class(pool.size_class(n)) == pool.size_class(n) for n in sizes)


def test_a_rounded_buffer_shows_only_the_size_that_was_asked_for(queue):
    changing_sizes(queue)
    for _ in range(2):  # the second is the accelerator's
        array = None
        array = clobj.empty(queue, 4050, "u1")
    assert unwrap(array).memory_object().capacity == 4096
    buffers = [array.buffer, clobj.Buffer.from_int_ptr(array.int_ptr)]
    assert [(each.nbytes, each.size) for each in buffers] == [(4050, 4050)] * 2
    with pytest.raises(ValueError, match="do not fit in a buffer of 4050"):
        queue.write(array.buffer, bytes(4051))


def test_the_size_that_was_asked_for_is_forgotten_with_the_handle(queue):
    changing_sizes(queue)
    array = clobj.empty(queue, 4050, "u1")
    adopted = clobj.Array.from_int_ptr(array.int_ptr, queue, 4050, "u1")
    handle = unwrap(array).memory_object().as_argument
    assert handle in buffer_ref._shared_sizes
    del array
    assert adopted.int_ptr
    del adopted
    assert handle not in buffer_ref._shared_sizes  # which the driver may give to another buffer


def test_a_size_is_not_rounded_past_the_limit(queue):
    changing_sizes(queue)
    queue.context.pool_limit = 4090
    assert created(queue.context, lambda: [clobj.empty(queue, 4050, "u1").size for _ in "ab"]) == 1


def test_sizes_stay_exact_on_a_driver_that_checks_bounds(queue, monkeypatch):
    monkeypatch.setattr(unwrap(queue.context).quirks, "checks_bounds", True)
    sizes = range(4001, 4020)
    assert [unwrap(clobj.empty(queue, n, "u1")).memory_object().capacity for n in sizes] == [*sizes]


def test_a_loop_that_never_waits_stops_allocating(queue):
    kernel = build(queue.context, STORE).store

    def churn():
        for value in range(1000):
            kernel(queue, 1, clobj.empty(queue, 1, "i4"), value)
            if value % 50 == 0:
                queue.finish()

    assert created(queue.context, churn) <= 51
