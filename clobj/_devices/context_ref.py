"""What every object of a context needs to know about that context and its driver."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any

import clraw as cl

from .._base import dispatcher
from .._base.process import state
from .._base.reference import Reference
from .._base.waiting import SPIN_FOR_A_GPU_S, SPIN_S
from .device import DeviceRef
from .quirks import quirks_of

# These are called so often that clobj checks them itself, and bypasses clraw. They are in the order
# of `Calls` in c/speedups.h.
DIRECT_COMMANDS = (
    "clSetKernelArg",
    "clEnqueueNDRangeKernel",
    "clEnqueueReadBuffer",
    "clEnqueueWriteBuffer",
    "clGetEventInfo",
    "clFlush",
    "clReleaseEvent",
    "clWaitForEvents",
)
# For their arguments.
NO_POINTER = cl.FunctionTable.ffi.NULL
allocate = cl.FunctionTable.ffi.new


class ContextRef(Reference):
    """Inside a Context. Every child holds it, so it holds no child: the Context has the pool."""

    __slots__ = (
        "__weakref__", "address", "base_alignment", "devices", "failures_spread", "functions",
        "functions_address", "largest_prompt_transfer", "max_allocation", "max_parameter_size",
        "pending_reads", "quirks", "serial", "spin_s",
    )  # fmt: skip

    def __init__(self, handle: cl.cl_context, devices: Sequence[DeviceRef]) -> None:
        super().__init__(handle, cl.clReleaseContext, parent=devices)
        self.address = int(handle)
        self.devices = {device.address: device for device in devices}
        self.max_allocation = max(device.max_mem_alloc_size for device in devices)
        self.max_parameter_size = max(device.max_parameter_size for device in devices)
        # Of the start of a sub-buffer, in bytes.
        self.base_alignment = min(device.mem_base_addr_align for device in devices) // 8
        self.spin_s = SPIN_FOR_A_GPU_S if devices[0].has_own_memory else SPIN_S
        self.functions = cl.FunctionTable(devices[0].handle, DIRECT_COMMANDS)
        has_cpu = any(device.type & cl.CL_DEVICE_TYPE_CPU for device in devices)
        self.quirks = quirks = quirks_of(devices[0].platform.name, has_cpu)
        self.serial = state.start_taking_turns() if quirks.serial else None
        state.exit_waits |= quirks.exit_waits
        # The commands that a write might overtake, on a driver where one can.
        self.pending_reads: list[Any] | None = [] if quirks.writes_overtake else None
        # Copies, since the accelerator reads only slots.
        self.functions_address = self.functions.address
        self.failures_spread = quirks.failures_spread
        self.largest_prompt_transfer = quirks.largest_prompt_transfer
        dispatcher.start()

    def key_with(self, device: DeviceRef) -> str:
        """Stands for this context and one of its devices together, and is quick to look up."""
        return sys.intern(f"{self.address:x} {device.address:x}")
