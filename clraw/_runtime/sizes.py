"""`sizeof`, `alignof` and `memory`: what C does with two operators and a cast."""

from typing import Any, SupportsIndex

from . import accept
from .c import ffi
from .errors import wrong_type
from .handles import Handle
from .hints import Buffer
from .scalars import ADDRESS, ScalarType
from .structs import Struct
from .vectors import Vector

Typed = Handle | Struct | Vector[Any]


def sizeof(subject: ScalarType | Typed | type[Typed] | Buffer) -> int:
    """The size in bytes of a scalar, vector, handle or struct type, or of a value or a buffer."""
    if isinstance(subject, ScalarType | Handle | Struct):
        return subject._size
    if isinstance(subject, type) and issubclass(subject, Handle | Struct | Vector):
        return subject._size
    return accept.buffer("sizeof", "its argument", subject, "a clraw type or a buffer").nbytes


def alignof(subject: ScalarType | Typed | type[Typed]) -> int:
    """The alignment that a type has in C.

    Args:
        subject: A scalar, vector, handle or struct type, or a vector, a handle or a struct.

    Returns:
        The alignment in bytes. A vector's is its size.

    Raises:
        TypeError: It is none of those.
    """
    kind = subject if isinstance(subject, type | ScalarType) else type(subject)
    if isinstance(kind, ScalarType) or issubclass(kind, Struct):
        return int(ffi.alignof(kind.__name__))
    if issubclass(kind, Handle | Vector):
        return kind._size
    raise wrong_type("alignof", "its argument", "a clraw type", subject)


def memory(address: SupportsIndex, nbytes: SupportsIndex) -> memoryview:
    """View `nbytes` at `address`, such as mapped or shared memory, as writable bytes.

    Nothing checks that the memory exists, or keeps it alive while the view is used.
    """
    start = ADDRESS._accept("memory", "address", address)
    size = ADDRESS._accept("memory", "nbytes", nbytes)
    if not start:
        raise ValueError("memory: address is NULL")
    return memoryview(ffi.buffer(ffi.cast("char*", start), size))
