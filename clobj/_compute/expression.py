"""Elementwise expressions, which become the body of one kernel."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .._arrays.data import ArrayData
from .._arrays.layout import Layout, Sizes
from .dtypes import FLOAT16, INT64, DType, c_type, cast_code


class Indices(NamedTuple):
    """An int64 operand with no memory: each element is its own offset in `layout`."""

    layout: Layout  # whose itemsize is 1

    @classmethod
    def flat(cls, shape: Sizes) -> Indices:
        """0, 1, 2, ... in C order."""
        return cls(Layout.dense(shape, 1))

    @property
    def dtype(self) -> DType:
        return INT64


class Pointer(NamedTuple):
    """The start of an array's whole buffer, which an expression indexes for itself."""

    data: ArrayData
    is_written: bool = False

    @property
    def dtype(self) -> DType:
        return self.data.dtype


class Node:
    """One C expression, in which the operands are called x, y, z, w, x4, x5 and so on.

    T, R and U in it stand for the first operand's type, as in `functions/`. With no `dtype` it is
    a statement, such as a write through a Pointer. A str names a C type of the operation's own
    sources, for a value that only other Nodes use.
    """

    __slots__ = ("code", "dtype", "operands", "shape", "takes_vectors")

    def __init__(
        self, code: str, dtype: DType | str | None, *operands: Value, takes_vectors: bool = False
    ) -> None:
        self.code, self.operands = code, operands
        self.dtype: Any = dtype
        self.takes_vectors = takes_vectors  # whether `code` is also right for vectors of T
        self.shape = broadcast_shapes([*map(shape_of, operands)])


Leaf: TypeAlias = ArrayData | Indices | Pointer | np.generic  # a scalar is passed by value
Value: TypeAlias = Node | Leaf


def shape_of(value: Value) -> Sizes:
    if isinstance(value, Node):
        return value.shape
    return value.layout.shape if isinstance(value, (ArrayData, Indices)) else ()


def broadcast_shapes(shapes: Sequence[Sizes]) -> Sizes:
    result: Sizes = ()
    for shape in shapes:
        if not result:
            result = shape
        elif shape and shape != result:
            rank = max(len(shape), len(result))
            pairs = [*zip(*((1,) * (rank - len(s)) + s for s in (result, shape)), strict=True)]
            if any(a != b and a != 1 != b for a, b in pairs):
                listed = " ".join(map(str, shapes))
                raise ValueError(f"operands could not be broadcast together with shapes {listed}")
            result = tuple(b if a == 1 else a for a, b in pairs)
    return result


def cast(value: Value, dtype: DType) -> Value:
    if value.dtype == dtype:
        return value
    c_type(value.dtype)  # which raises unless it is a number
    return Node(cast_code(value.dtype, dtype), dtype, value)


def computed(code: str, dtype: DType, *operands: Value, takes_vectors: bool = False) -> Value:
    """A Node whose result is rounded to its dtype, which for a float16 C does not do."""
    node = Node(code, dtype, *operands, takes_vectors=takes_vectors)
    return Node("to_half_float(x)", dtype, node) if dtype == FLOAT16 else node
