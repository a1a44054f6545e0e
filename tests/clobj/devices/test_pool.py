import numpy as np
import pytest

import clobj
import clobj.numpy as xp
import clraw as cl
from clobj._base.wrapper import unwrap
from clobj._devices import pool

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


def test_the_pool_keeps_the_newest_within_its_limits(queue, monkeypatch):
    context = queue.context
    context.pool_limit = 1000
    for nbytes in (400, 401, 402, 1001):
        clobj.empty(queue, nbytes, "u1")
    assert list(context._pool.free.by_size) == [401, 402]
    monkeypatch.setattr(pool, "MOST_BUFFERS", 3)
    for nbytes in range(1, 9):
        clobj.empty(queue, nbytes, "u1")
    assert (list(context._pool.free.by_size), context._pool.free.nbytes) == ([6, 7, 8], 21)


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
    assert (pool.in_use, pool.free.nbytes) == (700, 200)
    held.append(clobj.Buffer(queue.context, 150))
    assert (pool.in_use, pool.free.nbytes) == (850, 0)
    held.clear()
    assert pool.in_use == 0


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
