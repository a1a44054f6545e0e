"""CLRAW_TRACE and CLRAW_WATCHDOG."""

import os
import re
import signal
import subprocess
import sys
import textwrap
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import clraw as cl
from clraw._runtime import hooks
from clraw._runtime.c import NULL, ffi
from clraw._runtime.diagnostics.calls import observing
from clraw._runtime.diagnostics.output import tell, thread_name
from clraw._runtime.diagnostics.trace import Trace
from clraw.generated.signatures import SIGNATURES

from ..drivers import IS_WINDOWS, ROOT, cannot_run, needs_fork, output_of, run, skip_under_wine
from .standin import COMMANDS, PRELUDE, REAL_PRELUDE, compiled, parameters, valid_call

PREFIX = re.compile(r"\d\d:\d\d:\d\d\.\d{6} \[\d+/\d+ [^]]+\] +")
QUEUE, CONTEXT, KERNEL = cl.cl_command_queue(0x10), cl.cl_context(0x20), cl.cl_kernel(0x30)


def texts(trace):
    lines = trace.splitlines()
    assert all(PREFIX.match(line) for line in lines), trace
    return [re.sub(r" in \d+\.\d{3} ms$", " in T", PREFIX.sub("", line, 1)) for line in lines]


@pytest.fixture
def traced(tmp_path, monkeypatch):
    """A function that gives the lines written since it was last called."""
    path = tmp_path / "trace"
    with (
        path.open("ab") as writer,
        path.open(encoding="utf-8") as reader,
        observing(Trace(writer.fileno(), "trace")) as trace,
    ):
        monkeypatch.setattr(hooks, "write_trace", trace.write)
        yield lambda: texts(reader.read())


def test_every_command_is_traced_with_every_parameter(driver, traced):
    for command in COMMANDS:
        getattr(cl, command)(**valid_call(command))
        start, end = [line for line in traced() if re.match(rf"{command}\b", line)]
        assert re.fullmatch(
            rf"{command}\({', '.join(f'{p}=.+' for p in parameters(command))}\)", start
        )
        assert re.fullmatch(rf"{command} -> .+ in T", end)
        assert not re.search("=<(list|bytes|_?[A-Z_]|unreadable)", start + end), start + end


@pytest.mark.parametrize("control", ["\x1b", "\0", "\b", "\x7f", "\x9b", "\u202e", "\udc80"])
def test_control_characters_are_written_as_escapes(traced, tmp_path, capfd, monkeypatch, control):
    monkeypatch.setattr(threading.current_thread(), "name", f"é{control}[2J")
    shown = f"é{repr(control)[1:-1]}[2J"
    hooks.note(f"loading /a{control}b")
    assert (tmp_path / "trace").read_text("utf-8").endswith(f"{shown}] loading /a{shown[1:-3]}b\n")
    tell(f"{thread_name(threading.get_ident())}\n  next")
    assert capfd.readouterr().err == f"clraw: {shown}\n  next\n"


