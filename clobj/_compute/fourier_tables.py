"""How a Fourier transform's length is factored, and the tables that its kernels read."""

import math
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from .._arrays.data import ArrayData
from .._base.host import HostArray
from .._queues.queue import Queue
from . import arrays
from .device import device_of, divided_up, power_of_two_above, remembered
from .dtypes import DType

PRIMES = (7, 5, 3, 2)  # those that loops/butterflies.cl has
# A device keeps tables of so many bytes, or of this share of its memory if that is more.
MOST_TABLE_BYTES, SHARE_OF_MEMORY = 2**27, 1 / 64
MOST_TABLES = 256

Tables = tuple[ArrayData, ArrayData]


def small_factors(n: int) -> list[int]:
    """Its prime factors that are among PRIMES, the largest first."""
    found = []
    for prime in PRIMES:
        while n % prime == 0:
            found.append(prime)
            n //= prime
    return found


def is_smooth(n: int) -> bool:
    return math.prod(small_factors(n)) == n


def smooth_above(least: int) -> int:
    """A length that is at most a quarter more, and is nearly all twos."""
    return min(odd * power_of_two_above(divided_up(least, odd)) for odd in (1, 3, 5, 7))


def pass_lengths(n: int, longest: int) -> list[int]:
    """A few nearly equal factors of a smooth `n`, none more than `longest`."""
    lengths = [n]
    while max(lengths) > longest:
        lengths = [1] * (len(lengths) + 1)
        for prime in small_factors(n):
            lengths[lengths.index(min(lengths))] *= prime
    return lengths


def radices_of(length: int) -> list[int]:
    """Of the stages of a pass."""
    primes = small_factors(length)
    sixteens, twos = divmod(primes.count(2), 4)
    return [16] * sixteens + [2**twos] * (twos > 0) + [each for each in primes if each > 2]


def frequencies_of(radix: int) -> HostArray:
    """In the order that a butterfly leaves them."""
    if radix % 2:
        return np.arange(radix)
    halves = frequencies_of(radix // 2)
    return np.concatenate([2 * halves, 2 * halves + 1])


def roots_of_unity(powers: HostArray, order: int) -> HostArray:
    """exp(-2 pi i powers / order), with whole quarters of a turn taken off in integers."""
    quarters = (4 * powers + order // 2) // order
    rest = np.exp(-0.5j * np.pi * ((4 * powers - quarters * order) / order))
    return np.asarray(rest * np.array([1, -1j, -1, 1j])[quarters % 4])


def stage_tables(queue: Queue, length: int, dtype: DType) -> Tables:
    """The `places` and `twiddles` of loops/fourier.cl."""

    def make() -> Tables:
        held, gap = np.zeros(1, np.int64), length  # the frequency that each place ends up with
        stages: list[int] = []
        twiddles = []
        for radix in radices_of(length):
            own, gap = frequencies_of(radix), gap // radix
            held = np.add.outer(held, own * held.size).ravel()
            stages += [radix, gap, divided_up(2**31, gap)]
            twiddles.append(roots_of_unity(np.outer(own[1:], np.arange(gap)).ravel(), gap * radix))
        places = np.array([*np.argsort(held), *stages], np.uint32)
        joined = np.concatenate([*twiddles, [0]]).astype(dtype)  # which is never empty
        return arrays.upload(queue, places), arrays.upload(queue, joined)

    return kept(queue, ("stages", length, dtype), make)


def kept(queue: Queue, key: Hashable, make: Callable[[], Tables]) -> Tables:
    """What `make` gave for this key before. Those used longest ago make room for it.

    Each queue has its own, so that none reads a table that another has yet to fill.
    """
    known: dict[Any, Tables] = remembered(device_of(queue).plans, "Fourier tables", dict)
    key = (id(queue), key)  # a table holds its queue, so no other can get that id
    if found := known.pop(key, None):
        known[key] = found
        return found
    found = make()
    room = max(MOST_TABLE_BYTES, SHARE_OF_MEMORY * queue.device.global_mem_size)
    if (total := bytes_of(found)) <= room:
        for count, (other, tables) in enumerate(reversed(known.copy().items()), 2):
            total += bytes_of(tables)
            if total > room or count > MOST_TABLES:
                known.pop(other, None)
        known[key] = found
    return found


def bytes_of(tables: Tables) -> int:
    return sum(each.nbytes for each in tables)
