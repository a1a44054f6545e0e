"""Whether memory stays flat as objects come and go: `python -m benchmarks.churn`. Linux only."""

import gc
import mmap
from pathlib import Path

import numpy as np

import clobj

from .measure import confirm

WARM_UP, TOTAL = 20_000, 200_000
SOURCE = "kernel void count(global int *total, global int *unused) { total[0]++; }"


def resident_mb() -> float:
    gc.collect()
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE / 1e6


def main() -> None:
    queue = clobj.Queue()
    program, total = clobj.Program(queue.context, SOURCE).build(), clobj.zeros(queue, 1, np.int32)
    sizes = []
    for turn in range(1, TOTAL + 1):
        clobj.Kernel(program, "count")(queue, 1, total, clobj.Buffer(queue.context, 1024))
        if turn % 100 == 0:
            queue.finish()
        if turn in (WARM_UP, TOTAL):
            sizes.append(resident_mb())
    confirm(total.numpy()[0] == TOTAL, "some launches did not run")
    print(f"{queue.device.name} ({queue.device.platform.name})")
    print(f"After {WARM_UP} buffers, kernels and events: {sizes[0]:.1f} MB resident")
    print(f"After {TOTAL}: {sizes[1]:.1f} MB ({sizes[1] - sizes[0]:+.1f})")


if __name__ == "__main__":
    main()
