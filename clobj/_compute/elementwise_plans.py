"""How the elementwise engine shares elements out among work-items."""

from collections.abc import Sequence

from .._arrays.layout import Layout, Sizes
from .._queues.queue import Queue
from .device import divided_up, power_of_two_below
from .loop import CPU_LANES, CPU_RUN, Launch, Loop, Planner
from .operation import Operation
from .walk import Walk, divisor, in_memory_order

GPU_LANES = 4  # and twice as many of elements of one or two bytes
WIDEST_GAP = 256  # in rows, between a work-item's lanes
# The next three are for an operand that lies across the rows.
CPU_TILE = (128, 128)  # rows and columns
GPU_TILE_COLUMNS, PATCH_COLUMNS = 32, 8
SHORTEST_GPU_SIDE = 24  # a smaller matrix would leave most of a tile empty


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
    macros = (("TILE_COLUMNS", GPU_TILE_COLUMNS), ("PATCH_COLUMNS", PATCH_COLUMNS))
    walk, kernel = planner.walks[0], planner.kernel(Loop(("elementwise_gpu",), lanes, macros))
    group_size = kernel.largest_group
    has_patches = group_size >= 32 * GPU_TILE_COLUMNS // PATCH_COLUMNS
    if has_patches and (crossed := with_crossing_rows(walk, SHORTEST_GPU_SIDE)):
        planner.walks[0] = crossed
        (rows, strides), (columns, _) = crossed.axes[-2:]
        gap, across = group_size // GPU_TILE_COLUMNS, divided_up(columns, GPU_TILE_COLUMNS)
        tiles = across * divided_up(rows, gap * lanes)
        groups = walk.size // (rows * columns) * tiles
    else:
        rows, strides = walk.axes[0]
        columns, across, tiles = walk.size // rows, 1, 0
        # Narrow enough that only a small share of the work-items have lanes beyond the last row.
        gap = min(power_of_two_below(rows // (8 * lanes)), WIDEST_GAP)
        whole, rest = divmod(rows, gap * lanes)
        groups = divided_up((whole * gap + min(rest, gap)) * columns, group_size)
    numbers = [rows, *divisor(columns), gap, *(each * gap for each in strides), tiles > 0]
    numbers += [*divisor(across), *divisor(tiles or 1)]
    return planner.launch(kernel, groups, group_size, *numbers)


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
