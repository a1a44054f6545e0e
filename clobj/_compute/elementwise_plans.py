"""How the elementwise engine shares elements out among work-items."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from .._arrays.layout import Layout, Sizes
from .._queues.queue import Queue
from .device import divided_up, power_of_two_below
from .loop import CPU_LANES, CPU_RUN, Launch, Loop, Planner
from .operation import Operation
from .walk import Walk, divisor, in_memory_order

GPU_LANES = 4  # and twice as many of elements of one or two bytes
WIDEST_GAP = 256  # in rows, between a work-item's lanes
MOST_GROUPS_OVER_FEWEST = 1.125  # that an outer axis may need, and still take the lanes
# The next three are for an operand that lies across the rows.
CPU_TILE = (128, 128)  # rows and columns
GPU_TILE_COLUMNS, PATCH_COLUMNS, PATCH_ITEMS = 32, 8, 32
SHORTEST_GPU_SIDE = 24  # a smaller matrix would leave most of a tile empty


class Matrices(NamedTuple):
    """A walk as loops/elementwise_gpu.cl sees it."""

    axis: int  # of the rows
    columns: int
    gap: int
    groups_in_matrix: int
    groups: int


def plan(queue: Queue, operation: Operation, shape: Sizes, layouts: Sequence[Layout]) -> Launch:
    planner = Planner(queue, operation, shape, layouts)
    planner.walk(in_memory_order(planner.layouts[-1]))
    return plan_for_a_cpu(planner) if planner.device.is_cpu else plan_for_a_gpu(planner)


def plan_for_a_cpu(planner: Planner) -> Launch:
    walk, kernel = planner.walks[0], planner.kernel(Loop(("elementwise_cpu",), CPU_LANES))
    pitch, (height, width) = walk.axes[-1][0], CPU_TILE
    if pitch > width and (crossed := with_crossing_rows(walk, 2)):
        planner.walks[0] = crossed
    else:
        pitch, height, width = walk.size, 1, CPU_RUN
    groups = divided_up(walk.size // pitch, height) * divided_up(pitch, width)
    return planner.launch(kernel, groups, 1, pitch, height, width)


def plan_for_a_gpu(planner: Planner) -> Launch:
    are_narrow = all(layout.itemsize <= 2 for layout in planner.layouts)
    lanes = 1 if planner.operation.has_effects else GPU_LANES * (2 if are_narrow else 1)
    macros = {
        "TILE_COLUMNS": GPU_TILE_COLUMNS,
        "PATCH_COLUMNS": PATCH_COLUMNS,
        "PATCH_ITEMS": PATCH_ITEMS,
    }
    kernel = planner.kernel(Loop(("elementwise_gpu",), lanes, (*macros.items(),)))
    walk, group_size = planner.walks[0], kernel.largest_group
    has_patches = group_size >= PATCH_ITEMS * GPU_TILE_COLUMNS // PATCH_COLUMNS
    crossed = with_crossing_rows(walk, SHORTEST_GPU_SIDE) if has_patches else None
    if crossed:
        walk = planner.walks[0] = crossed
        seen = in_tiles(walk, lanes, group_size)
    else:
        # The outermost axis, unless it is so short that many lanes would be idle.
        choices = [in_order(walk, axis, lanes, group_size) for axis in range(len(walk.axes))]
        fewest = min(each.groups for each in choices)
        seen = next(each for each in choices if each.groups <= MOST_GROUPS_OVER_FEWEST * fewest)
    (rows, strides), across = walk.axes[seen.axis], divided_up(seen.columns, GPU_TILE_COLUMNS)
    numbers = [rows, *divisor(seen.columns), seen.gap, *(each * seen.gap for each in strides)]
    numbers += [crossed is not None, *divisor(across), *divisor(seen.groups_in_matrix)]
    return planner.launch(kernel, seen.groups, group_size, *numbers)


def in_order(walk: Walk, axis: int, lanes: int, group_size: int) -> Matrices:
    rows, columns = walk.axes[axis][0], math.prod(length for length, _ in walk.axes[axis + 1 :])
    # Narrow enough that only a small share of the work-items have lanes beyond the last row.
    gap = min(power_of_two_below(rows // (8 * lanes)), WIDEST_GAP)
    whole, rest = divmod(rows, gap * lanes)
    groups = divided_up((whole * gap + min(rest, gap)) * columns, group_size)
    return Matrices(axis, columns, gap, groups, walk.size // (rows * columns) * groups)


def in_tiles(walk: Walk, lanes: int, group_size: int) -> Matrices:
    (rows, _), (columns, _) = walk.axes[-2:]
    gap = group_size // GPU_TILE_COLUMNS
    tiles = divided_up(columns, GPU_TILE_COLUMNS) * divided_up(rows, gap * lanes)
    return Matrices(-2, columns, gap, tiles, walk.size // (rows * columns) * tiles)


def with_crossing_rows(walk: Walk, shortest: int) -> Walk | None:
    """If an operand's neighbours in memory lie along another axis than the last, as in a
    transpose, the same walk with that axis as its rows. Neither axis is shorter than `shortest`.
    """
    *outer, (columns, along) = walk.axes
    crossing = [
        (abs(stride), -place)
        for place, (length, strides) in enumerate(outer)
        for stride, own in zip(strides, along, strict=True)
        if 0 < abs(stride) < abs(own) and min(length, columns) >= shortest
    ]
    if not crossing:
        return None
    rows = outer.pop(-min(crossing)[1])
    return Walk(walk.size, [*outer, rows, walk.axes[-1]])
