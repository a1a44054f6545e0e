"""The base of the vector classes, such as `cl_float4`, and arrays of them.

A vector has to be a buffer, which before Python 3.12 takes a base class that is written in C. So
its class is a private one over `ctypes.Array`. The public class is no ctypes type, since ctypes
cannot be told its alignment, and would put it at the wrong offset in a `Structure`.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, SupportsIndex, TypeVar, overload

from . import accept
from .c import ffi
from .errors import wrong_type
from .scalars import IntegerType, ScalarType

if TYPE_CHECKING:
    from .hints import Buffer

N = TypeVar("N", int, float)
V = TypeVar("V", bound="Vector[Any]")


class Lane:
    """One lane under one of its names."""

    def __init__(self, index: int) -> None:
        self.index, self.__doc__ = index, f"Lane {index}."

    def checked(self, vector: Vector[Any]) -> int:
        if self.index >= len(vector):
            raise AttributeError(f"a {type(vector).__name__} has no lane {self.index}")
        return self.index

    @overload
    def __get__(self, vector: None, owner: type) -> Self: ...
    @overload
    def __get__(self, vector: Vector[N], owner: type) -> N: ...
    def __get__(self, vector: Vector[Any] | None, owner: type) -> Any:
        return self if vector is None else vector[self.checked(vector)]

    def __set__(self, vector: Vector[N], value: N) -> None:
        vector[self.checked(vector)] = value


class Half:
    """The first or the second half of the lanes."""

    def __init__(self, index: int) -> None:
        self.index = index
        self.__doc__ = (
            f"The {('first', 'second')[index]} half: a vector over the same memory, or one lane."
        )

    def __get__(self, vector: Any, owner: type) -> Any:
        if vector is None:
            return self
        if len(vector) == 2:
            return vector[self.index]
        return vector._half.view(vector)[self.index]

    def __set__(self, vector: Any, value: Any) -> None:
        halves = vector if len(vector) == 2 else vector._half.view(vector)
        halves[self.index] = value


class Vector(Generic[N]):
    """The base of `cl_float4` and the other vector types.

    A vector is a sequence of numbers, and a writable buffer with C's size and alignment.

    Args:
        *lanes: A number for each lane, or none for zeros.

    Raises:
        TypeError: The count is wrong, or a lane is not a number of the right kind.
        OverflowError: A number does not fit.
    """

    __slots__ = ()
    __hash__ = None  # type: ignore[assignment]
    _item: ClassVar[ScalarType]
    _lanes: ClassVar[int]
    _size: ClassVar[int]  # which is its alignment too
    _half: ClassVar[type[Vector[Any]]]
    _public: ClassVar[type[Vector[Any]]]
    _storage: ClassVar[Any]  # the ctypes array behind the private class

    x = r = s0 = Lane(0)
    y = g = s1 = Lane(1)
    z = b = s2 = Lane(2)
    w = a = s3 = Lane(3)
    s4, s5, s6, s7, s8, s9 = Lane(4), Lane(5), Lane(6), Lane(7), Lane(8), Lane(9)
    sa = sA = Lane(10)
    sb = sB = Lane(11)
    sc = sC = Lane(12)
    sd = sD = Lane(13)
    se = sE = Lane(14)
    sf = sF = Lane(15)
    lo, hi = Half(0), Half(1)

    def __init_subclass__(cls) -> None:
        if Vector not in cls.__bases__ and "_public" not in vars(cls):
            raise TypeError("a vector class stands for a C type, and cannot be subclassed")

    def __new__(cls, *lanes: N) -> Self:
        vector: Self = aligned(private_class(cls), cls._size, cls._size)
        return vector

    def __init__(self, *lanes: N) -> None:
        if lanes:
            self[:] = lanes

    @classmethod
    def array(cls, items: SupportsIndex | Iterable[Iterable[N]]) -> VectorArray[Self]:
        """Vectors that lie one after another, in new memory with their alignment.

        Args:
            items: How many vectors of zeros; or the vectors, each as any sequence of its lanes.

        Returns:
            A sequence of vectors, which is a writable buffer too.

        Raises:
            ValueError: The count is negative.
        """
        given = list(items) if isinstance(items, Iterable) else None
        count = operator.index(items) if given is None else len(given)  # type: ignore[arg-type]
        if count < 0:
            raise ValueError(f"{cls.__name__}.array: the count is {count}, which is negative")
        array: VectorArray[Self] = aligned(array_class(cls, count), count * cls._size, cls._size)
        for index, lanes in enumerate(given or ()):
            array[index] = lanes
        return array

    @classmethod
    def view(cls, buffer: Buffer) -> VectorArray[Self]:
        """The vectors in existing memory, such as a mapped buffer. Nothing is copied or moved.

        Args:
            buffer: Writable memory that is contiguous in C order, and holds whole vectors.

        Returns:
            A sequence of vectors, which is a writable buffer too.

        Raises:
            TypeError: It is not a buffer, is read-only, or is not contiguous.
            ValueError: It ends in part of a vector.
        """
        owner = f"{cls.__name__}.view"
        view = accept.buffer(owner, "buffer", buffer, "a writable buffer")
        if view.readonly or not view.c_contiguous:
            raise TypeError(f"{owner}: buffer must be writable and contiguous; pass a copy that is")
        count, rest = divmod(view.nbytes, cls._size)
        if rest:
            raise ValueError(f"{owner}: buffer has {view.nbytes} bytes, and a vector {cls._size}")
        array: VectorArray[Self] = array_class(cls, count).from_buffer(view)
        return array

    @property
    def s(self) -> Self:
        """The vector itself, so that C's `v.s[i]` is `v[i]`."""
        return self

    def __len__(self) -> int:
        return self._lanes

    def __iter__(self) -> Iterator[N]:
        lanes: list[N] = self._storage.__getitem__(self, slice(self._lanes))
        return iter(lanes)

    @overload
    def __getitem__(self, index: SupportsIndex) -> N: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[N, ...]: ...
    def __getitem__(self, index: SupportsIndex | slice) -> Any:
        if isinstance(index, slice):
            return tuple(self)[index]
        return self._storage.__getitem__(self, self._place(index))

    def __setitem__(self, index: SupportsIndex | slice, value: Any) -> None:
        name = type(self).__name__
        if not isinstance(index, slice):
            places, values = [self._place(index)], [value]
        elif isinstance(value, Iterable) and not isinstance(value, str | bytes | bytearray):
            places, values = list(range(self._lanes)[index]), list(value)
        else:
            raise wrong_type(name, "the lanes", "a sequence of numbers", value)
        if len(values) != len(places):
            raise TypeError(f"{name}: give {len(places)} numbers, not {len(values)}")
        # All are checked before any is stored.
        numbers = {
            place: self._item._accept(name, f"lane {place}", each)
            for place, each in zip(places, values, strict=True)
        }
        for place, number in numbers.items():
            self._storage.__setitem__(self, place, number)

    def _place(self, index: SupportsIndex) -> int:
        if not -self._lanes <= (number := operator.index(index)) < self._lanes:
            raise IndexError(f"a {type(self).__name__} has no lane {number}")
        return number % self._lanes

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Vector) and type(other) is type(self):
            return tuple(self) == tuple(other)
        return NotImplemented

    def __repr__(self) -> str:
        return f"{type(self).__name__}{tuple(self)}"

    def __reduce__(self) -> tuple[Any, ...]:
        return self._public, tuple(self)

    if TYPE_CHECKING:

        def __buffer__(self, flags: int, /) -> memoryview: ...


