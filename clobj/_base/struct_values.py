"""Converts Python, NumPy and ctypes values to the bytes of an OpenCL C struct.

The text of each error here continues the name of a parameter.
"""

import ctypes
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

import clraw as cl

from .checks import kind_of
from .dtypes import CType
from .host import HostArray, readable
from .matching import Fault, array_fault
from .numbers import packer

Report = Callable[[Fault | None], None]  # raises a fault, or warns of it


def pack_struct(value: Any, ctype: CType, report: Report) -> bytes:
    """`ctype` may also be that of a field."""
    if (kind := ctype.numeric) is not None:
        return packer(kind)(value)
    if ctype.element is not None:
        return pack_elements(value, ctype.element, ctype.size // ctype.element.size, report)
    if (host := host_array_of(value)) is not None:
        report(array_fault(ctype, host.dtype, host.shape))
        if ctype.size not in (0, host.nbytes):
            raise TypeError(f"takes one struct of {ctype.size} bytes, not {host.nbytes} bytes")
        return host.tobytes()
    if not ctype.fields:
        raise TypeError(
            "is of a type whose fields are not known, so it takes a NumPy scalar or a ctypes struct"
            f" of its layout, not {kind_of(value)}"
        )
    data, values = bytearray(ctype.size), by_name(value, [each.name for each in ctype.fields])
    for name, offset, inner in ctype.fields:
        try:
            data[offset : offset + inner.size] = pack_struct(values[name], inner, report)
        except (TypeError, OverflowError) as error:
            raise type(error)(f"has a field `{name}` that {error}") from None
    return bytes(data)


def host_array_of(value: object) -> HostArray | None:
    """None unless it has a layout of its own."""
    if isinstance(value, ctypes.Structure | ctypes.Union):
        with suppress(TypeError, ValueError, NotImplementedError):  # for a bit field or a pointer
            return readable(np.frombuffer(bytes(value), np.dtype(type(value))))
        value = bytes(value)
    if isinstance(value, bytes | bytearray):
        return np.frombuffer(value, np.uint8)
    return readable(value) if isinstance(value, np.generic | np.ndarray) else None


def by_name(value: Any, names: list[str]) -> Mapping[str, Any]:
    listed = ", ".join(names)
    if isinstance(value, complex):
        value = (value.real, value.imag)
    if isinstance(value, tuple | list):
        if len(value) != len(names):
            raise TypeError(f"takes a value for each of the fields {listed}, not {len(value)}")
        own = getattr(value, "_fields", ())  # of a named tuple
        return dict(zip(own if {*own} == {*names} else names, value, strict=True))
    if not isinstance(value, Mapping):
        raise TypeError(
            f"takes a struct, as a tuple, a dict, a NumPy scalar or a ctypes struct, not"
            f" {kind_of(value)}"
        )
    if unknown := [key for key in value if key not in names]:
        raise TypeError(f"has no field {unknown[0]!r}; its fields are {listed}")
    if missing := [name for name in names if name not in value]:
        raise TypeError(f"needs a value for the field `{missing[0]}` too")
    return value


def pack_elements(value: Any, element: CType, length: int, report: Report) -> bytes:
    if isinstance(value, bytes) and element.size == 1 and len(value) <= length:
        return value.ljust(length, b"\0")
    has_axis = isinstance(value, np.ndarray) and value.ndim
    is_sequence = has_axis or isinstance(value, tuple | list | range | bytes | ctypes.Array)
    if not is_sequence or isinstance(value, cl.Vector):
        raise TypeError(f"takes {length} values, not {kind_of(value)}")
    if len(value) != length:
        raise TypeError(f"takes {length} values, not {len(value)}")
    return b"".join(pack_struct(each, element, report) for each in value)
