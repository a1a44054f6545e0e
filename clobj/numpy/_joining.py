"""The manipulation functions that put several arrays, or an array's parts, into a new one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._base.checks import Shape, kind_of
from .._base.dtypes import DTypeLike
from .._base.wrapper import unwrap
from ._creation import dtype_for, store
from ._ndarray import ndarray
from ._operands import ArrayLike, Axes, check_out, common_dtype, delivered, one_axis, queue_of
from ._views import along, array_of, arrays_of, expand_dims, integers, with_dimensions


def parts_of(arrays: Sequence[ArrayLike], out: ndarray | None = None) -> list[ndarray]:
    if not hasattr(arrays, "__getitem__"):
        raise TypeError(f"the arrays must be in a list or a tuple, not {kind_of(arrays)}")
    if not (items := [*arrays]):
        raise ValueError("need at least one array to concatenate")
    return arrays_of(items, out)


def concatenate(
    arrays: Sequence[ArrayLike],
    /,
    axis: int | None = 0,
    out: ndarray | None = None,
    *,
    dtype: DTypeLike | None = None,
    casting: Any = "same_kind",
) -> ndarray:
    """The arrays one after another along `axis`; or if that is None, flattened."""
    parts = parts_of(arrays, out)
    if axis is None:
        parts, axis = [part.reshape(part.size) for part in parts], 0
    if not parts[0].ndim:
        raise ValueError("zero-dimensional arrays cannot be concatenated")
    shape, queue = parts[0].shape, queue_of(out, *parts)
    axis = one_axis(axis, len(shape))
    before, after = shape[:axis], shape[axis + 1 :]
    for part in parts:
        if part.ndim != len(shape) or part.shape != (*before, part.shape[axis], *after):
            raise ValueError(
                f"the arrays' shapes must match except along axis {axis}, but two are {shape} and"
                f" {part.shape}"
            )
    shape = (*before, sum(part.shape[axis] for part in parts), *after)
    if out is not None:
        if dtype is not None:
            raise TypeError("concatenate takes only one of out and dtype")
        check_out("concatenate", out, getattr(out, "dtype", parts[0].dtype), shape)
        wanted = out.dtype
    elif dtype is None:
        wanted = common_dtype(queue, [part.dtype for part in parts])
    else:
        wanted = dtype_for(queue, dtype)
    for own in {part.dtype for part in parts} if out is not None or dtype is not None else ():
        if not np.can_cast(own, wanted, casting):
            raise TypeError(f"Cannot cast {own} to {wanted} according to the rule {casting!r}")
    result, start = ndarray(queue, shape, wanted), 0  # not `out`, which a later part may overlap
    for part in parts:
        store(along(result, axis, slice(start, start := start + part.shape[axis])), part)
    return delivered("concatenate", unwrap(result), out)


concat = concatenate


def stack(
    arrays: Sequence[ArrayLike],
    /,
    axis: int = 0,
    out: ndarray | None = None,
    *,
    dtype: DTypeLike | None = None,
    casting: Any = "same_kind",
) -> ndarray:
    """Arrays of one shape, side by side along a new `axis`."""
    parts = parts_of(arrays, out)
    if len({part.shape for part in parts}) > 1:
        raise ValueError("all input arrays must have the same shape")
    axis = one_axis(axis, parts[0].ndim + 1)
    parts = [expand_dims(part, axis) for part in parts]
    return concatenate(parts, axis, out, dtype=dtype, casting=casting)


def hstack(
    arrays: Sequence[ArrayLike], /, *, dtype: DTypeLike | None = None, casting: Any = "same_kind"
) -> ndarray:
    """The arrays joined along their second axis, or along the first if there is no second."""
    parts = [with_dimensions(part, 1) for part in parts_of(arrays)]
    return concatenate(parts, int(parts[0].ndim > 1), dtype=dtype, casting=casting)


def vstack(
    arrays: Sequence[ArrayLike], /, *, dtype: DTypeLike | None = None, casting: Any = "same_kind"
) -> ndarray:
    """The arrays joined along their first axis. A vector counts as a row."""
    parts = [with_dimensions(part, 2) for part in parts_of(arrays)]
    return concatenate(parts, dtype=dtype, casting=casting)


def column_stack(arrays: Sequence[ArrayLike], /) -> ndarray:
    """The arrays joined along their second axis. A vector counts as a column."""
    parts = parts_of(arrays)
    return concatenate([x if x.ndim > 1 else with_dimensions(x, 2).T for x in parts], 1)


def roll(x: ArrayLike, /, shift: Shape, axis: Axes = None) -> ndarray:
    """A copy in which what is shifted off the end of an `axis` comes in at its start."""
    array = array_of(x)
    if axis is None:
        return roll(array.reshape(array.size), shift, 0).reshape(array.shape)
    shifts, axes = integers(shift), [one_axis(each, array.ndim) for each in integers(axis)]
    (count,) = np.broadcast_shapes(len(shifts), len(axes))
    totals: Counter[int] = Counter()
    for place in range(count):
        totals[axes[place % len(axes)]] += shifts[place % len(shifts)]
    result = array
    for each, total in totals.items():
        if array.size and (cut := -total % array.shape[each]):
            ends = (slice(cut, None), slice(cut))
            result = concatenate([along(result, each, end) for end in ends], each)
    return array.copy() if result is array else result
