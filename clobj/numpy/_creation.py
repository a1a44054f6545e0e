"""New arrays: from other data, or filled with one value."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._arrays import creation
from .._arrays.array import Array, assign
from .._arrays.data import ArrayData
from .._arrays.layout import Layout, Sizes
from .._base.checks import Shape, counts, one_of
from .._base.dtypes import DTypeLike
from .._base.host import convertible, plain_dtype
from .._base.resource import address_of
from .._base.wrapper import unwrap
from .._compute import arrays, elementwise
from .._compute.device import device_of
from .._compute.dtypes import C_TYPES, DType, c_type
from .._compute.elementwise import evaluate
from .._compute.expression import Indices, Node, Value, shape_of
from .._queues.default import queue_for
from .._queues.queue import Queue
from ._ndarray import cast_or_warn, ndarray, wrap
from ._nesting import arrays_in, holds_arrays
from ._operands import ArrayLike, DeviceLike, common_dtype, data_of, on_host, operands, queue_of
from ._traced import Traced, cannot_fuse

ORDERS = {letter: letter for letter in "CFAK"}


def dtype_for(queue: Queue, dtype: DTypeLike | None) -> DType:
    """One that the user has asked for. None, `float` and `complex` have the default precision."""
    device, wanted = device_of(queue), plain_dtype(dtype)
    if dtype is None or dtype is float or dtype is complex:
        return device.default(wanted)
    device.check([wanted])
    return wanted


def queue_beside(device: DeviceLike, *objects: object) -> Queue:
    """That of `device`, or else that of the call's arrays."""
    return queue_of(*objects) if device is None else queue_for(device)


def order_for(order: str | None, like: object = None) -> str | None:
    """As "C" or "F"; or None, if any layout will do."""
    letter = "K" if order is None else one_of("order", order, ORDERS)
    if letter != "A":
        return None if letter == "K" else letter
    if isinstance(like, Array):
        return "F" if is_in_order(unwrap(like), "F") and not unwrap(like).is_dense else None
    return "F" if isinstance(like, np.ndarray) and like.flags.fnc else None


def is_in_order(data: ArrayData, order: str | None) -> bool:
    return order is None or (data.layout.transposed() if order == "F" else data.layout).is_dense


def asarray(
    obj: ArrayLike,
    /,
    dtype: DTypeLike | None = None,
    order: str | None = None,
    *,
    device: DeviceLike = None,
    copy: bool | None = None,
) -> ndarray:
    """`obj` as an array on a device. One that is there already is not copied unless need be.

    A copy is in C order unless `order` asks for Fortran's; "K" does not keep the layout.
    """
    if type(obj) is ndarray and dtype is order is device is None and not copy:
        return obj
    queue, order = queue_beside(device, obj), order_for(order, obj)
    wanted = None if dtype is None else dtype_for(queue, dtype)
    if isinstance(obj, Traced):
        return as_traced(obj, queue, wanted, copy)
    if isinstance(obj, Array):
        return from_array(obj, queue, wanted, order, copy)
    if copy is False:
        raise ValueError("only an array on a device can do without a copy, so copy cannot be False")
    if holds_arrays(obj):
        return from_nested(obj, queue, wanted, order, may_move=device is not None)
    host = on_host(obj, wanted, queue)
    if order == "F":
        return wrap(arrays.upload(queue, host.T)).T
    return wrap(arrays.upload(queue, host))


def refuse_to_move(x: Traced, queue: Queue) -> None:
    if address_of(queue) != address_of(x.device):
        raise cannot_fuse("a move to another device")


def as_traced(x: Traced, queue: Queue, dtype: DType | None, copy: bool | None) -> ndarray:
    refuse_to_move(x, queue)
    if dtype is None or dtype == x.dtype:
        return operands(x).result("copy", unwrap(x)) if copy else x  # type: ignore[return-value]
    if copy is False:
        raise ValueError("another dtype needs a copy, so copy cannot be False")
    return operands(x).result("astype", cast_or_warn(unwrap(x), dtype))


