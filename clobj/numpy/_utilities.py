"""The standard's utility functions."""

from __future__ import annotations

from .._base.checks import count
from .._compute import folds
from .._compute.call_cache import cached
from .._compute.dtypes import BOOL
from .._compute.expression import cast
from ._elementwise import not_equal, subtract
from ._joining import concatenate
from ._ndarray import ndarray
from ._operands import ArrayLike, Axes, one_axis
from ._reducing import Reducing
from ._views import along, arrays_of


@cached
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


@cached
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


def diff(
    x: ArrayLike,
    /,
    n: int = 1,
    axis: int = -1,
    prepend: ArrayLike = None,
    append: ArrayLike = None,
) -> ndarray:
    """The differences of neighbours along `axis`, taken `n` times; of bools, whether they differ.

    `prepend` and `append` are joined to `x` first, even if `n` is 0.
    """
    n = count("n", n)
    array, *ends = arrays_of([x, *(end for end in (prepend, append) if end is not None)])
    if not (n or ends):
        return array
    if not array.ndim:
        raise ValueError("diff requires input that is at least one dimensional")
    axis = one_axis(axis, array.ndim)
    if ends:
        slab = (*array.shape[:axis], 1, *array.shape[axis + 1 :])
        parts = [end if end.ndim else end.broadcast_to(slab) for end in ends]
        parts.insert(int(prepend is not None), array)
        array = concatenate(parts, axis)
    difference = not_equal if array.dtype == BOOL else subtract
    for _ in range(min(n, array.shape[axis] + 1)):
        array = difference(along(array, axis, slice(1, None)), along(array, axis, slice(-1)))
    return array
