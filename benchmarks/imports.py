"""How long an import takes in a new process, with NumPy already loaded."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator

from .launches import SOURCE
from .measure import Row

REPEATS = 10
PROGRAM = "import numpy, time\nt = time.perf_counter()\n{}\nprint(time.perf_counter() - t)"
# An import can be made quick by putting its work off, so the last two go on to a first result.
STEPS = {
    "clraw": "import clraw",
    "clobj": "import clobj",
    "pyopencl": "import pyopencl",
    "ours": f"""
import clobj
queue = clobj.Queue()
x = clobj.array(queue, numpy.ones(1, "f4"))
clobj.Program(queue.context, {SOURCE!r}).build().add(queue, 1, x, x, x, 1)
assert x.numpy()[0] == 2""",
    "peer": f"""
import pyopencl as cl
context, one = cl.Context(cl.get_platforms()[0].get_devices()), numpy.ones(1, "f4")
queue, x = cl.CommandQueue(context), cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=one)
cl.Program(context, {SOURCE!r}).build().add(queue, (1,), None, x, x, x, one[0])
cl.enqueue_copy(queue, one, x)
assert one[0] == 2""",
}


def rows(queue: object) -> Iterator[Row]:
    times: dict[str, list[float]] = {name: [] for name in STEPS}
    with tempfile.TemporaryDirectory() as cache:
        # An installed package has its bytecode, so each gets that from the first run.
        environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": cache}
        for _ in range(REPEATS + 1):
            for name, own in times.items():
                command = [sys.executable, "-c", PROGRAM.format(STEPS[name])]
                own.append(1e3 * float(subprocess.check_output(command, env=environment)))
    best = {name: min(own) for name, own in times.items()}
    for package, target in (("clraw", 0.3), ("clobj", 0.6)):
        yield Row(f"`import {package}`", best[package], best["pyopencl"], "ms", target=target)
    yield Row("From `import clobj` to a first result", best["ours"], best["peer"], "ms")
