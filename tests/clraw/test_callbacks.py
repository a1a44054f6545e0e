"""Callbacks: their arguments, their lifetimes and their exceptions."""

import gc
import struct
import sys
import time
import weakref
from queue import SimpleQueue

import pytest

import clraw as cl
from clobj._base.wrapper import unwrap
from clraw._runtime.c import ffi
from clraw._runtime.quirks import NO_DESTRUCTOR_CALLBACKS

from ..drivers import cannot_run, output_of
from .standin import MADE, assert_accepted, valid_call


class Token:
    """User data whose end can be seen."""


def is_collected(reference):
    deadline = time.monotonic() + 10
    while reference() is not None and time.monotonic() < deadline:
        time.sleep(0.01)
    return reference() is None


def test_an_event_callback_is_kept_until_it_is_called_and_no_longer(real):
    event = real.make(cl.clCreateUserEvent, real.context)
    calls, token = SimpleQueue(), Token()
    alive = weakref.ref(token)
    code = cl.clSetEventCallback(
        event, cl.CL_COMPLETE, lambda *arguments: calls.put(arguments), token
    )
    assert code == cl.CL_SUCCESS
    del token
    gc.collect()
    assert cl.clSetUserEventStatus(event, cl.CL_COMPLETE) == cl.CL_SUCCESS
    assert calls.get(timeout=10) == (event, cl.CL_COMPLETE, alive())
    assert is_collected(alive)


def test_an_exception_goes_to_the_unraisable_hook(real, monkeypatch):
    caught = SimpleQueue()
    monkeypatch.setattr(sys, "unraisablehook", lambda report: caught.put(report.exc_type))
    event = real.make(cl.clCreateUserEvent, real.context)
    cl.clSetEventCallback(event, cl.CL_COMPLETE, lambda *arguments: 1 / 0, None)
    assert cl.clSetUserEventStatus(event, cl.CL_COMPLETE) == cl.CL_SUCCESS
    assert caught.get(timeout=10) is ZeroDivisionError


def test_a_build_callback_gets_the_program(real):
    program = real.make(cl.clCreateProgramWithSource, real.context, 1, ["kernel void k() {}"], None)
    calls = SimpleQueue()
    assert cl.clBuildProgram(program, 0, None, None, lambda *a: calls.put(a), "mine") == 0
    assert calls.get(timeout=60) == (program, "mine")


def test_a_destructor_callback_gets_the_handle(real):
    buffer, calls = cl.clCreateBuffer(real.context, 0, 4, None, None), SimpleQueue()
    assert cl.clSetMemObjectDestructorCallback(buffer, lambda *a: calls.put(a), 5) == 0
    assert cl.clReleaseMemObject(buffer) == cl.CL_SUCCESS
    assert calls.get(timeout=10) == (buffer, 5)


def test_a_context_callback_lives_as_long_as_the_context(real, device):
    token = Token()
    alive = weakref.ref(token)
    context = cl.clCreateContext(None, 1, [real.device], lambda *a: None, token, None)
    del token
    assert alive() is not None
    assert cl.clReleaseContext(context) == cl.CL_SUCCESS
    if (
        unwrap(device).opencl_version >= (3, 0)
        and device.platform.name not in NO_DESTRUCTOR_CALLBACKS
    ):
        assert is_collected(alive)
    else:
        assert alive() is not None  # nothing can safely tell when the context ends


def test_exit_is_clean_with_callbacks_that_were_never_called(device):
    code = """
        import clobj, clraw as cl
        device = clobj.default_device().handle
        context = cl.clCreateContext(None, 1, [device], print, None, None)
        buffer = cl.clCreateBuffer(context, 0, 4, None, None)
        print(cl.clSetMemObjectDestructorCallback(buffer, print, None))
    """
    assert output_of(code) == "0"


def test_a_native_kernel_sees_the_drivers_copy_with_pointers_in_it(real):
    abilities = cl.Ref()
    cl.clGetDeviceInfo(real.device, cl.CL_DEVICE_EXECUTION_CAPABILITIES, 8, abilities, None)
    if not abilities.value & cl.CL_EXEC_NATIVE_KERNEL:
        cannot_run("the device runs no native kernels")
    buffer = real.make(cl.clCreateBuffer, real.context, cl.CL_MEM_COPY_HOST_PTR, 4, b"abcd")
    seen = []

    def function(block):
        number, address = struct.unpack("QP", block)
        seen.extend([number, bytes(cl.memory(address, 4)), block])

    arguments = struct.pack("QP", 77, int(buffer))
    memory = (1, [buffer], [8])
    code = cl.clEnqueueNativeKernel(real.queue, function, arguments, 16, *memory, 0, None, None)
    assert (code, cl.clFinish(real.queue)) == (0, 0)
    assert seen[:2] == [77, b"abcd"]
    assert arguments == struct.pack("QP", 77, int(buffer))
    with pytest.raises(ValueError, match="released"):
        seen[2][0]


def test_a_context_callback_gets_text_and_bytes_any_number_of_times(driver):
    def create(properties, count, devices, notify, key, errcode):
        for _ in range(2):
            notify("é".encode(), ffi.from_buffer(b"a\0b"), 3, key)
        return MADE

    driver.behaviour["clCreateContext"], calls = create, []
    assert_accepted(driver, "clCreateContext", pfn_notify=lambda *a: calls.append(a), user_data=1)
    assert calls == [("é", b"a\0b", 3, 1)] * 2


def test_a_free_callback_gets_addresses_and_a_second_call_is_harmless(driver):
    def enqueue(queue, count, pointers, free, key, *events):
        for _ in range(2):
            free(queue, count, pointers, key)
        return cl.CL_SUCCESS

    driver.behaviour["clEnqueueSVMFree"], calls = enqueue, []
    given = assert_accepted(
        driver, "clEnqueueSVMFree", svm_pointers=[16, 32], pfn_free_func=lambda *a: calls.append(a)
    )
    assert calls == [(given["command_queue"], 2, [16, 32], None)]


@pytest.mark.parametrize(
    ("code", "is_kept"), [(cl.CL_INVALID_BINARY, False), (cl.CL_BUILD_PROGRAM_FAILURE, True)]
)
def test_after_a_failure_a_callback_is_kept_only_if_it_may_still_come(driver, code, is_kept):
    driver.behaviour["clBuildProgram"] = lambda *arguments: code
    token = Token()
    alive = weakref.ref(token)
    assert cl.clBuildProgram(**valid_call("clBuildProgram") | {"user_data": token}) == code
    del token
    assert (alive() is not None) == is_kept


def test_a_context_gets_no_destructor_callback_where_that_may_hang_its_release(driver):
    driver.name, token = NO_DESTRUCTOR_CALLBACKS[0], Token()
    alive = weakref.ref(token)
    assert cl.clCreateContext(**valid_call("clCreateContext") | {"user_data": token})
    del token
    assert alive() is not None
    assert "clSetContextDestructorCallback" not in driver.called


def test_shared_memory_is_freed_with_user_data_and_no_callback(real, device):
    if unwrap(device).opencl_version < (2, 0) or not device.svm_capabilities:
        cannot_run("the device has no shared memory")
    address = cl.clSVMAlloc(real.context, cl.CL_MEM_READ_WRITE, 64, 0)
    assert cl.clEnqueueSVMFree(real.queue, 1, [address], None, "unused", 0, None, None) == 0
