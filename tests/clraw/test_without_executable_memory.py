"""A process in which no memory may be both writable and executable."""

import ctypes
import sys

import pytest

from ..drivers import cannot_run, output_of, registering, selecting
from .test_loading import HIDE_EMBEDDED, HIDE_LOADER

PR_SET_MDWE, PR_GET_MDWE = 65, 66
FORBID = f"import ctypes; assert ctypes.CDLL(None).prctl({PR_SET_MDWE}, 1, 0, 0, 0) == 0"
# Without files, libffi cannot map a page twice either.
FORBID_FILES = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))"


@pytest.fixture(autouse=True)
def can_forbid():
    if sys.platform != "linux" or ctypes.CDLL(None).prctl(PR_GET_MDWE, 0, 0, 0, 0) < 0:
        cannot_run("PR_SET_MDWE needs Linux 6.3")


def test_kernels_callbacks_and_diagnostics_work():
    code = """
        import numpy as np, clobj, clraw as cl
        from queue import SimpleQueue
        queue, heard, calls = clobj.Queue(), set(), SimpleQueue()
        source = "kernel void k(global int* a) { a[get_global_id(0)] += 1; }"
        program = clobj.link(queue.context, [clobj.Program(queue.context, source).compile()])
        buffer = clobj.Buffer.wrap(queue.context, np.arange(3, dtype="i4"))
        result = np.empty(3, "i4")
        with cl.listen(lambda command, *_: heard.add(command)):
            for _ in range(3):
                program.k(queue, 3, buffer)
        cl.clEnqueueReadBuffer(queue.handle, buffer.handle, True, 0, 12, result, 0, None, None)
        print(result, "clEnqueueNDRangeKernel" in heard)

        event = cl.clCreateUserEvent(queue.context.handle, None)
        cl.clSetEventCallback(event, cl.CL_COMPLETE, lambda *given: calls.put(given), "mine")
        cl.clSetUserEventStatus(event, cl.CL_COMPLETE)
        print(calls.get(timeout=10) == (event, cl.CL_COMPLETE, "mine"))
    """
    assert output_of(FORBID, code, env=selecting("pocl")) == "[3 4 5] True\nTrue"


def test_intels_driver_which_would_crash_is_refused():
    code = """
        import clobj
        try:
            clobj.Queue()
        except clobj.CLError as error:
            print(error)
    """
    assert "must make memory executable" in output_of(FORBID, code, env=selecting("embedded"))


def test_callbacks_stop_at_the_exit_of_their_own_process_and_not_of_a_forked_child():
    code = """
        import os, sys, clraw as cl
        from clraw._runtime import callbacks
        typedef = "clSetEventCallback_pfn_notify"
        made = callbacks.Callback(typedef, print, "called", lambda c: c[:2], once=False)
        if not os.fork():
            sys.exit()
        os.wait()
        made.pointer(8, -5, made.key)
        callbacks.disarm_all()
        made.pointer(8, -6, made.key)
    """
    assert output_of(FORBID, code) == "8 -5 called"


def test_with_no_driver_the_error_is_the_usual_one(tmp_path):
    code = "import clobj; print(clobj.platforms())"
    assert output_of(FORBID, HIDE_LOADER, HIDE_EMBEDDED, code, env=registering(tmp_path)) == "[]"


def test_where_no_callback_can_be_made_a_queue_works_and_a_users_callback_gets_an_error():
    code = """
        import clobj, clraw as cl
        queue = clobj.Queue()
        print(clobj.zeros(queue, 2, "i4").numpy())
        event = cl.clCreateUserEvent(queue.context.handle, None)
        try:
            cl.clSetEventCallback(event, cl.CL_COMPLETE, print, None)
        except MemoryError as error:
            print(error)
    """
    zeros, *error = output_of(FORBID, FORBID_FILES, code, env=selecting("pocl")).splitlines()
    assert zeros == "[0 0]"
    if not error:
        cannot_run("this libffi needs no new executable memory")
    assert error[0].startswith("no callback can be made")
