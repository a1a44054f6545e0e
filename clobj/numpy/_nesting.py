"""Finds the device's arrays in nested lists, which NumPy would copy to the host one by one."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

from .._arrays.array import Array
from .._base.process import state
from .._compute.dtypes import DType

MOST_DIMENSIONS = 64  # NumPy's limit, which also ends the search in a list that holds itself
MAY_HOLD_ARRAYS = (Array, list, tuple)


def arrays_in(value: object, depth: int = 0) -> Iterator[Array]:
    if isinstance(value, Array):
        yield value
    elif isinstance(value, list | tuple):
        if depth == MOST_DIMENSIONS:
            raise ValueError(f"the lists are nested more than {MOST_DIMENSIONS} deep")
        # By the types, since a list of numbers, or of rows of them, may be long.
        kinds = set(map(type, value))
        if kinds <= {list, tuple}:
            kinds = set(map(type, chain.from_iterable(value)))
        if any(issubclass(kind, MAY_HOLD_ARRAYS) for kind in kinds):
            for item in value:
                yield from arrays_in(item, depth + 1)


def holds_arrays(value: object) -> bool:
    return next(arrays_in(value), None) is not None


def joined(value: Any, dtype: DType | None = None) -> Any:
    """Lists that hold arrays become one array on their device. Anything else stays as it is."""
    is_nested = isinstance(value, list | tuple) and holds_arrays(value)
    return state.namespace().asarray(value, dtype) if is_nested else value
