"""What the engines share: their operands, and a loop of `loops/` built around an operation."""

from __future__ import annotations

import math
import re
import struct
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._arrays.data import ArrayData
from .._arrays.layout import Layout, Sizes
from .._compiler.source import Source
from .._queues.queue import Queue
from . import arrays
from .device import ComputeDevice, device_of, remembered
from .expression import Indices, Leaf, Pointer
from .kernel import ComputeKernel
from .library import functions_for, loop_source
from .operation import Operation
from .recorder import KernelArgument
from .text import CPUText, Text
from .walk import Walk, needs_long_indices, room_for

# On a CPU, a work-item takes a run of elements, as many at a time as suit the first-level cache.
CPU_LANES, CPU_RUN = 256, 16384

# Intel's compiler makes vectors of a loop only when told to in this way, and only if the number of
# its turns is not a constant. AS_WRITTEN saves it time on loops that would not gain.
CPU_LOOPS = {
    "AS_VECTORS(count)": '_Pragma("clang loop vectorize(assume_safety)") AS_SCALARS(count)',
    "AS_SCALARS(count)": "for (int lane = 0; lane < (count); lane++)",
    "AS_WRITTEN": '_Pragma("clang loop unroll(disable) vectorize(disable)")',
    "EACH_VECTOR(width)": "AS_WRITTEN for (int lane = 0; lane < count; lane += width)",
    "EACH_SPARE_LANE(width)": "AS_WRITTEN for (int lane = count; lane % width; lane++)",
}
# A GPU keeps the lanes in registers only if their loops are unrolled.
GPU_LOOPS = {"EACH_LANE": '_Pragma("unroll") for (int lane = 0; lane < LANES; lane++)'}

# Users' code comes first, and may have taken these names.
OWN_NAMES = """
    Axis Divisor Index Patch Place Plan Position Subtotal Total Totals Values Walk add_total advance
    chosen_lanes combine compute fill_lanes find_in_order find_in_tile find_patch identity lanes_in
    load_lanes locate quotient scan_tile set_total store_lanes store_total stride_of_axis total_at
    total_in value_combine value_identity
""".split()  # noqa: SIM905


class Loop(NamedTuple):
    """All that a kernel depends on, besides its operation and its indices."""

    files: tuple[str, ...]
    lanes: int
    macros: tuple[tuple[str, object], ...] = ()
    definitions: str = ""  # such as combine()
    parameters: str = ""  # the letters of those between the plan and the operation's own


