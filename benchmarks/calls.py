"""A clraw call with every check on, against the bare cffi call, on the null driver.

The bare call turns the same lists, arrays and outputs into C's with cffi's own functions. It checks
nothing, and its handles are plain addresses.
"""

from collections.abc import Iterator
from functools import partial
from timeit import Timer
from typing import Any

import numpy as np

import clobj
import clraw as cl

from .measure import Row, best_of, confirm

CALLS = 200  # short batches, so that some escape the noise of a busy machine
REPEATS = 2_000
SOURCE = """
kernel void add(global const float *x, global const float *y, global float *z, float a) {
    z[0] += a * x[0] * y[0];
}"""

# Each is a pair of statements, clraw's and the bare one, that leave the last result in `code`.
CASES = {
    "`clFinish`": ("code = cl.clFinish(queue)", "code = c.clFinish(c_queue)"),
    "`clSetKernelArg`, a handle": (
        "code = cl.clSetKernelArg(kernel, 0, pointer_size, ones)",
        "code = c.clSetKernelArg(c_kernel, 0, pointer_size, ffi.new('cl_mem*', c_ones))",
    ),
    "`clSetKernelArg`, a NumPy scalar": (
        "code = cl.clSetKernelArg(kernel, 3, 4, scale)",
        "code = c.clSetKernelArg(c_kernel, 3, 4, ffi.from_buffer(scale))",
    ),
    "`clEnqueueNDRangeKernel`": (
        "code = cl.clEnqueueNDRangeKernel(queue, kernel, 1, None, sizes, None, 0, None, None)",
        "code = c.clEnqueueNDRangeKernel(c_queue, c_kernel, 1, NULL, sizes, NULL, 0, NULL, NULL)",
    ),
    "`clEnqueueNDRangeKernel`, with an event and a wait list": (
        "code = cl.clEnqueueNDRangeKernel(queue, kernel, 1, None, sizes, None, 2, waits, out)\n"
        "cl.clReleaseEvent(out.value)",
        "made = ffi.new('cl_event*')\n"
        "code = c.clEnqueueNDRangeKernel(c_queue, c_kernel, 1, NULL, sizes, NULL, 2, c_waits, made)"
        "\nc.clReleaseEvent(made[0])",
    ),
    "`clGetEventInfo`": (
        "code = cl.clGetEventInfo(event, cl.CL_EVENT_COMMAND_EXECUTION_STATUS, 4, out, None)",
        "status = ffi.new('cl_int*')\n"
        "code = c.clGetEventInfo(c_event, cl.CL_EVENT_COMMAND_EXECUTION_STATUS, 4, status, NULL)\n"
        "out.value = status[0]",
    ),
    "`clEnqueueWriteBuffer`, a NumPy array": (
        "code = cl.clEnqueueWriteBuffer(queue, ones, 1, 0, 64, host, 0, None, None)",
        "pointer = ffi.from_buffer(host)\n"
        "code = c.clEnqueueWriteBuffer(c_queue, c_ones, 1, 0, 64, pointer, 0, NULL, NULL)",
    ),
    "`clCreateBuffer` and `clReleaseMemObject`": (
        "made = cl.clCreateBuffer(context, cl.CL_MEM_READ_WRITE, 64, None, out)\n"
        "code = cl.clReleaseMemObject(made) or out.value",
        "error = ffi.new('cl_int*')\n"
        "made = c.clCreateBuffer(c_context, cl.CL_MEM_READ_WRITE, 64, NULL, error)\n"
        "out.value = error[0]\n"
        "code = c.clReleaseMemObject(made) or out.value",
    ),
}
COMMANDS = (
    "clCreateBuffer clEnqueueNDRangeKernel clEnqueueWriteBuffer clFinish clGetEventInfo"
    " clReleaseEvent clReleaseMemObject clSetKernelArg"
)


def rows(queue: clobj.Queue) -> Iterator[Row]:
    host = np.ones(16, np.float32)
    ones, total = clobj.array(queue, host), clobj.array(queue, 0 * host)
    program, event = clobj.Program(queue.context, SOURCE).build(), queue.marker()
    kernel = cl.clCreateKernel(program.handle, "add", None)
    for index, value in enumerate([ones.buffer.handle, ones.buffer.handle, total.buffer.handle]):
        cl.clSetKernelArg(kernel, index, cl.sizeof(cl.cl_mem), value)

    handles: dict[str, Any] = {
        "context": queue.context.handle,
        "queue": queue.handle,
        "kernel": kernel,
        "ones": ones.buffer.handle,
        "event": event.handle,
    }
    table = cl.FunctionTable(queue.handle, COMMANDS.split())
    names = handles | {f"c_{name}": int(handle) for name, handle in handles.items()}
    names |= {"cl": cl, "c": table, "ffi": table.ffi, "NULL": table.ffi.NULL, "out": cl.Ref()}
    names |= {"host": host, "scale": np.float32(1), "sizes": [1]}
    names |= {"waits": [event.handle] * 2, "c_waits": [event.int_ptr] * 2}
    names |= {"pointer_size": cl.sizeof(cl.cl_mem)}

    for work, statements in CASES.items():
        timers = [Timer(statement, globals=names) for statement in statements]
        times = best_of(REPEATS, [partial(timer.timeit, CALLS) for timer in timers])
        for statement in statements:
            exec(statement, names)
            confirm(names.pop("code") == cl.CL_SUCCESS, f"{work} failed")
        ours, bare = (1e9 * time / CALLS for time in times)
        yield Row(f"clraw's {work}", ours, bare, "ns", "bare cffi", 2)
    cl.clReleaseKernel(kernel)
    launches = 4 * ((REPEATS + 1) * CALLS + 1)
    confirm(total.numpy()[0] == launches, "some launches did not reach the driver")
