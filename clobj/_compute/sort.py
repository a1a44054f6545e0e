"""The engine that sorts rows, stably, by radix. `loops/sort_keys.cl` says how."""

from __future__ import annotations

import struct
from typing import NamedTuple

import numpy as np

from .._arrays.data import ArrayData
from .._compiler.source import Source
from .._queues.queue import Queue
from . import arrays, folds
from .device import ComputeDevice, device_of, divided_up, power_of_two_below, remembered
from .dtypes import INT64, UINT32, UINT64, DType, c_type
from .kernel import ComputeKernel
from .library import loop_source
from .loop import CPU_RUN
from .recorder import KernelArgument
from .scan import scan

DIGITS = 256
MOST_COUNTED_IN_32_BITS = 2**32 - 1
CPU_PART = 2**16  # the elements of a work-item, which with their copy stay in a core's cache
# On a CPU, a row of up to so many for each pass needs no digits. It must be a multiple of 16.
COMPARED_PER_BYTE = 48
MOST_LANES, MOST_LANES_WITH_ORIGINS, COUNTING_LANES = 31, 19, 16  # which must fit in registers


class Sorted(NamedTuple):
    values: ArrayData
    indices: ArrayData | None  # where in its row each of the values was


class Plan(NamedTuple):
    """As the kernels have it."""

    infinity: int
    flip: int
    offset: int
    rows: int
    length: int
    share: int = 0
    parts: int = 1
    shift: int = 0

    def packed(self) -> bytes:
        return struct.pack("2Q6q", *self)


class Variant(NamedTuple):
    """All that a kernel depends on."""

    name: str
    itemsize: int
    is_float: bool
    has_indices: bool = False
    counter: DType = UINT32

    @property
    def has_origins(self) -> bool:
        """Whether a tile notes where its elements were, which also tells their rows."""
        return self.has_indices or self.name == "sort_rows"


class SortKernel(NamedTuple):
    kernel: ComputeKernel
    items: int  # in a group
    capacity: int  # the most elements that a group sorts

    def run(self, queue: Queue, groups: int, plan: Plan, *memory: ArrayData) -> None:
        arguments: list[KernelArgument] = [each.memory_object() for each in memory]
        self.kernel.launch(queue, groups, self.items, [plan.packed(), *arguments])


def sort_rows(data: ArrayData, is_descending: bool, with_indices: bool) -> Sorted:
    """New arrays, sorted along the last axis. The dtype is real. NaNs come last either way."""
    queue, dtype, shape = data.own_queue(), data.dtype, data.layout.shape
    c_type(dtype)  # which raises unless it is a number
    source = arrays.contiguous(arrays.on_queue(data, queue))
    if not source.layout.size:
        return unfilled(source, with_indices)
    bits = 8 * dtype.itemsize
    plan = Plan(
        infinity=int(np.array(np.inf, dtype).view(f"u{bits // 8}")) if dtype.kind == "f" else 0,
        flip=((dtype.kind == "i") << (bits - 1)) ^ (2**bits - 1 if is_descending else 0),
        offset=source.layout.offset // dtype.itemsize,
        rows=source.layout.size // shape[-1],
        length=shape[-1],
    )
    variant = Variant("sort_rows", dtype.itemsize, dtype.kind == "f", with_indices)
    device = device_of(queue)
    if plan.length <= capacity_of(device, variant, largest_group(device)):
        kernel = kernel_for(queue, variant)
        if plan.length <= kernel.capacity:  # which is less if the driver allowed fewer work-items
            return sort_short_rows(kernel, source, plan, with_indices)
    return sort_long_rows(source, plan, with_indices)


def unfilled(like: ArrayData, with_indices: bool, shape: tuple[int, ...] = ()) -> Sorted:
    queue, shape = like.own_queue(), shape or like.layout.shape
    indices = arrays.new(queue, shape, INT64) if with_indices else None
    return Sorted(arrays.new(queue, shape, like.dtype), indices)


def memory_of(pair: Sorted) -> tuple[ArrayData, ArrayData]:
    """A kernel with no indices never touches what it gets in their place."""
    return pair.values, pair.values if pair.indices is None else pair.indices


