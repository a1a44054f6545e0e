"""New arrays."""

from __future__ import annotations

from .._arrays.array import Array
from .._base.dtypes import DTypeLike
from .._base.host import plain_dtype
from .._base.resource import address_of
from .._base.wrapper import unwrap
from .._compute import arrays
from .._compute.elementwise import evaluate
from .._queues.default import queue_for
from ._ndarray import cast_or_warn, ndarray, wrap
from ._operands import ArrayLike, DeviceLike, data_of, on_host


def asarray(
    obj: ArrayLike,
    /,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike = None,
    copy: bool | None = None,
) -> ndarray:
    """`obj` as an array on a device. One that is there already is not copied unless need be."""
    wanted = None if dtype is None else plain_dtype(dtype)
    if not isinstance(obj, Array):
        if copy is False:
            raise ValueError("host data has to be copied to the device, so copy cannot be False")
        queue = queue_for(device)
        return wrap(arrays.upload(queue, on_host(obj, wanted, queue)))
    data = data_of(obj)
    queue = obj.queue if device is None else queue_for(device)
    moves = address_of(queue) != address_of(obj.queue)
    wanted = data.dtype if wanted is None else wanted
    if not (moves or wanted != data.dtype or copy):
        return obj if isinstance(obj, ndarray) else wrap(data.view(data.layout))
    if copy is False:
        raise ValueError("another dtype or device needs a copy, so copy cannot be False")
    if unwrap(queue).context.address != data.context.address:
        return asarray(obj.numpy(), wanted, device=queue)
    if wanted != data.dtype:
        return wrap(evaluate(queue, "astype", cast_or_warn(data, wanted)))
    return wrap(arrays.on_queue(data, queue) if moves else arrays.copied(data))
