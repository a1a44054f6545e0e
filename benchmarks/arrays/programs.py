"""Whole programs, each written once for any namespace. `fuse` may leave a function as it is."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

from .inputs import Inputs, Sizes
from .peers import NUMPY, unchanged
from .work import FUSED, UNFUSED, Target, Work


def conjugate_gradients(xp: Any, fuse: Any, b: Any, steps: int = 10) -> Any:
    """Towards the solution of Poisson's equation on a line, with zero beyond its ends."""
    second_difference = fuse(lambda left, middle, right: 2 * middle - left - right)
    plus_multiple = fuse(lambda u, factor, v: u + factor * v)

    def times_a(v: Any) -> Any:
        result = xp.zeros_like(v)
        result[1:-1] = second_difference(v[:-2], v[1:-1], v[2:])
        return result

    r = xp.zeros_like(b)
    r[1:-1] = b[1:-1]
    x, p, error = xp.zeros_like(b), r, r @ r
    for _ in range(steps):
        ap = times_a(p)
        alpha = error / (p @ ap)
        x = plus_multiple(x, alpha, p)
        r = plus_multiple(r, -alpha, ap)
        last, error = error, r @ r
        if float(error) < 1e-12:
            break
        p = plus_multiple(r, error / last, p)
    return x


def heat_equation(xp: Any, fuse: Any, start: Any, steps: int = 10) -> Any:
    """Explicit steps on a plate whose edges keep their temperature."""

    def stepped(middle: Any, up: Any, down: Any, left: Any, right: Any) -> Any:
        return middle + 0.2 * (up + down + left + right - 4 * middle)

    step, u = fuse(stepped), xp.copy(start)
    for _ in range(steps):
        u[1:-1, 1:-1] = step(u[1:-1, 1:-1], u[:-2, 1:-1], u[2:, 1:-1], u[1:-1, :-2], u[1:-1, 2:])
    return u


def k_means(xp: Any, fuse: Any, points: Any, k: int = 8, steps: int = 3) -> Any:
    """Lloyd's algorithm, starting from the first points."""
    distances = fuse(lambda p, q: xp.sum((p - q) ** 2, axis=2))
    centres = points[:k]
    for _ in range(steps):
        labels = xp.argmin(distances(points[:, None, :], centres[None, :, :]), axis=1)
        centres = xp.stack([xp.mean(points[labels == j], axis=0) for j in range(k)])
    return centres


def option_pricing(xp: Any, fuse: Any, *options: Any) -> Any:
    """European calls, by Black and Scholes."""
    rate, volatility = 0.02, 0.3

    def normal_cdf(d: Any) -> Any:
        """NumPy has no erf, so this is Abramowitz and Stegun's 26.2.17."""
        t = 1 / (1 + 0.2316419 * xp.abs(d))
        series = 1.781477937 + t * (-1.821255978 + t * 1.330274429)
        series = t * (0.31938153 + t * (-0.356563782 + t * series))
        tail = xp.exp(-0.5 * d * d) / math.sqrt(2 * math.pi) * series
        return xp.where(d > 0, 1 - tail, tail)

    def call(spot: Any, strike: Any, years: Any) -> Any:
        spread = volatility * xp.sqrt(years)
        d1 = (xp.log(spot / strike) + (rate + volatility**2 / 2) * years) / spread
        return spot * normal_cdf(d1) - strike * xp.exp(-rate * years) * normal_cdf(d1 - spread)

    return fuse(call)(*options)


def softmax(xp: Any, fuse: Any, scores: Any) -> Any:
    """Of each row."""
    weights = fuse(lambda x, top: xp.exp(x - top))(scores, xp.max(scores, axis=1, keepdims=True))
    return weights / xp.sum(weights, axis=1, keepdims=True)


def unfused(program: Any, xp: Any, *operands: Any) -> Any:
    return program(xp, unchanged, *operands)


def programs(sizes: Sizes, is_fused: bool) -> Iterator[Work]:
    n, side = sizes.program, math.isqrt(sizes.program)

    def options(make: Inputs) -> list[Any]:
        return [usual * make.xp.exp(0.2 * make.normal(n)) for usual in (100, 100, 1)]

    def work(name: str, program: Any, operands: Any, tolerance: float) -> Work:
        return Work(
            FUSED if is_fused else UNFUSED,
            name,
            operands,
            program if is_fused else partial(unfused, program),
            [Target(0.4 if is_fused else 0.8, (NUMPY,))],
            tolerance,
            is_fused=is_fused,
            is_memory_bound=False,
        )

    yield work("conjugate gradients", conjugate_gradients, lambda make: [make.normal(n)], 2e-3)
    yield work("heat equation", heat_equation, lambda make: [make.normal(side, side)], 1e-5)
    # Rounding moves a few points to another cluster, and each step magnifies that.
    yield work("k-means", k_means, lambda make: [make.normal(n // 16, 16)], 1e-2)
    yield work("option pricing", option_pricing, options, 1e-4)
    yield work("softmax", softmax, lambda make: [make.normal(n // 1000, 1000)], 1e-5)
