"""clobj.numpy.linalg."""

import numpy as np
import pytest

import clobj
import clobj.numpy as xp

from .reads import bytes_read
from .support import LONG_RUN, assert_same, compare, require, small_values, some_dtypes

INF = float("inf")


def pair(queue, host):
    return xp.asarray(host, device=queue), host


def positive_definite(dtype):
    x = small_values((2, 4, 4), dtype, 0)
    return x @ x.conj().swapaxes(-1, -2) + np.eye(4, dtype=dtype)


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("cholesky", ""), ("det", ""), ("eigvalsh", ""), ("inv", ""), ("pinv", ""),
        ("matrix_rank", ""), ("eigh", "eigenvalues eigenvectors"), ("qr", "Q R"),
        ("slogdet", "sign logabsdet"), ("svd", "U S Vh"),
    ],
)  # fmt: skip
@pytest.mark.parametrize("dtype", ["f4", "c8", "i4"])
def test_a_decomposition_is_numpys_on_the_inputs_queue(queue, name, fields, dtype):
    x, host = pair(clobj.Queue(queue.context), positive_definite(dtype))
    found = getattr(np.linalg, name)(x)
    assert_same(found, getattr(np.linalg, name)(host))
    assert getattr(found, "_fields", ()) == tuple(fields.split())
    assert all(each.queue is x.queue for each in (found if fields else [found]))


def test_the_decompositions_options(queue):
    def call(namespace, x):
        linalg, tall = namespace.linalg, x[0, :, :3]
        return (
            linalg.svd(tall, False),
            linalg.svd(tall, compute_uv=False),
            linalg.qr(tall, mode="complete"),
            linalg.qr(tall, "r"),
            linalg.eigh(x[:, ::-1], "U"),
            linalg.pinv(tall, 0.5),
            linalg.matrix_rank(x, 3.0),
            linalg.matrix_rank(x[0, 0]),
            linalg.lstsq(tall, x[1, 0], rcond=None),
        )

    compare(call, pair(queue, positive_definite("f4")))


def test_what_the_standard_adds_to_numpy(queue):
    x, host = pair(queue, positive_definite("c8"))
    upper = np.linalg.cholesky(host).conj().swapaxes(-1, -2)
    assert_same(xp.linalg.cholesky(x, upper=True), upper, atol=1e-6)
    assert_same(xp.linalg.svdvals(x), np.linalg.svd(host, compute_uv=False))
    steps = xp.asarray(np.float32([np.diag([1, 1e-2, 1e-9])] * 2), device=queue)
    assert xp.linalg.matrix_rank(steps, rtol=[0.1, 1e-3]).tolist() == [1, 2]
    assert xp.linalg.pinv(steps)[0, 2, 2].item() == 0
    assert xp.linalg.pinv(steps, rtol=0.1)[0, 1, 1].item() == 0
    found = xp.linalg.eig(steps)
    assert_same(found.eigenvalues, np.complex64([[1, 1e-2, 1e-9]] * 2))
    assert_same(xp.linalg.eigvals(steps), found.eigenvalues.numpy())
    assert found.eigenvectors.dtype == np.complex64


def test_solve_takes_only_one_dimension_for_a_vector(queue):
    x, host = pair(queue, positive_definite("f4"))
    for b in (host[0, 0], host[0], host):
        assert_same(xp.linalg.solve(x, b), np.linalg.inv(host) @ b, atol=1e-5)


@pytest.mark.parametrize("name", ["cholesky", "inv"])
def test_a_bad_matrix_is_numpys_error(queue, name):
    for shape in ((2, 2), (2, 3), (2,)):
        with pytest.raises(xp.linalg.LinAlgError):
            getattr(xp.linalg, name)(xp.asarray(np.zeros(shape, "f4"), device=queue))


@pytest.mark.parametrize("order", [None, 0, 1, -1, 2, -2, 3, INF, -INF, "fro", "nuc", "other"])
def test_norms(queue, order):
    x = pair(queue, small_values((2, 3, 4), "f4", 0))
    for axis in (None, 1, (2, 0), (1, 1), (0, 1, 2), 3):
        for keepdims in (False, True):
            compare(lambda _, x: np.linalg.norm(x, order, axis, keepdims), x, rtol=1e-5)  # noqa: B023
    compare(lambda namespace, x: namespace.linalg.norm(x[0], order), x, rtol=1e-5)


@pytest.mark.parametrize("dtype", some_dtypes("c8", "i1"))
def test_norms_of_each_dtype(queue, dtype):
    require(queue, dtype)
    x = pair(queue, small_values((3, 4), dtype, 0))
    for order in (2, 1, 0, INF, -INF, 1.5) if LONG_RUN else (2,):
        compare(lambda ns, x: ns.linalg.norm(x, order, 1), x, rtol=2e-3)  # noqa: B023


def test_the_standards_norms_stay_on_the_device(queue):
    x, host = pair(queue, small_values((2, 3, 4), "f4", 0))
    with bytes_read() as sizes:
        found = xp.linalg.vector_norm(x, axis=(0, 2), ord=1), xp.linalg.matrix_norm(x, ord=INF)
    assert sizes == []
    assert_same(found, (abs(host).sum((0, 2)), abs(host).sum(2).max(1)))
    assert xp.linalg.vector_norm(x[:0], ord=INF).item() == 0
    with pytest.raises(ValueError, match="zero-size"):
        xp.linalg.vector_norm(x[:0], ord=-INF)


@pytest.mark.parametrize("n", [0, 1, 2, 5, -3, 1.0])
def test_matrix_power(queue, n):
    x = pair(queue, positive_definite("f4"))
    compare(lambda namespace, x: namespace.linalg.matrix_power(x, n), x, rtol=1e-4)
    compare(lambda namespace, x: namespace.linalg.matrix_power(x[:, 1:], n), x)


def test_cross_and_the_functions_of_the_last_two_axes(queue):
    x, host = pair(queue, small_values((2, 3, 4), "f4", 0))
    crossed = np.cross(host, host[0, :, :1], axis=-2)
    assert_same(xp.linalg.cross(x, x[0, :, :1], axis=-2), crossed)
    assert_same(xp.linalg.diagonal(x, offset=1), host.diagonal(1, 1, 2))
    assert_same(xp.linalg.trace(x, offset=-1), host.trace(-1, 1, 2))
    assert_same(xp.linalg.outer(x[0, 0], x[1, 1]), np.outer(host[0, 0], host[1, 1]))
    with pytest.raises(ValueError, match="vectors of 3"):
        xp.linalg.cross(x, x)
    with pytest.raises(ValueError, match="two vectors"):
        xp.linalg.outer(x, x)
