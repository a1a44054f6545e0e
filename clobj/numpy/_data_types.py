"""Casts, and what there is to know about a dtype. The dtypes themselves are NumPy's."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from .._arrays.array import Array
from .._base.checks import kind_of, one_of
from .._base.dtypes import DTypeLike
from .._compute.call_cache import cached
from .._compute.device import device_of
from .._compute.dtypes import BOOL, DType
from ._creation import asarray, dtype_for, queue_beside
from ._ndarray import ndarray
from ._nesting import joined
from ._operands import ArrayLike, DeviceLike, is_number, queue_of
from ._traced import Traced

# The standard's names for kinds, with NumPy's letters.
KINDS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "c",
    "numeric": "iufc",
}


class FloatLimits(NamedTuple):
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType
    tiny: float
    smallest_subnormal: float
    epsneg: float
    resolution: float
    precision: int
    nmant: int
    nexp: int
    minexp: int
    maxexp: int


class IntegerLimits(NamedTuple):
    bits: int
    max: int
    min: int
    dtype: DType


@cached
def astype(
    x: ArrayLike,
    dtype: DTypeLike,
    /,
    order: str = "K",
    casting: Any = "unsafe",
    *,
    copy: bool = True,
    device: DeviceLike = None,
) -> ndarray:
    """`x` in another dtype. With no `copy`, it is `x` itself if that will do."""
    if not hasattr(x, "dtype"):
        x = asarray(x, device=device)
    wanted = dtype_for(queue_beside(device, x), dtype)
    if not np.can_cast(x.dtype, wanted, casting):
        raise TypeError(
            f"Cannot cast array data from {x.dtype} to {wanted} according to the rule {casting!r}"
        )
    return asarray(x, wanted, order, device=device, copy=True if copy else None)


def dtype_of(value: Any) -> DType:
    """That of an array or a NumPy scalar; or what names a dtype, as one."""
    is_array = isinstance(value, Array | Traced | np.ndarray | np.generic)
    dtype: DType = np.dtype(value.dtype if is_array else value)
    return dtype


def can_cast(from_: Any, to: DTypeLike, /, casting: Any = "safe") -> bool:
    """Whether a dtype, or that of an array, can be cast to another by NumPy's rule."""
    return np.can_cast(dtype_of(from_), np.dtype(to), casting)


def finfo(type: Any, /) -> FloatLimits:
    """The limits of a floating dtype, or of an array's, as Python numbers."""
    limits = np.finfo(dtype_of(type))
    found: list[Any] = [getattr(limits, name) for name in FloatLimits._fields]
    # Where a long double is a double, as on Windows, NumPy may answer for one with the other.
    found = [float(each) if isinstance(each, np.floating) else each for each in found]
    return FloatLimits(*found)._replace(dtype=np.dtype(limits.dtype.str))


def iinfo(type: Any, /) -> IntegerLimits:
    """The limits of an integer dtype, or of an array's, as Python numbers."""
    limits = np.iinfo(dtype_of(type))
    return IntegerLimits(limits.bits, limits.max, limits.min, limits.dtype)


def isdtype(dtype: DTypeLike, kind: Any) -> bool:
    """Whether `dtype` is of a kind: a dtype, a name such as "integral", or any of a tuple."""
    own = strictly_dtype("dtype", dtype)
    matches = [
        own.kind in one_of("kind", each, KINDS)
        if isinstance(each, str)
        else own == strictly_dtype("kind", each)
        for each in (kind if isinstance(kind, tuple) else (kind,))
    ]
    return any(matches)


def strictly_dtype(name: str, value: Any) -> DType:
    if isinstance(value, np.dtype) or (isinstance(value, type) and issubclass(value, np.generic)):
        return np.dtype(value)
    raise TypeError(f"{name} must be a dtype, not {kind_of(value)}")


def result_type(*arrays_and_dtypes: Any) -> DType:
    """The dtype that arithmetic on these gives. With an array among them, that on its device."""
    numbers = [type(each) for each in arrays_and_dtypes if is_number(each)]
    dtypes = [
        BOOL if isinstance(each, bool) else dtype_of(each)
        for each in arrays_and_dtypes
        if not is_number(each)
    ]
    dtype = np.result_type(*(dtypes or numbers))
    for number in numbers:
        dtype = np.add.resolve_dtypes((dtype, number, None))[-1]
    on_device = [each for each in arrays_and_dtypes if isinstance(each, Array | Traced)]
    if on_device and dtype not in dtypes:
        return device_of(queue_of(*on_device)).default(dtype)
    return dtype


def iscomplexobj(x: ArrayLike, /) -> bool:
    """Whether its dtype is complex."""
    x = joined(x)
    return x.dtype.kind == "c" if isinstance(x, Array | Traced) else np.iscomplexobj(x)


def isrealobj(x: ArrayLike, /) -> bool:
    """Whether its dtype is not complex."""
    return not iscomplexobj(x)
