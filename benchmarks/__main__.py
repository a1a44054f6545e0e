import argparse
import json
import os
import platform
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

import clobj

from .measure import HEADING, Row
from .null import null_driver
from .peer import pyopencl
from .plot import draw

ON_NULL = ("launches.null_rows", "calls.rows", "imports.rows", "scaling.rows")
ON_DEVICE = ("launches.rows", "transfers.rows", "allocation.rows", "builds.rows", "scaling.rows")


def section(name: str, environment: Mapping[str, str]) -> list[Row]:
    """Each has a process of its own, so that none inherits another's heap, threads or pools."""
    command = [sys.executable, "-m", "benchmarks.section", name]
    result = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True)
    rows = [Row(*json.loads(line)) for line in result.stdout.splitlines()]
    for row in rows:
        print(row, flush=True)
    if result.returncode:
        raise SystemExit(f"{name} failed")
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m benchmarks", description="Speed beside PyOpenCL and C."
    )
    topics = sorted({name.partition(".")[0] for name in ON_NULL + ON_DEVICE})
    parser.add_argument(
        "--only", nargs="+", choices=topics, default=topics, metavar="TOPIC", help=", ".join(topics)
    )
    parser.add_argument("--driver", choices=["null", "real"], help="by default, both")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="draw the transfer rates")
    options = parser.parse_args()
    if not clobj.accelerated:
        raise SystemExit("the accelerator is not built; pip install -e . with a C compiler")

    def chosen(names: tuple[str, ...]) -> list[str]:
        return [name for name in names if name.partition(".")[0] in options.only]

    print(f"Python {platform.python_version()}, PyOpenCL {pyopencl.VERSION_TEXT}")
    if options.driver != "real":
        print(f"\n### Null driver\n\n{HEADING}", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            environment = null_driver(Path(folder))
            for name in chosen(ON_NULL):
                section(name, environment)
                if name == "launches.null_rows":
                    section(name, environment | {"CLOBJ_SPEEDUPS": "0"})
    if options.driver != "null":
        device = clobj.default_device()
        print(f"\n### {device.name} ({device.platform.name})\n\n{HEADING}", flush=True)
        rows = [row for name in chosen(ON_DEVICE) for row in section(name, os.environ)]
        if options.plot:
            draw(rows, device.name, options.plot)


main()
