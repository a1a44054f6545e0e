"""The engine for Fourier transforms along one axis.

A length with no prime factor above 7 takes one or a few passes of loops/fourier.cl. Any other is
a convolution of such a length, by Bluestein's method. Padding, real numbers, Hermitian halves and
conjugates are all dealt with as the first pass loads and the last one stores.
"""

import math
import struct
from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np

from .._arrays.data import ArrayData
from .._arrays.layout import Layout, Sizes
from .._compiler.source import Source
from .._queues.queue import Queue
from . import arrays
from .device import (
    ComputeDevice,
    device_of,
    divided_up,
    power_of_two_above,
    power_of_two_below,
    remembered,
)
from .dtypes import COMPLEX64, COMPLEX128, DType, c_type, real_dtype
from .fourier_tables import (
    Tables,
    is_smooth,
    kept,
    pass_lengths,
    radices_of,
    smooth_above,
    stage_tables,
)
from .kernel import ComputeKernel
from .library import loop_source
from .walk import LARGEST_INT_INDEX, Walk, needs_long_indices

# Which side of a transform, if either, is the first half of a Hermitian row. The other is real.
Half = Literal["source", "target"] | None

CPU_LANES = 8
CPU_TILE, GPU_TILE = 1024, 4096  # the most entries
CHIRPS_OF_A_CPU_ITEM = 4096
SECTOR_BYTES = 32  # a GPU moves no less than this to or from memory
INNER_AXES = 3  # of a walk over columns: with its outermost, two for rows and two within a row


class End(NamedTuple):
    """How a transform reads its source, or writes its target, as in loops/fourier_ends.cl."""

    period: int = 0
    conjugates_before: bool = False
    has_factors: bool = False
    conjugates_after: bool = False


class Pass(NamedTuple):
    kernel: ComputeKernel
    groups: int
    group_size: int
    length: int
    plan: bytes
    step: bytes


