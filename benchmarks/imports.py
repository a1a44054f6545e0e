"""How long an import takes in a new process, with NumPy already loaded."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator

from .measure import Row

REPEATS = 10
PROGRAM = "import numpy, time; t = time.perf_counter(); import {}; print(time.perf_counter() - t)"


def rows(queue: object) -> Iterator[Row]:
    times: dict[str, list[float]] = {"clraw": [], "clobj": [], "pyopencl": []}
    with tempfile.TemporaryDirectory() as cache:
        # An installed package has its bytecode, so each gets that from the first run.
        environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": cache}
        for _ in range(REPEATS + 1):
            for package, own in times.items():
                command = [sys.executable, "-c", PROGRAM.format(package)]
                own.append(1e3 * float(subprocess.check_output(command, env=environment)))
    for package, target in (("clraw", 0.3), ("clobj", 0.5)):
        yield Row(
            f"`import {package}`", min(times[package]), min(times["pyopencl"]), "ms", target=target
        )
