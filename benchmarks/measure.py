"""Timing, and the rows of the table."""

import mmap
import time
import timeit
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

HEADING = "| Work | Ours | Peer | Ratio | Target |\n|---|---|---|---|---|"


class Row(NamedTuple):
    work: str
    ours: float
    peer: float
    unit: str
    against: str = "PyOpenCL"
    target: float | None = None  # for the ratio: at least this for a rate, else at most

    @property
    def is_rate(self) -> bool:
        return self.unit.endswith("/s")

    def __str__(self) -> str:
        ratio, is_rate = self.ours / self.peer, self.is_rate
        verdict = ""
        if self.target is not None:
            is_met = ratio >= self.target if is_rate else ratio <= self.target
            verdict = f"{'≥' if is_rate else '≤'} {self.target:g}" + ": **missed**" * (not is_met)
        ours, peer = (figure(each, self.unit) for each in (self.ours, self.peer))
        return f"| {self.work} | {ours} | {peer}, {self.against} | {ratio:.2f} | {verdict} |"


def figure(value: float, unit: str) -> str:
    return f"{float(f'{value:.3g}'):g} {unit}"


def best_of(repeats: int, batches: Sequence[Callable[[], object]]) -> list[float]:
    """The shortest time of each batch. They take turns, so that noise hits all alike."""
    times: list[list[float]] = [[] for _ in batches]
    for _ in range(repeats + 1):
        for batch, own in zip(batches, times, strict=True):
            start = time.perf_counter()
            batch()
            own.append(time.perf_counter() - start)
    return [min(own[1:]) for own in times]  # the first turn only warms up


def looped(statement: str, count: int, names: dict[str, Any], then: str) -> Callable[[], object]:
    """A batch with no call of ours around each statement, which would cost as much as a launch."""
    code = f"for _ in range({count}):\n    {statement}\n{then}"
    timer = timeit.Timer(code, "import gc; gc.enable()", globals=names)
    return lambda: timer.timeit(1)


def resident_bytes() -> int:
    """Linux only."""
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE


def virtual_bytes() -> int:
    """Linux only."""
    return int(Path("/proc/self/statm").read_text().split()[0]) * mmap.PAGESIZE


def confirm(done: object, what: str) -> None:
    if not done:
        raise SystemExit(f"the benchmark is void: {what}")
