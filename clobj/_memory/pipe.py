"""Pipes."""

from __future__ import annotations

from typing import Any

import numpy as np

import clraw as cl

from .._base.calls import create
from .._base.checks import count, instance
from .._base.dtypes import DTypeLike
from .._base.errors import CLError
from .._base.host import plain_dtype
from .._devices.context import Context
from ..generated.attributes import PipeAttributes
from .memory import Memory


class Pipe(PipeAttributes, Memory):
    """A queue of up to `max_packets` values of `dtype`, which kernels write and read."""

    _types = (cl.CL_MEM_OBJECT_PIPE,)

    def __init__(self, context: Context, dtype: DTypeLike, max_packets: int) -> None:
        parent = instance("context", context, Context)._live()
        self._context, self._dtype = context, plain_dtype(dtype)
        if not count("max_packets", max_packets):
            raise ValueError("max_packets must be at least 1")
        devices = [device for device in context._usable.values() if device._version >= (2, 0)]
        if not any(device._offers(cl.CL_DEVICE_PIPE_MAX_PACKET_SIZE) for device in devices):
            raise CLError(cl.CL_INVALID_OPERATION, "clCreatePipe", "the device has no pipes")
        sizes = (self._dtype.itemsize, max_packets)
        self._own(create(cl.clCreatePipe, parent.handle, 0, *sizes, None), parent)

    def _adopt(self, handle: cl.cl_mem) -> None:
        super()._adopt(handle)
        self._dtype = np.dtype((np.void, self.packet_size))

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of a packet; raw bytes if the pipe came from another library."""
        return self._dtype

    def _describe(self) -> str:
        return f"of up to {self.max_packets} {self._dtype}"
