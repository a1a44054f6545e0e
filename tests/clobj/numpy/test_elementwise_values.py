"""Every elementwise function and every cast gives NumPy's values, for every dtype."""

import warnings

import numpy as np
import pytest

import clobj.numpy as xp
from clobj._compute.device import device_of

from ...drivers import CANNOT
from .support import BY_NUMPYS, DTYPES, LONG_RUN, require, some_dtypes, usable
from .values import (
    all_at_once,
    divides_exactly,
    has_subnormals,
    joined,
    pairs_of,
    report,
    scattered,
    special,
    wrong,
)

COUNT = 2000 * (LONG_RUN or 1)
UFUNCS = [like for like in BY_NUMPYS if like.nout == 1 and like.signature is None]
# OpenCL's bounds. Whatever is not here is exact.
ULPS = {
    name: ulps
    for ulps, names in {
        2: "cbrt log1p deg2rad rad2deg degrees radians",
        3: "exp exp2 expm1 log log2 log10",
        4: "sin cos sinh cosh arcsin arccos arcsinh arccosh hypot",
        5: "tan tanh arctan arctanh",
        6: "arctan2 logaddexp",
        16: "power float_power",
    }.items()
    for name in names.split()
}
DIVIDING = ("divide", "reciprocal", "sqrt", "floor_divide")
COMPLEX_MATH = """
    sqrt exp exp2 expm1 log log2 log10 log1p sin cos tan sinh cosh tanh arcsin arccos arctan
    arcsinh arccosh arctanh sign
""".split()  # noqa: SIM905


@pytest.fixture(autouse=True)
def quiet_numpy():
    with np.errstate(all="ignore"):
        yield


def result_dtype(like, dtype):
    try:
        return like.resolve_dtypes((*[dtype] * like.nin, None))[-1]
    except TypeError:
        return None


def operands_for(queue, dtype):
    values = special(queue, dtype)
    if dtype.kind == "c":
        values = joined(*pairs_of(np.array([0, -0.0, 1, -2.5, np.inf, np.nan], values.real.dtype)))
    both = [np.append(each, scattered(dtype, COUNT, n)) for n, each in enumerate(pairs_of(values))]
    # So that the lanes of a vector are unlike each other.
    order = np.random.default_rng(0).permutation(len(both[0]))
    return [each[order] for each in both]


def checked(queue, likes, x, y, find_wrong):
    calls = [lambda _, *both, like=like: BY_NUMPYS[like](*both[: like.nin]) for like in likes]
    found = []
    for like, ours in zip(likes, all_at_once(queue, calls, x, y), strict=True):
        inputs = (x, y)[: like.nin]
        found += report(like.__name__, *find_wrong(like, ours, *inputs), *inputs)
    assert not found, "\n".join(found)


@pytest.mark.parametrize("dtype", some_dtypes("?", "i1", "i8", "u4", kinds="biu"), ids=str)
def test_functions_of_integers_are_exact(queue, dtype):
    def find_wrong(like, ours, x, *rest):
        theirs = like(x, *rest)
        if like is np.reciprocal:  # of 0, NumPy's depends on the processor
            theirs[x == 0] = 0
        return wrong(ours, theirs), ours, theirs

    likes = [like for like in UFUNCS if getattr(result_dtype(like, dtype), "kind", "f") != "f"]
    x, y = operands_for(queue, dtype)
    if dtype.kind == "i":
        likes.remove(np.power)
    checked(queue, likes, x, y, find_wrong)


@pytest.mark.parametrize("dtype", some_dtypes("i1", kinds="i"), ids=str)
def test_powers_of_signed_integers_wrap_around(queue, dtype):
    x, y = operands_for(queue, dtype)
    checked(queue, [np.power], x, y.clip(0), lambda f, z, x, y: (z != f(x, y), z, f(x, y)))


