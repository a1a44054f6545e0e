"""Queues, and the commands that move data."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

import clraw as cl

from . import _copies, _host, _rects
from ._buffer import Buffer
from ._calls import create
from ._checks import Shape, instance, kind_of, one_of
from ._context import Context, context_of, shared_context
from ._device import Device
from ._event import Event, WaitFor
from ._host import HostArray
from ._mapping import MODES, Mapping
from ._memory import WHOLE, DeviceData, Memory, Part
from ._rects import Rect
from ._selection import default_device
from ._submission import Submitter
from .generated.attributes import QueueAttributes


class Queue(Submitter, QueueAttributes):
    """Runs commands on one device: by default the best one, in the order given.

    Queues made without a context share one for each device. In its commands, `offset` and `nbytes`
    pick bytes of a Buffer, and `origin` and `region` pixels of an Image.
    """

    _handle_type = cl.cl_command_queue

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

    def _adopt(self, handle: cl.cl_command_queue) -> None:
        context = context_of(self._info_command, handle, cl.CL_QUEUE_CONTEXT)
        self._retain(handle, context._live())
        in_order = not self.properties & cl.CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE
        self._prepare(context, self.info(cl.CL_QUEUE_DEVICE), in_order)
        self._backlog.is_shared = True

    def _own_data(self, name: str, mem: object, writes: bool = False) -> DeviceData:
        if not isinstance(mem, DeviceData):
            raise TypeError(f"{name} must be device memory, such as a Buffer, not {kind_of(mem)}")
        self._check_context(name, mem.context)
        if writes:
            mem._check_writable()
        mem._used_on(self)
        return mem

    def _own_buffer(self, name: str, buffer: Buffer) -> Buffer:
        self._check_context(name, instance(name, buffer, Buffer).context)
        return buffer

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
        return self._conclude(
            self._own_data("mem", mem, writes=True)._write(self, host, part, wait_for), blocking
        )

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
        return self._receive(host, lambda to: data._read(self, to, part, wait_for), blocking)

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

    def copy(
        self,
        dst: DeviceData,
        src: DeviceData,
        *,
        dst_offset: int = 0,
        src_offset: int = 0,
        nbytes: int | None = None,
        dst_origin: Shape | None = None,
        src_origin: Shape | None = None,
        region: Shape | None = None,
        wait_for: WaitFor = None,
    ) -> Event:
        """Copy `src`, by default from its offset or origin to its end. The two may overlap."""
        target = (
            self._own_data("dst", dst, writes=True),
            Part.checked(dst_offset, None, dst_origin, None),
        )
        source = (self._own_data("src", src), Part.checked(src_offset, nbytes, src_origin, region))
        return self._conclude(_copies.copy(self, *target, *source, wait_for))

    def fill(
        self,
        mem: DeviceData,
        value: Any,
        *,
        offset: int = 0,
        nbytes: int | None = None,
        origin: Shape | None = None,
        region: Shape | None = None,
        wait_for: WaitFor = None,
    ) -> Event:
        """Repeat `value` over `mem`. For a Buffer it needs a size: a NumPy scalar, or bytes."""
        part = Part.checked(offset, nbytes, origin, region)
        return self._conclude(
            self._own_data("mem", mem, writes=True)._fill(self, value, part, wait_for)
        )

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
        mapped = self._own_data("mem", mem, writes="w" in mode)._map(self, flags, part, wait_for)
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

    def copy_rect(
        self,
        dst: Buffer,
        src: Buffer,
        *,
        region: Shape,
        dst_origin: Shape = (),
        dst_pitches: Shape = (),
        src_origin: Shape = (),
        src_pitches: Shape = (),
        wait_for: WaitFor = None,
    ) -> Event:
        """Copy a rectangle, described as for `write_rect`. The two may overlap."""
        to = Rect.inside(
            "dst", self._own_buffer("dst", dst).nbytes, region, dst_origin, dst_pitches
        )
        of = Rect.inside(
            "src", self._own_buffer("src", src).nbytes, region, src_origin, src_pitches
        )
        return self._conclude(_rects.copy(self, dst, to, src, of, wait_for))

    def fill_rect(
        self,
        buffer: Buffer,
        value: Any,
        *,
        region: Shape,
        buffer_origin: Shape = (),
        buffer_pitches: Shape = (),
        wait_for: WaitFor = None,
    ) -> Event:
        """Repeat `value` over a rectangle, described as for `write_rect`."""
        size = self._own_buffer("buffer", buffer).nbytes
        there = Rect.inside("buffer", size, region, buffer_origin, buffer_pitches)
        filled = Buffer._beside(self, math.prod(there.region))
        ready = self._conclude(filled._fill(self, value, WHOLE, wait_for))
        packed = Rect.inside("src", filled.nbytes, region, (), ())
        return self._conclude(_rects.copy(self, buffer, there, filled, packed, ready))
