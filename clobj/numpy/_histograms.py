"""Counting, or adding up weights, in bins."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from .._base.checks import count
from .._base.host import HostArray, convertible
from .._base.wrapper import unwrap
from .._compute import folds
from .._compute.device import device_of, divided_up, power_of_two_above, power_of_two_below
from .._compute.dtypes import COMPLEX64, FLOAT64, INT64, UINT32, c_type, widened
from .._compute.elementwise import evaluate, execute
from .._compute.expression import Indices, Node, Pointer, Value, cast, shape_of
from .._compute.loop import CPU_RUN
from .._compute.scan import scan
from .._queues.queue import Queue
from ._creation import asarray, zeros
from ._cumulative import cumulative_sum
from ._grids import arange
from ._joining import stack
from ._ndarray import ndarray, wrap
from ._operands import ArrayLike, array_on, queue_of
from ._sorted_search import Table, common_number_dtype, searchsorted
from ._sorting import from_each_row, sorted_with_order

COUNTERS = 2**18  # copies of few bins may take so many, which still fit in a cache
COUNTERS_IN_A_LINE = 16  # of a cache, which two copies should not share
MOST_IN_A_COPY = 2**31  # since atomics have 32 bits


def bincount(x: ArrayLike, /, weights: ArrayLike = None, minlength: int = 0) -> ndarray:
    """How often each of 0, 1, 2, ... occurs, or the sum of its `weights`. It waits for the largest.

    Weights are added in another order than NumPy's, which is the same on every run.
    """
    queue, length = queue_of(x, weights), count("minlength", minlength)
    bins = array_on(queue, x)
    if bins.ndim != 1:
        raise ValueError(f"bincount takes a 1-d array, not one of shape {bins.shape}")
    if bins.dtype.kind not in "biu" and (bins.size or hasattr(x, "dtype")):
        raise TypeError(f"bincount takes integers, not {bins.dtype}")
    if bins.size:
        lowest, highest = stack([bins.min(), bins.max()]).tolist()
        if lowest < 0:
            raise ValueError(f"bincount takes no negative numbers, but got {lowest}")
        length = max(length, highest + 1)
    if weights is None:
        return counts_in(queue, cast(unwrap(bins), INT64), length)
    amounts = weights_for(bins, weights)
    if amounts.dtype.kind == "c":
        raise TypeError(f"the weights of bincount must be real, not {amounts.dtype}")
    real = device_of(queue).default(FLOAT64)
    return sums_in(queue, cast(unwrap(bins), INT64), length, amounts.astype(real, copy=False))


def weights_for(x: ndarray, weights: ArrayLike) -> ndarray:
    amounts = array_on(x.queue, weights)
    if amounts.shape != x.shape:
        raise ValueError(f"weights has the shape {amounts.shape}, but the array has {x.shape}")
    c_type(amounts.dtype)  # which raises unless it is a number
    return amounts


def counts_in(queue: Queue, bins: Value, length: int) -> ndarray:
    """How many of `bins` have each value below `length`. Any others are -1.

    Runs of elements take turns among copies of the counters, so that few meet at one counter.
    """
    places, width = Indices.flat(shape_of(bins)), max(length, COUNTERS_IN_A_LINE)
    size, run = places.layout.size, CPU_RUN if device_of(queue).is_cpu else 32
    copies = power_of_two_below(min(COUNTERS // width, size // max(width, run)))
    copies = max(copies, power_of_two_above(divided_up(size, MOST_IN_A_COPY)))
    counters = zeros((copies, width), UINT32, device=queue)
    numbers = map(np.int64, (run.bit_length() - 1, copies - 1, width))
    start = Node("(x >> y & z) * w", INT64, places, *numbers)
    pointer = Pointer(unwrap(counters), is_written=True)
    execute(
        queue, "bincount", Node("if (y >= 0) atomic_inc(x + z + y)", None, pointer, bins, start)
    )
    counts: ndarray = counters[:, :length].sum(axis=0, dtype=INT64)
    return counts


def sums_in(queue: Queue, bins: Value, length: int, weights: ndarray) -> ndarray:
    """As `counts_in`. Atomics would add in any order, so the weights are sorted by their bins."""
    result = zeros(length, weights.dtype, device=queue)
    if not weights.size:
        return result
    narrow = np.min_scalar_type(length)  # which has few digits, and room for -1 after all the bins
    keys, order = sorted_with_order(wrap(evaluate(queue, "bins", cast(bins, narrow))).reshape(-1))
    bounds = searchsorted(keys, arange(length + 1, dtype=narrow, device=queue))
    amounts = from_each_row(weights.reshape(-1), order)
    if weights.dtype.kind in "biu":  # whose differences are exact, even if the totals wrap
        totals = from_each_row(cumulative_sum(amounts, include_initial=True), bounds)
        result[...] = totals[1:] - totals[:-1]
    else:
        add_runs(keys, bounds, amounts.real, result.real)
        if weights.dtype.kind == "c":
            add_runs(keys, bounds, amounts.imag, result.imag)
    return result


def add_runs(keys: ndarray, bounds: ndarray, amounts: ndarray, out: ndarray) -> None:
    """By a scan of pairs, kept as complex numbers: a sum, and whether it began at a run's start."""
    queue, real = keys.queue, widened(amounts.dtype)
    pair = np.result_type(real, COMPLEX64)
    kind, places = c_type(pair), Indices.flat(keys.shape)
    is_first = Node(
        "x > 0 && x < w && y[z + x - 1] != y[z + x]",
        real,
        places,
        *Table.of(keys, keys.dtype, queue),
    )
    pairs = Node(f"({kind})(x, y)", pair, cast(unwrap(amounts), real), is_first)
    fold = folds.Fold(f"({kind})(0)", f"b.y != 0 ? b : ({kind})(a.x + b.x, a.y)")
    totals = Pointer(scan(queue, "add_runs", pairs, (0,), fold))
    code, ends = (
        "0 <= y && y < z && z <= w ? x[z - 1].x : 0",
        map(unwrap, (bounds[:-1], bounds[1:])),
    )
    evaluate(queue, "run_sums", Node(code, real, totals, *ends, np.int64(keys.size)), unwrap(out))