class VectorArray(Generic[V]):
    """What `array` and `view` give. An item is a vector over the array's own memory."""

    __slots__ = ()
    __hash__ = None  # type: ignore[assignment]
    _type_: ClassVar[Any]

    def __setitem__(self, index: SupportsIndex, lanes: Iterable[Any]) -> None:
        self[operator.index(index)][:] = lanes

    def __eq__(self, other: object) -> bool:
        return list(self) == list(other) if isinstance(other, VectorArray) else NotImplemented

    def __repr__(self) -> str:
        return f"{self._type_.__name__}.array({[tuple(vector) for vector in self]})"

    def __reduce__(self) -> tuple[Any, ...]:
        return self._type_._public.array, ([tuple(vector) for vector in self],)

    if TYPE_CHECKING:  # ctypes has these

        def __buffer__(self, flags: int, /) -> memoryview: ...
        def __len__(self) -> int: ...
        def __iter__(self) -> Iterator[V]: ...
        def __getitem__(self, index: SupportsIndex) -> V: ...


_private_classes: dict[type, Any] = {}


def private_class(kind: type[Vector[Any]]) -> Any:
    """Made at first use, since ctypes is slow to import."""
    if "_public" in vars(kind):
        return kind
    if kind not in _private_classes:
        if kind is Vector:
            raise TypeError("Vector is only a base; use one of its classes, such as cl_float4")
        import ctypes

        item = kind._item
        if isinstance(item, IntegerType):
            lane = getattr(ctypes, f"c_{'u' * (item._low == 0)}int{8 * item._size}")
        else:
            lane = ctypes.c_float if item._size == 4 else ctypes.c_double
        length = kind._size // item._size
        members = {"_type_": lane, "_length_": length, "_public": kind, "_storage": ctypes.Array}
        members |= {"__slots__": (), "__module__": kind.__module__, "__doc__": kind.__doc__}
        # If two threads make one each, both go on with the first.
        _private_classes.setdefault(kind, type(kind.__name__, (kind, ctypes.Array), members))
    return _private_classes[kind]


def new_array_class(kind: Any, count: int) -> Any:
    """ctypes needs a class for each length."""
    item = private_class(kind)
    members = {"_type_": item, "_length_": count, "__slots__": (), "__module__": __name__}
    return type(f"{kind.__name__}[{count}]", (VectorArray, item._storage), members)


array_class: Callable[[type, int], Any] = lru_cache(maxsize=256)(new_array_class)


def aligned(kind: Any, nbytes: int, alignment: int) -> Any:
    """A new object of a ctypes class, of zeros."""
    block = bytearray(nbytes + alignment)
    return kind.from_buffer(block, -int(ffi.cast("uintptr_t", ffi.from_buffer(block))) % alignment)
