"""Checks the parameters of each distribution, and draws from it.

Parameters are checked where they are, so only those on a device cause a wait. Single numbers go to
the kernel that draws, and arrays are applied afterwards, with the same rounding.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from .._arrays.data import ArrayData
from .._arrays.layout import Sizes
from .._base.checks import Shape, counts
from .._base.dtypes import DTypeLike
from .._base.host import convertible
from .._compute import arrays, random
from .._compute.dtypes import BOOL, FLOAT32, FLOAT64, INT64, DType
from .._compute.elementwise import evaluate
from .._compute.expression import Node, Value, broadcast_shapes
from .._queues.queue import Queue
from ._creation import dtype_for
from ._ndarray import ndarray, wrap
from ._nesting import holds_arrays
from ._operands import ArrayLike, check_out, data_of, delivered, operand
from ._seeds import Stream
from ._traced import Traced


def float_dtype(queue: Queue, dtype: DTypeLike | None) -> DType:
    found = dtype_for(queue, dtype)
    if found not in (FLOAT32, FLOAT64):
        raise TypeError(f"dtype must be float32 or float64, not {found}")
    return found


def where_it_is(value: ArrayLike, queue: Queue) -> Any:
    """As an array of ours that `queue` can read, or else as one of NumPy's."""
    if isinstance(value, Traced) or holds_arrays(value):
        return wrap(arrays.on_queue(data_of(value), queue))
    return np.asarray(convertible(value))


def real_parameter(name: str, value: ArrayLike, queue: Queue, dtype: DType) -> Any:
    found = where_it_is(value, queue)
    if found.dtype.kind == "O":  # such as a Fraction, or a long integer
        found = np.vectorize(float, [float])(found)
    if found.dtype.kind not in "biuf":
        raise TypeError(f"{name} must be real numbers, not {found.dtype}")
    return found.astype(dtype, copy=False)


def shape_for(size: Shape | None, *parameters: Any) -> Sizes:
    own = broadcast_shapes([each.shape for each in parameters])
    shape = own if size is None else counts("size", size)
    if broadcast_shapes([shape, own]) != shape:
        raise ValueError(f"parameters of the shape {own} cannot be broadcast to the size {shape}")
    return shape


def are_numbers(*parameters: Any) -> bool:
    return not any(isinstance(each, ndarray) or each.ndim for each in parameters)


def as_value(parameter: Any, queue: Queue) -> Value:
    return operand(parameter, queue)  # type: ignore[return-value]


def fill_standard(out: ArrayData, stream: Stream, name: random.Distribution) -> ArrayData:
    return random.fill(out, stream.next_call(), name, [*np.array([0, 1, 1], out.dtype)])


def standard(
    queue: Queue,
    stream: Stream,
    name: random.Distribution,
    size: Shape | None,
    dtype: DTypeLike | None,
    out: ndarray | None,
) -> ndarray:
    if out is None:
        data = arrays.new(queue, shape_for(size), float_dtype(queue, dtype))
        return wrap(fill_standard(data, stream, name))
    check_out(name, out, BOOL, None if size is None else shape_for(size))
    wanted, target = float_dtype(queue, out.dtype if dtype is None else dtype), data_of(out)
    if out.dtype != wanted:
        raise TypeError(f"out must have the dtype {wanted}, not {out.dtype}")
    arrays.check_writable(target)
    if random.can_fill(target, queue):
        fill_standard(target, stream, name)
        return out
    return delivered(name, fill_standard(arrays.new(queue, out.shape, wanted), stream, name), out)


