"""Describes the vector types, which cl_platform.h has and cl.xml does not."""

from collections.abc import Mapping
from dataclasses import dataclass

SCALARS = (
    "cl_char", "cl_uchar", "cl_short", "cl_ushort", "cl_int", "cl_uint", "cl_long", "cl_ulong",
    "cl_half", "cl_float", "cl_double",
)  # fmt: skip
STORED_LANES = {2: 2, 3: 4, 4: 4, 8: 8, 16: 16}


@dataclass(frozen=True)
class Vector:
    item: str
    lanes: int
    size: int  # in bytes
    half: str | None  # the type of `lo` and `hi`, where that is a vector


def vectors_of(bits: Mapping[str, int]) -> dict[str, Vector]:
    """The vectors of those scalars whose width `bits` gives."""
    return {
        f"{item}{lanes}": Vector(
            item, lanes, bits[item] // 8 * stored, f"{item}{stored // 2}" if lanes > 2 else None
        )
        for item in SCALARS
        if bits.get(item)
        for lanes, stored in STORED_LANES.items()
    }
