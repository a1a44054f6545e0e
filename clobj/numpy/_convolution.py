"""The convolution of two sequences, as a reduction."""

from __future__ import annotations

from typing import Literal

import numpy as np

from .._base.checks import one_of
from .._base.wrapper import unwrap
from .._compute import folds
from .._compute.dtypes import INT64, widened
from .._compute.elementwise import evaluate
from .._compute.expression import Indices, Node, cast
from .._compute.reduction import reduce
from ._ndarray import ndarray, wrap
from ._operands import ArrayLike, array_on, queue_of
from ._sorted_search import Table, common_number_dtype


def convolve(
    a: ArrayLike, v: ArrayLike, mode: Literal["full", "same", "valid"] = "full"
) -> ndarray:
    """The discrete convolution of two 1-d arrays. As NumPy's, it multiplies every pair."""
    queue = queue_of(a, v)
    given = [array_on(queue, each) for each in (a, v)]
    if any(each.ndim > 1 or not each.size for each in given):
        shapes = " and ".join(str(each.shape) for each in given)
        raise ValueError(f"convolve takes 1-d arrays that are not empty, not the shapes {shapes}")
    short, long = sorted((each.reshape(-1) for each in given), key=len)
    m, n = len(short), len(long)
    modes = {"full": (0, n + m - 1), "same": ((m - 1) // 2, n), "valid": (m - 1, n - m + 1)}
    first, length = one_of("mode", mode, modes)
    dtype = common_number_dtype(queue, short.dtype, long.dtype)
    own = widened(dtype)
    # A term for each result and each of the short one. Padding with 0 would turn inf into NaN.
    place = Node("x + y - z", INT64, np.int64(first), Indices.flat((length, 1)), Indices.flat((m,)))
    product = folds.in_x_and_y(folds.multiplying(own))
    pointer, start, size = Table.of(long, own, queue)
    is_inside = Node("x >= 0 && x < y", INT64, place, size)
    read = Node("x[y + (w ? z : 0)]", own, pointer, start, place, is_inside)
    term = Node(
        "y ? x : (T)(0)", own, Node(product, own, read, cast(unwrap(short), own)), is_inside
    )
    sums = reduce(queue, "convolve", term, (1,), folds.adding(own))
    return wrap(sums if own == dtype else evaluate(queue, "astype", cast(sums, dtype)))