@pytest.mark.parametrize("dtype", [each for each in DTYPES if each.kind == "f"], ids=str)
def test_functions_of_floats_are_exact_or_within_opencls_bounds(queue, dtype):
    def find_wrong(like, ours, x, y=None):
        name, inputs = like.__name__, (x, y)[: like.nin]
        ulps = ULPS.get(name, 3 * (name in DIVIDING and not divides_exactly(queue, dtype)))
        theirs = like(*(each.astype(np.longdouble) if name in ULPS else each for each in inputs))
        if name == "floor_divide":  # the standard's rule
            theirs = np.where(np.isinf(x) | np.isinf(y), x / y, theirs)
        floor = 0
        if name == "logaddexp":  # which may cancel
            floor = 2 * np.finfo(dtype).eps
        either_zero = name in ("maximum", "minimum", "fmax", "fmin", "nextafter")
        ulps = min(ulps, 1) if ours.dtype == np.float16 else ulps
        mask = wrong(ours, theirs, ulps, floor, signed_zeros=not either_zero)
        if not has_subnormals(queue, dtype):
            mask &= (theirs == 0) | ~(abs(theirs) <= np.finfo(dtype).tiny)
        return mask, ours, theirs

    require(queue, dtype)
    likes = [like for like in UFUNCS if result_dtype(like, dtype) is not None]
    checked(queue, likes, *operands_for(queue, dtype), find_wrong)


@pytest.mark.parametrize("dtype", some_dtypes("c8", kinds="c"), ids=str)
def test_complex_arithmetic_and_comparisons(queue, dtype):
    def find_wrong(like, ours, *inputs):
        theirs = like(*inputs)
        if like is np.reciprocal:
            theirs = np.ones_like(ours) / inputs[0]
            # rusticl's compiler takes the constant 0 over anything for 0.
            theirs.imag[(inputs[0] == 0) & (ours.imag == 0)] = 0
        if like not in (np.multiply, np.square, np.divide, np.reciprocal, np.absolute):
            return wrong(ours, theirs), ours, theirs
        # NumPy may contract these, so a part that cancels differs.
        floor = 4 * np.finfo(dtype).eps * np.nan_to_num(abs(theirs), posinf=0)
        return wrong(ours, theirs, 4, floor, signed_zeros=like is not np.reciprocal), ours, theirs

    require(queue, dtype)
    others = [*COMPLEX_MATH, "power", "float_power"]
    likes = [like for like in UFUNCS if like.__name__ not in others]
    likes = [like for like in likes if result_dtype(like, dtype) is not None]
    checked(queue, likes, *operands_for(queue, dtype), find_wrong)


def precisely(name, z):
    """With more digits, and by the standard where NumPy departs from it or is not accurate."""
    z = z.astype(np.clongdouble)
    a, b, plain = z.real, z.imag, getattr(np, name)(z)
    if name == "log1p":
        small = joined(np.log1p(2 * a + a * a + b * b) / 2, plain.imag)
        return np.where(abs(z) < 0.5, small, np.log(joined(a + 1, b)))
    if name == "expm1":
        whole = np.exp(z)
        return joined(np.where(abs(a) < 1, plain.real + 0, whole.real - 1), whole.imag)
    if name == "sign":
        infinite = joined(np.sign(a) * np.isinf(a) + 0, np.sign(b) * np.isinf(b) + 0)
        unit = np.where(np.isinf(z), infinite, joined(a / abs(z), b / abs(z)))
        has_none = np.isnan(z) | (np.isinf(a) & np.isinf(b))
        return np.where(has_none, complex(np.nan, np.nan), np.where(z == 0, 0, unit))
    if name == "arccosh":  # as in NumPy 2, but not 1
        plain.imag[(a == 0) & np.isnan(b)] = np.arccos(np.longdouble(0))
    if name == "tanh":
        return np.where(np.isinf(a), joined(np.sign(a), np.copysign(0, b)), plain)
    if name == "tan":
        return np.where(np.isinf(b), joined(np.copysign(0, a), np.sign(b)), plain)
    return plain


