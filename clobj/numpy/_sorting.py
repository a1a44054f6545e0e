"""Sorting along an axis."""

from __future__ import annotations

import operator
from collections.abc import Sequence

import numpy as np

from .._base.wrapper import unwrap
from .._compute import arrays
from .._compute.dtypes import c_type
from .._compute.gather import Selection, gather
from .._compute.sort import sort_rows
from ._elementwise import isnan
from ._indexing import counting
from ._ndarray import ndarray, wrap
from ._operands import ArrayLike, one_axis
from ._views import array_of, moveaxis


def sort(
    x: ArrayLike,
    /,
    axis: int | None = -1,
    kind: str | None = None,
    *,
    descending: bool = False,
    stable: bool | None = True,
) -> ndarray:
    """A copy, sorted along `axis`, or flattened if that is None.

    It is stable whatever `kind` and `stable` say. NaNs come last, even if it is `descending`.
    """
    rows, along = rows_to_sort(array_of(x), axis, kind)
    if rows.dtype.kind == "c":
        return from_rows(sorted_with_order(rows, descending)[0], along)
    return from_rows(wrap(sort_rows(unwrap(rows), descending, with_indices=False).values), along)


def argsort(
    x: ArrayLike,
    /,
    axis: int | None = -1,
    kind: str | None = None,
    *,
    descending: bool = False,
    stable: bool | None = True,
) -> ndarray:
    """The indices that `sort` would take. Equal elements keep their order, even if `descending`."""
    array = array_of(x)
    rows, along = rows_to_sort(array if array.ndim else array[None], axis, kind)
    return from_rows(order_by(keys_of(rows, descending)), along)


def partition(x: ArrayLike, /, kth: int | Sequence[int], axis: int | None = -1) -> ndarray:
    """A copy with element `kth` in its sorted place. It sorts them all, so it is no quicker."""
    array = array_of(x)
    check_places(array, kth, axis)
    return sort(array, axis)


def argpartition(x: ArrayLike, /, kth: int | Sequence[int], axis: int | None = -1) -> ndarray:
    """The indices that `partition` would take, which are those of `argsort`."""
    array = array_of(x)
    check_places(array if array.ndim else array[None], kth, axis)
    return argsort(array, axis)


def check_places(x: ndarray, kth: int | Sequence[int], axis: int | None) -> None:
    length = x.size if axis is None else x.shape[one_axis(axis, x.ndim)]
    places = np.asarray(kth)
    if places.ndim > 1:
        raise ValueError(f"kth must be an integer or a list of them, not of shape {places.shape}")
    for place in map(operator.index, places.flat):
        if x.size and not -length <= place < length:
            raise ValueError(f"kth(={place}) out of bounds ({length})")


def rows_to_sort(x: ndarray, axis: int | None, kind: str | None) -> tuple[ndarray, int]:
    """A view with the axis last, and where that was."""
    if kind is not None and not isinstance(kind, str):
        raise TypeError(f"kind must be a str, not {kind!r}")
    if kind is not None and kind[:1].lower() not in ("q", "h", "m", "s"):  # as NumPy reads it
        raise ValueError(
            f"kind must be 'quicksort', 'heapsort', 'mergesort' or 'stable', not {kind!r}"
        )
    c_type(x.dtype)  # which raises unless it is a number
    if axis is None:
        return x.reshape(x.size), 0
    along = one_axis(axis, x.ndim)
    return moveaxis(x, along, -1), along


def from_rows(rows: ndarray, axis: int) -> ndarray:
    return wrap(arrays.contiguous(unwrap(moveaxis(rows, -1, axis))))


def keys_of(x: ndarray, is_descending: bool = False) -> list[tuple[ndarray, bool]]:
    """Real arrays that give NumPy's order, the most significant first, each with its direction."""
    if x.dtype.kind != "c":
        return [(x, is_descending)]
    nans = isnan(x.real).view("u1") * 2 + isnan(x.imag).view("u1")
    return [(nans, False), (x.real, is_descending), (x.imag, is_descending)]


def order_by(keys: Sequence[tuple[ndarray, bool]]) -> ndarray:
    """The indices that sort rows by the first key, then by the second, and so on."""
    order = None
    for key, is_descending in reversed(keys):
        rows = key if order is None else from_each_row(key, order)
        step = sort_rows(unwrap(rows), is_descending, with_indices=True).indices
        assert step is not None
        order = wrap(step) if order is None else from_each_row(order, wrap(step))
    assert order is not None
    return order


def sorted_with_order(rows: ndarray, is_descending: bool = False) -> tuple[ndarray, ndarray]:
    if rows.dtype.kind == "c":
        order = order_by(keys_of(rows, is_descending))
        return from_each_row(rows, order), order
    values, indices = sort_rows(unwrap(rows), is_descending, with_indices=True)
    assert indices is not None
    return wrap(values), wrap(indices)


def from_each_row(rows: ndarray, indices: ndarray) -> ndarray:
    """As `take_along_axis`, for indices that are known to be in range, so that it does not wait."""
    queue, last = indices.queue, rows.ndim - 1
    others = [counting(queue, length, last - axis) for axis, length in enumerate(rows.shape[:-1])]
    data = arrays.on_queue(unwrap(rows), queue)
    return wrap(gather(Selection(data, tuple(range(rows.ndim)), [*others, unwrap(indices)], 0)))
