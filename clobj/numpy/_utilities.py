"""The standard's utility functions."""

from __future__ import annotations

from .._compute import folds
from .._compute.dtypes import BOOL
from .._compute.expression import cast
from ._ndarray import ndarray
from ._operands import ArrayLike, Axes
from ._reducing import Reducing


def all(
    x: ArrayLike,
    /,
    axis: Axes = None,
    out: ndarray | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> ndarray:
    """Whether every element along `axis` is true."""
    call = Reducing("all", x, axis, keepdims, out, where)
    return call.result(call.fold(cast(call.value, BOOL), folds.multiplying(BOOL)), BOOL)


def any(
    x: ArrayLike,
    /,
    axis: Axes = None,
    out: ndarray | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> ndarray:
    """Whether some element along `axis` is true."""
    call = Reducing("any", x, axis, keepdims, out, where)
    return call.result(call.fold(cast(call.value, BOOL), folds.adding(BOOL)), BOOL)
