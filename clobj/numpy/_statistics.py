"""Sums, products, extremes, means and running totals."""

from __future__ import annotations

import builtins
from collections.abc import Callable

import numpy as np

from .._arrays.data import ArrayData
from .._base.dtypes import DTypeLike
from .._compute import arrays, folds
from .._compute.dtypes import FLOAT64, INT64, UINT64, DType, c_type, real_dtype, widened
from .._compute.elementwise import evaluate
from .._compute.expression import Node, Value, cast
from .._compute.folds import Fold
from .._compute.scan import scan
from ._ndarray import cast_or_warn, ndarray, wrap
from ._operands import ArrayLike, Axes, data_of, delivered, one_axis
from ._reducing import Reducing


def total_dtype(own: DType, dtype: DTypeLike | None, out: ndarray | None) -> DType:
    """As in NumPy, small integers are added up in 64 bits."""
    if dtype is not None:
        return np.dtype(dtype)
    if out is not None and hasattr(out, "dtype") and np.can_cast(own, out.dtype):
        return out.dtype
    return {"b": INT64, "i": INT64, "u": UINT64}.get(own.kind, own)


def sum(
    x: ArrayLike,
    /,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
    keepdims: bool = False,
) -> ndarray:
    """The sum along `axis`, by default of all. Bools and integers are added up in 64 bits."""
    call = Reducing("sum", x, axis, keepdims, out)
    own = total_dtype(call.dtype, dtype, out)
    return call.result(call.fold(cast_or_warn(call.value, own), folds.adding(own)), own)


def prod(
    x: ArrayLike,
    /,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
    keepdims: bool = False,
) -> ndarray:
    """The product along `axis`, by default of all. Bools and integers give 64 bits."""
    call = Reducing("prod", x, axis, keepdims, out)
    own = total_dtype(call.dtype, dtype, out)
    return call.result(call.fold(cast_or_warn(call.value, own), folds.multiplying(own)), own)


def max(
    x: ArrayLike, /, axis: Axes = None, out: ndarray | None = None, keepdims: bool = False
) -> ndarray:
    """The largest element along `axis`, or NaN if there is one."""
    return extreme(Reducing("max", x, axis, keepdims, out), is_largest=True)


def min(
    x: ArrayLike, /, axis: Axes = None, out: ndarray | None = None, keepdims: bool = False
) -> ndarray:
    """The smallest element along `axis`, or NaN if there is one."""
    return extreme(Reducing("min", x, axis, keepdims, out), is_largest=False)


def extreme(call: Reducing, is_largest: bool) -> ndarray:
    call.refuse_if_empty()
    return call.result(call.fold(call.value, folds.extreme(call.dtype, is_largest)), call.dtype)


def mean_dtype(call: Reducing, dtype: DTypeLike | None) -> DType:
    if dtype is not None:
        return np.dtype(dtype)
    return call.default(FLOAT64) if call.dtype.kind in "biu" else call.dtype


def divided(call: Reducing, total: Value, count: float) -> Value:
    """In floats, whatever the total is."""
    dtype = call.default(FLOAT64) if total.dtype.kind in "biu" else total.dtype
    return Node("x / y", dtype, cast(total, dtype), real_dtype(dtype).type(count))


def mean(
    x: ArrayLike,
    /,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
    keepdims: bool = False,
) -> ndarray:
    """The arithmetic mean along `axis`. That of no elements is NaN."""
    call = Reducing("mean", x, axis, keepdims, out)
    own = mean_dtype(call, dtype)
    total = call.fold(cast_or_warn(call.value, widened(own)), folds.adding(own))
    return call.result(divided(call, total, call.count), own)


def var(
    x: ArrayLike,
    /,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    correction: float | None = None,
) -> ndarray:
    """The variance along `axis`, over the count less `correction`, which NumPy calls `ddof`."""
    call = Reducing("var", x, axis, keepdims, out)
    own = mean_dtype(call, dtype)
    return call.result(variance(call, own, one_correction(ddof, correction)), real_dtype(own))


def std(
    x: ArrayLike,
    /,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    correction: float | None = None,
) -> ndarray:
    """The standard deviation: the square root of `var`."""
    call = Reducing("std", x, axis, keepdims, out)
    own = mean_dtype(call, dtype)
    squared = variance(call, own, one_correction(ddof, correction))
    return call.result(Node("sqrt(x)", squared.dtype, squared), real_dtype(own))


def one_correction(ddof: float, correction: float | None) -> float:
    if ddof and correction is not None:
        raise ValueError("ddof and correction can't be provided simultaneously")
    return ddof if correction is None else correction


def variance(call: Reducing, dtype: DType, correction: float) -> Value:
    """In two passes, since one would lose a small spread around a large mean."""
    dtype = call.default(FLOAT64) if dtype.kind in "biu" else widened(dtype)
    value = cast(call.value, dtype if call.dtype.kind != "c" else np.result_type(dtype, "c8"))
    centre = divided(call, call.fold(value, folds.adding(value.dtype)), call.count)
    gap = Node("x - y", value.dtype, value, evaluate(call.queue, "mean", centre))
    code = "x.x * x.x + x.y * x.y" if value.dtype.kind == "c" else "x * x"
    squares = Node(code, real_dtype(value.dtype), gap)
    total = call.fold(squares, folds.adding(squares.dtype))
    return divided(call, total, builtins.max(call.count - correction, 0))


def running(
    name: str,
    x: ArrayLike,
    axis: int | None,
    dtype: DTypeLike | None,
    out: ndarray | None,
    fold_for: Callable[[DType], Fold],
    initial: int | None = None,
) -> ndarray:
    """With no `axis` it goes over the flattened array. It starts with any `initial`."""
    data = data_of(x)
    if axis is None or not data.layout.shape:
        data = data_of(wrap(data).reshape(-1))
    axis, queue = one_axis(axis or 0, len(data.layout.shape)), data.own_queue()
    c_type(data.dtype)  # which raises unless it is a number
    own = total_dtype(data.dtype, dtype, out)
    totals = scan(queue, name, cast_or_warn(data, own), (axis,), fold_for(own))
    if initial is not None:
        totals = with_initial(totals, axis, own, initial)
    return delivered(
        name, totals if totals.dtype == own else evaluate(queue, name, cast(totals, own)), out
    )


def with_initial(totals: ArrayData, axis: int, dtype: DType, initial: int) -> ArrayData:
    shape = tuple(n + (index == axis) for index, n in enumerate(totals.layout.shape))
    result, before = arrays.new(totals.own_queue(), shape, dtype), (slice(None),) * axis
    wrap(result)[(*before, 0)] = initial
    wrap(result)[(*before, slice(1, None))] = wrap(totals)
    return result


def adding_from_the_first(dtype: DType) -> Fold:
    """Unlike 0.0, -0.0 changes nothing that it is added to."""
    return folds.adding(dtype, "-0.0f" if dtype.kind in "fc" else "0")


def cumsum(
    x: ArrayLike,
    /,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
) -> ndarray:
    """The running sum along `axis`, by default of the flattened array."""
    return running("cumsum", x, axis, dtype, out, adding_from_the_first)


def cumprod(
    x: ArrayLike,
    /,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
) -> ndarray:
    """The running product along `axis`, by default of the flattened array."""
    return running("cumprod", x, axis, dtype, out, folds.multiplying)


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


def with_axis(x: ArrayLike, axis: int | None) -> ndarray:
    array = wrap(data_of(x))
    if axis is None and array.ndim > 1:
        raise ValueError(
            "For arrays which have more than one dimension ``axis`` argument is required."
        )
    return array


amax, amin = max, min
