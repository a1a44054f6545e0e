"""The elementwise functions.

Each is NumPy's ufunc, which gives the rules for dtypes, and C for each kind of dtype: b for bool,
i and u for integers, f for floats and c for complex numbers. The operands are x and y, of type T.
U is an unsigned type in which integers wrap around. `_compute/functions/` has the functions whose
names end in _T.
"""

from typing import Any

import numpy as np

from .._compute import arrays, folds
from .._compute.call_cache import FLOATS
from .._compute.dtypes import BOOL, FLOAT16, FLOAT32, FLOAT64
from .._compute.expression import Node, Value, broadcast_shapes, computed, shape_of
from .._compute.reduction import reduce
from ._operands import Number, Operands, as_dtype, is_number, promoted, strong
from ._traced import cannot_fuse
from ._ufunc import Binary, Options, Unary, binary, unary


def compare_exactly(call: Operands, _: Options) -> None:
    """An integer array may be compared with a Python integer that its dtype cannot hold."""
    items: Any = call.items
    if all(map(is_number, items)):
        items[0] = strong(items[0], call.queue)
    for own, other in ((0, 1), (1, 0)):
        if type(items[own]) is int and items[other].dtype.kind in "biu":
            dtype = np.dtype("i8") if items[other].dtype == BOOL else items[other].dtype
            fits = np.iinfo(dtype).min <= items[own] <= np.iinfo(dtype).max
            beyond = np.float32(np.inf if items[own] > 0 else -np.inf)
            items[own] = dtype.type(items[own]) if fits else beyond


def as_truth(call: Operands, _: Options) -> None:
    call.items[:] = [np.bool_(x) if is_number(x) else as_dtype(x, BOOL) for x in call.items]


def keep_integers(call: Operands, options: Options) -> Value | None:
    """Before NumPy 2.1 they became floats."""
    value = strong(call.items[0], call.queue)
    dtype = value.dtype if options.dtype is None else options.dtype
    is_whole = dtype.kind in "biu" and np.can_cast(value.dtype, dtype, "same_kind")
    return as_dtype(value, dtype) if is_whole else None


def prepare_power(call: Operands, options: Options) -> Value | None:
    """A square is common, and its kernel is much quicker to build and to run without pow."""
    base, exponent = call.items
    is_square = type(exponent) is int and exponent == 2 and options.dtype is None
    if is_square and not isinstance(base, Number) and base.dtype in (FLOAT16, FLOAT32, FLOAT64):
        return computed("x * x", base.dtype, base)
    refuse_negative_powers(call, options)
    return None


def refuse_negative_powers(call: Operands, options: Options) -> None:
    """For integers. If the exponents are signed and on the device, this waits."""
    exponent: Any = call.items[1]
    is_scalar = isinstance(exponent, int | np.integer)
    if exponent >= 0 if is_scalar else is_number(exponent) or exponent.dtype.kind != "i":
        return
    dtype = promoted(call.items, call.queue) if options.dtype is None else options.dtype
    shapes = [shape_of(item) for item in call.items if not is_number(item)]  # type: ignore[arg-type]
    if dtype.kind != "i" or 0 in broadcast_shapes(shapes):
        return
    if isinstance(exponent, Node):
        raise cannot_fuse("an integer power whose exponent it computes, and so cannot check")
    if not is_scalar or options.mask is not None:
        mask = np.True_ if options.mask is None else options.mask
        is_bad = Node("x < 0 && y", BOOL, np.int8(-1) if is_scalar else exponent, mask)
        axes = tuple(range(len(is_bad.shape)))
        if not arrays.download(reduce(call.queue, "any", is_bad, axes, folds.adding(BOOL), None)):
            return
    raise ValueError("Integers to negative integer powers are not allowed.")


def math_function(like: np.ufunc, summary: str, name: str) -> Unary:
    """OpenCL has it for real numbers, and `functions/` for complex ones."""
    return unary(like, summary, vectors=True, f=f"{name}(x)", c=f"{name}_T(x)")


def rounding(like: np.ufunc, summary: str) -> Unary:
    return unary(like, summary, vectors=True, prepare=keep_integers, f=f"{like.__name__}(x)")


def comparison(like: np.ufunc, summary: str, sign: str, c: str) -> Binary:
    # One operand is signed. If it is negative, its order with the other is its order with 0.
    mixed = f"x < 0 ? -1 {sign} 0 : y < 0 ? 0 {sign} -1 : (ulong)x {sign} (ulong)y"
    return binary(like, summary, prepare=compare_exactly, biuf=f"x {sign} y", m=mixed, c=c)


