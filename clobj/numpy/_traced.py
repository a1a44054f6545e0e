"""What stands for an array inside a fused function."""

from __future__ import annotations

import math
from typing import Any, NoReturn, Self

from .._arrays.fusing import fusing
from .._arrays.layout import Sizes
from .._base.process import state
from .._base.wrapper import Wrapper
from .._compute.dtypes import DType
from .._compute.expression import Value, shape_of
from .._queues.queue import Queue
from ._methods import Methods
from ._protocols import Protocols


def cannot_fuse(what: str) -> TypeError:
    return TypeError(
        f"xp.fuse cannot fuse {what}. It takes elementwise operations and then at most one"
        " reduction; do the rest outside the function, and use xp.where in the place of a branch"
    )


class Traced(Methods, Protocols, Wrapper[Value]):
    """It has a shape and a dtype, and an expression in the place of values."""

    __slots__ = ("call", "device", "is_reduced")

    call: object  # that of the fused function in which it was made

    def __new__(cls, *_: object, **__: object) -> Self:
        traced = super().__new__(cls)
        traced.call = fusing.call
        return traced

    def __init__(self, queue: Queue, value: Value, is_reduced: bool = False) -> None:
        self.device, self._inner, self.is_reduced = queue, value, is_reduced

    def _unwrap(self) -> Value:
        self.refuse_if_escaped()
        if self.is_reduced:
            raise cannot_fuse("work on the result of a reduction")
        value: Value = self._inner
        return value

    def refuse_if_escaped(self) -> None:
        """The arrays that its expression reads may have changed since."""
        if self.call is not fusing.call:
            raise TypeError(
                "this stood for an array in one call of a fused function, and cannot be used after"
                " that call or on another thread; return it from the function"
            )

    def become(self, value: Value) -> None:
        """For an operator such as `+=`."""
        self._inner = value

    @property
    def shape(self) -> Sizes:
        return shape_of(self._inner)

    @property
    def dtype(self) -> DType:
        dtype: DType = self._inner.dtype
        return dtype

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def real(self) -> Any:
        return state.namespace().real(self)

    @property
    def imag(self) -> Any:
        return state.namespace().imag(self)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a 0-d array has no length")
        return self.shape[0]

    def __repr__(self) -> str:
        return f"<an array of {self.shape} {self.dtype} in a fused function>"

    def __bool__(self) -> NoReturn:
        raise cannot_fuse("a branch on an array's value")

    def __array__(self, *_: object, **__: object) -> NoReturn:
        raise cannot_fuse("what needs an array's values on the host")

    __int__ = __float__ = __complex__ = __index__ = __iter__ = __contains__ = __array__

    def __getitem__(self, index: object) -> NoReturn:
        raise cannot_fuse("indexing")

    def __setitem__(self, index: object, value: object) -> NoReturn:
        raise cannot_fuse("an assignment to an array")

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_") or not hasattr(state.namespace().ndarray, name):
            raise AttributeError(f"an array has no attribute {name!r}")
        raise cannot_fuse(f".{name}")
