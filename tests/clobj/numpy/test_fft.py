"""Fourier transforms give NumPy's results, with errors of the size of NumPy's."""

import numpy as np
import pytest

import clobj
import clobj.numpy as xp
from clobj._compute import fourier, fourier_tables
from clobj._compute.device import device_of

from ...drivers import cannot_run
from .support import (
    LONG_RUN,
    assert_same,
    compare,
    draw_view,
    has_fp64,
    oracle_is_numpy,
    require,
    seeded,
    shapes,
    small_values,
    some_dtypes,
    st,
    usable,
)

ONE_AXIS = ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"]
SEVERAL_AXES = [f"{name}{end}" for name in ONE_AXIS[:4] for end in "n2"]
NORMS = [None, "backward", "ortho", "forward"]
IS_NUMPY_2 = np.lib.NumpyVersion(np.__version__) >= "2.0.0"


def noise(shape, dtype):
    real, imaginary = np.random.default_rng(0).standard_normal((2, *shape))
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


def error(found, exact):
    return float(np.sum(abs(found - exact) ** 2) / np.sum(abs(exact) ** 2)) ** 0.5


def check(queue, name, shape, **options):
    """In single precision, against NumPy in double."""
    host = noise(shape, "f4" if name.startswith(("rfft", "ihfft")) else "c8")
    found = getattr(xp.fft, name)(xp.asarray(host, device=queue), **options).numpy()
    exact = getattr(np.fft, name)(host.astype(np.result_type(host, "f8")), **options)
    assert (found.shape, found.dtype.kind) == (exact.shape, exact.dtype.kind)
    assert error(found, exact) < 4 * np.finfo("f4").eps, (name, shape, options)


def as_numpy_2(name, **options):
    """For `compare`. NumPy 1 gives double precision, and drops imaginary parts with a warning."""

    def call(namespace, x):
        result = getattr(namespace.fft, name)(x, **options)
        if namespace is xp or IS_NUMPY_2:
            return result
        if x.dtype.kind == "c" and name.startswith(("rfft", "ihfft")):
            raise TypeError
        is_single = x.dtype.char in "efF"
        return result.astype({"d": "f", "D": "F"}[result.dtype.char]) if is_single else result

    return call


@pytest.mark.sample
def test_each_radix_several_passes_and_a_prime(each_queue):
    for n in (2 * 3 * 5 * 7, 16 * 8, 4):
        check(each_queue, "fft", (3, n))
    check(each_queue, "ifft", (2048, 2), axis=0)
    check(each_queue, "rfft", (2, 13))
    check(each_queue, "irfft", (2, 7), n=13)


@pytest.mark.parametrize("name", ONE_AXIS)
def test_every_short_length(each_queue, name):
    for n in range(1, 300 if LONG_RUN else 130 if name == "fft" else 36):
        check(each_queue, name, (9, n), n=n)


