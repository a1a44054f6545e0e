"""Where an array's elements lie in its buffer, and NumPy's rules for slices and other views."""

import math
import operator
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from .._base.checks import integer, kind_of

Sizes = tuple[int, ...]


class Layout(NamedTuple):
    shape: Sizes
    strides: Sizes  # in bytes, as is the offset
    offset: int
    itemsize: int

    @classmethod
    def dense(cls, shape: Sizes, itemsize: int, offset: int = 0) -> "Layout":
        strides, stride = [], itemsize
        for length in reversed(shape):
            strides.append(stride)
            stride *= length or 1
        return cls(shape, tuple(strides[::-1]), offset, itemsize)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_dense(self) -> bool:
        """Whether it is contiguous in C order."""
        shape, strides, _, expected = self
        for axis in range(len(shape) - 1, -1, -1):
            if strides[axis] != expected and shape[axis] != 1:
                return 0 in shape
            expected *= shape[axis]
        return True

    def extent(self) -> tuple[int, int]:
        """Its first byte, and the one after its last."""
        if 0 in self.shape:
            return 0, 0
        low = high = self.offset
        for length, stride in zip(self.shape, self.strides, strict=True):
            if stride < 0:
                low += (length - 1) * stride
            else:
                high += (length - 1) * stride
        return low, high + self.itemsize

    def indexed(self, index: Any) -> "Layout":
        items = index if isinstance(index, tuple) else (index,)
        lengths, steps, offset, itemsize = self
        ellipses = named = 0
        for item in items:
            ellipses += item is Ellipsis
            named += item is not Ellipsis and item is not None
        if ellipses > 1 or named > len(lengths):
            raise IndexError(f"too many indices, or ellipses, for an Array of shape {lengths}")
        shape: list[int] = []
        strides: list[int] = []
        axis = 0
        for item in items:
            if item is None:
                shape.append(1)
                strides.append(0)
            elif item is Ellipsis:
                start, axis = axis, axis + len(lengths) - named
                shape += lengths[start:axis]
                strides += steps[start:axis]
            elif isinstance(item, slice):
                picked, stride = range(lengths[axis])[item], steps[axis]
                shape.append(len(picked))
                strides.append(stride * picked.step if shape[-1] > 1 else stride)
                offset += stride * picked.start if picked else 0
                axis += 1
            else:
                offset += steps[axis] * position(item, lengths[axis])
                axis += 1
        return Layout((*shape, *lengths[axis:]), (*strides, *steps[axis:]), offset, itemsize)

    def field(self, start: int, shape: Sizes, itemsize: int) -> "Layout":
        """A field of each element, which lies `start` bytes into it and may itself be an array."""
        strides = self.strides + Layout.dense(shape, itemsize).strides
        return Layout(self.shape + shape, strides, self.offset + start, itemsize)

    def transposed(self, axes: Sequence[int] | None = None) -> "Layout":
        if axes is None:
            return Layout(self.shape[::-1], self.strides[::-1], self.offset, self.itemsize)
        rank, order = len(self.shape), [integer("an axis", a) for a in axes]
        if sorted(axis + rank * (axis < 0) for axis in order) != list(range(rank)):
            raise ValueError(f"{tuple(order)} is not an order of {rank} axes")
        shape, strides = (tuple(sizes[a] for a in order) for sizes in (self.shape, self.strides))
        return self._replace(shape=shape, strides=strides)

    def solved(self, shape: Sequence[int]) -> Sizes:
        """A new shape, with any -1 in it worked out."""
        sizes = [integer("a size", n) for n in shape]
        known = math.prod(n for n in sizes if n != -1)
        result = tuple(self.size // known if n == -1 and known > 0 else n for n in sizes)
        if sizes.count(-1) > 1 or min(result, default=0) < 0 or math.prod(result) != self.size:
            raise ValueError(f"cannot reshape an Array of shape {self.shape} to {tuple(sizes)}")
        return result

    def reshaped(self, shape: Sizes) -> "Layout | None":
        """None if no view has that shape."""
        if self.is_dense:
            return Layout.dense(shape, self.itemsize, self.offset)
        runs = [(n, strides[0]) for n, strides in merged(self.shape, self.strides)]
        strides, (left, stride) = [], (1, self.itemsize)
        for size in reversed(shape):
            if left == 1 and size > 1:
                left, stride = runs.pop()
            if left % size:
                return None
            strides.append(stride)
            left, stride = left // size, stride * size
        return self._replace(shape=shape, strides=tuple(reversed(strides)))

    def retyped(self, itemsize: int) -> "Layout":
        if itemsize == self.itemsize:
            return self
        if not self.shape or (
            self.size and self.shape[-1] > 1 and self.strides[-1] != self.itemsize
        ):
            raise ValueError("a view with items of another size needs a contiguous last axis")
        if 0 < itemsize < self.itemsize and self.itemsize % itemsize:
            raise ValueError(f"{itemsize} does not divide the {self.itemsize} bytes of an item")
        nbytes = self.shape[-1] * self.itemsize
        if not itemsize or nbytes % itemsize:
            raise ValueError(f"the last axis has {nbytes} bytes, which {itemsize} does not divide")
        shape, strides = (*self.shape[:-1], nbytes // itemsize), (*self.strides[:-1], itemsize)
        return Layout(shape, strides, self.offset, itemsize)

    def broadcast(self, shape: Sizes) -> "Layout":
        if shape == self.shape:
            return self
        extra = len(shape) - len(self.shape)
        own = [(1, 0)] * extra + list(zip(self.shape, self.strides, strict=True))
        if extra < 0 or any(
            n not in (1, wanted) for (n, _), wanted in zip(own, shape, strict=True)
        ):
            raise ValueError(f"cannot broadcast shape {self.shape} to {shape}")
        strides = tuple(s * (n == wanted) for (n, s), wanted in zip(own, shape, strict=True))
        return Layout(shape, strides, self.offset, self.itemsize)

    def fitted(self, shape: Sizes) -> "Layout":
        """As an assignment broadcasts it, which drops leading axes of 1 too."""
        layout = self
        while len(layout.shape) > len(shape) and layout.shape[0] == 1:
            layout = layout.indexed(0)
        return layout.broadcast(shape)


@lru_cache(maxsize=256)
def fresh(shape: Sizes, itemsize: int, is_fortran: bool) -> tuple[Layout, int, bool]:
    """A new array's layout, its size in bytes, and whether it is contiguous in C order."""
    layout = Layout.dense(shape[::-1] if is_fortran else shape, itemsize)
    layout = layout.transposed() if is_fortran else layout
    return layout, layout.size * itemsize, layout.is_dense


def position(index: Any, length: int) -> int:
    try:
        if isinstance(index, bool):
            raise TypeError
        number = operator.index(index)
    except TypeError:
        raise IndexError(
            f"an Array is indexed by integers, slices, ... and None, not by a {kind_of(index)}"
        ) from None
    if not -length <= number < length:
        raise IndexError(f"index {number} is outside an axis of length {length}")
    return number % length


def merged(shape: Sequence[int], *strides: Sequence[int]) -> list[tuple[int, Sizes]]:
    """The fewest axes that walk several arrays alike: each one's length, and its stride in each."""
    axes: list[tuple[int, Sizes]] = []
    for size, steps in zip(shape, zip(*strides, strict=True), strict=True):
        if axes and axes[-1][1] == tuple(size * step for step in steps):
            axes[-1] = (axes[-1][0] * size, steps)
        elif size != 1:
            axes.append((size, steps))
    return axes
