"""Finds which sizes a kernel can be launched with on a device."""

import re
from typing import Any

import clraw as cl

from .._base.calls import query
from .._commands.geometry import Limits
from .._compiler.kernel_ref import KernelRef
from .._compiler.program_state import ProgramState
from .._devices.device import DeviceRef


def limits_on(device: DeviceRef, program: ProgramState, kernel: KernelRef) -> Limits:
    def ask(token: int) -> Any:
        return query(cl.clGetKernelWorkGroupInfo, kernel.handle, device.handle, token)

    quirks, reported = program.context.quirks, ask(cl.CL_KERNEL_WORK_GROUP_SIZE)
    may_be_non_uniform = program.recipe.kind != "source" or any(
        re.fullmatch(r"-cl-std=CL(C\+\+.*|[2-9].*)", word) for word in program.recipe.words
    )
    return Limits(
        work_group_size=device.max_work_group_size if quirks.understates_groups else reported,
        work_item_sizes=device.max_work_item_sizes,
        required=tuple(ask(cl.CL_KERNEL_COMPILE_WORK_GROUP_SIZE)),
        uniform=not (may_be_non_uniform and device.allows_non_uniform_groups()),
        most_work_items=2**device.address_bits - 1,
        most_work_groups=quirks.most_work_groups,
        own_local_bytes=ask(cl.CL_KERNEL_LOCAL_MEM_SIZE),
        local_bytes=device.local_mem_size,
        usual_group_size=min(quirks.usual_group_size, reported),
        sure_group_size=reported,
    )
