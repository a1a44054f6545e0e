"""Lets NumPy's own functions run clobj.numpy's, which are found by their names."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache
from typing import Any, NoReturn

import numpy as np

from .._base.process import state
from .._queues.queue import Queue
from ._nesting import holds_arrays

Function = Callable[..., Any]

# The function that does each ufunc's `reduce`, and `accumulate`.
FOLDS = {
    "reduce": {
        "add": "sum", "multiply": "prod", "maximum": "max", "minimum": "min", "fmax": "nanmax",
        "fmin": "nanmin", "logical_and": "all", "logical_or": "any",
    },
    "accumulate": {"add": "cumsum", "multiply": "cumprod"},
}  # fmt: skip
UFUNC_DEFAULTS = {"casting": "same_kind", "order": "K", "subok": True, "where": True, "dtype": None}
POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)


class Protocols:
    __slots__ = ()
    device: Queue
    __array_priority__ = 1.0  # Dask wants one; this is above only a plain NumPy array's

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        given = (*inputs, *options.get("out", ()), options.get("where"))
        if any(is_foreign(type(each), "__array_ufunc__") for each in given):
            return NotImplemented
        name = ufunc.__name__
        label = f"numpy.{name}" if method == "__call__" else f"numpy.{name}.{method}"
        if getattr(np, name, None) is not ufunc:  # such as SciPy's, whose meaning may differ
            refuse(f"the ufunc {name}")
        if method in FOLDS:
            name, options = FOLDS[method].get(name, ""), {"axis": 0, **options}
        elif method not in ("__call__", "outer"):
            refuse(label)
        function = own_function("numpy", name) or refuse(label)
        if outs := options.get("out"):
            if any(isinstance(each, np.ndarray) for each in outs):
                raise TypeError(
                    f"{label} cannot write a device's result to a NumPy array, as `host += x`"
                    " would; use x.numpy() to work on the host"
                )
            options["out"] = outs[0] if len(outs) == 1 else outs
        if method == "outer":
            first, second = (self._beside(each) for each in inputs)
            inputs = (first[(..., *[None] * second.ndim)], second)
        return function(*inputs, **understood(label, function, options, UFUNC_DEFAULTS))

    def __array_function__(
        self,
        func: Function,
        types: Collection[type],
        args: Sequence[Any],
        kwargs: Mapping[str, Any],
    ) -> Any:
        if any(is_foreign(each, "__array_function__") for each in types):
            return NotImplemented
        label = f"{func.__module__}.{func.__name__}"
        function = own_function(func.__module__, func.__name__) or refuse(label)
        arguments, options = rearranged(label, func, function, args, kwargs)
        given = (*args, *kwargs.values())
        came_as_like = not any(each is self or holds_arrays(each) for each in given)
        if came_as_like and "device" in parameters_of(function) and options.get("device") is None:
            options["device"] = self.device
        return function(*arguments, **options)

    def _beside(self, value: Any) -> Any:
        if isinstance(value, Protocols):
            return value
        return state.namespace().asarray(value, device=None if holds_arrays(value) else self.device)


def is_foreign(kind: type, protocol: str) -> bool:
    """Whether it is another library's array, such as Dask's, which may hold ours."""
    numpys = getattr(np.ndarray, protocol)
    return getattr(kind, protocol, numpys) is not numpys and not issubclass(kind, Protocols)


def refuse(what: str) -> NoReturn:
    raise TypeError(f"clobj.numpy does not have {what}; use x.numpy() to work on the host")


def own_function(module: str, name: str) -> Function | None:
    """`module` is NumPy's, such as "numpy.linalg"."""
    root, *path = [*module.split("."), name]
    found = state.namespace() if root == "numpy" else None
    for part in path:
        found = None if part.startswith("_") else getattr(found, part, None)
    return found if callable(found) else None


@cache
def parameters_of(function: Function) -> Mapping[str, inspect.Parameter]:
    try:
        return inspect.signature(function).parameters
    except ValueError:  # older NumPy's functions in C
        return {}


def rearranged(
    label: str, numpys: Function, own: Function, args: Sequence[Any], kwargs: Mapping[str, Any]
) -> tuple[list[Any], dict[str, Any]]:
    """The standard has some arguments only by position, and others only by name."""
    theirs, ours = parameters_of(numpys), parameters_of(own)
    their_names, own_names = (
        [name for name, each in parameters.items() if each.kind in POSITIONAL]
        for parameters in (theirs, ours)
    )
    arguments, options = [*args], dict(kwargs)
    for name, own_name in [*zip(their_names, own_names, strict=False)][len(args) :]:
        if name not in options or (name in ours and ours[name].kind != POSITIONAL[0]):
            break
        if ours[own_name].kind != POSITIONAL[0] and len(arguments):
            break  # which has another name, and so may have another meaning
        arguments.append(options.pop(name))
    if not any(each.kind == each.VAR_POSITIONAL for each in ours.values()):
        while len(arguments) > len(own_names):
            if len(arguments) > len(their_names):
                refuse(f"{label} with {len(arguments)} arguments")
            name = their_names[len(arguments) - 1]
            options[name] = arguments.pop()
    defaults = {name: each.default for name, each in theirs.items()}
    return arguments, understood(label, own, options, defaults)


def understood(
    label: str, function: Function, options: Mapping[str, Any], defaults: Mapping[str, Any]
) -> dict[str, Any]:
    """An option that `function` lacks does no harm if it has NumPy's default."""
    ours, kept = parameters_of(function), {}
    takes_any = any(each.kind == each.VAR_KEYWORD for each in ours.values())
    for name, value in options.items():
        if type(value).__name__ == "_NoValueType":  # NumPy's mark for what was not given
            continue
        if takes_any or (name in ours and ours[name].kind != POSITIONAL[0]):
            kept[name] = value
        elif not (name in defaults and is_same(value, defaults[name])):
            refuse(f"{label} with {name}=")
    return kept


def is_same(value: Any, default: Any) -> bool:
    return type(value) is type(default) and bool(value == default)
