"""Checks and converts a launch's arguments. Each parameter gets its converter once.

The text of each error here continues the name of its parameter.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

import clraw as cl

from .._arrays.array import Array
from .._base import host as _host
from .._base.checks import kind_of
from .._base.dtypes import Numeric, numeric_of
from .._base.numbers import FORMATS, Packer, packer
from .._base.resource import Reference
from .._commands.target import Sink
from .._compiler.parameters import Parameter
from .._compiler.signatures import Meaning
from .._memory.buffer import Buffer
from .._memory.buffer_ref import HANDLE_SIZE, as_argument
from .._memory.image import KINDS, Image
from .._memory.memory import Memory
from .._memory.pipe import Pipe
from .._memory.sampler import Sampler
from .._memory.svm import SVM
from .placeholders import NULL, Local

AS_SVM = -1  # in the place of a size

Argument = tuple[int, Any]  # clSetKernelArg's size and value


class Launch:
    """What converting the arguments gathers."""

    __slots__ = ("arguments", "context", "holds", "keep", "local_bytes", "queue")

    def __init__(self, queue: Sink, keep: list[Reference]) -> None:
        self.queue, self.context = queue, queue._context
        self.keep = keep  # until the launch is enqueued
        self.holds: list[Reference] = []  # until it is done
        self.arguments: dict[int, Argument] = {}
        self.local_bytes = 0

    def buffer_of(self, array: Array) -> Buffer:
        if array.context._address == self.context._address:
            array._used_on(self.queue)
        return array._for_kernel()

    def use(self, value: Memory | Sampler | SVM) -> Argument:
        if value.context._address != self.context._address:
            raise ValueError(f"got a {kind_of(value)} of another context than the kernel's")
        reference = value._live()
        if isinstance(value, SVM):
            self.holds.append(reference)
            return AS_SVM, reference.handle
        is_held = isinstance(value, Memory) and value._host_address
        (self.holds if is_held else self.keep).append(reference)
        return HANDLE_SIZE, as_argument(reference.handle)


Converter = Callable[[Any, Launch], Argument]


def element_fault(wanted: Meaning, dtype: np.dtype[Any], shape: tuple[int, ...]) -> str | None:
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


def struct_fault(wanted: Meaning, dtype: np.dtype[Any]) -> str:
    if dtype.kind != "V":
        return f"takes a struct or array type of {wanted.size} bytes, not {dtype}; see clobj.struct"
    return (
        f"takes a struct of {wanted.size} bytes, not {dtype}, which has {dtype.itemsize};"
        " clobj.struct gives the device's layout"
    )


@cache
def token_of(wanted: Meaning) -> object:
    """What an Array remembers a pointer by. For scalars, a new Array's own dtype will do."""
    kind = wanted.numeric
    return kind.scalar if kind is not None and kind.lanes == 1 else object()


def pointer_converter(parameter: Parameter, wanted: Meaning) -> Converter:
    accepted: set[np.dtype[Any]] = set()  # whatever the shape is
    token = token_of(wanted)

    def convert(value: Any, launch: Launch) -> Argument:
        if value is NULL:
            return HANDLE_SIZE, None
        if isinstance(value, Array | SVM) and value.dtype not in accepted:
            if fault := element_fault(wanted, value.dtype, value.shape):
                raise TypeError(fault)
            if not element_fault(wanted, value.dtype, ()):
                accepted.add(value.dtype)
        if isinstance(value, Array):
            array, value = value, launch.buffer_of(value)
            array._suits = token
        if isinstance(value, Buffer):
            if not (value._is_writable or parameter.const):
                raise TypeError("is not const, but got a Buffer that wraps read-only host memory")
            if value._host_address % wanted.alignment:
                raise ValueError(f"needs host memory that is aligned to {wanted.alignment} bytes")
        elif not isinstance(value, SVM):
            cure = "; clobj.array copies it to the device" * isinstance(value, np.ndarray)
            raise TypeError(f"takes an Array, a Buffer, an SVM or NULL, not {kind_of(value)}{cure}")
        return launch.use(value)

    return convert


def local_converter(wanted: Meaning) -> Converter:
    def convert(value: Any, launch: Launch) -> Argument:
        if not isinstance(value, Local):
            raise TypeError(f"takes a Local, not {kind_of(value)}")
        if value._count is not None and not wanted.size:
            raise TypeError("points to a type of unknown size, so it takes Local(nbytes=...)")
        size = value._nbytes or (value._count or 0) * wanted.size or 1  # 0 needs OpenCL 3.1
        launch.local_bytes += size + -size % wanted.alignment
        return size, None

    return convert


