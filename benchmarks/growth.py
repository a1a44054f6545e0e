"""Whether pending work costs no more than its size. The peer is a tenth of the work. Linux only."""

import time
from collections.abc import Callable, Iterator

import clobj
import clraw as cl

from .measure import Row, confirm, virtual_bytes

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
