"""An attribute whose value is a query."""

from __future__ import annotations

from typing import Any, Generic, NoReturn, Self, TypeVar, overload

from ..generated.tokens import TOKENS

T = TypeVar("T")


class Attribute(Generic[T]):
    __slots__ = ("token",)

    def __init__(self, token: int) -> None:
        self.token = token

    @property
    def __doc__(self) -> str:  # type: ignore[override]
        """Python does not keep the text under an assignment, which `help` should show."""
        name, *_, origin = next(each[self.token] for each in TOKENS.values() if self.token in each)
        return f"{name}, from {origin}."

    @overload
    def __get__(self, owner: None, kind: type) -> Self: ...
    @overload
    def __get__(self, owner: object, kind: type) -> T: ...
    def __get__(self, owner: Any, kind: type) -> Any:
        return self if owner is None else owner.info(self.token)

    def __set__(self, owner: object, value: NoReturn) -> None:
        raise AttributeError("the result of a query cannot be set")
