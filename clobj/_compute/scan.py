"""The engine for running totals, and for packing the elements that a mask chooses."""

import math
import struct
from collections.abc import Sequence

from .._arrays.data import ArrayData
from .._arrays.layout import Layout, Sizes
from .._queues.queue import Queue
from . import arrays, folds
from .device import device_of, divided_up, power_of_two_below, remembered
from .dtypes import INT64, c_type, widened
from .expression import Leaf, Value, cast, shape_of
from .folds import Fold
from .loop import CPU_RUN, Launch, Loop, Planner, arguments_of, layouts_of, made_readable
from .operation import Operation, operation_of
from .walk import in_memory_order

SHORTEST_IN_TILES = 256  # a shorter row would leave most of a work-group idle
PART_ACROSS_ROWS = 256  # the elements of a part, where neighbours in memory are of different rows
UNWALKED = Layout((), (), 0, 1)
YES, NO = struct.pack("i", 1), struct.pack("i", 0)


def scan(queue: Queue, name: str, value: Value, axes: Sizes, fold: Fold) -> ArrayData:
    """A new array of inclusive totals, along `axes` in C order.

    A float16 is combined, and returned, as a float32.
    """
    value, shape = cast(value, widened(value.dtype)), shape_of(value)
    result = arrays.new(queue, shape, value.dtype)
    if 0 not in shape:
        operation, leaves = operation_of(name, [value], fold.sources)
        leaves = made_readable(leaves, queue)
        layouts = (*layouts_of(leaves), result.layout)
        launch, parts = planned(queue, operation, shape, layouts, axes, fold)
        arguments, totals = [*leaves, result], result  # which a single part never reads
        if parts > 1:
            rows = math.prod(shape) // math.prod(shape[axis] for axis in axes)
            totals = totals_of_parts(queue, name, launch, (parts, rows), arguments, result, fold)
        launch.run(queue, [totals.memory_object(), NO, *arguments_of(arguments)])
    return result


def pack(queue: Queue, name: str, mask: Value, value: Value) -> ArrayData:
    """The elements of `value` where `mask`, of the same shape, is true, in C order. This waits."""
    shape, counting = shape_of(mask), folds.adding(INT64)
    if 0 in shape:
        return arrays.new(queue, (0,), value.dtype)
    operation, leaves = operation_of(name, [cast(mask, INT64), value])
    leaves = made_readable(leaves, queue)
    layouts, axes = (*layouts_of(leaves), UNWALKED, UNWALKED), tuple(range(len(shape)))
    launch, parts = planned(queue, operation, shape, layouts, axes, counting)
    unused = arrays.new(queue, (1,), INT64)
    totals = totals_of_parts(
        queue, name, launch, (parts, 1), [*leaves, unused, unused], unused, counting
    )
    count = int(arrays.download(totals.view(totals.layout.indexed((-1, 0)))))
    result = arrays.new(queue, (count,), value.dtype)
    if count:
        launch.run(queue, [totals.memory_object(), NO, *arguments_of([*leaves, unused, result])])
    return result


def totals_of_parts(
    queue: Queue,
    name: str,
    launch: Launch,
    shape: Sizes,
    arguments: Sequence[Leaf],
    like: ArrayData,
    fold: Fold,
) -> ArrayData:
    """For each part of each row, the total up to its end."""
    totals = arrays.new(queue, shape, like.dtype)
    launch.run(queue, [totals.memory_object(), YES, *arguments_of(arguments)])
    return scan(queue, name, totals, (0,), fold) if shape[0] > 1 else totals


def planned(
    queue: Queue,
    operation: Operation,
    shape: Sizes,
    layouts: tuple[Layout, ...],
    axes: Sizes,
    fold: Fold,
) -> tuple[Launch, int]:
    """The launch, and the number of parts in a row."""
    key = (operation, shape, layouts, axes, fold, "scan")
    plans = device_of(queue).plans
    return remembered(
        plans, key, lambda: plan(Planner(queue, operation, shape, layouts), axes, fold)
    )


def plan(planner: Planner, axes: Sizes, fold: Fold) -> tuple[Launch, int]:
    shape, operation, is_cpu = planner.shape, planner.operation, planner.device.is_cpu
    rows = planner.walk([axis for axis in range(len(shape)) if axis not in axes]).size
    length = planner.walk(axes).size
    order = [axis for axis in in_memory_order(planner.layouts[0]) if shape[axis] > 1]
    is_along_memory = not order or order[-1] in axes
    in_tiles = not is_cpu and is_along_memory and length >= SHORTEST_IN_TILES

    dtype, scanned = operation.outputs[0], len(planner.layouts) - len(operation.outputs)
    macros = {"IN_TILES": in_tiles, "PACKS": len(operation.outputs) > 1, "SCANNED_AT": scanned}
    names = {"SCANNED": f"of{scanned}", "SCANNED_ARRAY": f"array{scanned}"}
    names |= {"PACKED": f"of{scanned + 1}", "PACKED_ARRAY": f"array{scanned + 1}"}
    code = f"typedef {c_type(dtype)} Total;\n{folds.definitions(fold, dtype)}"
    # A third of the local memory: the groups' sums need more, and some drivers count it twice.
    room = planner.device.local_bytes // (3 * planner.device.largest_group * dtype.itemsize)
    lanes = min(power_of_two_below(room), 8) if in_tiles else 1
    kernel = planner.kernel(Loop("scan", lanes, (*macros.items(), *names.items()), code, "wv"))

    group_size = 1 if is_cpu else kernel.largest_group
    if in_tiles:
        width, part_length = 1, group_size * lanes
    elif is_cpu:
        part_length = CPU_RUN if is_along_memory else PART_ACROSS_ROWS
        width = divided_up(CPU_RUN, min(length, part_length))
    else:
        width, part_length = 1, PART_ACROSS_ROWS
    blocks, parts = divided_up(rows, width), divided_up(length, part_length)
    groups = blocks * parts if in_tiles else divided_up(blocks * parts, group_size)
    return planner.launch(kernel, groups, group_size, width, blocks, part_length), parts
