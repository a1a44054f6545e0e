"""The ways in which reductions and scans combine two values."""

import re
from functools import cache
from typing import NamedTuple

import numpy as np

from .._compiler.source import Source
from .dtypes import DType, c_type
from .library import specialised


class Fold(NamedTuple):
    """C expressions for an associative operation. For a reduction it must commute too."""

    identity: str
    combine: str  # of `a` and `b`
    sources: tuple[Source, ...] = ()  # users' own functions, which those may call


class Choice(NamedTuple):
    """Picks one element, and gives its value and its index. Of equal ones, it picks the first."""

    worst: str
    is_better: str  # whether `a` is picked over `b`


@cache
def adding(dtype: DType, zero: str = "0") -> Fold:
    code = {"b": "a | b", "i": "(U)a + (U)b"}.get(dtype.kind, "a + b")
    return Fold(specialised(f"(T)({zero})", c_type(dtype)), specialised(code, c_type(dtype)))


@cache
def multiplying(dtype: DType) -> Fold:
    code = {"f": "a * b", "c": "multiply_T(a, b)"}.get(dtype.kind, "(U)a * (U)b")
    one = "(T)(1, 0)" if dtype.kind == "c" else "1"
    return Fold(specialised(one, c_type(dtype)), specialised(code, c_type(dtype)))


@cache
def choosing(dtype: DType, is_largest: bool) -> Choice:
    """As in NumPy, a NaN beats every number. With `||`, a CPU's compiler would make branches."""
    low, high = "ba" if is_largest else "ab"
    code = {
        "f": f"({low} < {high}) | ((a != a) & (b == b))",
        "c": f"is_less_T({low}, {high}) || (has_nan_T(a) && !has_nan_T(b))",
    }.get(dtype.kind, f"{low} < {high}")
    if dtype.kind in "fc":
        worst = "(T)(-INFINITY)" if is_largest else "(T)(INFINITY)"
    else:
        lowest, highest = (
            (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        )
        worst = f"(T){(lowest if is_largest else highest) % 2**64}UL"
    return Choice(specialised(worst, c_type(dtype)), specialised(code, c_type(dtype)))


@cache
def extreme(dtype: DType, is_largest: bool) -> Fold:
    choice = choosing(dtype, is_largest)
    return Fold(choice.worst, f"{choice.is_better} ? a : b")


def extreme_of_numbers(dtype: DType, is_largest: bool) -> Fold:
    """It passes over NaNs, and so gives one only if there is nothing else."""
    if dtype.kind not in "fc":
        return extreme(dtype, is_largest)
    is_nan, is_better = nan_test(dtype), choosing(dtype, is_largest).is_better
    code = f"{is_nan}(b) || (!{is_nan}(a) && ({is_better})) ? a : b"
    return Fold(specialised("(T)(NAN)", c_type(dtype)), code)


def nan_test(dtype: DType) -> str:
    """The name of a function."""
    return f"has_nan_{c_type(dtype)}" if dtype.kind == "c" else "isnan"


def in_x_and_y(fold: Fold) -> str:
    """What combines two values, as the code of a Node."""
    return re.sub(r"\bb\b", "y", re.sub(r"\ba\b", "x", fold.combine))


def definitions(fold: Fold, dtype: DType, prefix: str = "") -> str:
    kind = c_type(dtype)
    return (
        f"INLINE {kind} {prefix}identity(void) {{ return {fold.identity}; }}\n"
        f"INLINE {kind} {prefix}combine({kind} a, {kind} b) {{ return {fold.combine}; }}"
    )
