"""The distinct elements of an array. Each function waits, for the number of them."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from .._base.wrapper import unwrap
from .._compute.dtypes import BOOL, INT64
from .._compute.gather import Selection, gather, scatter
from ._creation import empty, ones
from ._cumulative import cumsum
from ._elementwise import isnan, not_equal
from ._grids import arange
from ._ndarray import ndarray, wrap
from ._operands import ArrayLike, one_axis
from ._searching import flatnonzero
from ._sorting import from_rows, keys_of, order_by, sort, sorted_with_order
from ._views import array_of, moveaxis


class UniqueAllResult(NamedTuple):
    values: ndarray
    indices: ndarray
    inverse_indices: ndarray
    counts: ndarray


class UniqueCountsResult(NamedTuple):
    values: ndarray
    counts: ndarray


class UniqueInverseResult(NamedTuple):
    values: ndarray
    inverse_indices: ndarray


def unique_all(x: ArrayLike, /) -> UniqueAllResult:
    """The distinct values, where each first occurs, which each element is, and their counts.

    The values are sorted, and every NaN is distinct. This waits.
    """
    return UniqueAllResult(*unique(x, True, True, True, equal_nan=False))


def unique_counts(x: ArrayLike, /) -> UniqueCountsResult:
    """The `values` and `counts` of `unique_all`. This waits."""
    return UniqueCountsResult(*unique(x, return_counts=True, equal_nan=False))


def unique_inverse(x: ArrayLike, /) -> UniqueInverseResult:
    """The `values` and `inverse_indices` of `unique_all`. This waits."""
    return UniqueInverseResult(*unique(x, return_inverse=True, equal_nan=False))


def unique_values(x: ArrayLike, /) -> ndarray:
    """The `values` of `unique_all`, which unlike NumPy's are always sorted. This waits."""
    values: ndarray = unique(x, equal_nan=False)
    return values


def unique(
    x: ArrayLike,
    /,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any:
    """The distinct elements, or slices along `axis`, and what else is asked for. This waits.

    They are always sorted. With an `axis`, it sorts once for each element of a slice.
    """
    array = array_of(x)
    along = 0 if axis is None else one_axis(axis, array.ndim)
    is_flat = axis is None or array.ndim == 1
    if not is_flat:
        items, order = sorted_slices(moveaxis(array, along, 0))
    elif return_index or return_inverse:
        items, order = sorted_with_order(array.reshape(array.size))
    else:
        items = order = sort(array, axis=None)  # no order is needed
    is_bound = bounds_of_runs(items, equal_nan and is_flat)
    bounds = flatnonzero(is_bound)
    found = [from_rows(moveaxis(chosen(items, bounds[:-1]), 0, -1), along)]
    if return_index:
        found.append(chosen(order, bounds[:-1]))
    if return_inverse:
        inverse = empty(len(items), INT64, device=array.queue)
        selection = Selection(unwrap(inverse), (0,), [unwrap(order)], 0, are_distinct=True)
        scatter(selection, unwrap(cumsum(is_bound[:-1]) - 1))
        found.append(inverse.reshape(array.shape) if is_flat else inverse)
    if return_counts:
        found.append(bounds[1:] - bounds[:-1])
    return tuple(found) if len(found) > 1 else found[0]


def chosen(x: ndarray, indices: ndarray) -> ndarray:
    """As `x[indices]`, for those that are known to be in range, so that it does not wait."""
    return wrap(gather(Selection(unwrap(x), (0,), [unwrap(indices)], 0)))


def sorted_slices(x: ndarray) -> tuple[ndarray, ndarray]:
    """Along the first axis, by their first elements, then by their second, and so on."""
    columns = x.reshape(len(x), math.prod(x.shape[1:])).T
    keys = [key for column in columns for key in keys_of(column)]
    order = order_by(keys) if keys else arange(len(x), device=x.queue)
    return chosen(x, order), order


def bounds_of_runs(items: ndarray, are_nans_equal: bool) -> ndarray:
    """Whether each is the first of a run of equal ones, and then True for the end of the last."""
    is_bound = ones(len(items) + 1, BOOL, device=items.queue)
    later, earlier, inner = items[1:], items[:-1], is_bound[1:-1]
    if items.ndim > 1:
        not_equal(later, earlier).any(axis=tuple(range(1, items.ndim)), out=inner)
    else:
        not_equal(later, earlier, out=inner)
    if are_nans_equal and items.dtype.kind in "fc":
        inner &= ~isnan(earlier)  # only NaNs follow a NaN
    return is_bound