CASES = [
    (
        "clCreateBuffer",
        {"flags": 0x24 | 1 << 62},
        "flags=CL_MEM_READ_ONLY|CL_MEM_COPY_HOST_PTR|0x4",
    ),
    ("clCreateBuffer", {}, "-> cl_mem(0xabc0), CL_SUCCESS in T"),
    ("clGetDeviceIDs", {}, "device_type=CL_DEVICE_TYPE_ALL"),
    ("clGetDeviceInfo", {"param_name": 0x4000}, "=CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV"),
    ("clGetDeviceInfo", {"param_name": 0x7777}, "param_name=0x7777"),
    ("clEnqueueReadBuffer", {"blocking_read": True}, "blocking_read=CL_TRUE, offset=0, size=64"),
    ("clSetUserEventStatus", {"execution_status": -5}, "execution_status=CL_OUT_OF_RESOURCES"),
    ("clSetEventCallback", {"command_exec_callback_type": 1}, "_type=CL_RUNNING"),
    ("clWaitForEvents", {}, "event_list=[cl_event(0x2000), cl_event(0x2008)]"),
    (
        "clWaitForEvents",
        {"num_events": 900, "event_list": [cl.cl_event(8)] * 900},
        "cl_event(0x8), ... 900 in all]",
    ),
    ("clEnqueueCopyImage", {}, "dst_origin=[0, 0, 0], region=[2, 2, 2]"),
    ("clBuildProgram", {"options": "-DA\n-DB\u2028"}, r"options='-DA\n-DB\u2028'"),
    ("clCreateProgramWithSource", {"lengths": [2, 0]}, "strings=['ab', 'efgh']"),
    ("clCreateProgramWithSource", {"strings": ["\n" * 999] * 2, "lengths": None}, r"\n'..., '\n"),
    ("clSetKernelArg", {"arg_value": np.float32(2)}, "arg_value=&0x40000000"),
    ("clSetKernelArg", {"arg_size": 8, "arg_value": cl.cl_mem(0xF00)}, "arg_value=&0xf00"),
    ("clSetKernelArg", {"arg_size": 6, "arg_value": b"abcdef"}, "arg_value=<61626364 6566>"),
    ("clCreateImage", {}, "={image_channel_order=CL_RGBA, image_channel_data_type=CL_FLOAT}"),
    ("clCreateSubBuffer", {}, "=CL_BUFFER_CREATE_TYPE_REGION, buffer_create_info={size=64}"),
    (
        "clCreateContext",
        {"properties": [cl.CL_CONTEXT_PLATFORM, 0x40, 0]},
        "properties=[CL_CONTEXT_PLATFORM, cl_platform_id(0x40), 0]",
    ),
    (
        "clCreateCommandQueueWithProperties",
        {"properties": [cl.CL_QUEUE_PROPERTIES, 2, 0]},
        "[CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0]",
    ),
    (
        "clCreateSubDevices",
        {"properties": [cl.CL_DEVICE_PARTITION_BY_COUNTS, 1, 2, 0, 0]},
        "[CL_DEVICE_PARTITION_BY_COUNTS, 1, 2, 0, 0]",
    ),
]


@pytest.mark.parametrize(("command", "changes", "words"), CASES)
def test_values_appear_by_name(driver, traced, command, changes, words):
    getattr(cl, command)(**valid_call(command) | changes)
    assert words in "\n".join(traced())


def test_outputs_errors_refusals_and_injections_appear(real, traced):
    event, status = cl.Ref(), cl.Ref()
    cl.clEnqueueMarkerWithWaitList(real.queue, 0, None, event)
    cl.clFinish(real.queue)
    cl.clGetEventInfo(event.value, cl.CL_EVENT_COMMAND_EXECUTION_STATUS, 4, status, None)
    cl.clGetEventInfo(event.value, 0x7777, 4, status, None)
    cl.clReleaseEvent(event.value)
    cl.clFlush(None)
    with cl.testing.fail("clFlush", cl.CL_OUT_OF_RESOURCES):
        cl.clFlush(real.queue)
    assert {
        f"clEnqueueMarkerWithWaitList -> CL_SUCCESS, event={event.value} in T",
        "clGetEventInfo -> CL_SUCCESS, param_value=CL_COMPLETE in T",
        "clGetEventInfo -> CL_INVALID_VALUE in T",
        "refused clFlush: command_queue is None (CL_INVALID_COMMAND_QUEUE)",
        "clFlush -> CL_OUT_OF_RESOURCES, injected by clraw.testing.fail",
    } <= set(traced())


@pytest.mark.parametrize("count", [1, 2**31 - 1])
def test_no_pointer_or_count_makes_the_trace_crash(driver, traced, count):
    for command in COMMANDS:
        driver.behaviour[command] = lambda *arguments: None
        function_type = ffi.typeof(f"{command}_fn")
        if function_type.result.kind != "void":
            driver.behaviour[command] = lambda *_, to=function_type.result: ffi.cast(to, 0)
        arguments = [
            ffi.cast(kind, count if kind.kind == "primitive" else 8 * (p.form != "errcode"))
            for kind, p in zip(function_type.args, SIGNATURES[command].parameters, strict=True)
        ]
        compiled(cl.FunctionTable(QUEUE, command), command)(*arguments)
    lines = traced()
    assert len(lines) == 2 * len(COMMANDS)
    assert sum("event_wait_list=<unreadable 0x8>" in line for line in lines) > 50


