"""`python -m benchmarks.soak`: threads build, launch, copy and drop objects, on Linux.

It fails on a wrong result, or if resident memory is not flat.
"""

import argparse
import itertools
import statistics
import sys
import threading
import time
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait

import numpy as np

import clobj

from .measure import resident_bytes
from .soak_rounds import LAYERS, Round

THREADS, SAMPLES, SAMPLES_A_LINE = 4, 120, 6
# The first third is for caches and heaps to fill. Each later third is compared by its median.
MOST_GROWTH_MIB = 4.0


def work(play: Round, thread: int, rounds: list[int], stop: threading.Event) -> None:
    random = np.random.default_rng(thread)
    for number in itertools.count(1):
        play(random)
        rounds[thread] = number
        if stop.is_set():
            return


def soak(play: Round, seconds: float) -> list[tuple[float, int]]:
    """Resident memory and the rounds played, at even times. Raises what a thread raises."""
    rounds, stop, began, samples = [0] * THREADS, threading.Event(), time.monotonic(), []
    print("seconds   rounds  resident MiB  Python blocks")
    with ThreadPoolExecutor(THREADS) as pool:
        workers = [pool.submit(work, play, thread, rounds, stop) for thread in range(THREADS)]
        try:
            for index in range(1, SAMPLES + 1):
                due = seconds * index / SAMPLES
                if wait(workers, began + due - time.monotonic(), FIRST_EXCEPTION).done:
                    break
                samples.append((resident_bytes() / 2**20, sum(rounds)))
                if index % SAMPLES_A_LINE == 0:
                    memory = f"{samples[-1][0]:13.1f} {sys.getallocatedblocks():14}"
                    print(f"{due:7.0f} {sum(rounds):8} {memory}", flush=True)
        finally:
            stop.set()
    for worker in workers:
        worker.result()
    return samples


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=10, help="by default, 10")
    parser.add_argument(
        "--layer", choices=LAYERS, default="clobj", help="clraw shows what the driver itself keeps"
    )
    options = parser.parse_args()
    if not 0 < options.minutes < float("inf"):
        parser.error("--minutes must be a positive number")
    device = clobj.default_device()
    print(f"{options.layer} on {device.name} ({device.platform.name}), {THREADS} threads")
    samples = soak(LAYERS[options.layer](device), 60 * options.minutes)

    middle, last = samples[SAMPLES // 3 : -SAMPLES // 3], samples[-SAMPLES // 3 :]
    growth, rounds = (
        statistics.median(each[column] for each in last)
        - statistics.median(each[column] for each in middle)
        for column in (0, 1)
    )
    print(f"Every result was right. From the second third to the last: {growth:+.1f} MiB", end="")
    print(f" in {rounds:.0f} rounds.")
    if not rounds:
        raise SystemExit("That is too few rounds to tell; give it more --minutes.")
    if growth > MOST_GROWTH_MIB:
        raise SystemExit(f"Memory is not flat: the limit is {MOST_GROWTH_MIB:g} MiB.")


if __name__ == "__main__":
    main()
