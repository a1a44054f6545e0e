"""The count of references, and CLRAW_LEAKS."""

import re
import textwrap

import pytest

import clobj
import clraw as cl
from clraw.generated.signatures import SIGNATURES
from clraw.testing import _count_handles, fail

from ..drivers import needs_fork, run
from .standin import COMMANDS, MADE, PRELUDE, REAL_PRELUDE, having, valid_call

CONTEXT = cl.cl_context(0x20)


@pytest.fixture
def ledger():
    with _count_handles() as counting:
        yield counting


def report_of(tmp_path, *pieces):
    program = tmp_path / "program.py"
    program.write_text("\n".join(map(textwrap.dedent, pieces)))
    result = run(program, env={"CLRAW_LEAKS": 1})
    assert result.returncode == 0, result.stderr
    return result.stderr


def test_whatever_a_command_makes_is_counted_until_it_is_given_back(driver):
    makers = [name for name in COMMANDS if re.match("cl(Create|Clone|Link|Remap)|.*Alloc", name)]
    makers = [name for name in makers if SIGNATURES[name].result != "cl_int"]
    releases = {
        SIGNATURES[name].parameters[0].c_type: getattr(cl, name)
        for name in COMMANDS
        if name.startswith("clRelease")
    }
    assert len(makers) > 50
    for command in makers:
        with _count_handles() as ledger:
            made = getattr(cl, command)(**valid_call(command))
            kind = "allocation" if isinstance(made, int) else type(made).__name__
            assert ledger.live() == {kind: 1}, command
            cl.clSVMFree(CONTEXT, made) if kind == "allocation" else releases[kind](made)
            assert ledger.live() == {}, command


@pytest.mark.parametrize("command", [name for name in COMMANDS if "Free" in name])
def test_each_way_to_free_counts(driver, ledger, command):
    address, arguments = cl.clSVMAlloc(CONTEXT, 0, 64, 0), valid_call(command)
    if command in having("svm_pointers"):
        getattr(cl, command)(**arguments | {"svm_pointers": [8, address]})
        assert ledger.live() == {"allocation": 1}  # it is left to the callback
        arguments |= {"svm_pointers": [8, address], "pfn_free_func": None}
    else:
        arguments["ptr" if "ptr" in arguments else "svm_pointer"] = address
    getattr(cl, command)(**arguments)
    assert ledger.live() == {}


def test_retains_count_and_failed_calls_do_not(driver, ledger):
    event = cl.clCreateUserEvent(CONTEXT, None)
    cl.clRetainEvent(event)
    cl.clReleaseEvent(event)
    with fail("*", cl.CL_OUT_OF_RESOURCES):
        cl.clRetainEvent(event)
        cl.clReleaseEvent(event)
    driver.behaviour["clReleaseEvent"] = lambda event: cl.CL_OUT_OF_RESOURCES
    cl.clReleaseEvent(event)
    assert ledger.live() == {"cl_event": 1}
    driver.behaviour.clear()
    cl.clReleaseEvent(event)
    cl.clRetainDevice(cl.cl_device_id(MADE))
    assert ledger.live() == {}


def test_events_and_arrays_of_new_handles_count(real, ledger):
    source = "kernel void a() {} kernel void b() {}"
    program = cl.clCreateProgramWithSource(real.context, 1, [source], None, None)
    cl.clBuildProgram(program, 0, None, None, None, None)
    kernels, event = [None] * 5, cl.Ref()
    assert cl.clCreateKernelsInProgram(program, 5, kernels, None) == cl.CL_SUCCESS
    cl.clEnqueueMarkerWithWaitList(real.queue, 0, None, event)
    cl.clFinish(real.queue)
    assert ledger.live() == {"cl_program": 1, "cl_kernel": 2, "cl_event": 1}
    cl.clReleaseEvent(event.value)
    cl.clReleaseKernel(kernels[0])
    cl.clReleaseKernel(kernels[1])
    cl.clReleaseProgram(program)
    assert ledger.live() == {}


def test_the_count_includes_clobjs_objects(context, ledger):
    with clobj.Buffer(context, 64):
        assert ledger.live() == {"cl_mem": 1}
    assert ledger.live() == {}


def test_the_report_gives_the_line_that_made_each_leak(device, tmp_path):
    code = """
        def make():
            return cl.clCreateBuffer(context, 0, 64, None, None)
        buffers = [make() for _ in range(3)]
        cl.clReleaseMemObject(buffers[0])
        cl.clReleaseContext(context)
    """
    lines = report_of(tmp_path, REAL_PRELUDE, code).splitlines()
    assert re.fullmatch(r"clraw: 2 objects were never released by process \d+", lines[0])
    assert re.fullmatch(r"  2 cl_mem from clCreateBuffer \(0x\w+, 0x\w+\)", lines[1])
    assert lines[2:] == [
        f'    File "{tmp_path / "program.py"}", line 10, in make',
        "      return cl.clCreateBuffer(context, 0, 64, None, None)",
    ]


def test_what_is_released_as_python_ends_is_no_leak(device, tmp_path):
    early = """
        import atexit
        atexit.register(lambda: cl.clReleaseContext(context))
    """
    code = """
        class Owner:
            def __init__(self):
                self.event = cl.clCreateUserEvent(context, None)
            def __del__(self):
                cl.clSetUserEventStatus(self.event, cl.CL_COMPLETE)
                cl.clReleaseEvent(self.event)
        owner = Owner()
    """
    assert report_of(tmp_path, early, REAL_PRELUDE, code) == ""


def test_clobjs_objects_are_no_leak_but_a_retain_of_one_is(device, tmp_path):
    code = """
        import threading, time, clobj, clraw
        queue = clobj.Queue()
        x, buffer = clobj.zeros(queue, 8, "f"), clobj.Buffer(queue.context, 8)
        threading.Thread(target=lambda x: time.sleep(999), args=[x.copy()], daemon=True).start()
        x.numpy()
    """
    assert report_of(tmp_path, code) == ""
    report = report_of(tmp_path, code, "clraw.clRetainMemObject(buffer.handle)")
    assert "1 object was never released" in report
    assert "1 cl_mem from clRetainMemObject" in report


@needs_fork
def test_compiled_code_is_reported_and_a_forked_child_is_silent(tmp_path):
    code = """
        import os
        table = cl.FunctionTable(context, "clSVMAlloc")
        compiled(table, "clSVMAlloc")(0x20, 0, 64, 0)
        if os.fork():
            os.wait()
    """
    report = report_of(tmp_path, PRELUDE, code)
    assert report.count("1 allocation from clSVMAlloc (0xabc0)") == 1
    assert 'compiled(table, "clSVMAlloc")(0x20, 0, 64, 0)' in report
