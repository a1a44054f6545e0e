"""Makes the arrays that the engines write, and gets those that they read onto one queue."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

import numpy as np

from .._arrays import strided
from .._arrays.array import Array
from .._arrays.data import ArrayData
from .._arrays.layout import Sizes
from .._arrays.ordering import copy_in_order, events_before, snapshot, write_in_order
from .._base.host import HostArray, plain_dtype
from .._base.resource import address_of
from .._base.wrapper import unwrap, wrapped
from .._memory.data import WHOLE
from .._queues.queue import Queue
from .dtypes import DType
from .recorder import current_recorder

SMALL_UPLOAD = 2**20


def new(queue: Queue, shape: Sizes, dtype: DType) -> ArrayData:
    """In C order, and not initialised. Its first use must be a write on `queue`."""
    data = ArrayData.new(queue, shape, dtype)
    if recorder := current_recorder():
        recorder.note_allocation(data.memory_object())
    return data


def upload(queue: Queue, host: HostArray) -> ArrayData:
    """It never waits for the queue's earlier commands, and `host` may change once it returns."""
    data = new(queue, host.shape, plain_dtype(host.dtype))
    if host.nbytes > SMALL_UPLOAD and unwrap(queue).backlog.drain():
        queue.write(data.public_buffer(), host)
    else:
        own = np.array(host, data.dtype, order="C")
        write_in_order(data, (), lambda on, _, after: data.write(on, own, WHOLE, after), True)
    return data


def as_array(data: ArrayData) -> Array:
    """For the call cache and the accelerator, which take only public objects."""
    return wrapped(Array, data)


def download(data: ArrayData) -> HostArray:
    """This waits."""
    host, queue = np.empty(data.layout.shape, data.dtype), data.own_queue()
    queue.read(as_array(data), host, wait_for=events_before(data, queue, None))
    return host


def common_queue(arrays: Iterable[ArrayData]) -> Queue | None:
    """That of the first. But an unpickled array goes to the queue of the others."""
    found = None
    for data in arrays:
        if data.choice is None or data.choice.is_made:
            return data.own_queue()
        found = found or data.own_queue()
    return found


def check_context(data: ArrayData, queue: Queue) -> None:
    if data.context.address != unwrap(queue).context.address:
        raise ValueError(
            "the arrays belong to different contexts; move one with x.to_device(y.device)"
        )


def on_queue(data: ArrayData, queue: Queue) -> ArrayData:
    """`data`, or a copy of what it holds now, for commands on `queue` to read."""
    buffer = data.memory_object()
    if data.queue is queue and data.choice is None and not (buffer.whole or buffer).mapped:
        return data
    submitter = unwrap(queue)
    check_context(data, queue)
    data.used_on(submitter)
    data.refuse_if_mapped()
    if address_of(data.own_queue()) == address_of(queue):
        return data
    copy, copied = snapshot(data)
    submitter.barrier([copied])
    copy.queue = queue
    return copy


def is_aligned(data: ArrayData) -> bool:
    """Whether a kernel can reach it by elements. A field of a packed struct is not."""
    layout = data.layout
    numbers = (layout.offset, data.memory_object().host_address, *layout.strides)
    return not math.gcd(*numbers) % layout.itemsize


def copied(data: ArrayData) -> ArrayData:
    """In C order."""
    return snapshot(data)[0]


def contiguous(data: ArrayData) -> ArrayData:
    """In C order and aligned: a copy only if need be."""
    return data if data.is_dense and is_aligned(data) else copied(data)


def readable(data: ArrayData, queue: Queue) -> ArrayData:
    """What a kernel on `queue` can read in its place."""
    data = on_queue(data, queue)
    return data if is_aligned(data) else copied(data)


def overlap(one: ArrayData, other: ArrayData) -> bool:
    return strided.overlap(one.memory_object(), one.layout, other.memory_object(), other.layout)


def check_writable(data: ArrayData) -> None:
    data.check_writable()
    data.memory_object().refuse_if_read_only()
    data.refuse_if_mapped()


def copy_into(target: ArrayData, source: ArrayData) -> None:
    """The source is broadcast, and has the target's dtype. They may overlap."""
    copy_in_order(target, on_queue(source, target.own_queue()))


def as_words(arrays: Sequence[ArrayData]) -> list[ArrayData]:
    """Arrays of any one dtype as unsigned integers, with a last axis for those of an element."""
    itemsize = arrays[0].layout.itemsize
    word = math.gcd(8, itemsize)
    for data in arrays:
        word = math.gcd(word, data.layout.offset, data.memory_object().host_address)
        word = math.gcd(word, *data.layout.strides)
    dtype = np.dtype(f"u{word}")
    return [data.view(data.layout.field(0, (itemsize // word,), word), dtype) for data in arrays]