# Arithmetic
add = binary(np.add, "x1 + x2.", b="x | y", iu="(U)x + (U)y", fc="x + y")
subtract = binary(np.subtract, "x1 - x2.", iu="(U)x - (U)y", fc="x - y")
multiply = binary(np.multiply, "x1 * x2.", biu="(U)x * (U)y", f="x * y", c="multiply_T(x, y)")
divide = binary(np.divide, "x1 / x2.", f="x / y", c="divide_T(x, y)")
floor_divide = binary(
    np.floor_divide,
    "x1 // x2. An integer over 0 gives 0.",
    i="signed_floor_divide_T(x, y)",
    u="y ? x / y : 0",
    f="real_floor_divide_T(x, y)",
)
remainder = binary(
    np.remainder,
    "x1 % x2, which has the sign of x2.",
    i="signed_remainder_T(x, y)",
    u="y ? x % y : 0",
    f="real_remainder_T(x, y)",
)
fmod = binary(
    np.fmod,
    "The remainder that has the sign of x1.",
    i="y == 0 || y == -1 ? 0 : x % y",
    u="y ? x % y : 0",
    f="fmod(x, y)",
)
# A square is exact. Where all lanes are squared, pow is skipped: all() reads only the top bit,
# which a true comparison sets for a vector but not for a scalar.
REAL_POWER = "all((y == 2) | -(y == 2)) ? x * x : y == 2 ? x * x : pow(x, y)"
power = binary(
    np.power,
    "x1 ** x2. Integers with an array of signed exponents make it wait, to check their signs.",
    vectors=True,
    prepare=prepare_power,
    varying=FLOATS,
    iu="integer_power_T(x, y)",
    f=REAL_POWER,
    c="pow_T(x, y)",
)
float_power = binary(
    np.float_power,
    "x1 ** x2, in the device's highest precision.",
    vectors=True,
    f=REAL_POWER,
    c="pow_T(x, y)",
)
negative = unary(np.negative, "-x.", iu="0 - (U)x", fc="-x")
positive = unary(np.positive, "+x, which is a copy.", biufc="x")
square = unary(np.square, "x * x.", iu="(U)x * (U)x", f="x * x", c="multiply_T(x, x)")
reciprocal = unary(
    np.reciprocal, "1 / x.", iu="x ? 1 / x : 0", f="1 / x", c="divide_T((T)(1, 0), x)"
)
absolute = unary(
    np.absolute,
    "The magnitude.",
    vectors=True,
    bu="x",
    i="x < 0 ? 0 - (U)x : x",
    f="fabs(x)",
    c="hypot(x.x, x.y)",
)
fabs = unary(np.fabs, "The magnitude of a real number, as a float.", vectors=True, f="fabs(x)")
conjugate = unary(np.conjugate, "The complex conjugate.", iuf="x", c="(T)(x.x, -x.y)")
sign = unary(
    np.sign,
    "-1, 0 or 1; or for a complex number, x / abs(x).",
    iu="(x > 0) - (x < 0)",
    f="isnan(x) ? x : (x > 0) - (x < 0)",
    c="sign_T(x)",
)
heaviside = binary(
    np.heaviside,
    "0 where x1 < 0, x2 where it is 0, and else 1.",
    f="isnan(x) ? x : x == 0 ? y : x > 0",
)

# Roots, exponentials and logarithms
sqrt = math_function(np.sqrt, "The square root.", "sqrt")
cbrt = unary(np.cbrt, "The cube root.", vectors=True, f="cbrt(x)")
exp = math_function(np.exp, "e ** x.", "exp")
exp2 = math_function(np.exp2, "2 ** x.", "exp2")
expm1 = math_function(np.expm1, "exp(x) - 1, which is accurate near 0.", "expm1")
log = math_function(np.log, "The natural logarithm.", "log")
log2 = math_function(np.log2, "The logarithm to base 2.", "log2")
log10 = math_function(np.log10, "The logarithm to base 10.", "log10")
log1p = math_function(np.log1p, "log(1 + x), which is accurate near 0.", "log1p")
logaddexp = binary(np.logaddexp, "log(exp(x1) + exp(x2)).", f="log_add_exp_T(x, y)")
hypot = binary(np.hypot, "sqrt(x1 ** 2 + x2 ** 2).", vectors=True, f="hypot(x, y)")

# Trigonometry
sin = math_function(np.sin, "The sine.", "sin")
cos = math_function(np.cos, "The cosine.", "cos")
tan = math_function(np.tan, "The tangent.", "tan")
arcsin = math_function(np.arcsin, "The inverse sine.", "asin")
arccos = math_function(np.arccos, "The inverse cosine.", "acos")
arctan = math_function(np.arctan, "The inverse tangent.", "atan")
arctan2 = binary(np.arctan2, "The angle of the point (x2, x1).", vectors=True, f="atan2(x, y)")
sinh = math_function(np.sinh, "The hyperbolic sine.", "sinh")
cosh = math_function(np.cosh, "The hyperbolic cosine.", "cosh")
tanh = math_function(np.tanh, "The hyperbolic tangent.", "tanh")
arcsinh = math_function(np.arcsinh, "The inverse hyperbolic sine.", "asinh")
arccosh = math_function(np.arccosh, "The inverse hyperbolic cosine.", "acosh")
arctanh = math_function(np.arctanh, "The inverse hyperbolic tangent.", "atanh")
deg2rad = unary(np.deg2rad, "From degrees to radians.", f="x * (M_PI_T / 180)")
rad2deg = unary(np.rad2deg, "From radians to degrees.", f="x * (180 / M_PI_T)")
radians = unary(np.radians, "From degrees to radians.", f="x * (M_PI_T / 180)")
degrees = unary(np.degrees, "From radians to degrees.", f="x * (180 / M_PI_T)")

