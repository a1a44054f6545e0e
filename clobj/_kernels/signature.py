"""A kernel's signature, ready to check and convert the arguments of its launches.

The text of each error here continues the name of its parameter.
"""

import ctypes
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

import clraw as cl

from .._base.checks import kind_of
from .._base.dtypes import CType
from .._base.host import readable
from .._base.numbers import FORMATS, Packer, packer
from .._base.struct_values import pack_struct
from .._base.wrapper import Wrapper, unwrap
from .._commands.arguments import Argument, Launch, Setter
from .._commands.parameter_info import ParameterInfo
from .._compiler.parameters import Parameter

TAKES = {
    "pointer": "an Array, a Buffer, an SVM, a USM or NULL",
    "local": "a Local",
    "image": "an Image",
    "pipe": "a Pipe",
    "sampler": "a Sampler",
}
POINTER, LOCAL, OTHER = "*", "@", "?"


class Signature:
    def __init__(
        self,
        name: str,
        parameters: tuple[Parameter, ...] | None,
        types: Sequence[CType],
        image_calls: Mapping[int, frozenset[str]],
    ) -> None:
        """With no `parameters`, `types` only says how many there are."""
        self.name, self.parameters = name, parameters
        self.title = f"{name}({'...' if parameters is None else ', '.join(map(str, parameters))})"
        self.infos = [
            ParameterInfo(
                parameters[index] if parameters else None,
                ctype,
                f"kernel {name}: {self.name_of(index)}",
                image_calls.get(index, frozenset()),
            )
            for index, ctype in enumerate(types)
        ]
        self.packers = list(map(packer_of, self.infos))
        # For the fast paths.
        self.codes = "".join(map(code_of, self.infos))
        self.keys = tuple(map(fast_key_of, self.infos))

    def name_of(self, index: int) -> str:
        return f"`{self.parameters[index]}`" if self.parameters else f"parameter {index}"


def packer_of(info: ParameterInfo) -> Packer | None:
    """For a scalar or a vector."""
    number = info.ctype.numeric
    return packer(number) if info.kind == "value" and number is not None else None


def code_of(info: ParameterInfo) -> str:
    """One of the three above, or the `struct` code of a scalar."""
    if info.kind == "value" and (number := info.ctype.numeric) is not None and number.lanes == 1:
        return FORMATS[number.scalar.str[1:]]
    return POINTER if info.kind == "pointer" else LOCAL if info.kind == "local" else OTHER


def fast_key_of(info: ParameterInfo) -> object:
    """A number's NumPy type, local memory's CType, or what Arrays remember a pointer by."""
    if info.kind == "value" and (number := info.ctype.numeric) is not None:
        return number.scalar.type
    return info.ctype if info.kind == "local" else info.key


def prepare(value: Any, info: ParameterInfo, launch: Launch) -> Setter:
    """Check any argument but one that has a packer, and say how to set it."""
    argument = unwrap(value) if isinstance(value, Wrapper) else value
    if isinstance(argument, Argument) and info.kind in (argument.kind, None):
        return argument.prepare(info, launch)
    if info.kind is None:
        return prepare_unknown(value, launch)
    if info.kind == "value":
        return prepare_struct(value, info, launch)
    is_on_host = info.kind == "pointer" and isinstance(value, np.ndarray)
    cure = "; clobj.array copies it to the device" * is_on_host
    raise TypeError(f"takes {TAKES[info.kind]}, not {kind_of(value)}{cure}")


def is_numpy_scalar(value: object) -> bool:
    return isinstance(value, np.generic | np.ndarray) and not value.ndim


def prepare_struct(value: Any, info: ParameterInfo, launch: Launch) -> Setter:
    if info.ctype.name:
        raise TypeError("is of a type that clobj cannot pass; use clraw")
    data = pack_struct(value, info.ctype, info.report)
    if len(data) > (limit := launch.context.max_parameter_size):
        raise ValueError(f"has {len(data)} bytes, over the limit of {limit}; use a pointer")
    if not data:
        raise ValueError("got no bytes")
    return launch.by_value(len(data), data)


def prepare_unknown(value: Any, launch: Launch) -> Setter:
    """With no signature, a value has to say for itself what it is."""
    if isinstance(value, ctypes.Structure | ctypes.Union):
        return launch.by_value(ctypes.sizeof(value), bytes(value))
    if isinstance(value, cl.Vector):
        return launch.by_value(cl.sizeof(value), bytes(value))
    if not is_numpy_scalar(value):
        raise TypeError(
            f"has no known type, since the driver gives no signature, and a {kind_of(value)} has no"
            " size; pass a NumPy scalar such as np.float32(2), or call the kernel's declare()"
        )
    return launch.by_value(value.nbytes, readable(value).tobytes())
