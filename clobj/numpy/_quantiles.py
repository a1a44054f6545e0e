"""Medians and quantiles, which are read from sorted rows."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .._base.checks import one_of
from .._base.host import HostArray, convertible
from .._base.process import state
from .._base.wrapper import unwrap
from .._compute import folds
from .._compute.device import device_of
from .._compute.dtypes import FLOAT64, INT64, DType, widened
from .._compute.elementwise import evaluate
from .._compute.expression import Node, Value, cast
from ._creation import asarray, full
from ._elementwise import isnan
from ._ndarray import ndarray
from ._operands import ArrayLike, Axes, delivered, some_axes
from ._searching import count_nonzero
from ._sorting import from_each_row, sort
from ._views import array_of, moveaxis


def plotting(alpha: float, beta: float) -> Callable[[Any, Any, Any], Any]:
    """One of Hyndman and Fan's continuous methods."""
    return lambda ns, n, q: n * q + (alpha + q * (1 - alpha - beta)) - 1


# Where among `n` sorted values each method finds the quantile `q`. `ns` is NumPy or clobj.numpy.
PLACES: dict[str, Callable[[Any, Any, Any], Any]] = {
    "linear": lambda ns, n, q: (n - 1) * q,
    "lower": lambda ns, n, q: ns.floor((n - 1) * q),
    "higher": lambda ns, n, q: ns.ceil((n - 1) * q),
    "nearest": lambda ns, n, q: ns.rint((n - 1) * q),
    "midpoint": lambda ns, n, q: (ns.floor((n - 1) * q) + ns.ceil((n - 1) * q)) / 2,
    "inverted_cdf": lambda ns, n, q: ns.ceil(n * q - 1),
    "averaged_inverted_cdf": lambda ns, n, q: (ns.ceil(n * q - 1) + ns.floor(n * q)) / 2,
    "closest_observation": lambda ns, n, q: ns.rint(n * q) - 1,
    "interpolated_inverted_cdf": plotting(0, 1),
    "hazen": plotting(0.5, 0.5),
    "weibull": plotting(0, 0),
    "median_unbiased": plotting(1 / 3, 1 / 3),
    "normal_unbiased": plotting(3 / 8, 3 / 8),
}
DISCRETE = ("lower", "higher", "nearest", "inverted_cdf", "closest_observation")

# Of the neighbours x and y, and the fraction z of the way between them, as NumPy rounds it.
INTERPOLATED = "z < 0.5f ? x + (y - x) * z : y - (y - x) * (1 - z)"


class SortedRows:
    """One call: the elements that each result comes from, sorted, along a last axis."""

    def __init__(self, x: ArrayLike, axis: Axes, keepdims: bool, skips_nans: bool) -> None:
        array = array_of(x)
        axes = some_axes(axis, array.ndim)
        kept = tuple(n for each, n in enumerate(array.shape) if each not in axes)
        ones = tuple(1 if each in axes else n for each, n in enumerate(array.shape))
        self.queue, self.dtype, self.shape = array.queue, array.dtype, ones if keepdims else kept
        self.length = math.prod(array.shape[each] for each in axes)
        moved = moveaxis(array, axes, range(len(kept), array.ndim))
        self.rows = sort(moved.reshape(math.prod(kept), self.length))
        self.skips_nans = skips_nans and array.dtype.kind in "fc"
        self.default_float = device_of(self.queue).default(FLOAT64)

    def neighbours(self, method: str, q: HostArray) -> list[ndarray]:
        """The values on each side of each row's quantiles, and the fraction of the way between."""
        ns: Any = np
        last: Any = self.length - 1
        if self.skips_nans:  # so the rows' lengths differ, and only the device knows them
            ns, q = state.namespace(), self.uploaded(q)
            last = ns.maximum(last - count_nonzero(isnan(self.rows), axis=1, keepdims=True), 0)
        place = ns.minimum(ns.maximum(PLACES[method](ns, last + 1, q), 0), last)
        sides = [ns.minimum(side(place).astype(INT64), last) for side in (ns.floor, ns.ceil)]
        values = [from_each_row(self.rows, asarray(each, device=self.queue)) for each in sides]
        return [*values, self.uploaded(place - ns.floor(place))]

    def uploaded(self, fractions: Any) -> Any:
        return asarray(fractions, self.default_float, device=self.queue)

    def result(self, name: str, value: Value, dtype: DType, q_shape: tuple[int, ...]) -> ndarray:
        """`value` has a row for each of ours, and a column for each quantile."""
        if self.dtype.kind in "fc" and not self.skips_nans:  # any NaN is last in its row
            last = cast(unwrap(self.rows[:, -1:]), value.dtype)
            value = Node(f"{folds.nan_test(value.dtype)}(x) ? x : y", value.dtype, last, value)
        result = ndarray(self.queue, (math.prod(q_shape), len(self.rows)), dtype)
        evaluate(self.queue, name, value, unwrap(result.T))
        return result.reshape((*q_shape, *self.shape))

    def nans(self, dtype: DType, q_shape: tuple[int, ...]) -> ndarray:
        return full((*q_shape, *self.shape), math.nan, dtype, device=self.queue)


