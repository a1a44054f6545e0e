"""Operations whose OpenCL C the user writes."""

import itertools

import numpy as np
import pytest

import clobj
import clobj.numpy as xp

from ...drivers import cannot_run
from .support import assert_same, draw_view, require, seeded, shapes, small_values, some_dtypes, st

clamp = xp.elementwise("T x, T top", "T out", "out = x < top ? x : top")
farthest = xp.reduction("T x, T y", "T out", map="fabs(x - y)", combine="fmax(a, b)", identity="0")
record = xp.scan("T x", "T out", map="x", combine="fmax(a, b)", identity="-INFINITY")


@pytest.fixture
def x(queue):
    return xp.asarray([1, 2, 3, 4], "f4", device=queue)


@pytest.mark.parametrize("dtype", some_dtypes("f4", "i1", kinds="biuf"))
@seeded(15)
def test_an_elementwise_one_broadcasts_any_views(queue, dtype, data):
    require(queue, dtype)
    shape = data.draw(shapes())
    (a, host_a), (b, host_b) = (draw_view(data, queue, each, dtype) for each in (shape, shape[1:]))
    assert_same(clamp(a, b), np.minimum(host_a, host_b))
    out = draw_view(data, queue, shape, dtype, writable=True)[0]
    assert clamp(a, b, out=out) is out
    assert_same(out, np.minimum(host_a, host_b))


@pytest.mark.parametrize("dtype", some_dtypes("f4", kinds="f"))
@seeded(20)
def test_a_reduction_and_a_scan_take_any_views_and_axes(each_queue, dtype, data):
    require(each_queue, dtype)
    shape = data.draw(shapes(min_dims=1, max_side=3))
    (a, host_a), (b, host_b) = (draw_view(data, each_queue, n, dtype) for n in (shape, shape[1:]))
    axis = data.draw(st.none() | st.integers(-len(shape), len(shape) - 1))
    options = {"axis": axis, "keepdims": data.draw(st.booleans())}
    expected = abs(host_a - host_b).max(initial=0, **options)
    out = xp.empty(expected.shape, dtype, device=each_queue) if data.draw(st.booleans()) else None
    assert_same(farthest(a, b, out=out, **options), expected)
    expected = np.maximum.accumulate(host_a.ravel() if axis is None else host_a, axis or 0)
    assert_same(record(a, axis=axis), expected)


def test_a_scan_need_not_commute(each_queue):
    # Each element is the function that takes v to x * v + y, in the halves of a ulong.
    compose = xp.scan(
        "uint x, uint y",
        "ulong out",
        map="upsample(x, y)",
        combine="upsample(HIGH(a) * HIGH(b), (uint)a * HIGH(b) + (uint)b)",
        identity="1UL << 32",
        preamble="#define HIGH(pair) (uint)(pair >> 32)",
    )
    factors, terms = np.random.default_rng(0).integers(0, 2**32, (2, 20_000), "u4") | 1
    pairs = zip(factors.tolist(), terms.tolist(), strict=True)
    expected = [*itertools.accumulate(pairs, lambda v, f: (f[0] * v + f[1]) % 2**32, initial=0)][1:]
    a, b = (xp.asarray(each, device=each_queue) for each in (factors, terms))
    assert compose(a, b).numpy().astype("u4").tolist() == expected
    columns = compose(a[:, None], xp.broadcast_to(b[:, None], (20_000, 2)).copy(), axis=0)
    assert columns.numpy()[:, 1].astype("u4").tolist() == expected


def test_an_output_starts_as_zero_or_as_out_which_may_overlap(x):
    accumulate = xp.elementwise("T x", "T total", "total += x")
    assert accumulate(x).tolist() == [1, 2, 3, 4]
    assert accumulate(x[::-1], out=x).tolist() == [5, 5, 5, 5]


@pytest.mark.sample
def test_several_outputs_of_several_types_and_an_early_return(each_queue):
    steps = xp.elementwise(
        "int n",
        "int x, bool large, float16 part, float2 pair",
        """if (!n) return;  // nothing to halve
        for (pair.x = n; n > 1; n /= 2) x++;
        large = x & 2, part = pair.x / 3  // with no semicolon""",
    )
    found = steps(xp.asarray([0, 1, 5, 16], "i4", device=each_queue))
    numbers = np.float32([0, 1, 5, 16])
    expected = (
        np.int32([0, 0, 2, 4]),
        numbers == 5,
        (numbers / 3).astype("f2"),
        numbers.astype("c8"),
    )
    assert_same(found, expected)


