"""How soon a wait returns, how much of a core it takes, and what its synchronisation costs."""

import statistics
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import clobj
import clraw as cl

from .measure import Row, best_of, confirm, looped

SOURCE = """
kernel void spin(global uint *a, ulong n) {
    uint x = a[0];
    for (ulong i = 0; i < n; i++) x = (x * 1664525u + 1) ^ (x >> 7);
    a[0] = x;
}"""


def own_cpu_s() -> float:
    """The time on a core of this thread and of clobj's, without the driver's. Linux only."""
    files = (Path(f"/proc/self/task/{each.native_id}/schedstat") for each in threading.enumerate())
    return sum(int(file.read_text().split()[0]) for file in files) / 1e9


def rows(queue: clobj.Queue) -> Iterator[Row]:
    timed = clobj.Queue(queue.context, profiling=True)
    kernel, data = clobj.Program(queue.context, SOURCE).build().spin, clobj.zeros(timed, 1, "u4")
    handle = timed.handle
    per_step = min(kernel(timed, 1, data, 10**6).duration for _ in range(5)) / 10**6

    def measure(wait: Callable[[clobj.Event], object], steps: int) -> tuple[float, float, float]:
        """The kernel's own time, which varies; the rest of the wait; and the time on a core."""
        cpu, start = own_cpu_s(), time.perf_counter()
        wait(event := kernel(timed, 1, data, steps))
        elapsed, cpu = time.perf_counter() - start, own_cpu_s() - cpu
        confirm(event.status == cl.CL_COMPLETE, "a wait returned early")
        return event.duration, elapsed - event.duration, cpu

    for ms in (10, 100):
        waits = (clobj.Event.wait, lambda _: cl.clFinish(handle))
        turns = [[measure(wait, int(ms / 1e3 / per_step)) for wait in waits] for _ in range(31)]
        ours, peer = (
            [1e3 * statistics.median(column) for column in zip(*side, strict=True)]
            for side in zip(*turns, strict=True)
        )
        work, kernel_ms = f"Wait for a kernel of {ms} ms", ours[0]
        yield Row(work, kernel_ms + ours[1], kernel_ms + peer[1], "ms", "`clFinish`", 1.01)
        yield Row(f"{work}: time on a core", ours[2], kernel_ms, "ms", "the kernel's time", 0.5)

    (event := queue.marker()).wait()
    table = cl.FunctionTable(queue.handle, ("clWaitForEvents", "clGetEventInfo"))
    names = {"table": table, "events": table.ffi.new("uintptr_t[1]", [event.int_ptr])}
    names |= {"event": event.int_ptr, "cell": table.ffi.new("int*"), "null": table.ffi.NULL}
    statements = (
        "table.clWaitForEvents(1, events)",
        f"table.clGetEventInfo(event, {int(cl.CL_EVENT_COMMAND_EXECUTION_STATUS)}, 4, cell, null)",
    )
    wait, poll = best_of(11, [looped(each, 1000, names, "") for each in statements])
    yield Row("A synchronisation point, through cffi", wait * 1e6, poll * 1e6, "ns", "a poll")