def test_lengths_around_those_that_take_another_pass(each_queue):
    tile = fourier.tile_entries(device_of(each_queue), np.dtype("c8"))
    for limit in (tile // 8, tile // 4, tile // 2, tile):  # also where Bluestein's length crosses
        smooth = [n for n in range(limit // 2, 2 * limit) if fourier_tables.is_smooth(n)]
        at = smooth.index(limit)
        for n in (smooth[at - 1], limit - 1, limit, limit + 1, smooth[at + 1]):
            check(each_queue, "fft", (3, n))
            check(each_queue, "rfft", (n, 5), axis=0)
            check(each_queue, "irfft", (2, n // 2 + 1, 3), n=n, axis=1)


def test_numbers_of_rows_around_what_a_group_takes(each_queue):
    for n in (2, 15, 64):
        for rows in (
            2**bits + more for bits in range(2, 14 - n.bit_length() // 2) for more in (-1, 0, 1)
        ):
            check(each_queue, "fft", (rows, n))
            check(each_queue, "fft", (n, rows), axis=0)


def test_many_passes(each_queue, monkeypatch):
    monkeypatch.setattr(device_of(each_queue), "plans", {})
    monkeypatch.setattr(fourier, "pass_lengths", lambda n, _: fourier_tables.pass_lengths(n, 8))
    for name in ONE_AXIS:
        check(each_queue, name, (2, 700, 3), n=840, axis=1)
        check(each_queue, name, (2, 700), n=211)


def test_long_indices(queue, each_queue, monkeypatch):
    if not LONG_RUN and each_queue is not queue:
        cannot_run("the usual run builds this kernel in one shape only")
    monkeypatch.setattr(device_of(each_queue), "plans", {})
    monkeypatch.setattr(fourier, "LARGEST_INT_INDEX", 0)
    check(each_queue, "fft", (3, 6000, 2), axis=1)
    check(each_queue, "irfft", (3, 40), n=67)


@oracle_is_numpy("2.0")  # before which it transforms only in double precision
@pytest.mark.parametrize("dtype", ["c8", "c16"])
def test_the_error_is_a_small_multiple_of_numpys(queue, dtype):
    require(queue, dtype)
    exact_dtype = np.dtype("c16" if dtype == "c8" else np.clongdouble)
    if np.finfo(exact_dtype).eps == np.finfo(dtype).eps:
        cannot_run("a long double is no more precise than a double here")
    lengths = [16, 1024, 2**16, 210, 3**9, 50_000, 11, 97, 1009, 10_007]
    for n in lengths + [2**20, 10**6, 7**7, 999_983] * bool(LONG_RUN):
        host = noise((-(-4096 // n), n), dtype)
        # Only when it scales does NumPy transform complex64 in single precision.
        exact = np.fft.fft(host.astype(exact_dtype), norm="forward")
        ours = error(xp.fft.fft(xp.asarray(host, device=queue), norm="forward").numpy(), exact)
        multiple = 1.5 if fourier_tables.is_smooth(n) else 3
        assert ours < multiple * error(np.fft.fft(host, norm="forward"), exact), n
        assert ours < 3 * np.finfo(dtype).eps, n


def test_a_large_prime(queue):
    check(queue, "fft", (1_048_583 if LONG_RUN else 131_101,))


@seeded(60)
def test_one_axis_of_any_view(each_queue, data):
    dtype = data.draw(st.sampled_from(usable(each_queue, some_dtypes("f4", "c8", kinds="fc"))))
    shape = data.draw(shapes(1, 5, 1, 4) | shapes(1, 2, 1, 24))
    options = {
        "n": data.draw(st.none() | st.integers(1, 24)),
        "axis": data.draw(st.integers(-len(shape), len(shape) - 1)),
        "norm": data.draw(st.sampled_from(NORMS)),
    }
    call = as_numpy_2(data.draw(st.sampled_from(ONE_AXIS)), **options)
    close = 2e-2 if dtype == "f2" else 2e-5
    compare(call, draw_view(data, each_queue, shape, dtype), rtol=close, atol=close)


@seeded(40)
def test_several_axes_of_any_view(each_queue, data):
    name, shape = data.draw(st.sampled_from(SEVERAL_AXES)), data.draw(shapes(2, 4, 2, 5))
    options = {"norm": data.draw(st.sampled_from(NORMS))}
    if data.draw(st.booleans()):
        # NumPy 1 takes a repeated axis in another order.
        unique_by = None if IS_NUMPY_2 else lambda axis: axis % len(shape)
        each_axis = st.integers(-2, len(shape) - 1)
        axes = data.draw(st.lists(each_axis, min_size=1, max_size=3, unique_by=unique_by))
        lengths = st.sampled_from([1, 2, 5, 6, 11] + [-1] * IS_NUMPY_2)
        options |= {"axes": axes, "s": data.draw(st.none() | st.tuples(*[lengths] * len(axes)))}
    pair = draw_view(data, each_queue, shape, data.draw(st.sampled_from(["f4", "c8"])))
    compare(as_numpy_2(name, **options), pair, rtol=1e-4, atol=1e-3)


@oracle_is_numpy("2.0")  # before which it transforms only in double precision
@pytest.mark.parametrize("dtype", some_dtypes("i1", "f2"), ids=str)
def test_dtypes_are_promoted_as_in_numpy(queue, dtype):
    require(queue, dtype)
    host = small_values((3, 6), dtype, 0)
    for name in ONE_AXIS + SEVERAL_AXES:
        compare(as_numpy_2(name), (xp.asarray(host, device=queue), host), rtol=2e-3, atol=2e-3)


def test_empty_arrays(queue):
    empty = xp.zeros((0, 4), "f4", device=queue)
    assert_same(xp.fft.rfft(empty), np.zeros((0, 3), "c8"))
    for n in (3, 11):
        assert_same(xp.fft.fft(empty, n, 0), np.zeros((n, 4), "c8"))
    assert xp.fft.fftn(empty, axes=()).shape == (0, 4)


@pytest.mark.parametrize("n", [12, 22])
def test_frequencies_that_must_be_real_are(each_queue, n):
    spectrum = xp.fft.rfft(xp.asarray(noise((n,), "f4"), device=each_queue)).numpy()
    assert not spectrum.imag[[0, -1]].any()
    expected = xp.fft.irfft(xp.asarray(spectrum, device=each_queue)).numpy()
    spectrum.imag[[0, -1]] = np.nan
    assert_same(xp.fft.irfft(xp.asarray(spectrum, device=each_queue)), expected)


@pytest.mark.parametrize("n", [12, 13])
def test_a_nan_stays_in_its_row(each_queue, n):
    host = noise((9, n), "c8")
    host[4, 1] = np.nan
    found = xp.fft.fft(xp.asarray(host, device=each_queue)).numpy()
    assert (np.isnan(found) == (np.arange(9) == 4)[:, None]).all()


def test_out_and_numpys_own_functions(queue):
    host = noise((4, 6), "c8")
    x, expected = xp.asarray(host, device=queue), np.fft.fft(host, 4, 0, "ortho").astype("c8")
    assert_same(np.fft.fft(x, 4, 0, "ortho"), expected, atol=1e-5)
    assert_same(np.fft.fftshift(x, 1), np.fft.fftshift(host, 1))
    out = x[::-1]
    assert xp.fft.fft(x, 4, 0, "ortho", out) is out
    assert_same(out, expected, atol=1e-5)


@pytest.mark.parametrize(
    ("call", "kind"),
    [
        (lambda x: xp.fft.fft(x, 0, out=x), ValueError),
        (lambda x: xp.fft.fft(x, -1, out=x), ValueError),
        (lambda x: xp.fft.fft(x, 6.0, out=x), TypeError),
        (lambda x: xp.fft.fft(x, axis=2, out=x), IndexError),
        (lambda x: xp.fft.fft(x, norm="both", out=x), ValueError),
        (lambda x: xp.fft.fft(x, 5, out=x), ValueError),
        (lambda x: xp.fft.fft(x, out=x.real), TypeError),
        (lambda x: xp.fft.fft(x[0, 0]), IndexError),
        (lambda x: xp.fft.fft(x[:, :0]), ValueError),
        (lambda x: xp.fft.fft(x.view("S8")), TypeError),
        (lambda x: xp.fft.rfft(x), TypeError),
        (lambda x: xp.fft.irfft(x[:, :1]), ValueError),
        (lambda x: xp.fft.fftn(x, (4,), (0, 1), out=x), ValueError),
        (lambda x: xp.fft.fftn(x, (0, 6), (0, 1), out=x), ValueError),
        (lambda x: xp.fft.irfftn(x, axes=()), IndexError),
        (lambda x: xp.fft.fft2(x[0]), IndexError),
        (lambda x: xp.fft.fftshift(x, 2), IndexError),
        (lambda x: xp.fft.fftfreq(4.0, device=x.device), ValueError),
        (lambda x: xp.fft.rfftfreq(4, dtype="i4", device=x.device), TypeError),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(queue, call, kind):
    host = noise((4, 6), "c8")
    x = xp.asarray(host, device=queue)
    with pytest.raises(kind):
        call(x)
    assert_same(x, host)


def test_double_precision_is_refused_by_a_device_without_it(queue, monkeypatch):
    x = xp.asarray(np.ones(4), device=queue)
    monkeypatch.setattr(device_of(queue), "has_fp64", False)
    with pytest.raises(TypeError, match="no double precision"):
        xp.fft.fft(x)


def test_frequencies(queue):
    for name in ("fftfreq", "rfftfreq"):
        for n in (1, 2, 7, 8):
            ours, theirs = getattr(xp.fft, name), getattr(np.fft, name)(n, 0.3)
            assert_same(ours(n, 0.3, queue), theirs, rtol=0 if has_fp64(queue) else 1e-6)
    assert_same(ours(n, np.float64(0.3), queue, dtype="f4"), theirs.astype("f4"), rtol=1e-6)


@pytest.mark.parametrize("axes", [None, 0, -1, (0, 2), (1, 1), ()])
def test_shifts(queue, axes):
    host = noise((3, 4, 5), "f4")
    x = xp.asarray(host, device=queue)
    moved = xp.fft.fftshift(x, axes)
    assert_same(moved, host if axes == () else np.fft.fftshift(host, axes))
    assert_same(xp.fft.ifftshift(moved, axes), host)


def test_new_lengths_build_no_kernels_and_keep_few_tables(queue, monkeypatch):
    device = device_of(queue)
    monkeypatch.setattr(device, "plans", {})
    monkeypatch.setattr(fourier_tables, "MOST_TABLE_BYTES", 20_000)
    monkeypatch.setattr(fourier_tables, "SHARE_OF_MEMORY", 0)
    check(queue, "fft", (11,))
    kernels = len(device.kernels)
    for n in (*range(90, 110), 5003):
        check(queue, "fft", (n,))
        tables = device.plans["Fourier tables"].values()
        assert 0 < sum(map(fourier_tables.bytes_of, tables)) <= 20_000
    assert len(device.kernels) == kernels


def test_a_queue_does_not_read_tables_that_another_has_yet_to_fill(queue):
    held_up = clobj.Queue(queue.context)
    x, gate = xp.asarray(noise((331,), "c8"), device=held_up), clobj.UserEvent(queue.context)
    held_up.barrier(wait_for=[gate])
    try:
        later = xp.fft.fft(x)
        check(queue, "fft", (331,))
    finally:
        gate.complete()
    assert error(later.numpy(), np.fft.fft(x.numpy())) < 1e-6
