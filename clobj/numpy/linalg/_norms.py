"""The norms of vectors and matrices."""

from __future__ import annotations

import math
from typing import Any

from ..._base.wrapper import unwrap
from ..._compute import folds
from ..._compute.call_cache import cached
from ..._compute.device import device_of
from ..._compute.dtypes import FLOAT64, DType, real_dtype, widened
from ..._compute.expression import Node, Value, cast
from .. import _statistics as statistics
from .._ndarray import ndarray
from .._operands import ArrayLike, Axes, some_axes
from .._reducing import Reducing
from .._views import array_of, expand_dims, moveaxis
from ._decompositions import svdvals


def float_dtype(x: ndarray) -> DType:
    return x.dtype if x.dtype.kind in "fc" else device_of(x.queue).default(FLOAT64)


@cached
def vector_norm(
    x: ArrayLike, /, *, axis: Axes = None, keepdims: bool = False, ord: float = 2
) -> ndarray:
    """The `ord`-norm along `axis`, by default of all elements. As in NumPy, powers may overflow."""
    if isinstance(ord, str):
        raise ValueError(f"Invalid norm order {ord!r} for vectors")
    x, order = array_of(x), 2.0 if ord is None else float(ord)
    call = Reducing("norm", x, some_axes(axis, x.ndim), keepdims, None)
    dtype = float_dtype(x)
    value, is_complex = cast(unwrap(x), widened(dtype)), dtype.kind == "c"
    real = real_dtype(value.dtype)
    size = Node("hypot(x.x, x.y)" if is_complex else "fabs(x)", real, value)

    def total(terms: Value) -> Value:
        return call.fold(terms, folds.adding(real))

    result: Value
    if order == math.inf:
        result = call.fold(size, folds.extreme(real, is_largest=True)._replace(identity="0"))
    elif order == -math.inf:
        call.refuse_if_empty()
        result = call.fold(size, folds.extreme(real, is_largest=False))
    elif order in (0, 1):
        result = total(size if order else Node("x != 0", real, size))
    elif order == 2:
        squares = Node("x.x * x.x + x.y * x.y" if is_complex else "x * x", real, value)
        result = Node("sqrt(x)", real, total(squares))
    else:
        powers = Node("pow(x, y)", real, size, real.type(order))
        result = Node("pow(x, y)", real, total(powers), real.type(1 / order))
    return call.result(result, real_dtype(dtype))


def matrix_norm(x: ArrayLike, /, *, keepdims: bool = False, ord: float | str = "fro") -> ndarray:
    """The norm of each matrix. The orders 2, -2 and "nuc" use NumPy's `svd`, on the host."""
    x = array_of(x)
    axes = some_axes((-2, -1), x.ndim)
    if ord in (None, "fro", "f"):
        result = vector_norm(x, axis=axes)
    elif ord == "nuc":
        result = statistics.sum(svdvals(x), -1)
    elif ord in (1, -1, 2, -2, math.inf, -math.inf):
        order = float(ord)
        if abs(order) == 2:
            sizes = svdvals(x)
        else:
            sizes = vector_norm(x, axis=-2 if abs(order) == 1 else -1, ord=1)
        result = vector_norm(sizes, axis=-1, ord=math.copysign(math.inf, order))
    else:
        raise ValueError(f"Invalid norm order {ord!r} for matrices")
    return result[..., None, None] if keepdims else result


@cached
def norm(x: ArrayLike, ord: Any = None, axis: Axes = None, keepdims: bool = False) -> ndarray:
    """`vector_norm` along one axis, or `matrix_norm` along two; by default, the 2-norm of all."""
    x = array_of(x)
    if axis is None and ord is None:
        return vector_norm(x, keepdims=keepdims)
    axes = some_axes(axis, x.ndim)
    if len(axes) == 1:
        return vector_norm(x, axis=axes, keepdims=keepdims, ord=ord)
    if len(axes) != 2:
        raise ValueError(f"a norm is along one axis or two, not {len(axes)}; use vector_norm")
    result = matrix_norm(moveaxis(x, axes, (-2, -1)), ord=ord)
    return expand_dims(result, axes) if keepdims else result