def sort_short_rows(
    kernel: SortKernel, source: ArrayData, plan: Plan, with_indices: bool
) -> Sorted:
    queue, result = source.own_queue(), unfilled(source, with_indices)
    is_cpu = device_of(queue).is_cpu
    share = divided_up(CPU_RUN, plan.length) if is_cpu else kernel.capacity // plan.length
    groups = divided_up(plan.rows, share)
    spare = memory_of(unfilled(source, with_indices, (groups, plan.length))) if is_cpu else ()
    kernel.run(queue, groups, plan._replace(share=share), source, *memory_of(result), *spare)
    return result


def sort_long_rows(source: ArrayData, plan: Plan, with_indices: bool) -> Sorted:
    queue, itemsize = source.own_queue(), source.dtype.itemsize
    is_float = source.dtype.kind == "f"
    count = UINT32 if source.layout.size <= MOST_COUNTED_IN_32_BITS else UINT64
    counting = kernel_for(queue, Variant("count_digits", itemsize, is_float, False, count))
    moving = kernel_for(queue, Variant("move_by_digit", itemsize, is_float, with_indices, count))
    plan = plan._replace(share=moving.capacity, parts=divided_up(plan.length, moving.capacity))
    groups = plan.rows * plan.parts
    counts = arrays.new(queue, (groups * DIGITS,), count)
    targets = [unfilled(source, with_indices) for _ in range(min(itemsize, 2))]
    latest = Sorted(source, None)
    for byte in range(itemsize):
        target = targets[byte % 2]
        counting.run(queue, groups, plan, latest.values, counts)
        ends = scan(queue, "digit_ends", counts, (0,), folds.adding(count))
        moving.run(queue, groups, plan, *memory_of(latest), ends, *memory_of(target))
        latest, plan = target, plan._replace(offset=0, shift=plan.shift + 8)
    return latest


def local_room(device: ComputeDevice) -> int:
    """The bytes that a tile may take. rusticl has 32 KiB, and counts a kernel's use twice."""
    room = min(device.local_bytes, 48 << 10)
    return room if room > 32 << 10 else room // 2


def largest_group(device: ComputeDevice) -> int:
    """The counters must leave most of the room to the elements."""
    most = power_of_two_below(local_room(device) // 128)
    return 1 if device.is_cpu else min(device.largest_group, most)


def capacity_of(device: ComputeDevice, variant: Variant, items: int) -> int:
    if device.is_cpu:
        return CPU_PART
    if variant.name == "count_digits":
        return items * COUNTING_LANES
    # Besides the elements: each work-item's counters and sum, each digit's move, and some slack.
    room = local_room(device) - 44 * items - DIGITS * variant.counter.itemsize - 256
    lanes = room // (items * (variant.itemsize + 2 * variant.has_origins))
    lanes = min(lanes, MOST_LANES_WITH_ORIGINS if variant.has_origins else MOST_LANES)
    return items * max((lanes - 1) | 1, 1)  # an odd number


def kernel_for(queue: Queue, variant: Variant) -> SortKernel:
    device = device_of(queue)
    return remembered(device.kernels, variant, lambda: build(queue, variant, largest_group(device)))


def build(queue: Queue, variant: Variant, items: int) -> SortKernel:
    device = device_of(queue)
    capacity = capacity_of(device, variant, items)
    macros = {
        variant.name.upper(): 1,
        "Bits": (bits := c_type(np.dtype(f"u{variant.itemsize}"))),
        "Bits16": f"{bits}16",
        "Count": c_type(variant.counter),
        "IS_FLOAT": int(variant.is_float),
        "HAS_INDICES": int(variant.has_indices),
        "HAS_ORIGINS": int(variant.has_origins),
        "ITEMS": items,
        "LANES": capacity // items,
        "LONGEST_COMPARED": COMPARED_PER_BYTE * variant.itemsize,
        "INLINE": "static inline __attribute__((always_inline))",
    }
    header = "\n".join(f"#define {name} {value}" for name, value in macros.items())
    files = ("sort_keys", "sort_runs" if device.is_cpu else "sort_tiles")
    letters = {
        "sort_rows": "vrwwww" if device.is_cpu else "vrww",
        "count_digits": "vrw",
        "move_by_digit": "vrrrww",
    }
    sources = [Source("<generated>", header), *map(loop_source, files)]
    kernel = ComputeKernel(queue, sources, f"xp_{variant.name}", letters[variant.name])
    if kernel.largest_group < items:
        return build(queue, variant, kernel.largest_group)
    return SortKernel(kernel, items, capacity)
