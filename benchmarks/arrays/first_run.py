"""What a newcomer waits for: a program in a new process, with empty caches and then with full."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ..builds import CACHES, SWITCHES

ROOT = Path(__file__).resolve().parents[2]
# The last line that a child prints is its counts.
CHILD = """
import json, sys, clraw
calls = []
with clraw.listen(lambda command, thread, start, end, code: calls.append((command, end - start))):
    exec(sys.argv[1], {})
builds = [took for command, took in calls if command in ("clBuildProgram", "clCompileProgram")]
from_source = sum(command == "clCreateProgramWithSource" for command, _ in calls)
print(json.dumps([len(builds), from_source, sum(builds) / 1e9]))
"""
PROGRAM = """
import numpy as np, clobj.numpy as xp
from benchmarks.arrays.programs import conjugate_gradients, unfused
b = np.random.default_rng(0).standard_normal(100_000, np.float32)
x = unfused(conjugate_gradients, xp, xp.asarray(b)).numpy()
print(np.allclose(x, unfused(conjugate_gradients, np, b), atol=0.01))  # prints: True
"""


class FirstRun(NamedTuple):
    program: str
    caches: str
    seconds: float = 0  # from the process's start to its exit
    builds: int = 0
    from_source: int = 0
    build_seconds: float = 0  # PoCL compiles more at a kernel's first launch, which is not in this
    problem: str = ""


def sources() -> dict[str, str]:
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    example = readme.split("```python\n")[1].split("```")[0]
    return {"The README's example": example, "Conjugate gradients": PROGRAM}


def run(program: str, caches: str, source: str, folder: Path) -> FirstRun:
    environment = {name: value for name, value in os.environ.items() if name not in SWITCHES}
    for name in CACHES:
        (folder / name).mkdir(0o700, exist_ok=True)
        environment[name] = str(folder / name)
    command, start = [sys.executable, "-c", CHILD, source], time.perf_counter()
    child = subprocess.run(command, env=environment, cwd=ROOT, stdout=subprocess.PIPE, text=True)
    seconds = time.perf_counter() - start
    if child.returncode:
        return FirstRun(program, caches, problem=f"failed: its status is {child.returncode}")
    *printed, counts = child.stdout.splitlines()
    if printed != re.findall(r"# prints: (.*)", source):
        return FirstRun(program, caches, problem=f"wrong: it printed {printed}")
    return FirstRun(program, caches, seconds, *json.loads(counts))


def first_runs() -> Iterator[FirstRun]:
    """The caches are clobj's and the driver's. Python keeps its bytecode."""
    for program, source in sources().items():
        with tempfile.TemporaryDirectory() as folder:
            for caches in ("empty", "full"):
                yield run(program, caches, source, Path(folder))
