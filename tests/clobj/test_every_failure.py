"""Each call of each example is made to fail in turn, and to be interrupted. See sweep.py."""

import ctypes.util
import json

import numpy as np
import pytest

import clobj
import clraw as cl
from clobj._base.wrapper import unwrap

from ..drivers import ROOT, needs_package, output_of, registering, run, selecting
from .support import CHILD, build

# Other libraries decide what an error becomes, or keep handles of their own.
OF_OTHER_LIBRARIES = {"dask_arrays", "opengl_picture", "reikna_fft", "scikit_learn_pipeline"}
LEFT_OUT = OF_OTHER_LIBRARIES | {"pytorch_external_memory"}  # which needs a GPU
EXAMPLES = sorted({path.stem for path in (ROOT / "examples").glob("*.py")} - LEFT_OUT)
LONG = ("compile_and_link", "conjugate_gradients", "dask_cluster", "heat_equation", "sub_devices")


def swept(example, ways, env):
    result = run("-m", "tests.clobj.sweep", f"examples/{example}.py", *ways, env=env, timeout=900)
    assert result.returncode == 0, result.stderr
    runs = json.loads(result.stdout.splitlines()[-1])
    print({way: count for way, (count, _) in runs.items()})
    assert min(count for count, _ in runs.values()) > 10
    return [f"{way}, {problem}" for way, (_, problems) in runs.items() for problem in problems]


@pytest.mark.parametrize("example", EXAMPLES)
def test_an_example_survives_every_failure(example, tmp_path):
    env = selecting("embedded")
    if example == "clblast_gemm":
        if not ctypes.util.find_library("clblast"):
            needs_package("CLBlast", "libclblast1")
        env = registering(tmp_path, "embedded")
    assert swept(example, ["invalid", "Ctrl-C after"] * (example in LONG), env) == []


@pytest.mark.parametrize("example", ["saxpy_clobj", "streaming"])
def test_and_with_no_accelerator(example):
    env = selecting("embedded") | {"CLOBJ_SPEEDUPS": "0"}
    assert swept(example, ["out of memory", "Ctrl-C after"], env) == []


@pytest.mark.parametrize("times", [1, None])
def test_a_status_query_that_fails_does_not_free_what_the_command_uses(queue, times, monkeypatch):
    monkeypatch.setattr("clobj._tracking.command.never_freed", never_freed := [])
    array, gate = clobj.array(queue, np.arange(4)), clobj.UserEvent(queue.context)
    host = np.zeros(4, array.dtype)
    command = unwrap(queue.read(array, host, blocking=False, wait_for=gate))
    with cl.testing.fail("clGetEventInfo", cl.CL_OUT_OF_HOST_MEMORY, times=times):
        status = command.poll()
    holds = command.holds if times else never_freed[-1]
    gate.complete()
    assert status > 0 if times else status == cl.CL_OUT_OF_HOST_MEMORY
    assert holds[0] is host
    unwrap(queue.marker()).flush()
    cl.clWaitForEvents(1, [command.handle])
    assert host.tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize(
    "command", ["clCreateBuffer", "clEnqueueFillBuffer", "clEnqueueNDRangeKernel"]
)
def test_a_program_goes_on_after_the_device_is_out_of_memory(device, command):
    queue = clobj.Queue(clobj.Context(device))
    kernel = build(queue.context, "kernel void k(global int *a) { a[0]++; }").k

    def work(size):
        array = clobj.zeros(queue, size, "i4")
        kernel(queue, 1, array)
        return int(array[0])

    assert work(1) == 1  # which leaves something in the pool to be freed
    with cl.testing.fail(command, cl.CL_MEM_OBJECT_ALLOCATION_FAILURE, times=1) as fault:
        assert work(2) == 1
    with (
        cl.testing.fail(command, cl.CL_MEM_OBJECT_ALLOCATION_FAILURE),
        pytest.raises(clobj.CLError, match="the device is out of memory; release what is not"),
    ):
        work(3)
    assert (fault.failed, work(3)) == (1, 1)


def test_a_traceback_through_a_call_can_be_collected(device):
    """Python 3.11 crashes on collecting a memoryview together with a pointer into it."""
    code = """
        buffer = clobj.Buffer(context, 4)
        for when in ("before", "after"):
            try:
                with cl.testing._raise(KeyError, "clEnqueueReadBuffer", when=when):
                    place = (buffer.handle, True, 0, 4, bytearray(4))
                    cl.clEnqueueReadBuffer(queue.handle, *place, 0, None, None)
            except KeyError as error:
                error.cycle = error
                print(when)
            gc.collect()
    """
    assert output_of(CHILD, code).split() == ["before", "after"]