def test_a_table_takes_bytes_and_lists_for_pointers(driver, traced):
    table = cl.FunctionTable(KERNEL, ["clSetKernelArg", "clWaitForEvents"])
    table.clSetKernelArg(0x30, 1, 4, cl.cl_int(255))
    table.clWaitForEvents(2, [8])
    table.clWaitForEvents(1, NULL)
    assert traced()[::2] == [
        "clSetKernelArg(kernel=cl_kernel(0x30), arg_index=1, arg_size=4, arg_value=&0xff)",
        "clWaitForEvents(num_events=2, event_list=[cl_event(0x8), ... 2 in all])",
        "clWaitForEvents(num_events=1, event_list=NULL)",
    ]


def test_a_killed_wait_is_the_last_line_and_the_watchdog_gives_its_stack(device, tmp_path):
    code = """
        def wait_for_ever():
            cl.clWaitForEvents(1, [cl.clCreateUserEvent(context, None)])
        wait_for_ever()
    """
    program, trace, errors = (tmp_path / name for name in ("hang.py", "trace", "errors"))
    program.write_text(textwrap.dedent(REAL_PRELUDE) + textwrap.dedent(code))
    path = os.pathsep.join([str(ROOT), *sys.path])  # which may be the only way to cffi
    env = {"PYTHONPATH": path, "CLRAW_TRACE": str(trace), "CLRAW_WATCHDOG": "0.2"}
    with errors.open("w") as stderr:
        child = subprocess.Popen([sys.executable, program], env=os.environ | env, stderr=stderr)
    try:
        deadline = time.monotonic() + 60
        # On a busy machine, the report may come before the call's line in the trace.
        while not ("in clWaitFor" in errors.read_text() and "clWaitFor" in trace.read_text()):
            assert child.poll() is None, errors.read_text()
            assert time.monotonic() < deadline, errors.read_text() + trace.read_text()
            time.sleep(0.05)
    finally:
        child.kill()
        child.wait()
    call = texts(trace.read_text())[-1]
    assert re.fullmatch(r"clWaitForEvents\(num_events=1, event_list=\[cl_event\(0x\w+\)\]\)", call)
    report = errors.read_text().partition("clraw: clWaitForEvents has been in the driver for")[2]
    process = re.search(r"\[(\d+)/", trace.read_text())[1]  # on Windows, a child of the child
    assert f"on the thread MainThread of process {process}\n  {call}\n" in report
    assert f'File "{program}", line 9, in wait_for_ever' in report


def test_the_call_in_which_a_driver_aborts_is_the_last_line():
    code = """
        import ctypes, os
        if os.name != "nt":
            import resource
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        libc = ctypes.CDLL("ucrtbase" if os.name == "nt" else None)
        abort = ctypes.cast(libc.abort, ctypes.c_void_p).value
        driver.functions["clFinish"] = ffi.cast("clFinish_fn", abort)
        compiled(cl.FunctionTable(queue, "clFinish"), "clFinish")(0x10)
    """
    result = run("-c", textwrap.dedent(PRELUDE) + textwrap.dedent(code), env={"CLRAW_TRACE": 1})
    assert result.returncode in ((3, 0xC0000409) if IS_WINDOWS else (-signal.SIGABRT,))
    assert texts(result.stderr) == ["clFinish(command_queue=cl_command_queue(0x10))"]


@needs_fork
@pytest.mark.parametrize("to_file", [True, False], ids=["file", "pipe"])
def test_lines_of_threads_and_processes_do_not_mix(tmp_path, to_file):
    code = """
        import os, threading
        child = os.fork()
        def work():
            for _ in range(25):
                cl.clCreateProgramWithSource(context, 16, ["\\0", *["é\\n" * 99] * 15], None, None)
        threads = [threading.Thread(target=work, name=f"a\\nb{n}") for n in range(4)]
        [thread.start() for thread in threads]
        [thread.join() for thread in threads]
        if child:
            os.wait()
    """
    path = tmp_path / "trace"
    source = textwrap.dedent(PRELUDE) + textwrap.dedent(code)
    result = run("-c", source, env={"CLRAW_TRACE": path if to_file else 1})
    trace = path.read_text() if to_file else result.stderr
    lines = texts(trace)
    assert len(lines) == 400
    assert all(line.count("clCreateProgramWithSource") == 1 for line in lines)
    assert len(set(re.findall(r"\[\d+/\d+ a b\d\]", trace))) == 8
    assert max(map(len, trace.encode().splitlines())) < 4096