def image_converter(parameter: Parameter) -> Converter:
    forbidden = {"read_only": cl.CL_MEM_WRITE_ONLY, "write_only": cl.CL_MEM_READ_ONLY}.get(
        parameter.access or "", cl.CL_MEM_READ_ONLY | cl.CL_MEM_WRITE_ONLY
    )

    def convert(value: Any, launch: Launch) -> Argument:
        if not isinstance(value, Image):
            raise TypeError(f"takes an Image, not {kind_of(value)}")
        given = KINDS[value._kind].type_name
        if parameter.type != given and any(parameter.type == k.type_name for k in KINDS.values()):
            raise TypeError(f"takes an {parameter.type}, not an {given} of shape {value.shape}")
        if value._flags & forbidden or not (value._is_writable or parameter.access == "read_only"):
            raise TypeError(f"cannot take an Image made with {value.flags}")
        return launch.use(value)

    return convert


def pipe_converter(wanted: Meaning) -> Converter:
    def convert(value: Any, launch: Launch) -> Argument:
        if not isinstance(value, Pipe):
            raise TypeError(f"takes a Pipe, not {kind_of(value)}")
        is_raw = value.dtype == np.dtype((np.void, wanted.size))
        if not is_raw and element_fault(wanted, value.dtype, ()):
            raise TypeError(f"takes a Pipe of its own type, not of {value.dtype}")
        return launch.use(value)

    return convert


def sampler_converter(parameter: Parameter) -> Converter:
    def convert(value: Any, launch: Launch) -> Argument:
        if not isinstance(value, Sampler):
            raise TypeError(f"takes a Sampler, not {kind_of(value)}")
        if parameter.type != "sampler_t" and launch.context._quirks.samplers_by_name:
            raise TypeError("would crash this driver; declare it as sampler_t, not by a typedef")
        return launch.use(value)

    return convert


def value_converter(wanted: Meaning) -> Converter:
    if (kind := wanted.numeric) is not None:
        pack, size = packer(kind), kind.size
        return lambda value, launch: (size, pack(value))

    def convert(value: Any, launch: Launch) -> Argument:
        if wanted.name:
            raise TypeError("is of a type that clobj cannot pass; use clraw")
        if not isinstance(value, np.generic | np.ndarray) or value.ndim:
            raise TypeError(f"takes a NumPy scalar of its layout, not {kind_of(value)}")
        if wanted.size and element_fault(wanted, value.dtype, ()):
            raise TypeError(struct_fault(wanted, value.dtype))
        if value.nbytes > (limit := launch.context._max_parameter_size):
            raise ValueError(f"has {value.nbytes} bytes, over the limit of {limit}; use a pointer")
        return value.nbytes, _host.readable(value).tobytes()

    return convert


def convert_unknown(value: Any, launch: Launch) -> Argument:
    """With no signature, each value has to say for itself what it is."""
    if value is NULL:
        return HANDLE_SIZE, None
    if isinstance(value, Local):
        return local_converter(Meaning())(value, launch)
    if isinstance(value, Array):
        value = launch.buffer_of(value)
    if isinstance(value, Memory) and not value._is_writable:
        raise TypeError("may be written, and the memory is read-only; declare() it as const")
    if isinstance(value, Memory | Sampler | SVM):
        return launch.use(value)
    if isinstance(value, np.generic) or (isinstance(value, np.ndarray) and not value.ndim):
        return value.nbytes, _host.readable(value).tobytes()
    raise TypeError(
        f"has no known type, since the driver gives no signature, and a {kind_of(value)} has no"
        " size; pass a NumPy scalar such as np.float32(2), or call the kernel's declare()"
    )


class Way(NamedTuple):
    """How one parameter takes its argument. All but `convert` are only short cuts."""

    convert: Converter
    kind: str = "?"  # "*" for a pointer, "@" for local memory, or the `struct` code of a scalar
    token: object = NULL  # a pointer's token, local memory's Meaning, or a scalar's NumPy type
    pack: Packer | None = None


def way_of(parameter: Parameter, wanted: Meaning) -> Way:
    if parameter.pipe:
        return Way(pipe_converter(wanted))
    if parameter.access is not None or (parameter.type.startswith("image") and wanted.name):
        return Way(image_converter(parameter))
    if wanted.name == "sampler_t":
        return Way(sampler_converter(parameter))
    if parameter.address_space == "local":
        return Way(local_converter(wanted), "@", wanted)
    if parameter.address_space != "private":
        return Way(pointer_converter(parameter, wanted), "*", token_of(wanted))
    if (number := wanted.numeric) is None:
        return Way(value_converter(wanted))
    kind = FORMATS[number.scalar.str[1:]] if number.lanes == 1 else "?"
    return Way(value_converter(wanted), kind, number.scalar.type, packer(number))


class Plan:
    """The ways of all of a kernel's parameters."""

    def __init__(
        self, name: str, parameters: tuple[Parameter, ...] | None, ways: list[Way]
    ) -> None:
        self.parameters = parameters
        self.title = f"{name}({'...' if parameters is None else ', '.join(map(str, parameters))})"
        self.converters, self.packers = [w.convert for w in ways], [w.pack for w in ways]
        self.kinds, self.tokens = "".join(w.kind for w in ways), tuple(w.token for w in ways)

    def name_of(self, index: int) -> str:
        return f"`{self.parameters[index]}`" if self.parameters else f"parameter {index}"
