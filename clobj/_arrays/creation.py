"""New arrays that do not start as a copy of the host's."""

from typing import Any

import numpy as np

from .._base.accelerator import accelerated, with_shortcut
from .._base.checks import Shape, instance
from .._base.dtypes import DTypeLike
from .._base.wrapper import unwrap
from .._queues.queue import Queue
from .array import Array, assign
from .layout import Layout

# For the accelerator: by a shape and the id of a dtype as given, what `empty` has made of them.
known_layouts: dict[tuple[Any, int], tuple[Layout, np.dtype[Any], int, object]] = {}
MOST_KNOWN_LAYOUTS = 256


@with_shortcut("empty")
def empty(queue: Queue, shape: Shape, dtype: DTypeLike, *, order: str = "C") -> Array:
    """Make an Array whose contents are not initialised.

    Args:
        queue: The queue on which its own methods run.
        shape: The length of each dimension.
        dtype: The type of its elements.
        order: "C" if the last index runs fastest, and "F" if the first does.

    Returns:
        The new Array.

    Raises:
        TypeError: `dtype` holds Python objects.
        CLError: The device cannot allocate that much.
    """
    result = Array(queue, shape, dtype, order=order)
    is_plain = type(shape) is int or (type(shape) is tuple and {*map(type, shape)} <= {int})
    if accelerated and is_plain and order == "C" and isinstance(dtype, type | str | np.dtype):
        if len(known_layouts) >= MOST_KNOWN_LAYOUTS:
            known_layouts.clear()
        data = unwrap(result)
        known_layouts[shape, id(dtype)] = data.layout, data.dtype, data.nbytes, dtype
    return result


def empty_like(like: Array) -> Array:
    """Make an Array like another, whose contents are not initialised.

    Args:
        like: The Array whose queue, shape, dtype and order it gets.

    Returns:
        The new, contiguous Array.

    Raises:
        CLError: The device cannot allocate that much.
    """
    is_fortran = unwrap(instance("like", like, Array).T).is_dense and not unwrap(like).is_dense
    return Array(like.queue, like.shape, like.dtype, order="F" if is_fortran else "C")


def full(
    queue: Queue, shape: Shape, value: Any, dtype: DTypeLike | None = None, *, order: str = "C"
) -> Array:
    """Make an Array that is filled with a value.

    Args:
        queue: The queue that fills it, and on which its own methods run.
        shape: The length of each dimension.
        value: An element, or anything that can be broadcast to `shape`.
        dtype: The type of its elements. As in NumPy, it is by default that of `value`.
        order: "C" if the last index runs fastest, and "F" if the first does.

    Returns:
        The new Array.

    Raises:
        OverflowError: `dtype` cannot hold `value`.
        CLError: The device cannot allocate that much.
    """
    result = Array(queue, shape, np.asarray(value).dtype if dtype is None else dtype, order=order)
    assign(result, value, is_new=True)
    return result


def zeros(queue: Queue, shape: Shape, dtype: DTypeLike, *, order: str = "C") -> Array:
    """Make an Array of zeros.

    Args:
        queue: The queue that fills it, and on which its own methods run.
        shape: The length of each dimension.
        dtype: The type of its elements.
        order: "C" if the last index runs fastest, and "F" if the first does.

    Returns:
        The new Array.

    Raises:
        TypeError: `dtype` holds Python objects.
        CLError: The device cannot allocate that much.
    """
    result = Array(queue, shape, dtype, order=order)
    as_bytes = Array(queue, result.nbytes, np.uint8, buffer=unwrap(result).public_buffer())
    assign(as_bytes, 0, is_new=True)
    return result
