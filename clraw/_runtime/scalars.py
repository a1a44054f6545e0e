"""The objects that stand for C's number types, such as `cl_uint`."""

import operator
from numbers import Real
from typing import Any, SupportsFloat, SupportsIndex

from .c import QUICK_MAX, ffi
from .errors import wrong_type

INFINITY = float("inf")


class ScalarType:
    __slots__ = ("__name__", "_quick_max", "_size")

    def __init__(self, name: str) -> None:
        self.__name__ = name
        self._size: int = ffi.sizeof(name)
        self._quick_max = -1  # from 0 to this, an int needs no closer look

    def __repr__(self) -> str:
        return f"<C type {self.__name__}>"

    def __call__(self, value: SupportsIndex | SupportsFloat) -> bytes:
        number = self._accept(self.__name__, "the value", value)
        return bytes(ffi.buffer(ffi.new(f"{self.__name__}*", number)))

    def _accept(self, owner: str, name: str, value: Any) -> Any:
        """Return `value` as a Python number that this type can hold, or raise."""
        raise NotImplementedError

    def _from_c(self, value: Any, platform: object) -> Any:
        return value


class IntegerType(ScalarType):
    """A C integer type. Calling it gives the bytes of a value, as `clSetKernelArg` takes them."""

    __slots__ = ("_high", "_low")

    def __init__(self, name: str, signed: bool) -> None:
        super().__init__(name)
        self._high: int = (1 << (8 * self._size - signed)) - 1
        self._low: int = -self._high - 1 if signed else 0
        self._quick_max = min(self._high, QUICK_MAX)

    def _accept(self, owner: str, name: str, value: Any) -> int:
        # cffi alone would take anything with __int__, and so cut 2.5 to 2 or a handle to a number.
        try:
            number = operator.index(value)
        except TypeError:
            raise wrong_type(owner, name, "an integer", value) from None
        if not self._low <= number <= self._high:
            shown = number if number.bit_length() <= 128 else "a huge number"
            raise OverflowError(
                f"{owner}: {name} is {shown}, but a {self.__name__} holds"
                f" {self._low} to {self._high}"
            )
        return number


class AddressType(IntegerType):
    """A pointer that Python sees as an `int`, or None for NULL."""

    __slots__ = ()

    def __init__(self, name: str) -> None:
        super().__init__(name, signed=False)

    def _from_c(self, value: int, platform: object) -> int | None:
        return value or None


class FloatType(ScalarType):
    """A C floating type. Calling it gives the bytes of a value, as `clSetKernelArg` takes them."""

    __slots__ = ()

    def _accept(self, owner: str, name: str, value: Any) -> float:
        if not isinstance(value, Real):
            raise wrong_type(owner, name, "a real number", value)
        number = float(value)
        if abs(float(ffi.cast(self.__name__, number))) == INFINITY != abs(number):
            raise OverflowError(f"{owner}: {name} is {number}, too large for a {self.__name__}")
        return number


ADDRESS = AddressType("uintptr_t")
