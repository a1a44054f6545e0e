"""OpenCL C's scalar and vector types, as NumPy dtypes."""

import re
from functools import cache
from typing import Any, NamedTuple

import numpy as np

SCALARS = {
    "char": "i1",
    "uchar": "u1",
    "short": "i2",
    "ushort": "u2",
    "int": "i4",
    "uint": "u4",
    "long": "i8",
    "ulong": "u8",
    "half": "f2",
    "float": "f4",
    "double": "f8",
}
LANES = (2, 3, 4, 8, 16)


class Numeric(NamedTuple):
    """A scalar, which has one lane, or a vector."""

    scalar: np.dtype[Any]
    lanes: int

    @property
    def stored_lanes(self) -> int:
        return 4 if self.lanes == 3 else self.lanes

    @property
    def size(self) -> int:
        return self.scalar.itemsize * self.stored_lanes


@cache
def numeric(name: str) -> Numeric | None:
    """What a built-in type's name stands for, however a driver spells it."""
    spelled = re.sub(r"^unsigned ?(?=\w)", "u", name.removeprefix("signed "))
    parts = re.fullmatch(r"([a-z]+)(\d*)", spelled)
    if parts is None or parts[1] not in SCALARS or (parts[2] and int(parts[2]) not in LANES):
        return None
    return Numeric(np.dtype(SCALARS[parts[1]]), int(parts[2] or 1))
