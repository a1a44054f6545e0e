from types import SimpleNamespace

import numpy as np
import pytest

import clobj
import clobj.numpy as xp

from .reads import bytes_read
from .support import assert_same

HOST = np.arange(1, 7, dtype="f4").reshape(2, 3)


@pytest.fixture
def x(queue):
    return xp.asarray(HOST)


@pytest.mark.parametrize(
    "call",
    [
        lambda x: np.negative(x),
        lambda x: HOST + x,
        lambda x: np.float32(2) + x,
        lambda x: HOST[0] == x,
        lambda x: np.add(x, x, casting="same_kind", subok=True),
        lambda x: np.add.reduce(x),
        lambda x: np.add.reduce(x, 1, None, None, True),
        lambda x: np.add.accumulate(x),
        lambda x: np.add.outer(HOST[0], x),
        lambda x: np.sum(a=x, axis=1),
        lambda x: np.concatenate([x, HOST], axis=1),
        lambda x: np.vstack(tup=[x, x]),
        lambda x: np.tile(x, reps=2),
        lambda x: np.repeat(x, repeats=2, axis=0),
        lambda x: np.roll(a=x, shift=1),
        lambda x: np.zeros_like(x, None, "K", True, (4,)),
        lambda x: np.pad(x, 1, mode="constant", constant_values=2),
        lambda x: np.lib.stride_tricks.sliding_window_view(x, 2, 1, writeable=False),
        lambda x: np.asarray([1, 2], like=x),
    ],
)
def test_numpys_functions_stay_on_the_device(x, call):
    with bytes_read() as sizes:
        result = call(x)
    assert not sizes
    assert_same(result, call(HOST))


def test_out_and_like(x):
    assert np.add(HOST, x, out=x) is x
    assert_same(x, HOST * 2)
    other = clobj.Queue(x.context)
    assert np.zeros(2, like=x.to_device(other)).queue is other


@pytest.mark.parametrize(
    "call",
    [
        lambda x: np.spacing(x),
        lambda x: np.frompyfunc(abs, 1, 1)(x),
        lambda x: np.add.at(x, 0, 1),
        lambda x: np.subtract.reduce(x),
        lambda x: np.add(x, x, casting="no"),
        lambda x: np.packbits(x),
        lambda x: np.emath.sqrt(x),
        lambda x: np.copyto(HOST.copy(), x),
        lambda x: np.pad(x, 1, "linear_ramp", end_values=1),
        lambda x: np.lib.stride_tricks.sliding_window_view(x, 2, 1, writeable=True),
        lambda x: HOST.copy().__iadd__(x),
    ],
)
def test_what_is_missing_says_how_to_get_to_the_host(x, call):
    with pytest.raises(TypeError, match=r"x\.numpy\(\)"):
        call(x)


def test_a_function_is_found_by_its_name_alone(x, monkeypatch):
    def norm(x, /, *, ord=None, axis=None):
        return ord, axis

    monkeypatch.setattr(xp, "linalg", SimpleNamespace(norm=norm), raising=False)
    monkeypatch.setattr(xp, "matmul", lambda x1, x2, /: "product", raising=False)
    assert np.linalg.norm(x, 1, 0, False) == (1, 0)
    assert HOST @ x == "product"


def test_questions_about_an_array_read_nothing(x):
    with bytes_read() as sizes:
        assert (np.shape(x), np.ndim(x), np.size(x)) == ((2, 3), 2, 6)
        assert np.result_type(x, 1.0) == np.float32
        assert np.can_cast(x, "f8")
        assert np.isrealobj(x)
        assert not np.iscomplexobj(x)
    assert not sizes


def test_numpys_assertions_take_it(x):
    assert type(np.asarray(x)) is np.ndarray
    testing = np.testing
    for check in (
        testing.assert_array_equal,
        testing.assert_allclose,
        testing.assert_array_almost_equal,
        testing.assert_equal,
    ):
        check(x, HOST)
        with pytest.raises(AssertionError):
            check(HOST + 1, x)


def test_numpys_functions_are_fused(x):
    fused = xp.fuse(lambda a: np.sum(np.square(a) + np.ones_like(a) * np.ndim(a), axis=1))
    assert_same(fused(x), np.sum(HOST**2 + 2, axis=1))


def test_another_librarys_array_decides(x):
    class Other:
        __array_ufunc__ = __array_function__ = __radd__ = lambda *_, **__: "other"

    assert np.add(x, Other()) == np.add(x, x, out=Other()) == x + Other() == "other"
    assert np.concatenate([x, Other()]) == "other"


def test_dask_takes_it_as_chunks(x):
    da = pytest.importorskip("dask.array", reason="needs Dask, from the dev extra")
    da.register_chunk_type(xp.ndarray)
    lazy = da.from_array(x, chunks=(1, 3), asarray=False)
    total = np.add(x, lazy).sum(axis=0)
    assert isinstance(total, da.Array)
    assert_same(total.compute(scheduler="synchronous"), (HOST * 2).sum(axis=0))


def test_a_plain_array_still_goes_to_the_host(queue, x):
    plain = clobj.array(queue, HOST)
    assert type(np.negative(plain)) is type(np.concatenate([plain])) is np.ndarray
    assert_same(np.add(plain, x), HOST * 2)


def test_clobjs_own_functions_take_it_for_a_number(queue):
    two = xp.asarray(2)
    assert clobj.full(queue, 4, two).reshape(two, two).numpy().tolist() == [[2, 2], [2, 2]]
    assert xp.zeros((two, 1)).reshape(two).shape == (2,)
