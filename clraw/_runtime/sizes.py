"""`sizeof` and `memory`: what C does with an operator and a cast."""

from typing import SupportsIndex

from . import accept
from .c import ffi
from .handles import Handle
from .hints import Buffer
from .scalars import ADDRESS, ScalarType
from .structs import Struct


def sizeof(subject: ScalarType | Handle | Struct | type[Handle | Struct] | Buffer) -> int:
    """The size in bytes of a scalar, handle or struct type, or of a handle, struct or buffer."""
    if isinstance(subject, ScalarType | Handle | Struct):
        return subject._size
    if isinstance(subject, type) and issubclass(subject, Handle | Struct):
        return subject._size
    return accept.buffer("sizeof", "its argument", subject, "a clraw type or a buffer").nbytes


def memory(address: SupportsIndex, nbytes: SupportsIndex) -> memoryview:
    """View `nbytes` at `address`, such as mapped or shared memory, as writable bytes.

    Nothing checks that the memory exists, or keeps it alive while the view is used.
    """
    start = ADDRESS._accept("memory", "address", address)
    size = ADDRESS._accept("memory", "nbytes", nbytes)
    if not start:
        raise ValueError("memory: address is NULL")
    return memoryview(ffi.buffer(ffi.cast("char*", start), size))
