"""Queues, and the commands that move data."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

import clraw as cl

from .._base import host as _host
from .._base.accelerator import with_shortcut
from .._base.calls import create
from .._base.checks import Shape, instance, one_of
from .._base.host import HostArray
from .._commands.submitter import Submitter
from .._devices.context import Context, context_of, shared_context
from .._devices.device import Device
from .._devices.selection import default_device
from .._memory import rects as _rects
from .._memory.buffer import Buffer
from .._memory.mapping import MODES, Mapping
from .._memory.memory import DeviceData, Memory, Part
from .._memory.rects import Rect
from .._memory.staging import Staging
from .._tracking.event import Event, WaitFor
from ..generated.attributes import QueueAttributes
from .device_commands import DeviceCommands


class Queue(Submitter, DeviceCommands, QueueAttributes):
    """Runs commands on one device: by default the best one, in the order given.

    Queues made without a context share one for each device. In its commands, `offset` and `nbytes`
    pick bytes of a Buffer, and `origin` and `region` pixels of an Image.
    """

    __slots__ = ("_staging",)
    _handle_type = cl.cl_command_queue
    _staging: Staging | None

    def __init__(
        self,
        context: Context | None = None,
        device: Device | None = None,
        *,
        profiling: bool = False,
        out_of_order: bool = False,
    ) -> None:
        if context is None:
            device = default_device() if device is None else instance("device", device, Device)
            context = shared_context(device)
        elif isinstance(context, Device):
            raise TypeError("Queue's first argument is a Context; write Queue(device=device)")
        parent = instance("context", context, Context)._live()
        device = context.devices[0] if device is None else device
        bits = cl.CL_QUEUE_PROFILING_ENABLE * bool(profiling)
        bits |= cl.CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE * bool(out_of_order)
        handle = context._member(device).handle
        self._own(create(cl.clCreateCommandQueue, parent.handle, handle, bits), parent)
        self._prepare(context, device, in_order=not out_of_order)
        # Not with profiling, where the Event must time the whole of a transfer.
        if context._member(device)._has_own_memory and not bits:
            self._staging = context._aids.setdefault(("staging", device._address), Staging())

    def _adopt(self, handle: cl.cl_command_queue) -> None:
        context = context_of(self._info_command, handle, cl.CL_QUEUE_CONTEXT)
        self._retain(handle, context._live())
        in_order = not self.properties & cl.CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE
        self._prepare(context, self.info(cl.CL_QUEUE_DEVICE), in_order)
        self._backlog.is_shared = True

    def _prepare(self, context: Context, device: Device, in_order: bool) -> None:
        super()._prepare(context, device, in_order)
        self._staging = None

    def release(self) -> None:
        """Let go of the queue. Its pending commands still run; this does not wait for them."""
        super().release()
        self._staging = None
        self.__del__()

    def _aside(self) -> Queue:
        """A queue for the same device that users cannot hold up."""
        parent, key = self._live().parent, ("queue", self._device._address)
        aside: Queue | None = self._context._aids.get(key)
        if aside is None:
            context = self._context._twin(parent)
            aside = Queue(context, context._member(self._device))
            aside._staging, self._context._aids[key] = None, aside
        return aside

    @with_shortcut("write")
    def write(
        self,
        mem: DeviceData,
        host: Any,
        *,
        offset: int = 0,
        origin: Shape | None = None,
        blocking: bool = True,
        wait_for: WaitFor = None,
    ) -> Event:
        """Copy `host`, a NumPy array or any buffer, to the device, in its logical order."""
        part = Part.checked(offset, None, origin, None)
        data, source = self._own_data("mem", mem, writes=True), _host.readable(host)
        if blocking and (event := self._staged(data, source, part, wait_for, up=True)):
            return event
        return self._conclude(data._write(self, source, part, wait_for), blocking)

    @with_shortcut("read")
    def read(
        self,
        mem: DeviceData,
        host: Any,
        *,
        offset: int = 0,
        origin: Shape | None = None,
        blocking: bool = True,
        wait_for: WaitFor = None,
    ) -> Event:
        """Fill `host`, a writable NumPy array or buffer, from the device."""
        data, part = self._own_data("mem", mem), Part.checked(offset, None, origin, None)

        def read(target: HostArray) -> Event:
            staged = blocking and self._staged(data, target, part, wait_for, up=False)
            return staged or data._read(self, target, part, wait_for)

        return self._receive(host, read, blocking)

    def _staged(
        self, mem: DeviceData, host: HostArray, part: Part, wait_for: WaitFor, up: bool
    ) -> Event | None:
        staging = self._staging
        return None if staging is None else staging.transfer(self, mem, host, part, wait_for, up)

    def _receive(self, host: Any, read: Callable[[HostArray], Event], blocking: bool) -> Event:
        target = _host.writable(host)
        if _host.is_direct(target):
            return self._conclude(read(target), blocking)
        if not blocking:
            raise ValueError(
                "a read that does not block needs host memory that is contiguous in C order, and"
                " in native byte order"
            )
        staging = _host.direct(target)  # a copy, since a rectangle leaves the rest as it is
        event = self._conclude(read(staging), blocking=True)
        np.copyto(target, staging)
        return event

    def map(
        self,
        mem: DeviceData,
        mode: str = "rw",
        *,
        offset: int = 0,
        nbytes: int | None = None,
        origin: Shape | None = None,
        region: Shape | None = None,
        wait_for: WaitFor = None,
    ) -> Mapping:
        """Wait until the host can use `mem` directly, to read ("r"), write ("w") or both."""
        flags, part = one_of("mode", mode, MODES), Part.checked(offset, nbytes, origin, region)
        data = self._own_data("mem", mem, writes="w" in mode)
        # On a twin, so that another thread's `release()` cannot leave the memory mapped for good.
        mapped = data._map(self._twin(self._live()), flags, part, wait_for)
        mapped.mapped.wait()
        return Mapping(mapped, writable="w" in mode)

    def migrate(
        self,
        mem: DeviceData | Memory | Iterable[DeviceData | Memory],
        *,
        to_host: bool = False,
        discard: bool = False,
        wait_for: WaitFor = None,
    ) -> Event:
        """Move memory to this queue's device, or to the host, ahead of its use.

        With `discard` its contents are not needed, and become undefined.
        """
        is_one = isinstance(mem, DeviceData | Memory) or not isinstance(mem, Iterable)
        memories = [
            each if isinstance(each, Memory) else self._own_data("mem", each)._storage()
            for each in ([mem] if is_one else mem)  # type: ignore[union-attr]
        ]
        for memory in memories:
            self._check_context("mem", memory.context)
        references = [memory._live() for memory in memories]
        if not references or not self._context._quirks.migrates:  # it is only a hint
            return self.marker(wait_for=wait_for)
        flags = cl.CL_MIGRATE_MEM_OBJECT_HOST * bool(to_host)
        flags |= cl.CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED * bool(discard)
        arguments = (len(references), [reference.handle for reference in references], flags)
        event = self._submit(cl.clEnqueueMigrateMemObjects, arguments, wait_for, references)
        return self._conclude(event)

    def write_rect(
        self,
        buffer: Buffer,
        host: Any,
        *,
        region: Shape,
        buffer_origin: Shape = (),
        buffer_pitches: Shape = (),
        host_origin: Shape = (),
        host_pitches: Shape = (),
        blocking: bool = True,
        wait_for: WaitFor = None,
    ) -> Event:
        """Write a rectangle. As in OpenCL, `region` and the origins are (bytes, rows, slices).

        The pitches are the bytes in a row and in a slice; by default, those of `region`.
        """
        size, source = self._own_buffer("buffer", buffer).nbytes, _host.readable(host)
        there = Rect.inside("buffer", size, region, buffer_origin, buffer_pitches)
        here = Rect.inside("host", source.nbytes, region, host_origin, host_pitches)
        enqueue = cl.clEnqueueWriteBufferRect
        event = _rects.transfer(self, enqueue, buffer, there, source, here, wait_for)
        return self._conclude(event, blocking)

    def read_rect(
        self,
        buffer: Buffer,
        host: Any,
        *,
        region: Shape,
        buffer_origin: Shape = (),
        buffer_pitches: Shape = (),
        host_origin: Shape = (),
        host_pitches: Shape = (),
        blocking: bool = True,
        wait_for: WaitFor = None,
    ) -> Event:
        """Read a rectangle, described as for `write_rect`."""
        size = self._own_buffer("buffer", buffer).nbytes
        there = Rect.inside("buffer", size, region, buffer_origin, buffer_pitches)

        def read(target: HostArray) -> Event:
            here = Rect.inside("host", target.nbytes, region, host_origin, host_pitches)
            enqueue = cl.clEnqueueReadBufferRect
            return _rects.transfer(self, enqueue, buffer, there, target, here, wait_for)

        return self._receive(host, read, blocking)
