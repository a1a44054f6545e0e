"""Pipes."""

from __future__ import annotations

from typing import Any

import numpy as np

import clraw as cl

from .._base.calls import create, query
from .._base.checks import count
from .._base.dtypes import DTypeLike
from .._base.errors import CLError
from .._base.host import plain_dtype
from .._base.matching import array_fault
from .._base.wrapper import unwrap
from .._commands.arguments import Launch, Setter
from .._commands.parameter_info import ParameterInfo
from .._devices.context import Context, context_ref
from ..generated.attributes import PipeAttributes
from .memory import Memory, MemoryRef, retain


class PipeRef(MemoryRef):
    __slots__ = ("dtype",)
    noun, kind = "Pipe", "pipe"
    dtype: np.dtype[Any]

    def prepare(self, parameter: ParameterInfo, launch: Launch) -> Setter:
        size = parameter.ctype.size
        fault = None if self.dtype == f"V{size}" else array_fault(parameter.ctype, self.dtype, ())
        if size not in (0, self.dtype.itemsize) or (fault and fault.is_certain):
            raise TypeError(f"takes a Pipe of its own type, not of {self.dtype}")
        parameter.report(fault)
        return super().prepare(parameter, launch)


class Pipe(PipeAttributes, Memory):
    """A queue of values, which kernels built with `-cl-std=CL2.0` write and read.

    Args:
        context: The context that it belongs to.
        dtype: The type of a packet.
        max_packets: How many packets it can hold.

    Raises:
        ValueError: `max_packets` is 0.
        CLError: The device has no pipes, or a packet is too large for it.
    """

    _types = (cl.CL_MEM_OBJECT_PIPE,)

    def __init__(self, context: Context, dtype: DTypeLike, max_packets: int) -> None:
        inner = context_ref(context)
        self._context, item = context, plain_dtype(dtype)
        if not count("max_packets", max_packets):
            raise ValueError("max_packets must be at least 1")
        devices = [device for device in inner.devices.values() if device.opencl_version >= (2, 0)]
        if not any(device.offers(cl.CL_DEVICE_PIPE_MAX_PACKET_SIZE) for device in devices):
            raise CLError(cl.CL_INVALID_OPERATION, "clCreatePipe", "the device has no pipes")
        handle = create(cl.clCreatePipe, inner.handle, 0, item.itemsize, max_packets, None)
        self._set(PipeRef(handle, inner), item)

    def _adopt(self, handle: cl.cl_mem) -> None:
        super()._adopt(handle)
        packet = np.dtype((np.void, query(cl.clGetPipeInfo, handle, cl.CL_PIPE_PACKET_SIZE)))
        self._set(PipeRef(handle, unwrap(self._context), *retain(handle)), packet)

    def _set(self, pipe: PipeRef, dtype: np.dtype[Any]) -> None:
        self._dtype = pipe.dtype = dtype
        self._hold(pipe)

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of a packet; raw bytes if the pipe came from another library."""
        return self._dtype

    def _describe(self) -> str:
        return f"of up to {self.max_packets} {self._dtype}"
