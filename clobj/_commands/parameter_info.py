"""What is known of a kernel's parameter, and which arrays it can point to.

The text of each error here continues the name of the parameter.
"""

from __future__ import annotations

import math
from functools import cache
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from .._base.dtypes import CType, Numeric, numeric_of

if TYPE_CHECKING:
    from .._compiler.parameters import Parameter

Kind = Literal["pointer", "local", "image", "pipe", "sampler", "value"]


class ParameterInfo:
    """All that is known of one parameter. With no signature, `declared` and `kind` are None."""

    def __init__(self, declared: Parameter | None, ctype: CType) -> None:
        self.declared = declared
        self.ctype = ctype  # of its value, or of what it points to
        self.kind = None if declared is None else kind_of_parameter(declared, ctype)
        self.key = pointer_key(ctype) if self.kind == "pointer" else object()
        self._accepted: set[np.dtype[Any]] = set()  # whatever the shape is

    def check_elements(self, dtype: np.dtype[Any], shape: tuple[int, ...]) -> None:
        """Raise unless it can point to an array of this dtype and shape."""
        if dtype not in self._accepted:
            if fault := element_fault(self.ctype, dtype, shape):
                raise TypeError(fault)
            if not element_fault(self.ctype, dtype, ()):
                self._accepted.add(dtype)


def kind_of_parameter(parameter: Parameter, ctype: CType) -> Kind:
    if parameter.pipe:
        return "pipe"
    if parameter.access is not None or (parameter.type.startswith("image") and ctype.name):
        return "image"
    if ctype.name == "sampler_t":
        return "sampler"
    if parameter.address_space == "local":
        return "local"
    return "value" if parameter.address_space == "private" else "pointer"


@cache
def pointer_key(ctype: CType) -> object:
    """One object for all pointers to a type. For a scalar, it is a new Array's own dtype."""
    kind = ctype.numeric
    return kind.scalar if kind is not None and kind.lanes == 1 else object()


def element_fault(wanted: CType, dtype: np.dtype[Any], shape: tuple[int, ...]) -> str | None:
    """Why an array of `dtype` cannot be what a pointer to `wanted` points to."""
    kind, given = wanted.numeric, numeric_of(dtype)
    if kind is None:
        # A struct, or an array type: an element of that size, or rows of that size.
        sizes = [dtype.itemsize * math.prod(shape[axis:]) for axis in range(1, len(shape))]
        fits = dtype.itemsize == wanted.size if dtype.kind == "V" else wanted.size in sizes
        return None if fits or not wanted.size else struct_fault(wanted, dtype)
    if given == kind or (dtype.kind == "b" and kind.size == 1):
        return None
    if given is not None and given.scalar == kind.scalar:
        if kind.lanes == 1 and dtype.names and given.lanes != 3:
            return None
        if given.lanes == 1:
            return lanes_fault(wanted.name, kind, shape)
    expected = kind.scalar if kind.lanes == 1 else f"clobj.dtype({wanted.name!r}) or {kind.scalar}"
    return f"takes an Array of {expected}, not of {dtype}"


def lanes_fault(name: str, kind: Numeric, shape: tuple[int, ...]) -> str | None:
    if shape[-1:] == (kind.stored_lanes,) and (kind.lanes != 3 or len(shape) > 1):
        return None
    if kind.lanes == 3:
        return (
            f"takes {name}s, which have the size of 4 numbers, not an Array of shape {shape}; pad"
            f" it, as np.pad(a, [(0, 0), (0, 1)]) does, or use clobj.dtype({name!r})"
        )
    if len(shape) == 1 and not shape[0] % kind.lanes:
        return None
    return f"takes {name}s, so the last axis of the Array must be {kind.lanes}, not as in {shape}"


def struct_fault(wanted: CType, dtype: np.dtype[Any]) -> str:
    if dtype.kind != "V":
        return f"takes a struct or array type of {wanted.size} bytes, not {dtype}; see clobj.struct"
    return (
        f"takes a struct of {wanted.size} bytes, not {dtype}, which has {dtype.itemsize};"
        " clobj.struct gives the device's layout"
    )
