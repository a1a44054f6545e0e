"""Finding values in a sorted array: `searchsorted`, `isin` and `interp`."""

from __future__ import annotations

from typing import Literal, NamedTuple

import numpy as np

from .._arrays.data import ArrayData
from .._base.checks import one_of
from .._base.wrapper import unwrap
from .._compute import arrays
from .._compute.device import device_of
from .._compute.dtypes import BOOL, COMPLEX64, FLOAT64, INT64, UINT64, DType, c_type, widened
from .._compute.elementwise import evaluate
from .._compute.expression import Node, Pointer, Value, cast
from .._queues.queue import Queue
from ._creation import empty
from ._indexing import take
from ._joining import concatenate
from ._ndarray import ndarray, wrap
from ._operands import (
    ArrayLike,
    array_on,
    as_dtype,
    common_dtype,
    data_of,
    is_number,
    operand,
    promoted,
    queue_of,
    strong,
)
from ._sorting import from_each_row, sort, sorted_with_order


class Table(NamedTuple):
    """A 1-d array that an expression indexes for itself: its elements are `pointer + start`."""

    pointer: Pointer
    start: np.int64
    length: np.int64

    @classmethod
    def of(cls, x: ndarray, dtype: DType, queue: Queue) -> Table:
        """It holds a float16 as a float32."""
        data = arrays.on_queue(unwrap(x), queue)
        if not x.size:  # a kernel needs some memory
            data = arrays.new(queue, (1,), widened(dtype))
        elif data.dtype != widened(dtype):
            data = evaluate(queue, "astype", cast(data, widened(dtype)))
        data = arrays.contiguous(data)
        start = data.layout.offset // data.dtype.itemsize
        return cls(Pointer(data), np.int64(start), np.int64(x.size))

    def place_of(self, value: Value, is_after: bool) -> Node:
        name = "complex_place_of_T" if value.dtype.kind == "c" else "place_of_T"
        return Node(f"{name}(x, y + z, w, x4)", INT64, value, *self, np.bool_(is_after))


def searchsorted(
    x1: ArrayLike,
    x2: ArrayLike,
    /,
    side: Literal["left", "right"] = "left",
    sorter: ArrayLike = None,
) -> ndarray:
    """Where each of `x2` would go in `x1`, which is sorted, or which `sorter` sorts.

    As the standard says, a Python float takes the precision of `x1`. To check a `sorter` that is
    on a device, it waits.
    """
    is_after = one_of("side", side, {"left": False, "right": True})
    queue = queue_of(x1, x2, sorter)
    known, values = array_on(queue, x1), beside(queue, x2, x1)
    if known.ndim != 1:
        raise ValueError(f"searchsorted searches a 1-d array, not one of shape {known.shape}")
    if sorter is not None:
        known = in_order_of(known, array_on(queue, sorter))
    dtype = common_number_dtype(queue, known.dtype, values.dtype)
    places = Table.of(known, dtype, queue).place_of(as_dtype(values, dtype), is_after)
    return wrap(evaluate(queue, "searchsorted", places))


def beside(queue: Queue, x: ArrayLike, other: ArrayLike) -> Value:
    """A Python number takes the dtype of the other array, unless it is out of that one's range."""
    if not is_number(x):
        return data_of(x, queue)
    item = operand(x, queue)
    if not hasattr(other, "dtype"):
        return strong(item, queue)
    c_type(other.dtype)  # which raises unless it is a number
    dtype = promoted([other.dtype.type(0), item], queue)
    if dtype.kind in "iu" and not np.iinfo(dtype).min <= x <= np.iinfo(dtype).max:
        return strong(item, queue)
    return as_dtype(item, dtype)


def common_number_dtype(queue: Queue, *dtypes: DType) -> DType:
    for each in dtypes:
        c_type(each)  # which raises unless it is a number
    return common_dtype(queue, dtypes)


