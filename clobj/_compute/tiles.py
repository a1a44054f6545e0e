"""The shapes of the matrix product's tiles, and the kernel for each."""

from __future__ import annotations

from typing import NamedTuple

from .._base.wrapper import unwrap
from .._compiler.source import Source
from .._queues.queue import Queue
from .device import device_of, divided_up, remembered
from .dtypes import DType, c_type
from .kernel import ComputeKernel
from .library import loop_source
from .loop import preamble

BATCH_AXES = 8  # that a kernel has room for, besides the outermost


class Tile(NamedTuple):
    """The part of a result that one work-group computes."""

    rows: int
    columns: int
    depth: int  # how much of the inner axis it takes in at a time
    block_rows: int  # of the totals that a work-item has in registers
    block_columns: int

    def count_in(self, rows: int, columns: int) -> int:
        return divided_up(rows, self.rows) * divided_up(columns, self.columns)

    def area_over(self, rows: int, columns: int) -> int:
        return self.count_in(rows, columns) * self.rows * self.columns

    @property
    def items_on_a_gpu(self) -> int:
        return self.rows // self.block_rows * (self.columns // self.block_columns)

    def local_bytes(self, itemsize: int) -> int:
        """Two padded panels of each operand."""
        return 2 * self.depth * ((self.rows + self.columns) * itemsize + 2 * GPU_VECTOR_BYTES)


# For a GPU, by the size of an element. The totals of a large one fill 128 registers.
LARGE = {4: Tile(128, 128, 16, 8, 16), 8: Tile(64, 128, 8, 8, 8), 16: Tile(64, 64, 8, 4, 8)}
SMALL = {4: Tile(32, 32, 16, 4, 4), 8: Tile(32, 32, 8, 4, 4), 16: Tile(32, 32, 8, 4, 4)}
# Below this many elements, even a small tile would be nearly empty.
SMALLEST_ON_A_GPU = 65
CPU_VECTOR_BYTES, GPU_VECTOR_BYTES = 64, 16


def cpu_tile(queue: Queue, itemsize: int) -> Tile:
    """A block fills twelve vector registers, and a tile with its panels 160 KiB of cache."""
    vectors = 2 if queue.device.native_vector_width_float >= 16 else 1
    return Tile(192, 512 // itemsize, 128, 6, vectors * CPU_VECTOR_BYTES // itemsize)


def gpu_tiles(queue: Queue, itemsize: int, count: int, shape: tuple[int, int, int]) -> list[Tile]:
    """Those that fit the device and suit `count` products of this shape, the best first."""
    device, (rows, columns, length) = device_of(queue), shape
    if rows * columns < SMALLEST_ON_A_GPU:
        return []
    large, small = LARGE[itemsize], SMALL[itemsize]
    if large.local_bytes(itemsize) > device.local_bytes:
        large = large._replace(depth=8)
    groups = count * large.count_in(rows, columns) * divided_up(length, 256)
    is_large = (
        2 * groups >= device.compute_units
        and large.area_over(rows, columns) <= 2 * small.area_over(rows, columns)
        and not unwrap(queue).context.quirks.cuts_loops_short
    )
    return [
        tile
        for tile in ([large, small] if is_large else [small])
        if tile.local_bytes(itemsize) <= device.local_bytes
        and tile.items_on_a_gpu <= device.largest_group
    ]


def kernel_for(queue: Queue, dtype: DType, tile: Tile, is_long: bool) -> ComputeKernel:
    device = device_of(queue)
    # Unsigned arithmetic wraps around, and gives signed integers their bits too.
    element = "u" * (dtype.kind == "i") + c_type(dtype)
    parts = 2 if dtype.kind == "c" else 1
    vector_bytes = CPU_VECTOR_BYTES if device.is_cpu else GPU_VECTOR_BYTES

    def build() -> ComputeKernel:
        macros = {
            **{name.upper(): value for name, value in zip(tile._fields, tile, strict=True)},
            "T": element,
            "R": element.removesuffix("2"),
            "PARTS": parts,
            "IS_INTEGER": dtype.kind in "iu",
            "WIDTH": parts * vector_bytes // dtype.itemsize,
            "OPERANDS": 2,
            "AXES": BATCH_AXES,
            "INDEX_IS_LONG": is_long,
            "PLAN_IS_IN_MEMORY": False,
        }
        files = ("walk", "matmul", "matmul_cpu" if device.is_cpu else "matmul_gpu")
        sources = [Source("<generated>", preamble(device, macros)), *map(loop_source, files)]
        return ComputeKernel(queue, sources, "xp_matmul", "vrrw")

    return remembered(device.kernels, ("matmul", element, tile, is_long), build)
