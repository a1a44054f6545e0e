"""Copies and fills, which stay on the device, so that a graph can record them too."""

from __future__ import annotations

import math
from typing import Any

from .._base.checks import Shape, instance, kind_of
from .._commands.target import Sink
from .._memory import copies as _copies
from .._memory import rects as _rects
from .._memory.buffer import Buffer
from .._memory.memory import WHOLE, DeviceData, Part
from .._memory.rects import Rect
from .._tracking.event import Event, WaitFor


class DeviceCommands(Sink):
    __slots__ = ()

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
