"""The order in which a kernel visits its operands' elements, packed as loops/walk.cl has it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from .._arrays.layout import Layout, Sizes, merged

# A kernel is built for the first of these that has room for its walks' inner axes.
ROOM_FOR_AXES = (3, 8, 64)
# Beyond this, indices are long. The margin is for a work-group that starts before the end.
LARGEST_INT_INDEX = 2**31 - 2**24


class Walk(NamedTuple):
    size: int
    axes: list[tuple[int, Sizes]]  # each one's length, and its stride in each operand

    @classmethod
    def over(cls, shape: Sizes, layouts: Sequence[Layout], order: Sequence[int]) -> "Walk":
        """Over the axes in `order`, the outermost first, of layouts that all have `shape`."""
        lengths = [shape[axis] for axis in order]
        strides = [[each.strides[axis] // each.itemsize for axis in order] for each in layouts]
        size = math.prod(lengths)
        return cls(size, (merged(lengths, *strides) if size else []) or [(1, (0,) * len(layouts))])

    def packed(self, room: int) -> list[int]:
        (_, outer_stride), *inner = self.axes
        numbers = [self.size, len(inner)]
        for length, strides in reversed(inner):
            numbers += [*divisor(length), *strides]
        return [*numbers, *[0] * (room - len(inner)) * (3 + len(outer_stride)), *outer_stride]


def divisor(value: int) -> tuple[int, int, int]:
    """With Granlund and Montgomery's multiplier, as an int has it, and shift. They suit 31 bits."""
    shift = (value - 1).bit_length()
    multiplier = 2**32 * (2**shift - value) // value + 1
    return value, multiplier - 2**32 * (multiplier >= 2**31), shift


def room_for(walks: Sequence[Walk]) -> int:
    return next(room for room in ROOM_FOR_AXES if all(len(w.axes) <= room + 1 for w in walks))


def needs_long_indices(shape: Sizes, layouts: Sequence[Layout]) -> bool:
    reaches = (abs(end) // layout.itemsize for layout in layouts for end in layout.extent())
    return max(math.prod(length or 1 for length in shape), *reaches, 0) > LARGEST_INT_INDEX


def in_memory_order(layout: Layout) -> list[int]:
    """The axes, from that of the longest stride to the shortest. Broadcast ones are first."""
    return sorted(
        range(len(layout.shape)), key=lambda axis: -(abs(layout.strides[axis]) or math.inf)
    )