class Planner:
    """Works out a launch over operands of one shape. That is remembered, so it may be slow."""

    def __init__(
        self, queue: Queue, operation: Operation, shape: Sizes, layouts: Sequence[Layout]
    ) -> None:
        """`layouts` are those of the inputs that have strides, and then of the outputs."""
        self.queue, self.device, self.operation = queue, device_of(queue), operation
        self.shape, self.layouts = shape, [layout.broadcast(shape) for layout in layouts]
        if math.prod(shape) >= 2**62:
            raise ValueError(f"an array of shape {shape} has too many elements to compute with")
        self.is_long = needs_long_indices(shape, self.layouts)
        self.walks: list[Walk] = []

    def walk(self, order: Sequence[int]) -> Walk:
        """Add the next of the plan's walks."""
        self.walks.append(Walk.over(self.shape, self.layouts, order))
        return self.walks[-1]

    def packed(self, *numbers: int) -> bytes:
        """The struct Plan, which ends with `numbers`."""
        room = room_for(self.walks)
        fields = [layout.offset // layout.itemsize for layout in self.layouts]
        for walk in self.walks:
            fields += walk.packed(room)
        fields += numbers
        return struct.pack(f"{len(fields)}{'q' if self.is_long else 'i'}", *fields)

    @cached_property
    def is_plan_in_memory(self) -> bool:
        """To be asked once the plan has all its walks."""
        # A pointer or a number for each, a stride among the plan's last numbers, and those others.
        others = 24 * (len(self.operation.inputs) + len(self.operation.outputs)) + 128
        return len(self.packed()) + others > min(self.device.parameter_bytes, 2048)

    def kernel(self, loop: Loop) -> ComputeKernel:
        macros = {
            "AXES": room_for(self.walks),
            "INDEX_IS_LONG": self.is_long,
            "PLAN_IS_IN_MEMORY": self.is_plan_in_memory,
        }
        key = (self.operation, loop, *macros.values())
        return remembered(
            self.device.kernels, key, lambda: build(self.queue, self.operation, loop, macros)
        )

    def launch(self, kernel: ComputeKernel, groups: int, group_size: int, *numbers: int) -> Launch:
        return Launch(kernel, self.packed(*numbers), self.is_plan_in_memory, groups, group_size)


class Launch(NamedTuple):
    kernel: ComputeKernel
    plan: bytes
    is_plan_in_memory: bool
    groups: int
    group_size: int

    def run(self, queue: Queue, arguments: Sequence[KernelArgument]) -> None:
        plan: KernelArgument = self.plan
        if self.is_plan_in_memory:
            plan = arrays.upload(queue, np.frombuffer(self.plan, np.uint8)).memory_object()
        self.kernel.launch(queue, self.groups, self.group_size, (plan, *arguments))


def build(
    queue: Queue, operation: Operation, loop: Loop, macros: Mapping[str, object]
) -> ComputeKernel:
    device = device_of(queue)
    text = CPUText(operation) if device.is_cpu else Text(operation)
    device.check([dtype for dtype in text.dtypes if dtype is not None])
    letters = "".join(letter for letter, _, _ in text.parameters())
    if 16 * len(letters) > 2 * (device.parameter_bytes - 64):
        raise TypeError(
            f"{operation.name} has {len(letters)} arrays and numbers, more than {device.name} can"
            " pass to one kernel; split it up"
        )
    name = "xp_" + re.sub(r"\W", "_", operation.name, flags=re.ASCII)[:64]
    macros = {**macros, **dict(loop.macros), "KERNEL_NAME": name, "LANES": loop.lanes}
    code = f"{text.declarations()}\n{text.compute()}\n{loop.definitions}"
    header = [preamble(device, macros), lane_loops(device), functions_for(code), code]
    sources = [*operation.sources, Source("<generated>", "\n".join(header))]
    own_lanes = "lanes_cpu" if device.is_cpu else "lanes_gpu"
    sources += map(loop_source, ("walk", "lanes", own_lanes, *loop.files))
    plan = "r" if macros["PLAN_IS_IN_MEMORY"] else "v"
    return ComputeKernel(queue, sources, name, plan + loop.parameters + letters)


def preamble(device: ComputeDevice, macros: Mapping[str, object]) -> str:
    defined = {
        **{name: f"clobj_{name}" for name in OWN_NAMES},
        **macros,
        "FOR_CPU": device.is_cpu,
        "LARGEST_GROUP": device.largest_group,
        "INLINE": "static inline __attribute__((always_inline))",
    }
    return f"{defines(defined)}\ntypedef {'long' if macros['INDEX_IS_LONG'] else 'int'} Index;"


def lane_loops(device: ComputeDevice) -> str:
    return defines(CPU_LOOPS if device.is_cpu else GPU_LOOPS)


def defines(macros: Mapping[str, object]) -> str:
    return "\n".join(
        f"#undef {name.partition('(')[0]}\n#define {name} {int(x) if isinstance(x, bool) else x}"
        for name, x in macros.items()
    )


def made_readable(leaves: Sequence[Leaf], queue: Queue) -> list[Leaf]:
    """A Pointer's array must be so already, since its offsets are worked out."""
    return [arrays.readable(x, queue) if isinstance(x, ArrayData) else x for x in leaves]


def layouts_of(leaves: Sequence[Leaf]) -> tuple[Layout, ...]:
    return tuple(leaf.layout for leaf in leaves if isinstance(leaf, ArrayData | Indices))


def arguments_of(leaves: Sequence[Leaf]) -> list[KernelArgument]:
    arguments: list[KernelArgument] = []
    for leaf in leaves:
        if isinstance(leaf, ArrayData):
            arguments.append(leaf.memory_object())
        elif isinstance(leaf, Pointer):
            arguments.append(leaf.data.memory_object())
        elif not isinstance(leaf, Indices):
            arguments.append(leaf)
    return arguments