def from_array(
    x: Array, queue: Queue, dtype: DType | None, order: str | None, copy: bool | None
) -> ndarray:
    data, moves = unwrap(x), address_of(queue) != address_of(x.queue)
    wanted = data.dtype if dtype is None else dtype
    if not (moves or copy) and wanted == data.dtype and is_in_order(data, order):
        return x if isinstance(x, ndarray) else wrap(data.view(data.layout))
    if copy is False:
        raise ValueError("another dtype, order or device needs a copy, so copy cannot be False")
    if unwrap(queue).context.address != data.context.address:
        return asarray(x.numpy(), dtype, order, device=queue)
    if order == "F":
        return from_array(x.T, queue, dtype, "C", True).T
    if wanted != data.dtype:
        return wrap(evaluate(queue, "astype", cast_or_warn(data, wanted)))
    if (moved := arrays.on_queue(data, queue)) is data:
        elementwise.copy(moved := arrays.new(queue, data.layout.shape, data.dtype), data)
    return wrap(moved)


def from_nested(
    items: Any, queue: Queue, dtype: DType | None, order: str | None, may_move: bool
) -> ndarray:
    """Lists with arrays of a device in them are put together there."""
    if not may_move:
        for each in arrays_in(items):
            arrays.check_context(unwrap(each), queue)
    parts = [asarray(item, dtype, device=queue) for item in items]
    if len(shapes := {part.shape for part in parts}) > 1:
        raise ValueError(f"a list's items must have one shape, not {sorted(shapes)}")
    dtype = common_dtype(queue, [part.dtype for part in parts])
    result = ndarray(queue, (len(parts), *parts[0].shape), dtype, order=order or "C")
    for place, part in enumerate(parts):
        store(result[place], part)
    return result


def store(target: Array, source: Array) -> None:
    """For a part of a new array, which even a fused function may write. It casts and broadcasts."""
    if source.dtype == target.dtype:
        arrays.copy_into(unwrap(target), unwrap(source))
    else:
        evaluate(target.queue, "astype", cast_or_warn(unwrap(source), target.dtype), unwrap(target))


def array(
    obj: ArrayLike,
    /,
    dtype: DTypeLike | None = None,
    *,
    copy: bool | None = True,
    order: str | None = "K",
    ndmin: int = 0,
    device: DeviceLike = None,
) -> ndarray:
    """As `asarray`, but by default a copy, and with at least `ndmin` dimensions."""
    result = asarray(obj, dtype, order, device=device, copy=copy)
    return result[(None,) * (ndmin - result.ndim)] if ndmin > result.ndim else result


def copy(x: ArrayLike, /, order: str | None = "K") -> ndarray:
    """A copy on the same queue, in C order unless `order` asks for Fortran's."""
    return asarray(x, order=order, copy=True)


def ascontiguousarray(
    x: ArrayLike, /, dtype: DTypeLike | None = None, *, device: DeviceLike = None
) -> ndarray:
    """`x` in C order, as a kernel takes it, with at least one dimension. It may be `x` itself."""
    return array(x, dtype, copy=None, order="C", ndmin=1, device=device)


def empty(
    shape: Shape, dtype: DTypeLike | None = None, order: str = "C", *, device: DeviceLike = None
) -> ndarray:
    """A new array whose elements are not initialised."""
    queue = queue_for(device)
    return ndarray(queue, shape, sized(dtype_for(queue, dtype)), order=order)


def zeros(
    shape: Shape, dtype: DTypeLike | None = None, order: str = "C", *, device: DeviceLike = None
) -> ndarray:
    """A new array of zeros."""
    queue = queue_for(device)
    return zeroed(queue, shape, sized(dtype_for(queue, dtype)), order)


def zeroed(queue: Queue, shape: Shape, dtype: DType, order: str) -> ndarray:
    if dtype in C_TYPES:
        return filled(queue, shape, np.zeros((), dtype), order)
    return wrap(unwrap(creation.zeros(queue, shape, dtype, order=order)))


def ones(
    shape: Shape, dtype: DTypeLike | None = None, order: str = "C", *, device: DeviceLike = None
) -> ndarray:
    """A new array of ones."""
    return full(shape, 1, float if dtype is None else dtype, order, device=device)


def full(
    shape: Shape,
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    order: str = "C",
    *,
    device: DeviceLike = None,
) -> ndarray:
    """A new array of `fill_value`, which is broadcast, and by default gives the dtype."""
    queue = queue_beside(device, fill_value)
    wanted = None if dtype is None else sized(dtype_for(queue, dtype))
    return filled(queue, shape, fill_value_on(queue, fill_value, wanted), order)


