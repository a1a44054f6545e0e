"""The part of an Array that commands see: where its elements lie, and how they are moved."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._base import host as _host
from .._base.errors import ReleasedError
from .._base.host import HostArray
from .._commands.submitter import Submitter
from .._commands.target import Sink
from .._memory.buffer import Buffer
from .._memory.mapping import MappedRegion
from .._memory.memory import WHOLE, DeviceData, Part
from .._queues.queue import Queue
from .._tracking.event import Event, WaitFor
from . import strided as _strided
from .layout import Layout

PART_CURE = "slice the Array instead"


class ArrayData(DeviceData):
    __slots__ = ("_buffer", "_dtype", "_is_broadcast", "_is_dense", "_layout", "_queue")
    _buffer: Buffer | None  # None once it is released
    _dtype: np.dtype[Any]
    _is_broadcast: bool
    _is_dense: bool
    _layout: Layout
    _queue: Queue

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each dimension."""
        return self._layout.shape

    @property
    def strides(self) -> tuple[int, ...]:
        """The bytes from one element to the next, in each dimension."""
        return self._layout.strides

    @property
    def offset(self) -> int:
        """The byte of `buffer` at which its first element lies."""
        return self._layout.offset

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of its elements."""
        return self._dtype

    @property
    def ndim(self) -> int:
        """The number of dimensions."""
        return len(self._layout.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return self._layout.size

    @property
    def nbytes(self) -> int:
        """The bytes that its elements take."""
        return self.size * self._dtype.itemsize

    def _as_bytes(self, part: Part) -> tuple[Buffer, Part]:
        part.forbid_all(PART_CURE)
        if not self._is_dense:
            raise ValueError("this needs a contiguous Array in C order; use the view's .copy()")
        return self._storage(), Part(self.offset if self.size else 0, self.nbytes)

    def _check_host(self, host: HostArray, part: Part) -> None:
        part.forbid_all(PART_CURE)
        _host.check_match(host, self.shape, self._dtype, "Array")

    def _place_of(self, host: HostArray, part: Part) -> tuple[Buffer, int] | None:
        self._check_host(host, part)
        return self._storage()._place_of(host, self._as_bytes(WHOLE)[1]) if self._is_dense else None

    def _storage(self) -> Buffer:
        if (buffer := self._buffer) is None:
            raise ReleasedError("this Array has been released")
        return buffer

    def _check_writable(self) -> None:
        if self._is_broadcast:
            raise ValueError("a broadcast Array cannot be written; write to its .copy()")

    def _used_on(self, queue: Sink) -> None:
        """An unpickled Array has no queue of the user's, so it takes the first that they use."""
        buffer = self._storage()
        if buffer._is_adoptable and isinstance(runner := queue._running_queue(), Queue):
            self._queue.finish()
            buffer._adopted_by, buffer._is_adoptable = runner, False

    def _assign(self, queue: Sink, buffer: Buffer, layout: Layout, wait_for: WaitFor) -> Event:
        return _strided.copy(queue, self._storage(), self._layout, buffer, layout, wait_for)

    def _copy_from_own_kind(
        self, queue: Sink, src: DeviceData, parts: tuple[Part, Part], wait_for: WaitFor
    ) -> Event | None:
        if not isinstance(src, ArrayData):
            return None
        for part in parts:
            part.forbid_all(PART_CURE)
        if src.shape != self.shape:
            raise ValueError(f"cannot copy shape {src.shape} to shape {self.shape}")
        return self._assign(queue, src._storage(), src._layout, wait_for)

    def _packed(self, queue: Sink) -> tuple[Buffer, Layout]:
        return Buffer._beside(queue, self.nbytes), Layout.dense(self.shape, self._dtype.itemsize)

    def _write(self, queue: Sink, host: HostArray, part: Part, wait_for: WaitFor) -> Event:
        self._check_host(host, part)
        if self._is_dense:
            return self._storage()._write(queue, host, self._as_bytes(WHOLE)[1], wait_for)
        packed, layout = self._packed(queue)
        written = queue._conclude(packed._write(queue, host, WHOLE, wait_for))
        return self._assign(queue, packed, layout, written)

    def _read(self, queue: Sink, host: HostArray, part: Part, wait_for: WaitFor) -> Event:
        self._check_host(host, part)
        if self._is_dense:
            return self._storage()._read(queue, host, self._as_bytes(WHOLE)[1], wait_for)
        packed, layout = self._packed(queue)
        gathered = _strided.copy(queue, packed, layout, self._storage(), self._layout, wait_for)
        return packed._read(queue, host, WHOLE, queue._conclude(gathered))

    def _fill(self, queue: Sink, value: Any, part: Part, wait_for: WaitFor) -> Event:
        part.forbid_all(PART_CURE)
        element = _host.element(value, self._dtype)
        if self._is_dense and (self.size < 2 or element.nbytes in (1, 2, 4, 8, 16, 32, 64)):
            return self._storage()._fill(queue, element, self._as_bytes(WHOLE)[1], wait_for)
        one = Buffer._beside(queue, element.nbytes)
        written = queue._conclude(one._write(queue, element, WHOLE, wait_for))
        return self._assign(
            queue, one, Layout.dense((), element.nbytes).broadcast(self.shape), written
        )

    def _map(self, queue: Submitter, flags: int, part: Part, wait_for: WaitFor) -> MappedRegion:
        part.forbid_all(PART_CURE)
        (low, high), layout, dtype = self._layout.extent(), self._layout, self._dtype
        region = self._storage()._map(queue, flags, Part(low, high - low), wait_for)
        start = layout.offset - low if layout.size else 0
        strides = layout.strides if layout.size else None
        region.shape = lambda data: np.ndarray(layout.shape, dtype, data, start, strides)
        return region
