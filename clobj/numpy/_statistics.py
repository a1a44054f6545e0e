"""Sums, products, extremes, means and variances."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from .._arrays.layout import Sizes
from .._base.dtypes import DTypeLike
from .._compute import arrays, folds
from .._compute.call_cache import cached
from .._compute.dtypes import FLOAT64, INT64, UINT64, DType, c_type, real_dtype, widened
from .._compute.elementwise import evaluate
from .._compute.expression import Node, Value, cast
from .._compute.folds import Fold
from ._elementwise import divide, equal
from ._ndarray import cast_or_warn, ndarray, wrap
from ._operands import ArrayLike, Axes, data_of, queue_of, some_axes
from ._reducing import Reducing


def total_dtype(own: DType, dtype: DTypeLike | None, out: ndarray | None) -> DType:
    """As in NumPy, small integers are added up in 64 bits."""
    if dtype is not None:
        return np.dtype(dtype)
    if out is not None and hasattr(out, "dtype") and np.can_cast(own, out.dtype):
        return out.dtype
    return {"b": INT64, "i": INT64, "u": UINT64}.get(own.kind, own)


@cached
def sum(
    x: ArrayLike,
    /,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
    keepdims: bool = False,
    initial: ArrayLike = None,
    where: ArrayLike = True,
) -> ndarray:
    """The sum along `axis`, by default of all. Bools and integers are added up in 64 bits."""
    return total(Reducing("sum", x, axis, keepdims, out, where), folds.adding, dtype, initial)


@cached
def prod(
    x: ArrayLike,
    /,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
    keepdims: bool = False,
    initial: ArrayLike = None,
    where: ArrayLike = True,
) -> ndarray:
    """The product along `axis`, by default of all. Bools and integers give 64 bits."""
    return total(Reducing("prod", x, axis, keepdims, out, where), folds.multiplying, dtype, initial)


def total(
    call: Reducing, fold_for: Callable[[DType], Fold], dtype: DTypeLike | None, initial: ArrayLike
) -> ndarray:
    own = total_dtype(call.dtype, dtype, call.out)
    return call.total(cast_or_warn(call.value, own), fold_for(own), initial)


@cached
def max(
    x: ArrayLike,
    /,
    axis: Axes = None,
    out: ndarray | None = None,
    keepdims: bool = False,
    initial: ArrayLike = None,
    where: ArrayLike = True,
) -> ndarray:
    """The largest element along `axis`, or NaN if there is one."""
    call = Reducing("max", x, axis, keepdims, out, where)
    return extreme(call, folds.extreme(call.dtype, is_largest=True), initial)


@cached
def min(
    x: ArrayLike,
    /,
    axis: Axes = None,
    out: ndarray | None = None,
    keepdims: bool = False,
    initial: ArrayLike = None,
    where: ArrayLike = True,
) -> ndarray:
    """The smallest element along `axis`, or NaN if there is one."""
    call = Reducing("min", x, axis, keepdims, out, where)
    return extreme(call, folds.extreme(call.dtype, is_largest=False), initial)


def extreme(call: Reducing, fold: Fold, initial: ArrayLike) -> ndarray:
    if initial is None:
        call.refuse_if_empty()
    return call.total(call.value, fold, initial)


def ptp(
    x: ArrayLike, /, axis: Axes = None, out: ndarray | None = None, keepdims: bool = False
) -> ndarray:
    """The largest element along `axis` less the smallest. Integers wrap around."""
    call = Reducing("ptp", x, axis, keepdims, out)
    call.refuse_if_empty()
    if call.dtype.kind == "b":
        raise TypeError("ptp cannot subtract bools; use astype")
    ends = [call.fold(call.value, folds.extreme(call.dtype, each)) for each in (True, False)]
    code = "(U)x - (U)y" if call.dtype.kind in "iu" else "x - y"
    return call.result(Node(code, ends[0].dtype, *ends), call.dtype)


@cached
def mean(
    x: ArrayLike,
    /,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> ndarray:
    """The arithmetic mean along `axis`. That of no elements is NaN."""
    return mean_of(Reducing("mean", x, axis, keepdims, out, where), dtype)


def mean_of(call: Reducing, dtype: DTypeLike | None) -> ndarray:
    own = mean_dtype(call, dtype)
    added = call.fold(cast_or_warn(call.value, widened(own)), folds.adding(own))
    return call.result(divided(call, added, count_of(call)), own)


def mean_dtype(call: Reducing, dtype: DTypeLike | None) -> DType:
    if dtype is not None:
        return np.dtype(dtype)
    return call.default(FLOAT64) if call.dtype.kind in "biu" else call.dtype


def count_of(call: Reducing) -> Value:
    return np.int64(call.count) if call.mask is None else call.counted()


def divided(call: Reducing, added: Value, count: Value) -> Value:
    """In floats, whatever was added."""
    dtype = call.default(FLOAT64) if added.dtype.kind in "biu" else added.dtype
    return Node("x / y", dtype, cast(added, dtype), cast(count, real_dtype(dtype)))


def average(
    x: ArrayLike,
    /,
    axis: Axes = None,
    weights: ArrayLike = None,
    returned: bool = False,
    *,
    keepdims: bool = False,
) -> Any:
    """The weighted mean; and if `returned`, the sum of the weights too.

    With `weights` it waits, since a sum of them that is 0 is a ZeroDivisionError.
    """
    if weights is None and not returned:
        return mean(x, axis, keepdims=keepdims)
    queue = queue_of(x, weights)
    data = data_of(x, queue)
    call = Reducing("average", wrap(data), axis, keepdims, None)
    if weights is None:
        result = mean_of(call, None)
        scale: Value = np.int64(call.count)
    else:
        spread = spread_weights(wrap(data_of(weights, queue)), call.shape, axis)
        dtype = np.result_type(data.dtype, spread.dtype)
        if data.dtype.kind in "biu":
            dtype = call.default(np.result_type(dtype, FLOAT64))
        wide, factor = widened(dtype), data_of(spread)
        code = "multiply_T(x, y)" if dtype.kind == "c" else "x * y"
        added = call.fold(
            Node(code, wide, cast(data, wide), cast(factor, wide)), folds.adding(wide)
        )
        sums = sum(spread, axis, wide, keepdims=keepdims)
        if equal(sums, 0).any():
            raise ZeroDivisionError("Weights sum to zero, can't be normalized")
        ratio = data_of(divide(call.result(added, wide), sums))
        result = wrap(ratio if dtype == wide else evaluate(queue, "astype", cast(ratio, dtype)))
        scale = data_of(sums)
    if not returned:
        return result
    return result, wrap(
        evaluate(queue, "astype", scale, arrays.new(queue, result.shape, result.dtype))
    )


def spread_weights(weights: ndarray, shape: Sizes, axis: Axes) -> ndarray:
    """So that they broadcast to `shape`."""
    if weights.shape == shape:
        return weights
    if axis is None:
        raise TypeError("Axis must be specified when shapes of x and weights differ.")
    axes = some_axes(axis, len(shape))
    if weights.shape != tuple(shape[each] for each in axes):
        raise ValueError("Shape of weights must be consistent with shape of x along the axis.")
    in_order = weights.transpose([axes.index(each) for each in sorted(axes)])
    return in_order[tuple(slice(None) if each in axes else None for each in range(len(shape)))]


@cached
def var(
    x: ArrayLike,
    /,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    correction: float | None = None,
) -> ndarray:
    """The variance along `axis`, over the count less `correction`, which NumPy calls `ddof`."""
    call = Reducing("var", x, axis, keepdims, out, where)
    return variance(call, dtype, one_correction(ddof, correction), is_root=False)


@cached
def std(
    x: ArrayLike,
    /,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    correction: float | None = None,
) -> ndarray:
    """The standard deviation: the square root of `var`."""
    call = Reducing("std", x, axis, keepdims, out, where)
    return variance(call, dtype, one_correction(ddof, correction), is_root=True)


def one_correction(ddof: float, correction: float | None) -> float:
    if ddof and correction is not None:
        raise ValueError("ddof and correction can't be provided simultaneously")
    return float(ddof if correction is None else correction)


def variance(
    call: Reducing, dtype: DTypeLike | None, correction: float, is_root: bool, too_few: float = 0
) -> ndarray:
    """In two passes, since one would lose a small spread around a large mean.

    `too_few` is what to divide by where the count is no more than `correction`.
    """
    own = mean_dtype(call, dtype)
    wide = call.default(FLOAT64) if own.kind in "biu" else widened(own)
    value = cast(call.value, wide if call.dtype.kind != "c" else np.result_type(wide, "c8"))
    count, real = count_of(call), real_dtype(value.dtype)
    centre = divided(call, call.fold(value, folds.adding(value.dtype)), count)
    gap = Node("x - y", value.dtype, value, evaluate(call.queue, "mean", centre))
    numbers = (cast(count, real), real.type(correction), real.type(too_few))
    freedom = Node("x > y ? x - y : z", real, *numbers)
    result = divided(call, sum_of_squares(call, gap, cast(count, real)), freedom)
    return call.result(Node("sqrt(x)", real, result) if is_root else result, real_dtype(own))


def sum_of_squares(call: Reducing, gap: Value, count: Value) -> Value:
    """Of the gaps from a mean. Their own sum corrects for how far that was rounded."""
    real = count.dtype
    if gap.dtype.kind == "c":
        return call.fold(Node("x.x * x.x + x.y * x.y", real, gap), folds.adding(real))
    pair = np.result_type(real, "c8")
    sums = call.fold(Node(f"({c_type(pair)})(x * x, x)", pair, gap), folds.adding(pair))
    return Node("x.x > 0 && isfinite(x.x) ? fdim(x.x, x.y / y * x.y) : x.x", real, sums, count)


amax, amin = max, min
