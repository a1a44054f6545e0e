"""Eight threads allocate, launch and use clobj.numpy, and check every result.

`python -m tests.clobj.thread_soak SECONDS` runs them for that long, on the default device.
"""

import gc
import sys
import threading
import time
from collections import Counter, deque
from functools import partial

import numpy as np

import clobj
import clobj.numpy as xp
from clobj._base import dispatcher
from clobj._base.wrapper import unwrap
from clobj._tracking.backlog import nothing_can_run

from .interleaving import at_once

THREADS = 8
SOURCE = """
kernel void affine(global int *out, global const int *x, int a, int b) {
    out[get_global_id(0)] = a * x[get_global_id(0)] + b;
}
kernel void count(global int *total) { atomic_inc(total); }
"""


class Shared:
    def __init__(self, queue):
        self.queue, self.program = queue, clobj.Program(queue.context, SOURCE).build()
        self.total, self.counted = clobj.zeros(queue, 1, "i4"), []
        self.generator, self.drawn = xp.random.default_rng(7, device=queue), []
        self.handed_on = deque()  # arrays, each with what it should hold


def check(array, expected):
    np.testing.assert_array_equal(array.numpy(), expected)


def allocations(shared, queue, host, n):
    arrays = [clobj.empty(queue, len(host), "i4") for _ in range(6)]
    for step, array in enumerate(arrays):
        queue.write(array, host + step, blocking=bool(step % 2))
    for step, array in enumerate(arrays):
        check(array, host + step)


def launches(shared, queue, host, n):
    """Each array is dropped while the launch that reads it may be pending."""
    array, event = clobj.array(queue, host), None
    for step in range(20):
        before, array = array, clobj.empty(queue, len(host), "i4")
        after = None if step % 4 else event
        event = shared.program.affine(queue, len(host), array, before, 1, n + step, wait_for=after)
    check(array, host + 20 * n + 190)


def launches_on_one_queue(shared, queue, host, n):
    events = [shared.program.count(shared.queue, 1, shared.total) for _ in range(n)]
    shared.counted.append(n)
    events[-1].wait()


def expressions(shared, queue, host, n):
    x = xp.asarray(host, device=queue)
    for step in range(5):
        check((x + x) * n - x + step, host * (2 * n - 1) + step)
    assert int(xp.sum(x)) == host.sum()
    check(xp.where(x > n, x, -x)[::-2], np.where(host > n, host, -host)[::-2])


def random_numbers(shared, queue, host, n):
    shared.drawn.append(int(shared.generator.integers(2**62, size=1)[0]))


def hand_on(shared, queue, host, n):
    """So that arrays are used and dropped by other threads than made them."""
    shared.handed_on.append((xp.asarray(host, device=queue) + n, host + n))
    if len(shared.handed_on) > THREADS:
        array, expected = shared.handed_on.popleft()
        check(array + array, 2 * expected)


def replays(shared, queue, host, n):
    array, graph = clobj.array(queue, host), clobj.Graph(queue)
    for _ in range(3):
        shared.program.affine(graph, len(host), array, array, 1, n)
    for _ in range(3):
        graph.replay()
    check(array, host + 9 * n)


def user_events(shared, queue, host, n):
    array, gate = clobj.array(queue, host), clobj.UserEvent(queue.context)
    called = threading.Event()
    try:
        event = shared.program.affine(queue, len(host), array, array, 3, n, wait_for=gate)
        event.add_callback(lambda _: called.set())
    finally:
        gate.complete()
    check(array, 3 * host + n)
    assert called.wait(60)


ROUNDS = [
    allocations, launches, launches_on_one_queue, expressions, random_numbers, hand_on, replays,
    user_events,
]  # fmt: skip


def work(shared, thread, seconds):
    """Half of the threads share a queue. The clock starts once the kernels are built."""
    queue = shared.queue if thread % 2 else clobj.Queue(shared.queue.context)
    choices, done = np.random.default_rng(thread), Counter()
    deadline = None
    while deadline is None or time.monotonic() < deadline:
        for index in choices.permutation(len(ROUNDS)):
            host = choices.integers(100, size=choices.choice([16, 100, 1000]), dtype="i4")
            ROUNDS[index](shared, queue, host, int(choices.integers(1, 50)))
            done[ROUNDS[index].__name__] += 1
        deadline = deadline or time.monotonic() + seconds
    return done


def bytes_in_use(queue):
    context = queue.context
    nothing_can_run()
    dispatcher.settle(10)
    gc.collect()
    context.empty_pool()
    gc.collect()
    pinned = queue._staging.alive.values() if queue._staging else ()  # which a GPU keeps for good
    return context._pool.allocated_now() - sum(each.nbytes for each in pinned)


def soak(queue, seconds):
    """Return how often each round was done."""
    shared = Shared(queue)
    before = bytes_in_use(queue)
    done = sum(at_once(*[partial(work, shared, n, seconds) for n in range(THREADS)]), Counter())

    assert int(shared.total) == sum(shared.counted)
    alone = xp.random.default_rng(7, device=queue)
    assert {*shared.drawn} == {int(alone.integers(2**62, size=1)[0]) for _ in shared.drawn}
    while shared.handed_on:
        check(*shared.handed_on.pop())
    assert not unwrap(queue).backlog.enqueuing
    assert (after := bytes_in_use(queue)) == before, (before, after)
    return done


def main(seconds):
    unraisable = []
    sys.unraisablehook = threading.excepthook = unraisable.append
    done = soak(clobj.Queue(), float(seconds))
    assert not unraisable, unraisable
    gil = "on" if getattr(sys, "_is_gil_enabled", lambda: True)() else "off"
    print(f"{done.total()} rounds were right; GIL {gil}; accelerated: {clobj.accelerated}")


if __name__ == "__main__":
    main(*sys.argv[1:])
