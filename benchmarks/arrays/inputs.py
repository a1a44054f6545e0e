"""The sizes of a run, and random inputs that are the same in every library."""

import math
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from .peers import Library

# A row's operands are copies of one long sequence, each from this much further on.
SHIFT, MOST_OPERANDS = 100_003, 4


class Sizes(NamedTuple):
    side: int  # of an operation's square, a multiple of 16
    program: int  # the elements of a whole program

    @classmethod
    def scaled(cls, is_cpu: bool, scale: float) -> "Sizes":
        side, program = (2**12, 10**7) if is_cpu else (2**14, 10**8)
        side = 16 * round(side * math.sqrt(scale) / 16)
        return cls(max(side, 48), max(round(program * scale), 2000))

    @property
    def longest(self) -> int:
        return max(self.side**2, self.program)


@cache
def normal_on_host(size: int) -> Any:
    numbers = np.empty(size, np.float32)

    def fill(seed: int, part: Any) -> None:
        np.random.default_rng(seed).standard_normal(dtype=np.float32, out=part)

    with ThreadPoolExecutor() as threads:
        list(threads.map(fill, range(16), np.array_split(numbers, 16)))
    return numbers


@cache
def normal_in(library: Library, size: int) -> Any:
    """Uploaded once, since that takes far longer than the rows that use it."""
    return library.upload(normal_on_host(size))


@cache
def integers_on_host(size: int, end: int, dtype: str) -> Any:
    return np.random.default_rng(0).integers(end, size=size, dtype=np.dtype(dtype))


class Inputs:
    """Makes one row's operands in one library. Those of the reference are all double."""

    def __init__(self, library: Library, sizes: Sizes, is_reference: bool = False) -> None:
        self.library, self.xp, self.is_reference = library, library.xp, is_reference
        self.length = sizes.longest + MOST_OPERANDS * SHIFT
        self.start = 0

    def normal(self, *shape: int, dtype: str = "float32") -> Any:
        """A mean of zero keeps a sum small, so that a part that was left out shows."""
        self.start += SHIFT
        part = normal_in(self.library, self.length)[self.start : self.start + math.prod(shape)]
        return self.library.astype(part, "float64" if self.is_reference else dtype).reshape(shape)

    def complex(self, size: int) -> Any:
        return self.normal(size) + 1j * self.normal(size)

    def integers(self, size: int, end: int, dtype: str) -> Any:
        return self.library.upload(integers_on_host(size, end, dtype))

    def few(self, size: int) -> Any:
        """Straight from the host, which needs nothing of the library but an upload."""
        self.start += size
        return self.library.upload(normal_on_host(self.start)[-size:])
