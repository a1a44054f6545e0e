"""What a launch costs: three arrays and a float, on one work-item."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import clobj
import clraw as cl

from .measure import Row, best_of, confirm
from .peer import pyopencl, queue_beside

COUNT, REPEATS = 1000, 15
SOURCE = """
kernel void add(global const float *x, global const float *y, global float *z, float a) {
    z[0] += a * x[0] * y[0];
}"""


def batch(
    launch: Callable[[], Any], finish: Callable[[], object], waits: bool
) -> Callable[[], None]:
    def run() -> None:
        for _ in range(COUNT):
            event = launch()
            if waits:
                event.wait()
        finish()

    return run


def rows(queue: clobj.Queue) -> Iterator[Row]:
    one = np.ones(1, np.float32)
    kernel = clobj.Program(queue.context, SOURCE).build().add
    x, y, z = (clobj.array(queue, one) for _ in range(3))

    peer_queue = queue_beside(queue)
    peer_program = pyopencl.Program(peer_queue.context, SOURCE).build()
    declared, undeclared = (pyopencl.Kernel(peer_program, "add") for _ in range(2))
    declared.set_scalar_arg_dtypes([None, None, None, np.float32])
    copy = pyopencl.mem_flags.COPY_HOST_PTR
    px, py, pz = (pyopencl.Buffer(peer_queue.context, copy, hostbuf=one) for _ in range(3))
    scale = one[0]

    raw_queue, raw_kernel, raw_scale = queue.handle, kernel.handle, cl.cl_float(1)
    raw_buffers, pointer = list(enumerate(a.buffer.handle for a in (x, y, z))), cl.sizeof(cl.cl_mem)

    def launch_raw() -> None:
        for index, buffer in raw_buffers:
            cl.clSetKernelArg(raw_kernel, index, pointer, buffer)
        cl.clSetKernelArg(raw_kernel, 3, 4, raw_scale)
        cl.clEnqueueNDRangeKernel(raw_queue, raw_kernel, 1, None, (1,), None, 0, None, None)

    def launch() -> clobj.Event:
        return kernel(queue, 1, x, y, z, 1.0)

    def launch_declared() -> Any:
        return declared(peer_queue, (1,), None, px, py, pz, 1.0)

    def launch_undeclared() -> Any:
        return undeclared(peer_queue, (1,), None, px, py, pz, scale)

    cases = [
        ("clobj launch; peer with declared types", launch, launch_declared, False),
        ("clobj launch; peer without", launch, launch_undeclared, False),
        ("clraw launch, five calls; peer without", launch_raw, launch_undeclared, False),
        ("clobj launch and wait; peer with declared types", launch, launch_declared, True),
    ]
    for work, ours, peer, waits in cases:
        batches = [
            batch(ours, lambda: cl.clFinish(raw_queue), waits),
            batch(peer, peer_queue.finish, waits),
        ]
        our_time, peer_time = best_of(REPEATS, batches)
        yield Row(work, our_time / COUNT * 1e6, peer_time / COUNT * 1e6, "µs")

    pyopencl.enqueue_copy(peer_queue, one, pz)
    expected = 1 + len(cases) * (REPEATS + 1) * COUNT
    confirm(z.numpy()[0] == one[0] == expected, "some launches did not run")
