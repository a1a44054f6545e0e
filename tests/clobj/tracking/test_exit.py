"""Exits while a driver is still at work. Each runs in a child, as it could hang or crash."""

import platform
import textwrap

import pytest

from clobj._base.wrapper import unwrap

from ...drivers import IS_WINDOWS, cannot_run, needs_fork, not_on_windows, run

# Whatever a script has yet to write when it ends: through Python, an exit handler and C.
START = """
    import atexit, ctypes, gc, os, signal, sys, threading, time
    late = []
    atexit.register(lambda: [print("handler"), *(each() for each in late)])
    import clobj, clraw as cl
    clobj._tracking.exit.GRACE_S = 0.05
    file = open(sys.argv[1], "w")
    libc = ctypes.CDLL("ucrtbase" if os.name == "nt" else None)
    queue = clobj.Queue()
    data = clobj.zeros(queue, 1, "i4")

    def in_daemon(function, *arguments):
        late.append(file.close)  # Python never frees the globals of a daemon thread's function
        threading.Thread(target=function, args=arguments, daemon=True).start()

    def endless():
        source = "kernel void k(volatile global int *a) { while (!a[0]); }"
        event = clobj.Program(queue.context, source).build().k(queue, 1, data)
        queue.flush()
        return event

    def block_on(event):
        cl.clWaitForEvents(1, [event.handle])

    def build_for_ever(built):
        while True:
            source = "kernel void k(global float *a) { *a = sin(*a); } // " + os.urandom(8).hex()
            clobj.Program(queue.context, source).build()
            built.set()

    def keep_building():
        built = threading.Event()
        for _ in range(3):
            in_daemon(build_for_ever, built)
        built.wait()
"""
END = """
    file.write("file")
    libc.fopen.restype = ctypes.c_void_p
    libc.fputs(b"stream", ctypes.c_void_p(libc.fopen(os.fsencode(sys.argv[1] + ".c"), b"w")))
    sys.exit(3)
"""
AT_WORK = {
    "an endless kernel": "endless()",
    "a thread that waits for one": "gc.disable(); in_daemon(block_on, endless()); time.sleep(0.1)",
    "one launched by a later exit handler": "late.append(endless)",
    "daemon threads that build": "keep_building()",
}


@pytest.fixture(autouse=True)
def _needs_glibc_or_windows(device):
    if platform.libc_ver()[0] != "glibc" and not IS_WINDOWS:
        cannot_run("only glibc lets a driver's exit handlers be skipped")


def run_script(path, *pieces):
    return run("-c", "\n".join(map(textwrap.dedent, (START, *pieces))), path, timeout=60)


@pytest.mark.parametrize("code", AT_WORK.values(), ids=AT_WORK)
def test_an_exit_keeps_its_status_and_its_files(context, tmp_path, code):
    if "block_on" in code and unwrap(context).quirks.serial:
        cannot_run("the driver cannot be called from two threads")
    result = run_script(tmp_path / "out", code, END)
    assert (result.returncode, result.stdout) == (3, "handler\n"), result.stderr
    assert (tmp_path / "out").read_text() == "file"
    assert (tmp_path / "out.c").read_text() == "stream"


@not_on_windows("there clobj skips no handlers, and this one is glibc's")
def test_an_ordinary_exit_runs_the_handlers_of_c_libraries(tmp_path):
    code = """
        libc.strdup.restype = ctypes.c_void_p
        libc["__cxa_atexit"](libc.puts, ctypes.c_void_p(libc.strdup(b"C")), None)
        clobj._tracking.exit.GRACE_S = 30  # for the fill, on a busy machine
        gc.disable()
        mapped = queue.map(data.copy())
        data[...] = 1
        in_daemon(block_on, clobj.UserEvent(queue.context))
    """
    result = run_script(tmp_path / "out", code, END)
    assert (result.returncode, result.stdout) == (3, "handler\nC\n"), result.stderr


@needs_fork
def test_a_child_that_was_forked_during_launches_exits(tmp_path):
    code = """
        add = clobj.Program(queue.context, "kernel void k(global int *a) { *a += 1; }").build().k
        launched = threading.Event()

        def launch_for_ever():
            while True:
                for _ in range(50):
                    add(queue, 1, data)
                launched.set()
                queue.finish()

        in_daemon(launch_for_ever)
        for _ in range(5):
            launched.clear()
            launched.wait()
            if (child := os.fork()) == 0:
                signal.alarm(10)
                sys.exit(4)
            assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 4
    """
    result = run_script(tmp_path / "out", code, END)
    assert (result.returncode, result.stdout) == (3, "handler\n" * 6), result.stderr
