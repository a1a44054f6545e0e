"""The few commands that are called so often that clobj checks them itself, and bypasses clraw."""

from __future__ import annotations

from typing import TYPE_CHECKING

import clraw as cl

from .._base.waiting import SPIN_FOR_A_GPU_S, SPIN_S

if TYPE_CHECKING:
    from .._base.serial import SerialDriver
    from .._tracking.command import Command
    from .device import Device
    from .quirks import Quirks

# In the order of `Calls` in c/speedups.h.
COMMANDS = (
    "clSetKernelArg",
    "clEnqueueNDRangeKernel",
    "clEnqueueReadBuffer",
    "clEnqueueWriteBuffer",
    "clGetEventInfo",
    "clFlush",
    "clReleaseEvent",
)

NO_POINTER = cl.FunctionTable.ffi.NULL
allocate = cl.FunctionTable.ffi.new


class Driver(cl.FunctionTable):
    __slots__ = (
        "address",
        "failures_spread",
        "largest_prompt_transfer",
        "reads",
        "runner",
        "spin_s",
    )

    def __init__(self, device: Device, quirks: Quirks, runner: SerialDriver | None) -> None:
        super().__init__(device.handle, COMMANDS)
        self.spin_s = SPIN_FOR_A_GPU_S if device._has_own_memory else SPIN_S
        # The reads that a write might overtake, on a driver where one can.
        self.reads: list[Command] | None = [] if quirks.writes_overtake else None
        self.runner, self.failures_spread = runner, quirks.failures_spread
        self.largest_prompt_transfer = quirks.largest_prompt_transfer
