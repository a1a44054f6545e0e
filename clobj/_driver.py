"""The few commands that are called so often that clobj checks them itself, and bypasses clraw."""

from __future__ import annotations

from typing import TYPE_CHECKING

import clraw as cl

if TYPE_CHECKING:
    from ._quirks import Quirks, SerialDriver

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
    __slots__ = ("address", "largest_prompt_transfer", "runner")

    def __init__(self, device: cl.cl_device_id, quirks: Quirks, runner: SerialDriver | None):
        super().__init__(device, COMMANDS)
        self.runner = runner
        self.largest_prompt_transfer = quirks.largest_prompt_transfer
