"""Answers `info()`: picks the command for a token, and converts its result."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Generic, NoReturn, Self, TypeVar, overload

import clraw as cl

from ..generated.tokens import NAMES, TOKENS
from .errors import CLError
from .named import Choice, Flags, Version

T = TypeVar("T")

NOT_ANSWERED = (cl.CL_INVALID_VALUE, cl.CL_INVALID_OPERATION)
# For each kind of handle, the `from_int_ptr` of its public class.
WRAPPERS: dict[type[cl.Handle], Callable[[int], object]] = {}


class Attribute(Generic[T]):
    # No docstring: each instance has its own.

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


def public_value(value: Any, c_type: str) -> Any:
    """clraw's answer in the form that `info()` promises."""
    if isinstance(value, list):
        return tuple(public_value(item, c_type) for item in value)
    if isinstance(value, cl.Handle):
        return WRAPPERS[type(value)](int(value))
    if c_type == "cl_bool":
        return bool(value)
    if c_type.startswith("cl_version"):
        return Version(value)
    if c_type in NAMES:
        is_bits, names = NAMES[c_type]
        return (Flags if is_bits else Choice)(value, names)
    return value


def answer(owner: object, token: int, main_command: str, ask: Callable[[str], Any]) -> Any:
    """`ask` makes the query with the command of a given name."""
    tables = [TOKENS[kind.__name__] for kind in type(owner).__mro__ if kind.__name__ in TOKENS]
    known = next((table[token] for table in tables if token in table), None)
    if known is None:
        for kind, table in TOKENS.items():
            if token in table:
                raise ValueError(f"{table[token][0]} is a query of a {kind}, not of {owner!r}")
    name, command, c_type, origin = known or (hex(token), main_command, "", "")
    try:
        value = ask(command)
    except CLError as error:
        if error.code not in NOT_ANSWERED:
            raise
        needs = f"; it comes with {origin}" if origin not in ("", "OpenCL 1.0") else ""
        raise CLError(error.code, command, f"{owner!r} does not answer {name}{needs}") from None
    return public_value(value, c_type)
