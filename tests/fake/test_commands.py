"""Every command, called through the system's loader, as the driver's C code sees it."""

import ctypes
import gc
import inspect
import re
import threading
import weakref

import pytest

import clraw as cl

from ..drivers import not_on_windows
from .calls import ROOM, valid_call
from .child import Child
from .comparison import MEMORY, as_number, exchange, same, same_value
from .guarded import guarded
from .source import slots

COMMANDS = sorted(name for name in cl.__all__ if re.fullmatch("cl[A-Z].*", name))
CALLING_BACK = [
    command
    for command in COMMANDS
    if any(
        name.startswith(("pfn_", "user_func"))
        for name in inspect.signature(getattr(cl, command)).parameters
    )
]
# These name no platform, so a loader has no driver to pass them to. They are called without one.
STOP_AT_THE_LOADER = {
    "clGetPlatformIDs": "the loader answers from the list that it made at its start",
    "clUnloadCompiler": "the loader returns success and does nothing",
    "clGetICDLoaderInfoOCLICD": "it is the loader's own",
    "clIcdGetPlatformIDsKHR": "drivers export it for the loader",
    **dict.fromkeys(
        ["clGetLayerInfo", "clInitLayer", "clInitLayerWithProperties", "clDeinitLayer"],
        "layers export it for the loader",
    ),
}


@pytest.fixture
def run(request, command):
    child = request.getfixturevalue("opened" if command in STOP_AT_THE_LOADER else "loaded")
    return lambda check: child(check, command)


def test_these_tests_cover_every_command_and_callback_of_the_registry(api):
    assert sorted(api.commands) == COMMANDS
    with_callbacks = [c for c in COMMANDS if any(p.callback for p in api.commands[c].parameters)]
    assert with_callbacks == CALLING_BACK


def reaches_the_driver(driver, command):
    cl.clGetPlatformIDs(0, None, cl.Ref())  # a loader's first call makes calls of its own
    return exchange(driver, command, valid_call(driver, command)) is not None


@not_on_windows("there the fake driver is opened with no loader")
@pytest.mark.parametrize("command", STOP_AT_THE_LOADER)
def test_only_what_a_loader_keeps_goes_around_it(loaded, command):
    assert not loaded(reaches_the_driver, command)


def check_values(driver, command):
    arguments = valid_call(driver, command)
    same(list(inspect.signature(getattr(cl, command)).parameters), list(arguments))
    record = exchange(driver, command, arguments)
    assert record, cl.last_refusal()
    for parameter in driver.api.commands[command].parameters:
        kind, value = driver.uses(command)[parameter.name].kind, arguments[parameter.name]
        if kind == "properties" and value:
            same(record[parameter.name], [as_number(item) for item in value])
        if kind in MEMORY:
            assert record[parameter.name]["bytes"], f"{parameter.name} was not touched"
        if kind == "outputs":
            same(value.pop(), "untouched")
        if kind in ("output", "outputs") and value and driver.api.is_handle(parameter.type):
            made = value if kind == "outputs" else [value.value]
            same({type(handle).__name__ for handle in made}, {parameter.type})


