"""How a public object relates to the inner object that does its work.

A public class has no member without an underscore but those that users may rely on. What the
layers offer each other is on its inner object, under plain names, and `unwrap` is the way there.
"""

from collections.abc import Callable
from operator import attrgetter
from typing import Any, Generic, Protocol, TypeVar

from .checks import kind_of

T = TypeVar("T")
W = TypeVar("W", bound="Wrapper[Any]")
T_co = TypeVar("T_co", covariant=True)


class Wrapper(Generic[T_co]):
    __slots__ = ("__weakref__", "_inner")
    _inner: Any

    def _unwrap(self) -> T_co:
        """Subclasses add the checks that the inner object can still be used."""
        inner: T_co = self._inner
        return inner


class Wraps(Protocol[T_co]):
    """For annotations: any public object with a `T_co` inside."""

    def _unwrap(self) -> T_co: ...


def unwrap(wrapper: Wraps[T]) -> T:
    """The inner object. While the caller holds it, no `release()` can take its handle away."""
    return wrapper._unwrap()


def wrapped(kind: type[W], inner: object) -> W:
    """A public object that has nothing but its inner one."""
    wrapper = kind.__new__(kind)
    wrapper._inner = inner
    return wrapper


def unwrap_as(name: str, value: object, kind: type[T], expected: str) -> T:
    """The inner object of an argument, which must be a `kind`. `expected` says so to users."""
    inner = unwrap(value) if isinstance(value, Wrapper) else value
    if not isinstance(inner, kind):
        raise TypeError(f"{name} must be {expected}, not {kind_of(value)}")
    return inner


# The inner object with no check and no wait, for the fast paths. It may be None after a release.
peek: Callable[[Wrapper[Any]], Any] = attrgetter("_inner")


def named_in(module: str) -> Callable[[T], T]:
    """Make tracebacks and pickles name a class or function by a module that will not move."""

    def rename(definition: T) -> T:
        definition.__module__ = module
        return definition

    return rename
