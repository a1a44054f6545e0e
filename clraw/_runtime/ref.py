"""The stand-in for a pointer to one output."""

from typing import Any, final


@final
class Ref:
    """Pass one where C takes the address of a variable, then read `.value`."""

    __slots__ = ("value",)

    def __init__(self, value: Any = None) -> None:
        self.value = value

    def __repr__(self) -> str:
        return f"Ref({self.value!r})"