def uniform(
    queue: Queue, stream: Stream, low: ArrayLike, high: ArrayLike, size: Shape | None, dtype: DType
) -> ndarray:
    with np.errstate(all="ignore"):
        low = real_parameter("low", low, queue, dtype)
        high = real_parameter("high", high, queue, dtype)
        shape, width = shape_for(size, low, high), high - low
        most = np.nextafter(high, low) if are_numbers(low, high) else None
    if not np.isfinite(width).all():
        raise OverflowError(f"high - low must be a finite {dtype}")
    if (width < 0).any():
        raise ValueError("high - low < 0")
    data = arrays.new(queue, shape, dtype)
    if most is not None:
        return wrap(random.fill(data, stream.next_call(), "uniform", [low, width, most]))
    bounds = as_value(low, queue), as_value(high, queue)
    value = Node("fmin(x + (y - x) * z, nextafter(y, x))", dtype, *bounds, data)
    return wrap(evaluate(queue, "uniform", value, fill_standard(data, stream, "uniform")))


def scaled(
    queue: Queue,
    stream: Stream,
    name: random.Distribution,
    loc: ArrayLike,
    scale: ArrayLike,
    size: Shape | None,
    dtype: DType,
) -> ndarray:
    loc = real_parameter("loc", loc, queue, dtype)
    scale = real_parameter("scale", scale, queue, dtype)
    shape = shape_for(size, loc, scale)
    if (scale < 0).any():
        raise ValueError("scale < 0")
    data = arrays.new(queue, shape, dtype)
    if are_numbers(loc, scale):
        return wrap(random.fill(data, stream.next_call(), name, [loc, scale, scale]))
    value = Node("x + y * z", dtype, as_value(loc, queue), as_value(scale, queue), data)
    return wrap(evaluate(queue, name, value, fill_standard(data, stream, name)))


def integer_parameter(name: str, value: ArrayLike, queue: Queue) -> Any:
    """As in NumPy, a float loses its fraction. Python's integers stay exact, as objects."""
    found = where_it_is(value, queue)
    if found.dtype.kind not in "biufO":
        raise TypeError(f"{name} must be integers, not {found.dtype}")
    if found.dtype.kind in "iu":
        return found
    if not isinstance(found, ndarray):
        return np.vectorize(int, [object])(np.asarray(value, object))
    if found.dtype.kind == "f" and not (abs(found) < 2.0**63).all():
        raise ValueError(f"{name} has floats that int64 cannot hold; give it as integers")
    return found.astype(INT64)


def bound_in(name: str, bound: Any, less: int, dtype: DType) -> Any:
    """`bound - less`, which `dtype` must be able to hold. Bools are given as uint8."""
    lowest, highest = (0, 1) if dtype == BOOL else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    ends = (bound.min(), bound.max()) if bound.ndim else (bound,)
    if not all(lowest <= int(end) - less <= highest for end in ends):
        raise ValueError(f"{name} is out of bounds for {dtype}")
    held = np.dtype(np.uint8) if dtype == BOOL else dtype
    if bound.dtype.kind == "O" or are_numbers(bound):
        return np.asarray(bound.astype(object) - less, held)
    return bound.astype(held) - held.type(less)  # both steps may wrap around, and so cancel


def integers(
    queue: Queue,
    stream: Stream,
    low: ArrayLike,
    high: ArrayLike,
    size: Shape | None,
    dtype: DType,
    endpoint: bool,
) -> ndarray:
    if dtype.kind not in "biu" or not dtype.isnative:
        raise TypeError(f"dtype must be bool or an integer type, not {dtype}")
    low, high = integer_parameter("low", low, queue), integer_parameter("high", high, queue)
    shape = shape_for(size, low, high)
    if 0 in shape:  # for which NumPy takes any bounds
        return wrap(random.integers(queue, stream.next_call(), shape, dtype, 0, 0))
    no_values = "low > high" if endpoint else "low >= high"
    if are_numbers(low, high) and int(low) > int(high) - (not endpoint):
        raise ValueError(no_values)
    low, last = bound_in("low", low, 0, dtype), bound_in("high", high, int(not endpoint), dtype)
    if are_numbers(low, last):
        return wrap(random.integers(queue, stream.next_call(), shape, dtype, int(low), int(last)))
    if (low > last).any():
        raise ValueError(no_values)
    bounds = as_value(low, queue), as_value(last, queue)
    data = random.integers_between(queue, stream.next_call(), shape, *bounds)
    return wrap(data.view(data.layout, dtype))
