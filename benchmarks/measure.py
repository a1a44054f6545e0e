"""Timing, and the rows of the table."""

import time
from collections.abc import Callable, Sequence
from typing import NamedTuple


class Row(NamedTuple):
    work: str
    ours: float
    peer: float
    unit: str

    def __str__(self) -> str:
        figures = f"{self.ours:.3g} {self.unit} | {self.peer:.3g} {self.unit}"
        return f"| {self.work} | {figures} | {self.ours / self.peer:.2f} |"


def best_of(repeats: int, batches: Sequence[Callable[[], object]]) -> list[float]:
    """The shortest time of each batch. They take turns, so that noise hits all alike."""
    times: list[list[float]] = [[] for _ in batches]
    for _ in range(repeats + 1):
        for batch, own in zip(batches, times, strict=True):
            start = time.perf_counter()
            batch()
            own.append(time.perf_counter() - start)
    return [min(own[1:]) for own in times]  # the first turn only warms up


def confirm(done: object, what: str) -> None:
    if not done:
        raise SystemExit(f"the benchmark is void: {what}")