def find_median(name: str, x: ArrayLike, axis: Axes, out: Any, keepdims: bool) -> ndarray:
    call = SortedRows(x, axis, keepdims, skips_nans=name.startswith("nan"))
    dtype = call.dtype if call.dtype.kind in "fc" else call.default_float
    if not call.length:
        return delivered(name, unwrap(call.nans(dtype, ())), out)
    low, high, fraction = map(unwrap, call.neighbours("linear", np.array([0.5])))
    own = widened(dtype)
    middle = Node("z != 0 ? (x + y) / 2 : x", own, cast(low, own), cast(high, own), fraction)
    return delivered(name, unwrap(call.result(name, middle, dtype, ())), out)


def find_quantiles(
    name: str, x: ArrayLike, q: ArrayLike, axis: Axes, out: Any, method: str, keepdims: bool
) -> ndarray:
    one_of("method", method, PLACES)
    given, whole = np.asarray(convertible(q)), 100 if name.endswith("percentile") else 1
    if given.dtype.kind not in "biuf":
        raise TypeError(f"q must be real numbers, not {given.dtype}")
    if not ((given >= 0) & (given <= whole)).all():
        raise ValueError(f"the q of {name} must be in the range [0, {whole}]")
    array = array_of(x)
    is_discrete = method in DISCRETE or (
        method == "linear" and whole == 1 and given.dtype.kind != "f"
    )
    if array.dtype.kind == "c" or (array.dtype.kind == "b" and not is_discrete):
        raise TypeError(f"{name} needs real numbers, not {array.dtype}")
    call = SortedRows(array, axis, keepdims, skips_nans=name.startswith("nan"))
    if is_discrete or (call.dtype.kind == "f" and type(q) in (int, float)):
        dtype = call.dtype
    else:
        dtype = np.result_type(call.dtype, given.dtype if given.dtype.kind == "f" else FLOAT64)
    dtype = device_of(call.queue).default(dtype)
    if not call.length:
        nans = call.nans(dtype if dtype.kind == "f" else call.default_float, given.shape)
        return delivered(name, unwrap(nans), out)
    found = [*map(unwrap, call.neighbours(method, given.astype(FLOAT64).ravel() / whole))]
    value: Value = found[0]
    if not is_discrete:
        own = widened(dtype)
        value = Node(f"z == 0 || x == y ? x : {INTERPOLATED}", own, *(cast(v, own) for v in found))
    return delivered(name, unwrap(call.result(name, value, dtype, given.shape)), out)


def median(
    x: ArrayLike,
    /,
    axis: Axes = None,
    out: ndarray | None = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> ndarray:
    """The middle value along `axis`, or the mean of the two. It never overwrites its input."""
    return find_median("median", x, axis, out, keepdims)


def nanmedian(
    x: ArrayLike,
    /,
    axis: Axes = None,
    out: ndarray | None = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> ndarray:
    """As `median`, of the elements that are not NaN."""
    return find_median("nanmedian", x, axis, out, keepdims)


def quantile(
    x: ArrayLike,
    /,
    q: ArrayLike,
    axis: Axes = None,
    out: ndarray | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
) -> ndarray:
    """The values that the fractions `q` of the elements lie below, by any of NumPy's methods.

    It takes no weights, and never overwrites its input. That of no elements is NaN. To check a `q`
    that is on a device, it waits.
    """
    return find_quantiles("quantile", x, q, axis, out, method, keepdims)


def nanquantile(
    x: ArrayLike,
    /,
    q: ArrayLike,
    axis: Axes = None,
    out: ndarray | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
) -> ndarray:
    """As `quantile`, of the elements that are not NaN."""
    return find_quantiles("nanquantile", x, q, axis, out, method, keepdims)


def percentile(
    x: ArrayLike,
    /,
    q: ArrayLike,
    axis: Axes = None,
    out: ndarray | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
) -> ndarray:
    """As `quantile`, with `q` from 0 to 100."""
    return find_quantiles("percentile", x, q, axis, out, method, keepdims)


def nanpercentile(
    x: ArrayLike,
    /,
    q: ArrayLike,
    axis: Axes = None,
    out: ndarray | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
) -> ndarray:
    """As `percentile`, of the elements that are not NaN."""
    return find_quantiles("nanpercentile", x, q, axis, out, method, keepdims)
