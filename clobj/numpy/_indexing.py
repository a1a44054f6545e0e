"""Functions that read and write the elements at arrays of indices."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from .._arrays.array import Array
from .._arrays.data import ArrayData
from .._arrays.fusing import refuse_while_fusing
from .._base.checks import kind_of
from .._base.host import HostArray
from .._compute import arrays, indexing
from .._compute.dtypes import INT64
from .._compute.elementwise import evaluate
from .._compute.expression import Indices, Node, cast
from .._compute.gather import Selection, gather, scatter
from .._queues.queue import Queue
from ._ndarray import assignable, ndarray, wrap
from ._nesting import holds_arrays
from ._operands import ArrayLike, data_of, delivered, on_host, one_axis, queue_of
from ._traced import Traced

# What each mode makes of an index x, on an axis of length y.
MODES = {"wrap": "x % y + (x % y < 0 ? y : 0)", "clip": "clamp(x, 0L, y - 1)"}


def take(
    x: ArrayLike,
    indices: ArrayLike,
    /,
    axis: int | None = None,
    out: ndarray | None = None,
    mode: Literal["raise", "wrap", "clip"] = "raise",
) -> ndarray:
    """The elements at `indices` along `axis`, by default of the flattened array.

    To check indices that are on a device, it waits. With `mode` "wrap" or "clip" it need not.
    """
    if mode != "raise" and mode not in MODES:
        raise ValueError(f"mode must be 'raise', 'wrap' or 'clip', not {mode!r}")
    if out is not None:
        refuse_while_fusing()
    queue = queue_of(x, indices, out)
    data, given = arrays.on_queue(data_of(x, queue), queue), integers(indices, queue, TypeError)
    shape = data.layout.shape
    along = None if axis is None else one_axis(axis, len(shape) or 1)
    length = shape[along] if shape and along is not None else data.layout.size
    if mode == "raise" or not length:
        indexing.check_indices([given], [(given, along or 0, length)])
        found = indexing.on_device(given, queue)
    else:
        wide = cast(indexing.on_device(given, queue), INT64)
        found = evaluate(queue, mode, Node(MODES[mode], INT64, wide, np.int64(length)))
    if along is None or not shape:
        return delivered("take", gather(flat_selection(data, found)), out)
    return delivered("take", gather(Selection(data, (along,), [found], along)), out)


def take_along_axis(x: ArrayLike, indices: ArrayLike, /, axis: int | None = -1) -> ndarray:
    """From each row along `axis`, the elements at that row's own `indices`.

    To check indices that are on a device, it waits.
    """
    queue = queue_of(x, indices)
    return wrap(gather(along_axis(arrays.on_queue(data_of(x, queue), queue), indices, axis)))


def put_along_axis(x: ndarray, indices: ArrayLike, values: ArrayLike, /, axis: int | None) -> None:
    """Assign to the elements that `take_along_axis` reads. Of repeated indices, the last counts."""
    refuse_while_fusing()
    if not isinstance(x, Array):
        raise TypeError(f"put_along_axis writes to an array on a device, not to {kind_of(x)}")
    selection = along_axis(arrays.on_queue(data_of(x), x.queue), indices, axis)
    scatter(selection, assignable(values, x.queue, x.dtype))


def unravel_index(
    indices: ArrayLike, shape: int | Sequence[int], order: Literal["C", "F"] = "C"
) -> tuple[ndarray, ...]:
    """Flat indices as an array for each axis of `shape`. To check those on a device, it waits."""
    if order not in ("C", "F"):
        raise ValueError(f"order must be 'C' or 'F', not {order!r}")
    lengths, queue = lengths_of(shape), queue_of(indices)
    given = integers(indices, queue, TypeError)
    if not lengths and as_array(given).ndim:
        raise ValueError("multiple indices are not supported for 0d arrays")
    check_within(given, math.prod(lengths))
    step = 1 if order == "C" else -1
    found = indexing.unravelled(indexing.on_device(given, queue), lengths[::step])
    return tuple(map(wrap, found[::step]))


def ravel_multi_index(
    multi_index: Sequence[ArrayLike] | ndarray,
    dims: int | Sequence[int],
    mode: str | Sequence[str] = "raise",
    order: Literal["C", "F"] = "C",
) -> ndarray:
    """Flat indices, from an array for each axis of `dims`. To check those on a device, it waits."""
    if order not in ("C", "F"):
        raise ValueError(f"order must be 'C' or 'F', not {order!r}")
    lengths, parts = lengths_of(dims), [*multi_index]
    modes = [mode] * len(lengths) if isinstance(mode, str) else [*mode]
    if not lengths or not len(parts) == len(modes) == len(lengths):
        raise ValueError(f"there must be one array of indices and one mode for each of {lengths}")
    if not set(modes) <= {"raise", *MODES}:
        raise ValueError(f"mode must be 'raise', 'wrap' or 'clip', not {mode!r}")
    queue = queue_of(*parts)
    given = [integers(part, queue, TypeError) for part in parts]
    is_empty = 0 in np.broadcast_shapes(*(as_array(each).shape for each in given))
    if 0 in lengths and not is_empty:
        raise ValueError(f"an array of shape {lengths} has no element to index")
    flat: Any = 0
    for axis in range(len(lengths))[:: 1 if order == "C" else -1]:
        part, length = given[axis], lengths[axis]
        if modes[axis] == "raise" and not is_empty:
            check_within(part, length)
        index = wrap(indexing.on_device(part, queue)).astype(INT64, copy=False)
        if modes[axis] != "raise":
            index = index % length if modes[axis] == "wrap" else index.clip(0, length - 1)
        flat = flat * length + index
    return flat  # type: ignore[no-any-return]


def lengths_of(shape: int | Sequence[int]) -> tuple[int, ...]:
    lengths = tuple(map(operator.index, shape if np.iterable(shape) else [shape]))
    if min(lengths, default=0) < 0 or math.prod(lengths) >= 2**63:
        raise ValueError(f"no array can have the shape {lengths}")
    return lengths


def as_array(indices: ArrayData | HostArray) -> ndarray | HostArray:
    return wrap(indices) if isinstance(indices, ArrayData) else indices


def check_within(indices: ArrayData | HostArray, size: int) -> None:
    found = as_array(indices)
    for end in map(int, (found.min(), found.max()) if found.size else ()):
        if not 0 <= end < size:
            raise ValueError(f"index {end} is out of bounds for array with size {size}")


def integers(
    indices: ArrayLike, queue: Queue, error: type[TypeError | IndexError]
) -> ArrayData | HostArray:
    """Those on the host stay there, where they are checked without a wait.

    Where NumPy raises a TypeError for floats, it takes bools as 0 and 1.
    """
    found: ArrayData | HostArray
    if isinstance(indices, Traced) or holds_arrays(indices):
        found = arrays.on_queue(data_of(indices), queue)
    else:
        found = on_host(indices, None, queue)
        found = found if found.size or hasattr(indices, "dtype") else found.astype(INT64)
    if found.dtype.kind not in ("biu" if error is TypeError else "iu"):
        raise error(f"indices must be integers, not {found.dtype}")
    return found


def flat_selection(data: ArrayData, flat: ArrayData) -> Selection:
    """The elements at flat indices, with no copy of the array."""
    if (layout := data.layout.reshaped((data.layout.size,))) is not None:
        return Selection(data.view(layout), (0,), [flat], 0)
    shape = data.layout.shape
    return Selection(data, tuple(range(len(shape))), indexing.unravelled(flat, shape), 0)


def along_axis(data: ArrayData, indices: ArrayLike, axis: int | None) -> Selection:
    queue, shape = data.own_queue(), (data.layout.size,) if axis is None else data.layout.shape
    along = one_axis(0 if axis is None else axis, len(shape))
    given = integers(indices, queue, IndexError)
    if len(indexing.shape_in(given)) != len(shape):
        raise ValueError(f"indices must have {len(shape)} dimensions, as the array has here")
    every: list[ArrayData | HostArray] = [
        given if each == along else counting(queue, length, len(shape) - each - 1)
        for each, length in enumerate(shape)
    ]
    indexing.check_indices(every, [(given, along, shape[along])])
    found = [indexing.on_device(each, queue) for each in every]
    if axis is None:
        return flat_selection(data, found[0])
    return Selection(data, tuple(range(len(shape))), found, 0)


def counting(queue: Queue, length: int, following: int) -> ArrayData:
    """0, 1, 2, ... along an axis that has `following` after it."""
    return evaluate(queue, "arange", Indices.flat((length, *[1] * following)))
