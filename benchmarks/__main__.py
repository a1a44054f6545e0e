import argparse
import platform
from pathlib import Path

import clobj

from .measure import HEADING, Row
from .peer import pyopencl
from .plot import draw
from .runner import add_choices, tables


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m benchmarks", description="Speed beside PyOpenCL and C."
    )
    add_choices(parser)
    parser.add_argument("--plot", type=Path, metavar="FILE", help="draw the transfer rates")
    options = parser.parse_args()
    if not clobj.accelerated:
        raise SystemExit("the accelerator is not built; pip install -e . with a C compiler")

    print(f"Python {platform.python_version()}, PyOpenCL {pyopencl.VERSION_TEXT}")
    rows: list[Row] = []
    for title, sections in tables(options):
        print(f"\n### {title}\n\n{HEADING}", flush=True)
        for section in sections:
            for row in section.rows():
                print(row, flush=True)
                rows.append(row)
    if options.plot and options.driver != "null":
        draw(rows, clobj.default_device().name, options.plot)


main()