def in_order_of(x: ndarray, sorter: ndarray) -> ndarray:
    if sorter.dtype.kind not in "iu":
        raise TypeError(f"sorter must be integers, not {sorter.dtype}")
    if sorter.shape != x.shape:
        raise ValueError(f"sorter has the shape {sorter.shape}, but the array has {x.shape}")
    try:
        return take(x, sorter)
    except IndexError as error:
        raise ValueError(f"sorter is out of range: {error}") from None


def isin(
    x1: ArrayLike, x2: ArrayLike, /, assume_unique: bool = False, invert: bool = False
) -> ndarray:
    """Whether each of `x1` equals any of `x2`; with `invert`, none. `assume_unique` is ignored."""
    queue = queue_of(x1, x2)
    values, given = beside(queue, x1, x2), beside(queue, x2, x1)
    known = wrap(given if isinstance(given, ArrayData) else data_of(given, queue))
    dtype = common_number_dtype(queue, known.dtype, values.dtype)
    can_match: Value = np.bool_(True)
    if dtype.kind == "f" and {known.dtype.kind, values.dtype.kind} == {"i", "u"}:
        dtype = UINT64  # floats would round them, and only what is not negative can match
        known = known[known >= 0] if known.dtype.kind == "i" else known
        can_match = Node("x >= 0", BOOL, values)
    table = Table.of(sort(known.astype(dtype, copy=False), axis=None), dtype, queue)
    value = as_dtype(values, dtype)
    equal = "all(y[z + x4] == x)" if dtype.kind == "c" else "y[z + x4] == x"
    place, code = table.place_of(value, False), f"(x5 && x4 < w && {equal}) != x6"
    found = Node(code, BOOL, value, *table, place, can_match, np.bool_(invert))
    return wrap(evaluate(queue, "isin", found))


def interp(
    x: ArrayLike,
    xp: ArrayLike,
    fp: ArrayLike,
    left: ArrayLike = None,
    right: ArrayLike = None,
    period: float | None = None,
) -> ndarray:
    """The heights at `x` of the straight lines through the points (`xp`, `fp`), where `xp` rises.

    Beyond them it gives `left` and `right`, unless `xp` repeats with a `period`.
    """
    queue = queue_of(x, xp, fp)
    at, xs, ys = (array_on(queue, each) for each in (x, xp, fp))
    real = device_of(queue).default(FLOAT64)
    if "c" in (at.dtype.kind, xs.dtype.kind):
        raise TypeError("interp takes real x and xp; only fp may be complex")
    if xs.ndim != 1 or xs.shape != ys.shape:
        raise ValueError(f"xp and fp must be 1-d and as long, not {xs.shape} and {ys.shape}")
    if period == 0:
        raise ValueError("period must not be 0")
    if not xs.size and at.size:
        raise ValueError("interp needs at least one point in xp")
    if period is not None and xs.size:
        span, left, right = abs(float(period)), None, None
        at, (xs, order) = at.astype(real) % span, sorted_with_order(xs.astype(real) % span)
        ys = from_each_row(ys, order)
        xs = concatenate([xs[-1:] - span, xs, xs[:1] + span])
        ys = concatenate([ys[-1:], ys, ys[:1]])
    dtype = np.result_type(real, COMPLEX64) if ys.dtype.kind == "c" else real
    ends = [None if end is None else array_on(queue, end) for end in (left, right)]
    if any(
        end is not None and (end.ndim or not np.can_cast(end.dtype, dtype, "same_kind"))
        for end in ends
    ):
        raise TypeError("left and right must each be one number, and real unless fp is complex")
    result = empty(at.shape, dtype, device=queue)
    if at.size:
        first, last = (ys[i] if end is None else end for i, end in zip((0, -1), ends, strict=True))
        for part in ("real", "imag")[: 1 + (ys.dtype.kind == "c")]:
            heights, *outside, out = (getattr(each, part) for each in (ys, first, last, result))
            tables = (*Table.of(xs, real, queue), *Table.of(heights, real, queue)[:2])
            value, *others = (cast(unwrap(each), real) for each in (at, *outside))
            code = "interpolate_T(x, y + z, x4 + x5, w, x6, x7)"
            evaluate(queue, "interp", Node(code, real, value, *tables, *others), unwrap(out))
    return result
