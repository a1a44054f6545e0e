"""Turns a function of elementwise operations into one kernel."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from .._arrays.array import Array
from .._arrays.data import ArrayData
from .._arrays.fusing import fusing
from .._base.checks import function as checked_function
from .._base.wrapper import peek, unwrap
from .._compute.elementwise import evaluate_all
from .._queues.queue import Queue
from ._ndarray import wrap
from ._operands import check_out, data_of, delivered, operands, queue_of, strong
from ._traced import Traced

R = TypeVar("R")


def fuse(function: Callable[..., R]) -> Callable[..., R]:
    """Make a function run as one kernel, with the same results bit for bit.

    The function runs at every call, on stand-ins that have its arrays' shapes and dtypes but no
    values. So it may use Python's loops, closures and branches on numbers. The kernel is built once
    for each expression, and serves all shapes and numbers.

    Args:
        function: It does elementwise operations on its arrays, and then at most one reduction. It
            returns an array, or a tuple or a list of them.

    Returns:
        The fused function. It takes `out=` too, unless `function` has a parameter of that name.
        It raises TypeError for what cannot be fused, such as indexing or a branch on a value.
    """
    checked_function("function", function)
    name = getattr(function, "__name__", "fused")
    takes_out = "out" in inspect.signature(function).parameters

    @functools.wraps(function)
    def fused(*arguments: Any, **options: Any) -> Any:
        out = None if takes_out else options.pop("out", None)
        if fusing.is_on:  # it becomes part of the function that calls it
            result = function(*arguments, **options)
            return result if out is None else assigned(name, result, out)
        queue = queue_of(*listed(out), *arguments, *options.values())
        arguments = tuple(traced(each, queue) for each in arguments)
        options = {key: traced(each, queue) for key, each in options.items()}
        try:
            fusing.is_on, fusing.has_reduced = True, False
            result = function(*arguments, **options)
        finally:
            fusing.is_on = fusing.has_reduced = False
        found = finished(name, queue, listed(result), out)
        if not isinstance(result, tuple | list):
            return found[0]
        return getattr(result, "_make", type(result))(found)

    return fused


def listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, tuple | list) else [value]


def traced(value: Any, queue: Queue) -> Any:
    is_array = isinstance(value, Array) or (isinstance(value, np.ndarray) and value.ndim)
    return Traced(queue, data_of(value, queue)) if is_array else value


def assigned(name: str, result: Any, out: Any) -> Any:
    """For `out=` inside another fused function."""
    for each, target in zip(listed(result), listed(out), strict=True):
        call = operands(each, out=target)
        call.result(name, strong(call.items[0], call.queue), target)
    return out


def finished(name: str, queue: Queue, results: list[Any], out: Any) -> list[Any]:
    outs: list[Any] = [None] * len(results) if out is None else listed(out)
    if len(outs) != len(results):
        raise ValueError(f"{name} has {len(results)} results, but out has {len(outs)} arrays")
    by_shape: dict[Any, list[int]] = {}
    for place, (result, target) in enumerate(zip(results, outs, strict=True)):
        if target is not None:
            check_out(name, target, np.result_type(getattr(result, "dtype", result)))
        if isinstance(result, Traced) and not result.is_reduced:
            by_shape.setdefault((result if target is None else target).shape, []).append(place)
    # With several kernels, one could overwrite what the next reads.
    is_direct = len(by_shape) == 1 and len(next(iter(by_shape.values()))) == len(results)
    found: list[Any] = [peek(each) if isinstance(each, Traced) else each for each in results]
    for places in by_shape.values():
        targets = [unwrap(outs[i]) if is_direct and outs[i] is not None else None for i in places]
        values = [found[place] for place in places]
        for place, data in zip(places, evaluate_all(queue, name, values, targets), strict=True):
            found[place] = data
    for place, (value, target) in enumerate(zip(found, outs, strict=True)):
        if target is None:
            found[place] = wrap(value) if isinstance(value, ArrayData) else value
        else:
            data = value if isinstance(value, ArrayData) else data_of(value, queue)
            found[place] = target if is_direct else delivered(name, data, target)
    return found
