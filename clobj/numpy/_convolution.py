"""The convolution of two sequences, as a reduction."""

from __future__ import annotations

from typing import Literal

import numpy as np

from .._base.checks import one_of
from .._compute import folds
from .._compute.device import divided_up
from .._compute.dtypes import INT64, UINT32, UINT64, c_type, widened
from .._compute.elementwise import evaluate
from .._compute.expression import Indices, Node, cast
from .._compute.reduction import reduce
from ._ndarray import ndarray, wrap
from ._operands import ArrayLike, array_on, queue_of
from ._sorted_search import Table, common_number_dtype

TERMS = 32  # that one loop adds up; a reduction adds those sums, which shares out a long one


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
    if dtype.kind in "biu":  # unsigned, so that they wrap around
        own = UINT32 if dtype.kind != "b" and dtype.itemsize <= 4 else UINT64
    place = Node("x + y", INT64, Indices.flat((length,)), np.int64(first))
    start = Node("x * y", INT64, Indices.flat((divided_up(m, TERMS), 1)), np.int64(TERMS))
    name = "complex_convolve" if dtype.kind == "c" else "convolve"
    code = f"{name}_{c_type(own)}(x, z + w, x4, x5 + x6, y, min(y + {TERMS}, x7))"
    parts = Node(code, own, place, start, *Table.of(long, own, queue), *Table.of(short, own, queue))
    sums = reduce(queue, "convolve", parts, (0,), folds.adding(own))
    return wrap(sums if own == dtype else evaluate(queue, "astype", cast(sums, dtype)))
