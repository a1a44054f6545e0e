"""Draws our time over each peer's, for every row."""

import importlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..measure import figure as figure_of
from .work import COPY, FUSED, TRANSFERS, Result

REACH = 32  # a ratio beyond this, either way, is drawn at the edge with its figure


def draw(results: Sequence[Result], peers: Sequence[str], title: str, path: Path) -> None:
    rows = [result for result in results if result.group not in (COPY, TRANSFERS)]
    figures: Any = importlib.import_module("matplotlib.figure")
    figure = figures.Figure(figsize=(8, 1.5 + 0.19 * len(rows)), layout="constrained")
    panel = figure.subplots()
    for peer, marker in zip(peers, "osD^", strict=False):
        ratios = {y: ratio for y, row in enumerate(rows) if (ratio := row.ratio(peer))}
        shown = {y: min(max(ratio, 1 / REACH), REACH) for y, ratio in ratios.items()}
        panel.plot([*shown.values()], [*shown], marker, markersize=5, alpha=0.8, label=peer)
        for y, x in shown.items():
            if x != ratios[y]:
                where = {"xytext": (5, -3), "textcoords": "offset points"}
                panel.annotate(figure_of(ratios[y], ""), (x, y), fontsize=7, **where)
    for y in range(1, len(rows)):
        if rows[y].group != rows[y - 1].group:
            panel.axhline(y - 0.5, color="grey", linewidth=0.6)
    names = [row.name + ", with xp.fuse" * (row.group == FUSED) for row in rows]
    panel.set_yticks(range(len(rows)), names, fontsize=8)
    panel.axvline(1, color="black", linewidth=1)
    panel.set_xscale("log", base=2)
    panel.xaxis.set_major_formatter("{x:.2g}")
    panel.set(xlabel="Our time over the peer's: left of 1, we are faster", ylim=(len(rows), -1))
    panel.grid(alpha=0.3)
    figure.legend(loc="outside lower center", ncols=max(len(peers), 1))
    figure.suptitle(f"clobj.numpy on {title}")
    figure.savefig(path, dpi=90)
