"""Building a program of 50 kernels in a new process, with warm caches and with cold ones."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import clobj

from .measure import Row, confirm

KERNELS = 50
WARM_REPEATS, COLD_REPEATS = 10, 5
SOURCE = "".join(
    f"kernel void k{n}(global float *out, global const float *x, float a) {{\n"
    f"    size_t i = get_global_id(0);\n    out[i] = a * sin(x[i]) + {n};\n}}\n"
    for n in range(KERNELS)
)
# The same kernels with a typedef in their signatures, which clobj has to resolve.
TYPED = SOURCE.replace("float", "real")
TYPEDEFS = {
    "a typedef": "typedef float real;\n",
    "a typedef that depends on a driver's macro": (
        "#if __OPENCL_C_VERSION__ >= 100\ntypedef float real;\n#endif\n"
    ),
}
# Each child prints when its context and data were ready, and when it had its result.
CHILD = """
import sys, time
import numpy as np
source, wanted = sys.argv[1], tuple(sys.argv[2:])
x, out = np.linspace(0, 1, 64, dtype=np.float32), np.zeros(64, np.float32)
{prepare}
start = time.time()
{work}
end = time.time()
{check}
print(start, end, np.allclose(out, 2 * np.sin(x) + 7, atol=1e-3))
"""
PREPARE = """
import clobj
from clobj import Program  # importing is left out of the peer's time too
device = next(d for d in clobj.devices() if (d.platform.name, d.name) == wanted)
queue = clobj.Queue(device=device)
on_x, on_out = clobj.array(queue, x), clobj.array(queue, out)
queue.finish()
"""
BUILDING = "kernel = clobj.Program(queue.context, source).build().k7\n"
LAUNCHING = "kernel(queue, 64, on_out, on_x, 2)\non_out.numpy(out)\n"
OURS = CHILD.format(prepare=PREPARE, work=BUILDING + LAUNCHING, check="")
BUILD = CHILD.format(prepare=PREPARE, work=BUILDING, check=LAUNCHING)
PEER = CHILD.format(
    prepare="""
import pyopencl as cl
devices = (d for platform in cl.get_platforms() for d in platform.get_devices())
device = next(d for d in devices if (d.platform.name.strip(), d.name.strip()) == wanted)
context = cl.Context([device])
queue = cl.CommandQueue(context)
on_x, on_out = (cl.Buffer(context, cl.mem_flags.READ_WRITE, 256) for _ in range(2))
cl.enqueue_copy(queue, on_x, x)
cl.enqueue_copy(queue, on_out, out)
queue.finish()
""",
    # For one launch, declaring the types would only add to its time.
    work="""
cl.Program(context, source).build().k7(queue, (64,), None, on_out, on_x, np.float32(2))
cl.enqueue_copy(queue, out, on_out)
""",
    check="",
)
CACHES = (
    "XDG_CACHE_HOME", "CLOBJ_CACHE_DIR", "POCL_CACHE_DIR", "CUDA_CACHE_PATH",
    "MESA_SHADER_CACHE_DIR", "NEO_CACHE_DIR",
)  # fmt: skip
SWITCHES = (
    "CLOBJ_CACHE", "CLOBJ_CACHE_MB", "PYOPENCL_NO_CACHE", "POCL_KERNEL_CACHE", "CUDA_CACHE_DISABLE",
    "MESA_SHADER_CACHE_DISABLE", "PYTHONDONTWRITEBYTECODE",
)  # fmt: skip


def times(
    program: str, device: clobj.Device, caches: Path, source: str = SOURCE, /, **more: str
) -> tuple[float, float]:
    """Milliseconds until the result, and until the exit, of a child whose caches are `caches`."""
    environment = {name: value for name, value in os.environ.items() if name not in SWITCHES}
    for name in CACHES:
        (caches / name).mkdir(0o700, parents=True, exist_ok=True)
        environment[name] = str(caches / name)
    # An installed package has its bytecode, so each gets that from the first run.
    environment |= {"PYTHONPYCACHEPREFIX": str(caches.parent / "bytecode"), **more}
    command = [sys.executable, "-Wignore", "-c", program, source, device.platform.name, device.name]
    start, end, is_right = subprocess.check_output(command, env=environment).split()[-3:]
    exited = time.time()
    confirm(is_right == b"True", "a program gave a wrong result")
    return 1e3 * (float(end) - float(start)), 1e3 * (exited - float(start))


def rows(queue: clobj.Queue) -> Iterator[Row]:
    device = queue.device
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        warm = [
            (
                times(OURS, device, folder / "ours")[0],
                times(PEER, device, folder / "peer")[0],
                # Where the driver has a cache, PyOpenCL may do better without its own.
                times(PEER, device, folder / "bare", PYOPENCL_NO_CACHE="1")[0],
            )
            for _ in range(WARM_REPEATS + 1)
        ]
        ours, *peer = map(min, zip(*warm[1:], strict=True))
        work = f"Build {KERNELS} kernels and get a result, in a later process"
        is_pocl = device.platform.name == "Portable Computing Language"
        yield Row(work, ours, min(peer), "ms", target=1 if is_pocl else 0.5)
        cold = [
            (
                times(OURS, device, folder / f"on{turn}")[1],
                times(OURS, device, folder / f"off{turn}", CLOBJ_CACHE="0")[1],
            )
            for turn in range(COLD_REPEATS)
        ]
        on, off = map(min, zip(*cold, strict=True))
        yield Row("The same with every cache cold, to exit", on, off, "ms", "`CLOBJ_CACHE=0`", 1.2)
        yield from typedef_rows(device, folder)


def typedef_rows(device: clobj.Device, folder: Path) -> Iterator[Row]:
    sources = [SOURCE, *(typedef + TYPED for typedef in TYPEDEFS.values())]
    cold = [
        [times(BUILD, device, folder / f"{turn}-{n}", each)[0] for n, each in enumerate(sources)]
        for turn in range(COLD_REPEATS)
    ]
    plain, *typed = map(min, zip(*cold, strict=True))
    for what, took in zip(TYPEDEFS, typed, strict=True):
        yield Row(f"A cold build with {what}, to a kernel", took, plain, "ms", "no typedef", 1.2)
