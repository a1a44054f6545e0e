"""FunctionTable, and how its calls are intercepted, from Python and from compiled code."""

import ctypes
import gc
import operator
import signal
import threading
import time
import weakref
from _thread import interrupt_main
from functools import partial

import pytest

import clraw as cl
from clraw._runtime.c import ffi

from ..drivers import C_LIBRARY, not_on_windows, output_of
from .standin import PRELUDE, compiled

QUEUE = 0x10


@pytest.fixture
def table(driver):
    driver.behaviour["clFinish"] = lambda queue: -queue
    return cl.FunctionTable(cl.cl_command_queue(QUEUE), ["clFinish", "clFlush"])


@pytest.fixture
def heard():
    calls = []
    with cl.listen(lambda *call: calls.append(call)):
        yield calls


@pytest.fixture
def ctrl_c():
    """A background job starts with Ctrl-C ignored."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    gc.disable()  # a collection runs Hypothesis's callback, which would swallow the interrupt
    yield
    gc.enable()
    signal.signal(signal.SIGINT, previous)


def in_one_go(results, *functions):
    """Call each with no Python code between, as compiled code does."""
    results.extend(map(operator.call, functions))


def test_attributes_and_entries_reach_the_real_driver(real):
    table = cl.FunctionTable(real.queue, ["clFinish", "clGetCommandQueueInfo"])
    context = table.ffi.new("cl_context*")
    arguments = (int(real.queue), cl.CL_QUEUE_CONTEXT, cl.sizeof(cl.cl_context), context, ffi.NULL)
    assert compiled(table, "clGetCommandQueueInfo", 1)(*arguments) == cl.CL_SUCCESS
    assert context[0] == int(real.context)
    assert table.clFinish(int(real.queue)) == cl.CL_SUCCESS


def test_a_missing_command_is_none_and_null_even_while_intercepted(real, heard):
    table = cl.FunctionTable(real.queue, "clGetDeviceIDsFromD3D10KHR")
    assert table.clGetDeviceIDsFromD3D10KHR is None
    assert not compiled(table, "clGetDeviceIDsFromD3D10KHR")


def test_bad_arguments_are_named(driver):
    with pytest.raises(TypeError, match="handle must be a handle, not int"):
        cl.FunctionTable(QUEUE, ["clFinish"])
    with pytest.raises(ValueError, match="clFinnish"):
        cl.FunctionTable(cl.cl_command_queue(QUEUE), ["clFinnish"])
    with pytest.raises(TypeError, match="listener must be callable"), cl.listen(None):
        pass


def test_the_drivers_own_functions_come_back_when_nothing_watches(table, driver):
    real = driver.functions["clFinish"]
    with cl.listen(lambda *call: None):
        kept_attribute, kept_entry = table.clFinish, compiled(table, "clFinish")
        assert kept_entry != real
    assert table.clFinish == compiled(table, "clFinish") == driver.look_up("clFinish") == real
    gc.collect()
    assert kept_attribute(3) == kept_entry(3) == -3


def test_interception_does_not_keep_a_table_alive(driver, heard):
    reference = weakref.ref(cl.FunctionTable(cl.cl_command_queue(QUEUE), "clFinish"))
    assert reference() is None


def test_a_listener_hears_every_way_of_calling(table, heard):
    address = int(ffi.cast("uintptr_t", compiled(table, "clFinish")))
    with_the_gil = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_size_t)(address)
    before = time.perf_counter_ns()
    codes = [cl.clFinish(cl.cl_command_queue(1)), table.clFinish(2), with_the_gil(3)]
    codes.append(compiled(table, "clFinish")(4))
    other = threading.Thread(target=compiled(table, "clFinish"), args=[5])
    other.start()
    other.join()

    assert codes == [-1, -2, -3, -4]
    commands, threads, starts, ends, heard_codes = zip(*heard, strict=True)
    assert (set(commands), heard_codes) == ({"clFinish"}, (-1, -2, -3, -4, -5))
    assert threads == (*[threading.get_ident()] * 4, other.ident)
    times = [before, *(t for pair in zip(starts, ends, strict=True) for t in pair)]
    assert sorted(times) == times
    assert times[-1] <= time.perf_counter_ns()


def test_a_listener_gets_the_code_that_the_caller_did_not_ask_for(driver, heard):
    def create(context, errcode_ret):
        errcode_ret[0] = cl.CL_OUT_OF_RESOURCES
        return 0

    driver.behaviour["clCreateUserEvent"] = create
    context = cl.cl_context(8)
    cl.FunctionTable(context, "clCreateUserEvent").clCreateUserEvent(8, ffi.NULL)
    cl.clSVMFree(context, 64)
    cl.clFinish(None)
    with cl.testing.fail("clFlush", cl.CL_OUT_OF_RESOURCES):
        cl.clFlush(cl.cl_command_queue(QUEUE))
    assert [(call[0], call[4]) for call in heard] == [
        ("clCreateUserEvent", cl.CL_OUT_OF_RESOURCES),
        ("clSVMFree", None),
    ]


def test_a_listener_that_calls_and_raises_does_not_disturb_the_call(table, driver, capsys):
    def listener(*call):
        table.clFlush(QUEUE)
        raise RuntimeError("the listener's")

    with cl.listen(listener):
        assert table.clFinish(7) == -7
    assert driver.called == ["clFinish", "clFlush"]
    assert capsys.readouterr().err.count("RuntimeError: the listener's") == 1


def test_cffi_still_refuses_wrong_arguments(table, heard):
    for arguments in [(), ("queue",)]:
        with pytest.raises(TypeError):
            table.clFinish(*arguments)
    assert heard == []


def test_ctrl_c_before_a_callbacks_first_line_is_raised_after_every_call(table, heard, ctrl_c):
    finish, results = compiled(table, "clFinish"), []
    with pytest.raises(KeyboardInterrupt):
        in_one_go(results, interrupt_main, partial(finish, 1), partial(finish, 2))
    assert results == [None, -1, -2]
    assert [call[4] for call in heard] == [-1, -2]


def test_ctrl_c_inside_the_driver_keeps_its_code_and_shows_to_a_c_loop(driver, heard, ctrl_c):
    driver.functions["clFinish"] = ffi.cast(
        "clFinish_fn", ctypes.cast(ctypes.CDLL(C_LIBRARY)["raise"], ctypes.c_void_p).value
    )
    table, results = cl.FunctionTable(cl.cl_command_queue(QUEUE), "clFinish"), []
    finish = partial(compiled(table, "clFinish"), signal.SIGINT.value)
    with pytest.raises(KeyboardInterrupt):
        in_one_go(results, finish, ctypes.pythonapi.PyErr_CheckSignals)
    assert results == [cl.CL_SUCCESS]
    assert len(heard) == 1


@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.parametrize("error", [KeyboardInterrupt(), TimeoutError("alarm"), SystemExit(3)])
def test_any_exception_in_a_callback_arrives_later(table, driver, ctrl_c, error, when):
    results = []
    with cl.testing._raise(error, when=when):
        finish = compiled(table, "clFinish")
        with pytest.raises(type(error)) as caught:
            in_one_go(results, partial(finish, 1), partial(finish, 2))
    assert caught.value.args == error.args
    assert results == [-1, -2]
    assert driver.called == ["clFinish"] * 2


@not_on_windows("Windows has no timer that sends a signal")
def test_interrupts_at_any_moment_change_no_code_and_repeat_no_call():
    """The driver is the C library's `abs`, so that all the Python code involved is clraw's."""
    code = """
        import ctypes, operator, signal
        from functools import partial
        address = ctypes.cast(ctypes.CDLL(None).abs, ctypes.c_void_p).value
        driver.functions["clFinish"] = ffi.cast("clFinish_fn", address)
        table = cl.FunctionTable(queue, "clFinish")
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        with cl.testing.fail("clFinish", -5, after=10**9) as fault:
            calls = [partial(compiled(table, "clFinish"), n) for n in range(20)]
            for turn in range(1000):
                results = []
                alarm = partial(signal.setitimer, signal.ITIMER_REAL, (1 + turn % 100) * 1e-6)
                try:
                    results.extend(map(operator.call, [alarm, *calls]))
                    while True:
                        pass  # for ever, if the interrupt were lost
                except KeyboardInterrupt:
                    assert results[1:] == list(range(20)), results
        print(fault.matched)
    """
    assert output_of(PRELUDE, code, timeout=60) == "20000"


def test_compiled_code_has_the_drivers_functions_back_at_exit():
    code = """
        table = cl.FunctionTable(queue, "clFinish")
        real = driver.functions["clFinish"]
        print(compiled(table, "clFinish") == real)
    """
    first = """
        import atexit
        atexit.register(lambda: print(compiled(table, "clFinish") == real))
    """
    assert output_of(first, PRELUDE, code, env={"CLRAW_LEAKS": 1}).split() == ["False", "True"]
