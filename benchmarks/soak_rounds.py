"""One round of the soak, through clobj, and the same work through clraw alone."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import numpy as np
from numpy.typing import NDArray

import clobj
import clraw as cl

Numbers = NDArray[np.uint32]
Round = Callable[[np.random.Generator], None]

SIZES, FACTORS, PAIRS, LAUNCHES = (64, 4096, 65536), (3, 5, 7, 9), 20, 10


def source_for(factor: int) -> str:
    return f"""kernel void stir(global uint *a, uint k) {{
        a[get_global_id(0)] = a[get_global_id(0)] * {factor} + k;
    }}"""


def numbers(random: np.random.Generator) -> Numbers:
    return random.integers(2**32, size=int(random.choice(SIZES)), dtype=np.uint32)


def verify(result: Numbers, given: Numbers, factor: int) -> None:
    for k in range(LAUNCHES):
        given = given * np.uint32(factor) + np.uint32(k)
    np.testing.assert_array_equal(result, given)


def through_clobj(device: clobj.Device) -> Round:
    context = clobj.Context(device)

    def play(random: np.random.Generator) -> None:
        factor, queue = int(random.choice(FACTORS)), clobj.Queue(context)
        kernel = clobj.Program(context, source_for(factor)).build()["stir"]
        for pair in range(PAIRS):
            data, gate = clobj.array(queue, given := numbers(random)), clobj.UserEvent(context)
            for k in range(LAUNCHES):
                kernel(queue, given.size, data, k, wait_for=None if k else gate)
            gate.complete()
            copy = data.copy()
            if pair % 2:  # the others are left to their finalizers
                data.release()
            verify(copy.numpy(), given, factor)

    return play


def call(command: Callable[..., int], *arguments: Any) -> None:
    if code := command(*arguments):
        raise RuntimeError(f"{command.__name__} gave {cl.error_name(code)}")


def make(stack: ExitStack, noun: str, command: Callable[..., Any], *arguments: Any) -> Any:
    """A handle that is released when `stack` closes."""
    handle = command(*arguments, code := cl.Ref())
    if handle is None:
        raise RuntimeError(f"{command.__name__} gave {cl.error_name(code.value)}")
    stack.callback(call, getattr(cl, f"clRelease{noun}"), handle)
    return handle


def through_clraw(device: clobj.Device) -> Round:
    context = cl.clCreateContext(None, 1, [device.handle], None, None, None)

    def play_pair(stack: ExitStack, queue: Any, kernel: Any, given: Numbers) -> Numbers:
        size, result, plainly = given.nbytes, np.empty_like(given), (0, None, None)
        data, copy = (
            make(stack, "MemObject", cl.clCreateBuffer, context, 0, size, None) for _ in range(2)
        )
        gate = make(stack, "Event", cl.clCreateUserEvent, context)
        call(cl.clEnqueueWriteBuffer, queue, data, True, 0, size, given, *plainly)
        call(cl.clSetKernelArg, kernel, 0, cl.sizeof(cl.cl_mem), data)
        for k in range(LAUNCHES):
            after, event = (0, None) if k else (1, [gate]), cl.Ref()
            call(cl.clSetKernelArg, kernel, 1, 4, np.uint32(k))
            launch = (queue, kernel, 1, None, [given.size], None, *after, event)
            call(cl.clEnqueueNDRangeKernel, *launch)
            stack.callback(call, cl.clReleaseEvent, event.value)
        call(cl.clSetUserEventStatus, gate, cl.CL_COMPLETE)
        call(cl.clEnqueueCopyBuffer, queue, data, copy, 0, 0, size, *plainly)
        call(cl.clEnqueueReadBuffer, queue, copy, True, 0, size, result, *plainly)
        return result

    def play(random: np.random.Generator) -> None:
        factor = int(random.choice(FACTORS))
        with ExitStack() as stack:
            queue = make(stack, "CommandQueue", cl.clCreateCommandQueue, context, device.handle, 0)
            source = (context, 1, [source_for(factor)], None)
            program = make(stack, "Program", cl.clCreateProgramWithSource, *source)
            call(cl.clBuildProgram, program, 0, None, "-cl-kernel-arg-info", None, None)
            kernel = make(stack, "Kernel", cl.clCreateKernel, program, "stir")
            for _ in range(PAIRS):
                with ExitStack() as inner:
                    given = numbers(random)
                    verify(play_pair(inner, queue, kernel, given), given, factor)

    return play


LAYERS = {"clobj": through_clobj, "clraw": through_clraw}
