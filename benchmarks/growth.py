"""Whether pending work costs no more than its size. The peer is a tenth of the work. Linux only."""

import time
from collections.abc import Callable, Iterator
from typing import Any

import clobj
import clobj.numpy as xp
import clraw as cl

from .measure import Row, best_of, confirm, looped, virtual_bytes

FLAT = 1.5  # for the cost of one command, which a larger heap alone makes dearer


def peak_bytes(queue: clobj.Queue, turns: int) -> int:
    """Of address space, since the memory of a fill that has not run is not resident yet."""
    peak = 0
    for _ in range(turns):
        array = clobj.zeros(queue, 64 << 20, "u1")
        peak = max(peak, virtual_bytes())
    confirm(not int(array[-1]), "an array was not filled")
    return peak


def behind_user_events(queue: clobj.Queue, count: int) -> None:
    data = clobj.zeros(queue, 1, "i4")
    gates = [clobj.UserEvent(queue.context) for _ in range(count)]
    for index, gate in enumerate(gates):
        queue.fill(data, index, wait_for=gate)
    for gate in gates:
        gate.complete()
    confirm(int(data) == count - 1, "the last fill did not run last")


def fills_and_barriers(queue: clobj.Queue, count: int) -> None:
    loose = clobj.Queue(queue.context, out_of_order=True)
    data, gate = clobj.zeros(loose, 1, "i4"), clobj.UserEvent(queue.context)
    loose.barrier(wait_for=gate)
    for index in range(count):
        loose.fill(data, index)
        loose.barrier()
    gate.complete()
    confirm(int(data) == count - 1, "the last fill did not run last")


# The work on a float32 array, and by how much an element's cost may grow.
ARRAY_WORK: dict[str, tuple[Callable[[Any], Any], float]] = {
    "`sort`": (xp.sort, FLAT),
    "`unique`": (xp.unique, FLAT),
    "`standard_normal`": (lambda x: xp.random.default_rng(0).standard_normal(out=x), FLAT),
    "`X.T @ X` with 100 columns": (lambda x: x.reshape(-1, 100).T @ x.reshape(-1, 100), FLAT),
    "`fft`": (xp.fft.fft, FLAT * 7 / 6),
    "`fft` of an awkward length": (lambda x: xp.fft.fft(x[:-9]), FLAT * 7 / 6),
}


def array_rows(queue: clobj.Queue) -> Iterator[Row]:
    arrays = [xp.random.default_rng(0, queue).random(n, xp.float32) for n in (10**6, 10**7)]
    for name, (work, target) in ARRAY_WORK.items():
        batches = [looped("work(x)", 1, {"work": work, "x": x}, "x.queue.finish()") for x in arrays]
        few, many = best_of(5, batches)
        yield Row(
            f"{name}, for each of 10^7 elements", many * 100, few * 1000, "ns", "of 10^6", target
        )


def rows(queue: clobj.Queue) -> Iterator[Row]:
    def each(run: Callable[[clobj.Queue, int], None], count: int) -> float:
        times = []
        for _ in range(3):
            start = time.perf_counter()
            run(queue, count)
            times.append(time.perf_counter() - start)
        return min(times) / count * 1e6

    if queue.device.type & cl.CL_DEVICE_TYPE_CPU:  # whose memory is the process's
        before = virtual_bytes()
        few, many = ((peak_bytes(queue, turns) - before) / 1e6 for turns in (400, 4000))
        yield Row("Growth in 4,000 turns of `zeros`, 64 MiB", many, few, "MB", "in 400", 1.1)
    work = "Each of 20,000 fills behind its own user event"
    few, many = each(behind_user_events, 2000), each(behind_user_events, 20_000)
    yield Row(work, many, few, "µs", "of 2,000", FLAT)
    if queue.device.queue_properties & cl.CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE:
        work = "Each of 10,000 pending fills and barriers, out of order"
        few, many = each(fills_and_barriers, 1000), each(fills_and_barriers, 10_000)
        yield Row(work, many, few, "µs", "of 1,000", FLAT)
