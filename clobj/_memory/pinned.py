"""NumPy arrays in memory that a device can reach directly."""

import math
from typing import Any

import numpy as np

import clraw as cl

from .._base.host import HostArray
from .._commands.submitter import Submitter
from .buffer_ref import BufferRef
from .data import WHOLE
from .mapping import MODES, Mapping


def pinned_array(queue: Submitter, shape: tuple[int, ...], dtype: np.dtype[Any]) -> HostArray:
    """It stays mapped, and so pinned, until the last view of it dies."""
    queue, nbytes = queue.private_queue(), math.prod(shape) * dtype.itemsize
    flags = cl.CL_MEM_READ_WRITE | cl.CL_MEM_ALLOC_HOST_PTR
    buffer = BufferRef.allocate(queue.context, queue.pool, nbytes, flags)
    region = buffer.map(queue, MODES["rw"], WHOLE, ())
    queue.wait(region.mapped)
    return np.ndarray(shape, dtype, Mapping(region, writable=True).array)
