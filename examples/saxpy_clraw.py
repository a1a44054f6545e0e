"""y += a * x, call for call as in C. It needs neither clobj nor NumPy."""

import sys
from array import array
from typing import Any

import clraw as cl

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
            if cl.clGetDeviceIDs(platform, device_type, 1, devices, None) == cl.CL_SUCCESS:
                device: cl.cl_device_id = devices[0]
                return device
    sys.exit("no OpenCL device")


device = first_device()
name, error = cl.Ref(), cl.Ref()
check(cl.clGetDeviceInfo(device, cl.CL_DEVICE_NAME, 1024, name, None))

context = cl.clCreateContext(None, 1, [device], None, None, error)
check(error.value)
queue = cl.clCreateCommandQueue(context, device, 0, error)
check(error.value)
program = cl.clCreateProgramWithSource(context, 1, [SOURCE], None, error)
check(error.value)
check(cl.clBuildProgram(program, 1, [device], None, None, None))
kernel = cl.clCreateKernel(program, "saxpy", error)
check(error.value)

x, y = array("f", range(SIZE)), array("f", [1] * SIZE)
nbytes = SIZE * cl.sizeof(cl.cl_float)
flags = cl.CL_MEM_READ_WRITE | cl.CL_MEM_COPY_HOST_PTR
x_buffer = cl.clCreateBuffer(context, flags, nbytes, x, error)
check(error.value)
y_buffer = cl.clCreateBuffer(context, flags, nbytes, y, error)
check(error.value)

check(cl.clSetKernelArg(kernel, 0, cl.sizeof(cl.cl_float), cl.cl_float(2)))
check(cl.clSetKernelArg(kernel, 1, cl.sizeof(cl.cl_mem), x_buffer))
check(cl.clSetKernelArg(kernel, 2, cl.sizeof(cl.cl_mem), y_buffer))
launched = cl.Ref()
check(cl.clEnqueueNDRangeKernel(queue, kernel, 1, None, [SIZE], None, 0, None, launched))
check(cl.clEnqueueReadBuffer(queue, y_buffer, cl.CL_TRUE, 0, nbytes, y, 1, [launched.value], None))

check(cl.clReleaseEvent(launched.value))
check(cl.clReleaseMemObject(x_buffer))
check(cl.clReleaseMemObject(y_buffer))
check(cl.clReleaseKernel(kernel))
check(cl.clReleaseProgram(program))
check(cl.clReleaseCommandQueue(queue))
check(cl.clReleaseContext(context))

if list(y) != [2 * i + 1 for i in range(SIZE)]:
    sys.exit("saxpy is wrong")
print(f"saxpy is right on {name.value.strip()}")
