"""What the engines know of a device, and the kernels that they have built for it."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

import clraw as cl

from .._base.wrapper import unwrap
from .._commands.submitter import Submitter
from .._devices.context import helpers_of
from .._queues.queue import Queue
from .dtypes import SINGLE_PRECISION, DType

T = TypeVar("T")

MOST_REMEMBERED = 4096


class ComputeDevice:
    """One device of one context."""

    def __init__(self, queue: Submitter) -> None:
        device = queue.device
        self.name = device.name
        # A simulator claims every type, and is of most use on the kernels that share memory.
        is_cpu = device.type & ~cl.CL_DEVICE_TYPE_DEFAULT == cl.CL_DEVICE_TYPE_CPU
        # Whether kernels take the shape for CPUs, with one work-item a group and long loops.
        self.is_cpu = is_cpu and not queue.context.quirks.cuts_loops_short
        self.has_fp64 = "cl_khr_fp64" in device.extensions
        self.vector_lanes_interfere = queue.context.quirks.vector_lanes_interfere
        self.compute_units: int = device.max_compute_units
        self.local_bytes: int = device.local_mem_size
        self.parameter_bytes: int = device.max_parameter_size
        # Each work-item may need 128 bytes of local memory.
        most = min(
            device.max_work_group_size, device.max_work_item_sizes[0], self.local_bytes // 128
        )
        self.largest_group = power_of_two_below(min(most, 256))
        rounds_correctly = device.single_fp_config & cl.CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT
        self.options = ("-cl-fp32-correctly-rounded-divide-sqrt",) if rounds_correctly else ()
        self.kernels: dict[Hashable, Any] = {}
        self.plans: dict[Hashable, Any] = {}

    def default(self, dtype: DType) -> DType:
        """For a dtype that NumPy would choose, as against one that the user has asked for."""
        return dtype if self.has_fp64 else SINGLE_PRECISION.get(dtype, dtype)

    def check(self, dtypes: Sequence[DType]) -> None:
        for dtype in () if self.has_fp64 else dtypes:
            if dtype in SINGLE_PRECISION:
                raise TypeError(
                    f"{self.name} has no double precision, so it cannot compute with {dtype}; use"
                    f" {SINGLE_PRECISION[dtype]}"
                )


def remembered(table: dict[Hashable, Any], key: Hashable, make: Callable[[], T]) -> T:
    """What `make` gave for this key before. A table that is full starts again."""
    found: T | None = table.get(key)
    if found is None:
        if len(table) >= MOST_REMEMBERED:
            table.clear()
        found = table[key] = make()
    return found


def device_of(queue: Queue) -> ComputeDevice:
    submitter = unwrap(queue)
    helpers, key = helpers_of(submitter.public_context), ("compute", submitter.device.address)
    device: ComputeDevice = helpers.get(key) or helpers.setdefault(key, ComputeDevice(submitter))
    return device


def power_of_two_below(number: int) -> int:
    return 1 << max(number.bit_length() - 1, 0)


def power_of_two_above(number: int) -> int:
    return 1 << max(number - 1, 0).bit_length()


def divided_up(number: int, divisor: int) -> int:
    return -(-number // divisor)
