"""The operators and methods that an ndarray shares with an array inside a fused function."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from numbers import Number
from typing import TYPE_CHECKING, Any

import numpy as np

from .._arrays.operators import Operator, Operators, arithmetic, binary
from .._base.process import state
from .._compute.call_cache import NUMBERS, cached
from .._compute.dtypes import C_TYPES, DType

API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")


def method(name: str) -> Callable[..., Any]:
    def call(self: Any, *arguments: Any, **options: Any) -> Any:
        return getattr(state.namespace(), name)(self, *arguments, **options)

    call.__name__, call.__qualname__ = name, f"ndarray.{name}"
    call.__doc__ = f"As the function [`{name}`][clobj.numpy.{name}]."
    return call


def cached_arithmetic(name: str) -> list[Operator]:
    return [cached(each, NUMBERS) for each in arithmetic(name)]


class Methods(Operators):
    __slots__ = ()

    if TYPE_CHECKING:

        @property
        def dtype(self) -> DType: ...

    def _computes_with(self, other: object) -> bool:
        """With all that may equal an element, since `==` is silently False for anything else."""
        if isinstance(other, np.ndarray | np.generic) or super()._computes_with(other):
            return True
        if isinstance(other, str | bytes):
            return self.dtype not in C_TYPES
        return isinstance(other, Sequence | Number)

    # An Array's own would reach the cache too, but a few Python calls later.
    __add__, __radd__, __iadd__ = cached_arithmetic("add")  # even to a list, as NumPy's is
    __sub__, __rsub__, __isub__ = cached_arithmetic("subtract")
    __mul__, __rmul__, __imul__ = cached_arithmetic("multiply")
    __truediv__, __rtruediv__, __itruediv__ = cached_arithmetic("divide")
    __eq__, __ne__ = binary("equal"), binary("not_equal")

    def __array_namespace__(self, /, *, api_version: str | None = None) -> Any:
        if api_version not in (None, *API_VERSIONS):
            raise ValueError(f"api_version must be one of {API_VERSIONS}, not {api_version!r}")
        return state.namespace()

    all, any = method("all"), method("any")
    argmax, argmin = method("argmax"), method("argmin")
    max, min = method("max"), method("min")
    sum, prod = method("sum"), method("prod")
    mean, std, var = method("mean"), method("std"), method("var")
    cumsum, cumprod = method("cumsum"), method("cumprod")
    clip, round = method("clip"), method("round")
    conj, conjugate = method("conj"), method("conjugate")
    astype = method("astype")
