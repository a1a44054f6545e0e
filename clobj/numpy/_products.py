"""Products of matrices, vectors and tensors."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._arrays.data import ArrayData
from .._arrays.layout import Sizes
from .._base.dtypes import DTypeLike
from .._base.wrapper import unwrap
from .._compute import arrays
from .._compute.call_cache import cached
from .._compute.dtypes import DType, c_type
from .._compute.elementwise import evaluate
from .._compute.expression import broadcast_shapes, cast
from .._compute.matmul import matrix_product, reshaped, sum_of_products
from .._queues.queue import Queue
from ._elementwise import multiply
from ._ndarray import ndarray, wrap
from ._operands import ArrayLike, check_out, data_of, delivered, promoted, queue_of, some_axes
from ._statistics import sum
from ._views import diagonal, moveaxis


class Product:
    """One call: its queue, its operands on a device, and the dtype of its result."""

    def __init__(
        self,
        name: str,
        objects: Sequence[ArrayLike],
        out: Any = None,
        dtype: DTypeLike | None = None,
        casting: Any = "same_kind",
    ) -> None:
        self.name = name
        self.out: Any = out[0] if isinstance(out, tuple) and len(out) == 1 else out
        self.queue: Queue = queue_of(self.out, *objects)
        given = [data_of(each, self.queue) for each in objects]
        for each in given:
            c_type(each.dtype)  # which raises unless it is a number
        self.operands = [*map(wrap, given)]
        self.dtype: DType = promoted(given, self.queue) if dtype is None else np.dtype(dtype)
        c_type(self.dtype)
        for each in () if dtype is None else given:
            if not np.can_cast(each.dtype, self.dtype, casting):
                raise TypeError(
                    f"Cannot cast an input of {name} from {each.dtype} to {self.dtype} with casting"
                    f" rule {casting!r}"
                )

    def target(self, shape: Sizes) -> ArrayData | None:
        """`out`, once it is known to be right for a result of this shape."""
        if self.out is None:
            return None
        check_out(self.name, self.out, self.dtype, shape)
        target: ArrayData = unwrap(self.out)
        arrays.check_writable(target)
        return target

    def result(self, data: ArrayData) -> ndarray:
        """`data` may have a wider dtype than the result's, or be in `out` already."""
        if data.dtype != self.dtype:
            data = evaluate(self.queue, "astype", cast(data, self.dtype))
        target = self.target(data.layout.shape)
        if target is not None and target.buffer is data.buffer and target.layout == data.layout:
            return self.out  # type: ignore[no-any-return]
        return delivered(self.name, data, self.out)

    def summed(self, factors: Sequence[ndarray], axes: Sizes, conjugates: bool = False) -> ndarray:
        """The whole result, as the sum along `axes` of a product of broadcast arrays."""
        given = [*map(unwrap, factors)]
        return self.result(
            sum_of_products(self.queue, self.name, given, axes, self.dtype, conjugates)
        )


@cached
def matmul(
    x1: ArrayLike, x2: ArrayLike, /, out: ndarray | None = None, *, dtype: DTypeLike | None = None
) -> ndarray:
    """The matrix product, `x1 @ x2`. Leading axes are broadcast, and either may be a vector.

    Floats are added in another order than NumPy's, so the last bits may differ.
    """
    call = Product("matmul", (x1, x2), out, dtype)
    first, second = call.operands
    if not first.ndim or not second.ndim:
        raise ValueError("matmul does not take a scalar or a 0-d array; use * to scale an array")
    left = first if first.ndim > 1 else first[None]
    right = second if second.ndim > 1 else second[:, None]
    check_lengths(call, left.shape[-1:], right.shape[-2:-1])
    batch = broadcast_shapes([left.shape[:-2], right.shape[:-2]])
    shape = (*batch, *first.shape[-2:-1], *second.shape[1:][-1:])
    product = matrix_product(
        call.queue, unwrap(left), unwrap(right), call.dtype, call.target(shape)
    )
    return call.result(reshaped(product, shape))


def check_lengths(call: Product, one: Sizes, other: Sizes) -> None:
    if one != other:
        first, second = (each.shape for each in call.operands)
        raise ValueError(
            f"{call.name} cannot multiply the shapes {first} and {second}: the axes to sum over"
            f" have the lengths {one} and {other}"
        )


