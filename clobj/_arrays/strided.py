"""Copies between two layouts on the device, in one command wherever one can do it."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from .._commands.target import Sink
from .._memory import copies as _copies
from .._memory import rects as _rects
from .._memory.buffer import Buffer
from .._memory.rects import Rect
from .._tracking.event import Event, WaitFor
from .layout import Layout, Sizes, merged

if TYPE_CHECKING:
    from .._kernels.kernel import Kernel

WORDS = {16: "uint4", 8: "uint2", 4: "uint", 2: "ushort", 1: "uchar"}
AXES = 8
# Drivers copy a rectangle row by row, so many short rows are left to the kernel.
SHORT_ROW, MANY_ROWS = 64, 4096
SOURCE = """
#define STEP(axis) \\
    if (shape.axis > 1) { \\
        long at = rest % shape.axis; \\
        rest /= shape.axis; to += at * to_strides.axis; from += at * from_strides.axis; \\
    }
kernel void copy(global WORD *dst, long to, long8 to_strides,
                 global const WORD *src, long from, long8 from_strides, long8 shape) {
    long rest = get_global_id(0);
    STEP(s7) STEP(s6) STEP(s5) STEP(s4) STEP(s3) STEP(s2) STEP(s1) STEP(s0)
    dst[to] = src[from];
}"""

Axes = list[tuple[int, Sizes]]


def copy(
    queue: Sink, dst: Buffer, to: Layout, src: Buffer, out_of: Layout, wait_for: WaitFor
) -> Event:
    """Copy between layouts of one shape and item size. They may overlap."""
    size = to.size * to.itemsize
    if not size:
        return queue.marker(wait_for=wait_for)
    starts, axes = walk(to, out_of)
    if axes[1:] or (axes and axes[0][1] != (1, 1)):
        if overlap(dst, to, src, out_of):
            between, dense = Buffer._beside(queue, size), Layout.dense(to.shape, to.itemsize)
            staged = queue._conclude(copy(queue, between, dense, src, out_of, wait_for))
            return copy(queue, dst, to, between, dense, staged)
        if rects := as_rects(starts, axes, (dst, src)):
            return _rects.copy(queue, dst, rects[0], src, rects[1], wait_for)
        return by_kernel(queue, dst, src, starts, axes, wait_for)
    return _copies.between_buffers(queue, dst, starts[0], src, starts[1], size, wait_for)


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


def overlap(dst: Buffer, to: Layout, src: Buffer, out_of: Layout) -> bool:
    (low, high), (other_low, other_high) = to.extent(), out_of.extent()
    shift = dst._distance_to(src)
    return shift is not None and low < other_high + shift and other_low + shift < high


def as_rects(starts: list[int], axes: Axes, buffers: tuple[Buffer, Buffer]) -> list[Rect] | None:
    """The copy as rows of bytes. Unlike the kernel, a rectangle needs no compiler."""
    if len(axes) != 2 or axes[1][1] != (1, 1) or buffers[0]._distance_to(buffers[1]) is not None:
        return None
    (rows, pitches), (width, _) = axes
    if width < SHORT_ROW and rows > MANY_ROWS:
        return None
    rects = []
    for start, pitch, buffer in zip(starts, pitches, buffers, strict=True):
        # Some drivers want each row to lie inside its pitch, and the last pitch in the buffer.
        if (
            pitch <= 0
            or start % pitch + width > pitch
            or (start // pitch + rows) * pitch > buffer.nbytes
        ):
            return None
        rects.append(
            Rect((width, rows, 1), (start % pitch, start // pitch, 0), pitch, pitch * rows)
        )
    return rects


def by_kernel(
    queue: Sink, dst: Buffer, src: Buffer, starts: list[int], axes: Axes, wait_for: WaitFor
) -> Event:
    run = axes.pop()[0] if axes[-1][1] == (1, 1) else 1
    steps = [step for _, pair in axes for step in pair]
    word = math.gcd(16, run, *starts, *steps, dst._host_address, src._host_address)
    axes = [*((size, (a // word, b // word)) for size, (a, b) in axes), (run // word, (1, 1))]
    outer, inner = axes[:-AXES], [(1, (0, 0))] * (AXES - len(axes)) + axes[-AXES:]
    shape, (to_strides, from_strides) = (
        [n for n, _ in inner],
        zip(*(s for _, s in inner), strict=True),
    )
    places = [(starts[0] // word, starts[1] // word)]
    for size, (a, b) in outer:
        places = [(to + i * a, out_of + i * b) for to, out_of in places for i in range(size)]
    dst._writable()
    kernel, event = copy_kernel(queue, word), None
    for to, out_of in places:
        arguments = (dst, to, to_strides, src, out_of, from_strides, shape)
        event = kernel(queue, math.prod(shape), *arguments, wait_for=event or wait_for)
    assert event is not None
    return event


def copy_kernel(queue: Sink, word: int) -> Kernel:
    from .._kernels.program import Program  # which imports this module, through Array

    kernels = queue._context._aids
    if (key := ("copy", word)) not in kernels:
        # On a twin, so that the context does not hold what holds it.
        program = Program(queue._context._twin(queue._live().parent), SOURCE)
        with program.build(defines={"WORD": WORDS[word]}):
            kernels[key] = program["copy"]
    kernel: Kernel = kernels[key]
    return kernel
