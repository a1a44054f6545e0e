"""Integers that print as what they stand for. They are cheaper to define than enums."""

from collections.abc import Mapping

import clraw as cl


class Choice(int):
    """One of several values."""

    _names: Mapping[int, str]

    def __new__(cls, value: int, names: Mapping[int, str]) -> "Choice":
        self = super().__new__(cls, value)
        self._names = names
        return self

    def __repr__(self) -> str:
        return self._names.get(self) or (cl.error_name(self) if self < 0 else hex(self))

    __str__ = __repr__

    def __reduce__(self) -> tuple[type[int], tuple[int]]:
        return int, (int(self),)


class Flags(Choice):
    """A set of bits."""

    def __repr__(self) -> str:
        bits = [1 << shift for shift in range(self.bit_length()) if self >> shift & 1]
        names = [self._names.get(bit) or hex(bit) for bit in bits]
        return self._names.get(self) or "|".join(names) or "0"

    __str__ = __repr__


class Version(int):
    """A `cl_version`."""

    def __repr__(self) -> str:
        parts = (cl.CL_VERSION_MAJOR, cl.CL_VERSION_MINOR, cl.CL_VERSION_PATCH)
        return ".".join(str(part(self)) for part in parts)

    __str__ = __repr__

    def __reduce__(self) -> tuple[type[int], tuple[int]]:
        return int, (int(self),)


STATUSES: dict[int, str] = {
    cl.CL_QUEUED: "CL_QUEUED",
    cl.CL_SUBMITTED: "CL_SUBMITTED",
    cl.CL_RUNNING: "CL_RUNNING",
    cl.CL_COMPLETE: "CL_COMPLETE",
}
