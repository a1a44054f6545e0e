"""Copies and fills, which stay on the device, so that a Graph has them as well as a Queue."""

from __future__ import annotations

import math
from typing import Any, TypeAlias

from .._base.checks import Shape, instance
from .._base.wrapper import Wrapper, Wraps, unwrap, unwrap_as
from .._commands.target import Target
from .._memory import rects
from .._memory.buffer import Buffer
from .._memory.buffer_ref import BufferRef
from .._memory.data import WHOLE, DeviceData, Part, copy
from .._memory.rects import Rect
from .._tracking.event import Event, WaitFor

DeviceMemory: TypeAlias = Wraps[DeviceData]  # an Array, a Buffer, an Image, SVM or USM


def data_for(target: Target, name: str, mem: object, writes: bool = False) -> DeviceData:
    """What is inside the argument `name`, if a command on `target` may use it."""
    data = unwrap_as(name, mem, DeviceData, "device memory, such as a Buffer")
    target.check_context(name, data.context)
    if writes:
        data.check_writable()
    data.used_on(target)
    return data


def buffer_for(target: Target, name: str, buffer: object) -> BufferRef:
    inner = unwrap(instance(name, buffer, Buffer))
    target.check_context(name, inner.context)
    return inner


class DeviceCommands(Wrapper[Target]):
    __slots__ = ()

    def copy(
        self,
        dst: DeviceMemory,
        src: DeviceMemory,
        *,
        dst_offset: int = 0,
        src_offset: int = 0,
        nbytes: int | None = None,
        dst_origin: Shape | None = None,
        src_origin: Shape | None = None,
        region: Shape | None = None,
        wait_for: WaitFor = None,
    ) -> Event:
        """Copy on the device, converting nothing. The two sides may overlap.

        Args:
            dst: An Array, a Buffer, an Image, SVM or USM to copy to.
            src: An Array, a Buffer, an Image, SVM or USM to copy from.
            dst_offset: The byte of a Buffer at which to start writing.
            src_offset: The byte of a Buffer at which to start reading.
            nbytes: How many bytes of a Buffer to copy. By default, up to its end.
            dst_origin: The pixel of an Image at which to start writing, in NumPy's order.
            src_origin: The pixel of an Image at which to start reading.
            region: The shape of the pixels to copy. By default, up to the far corner.
            wait_for: An Event, or several, that must be done first.

        Returns:
            The event of the copy.

        Raises:
            TypeError: The two dtypes, or image formats, differ.
            ValueError: The shapes differ, a range does not fit, or `dst` cannot be written.
        """
        target = self._unwrap()
        written = data_for(target, "dst", dst, writes=True)
        to = Part.checked(dst_offset, None, dst_origin, None)
        read = data_for(target, "src", src)
        out_of = Part.checked(src_offset, nbytes, src_origin, region)
        command = copy(target, written, to, read, out_of, target.commands_of(wait_for))
        return target.event_of(target.watch(command))

    def fill(
        self,
        mem: DeviceMemory,
        value: Any,
        *,
        offset: int = 0,
        nbytes: int | None = None,
        origin: Shape | None = None,
        region: Shape | None = None,
        wait_for: WaitFor = None,
    ) -> Event:
        """Repeat a value over memory.

        Args:
            mem: An Array, a Buffer, an Image, SVM or USM.
            value: One element, or one pixel as the host stores it. For a Buffer it needs a size,
                so it is a NumPy scalar, bytes or 0.
            offset: The byte of a Buffer at which to start.
            nbytes: How many bytes of a Buffer to fill. By default, up to its end.
            origin: The pixel of an Image at which to start, in NumPy's order.
            region: The shape of the pixels to fill. By default, up to the far corner.
            wait_for: An Event, or several, that must be done first.

        Returns:
            The event of the fill.

        Raises:
            TypeError: `value` has no size.
            OverflowError: The dtype cannot hold `value`.
            ValueError: The range does not fit or hold a whole number of values, or `mem` cannot be
                written.
        """
        target, part = self._unwrap(), Part.checked(offset, nbytes, origin, region)
        data = data_for(target, "mem", mem, writes=True)
        command = data.fill(target, value, part, target.commands_of(wait_for))
        return target.event_of(target.watch(command))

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
        """Copy a rectangle between buffers. The two sides may overlap.

        Args:
            dst: The Buffer to copy to.
            src: The Buffer to copy from.
            region: The rectangle's size, as (bytes, rows, slices). Those left out are 1.
            dst_origin: Where it starts in `dst`, in the same form. Those left out are 0.
            dst_pitches: The bytes in a row and in a slice of `dst`. By default, those of `region`.
            src_origin: Where it starts in `src`.
            src_pitches: The bytes in a row and in a slice of `src`.
            wait_for: An Event, or several, that must be done first.

        Returns:
            The event of the copy.

        Raises:
            ValueError: The rectangle does not fit a buffer or its pitches.
        """
        target = self._unwrap()
        written, read = buffer_for(target, "dst", dst), buffer_for(target, "src", src)
        to = Rect.inside("dst", written.nbytes, region, dst_origin, dst_pitches)
        out_of = Rect.inside("src", read.nbytes, region, src_origin, src_pitches)
        command = rects.copy(target, written, to, read, out_of, target.commands_of(wait_for))
        return target.event_of(target.watch(command))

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
        """Repeat a value over a rectangle of a buffer.

        Args:
            buffer: The Buffer to fill.
            value: A NumPy scalar, bytes or 0.
            region: The rectangle's size, as (bytes, rows, slices). Those left out are 1.
            buffer_origin: Where it starts, in the same form. Those left out are 0.
            buffer_pitches: The bytes in a row and in a slice. By default, those of `region`.
            wait_for: An Event, or several, that must be done first.

        Returns:
            The event of the fill.

        Raises:
            TypeError: `value` has no size.
            ValueError: The rectangle does not fit, or does not hold a whole number of values.
        """
        target = self._unwrap()
        written = buffer_for(target, "buffer", buffer)
        there = Rect.inside("buffer", written.nbytes, region, buffer_origin, buffer_pitches)
        values = BufferRef.pooled(target, math.prod(there.region))
        filled = target.watch(values.fill(target, value, WHOLE, target.commands_of(wait_for)))
        packed = Rect.inside("src", values.nbytes, region, (), ())
        command = rects.copy(target, written, there, values, packed, [filled])
        return target.event_of(target.watch(command))
