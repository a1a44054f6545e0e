"""NumPy's rules for indexing by masks and by arrays of integers."""

import operator
from types import EllipsisType, NoneType
from typing import Any

import numpy as np

from .._arrays.data import ArrayData
from .._arrays.layout import Layout, Sizes
from .._base.host import HostArray, convertible
from .._base.wrapper import Wrapper, unwrap, unwrap_as
from .._queues.queue import Queue
from . import arrays
from .dtypes import BOOL, INT64
from .elementwise import evaluate, evaluate_all
from .expression import Indices, Node, Value, broadcast_shapes, cast
from .gather import Selection, check_bounds, gather, out_of_bounds, scatter
from .scan import pack

VALID = "integers, slices, ..., None, and arrays of integers or bools"
BASIC = (slice, int, NoneType, EllipsisType, np.integer)
# Here an index that the host holds stays a NumPy array, which is checked without a wait.
Item = ArrayData | HostArray | int | slice | Any


def is_basic(index: Any) -> bool:
    """Whether it gives a view."""
    for item in index if isinstance(index, tuple) else (index,):
        if not isinstance(item, BASIC) or type(item) is bool:
            return isinstance(index, str)
    return True


def take(data: ArrayData, index: Any) -> ArrayData:
    items = items_of(index, data.own_queue())
    mask = leading_mask(data, items)
    if mask is not None and mask.layout.shape == data.layout.shape:
        words = arrays.as_words([data])[0]
        if words.layout.shape[-1] == 1:
            chosen = pack(
                data.own_queue(), "mask", mask, words.view(words.layout.indexed((..., 0)))
            )
            return chosen.view(chosen.layout, data.dtype)
    return gather(selection_of(data, items))


def put(data: ArrayData, index: Any, values: ArrayData) -> None:
    """`values` has the array's dtype."""
    queue = data.own_queue()
    items = items_of(index, queue)
    mask = leading_mask(data, items)
    if mask is not None and values.layout.shape in ((), (1,)):  # which needs no count, so no wait
        value = arrays.on_queue(values, queue)
        target, value = arrays.as_words([data, value.view(value.layout.fitted(()))])
        following = len(target.layout.shape) - len(mask.layout.shape)
        mask = mask.view(mask.layout.indexed((..., *[None] * following)))
        evaluate(queue, "where", Node("x ? y : z", target.dtype, mask, value, target), target)
    else:
        scatter(selection_of(data, items), values)


def leading_mask(data: ArrayData, items: list[Item]) -> ArrayData | None:
    """The index, if it is just a mask on the device for the first axes, or for all."""
    mask = items[0] if len(items) == 1 else None
    if isinstance(mask, ArrayData) and mask.dtype == BOOL:
        shape = mask.layout.shape
        return mask if shape == data.layout.shape[: len(shape)] else None
    return None


def items_of(index: Any, queue: Queue) -> list[Item]:
    items: list[Item] = []
    for item in index if isinstance(index, tuple) else (index,):
        if isinstance(item, Wrapper):
            if isinstance(unwrap(item), Node):
                raise TypeError("xp.fuse cannot fuse indexing; do it outside the function")
            item = arrays.on_queue(unwrap_as("an index", item, ArrayData, VALID), queue)
        elif not (item is None or item is ... or isinstance(item, slice)):
            if hasattr(item, "__index__") and not isinstance(item, bool | np.ndarray | np.generic):
                item = operator.index(item)
            is_empty_list = isinstance(item, list | tuple) and not np.size(item)
            item = np.asarray(convertible(item), INT64 if is_empty_list else None)
        if isinstance(item, ArrayData | np.ndarray) and item.dtype.kind not in "biu":
            raise IndexError(f"only {VALID} are valid indices, not {item.dtype}")
        items.append(item)
    return items


def shape_in(item: ArrayData | HostArray) -> tuple[int, ...]:
    return item.layout.shape if isinstance(item, ArrayData) else item.shape


def axes_taken_by(item: Item) -> int:
    if isinstance(item, ArrayData | np.ndarray):
        return len(shape_in(item)) if item.dtype == BOOL else 1
    return int(isinstance(item, slice))


