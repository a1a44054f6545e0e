"""The engine that fills arrays with random numbers. clobj/numpy/random.py describes the stream."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from .._arrays.data import ArrayData
from .._arrays.layout import Sizes
from .._compiler.source import Source
from .._queues.queue import Queue
from . import arrays
from .device import device_of, divided_up, remembered
from .dtypes import DType, c_type
from .elementwise import evaluate_all
from .expression import Indices, Node, Value
from .kernel import ComputeKernel
from .library import loop_source

Distribution = Literal["uniform", "normal", "exponential", "integers"]

BLOCK_BYTES = 16
# On a CPU, the blocks that fill a vector, and those of one work-item.
CPU_BLOCKS, CPU_RUN = 16, 4096
GPU_RUN = 16  # which spreads the cost of Philox's keys


class Call(NamedTuple):
    """All that the random bits of one array depend on. Each has 64 bits."""

    key: int
    number: int


def word_bits(dtype: DType) -> int:
    """How many random bits an element takes."""
    return 64 if dtype.itemsize == 8 else 32


def philox_sources(dtype: DType, blocks: int, **macros: object) -> tuple[Source, ...]:
    macros |= {"WORD_BITS": word_bits(dtype), "BLOCKS": blocks}
    lines = [f"#define {name} {value}" for name, value in macros.items()]
    return Source("<settings>", "\n".join(lines)), loop_source("philox")


def build(queue: Queue, distribution: Distribution, dtype: DType) -> ComputeKernel:
    name = f"xp_random_{distribution}"
    blocks, run = (CPU_BLOCKS, CPU_RUN) if device_of(queue).is_cpu else (1, GPU_RUN)
    macros = {distribution.upper(): 1, "KERNEL_NAME": name, "T": c_type(dtype), "RUN": run}
    sources = [*philox_sources(dtype, blocks, **macros), loop_source("random")]
    return ComputeKernel(queue, sources, name, "wvvvvvvv")


def can_fill(data: ArrayData, queue: Queue) -> bool:
    """Whether `fill` can write straight into it."""
    places = (data.layout.offset, data.memory_object().host_address)
    is_aligned = not any(place % BLOCK_BYTES for place in places)
    return data.is_dense and is_aligned and data.own_queue() is queue


def fill(
    out: ArrayData, call: Call, distribution: Distribution, parameters: Sequence[Any]
) -> ArrayData:
    """`parameters` are the three NumPy scalars that random.cl names."""
    queue, layout = out.own_queue(), out.layout
    if not layout.size:
        return out
    device = device_of(queue)
    dtype = np.dtype(f"u{layout.itemsize}") if distribution == "integers" else out.dtype
    key = ("random", distribution, dtype)
    kernel = remembered(device.kernels, key, lambda: build(queue, distribution, dtype))
    blocks = divided_up(layout.size * word_bits(dtype), 8 * BLOCK_BYTES)
    group_size = 1 if device.is_cpu else kernel.largest_group
    groups = divided_up(blocks, CPU_RUN if device.is_cpu else group_size * GPU_RUN)
    numbers = (layout.offset // layout.itemsize, layout.size, *call)
    packed = [*(struct.pack("Q", each) for each in numbers), *(x.tobytes() for x in parameters)]
    kernel.launch(queue, groups, group_size, [out.memory_object(), *packed])
    return out


def integers(
    queue: Queue, call: Call, shape: Sizes, dtype: DType, low: int, last: int
) -> ArrayData:
    """From `low` up to and with `last`, which `dtype` can hold."""
    bits, count = word_bits(dtype), last - low + 1
    words = np.array([each % 2**bits for each in (low, count, 2**bits % count)], f"u{bits // 8}")
    return fill(arrays.new(queue, shape, dtype), call, "integers", [*words])


def integers_between(queue: Queue, call: Call, shape: Sizes, low: Value, last: Value) -> ArrayData:
    """As `integers`, with bounds of one dtype that are broadcast to `shape`."""
    operands = (low, last, *map(np.uint64, call), Indices.flat(shape))
    value = Node("(T)integer_between(x, y, z, w, x4)", low.dtype, *operands)
    return evaluate_all(queue, "random_integers", [value], [None], philox_sources(low.dtype, 1))[0]
