"""What elementwise functions and operators take, and the dtypes, shapes and errors they give."""

import collections
import itertools
import operator
import warnings
from fractions import Fraction

import numpy as np
import pytest

import clobj
import clobj.numpy as xp
from clobj._base.wrapper import unwrap
from clobj._compute.device import device_of
from clobj._compute.operation import operation_of
from clobj.numpy._traced import Traced

from .support import (
    BY_NUMPYS,
    DTYPES,
    LONG_RUN,
    assert_same,
    compare,
    draw_view,
    oracle_is_numpy,
    seeded,
    shapes,
    some_dtypes,
    st,
    usable,
)

pytestmark = oracle_is_numpy("2.1")

NAMES = [like.__name__ for like in BY_NUMPYS if like.signature is None]
ARITHMETIC = "add sub mul truediv floordiv mod pow lshift rshift and or xor".split()  # noqa: SIM905
OPERATORS = {
    "add": "add", "sub": "subtract", "mul": "multiply", "truediv": "divide",
    "floordiv": "floor_divide", "mod": "remainder", "pow": "power", "lshift": "left_shift",
    "rshift": "right_shift", "and": "bitwise_and", "or": "bitwise_or", "xor": "bitwise_xor",
    "lt": "less", "le": "less_equal", "gt": "greater", "ge": "greater_equal", "eq": "equal",
    "ne": "not_equal", "neg": "negative", "pos": "positive", "abs": "absolute", "invert": "invert",
    "divmod": "divmod",
}  # fmt: skip
NUMBERS = [True, 3, -1, 300, 2**63, 2**70, 2.5, 1j]


def both(queue, values, dtype=None):
    host = np.array(values, dtype)
    return xp.asarray(host, device=queue), host


@pytest.fixture(scope="module")
def empties(queue):
    """With these, no kernel is built."""
    return [both(queue, [], dtype) for dtype in usable(queue, DTYPES)]


def outcome(queue, call, *arguments, **options):
    try:
        with warnings.catch_warnings(action="ignore"):
            found = call(*arguments, **options)
    except (TypeError, ValueError, OverflowError) as error:
        return next(k for k in (TypeError, ValueError, OverflowError) if isinstance(error, k))
    found = found if isinstance(found, tuple) else [found]
    return [(device_of(queue).default(each.dtype), each.shape) for each in found]


def disagreements(queue, call, cases):
    """`call(namespace, *case)`, in dtype, shape and exception."""
    found = []
    for case in cases:
        ours, theirs = (
            outcome(queue, call, on, *(x[side] if isinstance(x, tuple) else x for x in case))
            for side, on in enumerate((xp, np))
        )
        if ours != theirs:
            found.append(([x[1].dtype if isinstance(x, tuple) else x for x in case], ours, theirs))
    return found


def scalars(queue):
    return [*NUMBERS, *(np.dtype(each).type(1) for each in usable(queue, ["u1", "i8", "f4", "f8"]))]


def pairs_with(queue, empties):
    with_scalars = [*itertools.product(empties, scalars(queue))]
    cases = [*itertools.product(empties, repeat=2), *with_scalars]
    return cases + [case[::-1] for case in with_scalars]


@pytest.mark.parametrize("name", NAMES)
def test_a_ufunc_has_numpys_dtypes_and_errors(queue, empties, name):
    count = getattr(np, name).nin
    cases = [[each] for each in empties] if count == 1 else pairs_with(queue, empties)
    if (
        name.startswith("logical")
        or name in ("equal", "not_equal")
        or "less" in name
        or "greater" in name
    ):
        # We take any integer, where NumPy needs one of 64 bits for some of these.
        cases = [case for case in cases if not any(type(x) is int and x >= 2**63 for x in case)]
    assert disagreements(queue, lambda on, *given: getattr(on, name)(*given), cases) == []


@pytest.mark.parametrize("name", NAMES if LONG_RUN else NAMES[::4])
def test_dtype_picks_the_loop_as_in_numpy(queue, empties, name):
    def call(on, x, dtype):
        return getattr(on, name)(*[x] * getattr(np, name).nin, dtype=dtype)

    assert disagreements(queue, call, itertools.product(empties, usable(queue, DTYPES))) == []


@pytest.mark.parametrize("name", ["add", "divide", "less", "sqrt", "floor", "absolute"])
def test_out_takes_what_can_be_cast_to_it(queue, empties, name):
    def call(on, x, out):
        assert getattr(on, name)(*[x] * getattr(np, name).nin, out=out) is out
        return out

    assert disagreements(queue, call, itertools.product(empties, repeat=2)) == []


