"""Exits, forks and signals. Each runs in a child with a time limit, as it could hang or crash."""

import signal

import pytest

from ...drivers import CTRL_C, needs_fork, output_of, run
from ..support import CHILD

GATED_COPY = """
    gate, buffer = clobj.UserEvent(context), clobj.Buffer(context, 2**20)
    event = queue.write(buffer, np.ones(2**20, "u1"), blocking=False, wait_for=gate)
"""
EXITS = {
    "behind an unset user event": GATED_COPY,
    "with that queue released": GATED_COPY + "    queue.release(); del event, gate; gc.collect()",
    "with callbacks that never come": GATED_COPY + "    event.add_callback(print)",
    "with a kernel running": "event, data = spin(0.3)",
    "with a read under way": "queue.read(spin(0.3)[1], np.empty(1, 'u4'), blocking=False)",
    "with memory mapped": "view = queue.map(clobj.Buffer(context, 64)).array",
    "with wrapped memory in use": "queue.fill(clobj.Buffer.wrap(context, np.ones(2**22)), 0)",
    "with a destructor callback": "b = clobj.Buffer(context, 4); b.add_destructor_callback(int)",
    "during a build": "clobj.Program(context, 'kernel void k(int a) {}').build(background=True)",
    "with objects in a cycle": "cycle = [clobj.zeros(queue, 4, 'f4')]; cycle.append(cycle)",
}


@pytest.mark.parametrize("code", EXITS.values(), ids=EXITS)
def test_exit_is_clean(device, code):
    assert output_of(CHILD, code, "print('end')", timeout=60) == "end"


def test_callbacks_of_pending_work_run_before_exit(device):
    code = "for n in range(3): spin(0.1)[0].add_callback(lambda event: print(event.status))"
    assert output_of(CHILD, code, timeout=60).split() == ["CL_COMPLETE"] * 3


def test_what_is_alive_at_exit_is_released_once(device):
    code = """
        def release(handle, release=cl.clReleaseMemObject, write=os.write):
            write(1, b"released ")
            return release(handle)
        cl.clReleaseMemObject = release
        buffer = clobj.Buffer(context, 4)
    """
    assert output_of(CHILD, code) == "released"


@needs_fork
def test_a_forked_child_gets_an_error_and_harms_nothing(device):
    code = """
        data = clobj.array(queue, [1, 2])
        if os.fork() == 0:
            for use in (data.numpy, clobj.Queue, clobj.devices, queue.finish, lambda: data.copy()):
                with pytest.raises(clobj.ForkError, match="spawn"):
                    use()
            data.buffer.release()
            print(queue, flush=True)
            os._exit(0)
        assert os.wait()[1] == 0
        print(data.numpy())
    """
    assert output_of(CHILD, code, timeout=60) == "<clobj.Queue of the parent process>\n[1 2]"


@needs_fork
def test_a_fork_before_first_use_is_fine(device):
    code = """
        import os, clobj
        if os.fork() == 0:
            print(clobj.array(clobj.Queue(), [1, 2]).numpy())
        else:
            assert os.wait()[1] == 0
    """
    assert output_of(code, timeout=60) == "[1 2]"


def test_errors_arrive_whole_from_a_pool_worker(device, tmp_path):
    (tmp_path / "pool.py").write_text("""
import multiprocessing, clobj

def fail(how):
    context = clobj.Queue().context
    if how == "build":
        clobj.Program(context, "nonsense").build()
    if how == "allocate":
        clobj.Buffer(context, 2**60)
    with clobj.Buffer(context, 4) as buffer:
        pass
    buffer.handle

if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        for how in ("build", "allocate", "use"):
            try:
                pool.apply(fail, [how])
            except clobj.BuildError as error:
                print("nonsense" in str(error), list(error.logs) == [clobj.default_device().name])
            except clobj.CLError as error:
                print(error.code, error.command, str(2**60) in str(error))
            except clobj.ReleasedError as error:
                print(error)
""")
    assert run(tmp_path / "pool.py").stdout.splitlines() == [
        "True True",
        "-61 clCreateBuffer True",
        "this Buffer has been released",
    ]


WAITS = ["event.wait()", "queue.finish()", "data.numpy()", "queue.map(data)", "clobj.wait([event])"]


@pytest.mark.parametrize("wait", [*WAITS, "clobj.array(queue, np.ones(2**24))"])
def test_ctrl_c_ends_a_wait_while_the_kernel_still_runs(device, wait):
    code = f"""
        event, data = spin(3)
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.1, ctrl_c).start()
            {wait}
        print(event.status > cl.CL_COMPLETE, flush=True)
        os._exit(0)
    """
    assert output_of(CTRL_C, CHILD, code, timeout=60, own_console=True) == "True"


def test_ctrl_c_ends_the_wait_for_a_build(device):
    code = """
        cl.clBuildProgram = lambda *_: threading.Event().wait()
        program = clobj.Program(context, "kernel void k(int a) {}").build(background=True)
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.1, ctrl_c).start()
            program.wait()
        print("ended", flush=True)
        os._exit(0)
    """
    assert output_of(CTRL_C, CHILD, code, env={"CLOBJ_CACHE": 0}, own_console=True) == "ended"


def test_a_timeout_ends_a_wait_and_the_queue_goes_on(device):
    code = """
        event, data = spin(1.5)
        for wait in (event.wait, queue.finish):
            with pytest.raises(TimeoutError, match="kernel spin is still pending"):
                wait(timeout=0.02)
        print(data.numpy().any(), event.status)
    """
    assert output_of(CHILD, code, timeout=60) == "True CL_COMPLETE"


def test_signal_handlers_survive_the_driver(device):
    names = ("SIGUSR1", "SIGUSR2", "SIGTERM", "SIGINT", "SIGBREAK")
    numbers = [getattr(signal, name).value for name in names if hasattr(signal, name)]
    before = f"""
        import signal
        seen = []
        for number in {numbers}:
            signal.signal(number, lambda number, frame: seen.append(number))
    """
    after = f"""
        spin(0.01)[0].wait()
        for number in 2 * {numbers}:
            signal.raise_signal(number)
        print(seen)
    """
    assert output_of(before, CHILD, after) == str(2 * numbers)


def test_letting_go_never_waits_for_a_running_kernel(device):
    code = """
        things = [clobj.zeros(queue, 2**20, "f4"), clobj.Context(), clobj.Queue(context)]
        things.append(clobj.Program(context, "kernel void k(int a) {}").build())
        event, data = spin(3)
        queue.flush()
        time.sleep(0.05)
        del things, data
        gc.collect()
        print(event.status > cl.CL_COMPLETE, flush=True)
        os._exit(0)
    """
    assert output_of(CHILD, code, timeout=60) == "True"


def test_a_context_is_released_after_a_transfer_behind_a_user_event(device):
    code = """
        for _ in range(4):
            own = clobj.Queue(clobj.Context(queue.device))
            gate = clobj.UserEvent(own.context)
            own.write(clobj.empty(own, 1, int), np.ones(1, int), blocking=False, wait_for=gate)
            gate.complete()
            own.finish()
            del own, gate
            clobj._base.dispatcher.settle(60)
        print("released")
    """
    assert output_of(CHILD, code, timeout=60) == "released"