# Rounding, and the parts of a float
ceil = rounding(np.ceil, "The least whole number that is not below x.")
floor = rounding(np.floor, "The greatest whole number that is not above x.")
trunc = rounding(np.trunc, "x without its fraction.")
rint = unary(
    np.rint,
    "The nearest whole number, as a float. Ties go to the even one.",
    vectors=True,
    fc="rint(x)",
)
copysign = binary(np.copysign, "x1 with the sign of x2.", f="copysign(x, y)")
nextafter = binary(
    np.nextafter, "The float next to x1, towards x2.", f="nextafter(x, y)", h="next_half_T(x, y)"
)
signbit = unary(np.signbit, "Whether the sign bit is set.", f="signbit(x) != 0")
isnan = unary(np.isnan, "Whether it is NaN.", biu="0", f="isnan(x)", c="has_nan_T(x)")
isinf = unary(
    np.isinf, "Whether it is infinite.", biu="0", f="isinf(x)", c="isinf(x.x) | isinf(x.y)"
)
isfinite = unary(
    np.isfinite,
    "Whether it is neither infinite nor NaN.",
    biu="1",
    f="isfinite(x)",
    c="isfinite(x.x) & isfinite(x.y)",
)

# Comparisons
EQUAL = "x.x == y.x && x.y == y.y"
equal = comparison(np.equal, "x1 == x2.", "==", EQUAL)
not_equal = comparison(np.not_equal, "x1 != x2.", "!=", f"!({EQUAL})")
less = comparison(np.less, "x1 < x2.", "<", "is_less_T(x, y)")
less_equal = comparison(np.less_equal, "x1 <= x2.", "<=", f"is_less_T(x, y) || ({EQUAL})")
greater = comparison(np.greater, "x1 > x2.", ">", "is_less_T(y, x)")
greater_equal = comparison(np.greater_equal, "x1 >= x2.", ">=", f"is_less_T(y, x) || ({EQUAL})")
maximum = binary(
    np.maximum,
    "The larger, or NaN if either is.",
    biu="x > y ? x : y",
    f="x > y || isnan(x) ? x : y",
    c="has_nan_T(x) || (!has_nan_T(y) && !is_less_T(x, y)) ? x : y",
)
minimum = binary(
    np.minimum,
    "The smaller, or NaN if either is.",
    biu="x < y ? x : y",
    f="x < y || isnan(x) ? x : y",
    c="has_nan_T(x) || (!has_nan_T(y) && !is_less_T(y, x)) ? x : y",
)
fmax = binary(
    np.fmax,
    "The larger, passing over a NaN.",
    biu="max(x, y)",
    f="x >= y || isnan(y) ? x : y",
    c="has_nan_T(y) || (!has_nan_T(x) && !is_less_T(x, y)) ? x : y",
)
fmin = binary(
    np.fmin,
    "The smaller, passing over a NaN.",
    biu="min(x, y)",
    f="x <= y || isnan(y) ? x : y",
    c="has_nan_T(y) || (!has_nan_T(x) && !is_less_T(y, x)) ? x : y",
)

# Logic and bits
logical_and = binary(np.logical_and, "Whether both are true.", prepare=as_truth, b="x & y")
logical_or = binary(np.logical_or, "Whether either is true.", prepare=as_truth, b="x | y")
logical_xor = binary(np.logical_xor, "Whether just one is true.", prepare=as_truth, b="x ^ y")
logical_not = unary(np.logical_not, "Whether it is false.", prepare=as_truth, b="!x")
bitwise_and = binary(np.bitwise_and, "x1 & x2.", biu="x & y")
bitwise_or = binary(np.bitwise_or, "x1 | x2.", biu="x | y")
bitwise_xor = binary(np.bitwise_xor, "x1 ^ x2.", biu="x ^ y")
invert = unary(np.invert, "~x.", b="!x", iu="~x")
left_shift = binary(np.left_shift, "x1 << x2.", iu="shift_left_T(x, y)")
right_shift = binary(np.right_shift, "x1 >> x2.", iu="shift_right_T(x, y)")

# The standard's names, and NumPy's other ones
abs, conj, pow, mod, true_divide = absolute, conjugate, power, remainder, divide
asin, acos, atan, atan2 = arcsin, arccos, arctan, arctan2
asinh, acosh, atanh = arcsinh, arccosh, arctanh
bitwise_invert, bitwise_left_shift, bitwise_right_shift = invert, left_shift, right_shift
