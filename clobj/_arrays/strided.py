"""Copies between two layouts on the device, in one command wherever one can do it."""

import math

from .._commands.target import Target
from .._memory import rects
from .._memory.buffer_ref import BufferRef
from .._memory.rects import Rect
from .._tracking.command import Command, WaitList
from .layout import Layout, Sizes, merged

AXES = 8
# Drivers copy a rectangle row by row, so many short rows are left to the kernel.
SHORT_ROW, MANY_ROWS = 64, 4096

Axes = list[tuple[int, Sizes]]


def copy(
    queue: Target, dst: BufferRef, to: Layout, src: BufferRef, out_of: Layout, after: WaitList
) -> Command:
    """Copy between layouts of one shape and item size. They may overlap."""
    size = to.size * to.itemsize
    if not size:
        return queue.marker(after)
    starts, axes = walk(to, out_of)
    if axes[1:] or (axes and axes[0][1] != (1, 1)):
        if overlap(dst, to, src, out_of):
            between, dense = BufferRef.pooled(queue, size), Layout.dense(to.shape, to.itemsize)
            saved = queue.watch(copy(queue, between, dense, src, out_of, after))
            return copy(queue, dst, to, between, dense, [saved])
        if found := as_rects(starts, axes, (dst, src)):
            return rects.copy(queue, dst, found[0], src, found[1], after)
        return by_kernel(queue, dst, src, starts, axes, after)
    return dst.copy_bytes(queue, starts[0], src, starts[1], size, after)


def walk(to: Layout, out_of: Layout) -> tuple[list[int], Axes]:
    """The start in each, and the axes, over single bytes, that go through `to` in rising order."""
    starts, axes = [to.offset, out_of.offset], []
    for size, *steps in zip(to.shape, to.strides, out_of.strides, strict=True):
        if steps[0] < 0:
            starts = [start + (size - 1) * step for start, step in zip(starts, steps, strict=True)]
            steps = [-step for step in steps]
        axes.append((steps[0], steps[1], size))
    to_steps, from_steps, shape = zip(*sorted(axes, reverse=True), (1, 1, to.itemsize), strict=True)
    return starts, merged(shape, to_steps, from_steps)


def overlap(dst: BufferRef, to: Layout, src: BufferRef, out_of: Layout) -> bool:
    (low, high), (other_low, other_high) = to.extent(), out_of.extent()
    shift = dst.distance_to(src)
    return shift is not None and low < other_high + shift and other_low + shift < high


def as_rects(
    starts: list[int], axes: Axes, buffers: tuple[BufferRef, BufferRef]
) -> list[Rect] | None:
    """The copy as rows of bytes. Unlike the kernel, a rectangle needs no compiler."""
    if len(axes) != 2 or axes[1][1] != (1, 1) or buffers[0].distance_to(buffers[1]) is not None:
        return None
    (rows, pitches), (width, _) = axes
    if width < SHORT_ROW and rows > MANY_ROWS:
        return None
    found = []
    for start, pitch, buffer in zip(starts, pitches, buffers, strict=True):
        # Some drivers want each row to lie inside its pitch, and the last pitch in the buffer.
        if (
            pitch <= 0
            or start % pitch + width > pitch
            or (start // pitch + rows) * pitch > buffer.nbytes
        ):
            return None
        found.append(
            Rect((width, rows, 1), (start % pitch, start // pitch, 0), pitch, pitch * rows)
        )
    return found


def by_kernel(
    queue: Target, dst: BufferRef, src: BufferRef, starts: list[int], axes: Axes, after: WaitList
) -> Command:
    from .copy_kernel import copy_kernel  # which loads the compiler

    run = axes.pop()[0] if axes[-1][1] == (1, 1) else 1
    steps = [step for _, pair in axes for step in pair]
    word = math.gcd(16, run, *starts, *steps, dst.host_address, src.host_address)
    axes = [*((size, (a // word, b // word)) for size, (a, b) in axes), (run // word, (1, 1))]
    outer, inner = axes[:-AXES], [(1, (0, 0))] * (AXES - len(axes)) + axes[-AXES:]
    shape, (to_strides, from_strides) = (
        [n for n, _ in inner],
        zip(*(s for _, s in inner), strict=True),
    )
    positions = [(starts[0] // word, starts[1] // word)]
    for size, (a, b) in outer:
        positions = [(to + i * a, out_of + i * b) for to, out_of in positions for i in range(size)]
    dst.refuse_if_read_only()
    kernel, size = copy_kernel(queue, word), math.prod(shape)
    for to, out_of in positions:
        arguments = (dst, to, to_strides, src, out_of, from_strides, shape)
        after = [kernel.launch(queue, arguments, size, None, None, after)]
    return after[0]
