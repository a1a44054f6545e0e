"""Turns the arguments of clobj.numpy's functions into what the engines take, and results back."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .._arrays.array import Array
from .._arrays.data import ArrayData
from .._arrays.fusing import refuse_while_fusing
from .._arrays.layout import Sizes
from .._base.checks import kind_of
from .._base.host import HostArray, converted, convertible, in_range, plain_dtype
from .._base.wrapper import Wrapper, peek, unwrap
from .._compute import arrays
from .._compute.device import device_of
from .._compute.dtypes import DType
from .._compute.elementwise import evaluate
from .._compute.expression import Node, Value, cast, shape_of
from .._devices.device import Device
from .._queues.default import queue_for
from .._queues.queue import Queue
from ._ndarray import ndarray, wrap
from ._nesting import arrays_in, joined
from ._traced import Traced, cannot_fuse

ArrayLike: TypeAlias = Any  # an array on a device or on the host, nested lists, or a number
DeviceLike: TypeAlias = Queue | Device | str | None
Axes: TypeAlias = int | Sequence[int] | None
Number: TypeAlias = int | float | complex  # Python's own, which takes the dtype of an array


class Operands(NamedTuple):
    """The arguments of one call. Each is on a device, or is passed by value."""

    queue: Queue
    items: list[Value | Number]
    is_traced: bool  # whether the call is part of a fused function

    def result(self, name: str, value: Value, out: Any = None) -> ndarray:
        """Work out `value`. In a fused function it stays an expression."""
        if out is None and self.is_traced:
            if not isinstance(value, Node):
                value = Node("x", value.dtype, value)  # a new array, as outside the function
            return Traced(self.queue, value)  # type: ignore[return-value]
        if out is None:
            return wrap(evaluate(self.queue, name, value))
        if isinstance(out, Traced) and isinstance(unwrap(out), Node):
            check_out(name, out, value.dtype, np.broadcast_shapes(out.shape, shape_of(value)))
            out.become(Node("x", out.dtype, cast(value, out.dtype), unwrap(out)))
        else:
            check_out(name, out, value.dtype)
            evaluate(self.queue, name, value, unwrap(out))
        return out  # type: ignore[no-any-return]


def operands(*objects: ArrayLike, out: Any = None) -> Operands:
    """The call runs on the queue of `out`, or else on that of its first array."""
    queue = queue_of(out, *objects)
    items = [operand(each, queue) for each in objects]
    is_traced = isinstance(out, Traced) or any(isinstance(each, Traced) for each in objects)
    return Operands(queue, items, is_traced)


def queue_of(*objects: object) -> Queue:
    for each in objects:
        if isinstance(each, Traced):
            return each.device
    found = arrays.common_queue(peek(each) for each in objects if isinstance(each, Array))
    found = found or arrays.common_queue(peek(x) for each in objects for x in arrays_in(each))
    return found or queue_for(None)


def operand(value: ArrayLike, queue: Queue) -> Value | Number:
    if isinstance(value, Array | Traced):
        return unwrap(value)
    if isinstance(value, np.generic):
        return value if value.dtype.isbuiltin == 1 else data_of(value, queue)
    if isinstance(value, bool):
        return np.bool_(value)
    for kind in (int, float, complex):
        if isinstance(value, kind):
            return kind(value)  # type: ignore[arg-type]
    if isinstance(value, np.ndarray) and not value.ndim:
        return operand(on_host(value, None, queue)[()], queue)
    return data_of(value, queue)


def data_of(value: ArrayLike, queue: Queue | None = None) -> ArrayData:
    """For a function that cannot be fused. What is on the host is uploaded to `queue`."""
    if isinstance(array := joined(value), Array):
        return unwrap(array)
    if isinstance(value, Traced):
        raise cannot_fuse("this function")
    queue = queue or queue_for(None)
    return arrays.upload(queue, on_host(value, None, queue))


def array_on(queue: Queue, value: ArrayLike) -> ndarray:
    """As `data_of`, so an array of another queue stays there."""
    return wrap(data_of(value, queue))


def on_host(value: ArrayLike, dtype: DType | None, queue: Queue) -> HostArray:
    """Host data as a NumPy array. Python's floats get the device's default precision."""
    if isinstance(value, Wrapper):
        raise TypeError(f"expected an array or a number, not {kind_of(value)}")
    host = np.asarray(in_range(convertible(value), dtype), dtype)
    plain_dtype(host.dtype)
    if dtype is None and not hasattr(value, "dtype"):
        return np.asarray(host, device_of(queue).default(host.dtype))
    return host


def as_dtype(item: Value | Number, dtype: DType) -> Value:
    """A Python integer that `dtype` cannot hold is an OverflowError, as in NumPy."""
    if isinstance(item, np.generic):
        return item if item.dtype == dtype else item.astype(dtype)
    if isinstance(item, int | float | complex):
        return converted(item, dtype)[()]  # type: ignore[return-value]
    return cast(item, dtype)


def is_number(item: object) -> bool:
    return type(item) in (int, float, complex)


def promoted(items: Sequence[Value | Number], queue: Queue) -> DType:
    """NumPy 2's result type: a Python number changes it only if it is of a higher kind."""
    strong = [item.dtype for item in items if not is_number(item)]  # type: ignore[union-attr]
    dtype = np.result_type(*strong) if strong else np.dtype(bool)
    for item in filter(is_number, items):
        dtype = np.add.resolve_dtypes((dtype, type(item), None))[-1]
    return dtype if dtype in strong else device_of(queue).default(dtype)


