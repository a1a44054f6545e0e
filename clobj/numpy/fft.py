"""Discrete Fourier transforms of any length, on the device.

`n`, or `s` for several axes, cuts the input or pads it with zeros. `norm` says which direction is
divided by the length: "backward", "forward", or "ortho" for both by its square root.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence

import numpy as np

from .._arrays.fusing import refuse_while_fusing
from .._base.dtypes import DTypeLike
from .._compute import arrays
from .._compute.device import device_of
from .._compute.dtypes import FLOAT16, FLOAT64, c_type, widened
from .._compute.elementwise import evaluate
from .._compute.expression import cast
from .._compute.fourier import Half, transform
from ._creation import asarray, dtype_for, queue_beside
from ._grids import arange
from ._joining import roll
from ._ndarray import ndarray
from ._operands import ArrayLike, Axes, DeviceLike, data_of, delivered, one_axis, queue_of
from ._searching import where
from ._views import array_of, integers

__all__ = [
    "fft",
    "fft2",
    "fftfreq",
    "fftn",
    "fftshift",
    "hfft",
    "ifft",
    "ifft2",
    "ifftn",
    "ifftshift",
    "ihfft",
    "irfft",
    "irfft2",
    "irfftn",
    "rfft",
    "rfft2",
    "rfftfreq",
    "rfftn",
]

NORMS = ("backward", "ortho", "forward")


def transformed(
    name: str,
    x: ArrayLike,
    s: Sequence[int | None] | None,
    axes: Sequence[int] | None,
    norm: str | None,
    out: ndarray | None,
    is_inverse: bool = False,
    half: Half = None,
) -> ndarray:
    """`half` applies to the last of `axes`."""
    if out is not None:
        refuse_while_fusing()
    if norm is not None and norm not in NORMS:
        raise ValueError(f'norm must be "backward", "ortho" or "forward", not {norm!r}')
    queue = queue_of(out, x)
    data, device = data_of(x, queue), device_of(queue)
    steps = lengths_and_axes(data.layout.shape, s, axes, half)
    given = data.dtype
    c_type(given)  # which raises unless it is a number
    device.check([given])
    if half == "target" and given.kind == "c":
        raise TypeError(f"{name} takes real numbers, not {given}; use the complex transform")
    if not steps:
        return delivered(name, arrays.copied(arrays.on_queue(data, queue)), out)
    own = widened(given) if given.kind in "fc" else device.default(FLOAT64)
    if own != given:
        data = evaluate(queue, "astype", cast(data, own))

    # The real side of a transform comes first, or last.
    halved = len(steps) - 1
    for index in range(len(steps)) if half == "source" else reversed(range(len(steps))):
        n, axis = steps[index]
        is_divided = is_inverse != (norm == "forward")
        scale = 1 / math.sqrt(n) if norm == "ortho" else 1 / n if is_divided else 1
        data = transform(queue, data, axis, n, is_inverse, half if index == halved else None, scale)
    if given == FLOAT16 and half == "source" and len(steps) == 1:
        data = evaluate(queue, "astype", cast(data, FLOAT16))
    return delivered(name, data, out)


def lengths_and_axes(
    shape: Sequence[int], s: Sequence[int | None] | None, axes: Sequence[int] | None, half: Half
) -> list[tuple[int, int]]:
    if axes is None:
        axes = range(-len(shape if s is None else s), 0)
    along = [one_axis(axis, len(shape)) for axis in axes]
    wanted = [None] * len(along) if s is None else [*s]
    if len(wanted) != len(along):
        raise ValueError(f"s has {len(wanted)} lengths, but there are {len(along)} axes")
    if half and not along:
        raise IndexError("a real transform needs at least one axis")
    lengths = [
        shape[axis] if n is None or operator.index(n) == -1 else operator.index(n)
        for n, axis in zip(wanted, along, strict=True)
    ]
    if half == "source" and wanted[-1] is None:
        lengths[-1] = 2 * (lengths[-1] - 1)
    return [(points(n), axis) for n, axis in zip(lengths, along, strict=True)]


def points(n: int) -> int:
    if operator.index(n) < 1:
        raise ValueError(f"a Fourier transform needs at least one point, not {n}")
    return operator.index(n)


def one_length(n: int | None) -> list[int | None]:
    """Unlike a length in `s`, it cannot be -1."""
    return [None if n is None else points(n)]


def fft(
    x: ArrayLike,
    /,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = "backward",
    out: ndarray | None = None,
) -> ndarray:
    """The discrete Fourier transform along `axis`."""
    return transformed("fft", x, one_length(n), [axis], norm, out)


def ifft(
    x: ArrayLike,
    /,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = "backward",
    out: ndarray | None = None,
) -> ndarray:
    """The inverse of `fft`."""
    return transformed("ifft", x, one_length(n), [axis], norm, out, is_inverse=True)


def rfft(
    x: ArrayLike,
    /,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = "backward",
    out: ndarray | None = None,
) -> ndarray:
    """The first `n // 2 + 1` frequencies of `fft`, for real input."""
    return transformed("rfft", x, one_length(n), [axis], norm, out, half="target")


def irfft(
    x: ArrayLike,
    /,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = "backward",
    out: ndarray | None = None,
) -> ndarray:
    """The inverse of `rfft`: `n` real points, by default `2 * (m - 1)` for `m` frequencies."""
    return transformed("irfft", x, one_length(n), [axis], norm, out, is_inverse=True, half="source")


def hfft(
    x: ArrayLike,
    /,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = "backward",
    out: ndarray | None = None,
) -> ndarray:
    """The real spectrum, of `n` points, of a Hermitian signal whose first half is `x`."""
    return transformed("hfft", x, one_length(n), [axis], norm, out, half="source")


def ihfft(
    x: ArrayLike,
    /,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = "backward",
    out: ndarray | None = None,
) -> ndarray:
    """The inverse of `hfft`."""
    return transformed("ihfft", x, one_length(n), [axis], norm, out, is_inverse=True, half="target")


def fftn(
    x: ArrayLike,
    /,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: str | None = "backward",
    out: ndarray | None = None,
) -> ndarray:
    """The discrete Fourier transform over `axes`, by default all."""
    return transformed("fftn", x, s, axes, norm, out)


def ifftn(
    x: ArrayLike,
    /,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: str | None = "backward",
    out: ndarray | None = None,
) -> ndarray:
    """The inverse of `fftn`."""
    return transformed("ifftn", x, s, axes, norm, out, is_inverse=True)


def rfftn(
    x: ArrayLike,
    /,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: str | None = "backward",
    out: ndarray | None = None,
) -> ndarray:
    """`fftn` of real input, with only the first half of the last of `axes`."""
    return transformed("rfftn", x, s, axes, norm, out, half="target")


def irfftn(
    x: ArrayLike,
    /,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: str | None = "backward",
    out: ndarray | None = None,
) -> ndarray:
    """The inverse of `rfftn`. `s` has the lengths of the result."""
    return transformed("irfftn", x, s, axes, norm, out, is_inverse=True, half="source")


def fft2(
    x: ArrayLike,
    /,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = (-2, -1),
    norm: str | None = "backward",
    out: ndarray | None = None,
) -> ndarray:
    """The discrete Fourier transform over `axes`, by default the last two."""
    return transformed("fft2", x, s, axes, norm, out)


def ifft2(
    x: ArrayLike,
    /,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = (-2, -1),
    norm: str | None = "backward",
    out: ndarray | None = None,
) -> ndarray:
    """The inverse of `fft2`."""
    return transformed("ifft2", x, s, axes, norm, out, is_inverse=True)


def rfft2(
    x: ArrayLike,
    /,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = (-2, -1),
    norm: str | None = "backward",
    out: ndarray | None = None,
) -> ndarray:
    """`fft2` of real input, with only the first half of the last of `axes`."""
    return transformed("rfft2", x, s, axes, norm, out, half="target")


def irfft2(
    x: ArrayLike,
    /,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = (-2, -1),
    norm: str | None = "backward",
    out: ndarray | None = None,
) -> ndarray:
    """The inverse of `rfft2`. `s` has the lengths of the result."""
    return transformed("irfft2", x, s, axes, norm, out, is_inverse=True, half="source")


def fftfreq(
    n: int, /, d: float = 1.0, device: DeviceLike = None, *, dtype: DTypeLike | None = None
) -> ndarray:
    """The frequency of each element of `fft`'s result, for `n` samples that are `d` apart."""
    cycles = arange(samples(n), device=queue_beside(device, d))
    return frequencies(where(cycles < (n + 1) // 2, cycles, cycles - n), n, d, dtype)


def rfftfreq(
    n: int, /, d: float = 1.0, device: DeviceLike = None, *, dtype: DTypeLike | None = None
) -> ndarray:
    """The frequency of each element of `rfft`'s result, for `n` samples that are `d` apart."""
    return frequencies(arange(samples(n) // 2 + 1, device=queue_beside(device, d)), n, d, dtype)


def samples(n: int) -> int:
    if not isinstance(n, int | np.integer) or n < 0:
        raise ValueError(f"n must be a number of samples, not {n!r}")
    return int(n)


def frequencies(cycles: ndarray, n: int, d: float, dtype: DTypeLike | None) -> ndarray:
    wanted = dtype_for(cycles.device, dtype)
    if wanted.kind != "f":
        raise TypeError(f"frequencies have a real floating-point dtype, not {wanted}")
    spacing = d.item() if isinstance(d, np.generic) else d  # whose dtype must not be the result's
    return asarray(asarray(cycles, widened(wanted)) * (1.0 / (int(n) * spacing)), wanted)


def fftshift(x: ArrayLike, /, axes: Axes = None) -> ndarray:
    """A copy with the zero frequency in the middle of `axes`, by default of all."""
    return shifted(x, axes, 1)


def ifftshift(x: ArrayLike, /, axes: Axes = None) -> ndarray:
    """The inverse of `fftshift`."""
    return shifted(x, axes, -1)


def shifted(x: ArrayLike, axes: Axes, sign: int) -> ndarray:
    array = array_of(x)
    along = [
        one_axis(each, array.ndim)
        for each in (range(array.ndim) if axes is None else integers(axes))
    ]
    return roll(array, [sign * (array.shape[each] // 2) for each in along], along)
