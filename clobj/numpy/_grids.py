"""New arrays whose elements follow from their indices: ranges, grids and triangles."""

from __future__ import annotations

import math
import operator
import sys
from typing import Any

import numpy as np

from .._arrays.array import Array
from .._arrays.layout import Layout, Sizes
from .._base.checks import count, one_of
from .._base.dtypes import DTypeLike
from .._base.host import converted
from .._base.wrapper import unwrap
from .._compute import arrays
from .._compute.device import device_of
from .._compute.dtypes import BOOL, INT64, c_type, real_dtype, widened
from .._compute.elementwise import evaluate
from .._compute.expression import Indices, Node, Value, broadcast_shapes, cast, shape_of
from ._creation import asarray, dtype_for, empty, queue_beside
from ._ndarray import cast_or_warn, ndarray, wrap
from ._operands import (
    ArrayLike,
    DeviceLike,
    as_dtype,
    data_of,
    one_axis,
    operand,
    promoted,
    queue_of,
)


def arange(
    start: Any,
    /,
    stop: Any = None,
    step: Any = 1,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike = None,
) -> ndarray:
    """Real numbers from `start` up to `stop`, which is left out. With no `stop`, from 0."""
    queue = queue_beside(device, start, stop, step)
    given = (0, start) if stop is None else (start, stop)
    bounds = [*map(real_number, (*given, 1 if step is None else step))]
    if dtype is None:
        natural = np.result_type(INT64, *(np.asarray(each).dtype for each in bounds))
        wanted = device_of(queue).default(natural)
    else:
        natural = wanted = dtype_for(queue, dtype)
    c_type(wanted)  # which raises unless it is a number
    start, stop, step = (each.item() if isinstance(each, np.generic) else each for each in bounds)
    length = length_of_range(start, stop, step)
    if length <= 2:
        return asarray([start, start + step][:length], wanted, device=queue)
    if wanted == BOOL:
        raise TypeError("arange gives at most two bools")
    own = widened(real_dtype(wanted))
    first, second = converted([start, start + step], real_dtype(wanted)).astype(own)
    with np.errstate(over="ignore"):
        # NumPy's rounded step, unless the user has not chosen the precision that it is rounded to.
        delta = second - first if natural == wanted else own.type(step)
    indices = Indices.flat((length,))
    code = "y == 1 ? w : x + (T)y * z" if own.kind == "f" else "(U)x + (U)y * (U)z"
    value = Node(code, own, first, indices, delta, second)
    return wrap(evaluate(queue, "arange", cast(value, wanted)))


def real_number(value: Any) -> Any:
    if isinstance(value, Array | np.ndarray) and not value.ndim:
        value = np.asarray(value)[()]
    if not isinstance(value, int | float | np.integer | np.floating | np.bool_):
        raise TypeError(f"arange takes real numbers, not {type(value).__name__}")
    return value


def length_of_range(start: float, stop: float, step: float) -> int:
    if all(isinstance(each, int) for each in (start, stop, step)):
        steps = -((start - stop) // step)
    else:
        steps = (stop - start) / step
        if not steps and stop != start:  # which has underflowed
            steps = math.copysign(1, steps)
    if not steps <= sys.maxsize:
        raise ValueError(f"arange cannot make {steps} elements")
    return math.ceil(max(steps, 0))


def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    /,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DTypeLike | None = None,
    axis: int = 0,
    *,
    device: DeviceLike = None,
) -> Any:
    """`num` evenly spaced numbers along `axis`; with `retstep`, their step too, as an array."""
    queue, num = queue_beside(device, start, stop), count("num", num)
    ends = [operand(each, queue) for each in (start, stop)]
    natural = promoted([*ends, 0.0], queue)
    wanted, own = natural if dtype is None else dtype_for(queue, dtype), widened(natural)
    first, last = (as_dtype(each, own) for each in ends)
    shape, real = broadcast_shapes([shape_of(first), shape_of(last)]), real_dtype(own)
    axis, steps = one_axis(axis, len(shape) + 1), num - 1 if endpoint else num
    indices, divisor = Indices.flat((num, *[1] * len(shape))), real.type(max(steps, 1))
    span = Node("x - y", own, last, first)
    step = Node("x / y", own, span, divisor)
    # A step may underflow where a fraction of the span does not.
    code = "x * y" if own.kind == "c" else "x == 0 ? y / z * w : x * y"
    moved = Node(code, own, step, cast(indices, real), divisor, span)
    final = np.int64(steps if endpoint and steps else -1)
    value: Value = Node("z == w ? x4 : x + y", own, moved, first, indices, final, last)
    if wanted.kind in "iu" and own.kind == "f":
        value = Node("floor(x)", own, value)
    result = wrap(evaluate(queue, "linspace", cast_or_warn(value, wanted)))
    if axis:
        order = [*range(1, axis + 1), 0, *range(axis + 1, result.ndim)]
        result = result.transpose(order).copy()
    if not retstep:
        return result
    if steps <= 0:
        return result, asarray(math.nan, device=queue)
    return result, wrap(evaluate(queue, "step", cast(step, natural)))


