"""Draws the transfer rates."""

import importlib
from pathlib import Path
from typing import Any

from .measure import Row
from .transfers import DIRECTIONS, SIZES


def draw(rows: list[Row], title: str, path: Path) -> None:
    pyplot: Any = importlib.import_module("matplotlib.pyplot")
    figure, panels = pyplot.subplots(1, 2, figsize=(9, 3.4), sharey=True, layout="constrained")
    by_work = {row.work: row for row in rows}
    for direction, panel in zip(DIRECTIONS, panels, strict=True):
        sizes = [size for size in SIZES if f"{direction} of {size}" in by_work]
        measured = [by_work[f"{direction} of {size}"] for size in sizes]
        panel.plot(sizes, [row.ours for row in measured], "o-", label="clobj")
        panel.plot(sizes, [row.peer for row in measured], "s--", label="PyOpenCL")
        panel.set_title(direction)
        panel.tick_params("x", labelrotation=45)
        panel.grid(alpha=0.3)
    panels[0].set(ylabel="GB/s", ylim=0)
    panels[0].legend()
    figure.suptitle(f"An ordinary NumPy array, {title}")
    figure.savefig(path, dpi=90)
