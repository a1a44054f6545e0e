"""Single operations. The recipes have the plainest shapes, and the rest everyday ones."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from .inputs import Inputs, Sizes
from .peers import CUPY, PYOPENCL, TORCH
from .work import COPY, OTHERS, RECIPES, SMALL, Target, Work

LARGE, MATMUL, FFT = (Target(most, (CUPY, TORCH)) for most in (1.1, 1.25, 2))
SUM_TOLERANCE = 1e-3  # NumPy adds a column, or a running sum, one element after another
PRODUCT_TOLERANCE = 5e-5  # TF32 would fail this
Operands = Callable[[Inputs], list[Any]]


def normal(*shapes: tuple[int, ...], dtype: str = "float32") -> Operands:
    return lambda make: [make.normal(*shape, dtype=dtype) for shape in shapes]


def add(xp: Any, a: Any, b: Any) -> Any:
    return a + b


def add_transpose(xp: Any, a: Any) -> Any:
    return a + a.T


def expression(xp: Any, a: Any, b: Any, c: Any) -> Any:
    return a * b + xp.sin(c) * 2


def with_fused_expression(size: int) -> Operands:
    three = normal((size,), (size,), (size,))
    return lambda make: [make.library.fuse(partial(expression, make.xp)), *three(make)]


def call_fused(xp: Any, fused: Any, *operands: Any) -> Any:
    return fused(*operands)


def stencil(xp: Any, u: Any) -> Any:
    return u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * u[1:-1, 1:-1]


def prime_below(end: int) -> int:
    return next(n for n in range(end - 1, 1, -1) if all(n % d for d in range(2, math.isqrt(n) + 1)))


def total(group: str, name: str, operands: Operands, axis: int | None = None) -> Work:
    return Work(group, name, operands, lambda xp, a: xp.sum(a, axis=axis), [LARGE], SUM_TOLERANCE)


def running_sum(group: str, name: str, size: int) -> Work:
    operands = normal((size,))
    return Work(group, name, operands, lambda xp, a: xp.cumsum(a), [LARGE], SUM_TOLERANCE)


def product(group: str, name: str, operands: Operands, is_square: bool = True) -> Work:
    return Work(
        group,
        name,
        operands,
        lambda xp, a, b: a @ b,
        [MATMUL if is_square else LARGE],
        PRODUCT_TOLERANCE,
        is_memory_bound=not is_square,
    )


def random(name: str, size: int, moments: tuple[float, float]) -> Work:
    return Work(
        RECIPES,
        f"random: {name}",
        lambda make: [getattr(make.xp.random.default_rng(0), name)],
        lambda xp, draw: draw(size, dtype=xp.float32),
        [LARGE],
        moments=moments,
    )


def transform(name: str, size: int) -> Work:
    return Work(
        OTHERS, name, lambda make: [make.complex(size)], lambda xp, a: xp.fft.fft(a), [FFT], 1e-4
    )


def matmul_side(sizes: Sizes) -> int:
    return min(sizes.side // 2, 4096)


def copy(sizes: Sizes) -> Work:
    return Work(COPY, "copy", normal((sizes.side**2,)), lambda xp, a: xp.copy(a), tolerance=0)


def recipes(sizes: Sizes, is_cpu: bool) -> Iterator[Work]:
    side, n, m = sizes.side, sizes.side**2, matmul_side(sizes)
    large = partial(Work, RECIPES, targets=[LARGE])
    yield large("a + b", normal((n,), (n,)), add)
    yield large("(N, 1) + (1, M)", normal((side, 1), (1, side)), add)
    yield large("a + a.T", normal((side, side)), add_transpose)
    yield large(
        "a * b + sin(c) * 2, with xp.fuse",
        with_fused_expression(n),
        call_fused,
        targets=[LARGE, Target(0.4, (TORCH,))],
    )
    yield total(RECIPES, "sum", normal((n,)))
    yield large("argmax", normal((n,)), lambda xp, a: xp.argmax(a))
    for name, shape in {
        "square": (side, side),
        "tall": (n // 16, 16),
        "wide": (16, n // 16),
    }.items():
        for axis in (0, 1):
            yield total(RECIPES, f"sum, {name}, axis {axis}", normal(shape), axis)
    yield running_sum(RECIPES, "cumsum", n)
    yield large(
        "a[mask], half true",
        lambda make: [make.normal(n), make.normal(n) > 0],
        lambda xp, a, mask: a[mask],
    )
    yield large(
        "sort, uint32",
        lambda make: [make.integers(n // 4, 2**31, "uint32")],
        lambda xp, a: xp.sort(a),
    )
    yield random("random", n, (0.5, math.sqrt(1 / 12)))
    yield random("standard_normal", n, (0, 1))
    yield product(RECIPES, "matmul", normal((m, m), (m, m)))
    yield Work(
        RECIPES,
        "a + b of 1,000",
        lambda make: [make.few(1000), make.few(1000)],
        add,
        [Target(0.5, (PYOPENCL,)) if is_cpu else Target(1, (TORCH,))],
        is_small=True,
        is_memory_bound=False,
    )


def in_float64(n: int, m: int) -> Iterator[Work]:
    double = partial(normal, dtype="float64")
    large = partial(Work, OTHERS, targets=[LARGE])
    for work in (
        large("float64: a + b", double((n,), (n,)), add),
        large("float64: exp", double((n,)), lambda xp, a: xp.exp(a)),
        total(OTHERS, "float64: sum", double((n,))),
        product(OTHERS, "float64: matmul", double((m, m), (m, m))),
    ):
        yield replace(work, tolerance=1e-10, precision="float64")


def others(sizes: Sizes, has_float64: bool) -> Iterator[Work]:
    side, n, m = sizes.side, sizes.side**2, matmul_side(sizes)
    odd = side - 3
    large = partial(Work, OTHERS, targets=[LARGE])
    yield large("a * b + sin(c) * 2, unfused", normal((n,), (n,), (n,)), expression)
    yield from in_float64(n // 2, m) if has_float64 else ()
    yield large("odd: a + b", normal((odd**2,), (odd**2,)), add)
    yield large("odd: matrix + row", normal((odd, odd), (odd,)), add)
    yield large("odd: two rows + column", normal((2, odd**2 // 2), (2, 1)), add)
    yield large("odd: a + a.T", normal((odd, odd)), add_transpose)
    for axis in (0, 1):
        yield total(OTHERS, f"odd: sum, axis {axis}", normal((odd, odd)), axis)
    yield running_sum(OTHERS, "odd: cumsum", odd**2)
    yield product(OTHERS, "odd: matmul", normal((m - 3, m - 1), (m - 1, m - 5)))
    yield large("offset: a[1:] + b[:-1]", normal((n,), (n,)), lambda xp, a, b: a[1:] + b[:-1])
    yield total(OTHERS, "offset: sum of a[1:]", lambda make: [make.normal(n)[1:]])
    yield large("stencil on slices", normal((side, side)), stencil)
    yield large(
        "gather: a[indices]",
        lambda make: [make.normal(n // 4), make.integers(n // 4, n // 4, "int64")],
        lambda xp, a, indices: a[indices],
    )
    yield large("many short sorts", normal((n // 400, 100)), lambda xp, a: xp.sort(a))
    yield product(OTHERS, "matrix @ vector", normal((side, side), (side,)), is_square=False)
    length = 2 ** int(math.log2(n // 16))
    yield transform("fft, a power of two", length)
    yield transform("fft, a prime", prime_below(length))


def small() -> Iterator[Work]:
    work, n = partial(Work, SMALL, is_memory_bound=False), 1000
    yield work("sum of 1,000", normal((n,)), lambda xp, a: xp.sum(a), tolerance=SUM_TOLERANCE)
    yield work(
        "a[indices] of 1,000",
        lambda make: [make.normal(n), make.integers(n, n, "int64")],
        lambda xp, a, indices: a[indices],
    )
    yield work(
        "a[mask] of 1,000",
        lambda make: [make.normal(n), make.normal(n) > 0],
        lambda xp, a, mask: a[mask],
    )
    yield work("a * b + sin(c) * 2 of 1,000, with xp.fuse", with_fused_expression(n), call_fused)
