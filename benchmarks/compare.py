"""Runs these benchmarks on this checkout's clobj and on another's, to see what a change costs."""

import argparse
from collections.abc import Iterable, Iterator
from pathlib import Path

from .measure import Row, figure
from .runner import Section, add_choices, tables

HERE = Path(__file__).resolve().parents[1]
USUAL_TOPICS = ("launches", "imports", "transfers", "allocation")
NOISE = 0.05  # by how much a ratio moves between runs on a quiet machine
HEADING = "| Work | This | Other | Ratio | This is |\n|---|---|---|---|---|"


def best_rows(rows: Iterable[Row]) -> dict[str, Row]:
    """For each work, the row in which ours did best."""
    ranked: dict[str, list[Row]] = {}
    for row in rows:
        ranked.setdefault(row.work, []).append(row)
    return {
        work: min(own, key=lambda row: -row.ours if row.is_rate else row.ours)
        for work, own in ranked.items()
    }


def line(this: Row, other: Row) -> str:
    ratio, verdict = this.ours / other.ours, ""
    if abs(ratio - 1) > NOISE:
        verdict = "better" if (ratio > 1) == this.is_rate else "worse"
    figures = " | ".join(figure(row.ours, row.unit) for row in (this, other))
    return f"| {this.work} | {figures} | {ratio:.2f} | {verdict} |"


def compared(section: Section, other: Path, rounds: int) -> Iterator[str]:
    ours: list[Row] = []
    theirs: list[Row] = []
    turns = [(HERE, ours), (other, theirs)]
    for _ in range(rounds):
        for checkout, rows in turns:
            rows += section.rows(checkout)
        turns.reverse()  # so that neither always follows the other
    best = best_rows(theirs)
    return (line(row, best[work]) for work, row in best_rows(ours).items())


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.compare", description=__doc__)
    parser.add_argument(
        "other", type=Path, metavar="OTHER_CHECKOUT", help="with its accelerator built in place"
    )
    add_choices(parser, USUAL_TOPICS)
    parser.add_argument("--rounds", type=int, default=3, metavar="N", help="by default, 3")
    options = parser.parse_args()
    other = options.other.resolve()
    if not (other / "clobj/__init__.py").is_file():
        parser.error(f"{other} is not a checkout: it has no clobj")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")

    print(f"This is {HERE}, and the other {other}. The ratio is this over the other.")
    for title, sections in tables(options):
        print(f"\n### {title}\n\n{HEADING}", flush=True)
        for section in sections:
            print("\n".join(compared(section, other, options.rounds)), flush=True)


if __name__ == "__main__":
    main()