def selection_of(data: ArrayData, items: list[Item]) -> Selection:
    queue, shape = data.own_queue(), data.layout.shape
    data = arrays.on_queue(data, queue)
    taken = sum(map(axes_taken_by, items))
    if sum(item is ... for item in items) > 1:
        raise IndexError("an index can only have a single ellipsis ('...')")
    if taken > len(shape):
        raise IndexError(
            f"too many indices for array: array is {len(shape)}-dimensional, but {taken} were"
            " indexed"
        )
    basic: list[Any] = []  # gives a view that keeps each axis that an array indexes
    found: dict[int, ArrayData | HostArray] = {}  # by the axis of that view
    unchecked: list[tuple[Any, int, int]] = []
    places, axis = [], 0
    for place, item in enumerate(items):
        count = len(shape) - taken if item is ... else axes_taken_by(item)
        if isinstance(item, ArrayData | np.ndarray):
            places.append(place)
            if item.dtype == BOOL:
                check_mask(shape_in(item), shape[axis : axis + count], axis)
                found |= enumerate(nonzero_of(item), len(basic))
            else:
                found[len(basic)] = item
                unchecked.append((item, axis, shape[axis]))
            basic += [slice(None)] * count or [None]  # a 0-d mask indexes a new axis
        else:
            basic += [slice(None)] * count if item is ... else [item]
        axis += count
    check_indices([*found.values()], unchecked)
    indices = [on_device(each, queue) for each in found.values()]
    are_together = places[-1] - places[0] == len(places) - 1
    view = data.view(data.layout.indexed(tuple(basic)))
    return Selection(view, tuple(found), indices, min(found) * are_together, not unchecked)


def on_device(indices: ArrayData | HostArray, queue: Queue) -> ArrayData:
    if isinstance(indices, ArrayData):
        return indices
    return arrays.upload(queue, indices.astype(INT64, copy=False))  # so that one kernel serves all


def check_mask(own: tuple[int, ...], wanted: tuple[int, ...], first_axis: int) -> None:
    for axis, (given, length) in enumerate(zip(own, wanted, strict=True), first_axis):
        if given != length and given:
            raise IndexError(
                f"boolean index did not match indexed array along axis {axis}; size of axis is"
                f" {length} but size of corresponding boolean axis is {given}"
            )


def check_indices(
    indices: list[ArrayData | HostArray], unchecked: list[tuple[Any, int, int]]
) -> None:
    shapes = [shape_in(each) for each in indices]
    try:
        is_empty = 0 in broadcast_shapes(shapes)
    except ValueError:
        listed = " ".join(map(str, shapes))
        raise IndexError(
            f"shape mismatch: indexing arrays could not be broadcast together with shapes {listed}"
        ) from None
    unchecked = [each for each in unchecked if not (is_empty and shape_in(each[0]))]
    for item, axis, length in unchecked:
        for index in (item.min(), item.max()) if isinstance(item, np.ndarray) else ():
            if not -length <= int(index) < length:
                raise out_of_bounds(int(index), axis, length)
    check_bounds([each for each in unchecked if isinstance(each[0], ArrayData)])


def nonzero_of(mask: ArrayData | HostArray) -> list[Any]:
    if isinstance(mask, np.ndarray):
        return [*np.atleast_1d(mask).nonzero()]
    return nonzero(mask if mask.layout.shape else mask.view(mask.layout.indexed(None)))


def flat_nonzero(data: ArrayData) -> ArrayData:
    """This waits."""
    return pack(data.own_queue(), "nonzero", cast(data, BOOL), Indices.flat(data.layout.shape))


def nonzero(data: ArrayData) -> list[ArrayData]:
    """The indices along each axis. This waits."""
    flat, shape = flat_nonzero(data), data.layout.shape
    return [flat] if len(shape) == 1 else unravelled(flat, shape)


def unravelled(flat: ArrayData, shape: Sizes) -> list[ArrayData]:
    """The indices along each axis, for flat ones that are in range. Those may be negative."""
    layout = Layout.dense(shape, 1)
    place = Node("x < 0 ? x + y : x", INT64, cast(flat, INT64), np.int64(layout.size))
    values: list[Value] = [
        Node("x / y % z", INT64, place, np.int64(stride), np.int64(length))
        for stride, length in zip(layout.strides, shape, strict=True)
    ]
    return evaluate_all(flat.own_queue(), "unravel", values, [None] * len(shape)) if shape else []