@pytest.mark.parametrize("name", ARITHMETIC)
def test_an_in_place_operator_has_numpys_errors(queue, empties, name):
    operation = getattr(operator, f"i{name}")
    cases = itertools.product(empties, [*empties, *scalars(queue)])
    assert disagreements(queue, lambda _, x, y: operation(x, y), cases) == []


@pytest.mark.parametrize(
    "call",
    [
        lambda on, x: on.clip(x, 0, 1),
        lambda on, x: on.clip(x, -1000, 2**62),
        lambda on, x: on.clip(x, 300, None),
        lambda on, x: on.clip(x, 0.5, x),
        lambda on, x: on.clip(x, a_min=np.int16(1), a_max=None),
        lambda on, x: on.round(x),
        lambda on, x: on.around(x, 2),
        lambda on, x: x.round(-1),
        lambda on, x: on.round(x, 1.5),
        lambda on, x: on.real(x),
        lambda on, x: on.imag(x),
        lambda on, x: on.angle(x, deg=True),
        lambda on, x: on.isclose(x, x),
        lambda on, x: on.isclose(x, 300),
        lambda on, x: on.isclose(-1.5, x, equal_nan=True),
        lambda on, x: on.nan_to_num(x, posinf=1),
        lambda on, x: on.isposinf(x),
        lambda on, x: on.isneginf(x),
    ],
)
def test_the_other_functions_have_numpys_dtypes_and_errors(queue, empties, call):
    assert disagreements(queue, call, [[each] for each in empties]) == []


@pytest.mark.parametrize("name", OPERATORS)
def test_an_operator_is_its_function_in_every_form(queue, name):
    """By their expressions, which need no kernel."""

    def expression(result):
        results = result if isinstance(result, tuple) else [result]
        return operation_of(name, [unwrap(each) for each in results])

    function, dtype = getattr(xp, OPERATORS[name]), "f4" if name in ("truediv", "pow") else "i4"
    operation = getattr(operator, f"__{name}__", divmod)
    x, y = (Traced(queue, unwrap(both(queue, [1, 2], dtype)[0])) for _ in range(2))
    cases = [(x,)] if name in ("neg", "pos", "abs", "invert") else [(x, y), (x, 3)]
    if hasattr(x, f"__r{name}__"):
        cases.append((3, x))
    for case in cases:
        assert expression(operation(*case)) == expression(function(*case))
    if name in ARITHMETIC:
        own, other = +x, +x
        assert getattr(operator, f"i{name}")(own, y) is own
        assert expression(own) == expression(function(other, y, out=other))


@pytest.mark.parametrize(
    "other", [2, True, np.float32(2), [1, 2], (1, 2), range(1, 3), np.array(2, "f4"), [[1], [2]]],
    ids=repr,
)  # fmt: skip
def test_host_operands_go_on_either_side(queue, other):
    ours, theirs = both(queue, [4, 8], "f4")
    assert_same(ours - other, theirs - other)
    assert_same(xp.subtract(other, ours), other - theirs)
    assert_same(other - ours, other - theirs)
    assert (ours - other).queue is queue


def test_numbers_alone_give_0d_arrays():
    for call in (
        lambda on: on.add(1, 2.5),
        lambda on: on.sqrt(4),
        lambda on: on.less(1, 2**70),
        lambda on: on.isclose(1, 1.0),
        lambda on: on.divmod(7, 2),
    ):
        compare(call)


def test_what_may_equal_an_element_is_never_silently_unequal(queue):
    x = xp.asarray([1, 2], device=queue)
    assert (x == collections.deque([1, 3])).tolist() == [True, False]
    for ours, other in [(x, Fraction(1)), (xp.asarray(["a"]), "a"), (xp.asarray([b"a"]), b"a")]:
        for function in (operator.eq, operator.ne, operator.contains):
            with pytest.raises(TypeError):
                function(ours, other)


def test_a_plain_array_still_extends_a_list(queue):
    plain = clobj.array(queue, [1, 2])
    items = same = [0]
    items += plain
    assert items is same
    assert [*map(int, items)] == [0, 1, 2]
    assert ([1] + xp.asarray(plain)).tolist() == (1 + plain).tolist() == [2, 3]  # noqa: RUF005


def test_an_operator_defers_to_what_it_does_not_know(queue):
    class Other:
        def __radd__(self, _):
            return "theirs"

    x = xp.asarray([1], device=queue)
    assert x + Other() == "theirs"
    assert (x == queue, x != "text") == (False, True)
    for bad in (None, "text", queue):
        with pytest.raises(TypeError):
            x + bad
        with pytest.raises(TypeError):
            x += bad


