"""The manipulation functions that make a larger array from an array's own elements."""

from __future__ import annotations

import math
import sys
from typing import Any

import numpy as np

from .._arrays.array import Array
from .._arrays.data import ArrayData
from .._arrays.layout import Sizes
from .._base.checks import Shape, counts, one_of
from .._base.host import HostArray, convertible
from .._base.wrapper import unwrap
from .._compute import arrays, folds
from .._compute.dtypes import INT64
from .._compute.elementwise import evaluate
from .._compute.expression import Indices, Node, Pointer, cast
from .._compute.gather import Selection, gather
from .._compute.reduction import reduce
from .._compute.scan import scan
from .._queues.queue import Queue
from ._creation import store
from ._ndarray import assignable, ndarray, wrap
from ._nesting import holds_arrays
from ._operands import ArrayLike, data_of, one_axis, queue_of
from ._views import along, array_of, with_dimensions

BAD_COUNTS = "repeats must not be negative, nor add up to more than an index can hold"

# For each mode of `pad`: where a place `x`, which may lie outside an axis of length `y`, is read
# from. `z` is `x` modulo the period, which `period_of` gives.
PADDING = {
    "constant": "",
    "edge": "x < 0 ? 0 : x < y ? x : y - 1",
    "reflect": "z < y ? z : 2 * y - 2 - z",
    "symmetric": "z < y ? z : 2 * y - 1 - z",
    "wrap": "z",
}


def repeated(x: ndarray, lengths: Sizes, shape: Sizes) -> ndarray:
    """`x` broadcast to `lengths`, in a new array of `shape`."""
    result = ndarray(x.queue, shape, x.dtype)
    if result.size:
        store(result.reshape(lengths), x)
    return result


def tile(x: ArrayLike, repetitions: Shape | None = None, /, *, reps: Any = None) -> ndarray:
    """The whole array, repeated along each axis. `reps` is NumPy's name for `repetitions`."""
    if (repetitions is None) == (reps is None):
        raise TypeError("tile takes the repetitions once")
    times = counts("repetitions", repetitions if reps is None else reps)
    x = with_dimensions(array_of(x), len(times))
    pairs = [*zip((1,) * (x.ndim - len(times)) + times, x.shape, strict=True)]
    return repeated(x[(None, slice(None)) * x.ndim], sum(pairs, ()), tuple(map(math.prod, pairs)))


def repeat(x: ArrayLike, repeats: ArrayLike, /, axis: int | None = None) -> ndarray:
    """Each element along `axis`, by default of the flattened array, repeated.

    `repeats` is one count, or one for each. If it is on the device, this waits for its total.
    """
    array = wrap(data_of(x, queue_of(x, repeats)))
    if axis is None or not array.ndim:
        array = array.reshape(array.size)
    axis = one_axis(0 if axis is None else axis, array.ndim)
    if holds_arrays(repeats):
        repeats = array_of(repeats)
    else:
        repeats = np.asarray(convertible(repeats), None if np.size(repeats) else INT64)
    if repeats.dtype.kind not in "biu":
        raise TypeError(f"repeats must be integers, not {repeats.dtype}")
    before, length, after = array.shape[:axis], array.shape[axis], array.shape[axis + 1 :]
    if repeats.shape in ((), (1,)):
        (times,) = counts("repeats", int(np.asarray(repeats).item()))
        spread = array[(*[slice(None)] * (axis + 1), None)]
        return repeated(spread, (*before, length, times, *after), (*before, length * times, *after))
    if repeats.shape != (length,):
        raise ValueError(f"repeats has the shape {repeats.shape}, for an axis of length {length}")
    if not length:
        return array.copy()
    find_ends = ends_on_device if isinstance(repeats, Array) else ends_on_host
    ends, total = find_ends(repeats, array.queue)
    places = (Indices.flat((total,)), Pointer(ends), np.int64(length))
    indices = evaluate(array.queue, "repeat", Node("count_up_to_T(x, y, z)", INT64, *places))
    return wrap(
        gather(Selection(arrays.on_queue(unwrap(array), array.queue), (axis,), [indices], axis))
    )


