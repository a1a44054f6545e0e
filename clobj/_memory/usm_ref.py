"""What is inside USM: its commands, from cl_intel_unified_shared_memory.

No buffer can be made over USM, so a copy to or from other memory is a read or a write of that.
"""

from __future__ import annotations

import math
from functools import partial
from typing import Any, NamedTuple, NoReturn, Self

import numpy as np

import clraw as cl

from .._base.calls import call
from .._base.host import HostArray, raw
from .._base.reference import Reference, uncounted
from .._commands.arguments import Launch, Setter
from .._commands.parameter_info import ParameterInfo
from .._commands.submitter import Submitter
from .._commands.target import Enqueue, Target
from .._devices.context_ref import ContextRef
from .._tracking.command import Command, WaitList
from .buffer_ref import BufferRef
from .data import WHOLE, DeviceData, Part
from .image_ref import ImageRef
from .mapping import MappedRegion
from .pointer import PointerRef

LARGEST_PATTERN = 64  # the size of an int16: a device need not have long16


class Placement(NamedTuple):
    kind: str  # "device", "host" or "shared"
    devices: frozenset[int]  # the addresses of those that can reach it


class OtherSide(NamedTuple):
    """The Buffer or the Image of a copy, and how to read or write it."""

    memory: BufferRef | ImageRef
    part: Part
    shape: tuple[int, ...]  # of the host array that it takes


class USMRef(PointerRef):
    __slots__ = ("placement",)
    noun, is_in_memory_object = "USM", False

    def __init__(
        self,
        address: int,
        context: ContextRef,
        shape: tuple[int, ...],
        dtype: np.dtype[Any],
        placement: Placement,
        whole: Self | None = None,
    ) -> None:
        super().__init__(address, uncounted if whole else partial(free, context), whole or context)
        self.describe(context, shape, dtype, whole)
        self.placement = placement

    def part_at(self, address: int, shape: tuple[int, ...]) -> Self:
        whole = self.whole or self
        return type(self)(address, self.context, shape, self.dtype, self.placement, whole)

    def copy_command(self) -> Enqueue:
        return cl.clEnqueueMemcpyINTEL

    def fill_command(self) -> Enqueue:
        return cl.clEnqueueMemFillINTEL

    def can_fill_with(self, nbytes: int) -> bool:
        return nbytes <= LARGEST_PATTERN and super().can_fill_with(nbytes)

    def used_on(self, queue: Target) -> None:
        if queue.device.address not in self.placement.devices:
            raise ValueError(f"the USM {self._out_of_reach()}")

    def _out_of_reach(self) -> str:
        return (
            f"is {self.placement.kind} memory of another device than the queue's; allocate it with"
            ' device=queue.device, or with kind="host"'
        )

    def prepare(self, parameter: ParameterInfo, launch: Launch) -> Setter:
        parameter.check_elements(self.dtype, self.shape, has_views=False)
        launch.use(self, self.context, self.noun)
        if launch.target.device.address not in self.placement.devices:
            raise ValueError(f"got USM that {self._out_of_reach()}")
        if self.nbytes and self.handle % (alignment := parameter.ctype.alignment):
            raise ValueError(
                f"needs an address that is a multiple of {alignment}, but this slice of USM starts"
                f" {self.handle % alignment} bytes past one; start the slice elsewhere, or copy it"
            )
        set_pointer = cl.clSetKernelArgMemPointerINTEL
        return lambda kernel, index: call(set_pointer, kernel.handle, index, self.handle)

    def as_bytes(self, part: Part) -> NoReturn:
        raise TypeError("this needs a Buffer or an Array, not USM; queue.copy can fill one from it")

    def copy_from(
        self, queue: Target, to: Part, src: DeviceData, out_of: Part, after: WaitList
    ) -> Command:
        if command := super().copy_from(queue, to, src, out_of, after):
            return command
        self.refuse_part(to)
        if isinstance(src, USMRef):  # which overlaps it
            between = self._room_on_host()
            read = src.read(queue, between, WHOLE, after)
        else:
            other = self._other_side(src, out_of, is_source=True)
            if self._is_reached_directly_by(other):
                host = self.on_host().reshape(other.shape)
                return other.memory.read(queue, host, other.part, after)
            between = self._room_on_host()
            read = other.memory.read(queue, between.reshape(other.shape), other.part, after)
        return self.write(queue, between, WHOLE, [queue.watch(read)])

    def copy_to(
        self, queue: Target, out_of: Part, dst: DeviceData, to: Part, after: WaitList
    ) -> Command:
        if isinstance(dst, ImageRef):  # whose region is among the source's arguments
            to, out_of = to._replace(region=out_of.region), out_of._replace(region=None)
        self.refuse_part(out_of)
        other = self._other_side(dst, to, is_source=False)
        other.memory.refuse_if_read_only()
        if self._is_reached_directly_by(other):
            host = self.on_host()
        else:
            host = self._room_on_host()
            after = [queue.watch(self.read(queue, host, WHOLE, after))]
        return other.memory.write(queue, host.reshape(other.shape), other.part, after)

    def _other_side(self, data: DeviceData, part: Part, is_source: bool) -> OtherSide:
        if isinstance(data, ImageRef):
            shape = data.box(part).shape
            size = math.prod(shape) * data.format.pixel_size
            side = OtherSide(data, part._replace(region=shape), (*shape, data.format.channels))
        else:
            buffer, part = data.as_bytes(part)
            is_open = part.nbytes is None and not is_source  # so it only has to have room
            size = buffer.size_of(part._replace(nbytes=self.nbytes) if is_open else part)
            side = OtherSide(buffer, Part(part.offset), self.shape)
        if size != self.nbytes:
            given, room = (size, self.nbytes) if is_source else (self.nbytes, size)
            raise ValueError(f"the source has {given} bytes, but the destination {room}")
        return side

    def _is_reached_directly_by(self, other: OtherSide) -> bool:
        """What lies over host memory may lie over this very memory."""
        return self.placement.kind != "device" and not other.memory.host_address

    def _room_on_host(self) -> HostArray:
        return np.empty(self.shape, self.dtype)

    def map(self, queue: Submitter, flags: int, part: Part, after: WaitList) -> MappedRegion:
        """USM has no map command. The host uses it where it is, or else a copy of it."""
        part.forbid_all("slice the mapped array")
        if self.placement.kind != "device" or not self.nbytes:
            region = MappedRegion(queue, self, queue.marker(after), self.handle)
        else:
            host = self._room_on_host()
            both = Reference(self.handle, uncounted, parent=(self, host))
            read = self.read(queue, host, WHOLE, after)
            region = MappedRegion(queue, both, read, host.ctypes.data)
            if flags & cl.CL_MAP_WRITE:
                arguments = (cl.CL_NON_BLOCKING, self.handle, raw(host), self.nbytes)
                region.unmap_call = (self.copy_command(), arguments)
        region.nbytes, region.to_array = self.nbytes, self.to_array
        return region

    def migrate(self, queue: Target, flags: int, after: WaitList) -> Command:
        """It is only a hint, and only shared memory can move."""
        if not (
            self.placement.kind == "shared" and self.nbytes and self.context.quirks.migrates_usm
        ):
            return queue.marker(after)
        arguments = (self.handle, self.nbytes, flags)
        return queue.submit(cl.clEnqueueMigrateMemINTEL, arguments, after, (self,))


def free(context: ContextRef, address: int) -> None:
    """Each command holds the memory until it is done, so there is nothing to wait for."""
    cl.clMemFreeINTEL(context.handle, address)
