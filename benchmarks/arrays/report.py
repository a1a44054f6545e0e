"""The tables, in Markdown. A ratio is our time over the peer's, so lower is better."""

from collections.abc import Iterator, Sequence
from statistics import geometric_mean
from typing import NamedTuple

from ..measure import figure
from .first_run import FirstRun
from .peers import CUPY, NUMPY, OURS, TORCH
from .transfers import PINNED
from .work import COPY, FUSED, OTHERS, RECIPES, SMALL, TRANSFERS, UNFUSED, Result

TITLES = {
    COPY: "The limit: a copy",
    RECIPES: "The recipes",
    OTHERS: "Other operations",
    SMALL: "Small arrays, where the host's work is what counts",
    UNFUSED: "Whole programs, unfused",
    FUSED: "Whole programs, ours with `xp.fuse`",
    TRANSFERS: "Transfers of an ordinary NumPy array",
}
GPU_MEANS = {(RECIPES, CUPY): 0.7, (RECIPES, TORCH): 0.8, (UNFUSED, CUPY): 0.8, (UNFUSED, TORCH): 1}
CPU_MEANS = {(UNFUSED, NUMPY): 0.8, (FUSED, NUMPY): 0.4}


class Mean(NamedTuple):
    group: str
    peer: str
    rows: int
    of_rows: int  # that the group has
    ratio: float
    without_best: float | None  # one row on which a peer is very slow can decide a mean
    target: float | None


def line(*cells: object) -> str:
    return "| " + " | ".join(str(cell).replace("|", "\\|") for cell in cells) + " |"


def heading(title: str, *columns: str) -> str:
    return f"\n### {title}\n\n{line(*columns)}\n{'|---' * len(columns)}|"


def duration(seconds: float) -> str:
    return figure(seconds * 1e6, "µs") if seconds < 1e-4 else figure(seconds * 1e3, "ms")


def verdict(target: str, is_met: bool) -> str:
    return target if is_met else f"{target}: **missed**"


def problems(result: Result) -> list[str]:
    return [f"**{name} {problem}**" for name, problem in result.problems.items()]


class Tables:
    """Prints each row as it comes."""

    def __init__(self, peers: Sequence[str], is_cpu: bool) -> None:
        self.peers, self.is_cpu = peers, is_cpu
        self.results: list[Result] = []
        self.copy_rate = 0.0  # the best of any library, in bytes read and written a second

    def add(self, result: Result) -> None:
        if not self.results or self.results[-1].group != result.group:
            print(self.heading(result.group))
        if result.group == COPY and result.seconds:
            self.copy_rate = result.nbytes / min(result.seconds.values())
        self.results.append(result)
        print(transfer(result) if result.group == TRANSFERS else self.row(result), flush=True)

    def heading(self, group: str) -> str:
        if group == TRANSFERS:
            return heading(TITLES[group], "Work", "Size", "Ours", "Pinned", "Share", "Target")
        peers = [column for peer in self.peers for column in (peer, "Ratio")]
        return heading(TITLES[group], "Work", "Size", "Ours", "Of a copy's rate", *peers, "Target")

    def row(self, result: Result) -> str:
        ours, share = result.seconds.get(OURS), ""
        if ours and result.nbytes and self.copy_rate:
            share = f"{result.nbytes / ours / self.copy_rate:.2f}"
            if result.group == COPY:
                share += f" of {figure(self.copy_rate / 1e9, 'GB/s')}"
        cells = [f"`{result.name}`", result.size, duration(ours) if ours else "", share]
        for peer in self.peers:
            seconds, ratio = result.seconds.get(peer), result.ratio(peer)
            cells += [duration(seconds) if seconds else "", f"{ratio:.3g}" if ratio else ""]
        return line(*cells, "; ".join([*self.verdicts(result), *problems(result)]))

    def verdicts(self, result: Result) -> Iterator[str]:
        for most, peers in result.targets:
            # The targets that name PyTorch are for a GPU, and those that name NumPy for a CPU.
            if (NUMPY if not self.is_cpu else TORCH) not in peers and (
                ratio := result.ratio(*peers)
            ):
                timed = [peer for peer in peers if peer in result.seconds]
                fastest = min(timed, key=result.seconds.__getitem__)
                yield verdict(f"≤ {most:g} of {fastest}", ratio <= most)

    def means(self, counts: dict[str, int]) -> Iterator[Mean]:
        """`counts` has the number of rows in each group. A target is for all of them."""
        for group in (RECIPES, OTHERS, UNFUSED, FUSED):
            for peer in self.peers:
                found = (result.ratio(peer) for result in self.results if result.group == group)
                ratios = sorted(ratio for ratio in found if ratio)
                if len(ratios) > 1:
                    target = (CPU_MEANS if self.is_cpu else GPU_MEANS).get((group, peer))
                    means = geometric_mean(ratios), geometric_mean(ratios[1:])
                    target = target if len(ratios) == counts[group] else None
                    yield Mean(group, peer, len(ratios), counts[group], *means, target)


def transfer(result: Result) -> str:
    rates = [
        figure(result.nbytes / result.seconds[name] / 1e9, "GB/s") if name in result.seconds else ""
        for name in (OURS, PINNED)
    ]
    share, verdicts = "", []
    if ratio := result.ratio(PINNED):
        share = f"{1 / ratio:.2f}"
        verdicts = [verdict(f"≥ {1 / most:g}", ratio <= most) for most, _ in result.targets]
    return line(
        f"`{result.name}`", result.size, *rates, share, "; ".join(verdicts + problems(result))
    )


def print_means(means: Sequence[Mean]) -> None:
    if means:
        columns = "Work", "Rows", "Peer", "Ratio", "Without our best row", "Target"
        print(heading("Geometric means", *columns))
    for group, peer, rows, of_rows, ratio, without_best, most in means:
        target = verdict(f"≤ {most:g}", ratio <= most) if most else ""
        ratios = f"{ratio:.2f}", f"{without_best:.2f}"
        print(line(TITLES[group], f"{rows} of {of_rows}", peer, *ratios, target), flush=True)


def print_first_runs(runs: Iterator[FirstRun]) -> list[FirstRun]:
    columns = "Program", "Caches", "To exit", "Builds", "From source", "In builds"
    print(heading("The first run, in a new process", *columns), flush=True)
    printed = []
    for run in runs:
        cells = [
            figure(run.seconds, "s"),
            run.builds,
            run.from_source,
            figure(run.build_seconds, "s"),
        ]
        if run.problem:
            cells = [f"**{run.problem}**", "", "", ""]
        print(line(run.program, run.caches, *cells), flush=True)
        printed.append(run)
    return printed