def tensordot(
    x1: ArrayLike, x2: ArrayLike, /, axes: int | Sequence[int | Sequence[int]] = 2
) -> ndarray:
    """The sum of products over pairs of axes: those listed, or the last and the first `axes`."""
    call = Product("tensordot", (x1, x2))
    if np.iterable(axes):
        first, second = axes
    else:
        count = operator.index(axes)
        first, second = range(-count, 0), range(count)
    listed = ([*each] if np.iterable(each) else each for each in (first, second))
    own = [some_axes(each, x.ndim) for each, x in zip(listed, call.operands, strict=True)]
    return contracted(call, *own)


def contracted(call: Product, left_axes: Sizes, right_axes: Sizes) -> ndarray:
    left, right = call.operands
    summed = tuple(left.shape[axis] for axis in left_axes)
    check_lengths(call, summed, tuple(right.shape[axis] for axis in right_axes))
    left = moveaxis(left, left_axes, range(-len(summed), 0))
    right = moveaxis(right, right_axes, range(len(summed)))
    rows, columns = left.shape[: left.ndim - len(summed)], right.shape[len(summed) :]
    target, length = call.target(rows + columns), math.prod(summed)
    left, right = left.reshape(math.prod(rows), length), right.reshape(length, math.prod(columns))
    product = matrix_product(call.queue, unwrap(left), unwrap(right), call.dtype, target)
    return call.result(reshaped(product, rows + columns))


@cached
def dot(a: ArrayLike, b: ArrayLike, out: ndarray | None = None) -> ndarray:
    """The sum of products over the last axis of `a` and the last but one, or only one, of `b`.

    Unlike NumPy's, `out` may have any strides, and any dtype that `matmul` would take.
    """
    call = Product("dot", (a, b), out)
    left, right = call.operands
    if not left.ndim or not right.ndim:
        return contracted(call, (), ())
    return contracted(call, (left.ndim - 1,), (max(right.ndim - 2, 0),))


@cached
def inner(a: ArrayLike, b: ArrayLike, /) -> ndarray:
    """The sum of products over the last axis of each. Nothing is conjugated."""
    call = Product("inner", (a, b))
    left, right = call.operands
    if not left.ndim or not right.ndim:
        return contracted(call, (), ())
    return contracted(call, (left.ndim - 1,), (right.ndim - 1,))


@cached
def outer(a: ArrayLike, b: ArrayLike, out: ndarray | None = None) -> ndarray:
    """The matrix of each element of `a` times each of `b`. Both are flattened."""
    left, right = Product("outer", (a, b), out).operands
    return multiply(left.reshape(left.size, 1), right.reshape(right.size), out)


@cached
def vecdot(
    x1: ArrayLike,
    x2: ArrayLike,
    /,
    out: ndarray | None = None,
    *,
    axis: int = -1,
    dtype: DTypeLike | None = None,
) -> ndarray:
    """The dot products of the vectors along `axis`, with those of `x1` conjugated."""
    call = Product("vecdot", (x1, x2), out, dtype)
    left, right = (moveaxis(each, operator.index(axis), -1) for each in call.operands)
    check_lengths(call, left.shape[-1:], right.shape[-1:])
    return call.summed((left, right), (max(left.ndim, right.ndim) - 1,), conjugates=True)


@cached
def vdot(a: ArrayLike, b: ArrayLike, /) -> ndarray:
    """The dot product of two flattened arrays, with `a` conjugated."""
    call = Product("vdot", (a, b))
    left, right = call.operands
    check_lengths(call, (left.size,), (right.size,))
    return call.summed((left, right.reshape(left.shape)), (*range(left.ndim),), conjugates=True)


def trace(
    a: ArrayLike,
    offset: int = 0,
    axis1: int = 0,
    axis2: int = 1,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
) -> ndarray:
    """The sum of a diagonal. That of `linalg.trace` is in the last two axes, not the first."""
    x = wrap(data_of(a, queue_of(out, a)))
    return sum(diagonal(x, offset, axis1, axis2), -1, dtype, out)
