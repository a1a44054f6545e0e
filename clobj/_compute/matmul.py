"""The engine that multiplies stacks of matrices, and sums of products in general."""

from __future__ import annotations

import functools
import math
import struct
from collections.abc import Sequence

from .._arrays.data import ArrayData
from .._arrays.layout import Layout, Sizes
from .._base.wrapper import unwrap
from .._queues.queue import Queue
from . import arrays, folds, tiles
from .device import device_of, divided_up, remembered
from .dtypes import FLOAT32, UINT32, DType, widened
from .elementwise import evaluate
from .expression import Node, Value, broadcast_shapes, cast
from .loop import Launch
from .reduction import reduce
from .tiles import Tile
from .walk import Walk, needs_long_indices

# Of the inner axis. A shorter part is not worth its store, and a longer one is rounded too often.
SHORTEST_PART, LONGEST_PART = 256, 16384
LONGEST_WHERE_LOOPS_ARE_CUT = 1024


def sum_of_products(
    queue: Queue,
    name: str,
    factors: Sequence[ArrayData],
    axes: Sizes,
    dtype: DType,
    conjugates_first: bool = False,
) -> ArrayData:
    """The factors are broadcast, and their product is never stored. A float16 gives a float32."""
    wide = widened(dtype)
    values = [cast(cast(each, dtype), wide) for each in factors]
    if conjugates_first and dtype.kind == "c":
        values[0] = Node("(T)(x.x, -x.y)", wide, values[0])
    code = folds.in_x_and_y(folds.multiplying(wide))
    product: Value = functools.reduce(lambda x, y: Node(code, wide, x, y), values)
    shape = broadcast_shapes([each.layout.shape for each in factors])
    if all(shape[axis] == 1 for axis in axes):
        # A sum is never -0. The 0 is passed, since rusticl would leave out a literal one.
        total = evaluate(queue, name, Node("x + y", wide, product, wide.type(0)))
        return reshaped(total, tuple(n for axis, n in enumerate(shape) if axis not in axes))
    whole = next((each for each in factors if each.layout.shape == shape), None)
    return reduce(queue, name, product, axes, folds.adding(wide), whole)


def matrix_product(
    queue: Queue, left: ArrayData, right: ArrayData, dtype: DType, out: ArrayData | None = None
) -> ArrayData:
    """Of (..., rows, length) and (..., length, columns), as `dtype` or as a wider one.

    The result is in C order. It is written to `out`, and so shares its buffer, only if that suits.
    """
    batch = broadcast_shapes([left.layout.shape[:-2], right.layout.shape[:-2]])
    shape = (*batch, left.layout.shape[-2], right.layout.shape[-1])
    left, right = with_batch_as_rows(left, right)
    inner = broadcast_shapes([left.layout.shape[:-2], right.layout.shape[:-2]])
    rows, (length, columns) = left.layout.shape[-2], right.layout.shape[-2:]
    if min(rows, length, columns) > 1 and 0 not in batch:
        result = by_tiles(queue, left, right, inner, dtype, out)
        if result is not None:
            return reshaped(result, shape)
    # As (..., length, rows, columns), so that neighbouring work-items have neighbouring results.
    factors = [
        left.view(swapped(left.layout).indexed((..., None))),
        right.view(right.layout.indexed((..., None, slice(None)))),
    ]
    return reshaped(sum_of_products(queue, "matmul", factors, (len(inner),), dtype), shape)


def swapped(layout: Layout) -> Layout:
    return layout.transposed([*range(len(layout.shape) - 2), -1, -2])


def in_batch(layout: Layout, batch: Sizes) -> Layout:
    return layout.broadcast((*batch, *layout.shape[-2:]))


def reshaped(dense: ArrayData, shape: Sizes) -> ArrayData:
    if dense.layout.shape == shape:
        return dense
    return dense.view(Layout.dense(shape, dense.layout.itemsize, dense.layout.offset))


def with_batch_as_rows(left: ArrayData, right: ArrayData) -> tuple[ArrayData, ArrayData]:
    """A stack times one matrix is one tall product, if a view can have that shape."""
    *outer, length = left.layout.shape
    if len(outer) > 1 and math.prod(right.layout.shape[:-2]) == 1:
        tall = left.layout.reshaped((math.prod(outer), length))
        if tall is not None:
            first = (0,) * (len(right.layout.shape) - 2)
            return left.view(tall), right.view(right.layout.indexed(first))
    return left, right