def test_processes_that_share_a_file_lose_no_line(tmp_path):
    skip_under_wine("does not append in one step, even for a handle that may only append")
    code = f"""
        import os, time
        cl.clFinish(queue)
        open(os.path.join({str(tmp_path)!r}, str(os.getpid())), "w").close()
        while len(os.listdir({str(tmp_path)!r})) < 3:  # the trace, and a file of each
            time.sleep(0.001)
        for _ in range(4999):
            cl.clFinish(queue)
    """
    env = {"CLRAW_TRACE": tmp_path / "trace"}
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda _: output_of(PRELUDE, code, env=env), range(2)))
    assert len(texts((tmp_path / "trace").read_text())) == 2 * 2 * 5000


def test_loading_and_finalizers_at_exit_are_traced(device):
    code = """
        class Owner:
            def __del__(self):
                cl.clReleaseContext(context)
        owner = Owner()
    """
    source = textwrap.dedent(REAL_PRELUDE) + textwrap.dedent(code)
    lines = texts(run("-c", source, env={"CLRAW_TRACE": 1}).stderr)
    assert lines[0].startswith("loading ")
    assert lines[1].startswith("clGetPlatformIDs(")
    assert lines[-1] == "clReleaseContext -> CL_SUCCESS in T"


@needs_fork
def test_the_watchdog_reports_a_slow_call_once_and_then_its_end():
    code = """
        import os, time
        def slow(queue):
            while "in the driver" not in os.pread(2, 9999, 0).decode():
                time.sleep(0.01)
            time.sleep(0.5)
            return 0
        driver.behaviour["clFinish"] = slow
        if not os.fork():
            compiled(cl.FunctionTable(queue, "clFinish"), "clFinish")(0x10)
            os._exit(0)
        os.wait()
        print(os.pread(2, 9999, 0).decode())
    """
    to_file = """
        import os, tempfile
        errors = tempfile.TemporaryFile()
        os.dup2(errors.fileno(), 2)
    """
    report = output_of(to_file, PRELUDE, code, env={"CLRAW_WATCHDOG": 0.2})
    assert report.count("clFinish has been in the driver") == 1
    assert "clraw: the slow call has ended: clFinish -> CL_SUCCESS" in report.splitlines()[-1]


def start_with(variables):
    code = """
        import sys, clraw as cl
        cl.clGetPlatformIDs(0, None, cl.Ref()), cl.clFinish(None)
        print(any("diagnostics" in name or "signatures" in name for name in sys.modules))
    """
    result = run("-c", textwrap.dedent(code), env={"CLRAW_LIBRARY": "/absent.so"} | variables)
    assert result.returncode == 0, result.stderr
    return result


@pytest.mark.parametrize("value", [None, "", "0"])
def test_nothing_is_imported_or_written_when_off(value):
    result = start_with(dict.fromkeys(hooks.VARIABLES, value))
    assert (result.stdout, result.stderr) == ("False\n", "")


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        (
            "CLRAW_TRACE",
            "/absent/trace",
            "cannot be written" if IS_WINDOWS else "No such file or directory",
        ),
        ("CLRAW_TRACE", "/", "it cannot be written"),
        ("CLRAW_TRACE", "yes", "use 1 for standard error"),
        ("CLRAW_TRACE", "2", "use 1 for standard error"),
        ("CLRAW_WATCHDOG", "5s", "a number of seconds"),
        ("CLRAW_WATCHDOG", "-1", "a number of seconds"),
        ("CLRAW_WATCHDOG", "nan", "a number of seconds"),
        ("CLRAW_LEAKS", "true", "use 1"),
    ],
)
def test_a_bad_value_is_reported_once_and_the_program_goes_on(name, value, words):
    (message,) = start_with({name: value}).stderr.splitlines()
    assert message.startswith(f"clraw: ignoring {name}={value!r}: ")
    assert words in message


def test_a_full_disk_ends_the_trace_but_not_the_program():
    if IS_WINDOWS or not Path("/dev/full").exists():
        cannot_run("this system has no /dev/full")
    (message,) = start_with({"CLRAW_TRACE": "/dev/full"}).stderr.splitlines()
    assert "CLRAW_TRACE: cannot write to /dev/full: No space left on device" in message
