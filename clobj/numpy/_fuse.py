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
from .._arrays.layout import Sizes
from .._base.checks import function as checked_function
from .._base.checks import kind_of
from .._base.wrapper import peek, unwrap
from .._compute import arrays
from .._compute.elementwise import evaluate_all
from .._compute.expression import Node, broadcast_shapes, shape_of
from .._queues.queue import Queue
from ._ndarray import wrap
from ._operands import check_out, data_of, operand, operands, queue_of, strong
from ._traced import Traced

R = TypeVar("R")


def fuse(function: Callable[..., R]) -> Callable[..., R]:
    """Make a function run as one kernel, with the same results bit for bit.

    The function runs at every call, on stand-ins that have its arrays' shapes and dtypes but no
    values. So it may use Python's loops, closures and branches on numbers. The kernel is built once
    for each expression, and serves all shapes and numbers. The arrays are read once the function
    has returned, so it must not change them with a kernel or a queue's command.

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
        return run(function, name, arguments, options, out)

    return fused


def run(
    function: Callable[..., Any],
    name: str,
    arguments: tuple[Any, ...],
    options: dict[str, Any],
    out: Any,
) -> Any:
    """Apart from `fused`, which cloudpickle copies with its globals, and cannot with `fusing`."""
    if fusing.is_on:  # it becomes part of the function that calls it
        result = function(*arguments, **options)
        return result if out is None else assigned(name, result, out)
    queue = queue_of(*listed(out), *arguments, *options.values())
    try:
        fusing.is_on, fusing.has_reduced, fusing.call = True, False, object()
        result = function(
            *(traced(each, queue) for each in arguments),
            **{key: traced(each, queue) for key, each in options.items()},
        )
        values = [value_of(each) for each in listed(result)]
    finally:
        fusing.is_on, fusing.has_reduced, fusing.call = False, False, None
    if out is None:
        found = computed(name, queue, listed(result), values)
    else:
        write(name, queue, values, found := outs_for(name, result, out))
    if not isinstance(result, tuple | list):
        return found[0]
    return getattr(result, "_make", type(result))(found)


def listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, tuple | list) else [value]


def traced(value: Any, queue: Queue) -> Any:
    is_array = isinstance(value, Array) or (isinstance(value, np.ndarray) and value.ndim)
    return Traced(queue, data_of(value, queue)) if is_array else value


def value_of(result: Any) -> Any:
    if isinstance(result, Traced):
        result.refuse_if_escaped()
        return peek(result)
    if not (result is None or isinstance(result, Array | np.ndarray) or np.isscalar(result)):
        raise TypeError(
            "a fused function returns an array, or one tuple or list of them, which cannot be or"
            f" hold {kind_of(result)}"
        )
    return result


def outs_for(name: str, result: Any, out: Any) -> list[Any]:
    count, outs = len(listed(result)), listed(out)
    if len(outs) != count:
        raise ValueError(f"{name} has {count} results, but out has {len(outs)} arrays")
    return outs


def assigned(name: str, result: Any, out: Any) -> Any:
    """For `out=` inside another fused function. A result may itself be one of `out`."""
    outs = outs_for(name, result, out)
    calls = [operands(each, out=target) for each, target in zip(listed(result), outs, strict=True)]
    for call, target in zip(calls, outs, strict=True):
        call.result(name, strong(call.items[0], call.queue), target)
    return out


def by_shape(shapes: dict[int, Sizes]) -> list[list[int]]:
    """The places of the results that each kernel gives."""
    return [[i for i in shapes if shapes[i] == each] for each in dict.fromkeys(shapes.values())]


def computed(name: str, queue: Queue, results: list[Any], values: list[Any]) -> list[Any]:
    """With a new array for each stand-in."""
    found, shapes = [*results], {}
    for place, result in enumerate(results):
        if isinstance(result, Traced) and result.is_reduced:
            found[place] = wrap(values[place])
        elif isinstance(result, Traced):
            shapes[place] = result.shape
    for places in by_shape(shapes):
        made = evaluate_all(queue, name, [values[i] for i in places], [None] * len(places))
        for place, data in zip(places, made, strict=True):
            found[place] = wrap(data)
    return found


def write(name: str, queue: Queue, results: list[Any], outs: list[Any]) -> None:
    """Each result is cast and broadcast. Nothing is written unless all can be."""
    values = [
        x if isinstance(x, Node | ArrayData) else strong(operand(x, queue), queue) for x in results
    ]
    for value, out in zip(values, outs, strict=True):
        check_out(name, out, value.dtype)
        check_out(name, out, value.dtype, broadcast_shapes([shape_of(value), out.shape]))
        arrays.check_writable(unwrap(out))
    targets = [unwrap(out) for out in outs]
    kernels = by_shape({place: out.shape for place, out in enumerate(outs)})
    # With several kernels, one could overwrite what the next reads.
    written = targets if len(kernels) == 1 else [arrays.new(queue, x.shape, x.dtype) for x in outs]
    for places in kernels:
        evaluate_all(queue, name, [values[i] for i in places], [written[i] for i in places])
    if written is not targets:
        for target, data in zip(targets, written, strict=True):
            arrays.copy_into(target, data)