@pytest.mark.skipif(
    np.finfo(np.longdouble).nmant < 63, reason=CANNOT + "needs a long double to compare with"
)
@pytest.mark.parametrize("dtype", some_dtypes("c8", "c16", kinds="c"), ids=str)
def test_complex_functions_are_accurate_in_each_part_and_have_c99s_special_values(queue, dtype):
    def find_wrong(like, ours, z):
        name, info = like.__name__, np.finfo(dtype)
        theirs, floor = precisely(name, z), 4 * info.smallest_subnormal
        if not has_subnormals(queue, dtype):
            floor = 4 * info.tiny
        size = np.nan_to_num(abs(theirs), posinf=0)
        if name == "expm1":  # whose real part cancels along a curve
            floor = np.maximum(floor, 8 * info.eps * size)
        if name == "log1p":  # where it is the long double that cancels
            floor = np.maximum(floor, 4 * np.finfo(np.longdouble).eps * size)
        if name == "exp2":  # whose angle is rounded
            floor = np.maximum(floor, 2 * info.eps * size * (1 + abs(z.imag)))
        mask = wrong(ours, theirs, 12, floor)
        # Beside a NaN, or for an angle that is not finite, C99 leaves signs open.
        is_open = np.isnan(z) | np.isnan(theirs) | (np.isinf(z.real) & np.isinf(z.imag))
        unsigned = (joined(abs(each.real), abs(each.imag)) for each in (ours, theirs))
        mask = np.where(is_open, wrong(*unsigned, 12, floor), mask)
        if name == "exp2":
            mask &= ~((abs(z.imag) > 1e3) & np.isfinite(z.imag) | (abs(z.imag) < info.tiny * 2))
        return mask, ours, theirs

    require(queue, dtype)
    circle = np.exp(1j * np.linspace(0.01, 6.2, 200)).astype(dtype)
    z = np.concatenate([special(queue, dtype), scattered(dtype, COUNT, 0), circle, circle - 1])
    checked(queue, [getattr(np, name) for name in COMPLEX_MATH], z, z, find_wrong)


@pytest.mark.parametrize("dtype", some_dtypes("c8", kinds="c"), ids=str)
def test_complex_powers(queue, dtype):
    require(queue, dtype)
    bases = np.array([0, 1, -1, 1j, -4, 2 - 1j, 0.3 + 0.7j, -1.5 - 0.25j], dtype)
    powers = np.array([0, 1, 2, 3, 6, -1, -2, 13, 0.5, -2.5, 1j, 1 + 1j, -1 + 2j], dtype)
    ours = xp.asarray(bases, device=queue)[:, None] ** powers
    theirs = bases.astype(complex)[:, None] ** powers
    np.testing.assert_allclose(ours.numpy(), theirs, 32 * np.finfo(dtype).eps)
    assert ours.numpy()[3, :5].tolist() == [1, 1j, -1, -1j, -1]


@pytest.mark.parametrize("source", DTYPES, ids=str)
def test_casts_between_all_dtypes(queue, source):
    require(queue, source)
    x = np.append(special(queue, source), scattered(source, COUNT, 0))
    if source.kind in "fc":  # ties, and numbers that a second rounding would take for ties
        ties = np.array([2049, 2049 + 2.0**-30, 65519.99, 65520, 2.0**-25, 2**24 + 1, 2.0**63])
        x = np.append(x, ties.astype(source)).view(source)  # never a long double
    targets = usable(queue, DTYPES)
    calls = [lambda _, x, to=to: cast(x, to) for to in targets]
    found = []
    for target, ours in zip(targets, all_at_once(queue, calls, x), strict=True):
        with warnings.catch_warnings(action="ignore"):
            theirs = x.astype(target)
        assert ours.dtype == target
        mask = wrong(ours, theirs)
        if source.kind in "fc" and target.kind in "iu":  # what does not fit is not defined
            whole, info = np.trunc(x.real.astype(float)), np.iinfo(target)
            mask &= (whole >= info.min) & (whole < info.max + 1.0)
        found += report(str(target), mask, ours, theirs, x)
    assert not found, "\n".join(found)


def cast(x, dtype):
    with warnings.catch_warnings(action="ignore", category=np.exceptions.ComplexWarning):
        return xp.astype(x, dtype)


@pytest.mark.parametrize(
    ("first", "second"),
    [("i8", "u8"), ("u1", "f2"), ("f4", "c8")]
    + [("i4", "u4"), ("?", "i1"), ("i2", "f2")] * bool(LONG_RUN),
)
def test_mixed_dtypes(queue, first, second):
    x, y = (each.ravel() for each in np.meshgrid(special(queue, first), special(queue, second)))
    names = ["add", "less", "equal", "greater_equal", "logical_xor"]
    calls = [lambda on, x, y, name=name: getattr(on, name)(x, y) for name in names]
    calls += [lambda on, x, y, call=call: call(on, y, x) for call in calls]
    for call, ours in zip(calls, all_at_once(queue, calls, x, y), strict=True):
        theirs = call(np, x, y)
        assert ours.dtype == device_of(queue).default(theirs.dtype)
        ulps = 2 * (ours.dtype != theirs.dtype)
        assert not wrong(ours, theirs, ulps, signed_zeros=False).any()
