"""The parts of complex numbers."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .._arrays.data import ArrayData
from .._base.wrapper import peek, unwrap
from .._compute import arrays
from .._compute.dtypes import real_dtype
from .._compute.expression import Node, Value
from ._creation import asarray
from ._elementwise import arctan2
from ._ndarray import ndarray, wrap
from ._operands import ArrayLike, operands
from ._traced import Traced
from ._ufunc import expression_of, stand_ins


class TracedPart(Traced):
    """A part of a complex expression. As a view does, it changes with the whole, and changes it."""

    __slots__ = ("part", "whole")

    def __init__(self, whole: Traced, part: int) -> None:
        unwrap(whole)  # which raises unless it may still be used
        self.device, self.is_reduced, self.whole, self.part = whole.device, False, whole, part

    @property
    def _inner(self) -> Value:
        return Node(f"x.s{self.part}", real_dtype(self.whole.dtype), peek(self.whole))

    def become(self, value: Value) -> None:
        code = ("(T)(y, x.y)", "(T)(x.x, y)")[self.part]
        self.whole.become(Node(code, self.whole.dtype, unwrap(self.whole), value))


def real(x: ArrayLike, /) -> ndarray:
    """A view of the real parts. A real array is returned itself."""
    array = x if isinstance(x, Traced) else asarray(x)
    return part_of(array, 0) if array.dtype.kind == "c" else array  # type: ignore[return-value]


def imag(x: ArrayLike, /) -> ndarray:
    """A view of the imaginary parts; or, of a real array, zeros that cannot be written."""
    array = x if isinstance(x, Traced) else asarray(x)
    if array.dtype.kind == "c":
        return part_of(array, 1)
    if isinstance(array, Traced):
        return operands(array).result("imag", Node("0", array.dtype, unwrap(array)))
    return wrap(arrays.upload(array.queue, np.zeros((), array.dtype))).broadcast_to(array.shape)


def part_of(array: ndarray | Traced, part: int) -> ndarray:
    value: Any = unwrap(array)
    if not isinstance(value, ArrayData):
        return TracedPart(array, part)  # type: ignore[arg-type, return-value]
    dtype = real_dtype(value.dtype)
    view = value.view(value.layout.field(part * dtype.itemsize, (), dtype.itemsize), dtype)
    if isinstance(array, Traced):
        return Traced(array.device, view)  # type: ignore[return-value]
    return wrap(view)


def angle(z: ArrayLike, deg: bool = False) -> ndarray:
    """The angle from the positive real axis, in (-pi, pi]; or with `deg`, in degrees."""
    call = operands(z)
    (z,) = stand_ins(call)
    radians = arctan2(imag(z) if z.dtype.kind == "c" else 0, real(z))
    return call.result("angle", expression_of(radians * (180 / math.pi) if deg else radians))