def transform(
    queue: Queue, data: ArrayData, axis: int, n: int, is_inverse: bool, half: Half, scale: float
) -> ArrayData:
    """A new array. The rows of `data`, real or complex, are cut or padded to suit `n` points."""
    dtype = COMPLEX64 if real_dtype(data.dtype).itemsize == 4 else COMPLEX128
    shape = with_length(data.layout.shape, axis, n // 2 + 1 if half == "target" else n)
    result = arrays.new(queue, shape, real_dtype(dtype) if half == "source" else dtype)
    if 0 in shape:
        return result
    used = slice(n // 2 + 1 if half == "source" else n)
    data = arrays.readable(data.view(data.layout.indexed((*[slice(None)] * axis, used))), queue)
    if len(axes_of_rows(data.layout, result.layout, axis)) > 2:
        data = arrays.copied(data)

    # The inverse is the conjugate of the transform of the conjugate.
    first = End(n if half == "source" else 0, conjugates_before=is_inverse)
    last = End(n if half == "target" else 0, conjugates_after=is_inverse)
    if is_smooth(n):
        run_passes(queue, dtype, axis, n, (data, first, None), (result, last, None), scale)
        return result

    size = smooth_above(2 * n - 1)
    chirp, response = kept(queue, ("chirp", n, dtype), lambda: chirps(queue, n, size, dtype))
    spectrum = arrays.new(queue, with_length(shape, axis, size), dtype)
    first = first._replace(has_factors=True)
    filtered = End(has_factors=True, conjugates_after=True)
    run_passes(queue, dtype, axis, size, (data, first, chirp), (spectrum, filtered, response), 1)
    last = last._replace(conjugates_before=True, has_factors=True)
    run_passes(queue, dtype, axis, size, (spectrum, End(), None), (result, last, chirp), scale)
    return result


def chirps(queue: Queue, n: int, size: int, dtype: DType) -> Tables:
    """Bluestein's chirp, and the spectrum of its conjugate, divided by `size`."""
    device = device_of(queue)
    kernel = remembered(
        device.kernels,
        ("chirp", dtype),
        lambda: ComputeKernel(
            queue, sources(dtype, True, 1, {}, "roots", "chirp"), "chirp", "wwvvvv"
        ),
    )
    chirp, wrapped, response = (arrays.new(queue, (each,), dtype) for each in (n, size, size))
    group_size, run = (1, CHIRPS_OF_A_CPU_ITEM) if device.is_cpu else (kernel.largest_group, 1)
    numbers = [*(struct.pack("q", each) for each in (n, size, run)), real(math.pi / (4 * n), dtype)]
    memory = [chirp.memory_object(), wrapped.memory_object()]
    kernel.launch(queue, divided_up(size, group_size * run), group_size, [*memory, *numbers])
    source = (wrapped, End(conjugates_before=True), None)
    run_passes(queue, dtype, 0, size, source, (response, End(), None), 1 / size)
    return chirp, response


def run_passes(
    queue: Queue,
    dtype: DType,
    axis: int,
    n: int,
    source: tuple[ArrayData, End, ArrayData | None],
    target: tuple[ArrayData, End, ArrayData | None],
    scale: float,
) -> None:
    """A forward transform of a smooth length. Each end comes with any factors that it has."""
    (data, first, first_factors), (result, last, last_factors) = source, target
    key = (dtype, axis, n, (data.layout, first), (result.layout, last))
    passes = remembered(device_of(queue).plans, ("Fourier", key), lambda: plan(queue, *key))
    shape = with_length(result.layout.shape, axis, n)
    for each in passes:
        is_last = each is passes[-1]
        written = result if is_last else arrays.new(queue, shape, dtype)
        places, twiddles = stage_tables(queue, each.length, dtype)
        factors = (twiddles if own is None else own for own in (first_factors, last_factors))
        memory = (own.memory_object() for own in (data, written, *factors, places, twiddles))
        arguments = [each.plan, each.step, real(scale if is_last else 1, dtype), *memory]
        each.kernel.launch(queue, each.groups, each.group_size, arguments)  # type: ignore[arg-type]
        data = written


def plan(
    queue: Queue,
    dtype: DType,
    axis: int,
    n: int,
    source: tuple[Layout, End],
    target: tuple[Layout, End],
) -> list[Pass]:
    device = device_of(queue)
    between = Layout.dense(with_length(target[0].shape, axis, n), dtype.itemsize)
    layouts = (source[0], target[0], between)
    is_long = 4 * n > LARGEST_INT_INDEX or needs_long_indices(between.shape, layouts)
    kernel = remembered(
        device.kernels, ("Fourier", dtype, is_long), lambda: build(queue, dtype, is_long)
    )
    longest = tile_entries(device, dtype)
    is_along = all(abs(each.strides[axis]) <= SECTOR_BYTES // 2 for each in layouts)
    if not device.is_cpu and not (is_along and n <= longest):
        longest //= SECTOR_BYTES // dtype.itemsize  # so that neighbouring columns fill a sector
    lengths = pass_lengths(n, max(longest, 7))
    ends = [source, *[(between, End())] * (len(lengths) - 1), target]
    return [
        plan_pass(device, kernel, is_long, dtype, axis, lengths, index, ends[index : index + 2])
        for index in range(len(lengths))
    ]


def plan_pass(
    device: ComputeDevice,
    kernel: ComputeKernel,
    is_long: bool,
    dtype: DType,
    axis: int,
    lengths: list[int],
    index: int,
    ends: list[tuple[Layout, End]],
) -> Pass:
    length, done, left = lengths[index], math.prod(lengths[:index]), math.prod(lengths[index + 1 :])
    layouts = [layout for layout, _ in ends]
    strides = [each.strides[axis] // each.itemsize for each in layouts]
    gaps = (done * left, done)

    def distances(steps: Sizes) -> tuple[float, float]:
        """In the source and in the target, between neighbours on an axis of the columns."""
        source, target, first, power = steps
        target += strides[1] * (first + power * done * (length - 1))
        return abs(source + strides[0] * first) or math.inf, abs(target) or math.inf

    axes = [(size, (*steps, 0, 0)) for size, steps in axes_of_rows(layouts[0], layouts[1], axis)]
    axes += [(left, (0, 0, done, 1)), (done, (0, 0, 1, 0))]
    axes = sorted(
        (own for own in axes if own[0] > 1), key=lambda own: distances(own[1]), reverse=True
    )
    columns = Walk(math.prod(size for size, _ in axes), axes or [(1, (0, 0, 0, 0))])

    lanes, group_size = (CPU_LANES, 1) if device.is_cpu else (1, kernel.largest_group)
    width = lanes * power_of_two_below(tile_entries(device, dtype) // length)
    width = min(width, power_of_two_above(columns.size))
    numbers = [*(each.offset // each.itemsize for each in layouts), 0, 0]
    numbers += columns.packed(INNER_AXES)
    across = distances(columns.axes[-1][1])
    for (layout, end), stride, gap, distance in zip(ends, strides, gaps, across, strict=True):
        is_along = abs(stride * gap) <= distance
        sharing = max(group_size // width, 1)
        if is_along:
            sector = min(SECTOR_BYTES // layout.itemsize, power_of_two_below(length), group_size)
            sharing = max(sharing, sector)
        numbers += [stride, layout.shape[axis], end.period, layout.itemsize < dtype.itemsize]
        numbers += [*end[1:], is_along, sharing.bit_length() - 1]
    order = length * left
    numbers += [length, width, len(radices_of(length)), *gaps, order if left > 1 else 0]
    packed = struct.pack(f"{len(numbers)}{'q' if is_long else 'i'}", *numbers)
    groups = divided_up(columns.size, width)
    return Pass(kernel, groups, group_size, length, packed, real(math.pi / (2 * order), dtype))


def axes_of_rows(source: Layout, target: Layout, axis: int) -> list[tuple[int, Sizes]]:
    """The other axes, merged: each one's length, and its stride in both."""
    others = [each for each in range(len(target.shape)) if each != axis]
    return Walk.over(target.shape, (source, target), others).axes


def tile_entries(device: ComputeDevice, dtype: DType) -> int:
    lanes, most = (CPU_LANES, CPU_TILE) if device.is_cpu else (1, GPU_TILE)
    # A driver with no more than the usual 32 KiB may count a kernel's use twice, as rusticl does.
    room = device.local_bytes if device.local_bytes > 2**15 else device.local_bytes // 2
    unpadded = min(room, 2**18 if device.is_cpu else 48 * 2**10) * 7 // 8
    return min(most, power_of_two_below(unpadded // (lanes * dtype.itemsize)))


def build(queue: Queue, dtype: DType, is_long: bool) -> ComputeKernel:
    device = device_of(queue)
    macros = {"FOR_CPU": int(device.is_cpu), "TILE": tile_entries(device, dtype)}
    macros |= {"OPERANDS": 4, "AXES": INNER_AXES}
    moves = "fourier_cpu" if device.is_cpu else "fourier_gpu"
    files = ("walk", "roots", "butterflies", "fourier_ends", moves, "fourier")
    code = sources(dtype, is_long, CPU_LANES if device.is_cpu else 1, macros, *files)
    return ComputeKernel(queue, code, "fourier_pass", "vvvrwrrrr")


def sources(
    dtype: DType, is_long: bool, lanes: int, macros: Mapping[str, int], *files: str
) -> list[Source]:
    part, index = c_type(real_dtype(dtype)), "long" if is_long else "int"
    reals, indices = (f"{each}{lanes if lanes > 1 else ''}" for each in (part, index))
    types = {"R": part, "T": c_type(dtype), "Index": index, "Reals": reals, "Indices": indices}
    types["Complexes"] = f"{part}{2 * lanes}"
    defined = {
        "INLINE": "static inline __attribute__((always_inline))",
        "IS_DOUBLE": int(dtype == COMPLEX128),
        "INDEX_IS_LONG": int(is_long),
        "LANES": lanes,
        "TO_REALS": f"convert_{reals}",
        "TO_INDICES": f"convert_{indices}",
        **macros,
    }
    lines = [f"#define {name} {value}" for name, value in defined.items()]
    lines += [f"typedef {meaning} {name};" for name, meaning in types.items()]
    return [Source("<definitions>", "\n".join(lines)), *map(loop_source, files)]


def real(number: float, dtype: DType) -> bytes:
    return np.array(number, real_dtype(dtype)).tobytes()


def with_length(shape: Sizes, axis: int, length: int) -> Sizes:
    return (*shape[:axis], length, *shape[axis + 1 :])
