"""OpenCL C's scalar and vector types, as NumPy dtypes."""

from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import DTypeLike as DTypeLike
else:
    DTypeLike = Any  # numpy.typing is slow to import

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


class CType(NamedTuple):
    """What a type's name stands for on the device. In the default, nothing is known."""

    name: str = ""  # of the built-in type, if it is one
    size: int = 0
    alignment: int = 1
    fields: tuple["Field", ...] = ()  # of a struct, if they are known
    element: "CType | None" = None  # of an array
    is_enum: bool = False
    members: tuple["CType", ...] = ()  # of a union, if they are known

    @property
    def numeric(self) -> Numeric | None:
        return numeric(self.name)


class Field(NamedTuple):
    name: str
    offset: int
    ctype: CType


@cache
def numeric(name: str) -> Numeric | None:
    """What a built-in type's name stands for, however a driver spells it."""
    spelled = name.removeprefix("signed ")
    if spelled.startswith("unsigned") and (rest := spelled[8:].removeprefix(" ")):
        spelled = f"u{rest}"
    scalar = spelled.rstrip("0123456789")
    lanes = spelled[len(scalar) :]
    if scalar not in SCALARS or (lanes and int(lanes) not in LANES):
        return None
    return Numeric(np.dtype(SCALARS[scalar]), int(lanes or 1))


def name_of(scalar: np.dtype[Any]) -> str | None:
    return next((name for name, code in SCALARS.items() if scalar == code), None)


@cache
def vector_dtype(kind: Numeric) -> np.dtype[Any]:
    lanes = "xyzw" if kind.lanes <= 4 else [f"s{index:x}" for index in range(kind.lanes)]
    fields = {"names": list(lanes[: kind.lanes]), "formats": [kind.scalar] * kind.lanes}
    return np.dtype(fields | {"itemsize": kind.size})  # type: ignore[no-any-return, call-overload]


def dtype(name: str) -> np.dtype[Any]:
    """The dtype of an OpenCL C scalar or vector, such as "uint" or "float3".

    A vector's lanes are fields: x, y, z and w, or for 8 and 16 lanes s0 to sf. A 3-vector takes the
    room of 4.

    Args:
        name: The type's name in OpenCL C.

    Returns:
        A NumPy dtype with the size that the type has on a device.

    Raises:
        ValueError: No scalar or vector has that name.
    """
    kind = numeric(name) if isinstance(name, str) else None
    if kind is None:
        raise ValueError(f"{name!r} is not one of {', '.join(SCALARS)}, alone or with {LANES}")
    return kind.scalar if kind.lanes == 1 else vector_dtype(kind)


def numeric_of(of: np.dtype[Any]) -> Numeric | None:
    """The scalar or vector that a dtype is."""
    if of.kind == "c":
        return Numeric(np.dtype(f"f{of.itemsize // 2}"), 2)
    if of.names is None:
        return Numeric(of, 1) if name_of(of) else None
    # The lanes may have any names. PyOpenCL's 3-vectors have a field for their padding.
    names = [name for name in of.names if not name.startswith("padding")]
    if len(names) in LANES and name_of(scalar := of[0]):
        kind = Numeric(scalar, len(names))
        fields: Any = of.fields
        lanes = [(scalar, lane * scalar.itemsize) for lane in range(kind.lanes)]
        if kind.size == of.itemsize and [fields[name][:2] for name in names] == lanes:
            return kind
    return None