def filled(queue: Queue, shape: Shape, value: Any, order: str) -> ndarray:
    if isinstance(value, Traced):
        return filled_in_kernel(queue, counts("shape", shape), value)
    result = ndarray(queue, shape, value.dtype, order=order)
    is_one_element = isinstance(value, np.ndarray) and not value.ndim
    if (
        is_one_element
        and value.nbytes in (1, 2, 4, 8)
        and elementwise.needs_all_cores(unwrap(result))
    ):
        elementwise.fill(unwrap(result), value)
    else:
        assign(result, value, is_new=True)
    return result


def sized(dtype: DType) -> DType:
    """As in NumPy, text of no stated length gets one character."""
    return np.empty(0, dtype).dtype if dtype.kind in "SU" else dtype


def fill_value_on(queue: Queue, value: Any, dtype: DType | None) -> Any:
    """As an array, which stays on the host if it is one element from there."""
    if isinstance(value, Traced) or holds_arrays(value) or np.ndim(value):
        return asarray(value, dtype, device=queue)
    if dtype is None or type(value) is int:  # which must fit, though older NumPy wraps it around
        return on_host(value, dtype, queue)
    return np.full((), convertible(value), dtype)


def filled_in_kernel(queue: Queue, shape: Sizes, value: Any) -> ndarray:
    """For a fused function, in which it takes no memory."""
    item: Value = unwrap(value) if isinstance(value, Array | Traced) else value[()]
    c_type(item.dtype)  # which raises unless it is a number
    Layout.dense(shape_of(item), 1).broadcast(shape)  # which raises unless it fits
    return Traced(queue, Node("x", item.dtype, item, Indices.flat(shape)))  # type: ignore[return-value]


def like(
    x: ArrayLike, value: Any, dtype: DTypeLike | None, order: str, shape: Any, device: DeviceLike
) -> ndarray:
    """`value` is the fill value; or `empty` or `zeros`, for what those make."""
    queue = queue_beside(device, x)
    if not isinstance(x, Array | Traced):
        x = wrap(data_of(x)) if holds_arrays(x) else on_host(x, None, queue)
    shape = x.shape if shape is None else counts("shape", shape)
    wanted = plain_dtype(x.dtype) if dtype is None else sized(dtype_for(queue, dtype))
    order = order_for(order, x) or "C"
    if isinstance(x, Traced):
        refuse_to_move(x, queue)
        value = 0 if value is empty or value is zeros else value
        return filled_in_kernel(queue, shape, fill_value_on(queue, value, wanted))
    if value is empty:
        return ndarray(queue, shape, wanted, order=order)
    if value is zeros:
        return zeroed(queue, shape, wanted, order)
    return filled(queue, shape, fill_value_on(queue, value, wanted), order)


def empty_like(
    x: ArrayLike,
    /,
    dtype: DTypeLike | None = None,
    order: str = "K",
    *,
    shape: Shape | None = None,
    device: DeviceLike = None,
) -> ndarray:
    """As `empty`, with the shape, dtype and queue of `x` by default. "K" means C order."""
    return like(x, empty, dtype, order, shape, device)


def zeros_like(
    x: ArrayLike,
    /,
    dtype: DTypeLike | None = None,
    order: str = "K",
    *,
    shape: Shape | None = None,
    device: DeviceLike = None,
) -> ndarray:
    """As `zeros`, with the shape, dtype and queue of `x` by default. "K" means C order."""
    return like(x, zeros, dtype, order, shape, device)


def ones_like(
    x: ArrayLike,
    /,
    dtype: DTypeLike | None = None,
    order: str = "K",
    *,
    shape: Shape | None = None,
    device: DeviceLike = None,
) -> ndarray:
    """As `ones`, with the shape, dtype and queue of `x` by default. "K" means C order."""
    return like(x, 1, dtype, order, shape, device)


def full_like(
    x: ArrayLike,
    /,
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    order: str = "K",
    *,
    shape: Shape | None = None,
    device: DeviceLike = None,
) -> ndarray:
    """As `full`, with the shape, dtype and queue of `x` by default. "K" means C order."""
    return like(x, fill_value, dtype, order, shape, device)
