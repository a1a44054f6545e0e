import itertools

import numpy as np
import pytest

import clobj
import clobj.numpy as xp
from clobj._compute.device import device_of

from ...drivers import output_of
from .support import (
    DTYPES,
    assert_same,
    compare,
    draw_view,
    seeded,
    shapes,
    some_dtypes,
    st,
    usable,
)


@pytest.fixture(scope="module")
def single(queue):
    """A queue whose device has, or seems to have, no double precision."""
    other = clobj.Queue(clobj.Context(queue.device))
    device_of(other).has_fp64 = False
    return other


def test_the_dtypes_and_constants_are_numpys(queue):
    for dtype in usable(queue, DTYPES):
        own = getattr(xp, dtype.name)
        assert own == dtype.type
        assert xp.empty(1, own).dtype == own
    assert (xp.e, xp.pi, xp.inf, xp.newaxis) == (np.e, np.pi, np.inf, None)
    assert np.isnan(xp.nan)


@seeded(30)
def test_astype(queue, data):
    dtypes = st.sampled_from(usable(queue, some_dtypes("i4", "f4", kinds="bifc")))
    pair = draw_view(data, queue, data.draw(shapes(max_dims=2)), data.draw(dtypes))
    to, casting = data.draw(dtypes), data.draw(st.sampled_from(["unsafe", "same_kind", "no"]))
    compare(lambda xp, x: x.astype(to, casting=casting), pair)
    assert xp.astype(pair[0], pair[0].dtype, copy=False) is pair[0]


def test_dropping_an_imaginary_part_warns(queue):
    with pytest.warns(np.exceptions.ComplexWarning):
        assert_same(xp.asarray([1 + 2j], "c8").astype("f4"), np.float32([1]))


def test_limits_are_not_those_of_a_long_double_of_the_same_size():
    code = """
        import numpy as np, clobj.numpy as xp
        np.finfo(np.longdouble)  # NumPy keeps this, and on Windows gives it for float64 too
        limits = xp.finfo(xp.float64)
        print(type(limits.max).__name__, limits.dtype.char)
    """
    assert output_of(code) == "float d"


def test_limits_are_python_numbers(queue):
    for dtype in DTYPES:
        name = "finfo" if dtype.kind in "fc" else "iinfo"
        if dtype.kind != "b":
            ours, theirs = getattr(xp, name)(dtype), getattr(np, name)(dtype)
            assert ours == tuple(getattr(theirs, field) for field in ours._fields)
            assert type(ours.max) is type(ours.min) is (float if name == "finfo" else int)
    assert xp.finfo(xp.zeros(1, "c8")).dtype == xp.float32
    with pytest.raises(ValueError, match="int8"):
        xp.finfo(xp.int8)


def test_promotion_is_numpys_and_a_python_number_is_weak(queue):
    for one, other in itertools.product(DTYPES, DTYPES):
        assert xp.result_type(one, other) == np.promote_types(one, other)
        assert xp.can_cast(one, other) is np.can_cast(one, other)
    x = xp.zeros((), "f4")
    assert xp.result_type(x, 1e300, 1, True) == xp.float32
    assert xp.result_type(x, 1j) == xp.complex64
    assert xp.result_type(xp.int8, 1000) == xp.int8
    assert xp.can_cast(x, xp.float16, "same_kind")
    assert not xp.can_cast(x, xp.float16)


def test_isdtype():
    assert xp.isdtype(xp.uint8, "integral")
    assert xp.isdtype(np.dtype("f2"), ("bool", xp.float16))
    assert not xp.isdtype(xp.bool, "numeric")
    with pytest.raises(ValueError, match="real floating"):
        xp.isdtype(xp.int8, "float")
    with pytest.raises(TypeError, match="dtype"):
        xp.isdtype("int8", "integral")


def test_the_devices_are_default_queues(queue):
    info = xp.__array_namespace_info__()
    assert info.default_device() is queue
    assert queue in info.devices()
    assert info.capabilities()["boolean indexing"]
    assert [*info.dtypes(kind=("bool", "signed integer"))] == [
        "bool", "int8", "int16", "int32", "int64",
    ]  # fmt: skip


def test_with_no_double_precision_the_defaults_are_single(single):
    info = xp.__array_namespace_info__()
    assert info.default_dtypes(device=single)["complex floating"] == xp.complex64
    assert [*info.dtypes(device=single, kind="real floating")] == ["float32"]
    made = [
        xp.asarray([1.5], device=single),
        xp.zeros(1, device=single),
        xp.ones(1, float, device=single),
        xp.full(1, 1.5, device=single),
        xp.arange(1.5, device=single),
        xp.zeros_like([1.5], device=single),
        xp.concat([xp.zeros(0, "i8", device=single), xp.zeros(0, device=single)]),
    ]
    assert {each.dtype for each in made} == {np.dtype("f4")}
    assert xp.result_type(made[0], xp.int64) == xp.float32


@pytest.mark.parametrize(
    "ask",
    [
        lambda on: xp.asarray([1], "f8", device=on),
        lambda on: xp.empty(1, "c16", device=on),
        lambda on: xp.full(1, 0, "f8", device=on),
        lambda on: xp.arange(1, dtype="f8", device=on),
        lambda on: xp.linspace(0, 1, dtype="f8", device=on),
        lambda on: xp.zeros(0, device=on).astype("f8"),
    ],
)
def test_asking_for_a_missing_double_names_the_device(single, ask):
    with pytest.raises(TypeError, match="no double precision") as caught:
        ask(single)
    assert single.device.name in str(caught.value)


def test_doubles_that_came_from_the_host_can_still_be_moved(single):
    host = np.array([0.1, 0.2])
    x = xp.asarray(host, device=single)
    assert xp.concat([x, xp.zeros_like(x), xp.diag(x)[1]]).tolist() == [0.1, 0.2, 0, 0, 0, 0.2]
