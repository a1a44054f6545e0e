"""New arrays that do not start as a copy of the host's."""

from typing import Any

import numpy as np

from .._base.checks import Shape, instance
from .._base.dtypes import DTypeLike
from .._queues.queue import Queue
from .array import Array


def empty(queue: Queue, shape: Shape, dtype: DTypeLike, *, order: str = "C") -> Array:
    """A new Array whose contents are not initialised."""
    return Array(queue, shape, dtype, order=order)


def empty_like(like: Array) -> Array:
    """A new, contiguous Array with the queue, shape, dtype and order of another."""
    is_fortran = instance("like", like, Array).T._is_dense and not like._is_dense
    return Array(like.queue, like.shape, like.dtype, order="F" if is_fortran else "C")


def full(
    queue: Queue, shape: Shape, value: Any, dtype: DTypeLike | None = None, *, order: str = "C"
) -> Array:
    """A new Array of `value`. As in NumPy, the dtype is by default that of the value."""
    result = Array(queue, shape, np.asarray(value).dtype if dtype is None else dtype, order=order)
    result[...] = value
    return result


def zeros(queue: Queue, shape: Shape, dtype: DTypeLike, *, order: str = "C") -> Array:
    """A new Array of zeros."""
    result = Array(queue, shape, dtype, order=order)
    Array(queue, result.nbytes, np.uint8, buffer=result._storage())[...] = 0
    return result