def ends_on_host(repeats: HostArray, queue: Queue) -> tuple[ArrayData, int]:
    """Where the run of each element ends, and the last of those."""
    signed = repeats.astype(INT64)
    ends = signed.cumsum()
    if min(signed.min(), ends.min()) < 0:  # a sum that overflows is negative at first
        raise ValueError(BAD_COUNTS)
    return arrays.upload(queue, ends), int(ends[-1])


def ends_on_device(repeats: Any, queue: Queue) -> tuple[ArrayData, int]:
    signed = cast(unwrap(repeats), INT64)
    ends = scan(queue, "cumsum", signed, (0,), folds.adding(INT64))
    # The ends rise, so the largest is the total; and one wait tells of bad counts too.
    checked = Node("x < 0 || y < 0 ? LONG_MAX : y", INT64, signed, ends)
    largest = reduce(queue, "total", checked, (0,), folds.extreme(INT64, True), ends)
    if (total := int(arrays.download(largest))) >= sys.maxsize:
        raise ValueError(BAD_COUNTS)
    return ends, total


def pad(
    x: ArrayLike,
    /,
    pad_width: Any,
    mode: str = "constant",
    *,
    constant_values: ArrayLike = None,
    reflect_type: str | None = None,
) -> ndarray:
    """A copy with more elements before and after each axis.

    The modes are "constant", "edge", "reflect", "symmetric" and "wrap". Reflection is only "even".
    """
    array, code = array_of(x), one_of("mode", mode, PADDING)
    if constant_values is not None and mode != "constant":
        raise ValueError(f"the mode {mode!r} takes no constant_values")
    if reflect_type is not None and (
        reflect_type != "even" or mode not in ("reflect", "symmetric")
    ):
        raise ValueError("reflect_type can only be 'even', with 'reflect' or 'symmetric'")
    widths = widths_for(pad_width, array.ndim)
    shape = tuple(length + sum(pair) for length, pair in zip(array.shape, widths, strict=True))
    if mode == "constant":
        return padded_with(array, widths, shape, 0 if constant_values is None else constant_values)
    if any(length and not own for own, length in zip(array.shape, shape, strict=True)):
        raise ValueError("an empty axis can only be extended in the mode 'constant'")
    if shape == array.shape:
        return array.copy()
    indices = []
    for axis, (length, (before, _)) in enumerate(zip(array.shape, widths, strict=True)):
        along_axis = Indices.flat((shape[axis], *[1] * (array.ndim - axis - 1)))
        place = Node("x - y", INT64, along_axis, np.int64(before))
        phase = Node("(x % y + y) % y", INT64, place, np.int64(period_of(mode, length)))
        indices.append(
            evaluate(array.queue, "pad", Node(code, INT64, place, np.int64(length), phase))
        )
    data = arrays.on_queue(unwrap(array), array.queue)
    return wrap(gather(Selection(data, tuple(range(array.ndim)), indices, 0)))


def period_of(mode: str, length: int) -> int:
    return max({"reflect": 2 * length - 2, "symmetric": 2 * length}.get(mode, length), 1)


def widths_for(pad_width: Any, ndim: int) -> list[Sizes]:
    """What goes before and after each axis."""
    if isinstance(pad_width, dict):
        by_axis = {one_axis(axis, ndim): width for axis, width in pad_width.items()}
        pad_width = [np.broadcast_to(by_axis.get(axis, 0), 2) for axis in range(ndim)]
    widths = np.asarray(pad_width)
    if widths.dtype.kind not in "iu":
        raise TypeError(f"pad_width must be integers, not {widths.dtype}")
    return [counts("pad_width", pair) for pair in np.broadcast_to(widths, (ndim, 2)).tolist()]


def padded_with(x: ndarray, widths: list[Sizes], shape: Sizes, constants: ArrayLike) -> ndarray:
    values = wrap(assignable(constants, x.queue, x.dtype)).broadcast_to((x.ndim, 2))
    result = inner = ndarray(x.queue, shape, x.dtype)
    for axis in reversed(range(x.ndim)):  # as in NumPy, the later axis fills a corner
        start = widths[axis][0]
        stop = start + x.shape[axis]
        for side, border in enumerate((slice(start), slice(stop, None))):
            if widths[axis][side]:
                store(along(inner, axis, border), values[axis, side])
        inner = along(inner, axis, slice(start, stop))
    store(inner, x)
    return result
