"""NumPy arrays in memory that a device can reach directly."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

import clraw as cl

from .._base import host as _host
from .._base.checks import Shape, counts, instance
from .._base.dtypes import DTypeLike
from .._base.host import HostArray
from .buffer import Buffer

if TYPE_CHECKING:
    from .._queues.queue import Queue


def pinned_empty(queue: Queue, shape: Shape, dtype: DTypeLike) -> HostArray:
    """A NumPy array, not initialised, that goes to and from `queue`'s device at the bus's speed.

    Pinning is slow and takes memory from the system, so keep such an array and use it again.
    """
    from .._queues.queue import Queue  # which imports this module

    aside, sizes = instance("queue", queue, Queue)._aside(), counts("shape", shape)
    item = _host.plain_dtype(dtype)
    flags = cl.CL_MEM_READ_WRITE | cl.CL_MEM_ALLOC_HOST_PTR
    buffer = Buffer(aside.context, math.prod(sizes) * item.itemsize, flags)
    # It stays mapped, and so pinned, until the last view of it dies.
    return np.ndarray(sizes, item, aside.map(buffer).array)
