"""Finding elements: by their size, or by a condition."""

from __future__ import annotations

import operator
from functools import partial
from typing import Any, overload

import numpy as np

from .._arrays.layout import Layout
from .._compute import arrays, folds, indexing
from .._compute.call_cache import NUMBERS, cached
from .._compute.dtypes import BOOL, INT64
from .._compute.elementwise import evaluate
from .._compute.expression import Node, cast
from ._ndarray import ndarray, wrap
from ._operands import ArrayLike, Axes, as_dtype, data_of, operands, promoted, strong
from ._reducing import Reducing

NOT_GIVEN: Any = object()


@cached
def argmax(
    x: ArrayLike, /, axis: int | None = None, out: ndarray | None = None, *, keepdims: bool = False
) -> ndarray:
    """The index of the first largest element, or of the first NaN. With no `axis`, it is flat."""
    return index_of_extreme(Reducing("argmax", x, single(axis), keepdims, out), is_largest=True)


@cached
def argmin(
    x: ArrayLike, /, axis: int | None = None, out: ndarray | None = None, *, keepdims: bool = False
) -> ndarray:
    """The index of the first smallest element, or of the first NaN. With no `axis`, it is flat."""
    return index_of_extreme(Reducing("argmin", x, single(axis), keepdims, out), is_largest=False)


def single(axis: int | None) -> int | None:
    return None if axis is None else operator.index(axis)


def index_of_extreme(call: Reducing, is_largest: bool) -> ndarray:
    if not call.count:
        raise ValueError(f"attempt to get {call.name} of an empty sequence")
    return call.result(call.choose(call.value, folds.choosing(call.dtype, is_largest)), INT64)


@cached
def count_nonzero(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> ndarray:
    """How many elements along `axis` are true."""
    call = Reducing("count_nonzero", x, axis, keepdims, None)
    return call.result(call.fold(cast(cast(call.value, BOOL), INT64), folds.adding(INT64)), INT64)


def nonzero(x: ArrayLike, /) -> tuple[ndarray, ...]:
    """The indices of the true elements, with an array for each axis. This waits for their count."""
    data = data_of(x)
    if not data.layout.shape:
        raise ValueError("Calling nonzero on 0d arrays is not allowed; reshape it to (1,)")
    return tuple(map(wrap, indexing.nonzero(data)))


def flatnonzero(x: ArrayLike, /) -> ndarray:
    """The flat indices of the true elements. This waits for their count."""
    return wrap(indexing.flat_nonzero(data_of(x)))


def argwhere(x: ArrayLike, /) -> ndarray:
    """The indices of the true elements, with a row for each element. This waits for their count."""
    data = data_of(x)
    queue, shape, flat = data.own_queue(), data.layout.shape, indexing.flat_nonzero(data)
    column = flat.view(flat.layout.indexed((..., None)))
    axes = [
        arrays.upload(queue, np.array(each, INT64))
        for each in (Layout.dense(shape, 1).strides, shape)
    ]
    return wrap(evaluate(queue, "argwhere", Node("x / y % z", INT64, column, *axes)))


@overload
def where(condition: ArrayLike, /) -> tuple[ndarray, ...]: ...
@overload
def where(condition: ArrayLike, x1: ArrayLike, x2: ArrayLike, /) -> ndarray: ...
def where(condition: ArrayLike, x1: ArrayLike = NOT_GIVEN, x2: ArrayLike = NOT_GIVEN, /) -> Any:
    """`x1` where `condition` is true, and else `x2`. With only a condition, it is `nonzero`."""
    if x1 is NOT_GIVEN:
        return nonzero(condition)
    if x2 is NOT_GIVEN:
        raise ValueError("either both or neither of x1 and x2 should be given")
    return either(condition, x1, x2)


@partial(cached, varying=NUMBERS)
def either(condition: ArrayLike, x1: ArrayLike, x2: ArrayLike) -> ndarray:
    call = operands(condition, x1, x2)
    mask, dtype = strong(call.items[0], call.queue), promoted(call.items[1:], call.queue)
    choices = (as_dtype(item, dtype) for item in call.items[1:])
    return call.result("where", Node("x ? y : z", dtype, as_dtype(mask, BOOL), *choices))
