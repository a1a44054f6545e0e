"""Running sums and products."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from .._arrays.data import ArrayData
from .._arrays.fusing import refuse_while_fusing
from .._arrays.layout import Layout
from .._base.dtypes import DTypeLike
from .._compute import arrays, folds
from .._compute.call_cache import cached
from .._compute.dtypes import DType, c_type
from .._compute.elementwise import evaluate
from .._compute.expression import Node, Value, cast, shape_of
from .._compute.folds import Fold
from .._compute.scan import scan
from .._queues.queue import Queue
from ._ndarray import cast_or_warn, ndarray
from ._nesting import joined
from ._operands import ArrayLike, data_of, delivered, one_axis, queue_of
from ._statistics import total_dtype


def running(
    name: str,
    x: ArrayLike,
    axis: int | None,
    dtype: DTypeLike | None,
    out: ndarray | None,
    fold_for: Callable[[DType], Fold],
    initial: int | None = None,
    for_nan: int | None = None,
) -> ndarray:
    """It starts with any `initial`, and takes any `for_nan` in the place of a NaN."""
    if out is not None:
        refuse_while_fusing()
    queue = queue_of(out, x)
    value: Value = data_of(x, queue)
    c_type(value.dtype)  # which raises unless it is a number
    own = total_dtype(value.dtype, dtype, out)
    if for_nan is not None and value.dtype.kind in "fc":
        code = f"{folds.nan_test(value.dtype)}(x) ? y : x"
        value = Node(code, value.dtype, value, value.dtype.type(for_nan))
    totals = scanned(queue, name, cast_or_warn(value, own), axis, fold_for(own))
    if initial is not None:
        totals = with_initial(totals, one_axis(axis or 0, len(totals.layout.shape)), initial)
    return delivered(name, totals, out)


def scanned(queue: Queue, name: str, value: Value, axis: int | None, fold: Fold) -> ArrayData:
    """With no `axis`, or no dimensions, it goes over all in C order and gives one dimension."""
    ndim = len(shape_of(value))
    along = None if axis is None else one_axis(axis, ndim or 1)
    axes = tuple(range(ndim)) if along is None or not ndim else (along,)
    totals = scan(queue, name, value, axes, fold)
    if totals.dtype != value.dtype:
        totals = evaluate(queue, name, cast(totals, value.dtype))
    if len(axes) < ndim:
        return totals
    return totals.view(Layout.dense((totals.layout.size,), totals.layout.itemsize))


def with_initial(totals: ArrayData, axis: int, initial: int) -> ArrayData:
    queue, before = totals.own_queue(), (slice(None),) * axis
    shape = tuple(n + (index == axis) for index, n in enumerate(totals.layout.shape))
    result = arrays.new(queue, shape, totals.dtype)
    first = arrays.upload(queue, np.array(initial, totals.dtype))
    for part, source in ((0, first), (slice(1, None), totals)):
        arrays.copy_into(result.view(result.layout.indexed((*before, part))), source)
    return result


def adding_from_the_first(dtype: DType) -> Fold:
    """Unlike 0.0, -0.0 changes nothing that it is added to."""
    return folds.adding(dtype, "-0.0f" if dtype.kind in "fc" else "0")


@cached
def cumsum(
    x: ArrayLike,
    /,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
) -> ndarray:
    """The running sum along `axis`, by default of the flattened array."""
    return running("cumsum", x, axis, dtype, out, adding_from_the_first)


@cached
def cumprod(
    x: ArrayLike,
    /,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
) -> ndarray:
    """The running product along `axis`, by default of the flattened array."""
    return running("cumprod", x, axis, dtype, out, folds.multiplying)


@cached
def cumulative_sum(
    x: ArrayLike,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
    include_initial: bool = False,
) -> ndarray:
    """The running sum. `include_initial` starts it with 0. Several dimensions need `axis`."""
    initial = 0 if include_initial else None
    return running("cumsum", with_axis(x, axis), axis, dtype, out, adding_from_the_first, initial)


@cached
def cumulative_prod(
    x: ArrayLike,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
    include_initial: bool = False,
) -> ndarray:
    """The running product. `include_initial` starts it with 1. Several dimensions need `axis`."""
    initial = 1 if include_initial else None
    return running("cumprod", with_axis(x, axis), axis, dtype, out, folds.multiplying, initial)


def with_axis(x: ArrayLike, axis: int | None) -> ArrayLike:
    x = joined(x)
    if axis is None and (x.ndim if hasattr(x, "ndim") else np.ndim(x)) > 1:
        raise ValueError(
            "For arrays which have more than one dimension ``axis`` argument is required."
        )
    return x