def check_extremes(driver, command):
    """Each number arrives whole at the ends of its C type, unless a rule refuses it."""
    arrived = 0
    for parameter in driver.api.commands[command].parameters:
        if driver.uses(command)[parameter.name].kind != "number":
            continue
        low, high = driver.api.limits(parameter.type)
        for value in (low, high, high // 2 + 1):
            arguments = valid_call(driver, command) | {parameter.name: value}
            arrived += exchange(driver, command, arguments) is not None
        for value in (low - 1, high + 1):
            with pytest.raises(OverflowError, match=parameter.name):
                exchange(driver, command, valid_call(driver, command) | {parameter.name: value})
    return arrived


def check_nulls(driver, command):
    for name, use in driver.uses(command).items():
        if use.kind != "number":
            exchange(driver, command, valid_call(driver, command) | {name: None})


def check_failure(driver, command):
    driver.code.value = -(2**31)
    try:
        record = exchange(driver, command, valid_call(driver, command))
    finally:
        driver.code.value = cl.CL_SUCCESS
    assert record, cl.last_refusal()


def check_extents(driver, command):
    """clraw asks for the memory that the driver touches: not a byte more, and not one fewer."""
    record = exchange(driver, command, valid_call(driver, command))
    for name, use in driver.uses(command).items():
        if use.kind in MEMORY:
            size = len(record[name]["bytes"]) // 2
            assert 0 < size < ROOM
            # Aligned to any pattern, as well as ending at a forbidden page, where the size allows.
            for memory, fits in [(guarded(size), True), (guarded(size)[:-1], False)]:
                reached = exchange(driver, command, valid_call(driver, command) | {name: memory})
                assert bool(reached) == fits, f"{name}, {len(memory)} bytes: {cl.last_refusal()}"
            exchange(driver, command, valid_call(driver, command) | {name: guarded(size, False)})


def check_result_in_a_ref(driver, command):
    if "param_value_size_ret" in driver.uses(command):
        arguments = valid_call(driver, command) | {"param_value": cl.Ref()}
        record = exchange(driver, command, arguments)
        same(arguments["param_value"].value.hex(), record["param_value"]["bytes"])


@pytest.mark.parametrize("command", COMMANDS)
def test_both_sides_of_a_call_agree(run, command):
    for check in (
        check_values,
        check_extremes,
        check_nulls,
        check_failure,
        check_extents,
        check_result_in_a_ref,
    ):
        run(check)


def check_callback(driver, command):
    class Receiver:
        def __call__(self, *arguments):
            copied = [bytes(each) if isinstance(each, memoryview) else each for each in arguments]
            calls.append((threading.get_ident(), copied))

    calls, arguments = [], valid_call(driver, command)
    (parameter,) = (each for each in driver.api.commands[command].parameters if each.callback)
    arguments[parameter.name] = Receiver()
    receiver = weakref.ref(arguments[parameter.name])
    assert exchange(driver, command, arguments), cl.last_refusal()
    user_data = arguments.get("user_data")
    del arguments
    gc.collect()

    sent = driver.call_back(command)

    ((thread, received),) = calls
    assert thread != threading.get_ident()
    for argument, value in zip(parameter.callback, received, strict=True):
        if argument.name == "user_data":
            assert value is user_data
        elif isinstance(value, str | bytes):
            same((value.encode() if argument.type == "char" else value).hex(), sent[argument.name])
        elif isinstance(value, list):
            same(value, sent[argument.name])
        else:
            same_value(value, sent[argument.name])
            same(type(value).__name__, "int" if driver.api.limits(argument.type) else argument.type)
    if command.startswith("clCreateContext"):
        driver.call_back(command)
        same(len(calls), 2)
        driver.call_back("clSetContextDestructorCallback")
    gc.collect()
    assert receiver() is None, "the callback outlived its last possible call"


@pytest.mark.parametrize("command", CALLING_BACK)
def test_a_callback_gets_what_the_driver_sends_and_is_then_let_go(run, command):
    run(check_callback)


def check_results_that_hold_pointers(driver):
    device, program, result = (
        driver.handle("cl_device_id", 1),
        driver.handle("cl_program", 2),
        cl.Ref(),
    )
    same(cl.clGetDeviceInfo(device, cl.CL_DEVICE_SPIRV_EXTENSIONS, 2**40, result, None), 0)
    same(result.value, ["SPV_one", "SPV_two"])
    same(cl.clGetProgramInfo(program, cl.CL_PROGRAM_BINARIES, 16, result, None), 0)
    same(result.value, [b"a" * 5, b"b" * 11])
    binaries = [None, guarded(11)]
    same(cl.clGetProgramInfo(program, cl.CL_PROGRAM_BINARIES, 16, binaries, None), 0)
    same(binaries, [None, b"b" * 11])


def test_results_that_hold_pointers_come_back(loaded):
    loaded(check_results_that_hold_pointers)


def check_empty_slots(driver):
    names = slots(driver.api)
    table = (ctypes.c_void_p * len(names)).from_address(driver.objects[0].dispatch)
    cl.clGetPlatformIDs(0, None, cl.Ref())
    # No platform can be examined without these.
    needed = re.compile("clGet(Platform|Device)(IDs|Info)|clGetExtensionFunctionAddress.*")
    for slot, command in enumerate(names):
        if needed.fullmatch(command) or command in STOP_AT_THE_LOADER:
            continue
        arguments = valid_call(driver, command)
        if command in ("clEnqueueReadImage", "clEnqueueWriteImage"):
            arguments["ptr"] = 8  # a buffer would need the queries that were just found missing
        function, table[slot] = table[slot], None
        reached = exchange(driver, command, arguments)
        table[slot] = function
        # An extension's command can also be asked of the driver by name.
        if not reached or command in driver.api.core:
            assert "(CL_INVALID_OPERATION)" in str(cl.last_refusal()), command


def test_an_empty_slot_of_the_dispatch_table_is_never_jumped_through(variables):
    child = Child(variables)  # a new one, since clraw looks each command up once
    try:
        child(check_empty_slots)
    finally:
        child.stop()
