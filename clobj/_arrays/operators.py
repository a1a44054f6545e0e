"""An Array's operators, each of which is a function of clobj.numpy."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from .._base.process import state

Operator = Callable[[Any, Any], Any]


def unary(name: str) -> Callable[[Any], Any]:
    return lambda self: getattr(state.namespace(), name)(self)


def binary(name: str) -> Operator:
    def operator(self: Operators, other: Any) -> Any:
        if not self._computes_with(other):
            return NotImplemented
        return getattr(state.namespace(), name)(self, other)

    return operator


def reflected(name: str) -> Operator:
    def operator(self: Operators, other: Any) -> Any:
        if not self._computes_with(other):
            return NotImplemented
        return getattr(state.namespace(), name)(other, self)

    return operator


def in_place(name: str) -> Operator:
    """It never defers: the other side would bind the name to a new array, and change nothing."""

    def operator(self: Operators, other: Any) -> Any:
        getattr(state.namespace(), name)(self, other, out=self)
        return self

    return operator


def arithmetic(name: str) -> tuple[Operator, Operator, Operator]:
    return binary(name), reflected(name), in_place(name)


class Operators:
    __slots__ = ()

    def _computes_with(self, other: object) -> bool:
        """With a NumPy array or scalar, it is NumPy that computes, on the host."""
        kinds = (Operators, int, float, complex, list, tuple, range)
        return isinstance(other, kinds) and not isinstance(other, np.generic)

    def __radd__(self, other: Any) -> Any:
        """Python asks here first even for `items += a`, which extends a list."""
        return NotImplemented if isinstance(other, list) else reflected("add")(self, other)

    __add__, __iadd__ = binary("add"), in_place("add")
    __sub__, __rsub__, __isub__ = arithmetic("subtract")
    __mul__, __rmul__, __imul__ = arithmetic("multiply")
    __matmul__, __rmatmul__, __imatmul__ = arithmetic("matmul")
    __truediv__, __rtruediv__, __itruediv__ = arithmetic("divide")
    __floordiv__, __rfloordiv__, __ifloordiv__ = arithmetic("floor_divide")
    __mod__, __rmod__, __imod__ = arithmetic("remainder")
    __pow__, __rpow__, __ipow__ = arithmetic("pow")
    __lshift__, __rlshift__, __ilshift__ = arithmetic("bitwise_left_shift")
    __rshift__, __rrshift__, __irshift__ = arithmetic("bitwise_right_shift")
    __and__, __rand__, __iand__ = arithmetic("bitwise_and")
    __or__, __ror__, __ior__ = arithmetic("bitwise_or")
    __xor__, __rxor__, __ixor__ = arithmetic("bitwise_xor")
    __divmod__, __rdivmod__ = binary("divmod"), reflected("divmod")
    __lt__, __le__ = binary("less"), binary("less_equal")
    __gt__, __ge__ = binary("greater"), binary("greater_equal")
    __neg__, __pos__ = unary("negative"), unary("positive")
    __abs__, __invert__ = unary("abs"), unary("bitwise_invert")
