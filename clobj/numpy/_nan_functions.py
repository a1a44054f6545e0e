"""Reductions and running totals that pass over NaNs. None warns of a slice with nothing else."""

from __future__ import annotations

import math

from .._base.dtypes import DTypeLike
from .._compute import folds
from .._compute.dtypes import BOOL
from .._compute.expression import Node
from ._cumulative import adding_from_the_first, running
from ._ndarray import ndarray, wrap
from ._operands import ArrayLike, Axes
from ._reducing import Reducing
from ._searching import index_of_extreme, single
from ._statistics import extreme, mean_of, one_correction, total, variance


def without_nans(call: Reducing) -> Reducing:
    if call.dtype.kind in "fc":
        call.only_where(Node(f"!{folds.nan_test(call.dtype)}(x)", BOOL, call.value))
    return call


def nansum(
    x: ArrayLike,
    /,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
    keepdims: bool = False,
    initial: ArrayLike = None,
    where: ArrayLike = True,
) -> ndarray:
    """As `sum`, with each NaN taken as 0."""
    call = without_nans(Reducing("nansum", x, axis, keepdims, out, where))
    return total(call, folds.adding, dtype, initial)


def nanprod(
    x: ArrayLike,
    /,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
    keepdims: bool = False,
    initial: ArrayLike = None,
    where: ArrayLike = True,
) -> ndarray:
    """As `prod`, with each NaN taken as 1."""
    call = without_nans(Reducing("nanprod", x, axis, keepdims, out, where))
    return total(call, folds.multiplying, dtype, initial)


def nanmean(
    x: ArrayLike,
    /,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> ndarray:
    """The mean of the elements that are not NaN; or with no warning NaN, if there are none."""
    return mean_of(without_nans(Reducing("nanmean", x, axis, keepdims, out, where)), dtype)


def nanvar(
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
    """The variance of the elements that are not NaN; or with no warning NaN, if too few are."""
    call = Reducing("nanvar", x, axis, keepdims, out, where)
    return variance_of_numbers(call, dtype, one_correction(ddof, correction), is_root=False)


def nanstd(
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
    """The square root of `nanvar`."""
    call = Reducing("nanstd", x, axis, keepdims, out, where)
    return variance_of_numbers(call, dtype, one_correction(ddof, correction), is_root=True)


def variance_of_numbers(
    call: Reducing, dtype: DTypeLike | None, correction: float, is_root: bool
) -> ndarray:
    too_few = math.nan if call.dtype.kind in "fc" else 0
    return variance(without_nans(call), dtype, correction, is_root, too_few)


def nanmax(
    x: ArrayLike,
    /,
    axis: Axes = None,
    out: ndarray | None = None,
    keepdims: bool = False,
    initial: ArrayLike = None,
    where: ArrayLike = True,
) -> ndarray:
    """The largest element that is not NaN; or with no warning NaN, if there is none."""
    call = Reducing("nanmax", x, axis, keepdims, out, where)
    return extreme(call, folds.extreme_of_numbers(call.dtype, is_largest=True), initial)


def nanmin(
    x: ArrayLike,
    /,
    axis: Axes = None,
    out: ndarray | None = None,
    keepdims: bool = False,
    initial: ArrayLike = None,
    where: ArrayLike = True,
) -> ndarray:
    """The smallest element that is not NaN; or with no warning NaN, if there is none."""
    call = Reducing("nanmin", x, axis, keepdims, out, where)
    return extreme(call, folds.extreme_of_numbers(call.dtype, is_largest=False), initial)


def nanargmax(
    x: ArrayLike, /, axis: int | None = None, out: ndarray | None = None, *, keepdims: bool = False
) -> ndarray:
    """As `argmax`, with each NaN taken as -inf. It waits, since all NaNs are a ValueError."""
    return index_among_numbers("nanargmax", x, axis, out, keepdims, is_largest=True)


def nanargmin(
    x: ArrayLike, /, axis: int | None = None, out: ndarray | None = None, *, keepdims: bool = False
) -> ndarray:
    """As `argmin`, with each NaN taken as inf. It waits, since all NaNs are a ValueError."""
    return index_among_numbers("nanargmin", x, axis, out, keepdims, is_largest=False)


def index_among_numbers(
    name: str, x: ArrayLike, axis: int | None, out: ndarray | None, keepdims: bool, is_largest: bool
) -> ndarray:
    call = Reducing(name, x, single(axis), keepdims, out)
    if call.dtype.kind in "fc" and call.count:
        is_nan = Node(f"{folds.nan_test(call.dtype)}(x)", BOOL, call.value)
        if wrap(call.fold(is_nan, folds.multiplying(BOOL))).any():
            raise ValueError("All-NaN slice encountered")
        worst = call.dtype.type(-math.inf if is_largest else math.inf)
        call.value = Node("x ? y : z", call.dtype, is_nan, worst, call.value)
    return index_of_extreme(call, is_largest)


def nancumsum(
    x: ArrayLike,
    /,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
) -> ndarray:
    """As `cumsum`, with each NaN taken as 0."""
    return running("nancumsum", x, axis, dtype, out, adding_from_the_first, for_nan=0)


def nancumprod(
    x: ArrayLike,
    /,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
) -> ndarray:
    """As `cumprod`, with each NaN taken as 1."""
    return running("nancumprod", x, axis, dtype, out, folds.multiplying, for_nan=1)
