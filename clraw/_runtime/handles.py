"""Handles: one class for each kind of OpenCL object."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn, Self, SupportsIndex, TypeVar

from .c import POINTER_SIZE
from .scalars import ADDRESS

if TYPE_CHECKING:
    from .dispatch import Dispatcher
    from .memory_objects import Image

H = TypeVar("H", bound="Handle")

_allocate = object.__new__


class Handle:
    """The base of `cl_mem` and the other kinds. A handle owns nothing: it is only an address.

    `int(handle)` gives the address, and `cl_mem(address)` the handle, or None for 0.
    """

    __slots__ = ("_address", "_image", "_nbytes", "_platform")
    _size: ClassVar[int] = POINTER_SIZE
    _address: int
    _platform: Dispatcher | None  # None until a call needs it
    # What the driver has said of a memory object. They are unset until a range is checked.
    _nbytes: int
    _image: Image

    def __new__(cls, address: SupportsIndex) -> Self:
        number = ADDRESS._accept(cls.__name__, "address", address)
        return cls._from_c(number, None)  # type: ignore[return-value]

    @classmethod
    def _from_c(cls, address: int, platform: Dispatcher | None) -> Self | None:
        return made(cls, address, platform)

    def __int__(self) -> int:
        return self._address

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Handle):
            return self._address == other._address and type(self) is type(other)
        return NotImplemented

    def __hash__(self) -> int:
        return hash(self._address)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._address:#x})"

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"cannot pickle {self!r}: its address means nothing in another process")


class ExtensionHandle(Handle):
    """A kind that no core query traces to its platform, which must therefore be remembered."""

    __slots__ = ()
    # An entry outlives its object, and is overwritten when the driver reuses the address.
    _platforms: ClassVar[dict[int, Dispatcher]] = {}

    @classmethod
    def _from_c(cls, address: int, platform: Dispatcher | None) -> Self | None:
        if platform is not None:
            cls._platforms[address] = platform
        return super()._from_c(address, cls._platforms.get(address))


def made(kind: type[H], address: int, platform: Dispatcher | None) -> H | None:
    """`kind._from_c` for a core kind, without the cost of binding a class method."""
    if not address:
        return None
    handle = _allocate(kind)
    handle._address = address
    handle._platform = platform
    return handle


def addresses(handles: Sequence[Any]) -> list[int]:
    found = []
    for handle in handles:  # before Python 3.12, a comprehension costs a call
        found.append(0 if handle is None else handle._address)
    return found
