"""Output arrays. As in C, an entry that the driver does not write keeps its old value."""

from typing import Any

from .c import ffi

# Filling a whole entry, this is no status, size, format or address that a driver would write.
UNWRITTEN = b"\xa5"


def blank(kind: Any, count: int) -> Any:
    array = ffi.new(f"{kind.__name__}[]", count)
    ffi.buffer(array)[:] = UNWRITTEN * (kind._size * count)
    return array


def fill(target: list[Any], array: Any, kind: Any, platform: object) -> None:
    raw, size = ffi.buffer(array), kind._size
    for index, value in enumerate(array):
        if raw[index * size : (index + 1) * size] != UNWRITTEN * size:
            target[index] = kind._from_c(value, platform)