@pytest.mark.parametrize("dtype", ["M8[s]", "S3", "i4,f4"])
def test_only_numbers_can_be_computed_with(queue, dtype):
    x = xp.asarray(np.zeros(2, dtype), device=queue)
    for name in ("negative", "logical_not", "floor", "clip", "round", "nan_to_num", "isposinf"):
        with pytest.raises(TypeError):
            getattr(xp, name)(x)


def test_a_plain_array_gains_arithmetic_and_keeps_its_host_results(queue):
    host = np.array([4, 8], "f4")
    plain = clobj.array(queue, host)
    for ours, theirs in [
        (plain - plain, host - host),
        (plain - 2, host - 2),
        (2 - plain, 2 - host),
        (plain - [1, 2], host - [1, 2]),
        (plain == xp.asarray(plain), host == host),
    ]:
        assert_same(ours, theirs)
    for found in (plain == plain, plain != 4, plain - host, host - plain, plain * np.float64(2)):
        assert type(found) is np.ndarray
    assert type(np.float32(2) - plain) is type(np.exp(plain)) is type(plain < host) is np.ndarray
    view = plain[1:]
    view -= 2
    assert (type(view), plain.numpy().tolist()) == (clobj.Array, [4, 6])


@pytest.mark.parametrize("dtype", some_dtypes("f4", kinds="iufc"), ids=str)
@seeded(15)
def test_views_broadcast_into_any_out_under_any_mask(each_queue, dtype, data):
    (dtype,) = usable(each_queue, [dtype]) or [np.dtype("f4")]
    shape = data.draw(shapes())
    parts = [
        tuple(data.draw(st.sampled_from([n, n, 1])) for n in shape[data.draw(st.integers(0, 1)) :])
        for _ in range(3)
    ]
    x, y, mask = (
        draw_view(data, each_queue, part, kind)
        for part, kind in zip(parts, (dtype, dtype, "?"), strict=True)
    )
    out = draw_view(data, each_queue, shape, dtype, writable=True)
    compare(lambda on, x, y: on.subtract(x, y), x, y)
    if data.draw(st.booleans()):
        compare(lambda on, x, y, out, m: on.subtract(x, y, out, where=m), x, y, out, mask)
    else:
        compare(lambda on, x, y, out: on.subtract(x, y, out=(out,)), x, y, out)
    assert_same(*out)


def test_where_with_no_out_leaves_zeros(queue):
    x = xp.asarray(np.array([1, 2], "f4"), device=queue)
    assert_same(xp.subtract(x, x[::-1], where=[0, 1]), np.array([0, 1], "f4"))


def test_a_bad_call_writes_nothing(queue):
    x, host = both(queue, [1, 2, 3], "i4")
    for error, call in [
        (ValueError, lambda: xp.add(x, x[:2], out=x)),
        (ValueError, lambda: xp.add(x[:, None], x, out=x)),
        (ValueError, lambda: xp.add(x, 1, out=x[:1].broadcast_to((3,)))),
        (ValueError, lambda: xp.add(x, 1, out=(x, x))),
        (ValueError, lambda: xp.add(x, 1, out=x, where=[True, False])),
        (TypeError, lambda: xp.add(x, 1, out=x, where=x)),
        (TypeError, lambda: xp.add(x, 1, out=host)),
        (TypeError, lambda: xp.divide(x, 1, out=x)),
        (TypeError, lambda: xp.divmod(x, 2, out=x)),
        (TypeError, lambda: xp.divmod(x, 2, x, host)),
        (TypeError, lambda: xp.clip(x, 0.5, 1, out=x)),
        (ValueError, lambda: xp.clip(x, 0, a_min=0, out=x)),
        (OverflowError, lambda: xp.add(x, 2**40, out=x)),
        (ValueError, lambda: xp.pow(x, -1, out=x)),
        (ValueError, lambda: xp.pow(x, -1, out=x, dtype="i4")),
        (ValueError, lambda: xp.pow(x, np.array([1, -1, 1], "i4"), out=x)),
    ]:
        with pytest.raises(error):
            call()
    assert x.numpy().tolist() == [1, 2, 3]


def test_a_negative_exponent_may_be_masked_out(queue):
    exponents = both(queue, [2, -1], "i4")
    compare(lambda on, y: on.power(3, y, out=y, where=[True, False]), exponents)


def test_a_kernel_serves_every_shape_and_number(queue):
    def work(count):
        x = xp.asarray(np.ones(count, "f4"), device=queue)
        xp.clip(x - count, -count, count / 2).round(count)

    work(2)
    before = len(device_of(queue).kernels)
    for count in range(3, 20):
        work(count)
    assert len(device_of(queue).kernels) == before
