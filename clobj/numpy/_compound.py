"""The elementwise functions that are more than one line of the table. Each is still one kernel."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np

from .._arrays.array import Array
from .._base.dtypes import DTypeLike
from .._base.wrapper import unwrap
from .._compute.call_cache import cached
from .._compute.dtypes import BOOL, c_type, real_dtype
from .._compute.elementwise import evaluate_all
from .._compute.expression import Node, Value
from ._elementwise import floor_divide, maximum, minimum, remainder, rint
from ._ndarray import ndarray, wrap
from ._operands import ArrayLike, as_dtype, check_out, operands, promoted, strong
from ._traced import Traced
from ._ufunc import expression_of, masked, stand_ins, with_mask


@cached
def clip(
    x: ArrayLike,
    /,
    min: ArrayLike = None,
    max: ArrayLike = None,
    out: ndarray | None = None,
    *,
    a_min: ArrayLike = None,
    a_max: ArrayLike = None,
) -> ndarray:
    """`x` held between two bounds, either of which may be None. NaN in any of them gives NaN.

    The result has the dtype of `x` unless a bound promotes it. `a_min` and `a_max` are NumPy's
    names for the bounds.
    """
    if (min is not None and a_min is not None) or (max is not None and a_max is not None):
        raise ValueError("a bound was given twice; pass min and max, or a_min and a_max")
    bounds = {maximum: a_min if min is None else min, minimum: a_max if max is None else max}
    bounds = {function: bound for function, bound in bounds.items() if bound is not None}
    call = operands(x, *bounds.values(), out=out)
    call.items[0] = own = strong(call.items[0], call.queue)
    dtype = promoted(call.items, call.queue)
    c_type(dtype)  # which raises unless it is a number
    result: Any = Traced(call.queue, as_dtype(own, dtype))
    for function, bound in zip(bounds, call.items[1:], strict=True):
        if type(bound) is int and dtype.kind in "iu":  # one that holds nothing back need not fit
            low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
            if bound < low if function is maximum else bound > high:
                bound = low if function is maximum else high
        result = function(result, Traced(call.queue, as_dtype(bound, dtype)))
    return call.result("clip", expression_of(result), out)


def round(x: ArrayLike, /, decimals: int = 0, out: ndarray | None = None) -> ndarray:
    """`x` to `decimals` places, with ties to the even digit.

    Integers are rounded exactly, where NumPy takes them through float64.
    """
    call, decimals = operands(x, out=out), operator.index(decimals)
    (x,) = stand_ins(call)
    value = expression_of(x)
    if x.dtype.kind in "iu":
        if decimals < 0:
            step = np.uint64(10**-decimals if decimals > -20 else 0)
            value = Node("nearest_multiple_T(x, y)", x.dtype, value, step)
    elif not decimals:
        value = expression_of(rint(x))
    elif x.dtype.kind not in "fc":
        raise TypeError(f"round takes no decimals for {x.dtype}")
    else:
        power = math.prod([10.0] * min(abs(decimals), 309))  # rounded as NumPy's is
        scale = as_dtype(power, real_dtype(x.dtype))
        if x.dtype.kind == "c":  # part by part
            code = "rint(x * y) / y" if decimals > 0 else "rint(x / y) * y"
            value = Node(code, x.dtype, value, scale)
        else:
            value = expression_of(
                rint(x * scale) / scale if decimals > 0 else rint(x / scale) * scale
            )
    return call.result("round", value, out)


around = round


def divmod(
    x1: ArrayLike,
    x2: ArrayLike,
    out1: ndarray | None = None,
    out2: ndarray | None = None,
    /,
    *,
    out: tuple[ndarray | None, ndarray | None] | None = None,
    where: ArrayLike = True,
    dtype: DTypeLike | None = None,
) -> tuple[ndarray, ndarray]:
    """`(x1 // x2, x1 % x2)`."""
    if out is not None and (out1 is not None or out2 is not None or not isinstance(out, tuple)):
        raise TypeError("divmod takes its outputs either by position or as a tuple in out=")
    outs = (out1, out2) if out is None else out
    if len(outs) != 2:
        raise ValueError(f"divmod has 2 results, but out has {len(outs)} arrays")
    call, mask = with_mask((x1, x2), where, outs[1] if outs[0] is None else outs[0])
    x1, x2 = stand_ins(call)
    values: list[Value] = []
    for function, target in zip((floor_divide, remainder), outs, strict=True):
        value = expression_of(function(x1, x2, dtype=dtype))
        if target is not None:
            check_out("divmod", target, value.dtype)
        values.append(masked("divmod", value, mask, target))
    if call.is_traced:
        return call.result("divmod", values[0], outs[0]), call.result("divmod", values[1], outs[1])
    targets = [None if each is None else unwrap(each) for each in outs]
    found = evaluate_all(call.queue, "divmod", values, targets)
    first, second = (wrap(a) if b is None else b for a, b in zip(found, outs, strict=True))
    return first, second


def nan_to_num(
    x: ArrayLike,
    copy: bool = True,
    nan: ArrayLike = 0.0,
    posinf: ArrayLike = None,
    neginf: ArrayLike = None,
) -> ndarray:
    """`x` with numbers for its NaNs and infinities. For the latter, the default is the largest.

    With `copy=False` it changes `x`, which must then be on a device.
    """
    if copy is False and not isinstance(x, Array | Traced):
        raise ValueError("host data has to be copied to the device, so copy cannot be False")
    out = x if not copy and isinstance(x, Array | Traced) else None
    call = operands(x, nan, *(0 if each is None else each for each in (posinf, neginf)))
    value = strong(call.items[0], call.queue)
    c_type(value.dtype)  # which raises unless it is a number
    if value.dtype.kind not in "fc":
        return call.result("nan_to_num", value) if out is None else out  # type: ignore[return-value]
    dtype, numbers = real_dtype(value.dtype), call.items[1:]
    if promoted([dtype.type(0), *numbers], call.queue).kind == "c":
        raise TypeError("nan, posinf and neginf must be real; each stands in for one part")
    for place, given, default in (
        (1, posinf, np.finfo(dtype).max),
        (2, neginf, np.finfo(dtype).min),
    ):
        if given is None:
            numbers[place] = dtype.type(default)  # on Windows, NumPy may give a long double
    code = "isnan(x) ? (T)y : !isinf(x) ? x : x > 0 ? (T)z : (T)w"  # for a complex x, part by part
    value = Node(code, value.dtype, value, *(as_dtype(each, dtype) for each in numbers))
    return call.result("nan_to_num", value, out)


def isposinf(x: ArrayLike, out: ndarray | None = None) -> ndarray:
    """Whether it is positive infinity."""
    return is_infinity("isposinf", "INFINITY", x, out)


def isneginf(x: ArrayLike, out: ndarray | None = None) -> ndarray:
    """Whether it is negative infinity."""
    return is_infinity("isneginf", "-INFINITY", x, out)


def is_infinity(name: str, infinity: str, x: ArrayLike, out: ndarray | None) -> ndarray:
    call = operands(x, out=out)
    value = strong(call.items[0], call.queue)
    if value.dtype.kind not in "biuf":
        raise TypeError(f"{name} takes real numbers, not {value.dtype}")
    code = f"x == {infinity}" if value.dtype.kind == "f" else "0"
    return call.result(name, Node(code, BOOL, value), out)
