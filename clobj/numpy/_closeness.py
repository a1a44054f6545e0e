"""Whether two arrays are equal, or nearly so."""

from __future__ import annotations

import cmath
from typing import Any

from .._compute import arrays, folds
from .._compute.dtypes import BOOL
from .._compute.expression import Value, shape_of
from .._compute.reduction import reduce
from ._elementwise import isfinite, isnan
from ._ndarray import ndarray
from ._operands import ArrayLike, Operands, as_dtype, is_number, operands, promoted, strong
from ._traced import Traced
from ._ufunc import expression_of, stand_ins
from ._utilities import all


def isclose(
    a: ArrayLike,
    b: ArrayLike,
    rtol: ArrayLike = 1e-05,
    atol: ArrayLike = 1e-08,
    equal_nan: bool = False,
) -> ndarray:
    """Whether `abs(a - b) <= atol + rtol * abs(b)`. An infinity is close only to itself."""
    call = operands(a, b, rtol, atol)
    return call.result("isclose", closeness(call, equal_nan))


def allclose(
    a: ArrayLike,
    b: ArrayLike,
    rtol: ArrayLike = 1e-05,
    atol: ArrayLike = 1e-08,
    equal_nan: bool = False,
) -> bool:
    """Whether all elements are close. This waits; but in a fused function it is a reduction."""
    call = operands(a, b, rtol, atol)
    return holds_everywhere("allclose", call, closeness(call, equal_nan))


def array_equal(a1: ArrayLike, a2: ArrayLike, equal_nan: bool = False) -> bool:
    """Whether shapes and elements are equal. This waits; but in a fused function it reduces."""
    call = operands(a1, a2)
    a1, a2 = (Traced(call.queue, strong(item, call.queue)) for item in call.items)
    if a1.shape != a2.shape:
        return False
    same = (a1 == a2) | (isnan(a1) & isnan(a2)) if equal_nan else a1 == a2
    return holds_everywhere("array_equal", call, expression_of(same))


def closeness(call: Operands, equal_nan: bool) -> Value:
    items: Any = call.items
    if is_number(items[1]):
        items[0] = strong(items[0], call.queue)
        items[1] = items[1] * 1.0 if type(items[1]) is int else items[1]
    else:  # as floats, whose difference does not wrap around
        items[1] = as_dtype(items[1], promoted([items[1], 1.0], call.queue))
    a, b, rtol, atol = stand_ins(call)
    close = (abs(a - b) <= atol + rtol * abs(b)) & on_either(b, cmath.isfinite, isfinite) | (a == b)
    if equal_nan:
        close = close | on_either(a, cmath.isnan, isnan) & on_either(b, cmath.isnan, isnan)
    return expression_of(close)


def on_either(x: Any, for_number: Any, for_array: Any) -> Any:
    """A Python number is tested on the host, which needs no kernel."""
    return for_number(x) if is_number(x) else for_array(x)


def holds_everywhere(name: str, call: Operands, value: Value) -> bool:
    if call.is_traced:
        return all(Traced(call.queue, value))  # type: ignore[return-value]
    axes = tuple(range(len(shape_of(value))))
    found = reduce(call.queue, name, value, axes, folds.multiplying(BOOL), None)
    return bool(arrays.download(found))
