"""The base of the struct classes, and how they become C memory for the length of a call."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self

from .c import ffi

if TYPE_CHECKING:
    from .dispatch import Dispatcher
    from .fields import Field


class Packed(bytearray):
    """Structs in C's layout, holding on to the memory that their pointers refer to."""

    def __init__(self, size: int) -> None:
        super().__init__(size)
        self.referents: list[object] = []


class Struct:
    """A C struct. Its fields are checked when they are set; `bytes(struct)` gives C's layout."""

    __slots__ = ("_values",)
    __hash__ = None  # type: ignore[assignment]
    _fields: ClassVar[tuple[Field[Any, Any], ...]] = ()
    _size: ClassVar[int]

    def __init_subclass__(cls) -> None:
        if Struct not in cls.__bases__:
            raise TypeError("a struct class stands for a C type, and cannot be subclassed")
        cls._size = ffi.sizeof(cls.__name__)

    def __init__(self) -> None:
        self._values: dict[str, Any] = {}

    def __repr__(self) -> str:
        listed = ", ".join(f"{name}={value!r}" for name, value in self._values.items())
        return f"{type(self).__name__}({listed})"

    def __eq__(self, other: object) -> bool:
        if type(other) is type(self):
            return self._values == other._values
        return NotImplemented

    def __copy__(self) -> Self:
        return type(self)(**self._values)

    def __bytes__(self) -> bytes:
        if fault := self._fault():
            raise ValueError(f"{type(self).__name__}{fault}")
        return bytes(self._pack())

    def _fault(self) -> str | None:
        """What would send the driver outside the memory that the fields refer to."""
        for field in self._fields:
            if fault := field.fault(self._values):
                return f".{field.name}{fault}"
        return None

    def _pack(self) -> Packed:
        return pack(type(self), [self])

    def _store(self, target: Any, referents: list[object]) -> None:
        for field in self._fields:
            field.store(self._values[field.name], target, referents)

    @classmethod
    def _from_c(cls, source: Any, platform: Dispatcher | None) -> Self:
        return cls(**{f.name: f.load(getattr(source, f.c_name), platform) for f in cls._fields})


def pack(kind: type[Struct], structs: Sequence[Any]) -> Packed:
    packed = Packed(kind._size * len(structs))
    for struct, target in zip(structs, ffi.from_buffer(f"{kind.__name__}[]", packed), strict=True):
        struct._store(target, packed.referents)
    return packed


def pointers(structs: Sequence[Struct]) -> list[Any]:
    return [ffi.from_buffer(struct._pack()) for struct in structs]


def first_fault(structs: Sequence[Struct]) -> str | None:
    for index, struct in enumerate(structs):
        if fault := struct._fault():
            return f"[{index}]{fault}"
    return None
