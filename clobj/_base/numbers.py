"""Converts Python and NumPy numbers to the bytes of an OpenCL C scalar or vector."""

import ctypes
import numbers
import operator
import struct
from collections.abc import Callable
from typing import Any

import numpy as np

import clraw as cl

from .checks import kind_of
from .dtypes import Numeric, name_of, numeric_of
from .wrapper import Wrapper

Packer = Callable[[Any], bytes]

FORMATS = {
    "i1": "b", "u1": "B", "i2": "h", "u2": "H", "i4": "i", "u4": "I", "i8": "q", "u8": "Q",
    "f2": "e", "f4": "f", "f8": "d",
}  # fmt: skip
CTYPES_NUMBER: Any = ctypes.c_int.__base__


def plain_number(value: Any) -> Any:
    """A 0-d array, a NumPy bool or a number of ctypes as the number that it holds."""
    if isinstance(value, CTYPES_NUMBER):
        return value.value
    if isinstance(value, Wrapper):  # reading a 0-d Array would make a launch wait
        return None
    is_wrapped = isinstance(value, np.bool_) or (isinstance(value, np.ndarray) and not value.ndim)
    return value.item() if is_wrapped else value


def scalar_packer(dtype: np.dtype[Any]) -> Packer:
    pack = struct.Struct("=" + FORMATS[dtype.str[1:]]).pack

    def pack_float(value: Any) -> bytes:
        if type(value) is not float:
            if not isinstance(number := plain_number(value), numbers.Real):
                raise TypeError(f"takes a real number, not {kind_of(value)}")
            value = number
        try:
            return pack(value if type(value) is float else float(value))
        except OverflowError:
            raise OverflowError(f"holds at most {np.finfo(dtype).max}, not {value}") from None

    def pack_integer(value: Any) -> bytes:
        if type(value) is not int:
            value = plain_number(value)
            if isinstance(value, bytes) and len(value) == 1 == dtype.itemsize:
                return bytes(value)
            try:
                value = operator.index(value)
            except TypeError:
                raise TypeError(f"takes an integer, not {kind_of(value)}") from None
        try:
            return pack(value)
        except struct.error:
            limits = np.iinfo(dtype)
            raise OverflowError(f"holds {limits.min} to {limits.max}, not {value}") from None

    return pack_float if dtype.kind == "f" else pack_integer


def packer(kind: Numeric) -> Packer:
    """A function that packs a value of this type. Its errors continue a parameter's name."""
    pack_lane = scalar_packer(kind.scalar)
    if kind.lanes == 1:
        return pack_lane

    def pack_vector(value: Any) -> bytes:
        if isinstance(value, np.ndarray | np.void):
            given = numeric_of(value.dtype) if value.dtype.names and value.size == 1 else None
            value = value.item()[: given.lanes] if given else value.tolist()
        elif isinstance(value, cl.Vector):  # by its bytes, since a cl_half lane holds bits
            if kind_of(value) != (name := f"cl_{name_of(kind.scalar)}{kind.lanes}"):
                raise TypeError(f"takes a {name} or a tuple, not {kind_of(value)}")
            return bytes(value)
        elif isinstance(value, ctypes.Array):
            value = list(value)
        if kind.lanes == 2 and isinstance(value, complex | np.complexfloating):
            value = (value.real, value.imag)
        if not isinstance(value, tuple | list):
            raise TypeError(f"takes a tuple of {kind.lanes} numbers, not {kind_of(value)}")
        if len(value) != kind.lanes:
            raise TypeError(f"takes a tuple of {kind.lanes} numbers, not of {len(value)}")
        return b"".join(map(pack_lane, value)).ljust(kind.size, b"\0")

    return pack_vector
