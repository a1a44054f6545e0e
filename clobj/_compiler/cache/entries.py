"""What the cache's files hold, as fields of bytes. A change here needs a new FORMAT.

Texts are ended by NULs, which no text from a driver has; a JSON parser takes too long to import.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from ..parameters import TOKENS
from ..restored import Kernels

Meanings = Mapping[str, tuple[str, int, int]]  # a built-in type's name, a size and an alignment


class Outcome(NamedTuple):
    """How a build went."""

    options: str
    logs: list[str]  # in the order of the context's devices
    paths: dict[str, str]  # the user's folder for each that the logs may name
    lost_signatures: bool


class Entry(NamedTuple):
    outcome: Outcome
    reported_options: list[str]  # for each device
    kernels: Kernels
    binaries: Sequence[bytes]

    def fields(self) -> list[bytes]:
        options, logs, paths, lost_signatures = self.outcome
        kernels = [
            [name, attributes, "known" * (parameters is not None), *chain(*parameters or ())]
            for name, (attributes, parameters) in self.kernels.items()
        ]
        first = [options, "lost" * lost_signatures, *chain(*paths.items())]
        texts = [first, logs, self.reported_options, *kernels]
        return [*map(packed, texts), *self.binaries]

    @classmethod
    def from_fields(cls, fields: Sequence[bytes], devices: int) -> Entry:
        (options, lost, *paths), logs, reported, *described = map(unpacked, fields[:-devices])
        kernels = {}
        for name, attributes, known, *answers in described:
            rows = [[*row[:2], *map(int, row[2:])] for row in rows_of(answers, len(TOKENS))]
            kernels[name] = (attributes, rows if known else None)
        outcome = Outcome(options, logs, dict(rows_of(paths, 2)), bool(lost))
        return cls(outcome, reported, kernels, fields[-devices:])


def fields_of(meanings: Meanings) -> list[bytes]:
    return [packed([name, *meaning]) for name, meaning in meanings.items()]


def meanings_from(fields: Iterable[bytes]) -> Meanings:
    rows = map(unpacked, fields)
    return {name: (kind, int(size), int(alignment)) for name, kind, size, alignment in rows}


def packed(values: Iterable[object]) -> bytes:
    return "".join(f"{value}\0" for value in values).encode(errors="surrogatepass")


def unpacked(field: bytes) -> list[str]:
    return field.decode(errors="surrogatepass").split("\0")[:-1]


def rows_of(texts: list[str], width: int) -> list[list[str]]:
    return [texts[start : start + width] for start in range(0, len(texts), width)]
