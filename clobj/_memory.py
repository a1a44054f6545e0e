"""What all kinds of device memory have in common."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

import clraw as cl

from . import _host
from ._host import HostArray
from ._resource import Resource

if TYPE_CHECKING:
    from ._context import Context
    from ._event import Event, WaitFor
    from ._queue import Queue


class DeviceData:
    """Anything that a queue can read, write and fill."""

    __slots__ = ()

    @property
    def context(self) -> Context:
        """The context that it belongs to."""
        raise NotImplementedError

    def _write(self, queue: Queue, host: Any, offset: int, wait_for: WaitFor) -> Event:
        raise NotImplementedError

    def _read(self, queue: Queue, host: HostArray, offset: int, wait_for: WaitFor) -> Event:
        """Start filling `host`, which can be transferred as it is."""
        raise NotImplementedError

    def _fill(
        self, queue: Queue, value: Any, offset: int, nbytes: int | None, wait_for: WaitFor
    ) -> Event:
        raise NotImplementedError

    def _read_into(
        self, queue: Queue, host: Any, offset: int, blocking: bool, wait_for: WaitFor
    ) -> Event:
        target = _host.writable(host)
        if _host.is_direct(target):
            return queue._conclude(self._read(queue, target, offset, wait_for), blocking)
        if not blocking:
            raise ValueError(
                "a read that does not block needs host memory that is contiguous in C order, and"
                " in native byte order"
            )
        staging = np.empty(target.shape, _host.plain_dtype(target.dtype))
        event = queue._conclude(self._read(queue, staging, offset, wait_for), blocking=True)
        target[...] = staging
        return event


class Memory(Resource[cl.cl_mem]):
    """A memory object."""

    _release_command = "clReleaseMemObject"
    _info_command = "clGetMemObjectInfo"
    _context: Context

    @property
    def context(self) -> Context:
        """The context that it belongs to."""
        return self._context
