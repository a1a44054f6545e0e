"""Builds and launches one of clobj.numpy's own kernels."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .._base.dtypes import CType
from .._base.wrapper import unwrap
from .._compiler.kernel_ref import create_kernel
from .._compiler.parameters import Parameter
from .._compiler.program_state import ProgramState, build_devices_of
from .._compiler.recipe import Recipe
from .._compiler.source import Source
from .._kernels.launcher import Launcher
from .._kernels.limits import limits_on
from .._kernels.signature import Signature
from .._queues.queue import Queue
from .device import device_of, power_of_two_below
from .dtypes import scalar_bytes
from .recorder import KernelArgument, current_recorder

# With no contraction, a fused kernel rounds exactly as separate ones do.
PRAGMAS = """\
#pragma OPENCL FP_CONTRACT OFF
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif"""
# PoCL prints a count of its warnings: of loops left scalar, and of vectors too wide for the CPU.
CPU_PRAGMAS = PRAGMAS + "".join(
    f'\n#pragma clang diagnostic ignored "-W{name}"'
    for name in ("unknown-warning-option", "pass-failed", "psabi")
)


class ComputeKernel:
    """It is told which parameters are pointers, so its signature is never read."""

    def __init__(self, queue: Queue, sources: Sequence[Source], name: str, parameters: str) -> None:
        """`parameters` has a letter for each: r or w for memory that is read or written, else v."""
        submitter, device = unwrap(queue), device_of(queue)
        pragmas = Source("<pragmas>", CPU_PRAGMAS if device.is_cpu else PRAGMAS)
        context, recipe = submitter.context, Recipe("source", (pragmas, *sources))
        devices = build_devices_of(submitter.public_context, context, [queue.device])
        program = ProgramState.create(context, recipe, devices)
        # In the background, since Ctrl-C cannot reach a thread that is in the compiler.
        built = recipe._replace(step="build", words=device.options)
        program.translate(built, devices, background=True)
        program.ignore_warnings()
        kernel = create_kernel(program.executable(), name)
        limits = limits_on(submitter.device, program, kernel)
        program.kernels[name] = {submitter.device_key: limits}, signature_for(name, parameters)
        self.launcher, self.letters = Launcher(program, kernel, name), parameters
        # The most work-items, as a power of two, that a group may have.
        self.largest_group = min(device.largest_group, power_of_two_below(limits.sure_group_size))

    def launch(
        self, queue: Queue, groups: int, group_size: int, arguments: Sequence[KernelArgument]
    ) -> None:
        """It comes after the queue's earlier commands and before its later ones, on any queue."""
        target = unwrap(queue)
        after = () if target.backlog.in_order else [target.barrier(())]
        sizes = (groups * group_size, group_size)
        launched = self.launcher.launch(target, arguments, *sizes, None, after)
        if recorder := current_recorder():
            recorder.note_launch(target, self.launcher, sizes, arguments, self.letters)
        if after:
            target.barrier([launched])


def signature_for(name: str, letters: str) -> Signature:
    parameters = tuple(
        Parameter(f"argument{index}", "struct", "private")
        if letter == "v"
        else Parameter(f"argument{index}", "void*", "global", const=letter == "r")
        for index, letter in enumerate(letters)
    )
    signature = Signature(name, parameters, [CType()] * len(letters), {})
    signature.packers = [packed if letter == "v" else None for letter in letters]
    return signature


def packed(value: bytes | np.generic) -> bytes:
    return value if type(value) is bytes else scalar_bytes(value)  # type: ignore[arg-type]
