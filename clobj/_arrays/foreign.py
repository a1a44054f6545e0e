"""Arrays on memory that another library uses too."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._base.checks import counts, integer
from .._base.host import plain_dtype
from .._base.wrapper import unwrap
from .._commands.ownership import check_acquired
from .._memory.buffer import Buffer
from .._queues.device_commands import buffer_for
from .._queues.queue import Queue
from .._tracking.event import Event
from .data import ArrayData
from .layout import Layout


def give_out(data: ArrayData) -> Buffer:
    """Its buffer, which never goes back to the pool: clobj cannot see when others are done."""
    data.refuse_if_mapped()
    check_acquired(unwrap(data.own_queue()), [data.memory_object()])
    data.memory_object().share()
    return data.public_buffer()


def pending_work(data: ArrayData) -> Event:
    """An event that follows all the commands of its queue, and that any queue may wait for."""
    queue = data.own_queue()
    unwrap(queue).backlog.raise_failure()  # of which the other library would never hear
    event = queue.barrier()
    unwrap(event).flush()
    return event


def described_view(
    queue: Queue,
    buffer: Buffer,
    shape: Sequence[int],
    strides: Sequence[int],
    offset: int,
    dtype: np.dtype[Any],
) -> ArrayData:
    """A view as another library describes it, in bytes. None of that is trusted."""
    if dtype != plain_dtype(dtype) or dtype.shape:
        raise TypeError(f"the dtype must be a single item in native byte order, not {dtype}")
    sizes, steps = counts("shape", shape), tuple(integer("a stride", step) for step in strides)
    if len(steps) != len(sizes):
        raise ValueError(f"the strides {steps} do not suit the shape {sizes}")
    layout = Layout(sizes, steps, integer("offset", offset), dtype.itemsize)
    (low, high), nbytes = layout.extent(), buffer_for(unwrap(queue), "the array", buffer).nbytes
    if low < 0 or high > nbytes:
        raise ValueError(f"the array lies in bytes {low} to {high}, but its buffer has {nbytes}")
    data = ArrayData(queue, buffer, layout, dtype, layout.is_dense)
    data.is_broadcast = may_repeat(layout)
    return data


def may_repeat(layout: Layout) -> bool:
    """Whether two elements may share a byte, so that writing them would be a race."""
    span = layout.itemsize
    for stride, length in sorted(zip(map(abs, layout.strides), layout.shape, strict=True)):
        if length > 1 and stride < span:
            return bool(layout.size)
        span += stride * (length - 1)
    return False
