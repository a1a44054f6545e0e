"""Checks and converts a launch's arguments. Each parameter gets its converter once."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

import clraw as cl

from ._array import Array
from ._buffer import Buffer
from ._checks import kind_of
from ._context import Context
from ._dtypes import numeric
from ._numbers import packer
from ._parameters import Parameter

HANDLE_SIZE = cl.sizeof(cl.cl_mem)

# Takes a value and a list for what must outlive the enqueue; gives clSetKernelArg's size and value.
# The text of its errors continues the parameter's name.
Converter = Callable[[Any, list[object]], tuple[int, Any]]


def pointer_converter(parameter: Parameter, context: Context) -> Converter:
    pointee = numeric(parameter.type.removesuffix("*"))

    def convert(value: Any, keep: list[object]) -> tuple[int, Any]:
        if isinstance(value, Array):
            if pointee is not None and value.dtype != pointee.scalar:
                raise TypeError(f"takes an Array of {pointee.scalar}, not of {value.dtype}")
            value = value.buffer
        if not isinstance(value, Buffer):
            raise TypeError(f"takes an Array or a Buffer, not {kind_of(value)}")
        if value.context._address != context._address:
            raise ValueError("got memory of another context than the kernel's")
        memory = value._live()
        keep.append(memory)
        return HANDLE_SIZE, memory.handle

    return convert


def value_converter(parameter: Parameter) -> Converter:
    kind = numeric(parameter.type)
    if kind is not None:
        pack, size = packer(kind), kind.size
        return lambda value, keep: (size, pack(value))

    def convert(value: Any, keep: list[object]) -> tuple[int, Any]:
        if not isinstance(value, np.generic):
            raise TypeError(f"takes a NumPy scalar of its size, not {kind_of(value)}")
        return value.nbytes, value.tobytes()

    return convert


def converter(parameter: Parameter, context: Context) -> Converter:
    if parameter.address_space in ("global", "constant"):
        return pointer_converter(parameter, context)
    return value_converter(parameter)
