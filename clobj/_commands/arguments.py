"""How an object says that it is passed to a kernel.

The text of each error here, and in each `Argument.prepare`, continues the name of a parameter.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np

import clraw as cl

from .._base.dtypes import CType, Numeric, numeric_of
from .._base.errors import CLError
from .._base.reference import Reference
from .._compiler.kernel_ref import KernelRef
from .._devices.context_ref import NO_POINTER, ContextRef
from .target import Target

if TYPE_CHECKING:
    from .._compiler.parameters import Parameter

HANDLE_SIZE = cl.sizeof(cl.cl_mem)

Kind = Literal["pointer", "local", "image", "pipe", "sampler", "value"]
Setter = Callable[[KernelRef, int], None]  # sets the argument of a given index


class Argument:
    """Any argument but a number or a struct. It is passed itself, or inside a public object."""

    __slots__ = ()
    kind: ClassVar[Kind]  # of the parameters that take it

    # A subclass that stands for a Buffer can spare later launches its `prepare`: they pass `direct`
    # to any parameter whose `key` is `checked_key`.
    checked_key: object = None
    direct: Any = None

    def prepare(self, parameter: ParameterInfo, launch: Launch) -> Setter:
        """Check it against a parameter of its kind, or an unknown one, and say how to set it."""
        raise NotImplementedError


class Launch:
    """What preparing a launch's arguments gathers."""

    __slots__ = ("context", "holds", "keep", "local_bytes", "setters", "target")

    def __init__(self, target: Target, keep: list[Reference]) -> None:
        self.target, self.context = target, target.context
        self.keep = keep  # until the launch is enqueued
        self.holds: list[Reference] = []  # until it is done
        self.setters: dict[int, Setter] = {}
        self.local_bytes = 0

    def use(self, reference: Reference, context: ContextRef, noun: str) -> None:
        """Keep an object for as long as the launch needs it. `noun` is its public class."""
        if context.address != self.context.address:
            raise ValueError(f"got a {noun} of another context than the kernel's")
        (self.holds if reference.is_needed_until_done() else self.keep).append(reference)

    def by_value(self, size: int, data: bytes | None) -> Setter:
        """Set it with clSetKernelArg."""
        set_argument = self.context.functions.clSetKernelArg

        def set_on(kernel: KernelRef, index: int) -> None:
            if code := set_argument(kernel.address, index, size, data or NO_POINTER):
                raise CLError(code, "clSetKernelArg")

        return set_on


def handle_bytes(handle: Any) -> bytes:
    """What clSetKernelArg takes for a handle."""
    return int(handle).to_bytes(HANDLE_SIZE, sys.byteorder)


class ParameterInfo:
    """All that is known of one parameter. With no signature, `declared` and `kind` are None."""

    def __init__(self, declared: Parameter | None, ctype: CType) -> None:
        self.declared = declared
        self.ctype = ctype  # of its value, or of what it points to
        self.kind = None if declared is None else kind_of_parameter(declared, ctype)
        self.key = key_of(ctype) if self.kind == "pointer" else object()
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
def key_of(ctype: CType) -> object:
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
