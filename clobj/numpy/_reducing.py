"""What every reduction does around its engine: axes, keepdims, where=, initial=, out=, fusing."""

from __future__ import annotations

import math
from typing import Any

from .._arrays.data import ArrayData
from .._arrays.fusing import fusing, refuse_while_fusing
from .._arrays.layout import Layout
from .._compute import folds, reduction
from .._compute.device import device_of
from .._compute.dtypes import BOOL, INT64, DType, c_type
from .._compute.elementwise import evaluate
from .._compute.expression import Node, Value, cast, shape_of
from .._compute.folds import Choice, Fold
from ._ndarray import ndarray
from ._operands import (
    ArrayLike,
    Axes,
    Operands,
    as_dtype,
    delivered,
    operand,
    operands,
    some_axes,
    strong,
)
from ._traced import Traced, cannot_fuse


class Reducing:
    """One call. `value` is its operand, which may be an expression."""

    def __init__(
        self,
        name: str,
        x: ArrayLike | Operands,
        axis: Axes,
        keepdims: bool,
        out: Any,
        where: ArrayLike = True,
    ) -> None:
        self.name, self.keepdims, self.out = name, keepdims, out
        if out is not None:
            refuse_while_fusing()
        if not isinstance(x, Operands):
            x = operands(x, out=out) if where is True else operands(x, where, out=out)
        self.queue, (item, *masks), self.is_traced = x
        self.value = strong(item, self.queue)
        self.dtype: DType = self.value.dtype
        c_type(self.dtype)  # which raises unless it is a number
        self.shape = shape_of(self.value)
        is_lenient = not self.shape and axis in (0, -1)  # as NumPy is
        self.axes = tuple(sorted(some_axes(None if is_lenient else axis, len(self.shape))))
        self.count = math.prod(self.shape[axis] for axis in self.axes)
        self.mask = as_dtype(masks[0], BOOL) if masks else None  # of the elements that count
        if self.mask is not None:
            Layout.dense(shape_of(self.mask), 1).broadcast(self.shape)  # which raises if it cannot
        # An expression goes in C order, as the array that it would be outside a fused function.
        self.order_of = self.value if isinstance(self.value, ArrayData) else None
        if self.is_traced and fusing.has_reduced:
            raise cannot_fuse("a second reduction")

    def default(self, dtype: DType) -> DType:
        return device_of(self.queue).default(dtype)

    def only_where(self, mask: Value) -> None:
        self.mask = mask if self.mask is None else Node("x & y", BOOL, self.mask, mask)

    def fold(self, value: Value, fold: Fold) -> ArrayData:
        """`value` has the operand's shape. In the result, each reduced axis has a length of 1."""
        if self.mask is not None:
            value = Node(f"x ? y : {fold.identity}", value.dtype, self.mask, value)
        args = (self.queue, self.name, value, self.axes, fold, self.order_of)
        return self.with_kept_axes(reduction.reduce(*args))

    def counted(self) -> ArrayData:
        """How many elements the mask leaves for each total."""
        return self.fold(Node("1", INT64, self.value), folds.adding(INT64))

    def total(self, value: Value, fold: Fold, initial: ArrayLike = None) -> ndarray:
        """The whole result of a call that is one fold, in the dtype of `value`."""
        if initial is None:
            return self.result(self.fold(value, fold), value.dtype)
        first = as_dtype(operand(initial, self.queue), value.dtype)
        if shape_of(first):
            raise ValueError(f"initial must be one number, but has the shape {shape_of(first)}")
        rest = self.fold(value, fold)
        both = Node(folds.in_x_and_y(fold), rest.dtype, cast(first, rest.dtype), rest)
        return self.result(both, value.dtype)

    def choose(self, value: Value, choice: Choice) -> ArrayData:
        args = (self.queue, self.name, value, self.axes, choice, self.order_of)
        return self.with_kept_axes(reduction.choose(*args))

    def with_kept_axes(self, data: ArrayData) -> ArrayData:
        shape = tuple(1 if axis in self.axes else n for axis, n in enumerate(self.shape))
        return data.view(Layout.dense(shape, data.dtype.itemsize))

    def refuse_if_empty(self) -> None:
        """For a fold with no identity, in a call with no `initial`."""
        if self.mask is not None:
            raise ValueError(f"{self.name} has no identity, so where= needs initial=")
        if not self.count:
            raise ValueError(
                f"zero-size array to reduction operation {self.name} which has no identity"
            )

    def result(self, value: Value, dtype: DType) -> ndarray:
        """`value` is what `fold` gave, or an expression in that."""
        value = cast(value, dtype)
        data = value if isinstance(value, ArrayData) else evaluate(self.queue, self.name, value)
        if not self.keepdims:
            shape = tuple(n for axis, n in enumerate(self.shape) if axis not in self.axes)
            data = data.view(Layout.dense(shape, dtype.itemsize))
        if self.is_traced and self.out is None:
            fusing.has_reduced = fusing.is_on
            return Traced(self.queue, data, is_reduced=True)  # type: ignore[return-value]
        return delivered(self.name, data, self.out)
