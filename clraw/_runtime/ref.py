"""The stand-in for a pointer to one output."""

from contextlib import suppress
from numbers import Number
from typing import Any, final
from warnings import warn

CURE = "use .value for what it holds"


@final
class Ref:
    """Pass one where C takes the address of a variable, then read `.value`.

    A Ref equals only itself, and is true. Where its value would give another answer, `.value` was
    probably forgotten, so `ref != 0` and `if ref:` raise a `TypeError`. What a correct program may
    also do gives a `RuntimeWarning` instead: testing a Ref that holds None, comparing two that hold
    equal values, and hashing one.
    """

    __slots__ = ("value",)

    def __init__(self, value: Any = None) -> None:
        self.value = value

    def __repr__(self) -> str:
        return f"Ref({self.value!r})"

    def __eq__(self, other: object) -> bool:
        if other is self:
            return True
        if isinstance(other, Ref):
            # Searching a list of Refs does this too.
            if self.value is not None and is_same(self.value, other.value):
                suspect(f"{self!r} does not equal another Ref; {CURE}, or `is` for the Ref")
        elif other is None and self.value is None:
            suspect(f"{self!r} does not equal None; {CURE}, or `is` for the Ref")
        elif is_same(self.value, other):
            raise TypeError(f"{self!r} is compared with {other!r}; {CURE}, or `is` for the Ref")
        return NotImplemented

    def __bool__(self) -> bool:
        if self.value is None:  # as in `if errcode_ret:`, for an optional parameter
            suspect(f"{self!r} is true; {CURE}, or `is not None` for the Ref")
        elif isinstance(self.value, Number | str | bytes | list) and not self.value:
            raise TypeError(f"{self!r} is tested for truth; {CURE}, or `is not None` for the Ref")
        return True

    def __hash__(self) -> int:
        suspect(f"a Ref is looked up by its identity; {CURE}, or id() for the Ref")
        return object.__hash__(self)


def is_same(value: object, other: object) -> bool:
    """Objects that equal anything, as mock.ANY does, and arrays are not what a call gives."""
    with suppress(ValueError):
        return isinstance(other, Number | type(value)) and bool(value == other)
    return False


def suspect(text: str) -> None:
    warn(text, RuntimeWarning, stacklevel=3)