def meshgrid(
    *arrays: ArrayLike, copy: bool = True, sparse: bool = False, indexing: str = "xy"
) -> tuple[ndarray, ...]:
    """The coordinates of a grid's points. With no `copy`, a dense grid cannot be written."""
    swaps = one_of("indexing", indexing, {"xy": True, "ij": False}) and len(arrays) > 1
    queue, axes = queue_of(*arrays), [*range(len(arrays))]
    if swaps:
        axes[:2] = 1, 0
    lines = [wrap(data_of(each, queue)) for each in arrays]
    grids = [
        line.reshape([line.size if axis == own else 1 for axis in range(len(axes))])
        for line, own in zip(lines, axes, strict=True)
    ]
    if not sparse:
        shape = broadcast_shapes([each.shape for each in grids])
        grids = [each.broadcast_to(shape) for each in grids]
    return tuple(each.copy() if copy else each for each in grids)


def on_diagonal(shape: Sizes, relation: str, k: int) -> Value:
    """Whether column - row has that relation to `k`. Any third axis is for an element's words."""
    rows, columns = shape[:2]
    diagonals = Indices(Layout(shape, (-1, 1, 0)[: len(shape)], rows, 1))
    nearest = min(max(operator.index(k), -rows), columns)
    return Node(f"x {relation} y", BOOL, diagonals, np.int64(nearest + rows))


def eye(
    n_rows: int,
    n_cols: int | None = None,
    /,
    k: int = 0,
    dtype: DTypeLike | None = None,
    order: str = "C",
    *,
    M: int | None = None,
    device: DeviceLike = None,
) -> ndarray:
    """A matrix with ones on diagonal `k`, and else zeros. `M` is NumPy's name for `n_cols`."""
    if M is not None and n_cols is not None:
        raise TypeError("give the number of columns once, not also as M")
    columns = next(each for each in (n_cols, M, n_rows) if each is not None)
    result = empty((n_rows, columns), dtype, order, device=device)
    evaluate(result.queue, "eye", on_diagonal(result.shape, "==", k), unwrap(result))
    return result


def identity(n: int, dtype: DTypeLike | None = None, *, device: DeviceLike = None) -> ndarray:
    """The identity matrix with `n` rows."""
    return eye(n, dtype=dtype, device=device)


def tri(
    N: int,
    M: int | None = None,
    k: int = 0,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike = None,
) -> ndarray:
    """A matrix with ones on and below diagonal `k`, and zeros above it."""
    result = empty((N, N if M is None else M), dtype, device=device)
    evaluate(result.queue, "tri", on_diagonal(result.shape, "<=", k), unwrap(result))
    return result


def tril(x: ArrayLike, /, k: int = 0) -> ndarray:
    """A copy of each matrix, with zeros above diagonal `k`."""
    return triangle(x, operator.index(k), is_lower=True)


def triu(x: ArrayLike, /, k: int = 0) -> ndarray:
    """A copy of each matrix, with zeros below diagonal `k`."""
    return triangle(x, operator.index(k) - 1, is_lower=False)


def triangle(x: ArrayLike, k: int, is_lower: bool) -> ndarray:
    """By words, so that it takes any dtype."""
    source = wrap(data_of(x))
    if not source.ndim:
        raise TypeError("a 0-d array has no triangle")
    if source.ndim == 1:  # as in NumPy, it is each row of a square
        source = source.broadcast_to(source.shape * 2)
    result = arrays.new(source.queue, source.shape, source.dtype)
    if result.nbytes:
        words, target = arrays.as_words([unwrap(source), result])
        is_below = on_diagonal((*source.shape[-2:], 1), "<=", k)
        value = Node("x == y ? z : 0", words.dtype, is_below, np.bool_(is_lower), words)
        evaluate(source.queue, "triangle", value, target)
    return wrap(result)
