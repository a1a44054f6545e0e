"""What is inside an Array: where its elements lie, and how commands and kernels reach them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._base.errors import ReleasedError
from .._base.host import HostArray, check_match, element
from .._base.wrapper import unwrap
from .._commands.arguments import Launch, Setter, unaligned
from .._commands.parameter_info import ParameterInfo
from .._commands.submitter import Submitter
from .._commands.target import Target
from .._devices.context_ref import ContextRef
from .._memory.buffer import Buffer, new_buffer, part_for_view
from .._memory.buffer_ref import BufferRef
from .._memory.data import WHOLE, DeviceData, Part
from .._memory.mapping import MappedRegion
from .._memory.memory import MappedBytes
from .._queues.queue import Queue
from .._tracking.command import Command, WaitList
from . import strided
from .layout import Layout, Sizes, fresh

PART_CURE = "slice the Array instead"


class QueueChoice:
    """An unpickled Array has no queue of the user's, so it takes the first that they use it on.

    Its views share this.
    """

    def __init__(self, queue: Queue) -> None:
        self.queue, self.is_made = queue, False


class ArrayData(DeviceData):
    """It holds the public Queue and Buffer, so that their `release()` reaches it."""

    __slots__ = (
        "buffer", "checked_key", "choice", "direct", "dtype", "is_broadcast", "is_dense", "layout",
        "queue",
    )  # fmt: skip
    kind = "pointer"

    def __init__(
        self, queue: Queue, buffer: Buffer, layout: Layout, dtype: np.dtype[Any], is_dense: bool
    ) -> None:
        self.queue, self.layout, self.dtype = queue, layout, dtype
        self.buffer: Buffer | None = buffer  # None once the Array is released
        self.is_dense, self.is_broadcast = is_dense, False
        self.choice: QueueChoice | None = None  # which overrides `queue`
        self.direct: Buffer | None = None  # once known, a buffer that starts where this does
        self.checked_key: object = None

    def view(self, layout: Layout, dtype: np.dtype[Any] | None = None) -> ArrayData:
        item = self.dtype if dtype is None else dtype
        view = ArrayData(self.queue, self.public_buffer(), layout, item, layout.is_dense)
        view.is_broadcast, view.choice = self.is_broadcast, self.choice
        return view

    @classmethod
    def new(cls, queue: Queue, shape: Sizes, dtype: np.dtype[Any]) -> ArrayData:
        """In C order, and not initialised. Its first use must be a write on `queue`."""
        layout, nbytes, _ = fresh(shape, dtype.itemsize, False)
        submitter = unwrap(queue)
        behind = submitter.backlog if submitter.backlog.in_order else None
        buffer = new_buffer(BufferRef.pooled(submitter, nbytes, behind), submitter.public_context)
        return cls.filling(queue, buffer, layout, dtype)

    @classmethod
    def filling(
        cls, queue: Queue, buffer: Buffer, layout: Layout, dtype: np.dtype[Any]
    ) -> ArrayData:
        """One that is the whole of `buffer`, in C order."""
        data = cls(queue, buffer, layout, dtype, True)
        data.direct, data.checked_key = buffer, dtype
        return data

    def own_queue(self) -> Queue:
        return (self.choice or self).queue

    def public_buffer(self) -> Buffer:
        if (buffer := self.buffer) is None:
            raise ReleasedError("this Array has been released")
        return buffer

    def memory_object(self) -> BufferRef:
        return unwrap(self.public_buffer())

    @property
    def context(self) -> ContextRef:
        return self.memory_object().context

    @property
    def nbytes(self) -> int:
        return self.layout.size * self.layout.itemsize

    def from_first_element(self, export: bool = False) -> Buffer | None:
        """The buffer, or the part of it, that starts with its first element, if there is one."""
        buffer: Buffer | None = self.public_buffer()
        if buffer and self.layout.offset and self.layout.size and not buffer.released:
            buffer = part_for_view(buffer, self.layout.offset, self.nbytes, export)
        self.direct = buffer
        return buffer

    def prepare(self, parameter: ParameterInfo, launch: Launch) -> Setter:
        parameter.check_elements(self.dtype, self.layout.shape)
        if self.context.address == launch.context.address:
            self.used_on(launch.target)
        if not self.is_dense:
            raise ValueError(f"takes a contiguous Array in C order; {self.cure_for_strides()}")
        if (buffer := self.from_first_element()) is None:
            self.memory_object().prepare(parameter, launch)  # for its checks
            return unaligned
        setter = unwrap(buffer).prepare(parameter, launch)
        if parameter.kind == "pointer":
            self.checked_key = parameter.key
        return setter

    def cure_for_strides(self) -> str:
        if self.layout.transposed().is_dense:
            return "this one is in Fortran order, so use its .T, whose axes are reversed"
        return "use `c = view.copy()`, and if that is written, `view[...] = c` afterwards"

    def element_type(self) -> np.dtype[Any]:
        return self.dtype

    def check_writable(self) -> None:
        if self.is_broadcast:
            raise ValueError(
                "a broadcast Array cannot be written, nor a diagonal or a window; write to its"
                " .copy()"
            )

    def mappings(self) -> Sequence[MappedBytes]:
        return self.memory_object().mappings()

    def refuse_if_mapped(self) -> None:
        """A device with its own memory has a second copy, which unmapping would overwrite."""
        buffer = self.memory_object()
        for each in [*buffer.mappings()]:
            low, high = (buffer.start + byte - each.offset for byte in self.layout.extent())
            overlaps = low < each.nbytes and high > max(low, 0)
            if overlaps and each.is_writable and unwrap(self.own_queue()).device.has_own_memory:
                raise ValueError(
                    "the Array is mapped for writing; use the mapping's array, or release it first"
                )

    def used_on(self, queue: Target) -> None:
        choice = self.choice
        if choice and not choice.is_made and (chosen := queue.submitter().public_queue()):
            choice.queue.finish()
            choice.queue, choice.is_made = chosen, True
            buffer = self.memory_object()
            buffer.fast_context = buffer.context.address

    def as_bytes(self, part: Part) -> tuple[BufferRef, Part]:
        part.forbid_all(PART_CURE)
        if not self.is_dense:
            raise ValueError(f"this needs a contiguous Array in C order; {self.cure_for_strides()}")
        return self.memory_object(), Part(
            self.layout.offset if self.layout.size else 0, self.nbytes
        )

    def for_staging(self, host: HostArray, part: Part) -> tuple[BufferRef, int] | None:
        self._check_host(host, part)
        if not self.is_dense:
            return None
        buffer, span = self.as_bytes(WHOLE)
        return buffer.for_staging(host, span)

    def write(self, queue: Target, host: HostArray, part: Part, after: WaitList) -> Command:
        self._check_host(host, part)
        if self.is_dense:
            buffer, span = self.as_bytes(WHOLE)
            return buffer.write(queue, host, span, after)
        packed, layout = self._packed(queue)
        written = queue.watch(packed.write(queue, host, WHOLE, after))
        return self._assign(queue, packed, layout, [written])

    def read(self, queue: Target, host: HostArray, part: Part, after: WaitList) -> Command:
        self._check_host(host, part)
        if self.is_dense:
            buffer, span = self.as_bytes(WHOLE)
            return buffer.read(queue, host, span, after)
        packed, layout = self._packed(queue)
        gathered = strided.copy(queue, packed, layout, self.memory_object(), self.layout, after)
        return packed.read(queue, host, WHOLE, [queue.watch(gathered)])

    def fill(self, queue: Target, value: Any, part: Part, after: WaitList) -> Command:
        part.forbid_all(PART_CURE)
        item, layout = element(value, self.dtype), self.layout
        if self.is_dense and (layout.size < 2 or item.nbytes in (1, 2, 4, 8, 16, 32, 64)):
            buffer, span = self.as_bytes(WHOLE)
            return buffer.fill(queue, item, span, after)
        one = BufferRef.pooled(queue, item.nbytes)
        written = queue.watch(one.write(queue, item, WHOLE, after))
        repeated = Layout.dense((), item.nbytes).broadcast(layout.shape)
        return self._assign(queue, one, repeated, [written])

    def copy_from(
        self, queue: Target, to: Part, src: DeviceData, out_of: Part, after: WaitList
    ) -> Command | None:
        if not isinstance(src, ArrayData):
            return None
        to.forbid_all(PART_CURE)
        out_of.forbid_all(PART_CURE)
        return self.assign(queue, src, after)

    def assign(self, queue: Target, src: ArrayData, after: WaitList) -> Command:
        if src.layout.shape != self.layout.shape:
            raise ValueError(f"cannot copy shape {src.layout.shape} to shape {self.layout.shape}")
        return self._assign(queue, src.memory_object(), src.layout, after)

    def map(self, queue: Submitter, flags: int, part: Part, after: WaitList) -> MappedRegion:
        part.forbid_all(PART_CURE)
        (low, high), layout, dtype = self.layout.extent(), self.layout, self.dtype
        region = self.memory_object().map(queue, flags, Part(low, high - low), after)
        start = layout.offset - low if layout.size else 0
        strides = layout.strides if layout.size else None
        region.to_array = lambda data: np.ndarray(layout.shape, dtype, data, start, strides)
        return region

    def _check_host(self, host: HostArray, part: Part) -> None:
        part.forbid_all(PART_CURE)
        check_match(host, self.layout.shape, self.dtype, "Array")

    def _assign(self, queue: Target, src: BufferRef, layout: Layout, after: WaitList) -> Command:
        return strided.copy(queue, self.memory_object(), self.layout, src, layout, after)

    def _packed(self, queue: Target) -> tuple[BufferRef, Layout]:
        """Room for a contiguous copy."""
        layout = Layout.dense(self.layout.shape, self.layout.itemsize)
        return BufferRef.pooled(queue, self.nbytes), layout
