"""y += a * x, call for call as in C. It needs neither clobj nor NumPy."""

import sys
from array import array
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, TypeVar

import clraw as cl

H = TypeVar("H")
SIZE = 1024
SOURCE = """
kernel void saxpy(float a, global const float *x, global float *y) {
    size_t i = get_global_id(0);
    y[i] += a * x[i];
}"""


def check(code: int) -> None:
    if code != cl.CL_SUCCESS:
        sys.exit(cl.last_refusal() or cl.error_name(code))


def first_device() -> cl.cl_device_id:
    """The first GPU, else the first device of any type."""
    count = cl.Ref()
    check(cl.clGetPlatformIDs(0, None, count))
    platforms: list[Any] = [None] * count.value
    check(cl.clGetPlatformIDs(count.value, platforms, None))
    for device_type in (cl.CL_DEVICE_TYPE_GPU, cl.CL_DEVICE_TYPE_ALL):
        for platform in platforms:
            devices: list[Any] = [None]
            code = cl.clGetDeviceIDs(platform, device_type, 1, devices, None)
            if code != cl.CL_DEVICE_NOT_FOUND:
                check(code)
                device: cl.cl_device_id = devices[0]
                return device
    sys.exit("no OpenCL device")


def owned(handle: H, release: Callable[[H], int]) -> H:
    """Check the call that made `handle`, and have it released however the program ends."""
    check(error.value)
    cleanup.callback(lambda: check(release(handle)))
    return handle


device = first_device()
name, error, launched = cl.Ref(), cl.Ref(), cl.Ref()
check(cl.clGetDeviceInfo(device, cl.CL_DEVICE_NAME, 1024, name, None))
x, y = array("f", range(SIZE)), array("f", [1] * SIZE)
nbytes = SIZE * cl.sizeof(cl.cl_float)

with ExitStack() as cleanup:
    context = owned(cl.clCreateContext(None, 1, [device], None, None, error), cl.clReleaseContext)
    queue = owned(cl.clCreateCommandQueue(context, device, 0, error), cl.clReleaseCommandQueue)
    program = cl.clCreateProgramWithSource(context, 1, [SOURCE], None, error)
    owned(program, cl.clReleaseProgram)
    check(cl.clBuildProgram(program, 1, [device], None, None, None))
    kernel = owned(cl.clCreateKernel(program, "saxpy", error), cl.clReleaseKernel)

    flags = cl.CL_MEM_READ_WRITE | cl.CL_MEM_COPY_HOST_PTR
    x_buffer = owned(cl.clCreateBuffer(context, flags, nbytes, x, error), cl.clReleaseMemObject)
    y_buffer = owned(cl.clCreateBuffer(context, flags, nbytes, y, error), cl.clReleaseMemObject)

    check(cl.clSetKernelArg(kernel, 0, cl.sizeof(cl.cl_float), cl.cl_float(2)))
    check(cl.clSetKernelArg(kernel, 1, cl.sizeof(cl.cl_mem), x_buffer))
    check(cl.clSetKernelArg(kernel, 2, cl.sizeof(cl.cl_mem), y_buffer))
    cleanup.callback(lambda: launched.value and cl.clReleaseEvent(launched.value))
    check(cl.clEnqueueNDRangeKernel(queue, kernel, 1, None, [SIZE], None, 0, None, launched))
    waits = [launched.value]
    check(cl.clEnqueueReadBuffer(queue, y_buffer, cl.CL_TRUE, 0, nbytes, y, 1, waits, None))

if list(y) != [2 * i + 1 for i in range(SIZE)]:
    sys.exit("saxpy is wrong")
print(f"saxpy is right on {name.value.strip()}")
