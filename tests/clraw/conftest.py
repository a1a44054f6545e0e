from types import SimpleNamespace

import pytest

import clraw as cl
from clraw._runtime import library

from .standin import StandIn


@pytest.fixture
def driver(monkeypatch):
    """The stand-in, in the place of any real library."""
    standin = StandIn()
    monkeypatch.setattr(library, "_chosen", standin)
    return standin


@pytest.fixture
def real(device):
    """Handles on the real driver, and `make`, which creates more and releases them afterwards."""
    made = []
    releases = {
        cl.cl_context: cl.clReleaseContext,
        cl.cl_command_queue: cl.clReleaseCommandQueue,
        cl.cl_mem: cl.clReleaseMemObject,
        cl.cl_program: cl.clReleaseProgram,
        cl.cl_kernel: cl.clReleaseKernel,
        cl.cl_event: cl.clReleaseEvent,
    }

    def make(command, *arguments):
        code = cl.Ref()
        made.append(command(*arguments, code))
        assert code.value == cl.CL_SUCCESS, cl.last_refusal() or cl.error_name(code.value)
        return made[-1]

    context = make(cl.clCreateContext, None, 1, [device.handle], None, None)
    queue = make(cl.clCreateCommandQueue, context, device.handle, 0)
    yield SimpleNamespace(
        platform=device.platform.handle,
        device=device.handle,
        context=context,
        queue=queue,
        make=make,
    )
    assert cl.clFinish(queue) == cl.CL_SUCCESS
    for handle in reversed(made):
        assert releases[type(handle)](handle) == cl.CL_SUCCESS
