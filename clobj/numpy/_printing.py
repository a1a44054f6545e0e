"""Prints an array as NumPy would, from a copy of only the elements that are shown."""

from __future__ import annotations

import re

import numpy as np

from .._arrays.array import Array
from .._arrays.layout import Layout
from .._base.errors import ReleasedError
from .._base.host import HostArray
from .._base.wrapper import unwrap
from .._compute import arrays

PREFIX = "array("


def text_of(x: Array, is_repr: bool) -> str:
    try:
        if (ownership := unwrap(x).memory_object().ownership) and not ownership.is_acquired:
            return f"<clobj.numpy.ndarray {x.shape} {x.dtype} not acquired>"
        if x.size <= np.get_printoptions()["threshold"] or not x.ndim:
            return repr(x.numpy()) if is_repr else str(x.numpy())
        edges = edges_of(x)
    except ReleasedError:
        return f"<clobj.numpy.ndarray {x.shape} {x.dtype} released>"
    if not is_repr:
        return np.array2string(edges, threshold=0)
    text = PREFIX + np.array2string(edges, separator=", ", prefix=PREFIX, suffix=")", threshold=0)
    # Whether the shape and the dtype follow depends on NumPy's version and options.
    blank = np.array_repr(np.broadcast_to(np.zeros((), x.dtype), x.shape))
    if not (found := re.search(r"\],\s+((?:shape|dtype)=.*)", blank)):
        return text + ")"
    last_line = text.rpartition("\n")[2]
    fits = len(f"{last_line}, {found[1]}") <= np.get_printoptions()["linewidth"]
    return text + (", " if fits else ",\n" + " " * len(PREFIX)) + found[1]


def edges_of(x: Array) -> HostArray:
    """Each long axis has its two ends, with one element between for NumPy to leave out."""
    edge, data = max(np.get_printoptions()["edgeitems"], 1), unwrap(x)
    shape, strides, long_axes = [], [], []
    for axis, (length, stride) in enumerate(zip(x.shape, x.strides, strict=True)):
        if length > 2 * edge:
            long_axes.append(axis)
            shape += [2, edge]
            strides += [(length - edge) * stride, stride]
        else:
            shape.append(length)
            strides.append(stride)
    ends = data.view(Layout(tuple(shape), tuple(strides), x.offset, x.dtype.itemsize))
    host = arrays.download(ends).reshape([min(length, 2 * edge) for length in x.shape])
    for axis in long_axes:
        host = host.take([*range(edge), 0, *range(edge, 2 * edge)], axis)
    return host
