"""Checks on the plain Python values that users pass, and on their environment variables."""

import operator
import os
import sys
from collections.abc import Iterable, Mapping
from typing import Any, SupportsIndex, TypeVar

T = TypeVar("T")
Shape = SupportsIndex | Iterable[SupportsIndex]

ON, OFF = ("", "1", "on", "true", "yes"), ("0", "off", "false", "no")


def kind_of(value: object) -> str:
    """How a message names the type of `value`."""
    if value is None:
        return "None"
    package = type(value).__module__.partition(".")[0]
    return f"{package}." * (package in ("numpy", "pyopencl")) + type(value).__name__


def with_article(kind: type) -> str:
    return f"{'an' if kind.__name__[0] in 'AEIOaeio' else 'a'} {kind.__name__}"


def instance(name: str, value: object, kind: type[T]) -> T:
    if not isinstance(value, kind):
        raise TypeError(f"{name} must be {with_article(kind)}, not {kind_of(value)}")
    return value


def instances(name: str, values: object, kind: type[T]) -> tuple[T, ...]:
    """One object of `kind`, or several."""
    if isinstance(values, kind):
        return (values,)
    if not isinstance(values, Iterable) or isinstance(values, str):
        raise TypeError(f"{name} must be {with_article(kind)} or several, not {kind_of(values)}")
    return tuple(instance(f"each of {name}", value, kind) for value in values)


def function(name: str, value: object) -> None:
    if not callable(value):
        raise TypeError(f"{name} must be callable, not {kind_of(value)}")


def one_of(name: str, value: Any, choices: Mapping[str, T]) -> T:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return choices[value]


def integer(name: str, value: Any) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {kind_of(value)}") from None


def count(name: str, value: Any) -> int:
    """A size, an offset or a number of things."""
    if type(value) is int and 0 <= value <= sys.maxsize:
        return value
    number = integer(name, value)
    if number < 0:
        raise ValueError(f"{name} must not be negative, but is {number}")
    if number > sys.maxsize:
        raise OverflowError(f"{name} is more than {sys.maxsize}")
    return number


def counts(name: str, value: Any) -> tuple[int, ...]:
    """One count, or several."""
    if type(value) is int and 0 <= value <= sys.maxsize:
        return (value,)
    if type(value) is tuple:
        for item in value:
            if type(item) is not int or not 0 <= item <= sys.maxsize:
                break
        else:
            return value
    is_several = isinstance(value, Iterable) and getattr(value, "ndim", 1) != 0
    if is_several and not isinstance(value, str | bytes):
        return tuple([count(name, item) for item in value])
    return (count(name, value),)


def is_on(variable: str, subject: str, remark: str = "") -> bool:
    """For a variable that turns `subject` off. `remark` ends the error for any other value."""
    text = os.environ.get(variable, "")
    word = text.strip().lower()
    if word not in ON + OFF:
        cure = f"set it to 0 to turn {subject} off, or to 1"
        raise ValueError(f"{variable} is {text!r}; {cure}" + (remark and f". {remark}"))
    return word in ON
