"""The decompositions and solvers, which copy their arrays to the host and use NumPy's."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..._arrays.array import Array
from ..._base.host import HostArray
from ..._compute import arrays
from ..._compute.device import device_of
from .._ndarray import ndarray, wrap
from .._nesting import holds_arrays
from .._operands import ArrayLike, data_of, on_host, queue_of
from .._traced import Traced


class EigResult(NamedTuple):
    eigenvalues: ndarray
    eigenvectors: ndarray


class EighResult(NamedTuple):
    eigenvalues: ndarray
    eigenvectors: ndarray


class QRResult(NamedTuple):
    Q: ndarray
    R: ndarray


class SlogdetResult(NamedTuple):
    sign: ndarray
    logabsdet: ndarray


class SVDResult(NamedTuple):
    U: ndarray
    S: ndarray
    Vh: ndarray


def with_numpy(function: Callable[..., Any], *objects: ArrayLike, **options: Any) -> Any:
    """Its result, or each in a tuple of them, goes to the queue of the arrays."""
    queue = queue_of(*objects)

    def downloaded(x: ArrayLike) -> HostArray:
        if not (isinstance(x, Array | Traced) or holds_arrays(x)):
            return on_host(x, None, queue)
        data = data_of(x, queue)
        arrays.check_context(data, queue)
        return arrays.download(data)

    def uploaded(host: Any) -> ndarray:
        host = np.asarray(host)
        return wrap(arrays.upload(queue, np.asarray(host, device_of(queue).default(host.dtype))))

    found = function(*map(downloaded, objects), **options)
    return tuple(map(uploaded, found)) if isinstance(found, tuple) else uploaded(found)


def one_array(function: Callable[..., Any], *objects: ArrayLike, **options: Any) -> ndarray:
    result: ndarray = with_numpy(function, *objects, **options)
    return result


def cholesky(x: ArrayLike, /, *, upper: bool = False) -> ndarray:
    """The lower, or upper, Cholesky factor of each matrix. It uses NumPy's, on the host."""
    if not upper:
        return one_array(np.linalg.cholesky, x)

    def transposed(host: HostArray) -> HostArray:  # NumPy 1 has no `upper`
        return host.swapaxes(-1, -2) if host.ndim > 1 else host

    return one_array(lambda host: transposed(np.linalg.cholesky(transposed(host))), x)


def det(x: ArrayLike, /) -> ndarray:
    """The determinant of each matrix. It uses NumPy's, on the host."""
    return one_array(np.linalg.det, x)


def slogdet(x: ArrayLike, /) -> SlogdetResult:
    """Each determinant's `sign` and `logabsdet`. It uses NumPy's, on the host."""
    return SlogdetResult(*with_numpy(np.linalg.slogdet, x))


def as_complex(host: HostArray) -> HostArray:
    return np.asarray(host, np.result_type(host.dtype, np.complex64))


def eig(x: ArrayLike, /) -> EigResult:
    """The `eigenvalues` and `eigenvectors` of each matrix. It uses NumPy's, on the host.

    As the standard says, they are complex even where NumPy's would be real.
    """
    return EigResult(*with_numpy(lambda host: tuple(map(as_complex, np.linalg.eig(host))), x))


def eigvals(x: ArrayLike, /) -> ndarray:
    """The eigenvalues of each matrix, which are always complex. It uses NumPy's, on the host."""
    return one_array(lambda host: as_complex(np.linalg.eigvals(host)), x)


def eigh(x: ArrayLike, /, UPLO: str = "L") -> EighResult:
    """The `eigenvalues` and `eigenvectors` of Hermitian matrices. It uses NumPy's, on the host."""
    return EighResult(*with_numpy(np.linalg.eigh, x, UPLO=UPLO))


def eigvalsh(x: ArrayLike, /, UPLO: str = "L") -> ndarray:
    """The eigenvalues of Hermitian matrices, in rising order. It uses NumPy's, on the host."""
    return one_array(np.linalg.eigvalsh, x, UPLO=UPLO)


