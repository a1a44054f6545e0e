"""Whether memory and the cost of a call stay flat. The peer is clobj, earlier. Linux only."""

import gc
from collections.abc import Iterator

import numpy as np

import clobj

from .launches import OURS, SOURCE
from .measure import Row, best_of, confirm, looped, resident_bytes

FLAT = 1.05


def resident_mb() -> float:
    gc.collect()
    return resident_bytes() / 1e6


def rows(queue: clobj.Queue) -> Iterator[Row]:
    program, one = clobj.Program(queue.context, SOURCE).build(), np.ones(1, np.float32)
    x, z = clobj.array(queue, one), clobj.array(queue, one - 1)
    names = {"queue": queue, "add": program.add, "x": x, "y": x, "z": z, "clobj": clobj}
    names["program"] = program

    def growth(work: str, statement: str, count: int) -> Row:
        before, tenth, sizes = float(z), looped(statement, count // 10, names, ""), []
        for _ in range(10):
            tenth()
            sizes.append(resident_mb())
        confirm(float(z) - before == count, "some launches did not run")
        return Row(f"Memory after {work}", max(sizes), sizes[0], "MB", "after a tenth", FLAT)

    yield growth("a million launches with no wait", OURS, 10**6)
    churn = "clobj.Kernel(program, 'add')(queue, 1, x, x, z, 1); clobj.Buffer(queue.context, 64)"
    yield growth("100,000 kernels and buffers", churn, 10**5)

    batch = looped(f"{OURS}; clobj.empty(queue, 4, 'f4')", 1000, names, "queue.finish()")
    live: list[object] = []
    times = []
    for count in (10_000, 100_000):
        while len(live) < count:
            live += clobj.empty(queue, 1, "f4"), program.add(queue, 1, x, x, z, 1)
        times.append(best_of(31, [batch])[0] * 1e3)
    work = "Launch and allocate, with 100,000 objects alive"
    yield Row(work, times[1], times[0], "µs", "with 10,000", 1.1)
