"""clraw.testing."""

import threading

import pytest

import clobj
import clraw as cl
from clraw._runtime.c import ffi
from clraw.testing import _count_handles, _raise, fail

from ..drivers import output_of
from .standin import COMMANDS, compiled, parameters, valid_call

QUEUE, CONTEXT = cl.cl_command_queue(0x10), cl.cl_context(0x20)
FULL, LOST = cl.CL_OUT_OF_HOST_MEMORY, cl.CL_DEVICE_NOT_AVAILABLE


def finishes(count):
    return [cl.clFinish(QUEUE) for _ in range(count)]


def test_every_command_that_returns_something_can_fail(driver):
    for command in COMMANDS:
        function, arguments = getattr(cl, command), valid_call(command)
        if function.__annotations__["return"] == "None":
            with pytest.raises(ValueError, match="returns nothing"):
                fail(command, FULL)
            continue
        with fail(command, FULL) as fault:
            result = function(**arguments)
        assert result == (FULL if function.__annotations__["return"] == "int" else None)
        if "errcode_ret" in parameters(command):
            assert arguments["errcode_ret"].value == FULL
        assert (fault.failed, cl.last_refusal()) == (1, None)
        assert command not in driver.called
        driver.called.clear()


def test_the_blocks_value_shows_only_its_counts():
    with fail("clFinish", LOST) as fault:
        assert [name for name in dir(fault) if not name.startswith("_")] == ["failed", "matched"]


def test_after_and_times_choose_the_calls(driver):
    with fail("clFinish", FULL, 2) as fault:
        assert cl.clFlush(QUEUE) == 0
        assert cl.clFinish(None) == cl.CL_INVALID_COMMAND_QUEUE
        assert finishes(4) == [0, 0, FULL, FULL]
    assert finishes(1) == [0]
    assert (fault.matched, fault.failed) == (4, 2)
    with fail("clFinish", FULL, after=1, times=1):
        assert finishes(3) == [0, FULL, 0]


@pytest.mark.parametrize("pattern", ["*", "clF*", ["clFinish", "clFl?sh"]])
def test_a_pattern_counts_its_commands_together(driver, pattern):
    with fail(pattern, FULL, after=1):
        assert [cl.clFlush(QUEUE), cl.clFinish(QUEUE)] == [0, FULL]
        cl.clSVMFree(CONTEXT, 64)
    assert driver.called == ["clFlush", "clSVMFree"]


def test_the_innermost_block_decides_and_an_exception_ends_it(driver):
    with fail("clFinish", FULL, after=1) as outer:
        with pytest.raises(KeyError), fail("clFinish", LOST, after=2, times=1):  # noqa: PT012
            assert finishes(4) == [0, FULL, LOST, FULL]
            raise KeyError
        assert finishes(1) == [FULL]
    assert (outer.matched, outer.failed) == (5, 3)


def test_threads_share_one_count_while_other_blocks_come_and_go(driver):
    codes = []

    def work():
        for _ in range(20):
            with fail("clFlush", LOST):
                codes.extend(finishes(10))

    with fail("clFinish", FULL, after=300, times=100) as fault:
        threads = [threading.Thread(target=work) for _ in range(4)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    assert (codes.count(FULL), codes.count(0), fault.matched) == (100, 700, 800)
    assert driver.look_up("clFinish") is driver.functions["clFinish"]


def test_compiled_code_gets_the_failure_in_cs_form(driver):
    table = cl.FunctionTable(CONTEXT, ["clCreateUserEvent", "clSVMAlloc"])
    code = ffi.new("cl_int*")
    with fail("*", FULL):
        assert compiled(table, "clCreateUserEvent")(0x20, code) == 0
        assert compiled(table, "clCreateUserEvent")(0x20, ffi.NULL) == 0
        assert compiled(table, "clSVMAlloc", 1)(0x20, 0, 64, 0) == ffi.NULL
    assert (code[0], driver.called) == (FULL, [])


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        (("clFinnish", FULL), ValueError, "did you mean clFinish"),
        (("clNo*", FULL), ValueError, "names no OpenCL command"),
        (([], FULL), ValueError, "empty"),
        ((cl.clFinish, FULL), TypeError, "command must be a name"),
        (("clFinish", 0), ValueError, "negative"),
        (("clFinish", -(2**31) - 1), ValueError, "cl_int"),
        (("clFinish", "CL_INVALID_VALUE"), TypeError, "code must be an integer"),
        (("clFinish", FULL, -1), ValueError, "after is -1"),
        (("clFinish", FULL, 1.5), TypeError, "after must be an integer"),
    ],
)
def test_a_bad_request_is_refused_at_once(arguments, error, words):
    with pytest.raises(error, match=words):
        fail(*arguments)


def test_clobj_raises_the_injected_code(context):
    with fail("clCreateBuffer", cl.CL_INVALID_CONTEXT), pytest.raises(clobj.CLError) as caught:
        clobj.Buffer(context, 64)
    assert (caught.value.command, caught.value.code) == ("clCreateBuffer", cl.CL_INVALID_CONTEXT)


def test_a_failure_during_loading_does_not_outlast_its_block(device):
    code = """
        import clraw as cl
        count = cl.Ref()
        with cl.testing.fail("*", cl.CL_OUT_OF_HOST_MEMORY) as fault:
            print(cl.clGetPlatformIDs(0, None, count), fault.matched)
        import clobj
        print(len(clobj.devices()) > 0)
    """
    assert output_of(code).split() == [str(FULL), "1", "True"]


@pytest.mark.parametrize(
    ("when", "reached"), [("before", []), ("after", ["clCreateUserEvent", "clReleaseEvent"])]
)
def test_an_exception_lands_just_before_or_after_the_chosen_call(driver, when, reached):
    with _count_handles() as ledger, _raise(KeyboardInterrupt, after=1, when=when) as fault:
        cl.clFlush(QUEUE)
        with pytest.raises(KeyboardInterrupt):
            cl.clCreateUserEvent(CONTEXT, None)
        cl.clFinish(QUEUE)
    assert driver.called == ["clFlush", *reached, "clFinish"]
    assert (fault.matched, fault.failed, ledger.live()) == (3, 1, {})
