"""The kinds of field that a struct has."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar, overload

from . import accept, memory, structs
from .c import NULL, POINTER_SIZE, ffi
from .handles import Handle
from .hints import Memory, Numbers
from .scalars import ScalarType
from .structs import Struct

if TYPE_CHECKING:
    from .dispatch import Dispatcher

Read = TypeVar("Read")
Written = TypeVar("Written")
H = TypeVar("H", bound=Handle)
S = TypeVar("S", bound=Struct)

MAX_DIMENSIONS = 3


class Field(Generic[Read, Written]):
    name = ""

    def __set_name__(self, owner: type[Struct], name: str) -> None:
        if not self.name:  # the other names of a union come later
            self.name, self.owner = name, owner.__name__
            # The Python name differs where C's is a keyword.
            self.c_name: str = ffi.typeof(self.owner).fields[len(owner._fields)][0]
            owner._fields += (self,)

    @overload
    def __get__(self, struct: None, owner: type) -> Self: ...
    @overload
    def __get__(self, struct: Struct, owner: type) -> Read: ...
    def __get__(self, struct: Struct | None, owner: type) -> Any:
        return self if struct is None else struct._values[self.name]

    def __set__(self, struct: Struct, value: Written) -> None:
        struct._values[self.name] = self.accept(value)

    def accept(self, value: Any) -> Read:
        """Return `value` in the form that is kept, or raise."""
        raise NotImplementedError

    def fault(self, values: dict[str, Any]) -> str | None:
        return None

    def store(self, value: Any, target: Any, referents: list[object]) -> None:
        setattr(target, self.c_name, value)

    def load(self, value: Any, platform: Dispatcher | None) -> Any:
        return value


class NumberField(Field[Any, Any]):
    def __init__(self, item: ScalarType) -> None:
        self.item = item

    def accept(self, value: Any) -> Any:
        return self.item._accept(self.owner, self.name, value)


class NumbersField(Field[tuple[int, ...], Numbers]):
    def __init__(self, item: ScalarType, length: int) -> None:
        self.item, self.length = item, length

    def accept(self, value: Any) -> tuple[int, ...]:
        numbers = accept.numbers(self.owner, self.name, value, self.item)
        if len(numbers) > self.length:
            raise OverflowError(f"{self.owner}: {self.name} holds at most {self.length} numbers")
        return (*numbers, *[0] * (self.length - len(numbers)))

    def load(self, value: Any, platform: Dispatcher | None) -> list[int]:
        return list(value)


class TextField(Field[str, str | bytes]):
    def __init__(self, length: int) -> None:
        self.length = length

    def accept(self, value: Any) -> str:
        encoded = accept.string(self.owner, self.name, value)
        if len(encoded) > self.length:
            raise OverflowError(f"{self.owner}: {self.name} holds at most {self.length} bytes")
        return encoded.decode(errors="surrogateescape")

    def store(self, value: str, target: Any, referents: list[object]) -> None:
        setattr(target, self.c_name, value.encode(errors="surrogateescape"))

    def load(self, value: Any, platform: Dispatcher | None) -> Any:
        return ffi.string(value)


class HandleField(Field[H | None, H | None]):
    def __init__(self, kind: type[H]) -> None:
        self.kind = kind

    def accept(self, value: H | None) -> H | None:
        accept.handle(self.owner, self.name, value, self.kind)
        return value

    def store(self, value: H | None, target: Any, referents: list[object]) -> None:
        setattr(target, self.c_name, 0 if value is None else value._address)

    def load(self, value: int, platform: Dispatcher | None) -> H | None:
        return self.kind._from_c(value, platform)


class StructField(Field[S, S | None]):
    def __init__(self, kind: type[S]) -> None:
        self.kind = kind

    def accept(self, value: S | None) -> S:
        accept.struct(self.owner, self.name, value, self.kind)
        return self.kind() if value is None else value

    def fault(self, values: dict[str, Any]) -> str | None:
        inner: S = values[self.name]
        return inner._fault()

    def store(self, value: S, target: Any, referents: list[object]) -> None:
        value._store(getattr(target, self.c_name), referents)

    def load(self, value: Any, platform: Dispatcher | None) -> S:
        return self.kind._from_c(value, platform)


class PointerField(Field[Any, Memory | Handle | None]):
    """A `void*`, with the size in bytes in the field `count`."""

    def __init__(self, count: str = "") -> None:
        self.count = count

    def checked(self, value: Any) -> Any:
        return (
            value if isinstance(value, Handle) else accept.description(self.owner, self.name, value)
        )

    def accept(self, value: Any) -> Any:
        self.checked(value)
        return value

    def fault(self, values: dict[str, Any]) -> str | None:
        value, size = self.checked(values[self.name]), values.get(self.count, 0)
        if isinstance(value, Handle) and size > POINTER_SIZE:
            return f" is a handle, but {self.count} is {size}"
        return memory.fault(value, size) if isinstance(value, memoryview) else None

    def store(self, value: Any, target: Any, referents: list[object]) -> None:
        referents.append(memory.argument_pointer(self.checked(value)))
        setattr(target, self.c_name, referents[-1])

    def load(self, value: Any, platform: Dispatcher | None) -> int | None:
        return memory.address_or_none(value)


class ArrayField(Field[tuple[Any, ...] | None, Sequence[Any] | Numbers | None]):
    """A pointer to as many items as the field `count` says."""

    def __init__(self, item: ScalarType | type[Struct], count: str, optional: bool = False) -> None:
        self.item, self.count, self.optional = item, count, optional

    def accept(self, value: Any) -> tuple[Any, ...] | None:
        if value is None:
            return None
        if isinstance(self.item, ScalarType):
            return tuple(accept.numbers(self.owner, self.name, value, self.item))
        return tuple(accept.structs(self.owner, self.name, value, self.item))

    def fault(self, values: dict[str, Any]) -> str | None:
        items, count = values[self.name], values[self.count]
        is_counted = not self.optional or (items is not None and count)
        if is_counted and len(items or ()) != count:
            return f" has {len(items or ())} items, but {self.count} is {count}"
        return None if isinstance(self.item, ScalarType) else structs.first_fault(items or ())

    def store(self, value: Any, target: Any, referents: list[object]) -> None:
        if value is None:
            referents.append(NULL)
        elif isinstance(self.item, ScalarType):
            # With a count of 0, the driver reads as many as the recorded launch has dimensions.
            referents.append(ffi.new(f"{self.item.__name__}[]", [*value, *[0] * MAX_DIMENSIONS]))
        else:
            referents.append(ffi.from_buffer(structs.pack(self.item, value)))
        setattr(target, self.c_name, referents[-1])

    def load(self, value: Any, platform: Dispatcher | None) -> None:
        return None


def one_of(**members: Any) -> Any:
    """The value of a union, which may be given under any one of its names."""
    given = {value for value in members.values() if value}
    if len(given) > 1:
        raise TypeError(f"{' and '.join(members)} are one field in C; give only one of them")
    return given.pop() if given else next(iter(members.values()))
