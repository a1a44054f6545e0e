"""Whether a result is right. Only a sample of a large one comes to the host."""

import math
from typing import Any, NamedTuple

import numpy as np

from .peers import Library

SAMPLES, EDGE = 2**17, 2**12


class WrongResult(Exception):
    pass


class Sample(NamedTuple):
    shape: tuple[int, ...]
    values: Any


def sample_of(library: Library, array: Any) -> Sample:
    """Both ends, where tiles are partial, and elements an odd step apart, which meet every lane."""
    shape = tuple(array.shape)
    size = math.prod(shape)
    if size <= SAMPLES:
        return Sample(shape, library.download(array).reshape(-1))
    flat = array.reshape(-1)
    parts = flat[:EDGE], flat[:: size // SAMPLES | 1], flat[-EDGE:]
    return Sample(shape, np.concatenate([library.download(part) for part in parts]))


def check_precision(got: Sample, precision: str) -> None:
    """A library that slipped into double precision would be doing twice the work."""
    if got.values.dtype.kind in "fc" and got.values.real.dtype != precision:
        raise WrongResult(f"its dtype is {got.values.dtype}, not {precision}")


def check_close(got: Sample, wanted: Sample, tolerance: float) -> None:
    """The tolerance is a share of an element's size plus the usual size. Integers have none."""
    if got.shape != wanted.shape:
        raise WrongResult(f"its shape is {got.shape}, not {wanted.shape}")
    allowed = 0
    if wanted.values.dtype.kind in "fc":
        sizes = np.abs(wanted.values)
        allowed = tolerance * (sizes + np.mean(sizes))
    is_right = np.abs(got.values - wanted.values) <= allowed  # which a NaN is not
    if not is_right.all():
        first = np.argmin(is_right)
        raise WrongResult(
            f"{np.sum(~is_right)} of {is_right.size} sampled elements differ,"
            f" such as {got.values[first]} for {wanted.values[first]}"
        )


def check_moments(got: Sample, mean: float, deviation: float) -> None:
    """Each library has random numbers of its own, so only their distribution can be checked."""
    values = got.values.astype(np.float64)
    allowed = 6 * deviation / math.sqrt(values.size)
    if not (abs(values.mean() - mean) < allowed and abs(values.std() - deviation) < allowed):
        raise WrongResult(f"its mean is {values.mean():.4f}, and its deviation {values.std():.4f}")