def histogram(
    x: ArrayLike,
    /,
    bins: ArrayLike = 10,
    range: tuple[float, float] | None = None,
    density: bool | None = None,
    weights: ArrayLike = None,
) -> tuple[ndarray, ndarray]:
    """How many elements are in each bin, or the sum of their `weights`; and the bins' edges.

    `bins` is their number or their edges, and not the name of a rule. It waits if it has to find
    the `range`, or to check edges that are on a device.
    """
    queue = queue_of(x, bins, weights)
    values = array_on(queue, x)
    amounts = None if weights is None else weights_for(values, weights)
    if values.dtype.kind == "c":
        raise TypeError(f"histogram takes real numbers, not {values.dtype}")
    host = edges_for(values, bins, range)
    edges = asarray(host, device_of(queue).default(host.dtype), device=queue)
    dtype, length = common_number_dtype(queue, values.dtype, edges.dtype), max(edges.size - 1, 0)
    table = Table.of(edges, dtype, queue)
    found = Node("bin_of_T(x, y + z, w)", INT64, cast(unwrap(values), dtype), *table)
    if amounts is None:
        totals = counts_in(queue, found, length)
    else:
        totals = sums_in(queue, found, length, amounts)
    if density:
        widths = asarray(np.diff(host), device_of(queue).default(FLOAT64), device=queue)
        totals = totals / widths / totals.sum()
    return totals, edges


def edges_for(x: ndarray, bins: ArrayLike, limits: Any) -> HostArray:
    """NumPy works them out and checks them, from no more than the least and greatest elements."""
    if isinstance(bins, str):
        raise ValueError(f"bins must be a number or the edges; the rule {bins!r} is not supported")
    given = np.asarray(convertible(bins))
    ends: HostArray = np.empty(0, x.dtype)
    if not given.ndim and limits is None and x.size:
        ends = stack([x.min(), x.max()]).numpy()
    if limits is not None:
        limits = [np.asarray(end)[()] if isinstance(end, ndarray) else end for end in limits]
    ends = ends.astype(np.uint8) if x.dtype.kind == "b" else ends
    return np.histogram_bin_edges(ends, given if given.ndim else operator.index(given), limits)
