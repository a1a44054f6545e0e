"""The products that only `linalg` has, or that differ there from NumPy's older ones."""

from __future__ import annotations

import operator

from numpy.linalg import LinAlgError

from ..._base.dtypes import DTypeLike
from .. import _products as products
from .. import _views as views
from .._creation import empty
from .._fuse import fuse
from .._grids import eye
from .._ndarray import ndarray
from .._operands import ArrayLike
from ._decompositions import inv


@fuse
def cross_part(a: ndarray, b: ndarray, c: ndarray, d: ndarray) -> ndarray:
    difference: ndarray = a * b - c * d
    return difference


def cross(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> ndarray:
    """The cross products of the vectors along `axis`, which have three elements."""
    call = products.Product("cross", (x1, x2))
    a, b = (views.moveaxis(each, operator.index(axis), -1) for each in call.operands)
    if a.shape[-1] != 3 or b.shape[-1] != 3:
        raise ValueError(f"cross takes vectors of 3, not of {a.shape[-1]} and {b.shape[-1]}")
    shape = [*views.broadcast_shapes(a.shape[:-1], b.shape[:-1])]
    shape.insert(axis % (len(shape) + 1), 3)
    result = empty(tuple(shape), call.dtype, device=call.queue)
    parts = views.moveaxis(result, axis, -1)
    for i, j, k in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
        cross_part(a[..., j], b[..., k], a[..., k], b[..., j], out=parts[..., i])
    return result


def diagonal(x: ArrayLike, /, *, offset: int = 0) -> ndarray:
    """A view, which cannot be written, of a diagonal of the last two axes."""
    return views.diagonal(x, offset, -2, -1)


def trace(x: ArrayLike, /, *, offset: int = 0, dtype: DTypeLike | None = None) -> ndarray:
    """The sum of a diagonal of the last two axes."""
    return products.trace(x, offset, -2, -1, dtype)


def outer(x1: ArrayLike, x2: ArrayLike, /) -> ndarray:
    """The outer product of two vectors."""
    a, b = views.arrays_of((x1, x2))
    if a.ndim != 1 or b.ndim != 1:
        raise ValueError(f"outer takes two vectors, not the shapes {a.shape} and {b.shape}")
    return products.outer(a, b)


def matrix_power(x: ArrayLike, n: int, /) -> ndarray:
    """Each matrix to a whole power. A negative one first uses NumPy's `inv`, on the host."""
    x = views.array_of(x)
    if x.ndim < 2 or x.shape[-1] != x.shape[-2]:
        raise LinAlgError(f"matrix_power takes square matrices, not the shape {x.shape}")
    n = operator.index(n)
    if not n:
        return eye(x.shape[-1], dtype=x.dtype, device=x.queue).broadcast_to(x.shape).copy()
    result = base = inv(x) if n < 0 else x
    for bit in f"{abs(n):b}"[1:]:
        result = products.matmul(result, result)
        if bit == "1":
            result = products.matmul(result, base)
    return result.copy() if result is x else result