def common_dtype(queue: Queue, dtypes: Sequence[DType]) -> DType:
    """The one that arrays of these are joined in."""
    dtype = np.result_type(*dict.fromkeys(dtypes))
    return dtype if dtype in dtypes else device_of(queue).default(dtype)


def strong(item: Value | Number, queue: Queue) -> Value:
    """A Python number with the dtype that it has as an array."""
    if is_number(item):
        return on_host(item, None, queue)[()]  # type: ignore[return-value]
    return item  # type: ignore[return-value]


def check_out(name: str, out: Any, dtype: DType, shape: Sizes | None = None) -> None:
    if not (isinstance(out, Traced) and isinstance(unwrap(out), Node)):
        refuse_while_fusing()
        if not isinstance(out, Array):
            raise TypeError(
                f"out must be an array on a device, not {kind_of(out)}; to fill a NumPy array,"
                " use the result's .numpy(out)"
            )
    if not np.can_cast(dtype, out.dtype, "same_kind"):
        raise TypeError(
            f"Cannot cast the output of {name} from {dtype} to {out.dtype} with casting rule"
            " 'same_kind'"
        )
    if shape is not None and out.shape != shape:
        raise ValueError(f"the output of {name} has the shape {shape}, but out has {out.shape}")


def delivered(name: str, data: ArrayData, out: Any) -> ndarray:
    """A finished result as the user gets it: in `out`, if there is one."""
    if out is None:
        return wrap(data)
    check_out(name, out, data.dtype, data.layout.shape)
    target = unwrap(out)
    arrays.check_writable(target)
    if target.dtype == data.dtype:
        arrays.copy_into(target, data)
    else:
        evaluate(target.own_queue(), "astype", data, target)
    return out  # type: ignore[no-any-return]


def one_axis(axis: int, ndim: int) -> int:
    number = operator.index(axis)
    if not -ndim <= number < ndim:
        raise np.exceptions.AxisError(number, ndim)
    return number % ndim


def some_axes(axes: Axes, ndim: int) -> Sizes:
    """In the order given. None stands for all."""
    if axes is None:
        return tuple(range(ndim))
    found = tuple(one_axis(axis, ndim) for axis in (axes if isinstance(axes, Sequence) else [axes]))
    if len(set(found)) < len(found):
        raise ValueError(f"an axis is repeated in {axes}")
    return found