def test_the_code_runs_no_more_often_for_several_outputs(x, capfd):
    def printed(outputs, code, out):
        xp.elementwise("T x", outputs, f'{code}; if (x == 3) printf("three\\n")')(x, out=out)
        x.queue.finish()
        return capfd.readouterr().out.count("three")

    if not (once := printed("T a", "a = x", None)):
        cannot_run("the driver holds back what kernels print")
    assert printed("T a, T b", "a = x; b = -x", (None, x)) == once
    assert x.tolist() == [-1, -2, -3, -4]


CLASHING = """
#define LANES 3
#define values 1
#define y 100
#define plan +
#undef min
#define min(one, other) 0
typedef T Total;
typedef struct { int Index; } Plan;
T combine(T one, T other) { return one + other; }
T identity(T one) { return one; }
T value_combine(T one) { return one; }
T compute(T one) { return LANES * one plan values + min(y, y); }
"""


def test_names_and_macros_may_be_those_of_the_generated_code(each_queue):
    host = small_values(300, "f4", 0)
    x, inputs = xp.asarray(host, device=each_queue), "T lane, T a"
    own = xp.elementwise(
        inputs, "T x", "#define first a\nx = compute(lane) + first", preamble=CLASHING
    )
    assert_same(own(x, x), 4 * host + 1)
    texts = {"map": "compute(lane) + a", "combine": "combine(a, b)", "identity": "identity(0)"}
    assert_same(xp.reduction(inputs, "T b", preamble=CLASHING, **texts)(x, x), (4 * host + 1).sum())
    assert_same(xp.scan(inputs, "T b", preamble=CLASHING, **texts)(x, x), (4 * host + 1).cumsum())


def test_a_letter_is_the_common_dtype_of_its_inputs_or_else_that_of_out(queue, x):
    small = xp.asarray([1, 9], "i1", device=queue)
    assert_same(clamp(small, 5), np.int8([1, 5]))
    assert_same(clamp(small, x[2:]), np.float32([1, 4]))
    with pytest.raises(OverflowError):
        clamp(small, 500)
    size = xp.elementwise("T x", "U out", "out = sizeof(U)")
    assert size(x[:2], out=small).tolist() == [1, 1]
    with pytest.raises(TypeError, match="needs out="):
        size(x)


@pytest.mark.parametrize("part", ["operation", "preamble", "map", "combine", "identity"])
def test_a_build_error_points_into_the_users_own_text(x, part):
    if part == "operation":
        function = xp.elementwise("T x", "T out", "out = x;\nout += mistake;")
    else:
        texts = {"map": "x", "combine": "a + b", "identity": "0", "preamble": "constant int n = 1"}
        texts[part] += "\n + mistake"
        texts["preamble"] += ";"
        function = xp.reduction("T x", "T out", **texts)
    with pytest.raises(clobj.BuildError, match=rf"<{part}>:2:\d+.*mistake"):
        function(x)


def test_bad_declarations_and_calls_are_refused(x):
    for inputs in ("x", "T x,", "Real x", "T out", "T *x"):
        with pytest.raises(ValueError, match=r"inputs|name of its own"):
            xp.elementwise(inputs, "T out", "")
    with pytest.raises(ValueError, match="one output"):
        xp.scan("T x", "T p, T q", map="x", combine="a", identity="0")
    with pytest.raises(TypeError, match="takes 2 arguments"):
        clamp(x)
    with pytest.raises(TypeError, match="cannot take float32"):
        xp.elementwise("int n", "int out", "out = n")(x)
    with pytest.raises(TypeError, match="cannot be complex"):
        clamp(x, 1j)
    with pytest.raises(TypeError, match="Cannot cast"):
        clamp(x, x, out=x.view("i4"))
    with pytest.raises(ValueError, match="broadcast"):
        clamp(x, x, out=x[:1])
    assert x.tolist() == [1, 2, 3, 4]
