"""The engine that reads and writes the elements that arrays of indices name."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._arrays.array import Array
from .._arrays.data import ArrayData
from .._arrays.layout import Layout, Sizes
from .._base.wrapper import unwrap
from . import arrays, folds
from .call_cache import cached
from .device import power_of_two_above
from .dtypes import BOOL, INT64, UINT32, UINT64
from .elementwise import evaluate, execute
from .expression import Indices, Node, Pointer, Value, broadcast_shapes, cast
from .reduction import reduce

MOST_SCATTERED = 2**30  # at once, since the table of repeated indices counts in 32 bits


class Selection(NamedTuple):
    """Elements of `data`: its `axes` are replaced, at `place`, by the shape of the `indices`.

    The indices are in range, on the array's queue, and broadcast together.
    """

    data: ArrayData
    axes: Sizes
    indices: Sequence[ArrayData]
    place: int  # among the other axes
    are_distinct: bool = False

    @property
    def indices_shape(self) -> Sizes:
        return broadcast_shapes([each.layout.shape for each in self.indices])

    @property
    def shape(self) -> Sizes:
        others = [n for axis, n in enumerate(self.data.layout.shape) if axis not in self.axes]
        return (*others[: self.place], *self.indices_shape, *others[self.place :])


def check_bounds(indices: Sequence[tuple[ArrayData, int, int]]) -> None:
    """Each has its axis and that one's length. This waits, since the host has to raise."""
    reaches = [furthest(arrays.as_array(data)) for data, _, _ in indices]
    for (data, axis, length), found in zip(indices, reaches, strict=True):
        if data.layout.size and (reach := int(found)) >= length:
            highest = int(arrays.download(largest("max", data, data)))
            raise out_of_bounds(highest if highest >= length else ~reach, axis, length)


@cached
def furthest(indices: Array) -> Array:
    """The largest index, where -n counts as n - 1."""
    data = unwrap(indices)
    code = "x < 0 ? ~x : x" if data.dtype.kind == "i" else "x"
    return arrays.as_array(largest("check_bounds", Node(code, UINT64, data), data))


def largest(name: str, value: Value, data: ArrayData) -> ArrayData:
    """`value` is an expression in `data`."""
    axes = tuple(range(len(data.layout.shape)))
    return reduce(data.own_queue(), name, value, axes, folds.extreme(value.dtype, True), data)


def out_of_bounds(index: int, axis: int, length: int) -> IndexError:
    return IndexError(f"index {index} is out of bounds for axis {axis} with size {length}")


def gather(selection: Selection) -> ArrayData:
    """A new array, of any dtype."""
    data, *indices = map(arrays.as_array, (selection.data, *selection.indices))
    result = unwrap(gathered(data, selection.axes, selection.place, *indices))
    dtype = selection.data.dtype  # a repeat has its first call's, which may lack some metadata
    return result if result.dtype is dtype else result.view(result.layout, dtype)


@cached
def gathered(array: Array, axes: Sizes, place: int, *index_arrays: Array) -> Array:
    selection = Selection(unwrap(array), axes, [*map(unwrap, index_arrays)], place)
    queue = selection.data.own_queue()
    result = arrays.new(queue, selection.shape, selection.data.dtype)
    if result.nbytes:
        source, target = arrays.as_words([selection.data, result])
        indices = [among_others(selection, each) for each in selection.indices]
        offset = offsets_in(source.layout, selection.axes, indices)
        value = Node("x[y + z]", source.dtype, Pointer(source), offset, others(selection, source))
        evaluate(queue, "gather", value, target)
    return arrays.as_array(result)


def scatter(selection: Selection, values: ArrayData) -> None:
    """`values` has the array's dtype, and is broadcast. Of repeated indices, the last counts."""
    data, queue, shape = selection.data, selection.data.own_queue(), selection.shape
    arrays.check_writable(data)
    values.layout.fitted(shape)  # which raises before anything is enqueued
    if not math.prod(shape) * data.dtype.itemsize:
        return
    values = clear_of(arrays.on_queue(values, queue), data)
    target, source = arrays.as_words([data, values.view(values.layout.fitted(shape))])
    indices = [clear_of(each, data) for each in selection.indices]
    chosen = range(selection.place, selection.place + len(selection.indices_shape))
    # Repeats are harmless if they all write the same value.
    varies = any(source.layout.strides[axis] and shape[axis] > 1 for axis in chosen)
    start = (Pointer(target, is_written=True), others(selection, target), source)
    if selection.are_distinct or not varies:
        spread = [among_others(selection, each) for each in indices]
        offset = offsets_in(target.layout, selection.axes, spread)
        execute(queue, "scatter", Node("x[y + w] = z", None, *start, offset))
    else:
        offsets = evaluate(queue, "offsets", offsets_in(target.layout, selection.axes, indices))
        operands = [among_others(selection, each) for each in (offsets, are_last(offsets))]
        execute(queue, "scatter", Node("if (x4) x[y + w] = z", None, *start, *operands))


def clear_of(read: ArrayData, written: ArrayData) -> ArrayData:
    return arrays.copied(read) if arrays.overlap(read, written) else read


def offsets_in(layout: Layout, axes: Sizes, indices: Sequence[ArrayData]) -> Value:
    """How many of its items the indexed axes move through `layout`."""
    total: Value = np.int64(0)
    for axis, data in zip(axes, indices, strict=True):
        length, stride = layout.shape[axis], layout.strides[axis] // layout.itemsize
        operands = (cast(data, INT64), np.int64(length), np.int64(stride), total)
        total = Node("w + (x < 0 ? x + y : x) * z", INT64, *operands)
    return total


def among_others(selection: Selection, data: ArrayData) -> ArrayData:
    """An array of the indices' shape, with room after it for the other axes and for the words."""
    following = len(selection.data.layout.shape) - len(selection.axes) - selection.place + 1
    return data.view(data.layout.indexed((..., *[None] * following)))


def others(selection: Selection, words: ArrayData) -> Indices:
    """The offsets, in words, that the axes with no indices give."""
    layout, place = words.layout, selection.place
    axes = [
        (length, stride // layout.itemsize)
        for axis, (length, stride) in enumerate(zip(layout.shape, layout.strides, strict=True))
        if axis not in selection.axes
    ]
    axes[place:place] = [(1, 0)] * len(selection.indices_shape)
    shape, strides = zip(*axes, strict=True)
    return Indices(Layout(shape, strides, layout.offset // layout.itemsize, 1))


def are_last(offsets: ArrayData) -> ArrayData:
    """Whether each of a new array's elements is the last of those that equal it."""
    queue, size = offsets.own_queue(), offsets.layout.size
    if size > MOST_SCATTERED:
        raise ValueError(
            f"{size} indices are more than one assignment takes, {MOST_SCATTERED}; assign in parts"
        )
    count = power_of_two_above(2 * size)
    slots = evaluate(queue, "fill", np.uint32(0), arrays.new(queue, (count,), UINT32))
    start, mask = (Indices.flat(offsets.layout.shape), Pointer(offsets)), np.uint32(count - 1)
    noting = Node("note_offset_T(x, y, z, w)", None, *start, Pointer(slots, is_written=True), mask)
    execute(queue, "note_offsets", noting)
    return evaluate(
        queue, "are_last", Node("is_last_T(x, y, z, w)", BOOL, *start, Pointer(slots), mask)
    )
