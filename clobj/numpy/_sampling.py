"""Draws the indices of a permutation, or of a sample."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .._arrays.data import ArrayData
from .._arrays.layout import Sizes
from .._base.wrapper import unwrap
from .._compute import random
from .._compute.dtypes import FLOAT32, FLOAT64, INT64, UINT64
from .._compute.elementwise import evaluate
from .._compute.expression import Node, Pointer
from .._queues.queue import Queue
from ._creation import asarray
from ._distributions import float_dtype, real_parameter, where_it_is
from ._indexing import take
from ._ndarray import ndarray, wrap
from ._operands import ArrayLike
from ._seeds import Stream
from ._sorting import argsort, sort

# A sample that is at most this part of the population is drawn without putting all that in order.
SMALL_PART = 16


def random_keys(queue: Queue, stream: Stream, length: int) -> ArrayData:
    return random.integers(queue, stream.next_call(), (length,), UINT64, 0, 2**64 - 1)


def permutation(queue: Queue, stream: Stream, length: int) -> ndarray:
    return argsort(wrap(random_keys(queue, stream, length)), stable=True)


def with_repeats(queue: Queue, stream: Stream, population: int, shape: Sizes) -> ndarray:
    last = max(population - 1, 0)
    return wrap(random.integers(queue, stream.next_call(), shape, INT64, 0, last))


def without_repeats(queue: Queue, stream: Stream, population: int, count: int) -> ndarray:
    if count * SMALL_PART > population:
        return permutation(queue, stream, population)[:count].copy()
    # The first distinct ones of so many. The chance that they are too few is below 2^-192.
    drawn = with_repeats(queue, stream, population, (2 * count + 64,))
    order = argsort(drawn, stable=True)
    rising = take(drawn, order, mode="clip")
    later, neighbours = unwrap(order[1:]), (unwrap(rising[1:]), unwrap(rising[:-1]))
    evaluate(queue, "choice", Node("y == z ? LONG_MAX : x", INT64, later, *neighbours), later)
    return take(drawn, sort(order)[:count], mode="clip")


def probabilities(p: ArrayLike, queue: Queue, population: int) -> Any:
    """Checked, and still on the host if they were there, where float64 is always to be had."""
    found = where_it_is(p, queue)
    given = found.dtype if found.dtype.kind == "f" else FLOAT64
    if isinstance(found, ndarray):
        found = real_parameter("p", found, queue, FLOAT64 if found.dtype == FLOAT64 else FLOAT32)
    else:
        found = real_parameter("p", found, queue, FLOAT64)
    if found.shape != (population,):
        raise ValueError(f"p must have the shape {(population,)}, not {found.shape}")
    total = float(found.sum())
    if math.isnan(total):
        raise ValueError("the probabilities contain NaN")
    if (found < 0).any():
        raise ValueError("the probabilities must not be negative")
    if abs(total - 1) > math.sqrt(max(np.finfo(given).eps, np.finfo(FLOAT64).eps)):
        raise ValueError(f"the probabilities must sum to 1, not to {total}")
    return found


def weighted_with_repeats(queue: Queue, stream: Stream, p: Any, shape: Sizes) -> ndarray:
    """Sums of integers are exact, so every device agrees, and no small probability is lost."""
    ends = asarray((p * 2.0**62).astype(INT64), device=queue).cumsum()
    last = Node("x - 1", INT64, unwrap(ends[-1, ...]))
    drawn = random.integers_between(queue, stream.next_call(), shape, np.int64(0), last)
    item = Node("count_up_to_T(x, y, z)", INT64, drawn, Pointer(unwrap(ends)), np.int64(len(p)))
    return wrap(evaluate(queue, "choice", item, drawn))


def weighted_without_repeats(queue: Queue, stream: Stream, p: Any, count: int) -> ndarray:
    """Each item arrives after an exponential time whose rate is its probability; the first win."""
    if int(np.count_nonzero(p)) < count:
        raise ValueError("p has fewer entries that are not zero than the size of the sample")
    with np.errstate(divide="ignore"):
        logs = np.log(p)  # since a tiny probability may be beyond float32
    dtype = float_dtype(queue, None)
    rates = unwrap(asarray(logs, dtype, device=queue))
    # Not from `exponential`, whose smallest values, which decide here, are coarse in float32.
    fraction = "fmin(((T)y + 0.5f) * 0x1p-64f, 1 - T_EPSILON)"
    times = Node(f"log(-log1p(-{fraction})) - x", dtype, rates, random_keys(queue, stream, len(p)))
    return argsort(wrap(evaluate(queue, "choice", times)), stable=True)[:count].copy()
