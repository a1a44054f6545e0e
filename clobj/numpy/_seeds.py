"""The state of a generator of random numbers, all of which is on the host."""

from __future__ import annotations

import operator
import threading
from typing import Any

import numpy as np

from .._compute.random import Call

# One for all, since generators may share the user's SeedSequence.
_lock = threading.Lock()


class Stream:
    """Hands out the number of each call once."""

    def __init__(self, seeds: np.random.SeedSequence, calls: int = 0) -> None:
        words = seeds.generate_state(4).tolist()
        self.key, self.first = words[0] | words[1] << 32, words[2] | words[3] << 32
        self.seeds, self.calls = seeds, calls

    @classmethod
    def seeded(cls, seed: Any) -> Stream:
        if isinstance(seed, np.random.BitGenerator):
            seed = np.random.Generator(seed)
        if isinstance(seed, np.random.Generator | np.random.RandomState):
            seed = int.from_bytes(seed.bytes(16), "little")
        if not isinstance(seed, np.random.SeedSequence):
            # Anew from its entropy, since it would hold on to a list that the user may change.
            seed = np.random.SeedSequence(plain(np.random.SeedSequence(seed).entropy))
        return cls(seed)

    def next_call(self) -> Call:
        with _lock:
            number = self.first + self.calls
            self.calls += 1
        return Call(self.key, number % 2**64)

    def spawn(self, count: int) -> list[Stream]:
        with _lock:
            children = self.seeds.spawn(count)
        return [*map(Stream, children)]

    def saved(self) -> tuple[Any, ...]:
        """The arguments of `restored`, in Python's own types. Pickles hold them."""
        seeds = self.seeds
        fields = (seeds.entropy, seeds.spawn_key, seeds.pool_size, seeds.n_children_spawned)
        return (*map(plain, fields), self.calls)

    @classmethod
    def restored(
        cls, entropy: Any, spawn_key: Any, pool_size: int, children: int, calls: int
    ) -> Stream:
        seeds = np.random.SeedSequence(
            entropy, spawn_key=spawn_key, pool_size=pool_size, n_children_spawned=children
        )
        return cls(seeds, calls)


def plain(entropy: Any) -> Any:
    """With tuples for sequences, and none of NumPy's types."""
    if isinstance(entropy, str):  # which SeedSequence takes for a number, within a sequence
        return str(entropy)
    return tuple(map(plain, entropy)) if np.iterable(entropy) else operator.index(entropy)
