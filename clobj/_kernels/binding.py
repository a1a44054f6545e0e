"""One cl_kernel and the arguments that are set on it, which a launch has to itself."""

from __future__ import annotations

from typing import Any

import clraw as cl

from .._arrays.array import Array
from .._base.calls import call
from .._base.checks import Shape
from .._base.errors import CLError, ReleasedError
from .._base.resource import Reference
from .._commands.geometry import Geometry, Limits
from .._commands.target import Sink
from .._devices.driver import NO_POINTER, Driver, allocate
from .._memory.buffer import Buffer
from .._memory.buffer_ref import HANDLE_SIZE, Block
from .._tracking.event import Event, WaitFor
from .signature import AS_SVM, Launch, Plan

UNSET = object()


class Binding:
    __slots__ = (
        "address", "current", "driver", "event", "geometry", "kernel", "kinds", "plan", "request",
        "subject", "tokens",
    )  # fmt: skip

    def __init__(self, kernel: Reference, plan: Plan, driver: Driver, subject: str) -> None:
        self.kernel, self.address = kernel, int(kernel.handle)
        self.plan, self.kinds, self.tokens = plan, plan.kinds, plan.tokens
        self.driver, self.subject = driver, subject
        # What stands for each argument that is set: a Block's `argument`, or a Python number.
        self.current: list[object] = [UNSET] * len(plan.tokens)
        self.event = allocate("cl_event*")
        self.request: tuple[object, ...] = (UNSET,) * 4  # what `geometry` was worked out from
        self.geometry: Geometry | None = None

    def launch(
        self,
        queue: Sink,
        limits: Limits,
        args: tuple[Any, ...],
        global_size: Shape,
        local_size: Shape | None,
        global_offset: Shape | None,
        wait_for: WaitFor,
    ) -> Event:
        current, tokens, home = self.current, self.tokens, queue._context._address
        if self.kernel.handle is None:  # finalized in a cycle, which another finalizer can reach
            raise ReleasedError("this Kernel has been released")
        if len(args) != len(current):
            raise TypeError(
                f"{self.plan.title} takes {len(current)} arguments after the queue and the global"
                f" size, not {len(args)}"
            )
        keep: list[Reference] = []
        set_argument, launch, index = self.driver.clSetKernelArg, None, -1
        try:
            for value in args:
                index += 1
                if type(value) is Array:
                    buffer = value._direct if value._suits is tokens[index] else None
                elif value is current[index]:
                    continue
                elif pack := self.plan.packers[index]:
                    data = pack(value)
                    if code := set_argument(self.address, index, len(data), data):
                        raise CLError(code, "clSetKernelArg")
                    current[index] = value if type(value) is float or type(value) is int else UNSET
                    continue
                else:
                    buffer = value if type(value) is Buffer and self.kinds[index] == "*" else None
                block = None if buffer is None else buffer._reference
                if type(block) is Block and block.home == home and block.handle is not None:
                    keep.append(block)
                    if (data := block.argument) is not current[index]:
                        if code := set_argument(self.address, index, HANDLE_SIZE, data):
                            raise CLError(code, "clSetKernelArg")
                        current[index] = data
                    continue
                launch = launch or Launch(queue, keep)
                launch.arguments[index] = self.plan.converters[index](value, launch)
        except BaseException as error:
            current[:] = [UNSET] * len(current)  # one may or may not have been set
            if isinstance(error, TypeError | ValueError | OverflowError):
                raise type(error)(f"{self.subject}: {self.plan.name_of(index)} {error}") from None
            raise

        last = self.request
        try:
            if not (
                (global_size is last[0] or (type(global_size) is int and global_size == last[0]))
                and local_size is last[1]
                and global_offset is last[2]
                and limits is last[3]
            ):
                self.measure(limits, global_size, local_size, global_offset)
            if launch is not None:
                limits.check_local_memory(launch.local_bytes)
        except ValueError as error:
            raise ValueError(f"{self.subject}: {error}") from None
        if self.geometry is None:
            return queue.marker(wait_for=wait_for)
        if launch is None:
            return queue._launch(self, self.geometry, wait_for, keep, ())
        # Only now: drivers may crash on more local memory than they have.
        for index, (size, converted) in launch.arguments.items():
            self.set_converted(index, size, converted)
        return queue._launch(self, self.geometry, wait_for, keep, launch.holds)

    def measure(self, limits: Limits, *sizes: Any) -> None:
        self.request = (UNSET,) * 4
        self.geometry = limits.geometry(*sizes)
        limits.check_local_memory(0)
        for size in sizes:
            is_tuple = type(size) is tuple and {*map(type, size)} == {int}
            if not (size is None or type(size) is int or is_tuple):  # it could change in place
                return
        self.request = (*sizes, limits)

    def set_converted(self, index: int, size: int, data: Any) -> None:
        self.current[index] = UNSET
        if size == AS_SVM:
            call(cl.clSetKernelArgSVMPointer, self.kernel.handle, index, data)
        elif code := self.driver.clSetKernelArg(self.address, index, size, data or NO_POINTER):
            raise CLError(code, "clSetKernelArg")