def by_tiles(
    queue: Queue,
    left: ArrayData,
    right: ArrayData,
    batch: Sizes,
    dtype: DType,
    out: ArrayData | None,
) -> ArrayData | None:
    """None if no tile suits the product and the device."""
    # A sum of floats that are 0 or 1 cannot wrap around to 0.
    wide = dtype if dtype.itemsize >= 4 else UINT32 if dtype.kind in "iu" else FLOAT32
    device = device_of(queue)
    device.check([wide])
    rows, (length, columns) = left.layout.shape[-2], right.layout.shape[-2:]
    sizes = (math.prod(batch), (rows, columns, length))
    tile = remembered(
        device.plans, ("tile", wide, sizes), lambda: best_tile(queue, wide, *sizes) or ()
    )
    if not tile:
        return None
    left, right = (converted(queue, each, dtype, wide) for each in (left, right))
    if sum(n > 1 for n in batch) > tiles.BATCH_AXES + 1:  # in copies, these axes are walked as one
        left, right = (arrays.copied(x.view(in_batch(x.layout, batch))) for x in (left, right))
    layouts = (left.layout, right.layout)
    launch, parts = remembered(
        device.plans, ("matmul", wide, layouts), lambda: plan(queue, wide, tile, batch, *layouts)
    )
    if parts > 1 or out is None or not can_write(queue, out, wide, (left, right)):
        out = arrays.new(queue, (parts, *batch, rows, columns), wide)
    launch.run(queue, [each.memory_object() for each in (left, right, out)])
    return out if parts == 1 else reduce(queue, "matmul", out, (0,), folds.adding(wide))


def can_write(queue: Queue, out: ArrayData, dtype: DType, operands: Sequence[ArrayData]) -> bool:
    return (
        out.dtype == dtype
        and out.is_dense
        and not out.layout.offset
        and out.own_queue() is queue
        and arrays.is_aligned(out)
        and not any(arrays.overlap(out, each) for each in operands)
    )


def converted(queue: Queue, data: ArrayData, dtype: DType, wide: DType) -> ArrayData:
    """What the kernel can read. A copy does not repeat what has been broadcast."""
    if data.dtype == dtype == wide:
        return arrays.readable(data, queue)
    once = tuple(slice(None if stride else 1) for stride in data.layout.strides)
    value = cast(cast(data.view(data.layout.indexed(once)), dtype), wide)
    copy = evaluate(queue, "astype", value)
    return copy.view(copy.layout.broadcast(data.layout.shape))


def best_tile(queue: Queue, dtype: DType, count: int, shape: tuple[int, int, int]) -> Tile | None:
    if device_of(queue).is_cpu:
        return tiles.cpu_tile(queue, dtype.itemsize)
    for tile in tiles.gpu_tiles(queue, dtype.itemsize, count, shape):
        if tiles.kernel_for(queue, dtype, tile, False).largest_group >= tile.items_on_a_gpu:
            return tile
    return None


def plan(
    queue: Queue, dtype: DType, tile: Tile, batch: Sizes, left: Layout, right: Layout
) -> tuple[Launch, int]:
    """The launch, and the number of parts that it cuts the inner axis into."""
    rows, (length, columns) = left.shape[-2], right.shape[-2:]
    # Both as (..., outer, inner).
    layouts = [in_batch(each, batch) for each in (left, swapped(right))]
    walk = Walk.over(batch, layouts, range(len(batch)))
    groups = walk.size * tile.count_in(rows, columns)
    part_length = length_of_parts(queue, tile, groups, rows, columns, length)
    parts = divided_up(length, part_length)
    is_long = needs_long_indices((max(parts * walk.size * rows * columns, length),), layouts)
    fields = [each.offset // each.itemsize for each in layouts]
    fields += [*walk.packed(tiles.BATCH_AXES), rows, columns, length]
    fields += [each.strides[axis] // each.itemsize for axis in (-2, -1) for each in layouts]
    packed = struct.pack(f"{len(fields) + 1}{'q' if is_long else 'i'}", *fields, part_length)
    kernel = tiles.kernel_for(queue, dtype, tile, is_long)
    group_size = 1 if device_of(queue).is_cpu else tile.items_on_a_gpu
    return Launch(kernel, packed, False, groups * parts, group_size), parts


def length_of_parts(
    queue: Queue, tile: Tile, groups: int, rows: int, columns: int, length: int
) -> int:
    """A result with too few tiles to fill the device gets more groups from its inner axis."""
    device = device_of(queue)
    at_once = 4 if device.is_cpu else 2 if tile.block_rows * tile.block_columns > 16 else 16
    filling = divided_up(length, max(at_once * device.compute_units // groups, 1))
    # The parts' results stay smaller than the operands.
    longest = max(LONGEST_PART, 4 * min(rows, columns))
    if unwrap(queue).context.quirks.cuts_loops_short:
        longest = LONGEST_WHERE_LOOPS_ARE_CUT
    return divided_up(min(max(filling, SHORTEST_PART), longest), tile.depth) * tile.depth
