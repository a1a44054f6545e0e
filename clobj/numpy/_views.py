"""The manipulation functions that give another view of the same elements, where they can."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._arrays.array import Array
from .._arrays.layout import Layout, Sizes
from .._base.checks import Shape, count, counts
from .._base.wrapper import unwrap
from .._compute import expression
from ._creation import asarray, order_for, store, zeros_like
from ._ndarray import ndarray, wrap
from ._nesting import holds_arrays
from ._operands import ArrayLike, Axes, array_on, data_of, one_axis, queue_of, some_axes
from ._traced import Traced


def array_of(x: ArrayLike) -> ndarray:
    """As `asarray`, for a function that cannot be fused."""
    return wrap(data_of(x)) if isinstance(x, Traced) else asarray(x)


def arrays_of(objects: Sequence[ArrayLike], out: ndarray | None = None) -> list[ndarray]:
    """What is on the host goes to the queue of `out`, or else to that of the others."""
    queue = queue_of(out, *objects)
    return [asarray(x) if isinstance(x, Array) else array_on(queue, x) for x in objects]


def along(x: ndarray, axis: int, index: slice | int) -> ndarray:
    return x[(*[slice(None)] * axis, index)]


def read_only_view(x: ndarray, layout: Layout) -> ndarray:
    view = unwrap(x).view(layout)
    view.is_broadcast = True
    return wrap(view)


def integers(value: Any) -> Sizes:
    """One, or several."""
    return tuple(map(operator.index, value if np.ndim(value) else [value]))


def shape(x: ArrayLike, /) -> Sizes:
    """The length of each dimension."""
    if isinstance(x, Array | Traced):
        return x.shape
    return asarray(x).shape if holds_arrays(x) else np.shape(x)


def ndim(x: ArrayLike, /) -> int:
    """The number of dimensions."""
    return len(shape(x))


def size(x: ArrayLike, /, axis: Axes = None) -> int:
    """The number of elements, in all or along `axis`."""
    lengths = shape(x)
    return math.prod(lengths[each] for each in some_axes(axis, len(lengths)))


def reshape(
    x: ArrayLike, /, shape: Shape, order: str = "C", *, copy: bool | None = None
) -> ndarray:
    """The elements in another shape, in which one length may be -1. It is a view if it can be."""
    array, lengths = array_of(x), integers(shape)
    if order == "K":
        raise ValueError("order 'K' is not permitted for reshaping")
    if order_for(order, array) == "F":
        return reshape(array.T, lengths[::-1], copy=copy).T
    layout = unwrap(array).layout
    lengths = layout.solved(lengths)
    if copy is False and layout.reshaped(lengths) is None:
        raise ValueError(f"no view of this array has the shape {lengths}, so copy cannot be False")
    return (array.copy() if copy else array).reshape(lengths)


def ravel(x: ArrayLike, /, order: str = "C") -> ndarray:
    """The elements in one contiguous dimension. It is a view if it can be."""
    x = array_of(x)
    if order == "K":
        x = x.transpose(sorted(range(x.ndim), key=lambda axis: -abs(x.strides[axis])))
    elif order_for(order, x) == "F":
        x = x.T
    return asarray(x, order="C").reshape(x.size)


def broadcast_to(x: ArrayLike, /, shape: Shape) -> ndarray:
    """A view that repeats `x` to fill `shape`, and cannot be written."""
    return array_of(x).broadcast_to(shape)


def broadcast_shapes(*shapes: Shape) -> Sizes:
    """The shape that arrays of these shapes are broadcast to."""
    return expression.broadcast_shapes([counts("a shape", each) for each in shapes])


def broadcast_arrays(*arrays: ArrayLike) -> tuple[ndarray, ...]:
    """Views of one shape. One that has been broadcast cannot be written."""
    found = arrays_of(arrays)
    common = broadcast_shapes(*(x.shape for x in found))
    return tuple(x if x.shape == common else x.broadcast_to(common) for x in found)


def expand_dims(x: ArrayLike, /, axis: int | Sequence[int] = 0) -> ndarray:
    """A view with a length of 1 at each `axis` of the result."""
    array, given = array_of(x), integers(axis)
    rank = array.ndim + len(given)
    added = some_axes(given, rank)
    return array[tuple(None if each in added else slice(None) for each in range(rank))]


def squeeze(x: ArrayLike, /, axis: Axes = None) -> ndarray:
    """A view without each `axis`, whose length must be 1. By default, without all such."""
    array = array_of(x)
    if axis is None or (not array.ndim and axis in (0, -1)):  # as NumPy allows
        axis = [each for each, length in enumerate(array.shape) if length == 1]
    dropped = some_axes(axis, array.ndim)
    if any(array.shape[each] != 1 for each in dropped):
        raise ValueError("cannot select an axis to squeeze out which has size not equal to one")
    return array[tuple(0 if each in dropped else slice(None) for each in range(array.ndim))]


def atleast_1d(*arrays: ArrayLike) -> Any:
    """Each with at least one dimension; a tuple, if there are several."""
    return one_or_all([with_dimensions(x, 1) for x in arrays_of(arrays)])


def atleast_2d(*arrays: ArrayLike) -> Any:
    """Each with at least two dimensions; a tuple, if there are several."""
    return one_or_all([with_dimensions(x, 2) for x in arrays_of(arrays)])


def with_dimensions(x: ndarray, least: int) -> ndarray:
    return x if x.ndim >= least else x[(None,) * (least - x.ndim)]


def one_or_all(found: list[ndarray]) -> ndarray | tuple[ndarray, ...]:
    return found[0] if len(found) == 1 else tuple(found)


def flip(x: ArrayLike, /, axis: Axes = None) -> ndarray:
    """A view that is reversed along each `axis`, by default along all."""
    array = array_of(x)
    flipped = some_axes(axis, array.ndim)
    return array[
        tuple(slice(None, None, -1 if each in flipped else 1) for each in range(array.ndim))
    ]


def permute_dims(x: ArrayLike, /, axes: Sequence[int] | None = None) -> ndarray:
    """A view with the axes in the order `axes`, by default reversed."""
    array = array_of(x)
    return array.T if axes is None else array.transpose(some_axes(integers(axes), array.ndim))


transpose = permute_dims


def matrix_transpose(x: ArrayLike, /) -> ndarray:
    """A view with the last two axes swapped."""
    x = array_of(x)
    if x.ndim < 2:
        raise ValueError(f"a matrix has at least 2 dimensions, but this array has {x.ndim}")
    return swapaxes(x, -1, -2)


def swapaxes(x: ArrayLike, /, axis1: int, axis2: int) -> ndarray:
    """A view with two axes swapped."""
    array = array_of(x)
    one, other = one_axis(axis1, array.ndim), one_axis(axis2, array.ndim)
    return array.transpose([{one: other, other: one}.get(each, each) for each in range(array.ndim)])


def moveaxis(
    x: ArrayLike, /, source: int | Sequence[int], destination: int | Sequence[int]
) -> ndarray:
    """A view with each axis of `source` at its `destination`, and the others in their order."""
    array = array_of(x)
    sources, places = (some_axes(integers(each), array.ndim) for each in (source, destination))
    if len(sources) != len(places):
        raise ValueError("source and destination must have the same number of axes")
    moved = dict(zip(places, sources, strict=True))
    others = (each for each in range(array.ndim) if each not in sources)
    return array.transpose(
        [moved[each] if each in moved else next(others) for each in range(array.ndim)]
    )


def unstack(x: ArrayLike, /, *, axis: int = 0) -> tuple[ndarray, ...]:
    """A view for each index along `axis`."""
    return tuple(moveaxis(x, operator.index(axis), 0))


def array_split(x: ArrayLike, /, indices_or_sections: Any, axis: int = 0) -> list[ndarray]:
    """Views of the parts between some indices, or of a number of nearly equal parts."""
    x = array_of(x)
    axis = one_axis(axis, x.ndim)
    if np.ndim(indices_or_sections):
        cuts = np.asarray(indices_or_sections).tolist()
    else:
        if (parts := int(indices_or_sections)) <= 0:
            raise ValueError("number sections must be larger than 0.")
        length, longer = divmod(x.shape[axis], parts)
        cuts = [part * length + min(part, longer) for part in range(1, parts)]
    return [along(x, axis, slice(*ends)) for ends in zip([0, *cuts], [*cuts, None], strict=True)]


def split(x: ArrayLike, /, indices_or_sections: Any, axis: int = 0) -> list[ndarray]:
    """As `array_split`, but a number of parts must divide the length."""
    parts = array_split(x, indices_or_sections, axis)
    if not np.ndim(indices_or_sections) and parts[0].shape != parts[-1].shape:
        raise ValueError("array split does not result in an equal division")
    return parts


def diagonal(x: ArrayLike, /, offset: int = 0, axis1: int = 0, axis2: int = 1) -> ndarray:
    """A view, which cannot be written, with a diagonal of two axes as its last axis."""
    x = array_of(x)
    if x.ndim < 2:
        raise ValueError("a diagonal needs an array of at least two dimensions")
    matrices = moveaxis(x, (axis1, axis2), (-2, -1))
    return read_only_view(x, diagonal_of(matrices, operator.index(offset)))


def diagonal_of(matrices: ndarray, k: int) -> Layout:
    own = unwrap(matrices).layout.indexed((..., slice(max(-k, 0), None), slice(max(k, 0), None)))
    lengths = (*own.shape[:-2], min(own.shape[-2:]))
    return own._replace(shape=lengths, strides=(*own.strides[:-2], sum(own.strides[-2:])))


def diag(x: ArrayLike, /, k: int = 0) -> ndarray:
    """A new matrix with a vector on diagonal `k`; or of a matrix, that `diagonal`."""
    x, k = array_of(x), operator.index(k)
    if x.ndim == 2:
        return diagonal(x, k)
    if x.ndim != 1:
        raise ValueError("Input must be 1- or 2-d.")
    result = zeros_like(x, shape=(x.size + abs(k),) * 2)
    store(wrap(unwrap(result).view(diagonal_of(result, k))), x)
    return result


def sliding_window_view(x: ArrayLike, /, window_shape: Shape, axis: Axes = None) -> ndarray:
    """A view of every window, which cannot be written. The windows' axes come last."""
    x = array_of(x)
    window = [count("window_shape", each) for each in integers(window_shape)]
    axes = range(x.ndim) if axis is None else [one_axis(each, x.ndim) for each in integers(axis)]
    if len(window) != len(axes):
        raise ValueError(f"window_shape has {len(window)} lengths, for {len(axes)} axes")
    lengths = [*x.shape]
    for each, width in zip(axes, window, strict=True):
        if width > lengths[each]:
            raise ValueError("window shape cannot be larger than input array shape")
        lengths[each] -= width - 1
    strides = (*x.strides, *(x.strides[each] for each in axes))
    return read_only_view(x, Layout((*lengths, *window), strides, x.offset, x.itemsize))