def inv(x: ArrayLike, /) -> ndarray:
    """The inverse of each matrix. It uses NumPy's, on the host."""
    return one_array(np.linalg.inv, x)


def qr(x: ArrayLike, /, mode: str = "reduced") -> Any:
    """The factors `Q` and `R`; or in the mode "r", only R. It uses NumPy's, on the host."""
    found = with_numpy(np.linalg.qr, x, mode=mode)
    return QRResult(*found) if isinstance(found, tuple) and mode != "raw" else found


def svd(
    x: ArrayLike, /, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False
) -> Any:
    """The factors `U`, `S` and `Vh`; or with no `compute_uv`, S. It uses NumPy's, on the host."""
    options = {"full_matrices": full_matrices, "compute_uv": compute_uv, "hermitian": hermitian}
    found = with_numpy(np.linalg.svd, x, **options)
    return SVDResult(*found) if compute_uv else found


def svdvals(x: ArrayLike, /) -> ndarray:
    """The singular values of each matrix, the largest first. It uses NumPy's, on the host."""
    return one_array(np.linalg.svd, x, compute_uv=False)


def solve(x1: ArrayLike, x2: ArrayLike, /) -> ndarray:
    """The x for which `x1 @ x` is `x2`, a vector or matrices. It uses NumPy's, on the host."""

    def solved(a: HostArray, b: HostArray) -> HostArray:
        # NumPy 1 takes `b` for vectors whenever it has one axis fewer than `a`.
        if b.ndim == 1:
            return solved(a, b[:, None])[..., 0]
        return np.linalg.solve(a, b[None] if 1 < b.ndim == a.ndim - 1 else b)

    return one_array(solved, x1, x2)


def lstsq(
    a: ArrayLike, b: ArrayLike, rcond: float | None = None
) -> tuple[ndarray, ndarray, ndarray, ndarray]:
    """The least-squares solution, its residuals, and the rank and singular values of `a`.

    It uses NumPy's, on the host.
    """
    cutoff = None if rcond is None else float(rcond)
    solution, residuals, rank, values = with_numpy(np.linalg.lstsq, a, b, rcond=cutoff)
    return solution, residuals, rank, values


def default_rtol(host: HostArray) -> Any:
    precision = np.finfo(host.dtype if host.dtype.kind in "fc" else np.float64)
    return max(host.shape[-2:], default=0) * precision.eps


def pinv(
    x: ArrayLike, /, rcond: ArrayLike = None, hermitian: bool = False, *, rtol: ArrayLike = None
) -> ndarray:
    """The pseudo-inverse of each matrix. It uses NumPy's, on the host.

    `rcond` is NumPy's name for `rtol`. The default is the standard's, the longer side times the
    dtype's epsilon, where NumPy's is 1e-15.
    """
    if rcond is not None and rtol is not None:
        raise ValueError("give rtol or rcond, not both")

    def inverted(host: HostArray, cutoff: Any = None) -> HostArray:
        return np.linalg.pinv(host, default_rtol(host) if cutoff is None else cutoff, hermitian)

    return one_array(inverted, x, *(each for each in (rcond, rtol) if each is not None))


def matrix_rank(
    x: ArrayLike, /, tol: ArrayLike = None, hermitian: bool = False, *, rtol: ArrayLike = None
) -> ndarray:
    """How many singular values exceed `tol`, or `rtol` times the largest.

    It uses NumPy's decomposition, on the host.
    """
    if tol is not None and rtol is not None:
        raise ValueError("give rtol or tol, not both")

    def rank(host: HostArray, cutoff: Any = None) -> Any:
        if host.ndim < 2:
            return np.int64(host.any())
        values = np.linalg.svd(host, compute_uv=False, hermitian=hermitian)
        cutoff = default_rtol(host) if cutoff is None else cutoff
        if tol is None:
            cutoff = cutoff * values.max(axis=-1, initial=0)
        return (values > np.asarray(cutoff)[..., None]).sum(axis=-1, dtype=np.int64)

    return one_array(rank, x, *(each for each in (tol, rtol) if each is not None))
