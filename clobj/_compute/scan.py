"""The engine for running totals, and for packing the elements that a mask chooses."""

import math
import struct
from collections.abc import Sequence
from functools import partial

from .._arrays.array import Array
from .._arrays.data import ArrayData
from .._arrays.layout import Layout, Sizes
from .._base.wrapper import unwrap
from .._queues.queue import Queue
from . import arrays, folds
from .call_cache import cached
from .device import device_of, divided_up, power_of_two_below, remembered
from .dtypes import INT64, DType, c_type, widened
from .expression import Leaf, Value, cast, shape_of
from .folds import Fold
from .kernel import ComputeKernel
from .loop import CPU_LANES, CPU_RUN, Launch, Loop, Planner, arguments_of, layouts_of, made_readable
from .operation import Operation, operation_of
from .text import loop_for
from .walk import in_memory_order

SHORTEST_IN_TILES = 256  # a shorter row would leave most of a work-group idle
MOST_LANES = 16  # of a work-item in a tile; it must divide 32
PART_ACROSS_ROWS = 256  # the elements of a part, where neighbours in memory are of different rows
FEWEST_CPU_ROWS = 16  # that are worth being a CPU's lanes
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
            totals = totals_of_parts(queue, launch, (parts, rows), arguments, result.dtype)
            totals = scan(queue, name, totals, (0,), fold)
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
    totals = totals_of_parts(queue, launch, (parts, 1), [*leaves, unused, unused], INT64)
    if parts > 1:
        totals = unwrap(running_counts(arrays.as_array(totals), name))
    count = int(arrays.download(totals.view(totals.layout.indexed((-1, 0)))))
    result = arrays.new(queue, (count,), value.dtype)
    if count:
        launch.run(queue, [totals.memory_object(), NO, *arguments_of([*leaves, unused, result])])
    return result


@cached
def running_counts(counts: Array, name: str) -> Array:
    return arrays.as_array(scan(counts.queue, name, unwrap(counts), (0,), folds.adding(INT64)))


def totals_of_parts(
    queue: Queue, launch: Launch, shape: Sizes, arguments: Sequence[Leaf], dtype: DType
) -> ArrayData:
    """The first launch. `shape` is (parts, rows)."""
    totals = arrays.new(queue, shape, dtype)
    launch.run(queue, [totals.memory_object(), YES, *arguments_of(arguments)])
    return totals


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
    shape, operation, device = planner.shape, planner.operation, planner.device
    rows = planner.walk([axis for axis in range(len(shape)) if axis not in axes]).size
    along = planner.walk(axes)
    length, packs = along.size, len(operation.outputs) > 1
    order = [axis for axis in in_memory_order(planner.layouts[0]) if shape[axis] > 1]
    is_along_memory = not order or order[-1] in axes
    dtype, scanned = operation.outputs[0], len(planner.layouts) - len(operation.outputs)

    def kernel_for(files: tuple[str, ...], lanes: int, **macros: object) -> ComputeKernel:
        macros |= {"PACKS": packs, "SCANNED": f"of{scanned}"}
        macros |= {"PACKED": f"of{scanned + 1}", "PACKED_ARRAY": f"array{scanned + 1}"}
        code = f"typedef {c_type(dtype)} Total;\n{folds.definitions(fold, dtype)}"
        return planner.kernel(Loop(("scan", *files), lanes, (*macros.items(),), code, "wv"))

    width, part_length, per_group = 1, PART_ACROSS_ROWS, 1
    if device.is_cpu:
        across = rows >= FEWEST_CPU_ROWS and (not is_along_memory or length < FEWEST_CPU_ROWS)
        loop = loop_for(fold.combine)
        kernel, group_size = (
            kernel_for(("scan_cpu",), CPU_LANES, ACROSS_ROWS=across, EACH_TOTAL=loop),
            1,
        )
        part_length = CPU_RUN if is_along_memory else PART_ACROSS_ROWS
        width = CPU_LANES if across else divided_up(CPU_RUN, min(length, part_length))
    elif packs or (is_along_memory and length >= SHORTEST_IN_TILES):
        group_size, itemsize = device.largest_group, 4 if packs else dtype.itemsize
        # A third of the local memory: the groups' sums need more, and some drivers count it twice.
        room = power_of_two_below(device.local_bytes // (3 * group_size * itemsize))
        has_one_axis = len(along.axes) == 1
        lanes = min(room, MOST_LANES if has_one_axis else MOST_LANES // 2)
        files = ("scan_tile", "pack_gpu" if packs else "scan_tiles_gpu")
        in_tiles = partial(kernel_for, files, lanes, HAS_ONE_AXIS=has_one_axis)
        while (kernel := in_tiles(ITEMS=group_size)).largest_group < group_size:
            group_size = kernel.largest_group
        part_length = group_size * lanes
    else:
        kernel = kernel_for(("scan_gpu",), 1)
        group_size = per_group = kernel.largest_group
    blocks, parts = divided_up(rows, width), divided_up(length, part_length)
    groups = divided_up(blocks * parts, per_group)
    return planner.launch(kernel, groups, group_size, width, blocks, part_length), parts
