"""Arrays: device memory with a shape and a dtype."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from . import _host
from ._buffer import Buffer
from ._checks import Shape, counts, instance
from ._host import HostArray
from ._memory import DeviceData
from ._queue import Queue

if TYPE_CHECKING:
    from ._context import Context
    from ._event import Event, WaitFor


class Array(DeviceData):
    """An n-dimensional array on a device. Make one with `array`, `empty` or `zeros`."""

    __slots__ = ("__weakref__", "_buffer", "_dtype", "_queue", "_shape")

    def __init__(self, queue: Queue, shape: Shape, dtype: DTypeLike) -> None:
        self._queue = instance("queue", queue, Queue)
        self._shape = counts("shape", shape)
        self._dtype = _host.plain_dtype(dtype)
        self._buffer = Buffer._beside(queue, self.nbytes)

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each dimension."""
        return self._shape

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of its elements."""
        return self._dtype

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self._shape)

    @property
    def nbytes(self) -> int:
        """The bytes that its elements take."""
        return self.size * self._dtype.itemsize

    @property
    def queue(self) -> Queue:
        """The queue on which its own methods run."""
        return self._queue

    @property
    def context(self) -> Context:
        """The context that it belongs to."""
        return self._queue.context

    @property
    def buffer(self) -> Buffer:
        """The memory behind it."""
        return self._buffer

    def numpy(
        self, out: HostArray | None = None, *, queue: Queue | None = None, wait_for: WaitFor = None
    ) -> HostArray:
        """Copy it to the host, into `out` if given, once the queue's earlier commands are done."""
        host = np.empty(self._shape, self._dtype) if out is None else out
        instance("queue", queue or self._queue, Queue).read(self, host, wait_for=wait_for)
        return host

    def __repr__(self) -> str:
        return f"<clobj.Array {self._shape} {self._dtype} on {self._queue.device.name!r}>"

    def _check_host(self, host: HostArray, offset: int) -> None:
        if offset:
            raise ValueError("offset is for a Buffer; slice the Array instead")
        if host.dtype != self._dtype:
            raise TypeError(f"the host array is {host.dtype}, but the Array is {self._dtype}")
        if host.shape != self._shape:
            raise ValueError(f"the host array's shape is {host.shape}, not {self._shape}")

    def _write(self, queue: Queue, host: Any, offset: int, wait_for: WaitFor) -> Event:
        source = _host.direct(_host.as_array(host))
        self._check_host(source, offset)
        return self._buffer._write(queue, source, 0, wait_for)

    def _read(self, queue: Queue, host: HostArray, offset: int, wait_for: WaitFor) -> Event:
        self._check_host(host, offset)
        return self._buffer._read(queue, host, 0, wait_for)

    def _fill(
        self, queue: Queue, value: Any, offset: int, nbytes: int | None, wait_for: WaitFor
    ) -> Event:
        if offset or nbytes is not None:
            raise ValueError("offset and nbytes are for a Buffer; slice the Array instead")
        element = np.zeros((), self._dtype)
        element[...] = value
        return self._buffer._fill(queue, element, 0, None, wait_for)


def empty(queue: Queue, shape: Shape, dtype: DTypeLike) -> Array:
    """A new Array whose contents are not initialised."""
    return Array(queue, shape, dtype)


def zeros(queue: Queue, shape: Shape, dtype: DTypeLike) -> Array:
    """A new Array of zeros."""
    result = Array(queue, shape, dtype)
    event = queue.fill(result.buffer, 0)
    if not queue._backlog.in_order:
        event.wait()  # nothing else would put it before the commands that follow
    return result


def array(queue: Queue, data: Any) -> Array:
    """A new Array with a copy of `data`: a NumPy array, or anything that `numpy.asarray` takes."""
    host = _host.as_array(np.asanyarray(data))
    result = Array(queue, host.shape, host.dtype)
    queue.write(result, host)
    return result
