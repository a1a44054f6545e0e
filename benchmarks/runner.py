"""Which sections there are, and running each in a process of its own."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import clobj

from .measure import Row
from .null import null_driver

ON_NULL = ("launches.null_rows", "calls.rows", "imports.rows", "scaling.rows")
ON_DEVICE = (
    "launches.rows",
    "waits.rows",
    "transfers.rows",
    "allocation.rows",
    "builds.rows",
    "scaling.rows",
    "growth.rows",
    "growth.array_rows",
)
TOPICS = sorted({name.partition(".")[0] for name in ON_NULL + ON_DEVICE})


class Section(NamedTuple):
    name: str  # a module, and its function of rows
    environment: Mapping[str, str]

    def rows(self, checkout: Path | None = None) -> Iterator[Row]:
        """Each has a process of its own, so that none inherits another's heap, threads or pools.

        With a `checkout`, that is where clobj and clraw come from. The benchmarks are still these.
        """
        command = [sys.executable, "-m", "benchmarks.section", self.name]
        environment = dict(self.environment)
        # Python looks in the working folder first, so that must have the benchmarks and no clobj.
        with tempfile.TemporaryDirectory() as folder:
            if checkout:
                Path(folder, "benchmarks").symlink_to(Path(__file__).resolve().parent)
                environment["PYTHONPATH"] = str(checkout)
                command.append(str(checkout))
            cwd = folder if checkout else None
            result = subprocess.run(command, env=environment, cwd=cwd, stdout=subprocess.PIPE)
        yield from (Row(*json.loads(line)) for line in result.stdout.splitlines())
        if result.returncode:
            raise SystemExit(f"{self.name} failed")


def add_choices(parser: argparse.ArgumentParser, topics: Sequence[str] = TOPICS) -> None:
    """The options that `tables` reads. `topics` are those that run by default."""
    usual = "all" if topics == TOPICS else ", ".join(topics)
    parser.add_argument(
        "--only",
        nargs="+",
        choices=TOPICS,
        default=topics,
        metavar="TOPIC",
        help=f"{', '.join(TOPICS)}; by default, {usual}",
    )
    parser.add_argument("--driver", choices=["null", "real"], help="by default, both")


def tables(options: argparse.Namespace) -> Iterator[tuple[str, list[Section]]]:
    """For each driver that was chosen, a title and the sections to run before taking the next."""

    def chosen(names: Sequence[str], environment: Mapping[str, str]) -> Iterator[Section]:
        for name in names:
            if name.partition(".")[0] in options.only:
                yield Section(name, {**environment, "CLOBJ_SPEEDUPS": "1"})
                if name == "launches.null_rows":
                    yield Section(name, {**environment, "CLOBJ_SPEEDUPS": "0"})

    if options.driver != "real":
        with tempfile.TemporaryDirectory() as folder:
            yield "Null driver", list(chosen(ON_NULL, null_driver(Path(folder))))
    if options.driver != "null":
        device = clobj.default_device()
        yield f"{device.name} ({device.platform.name})", list(chosen(ON_DEVICE, os.environ))
