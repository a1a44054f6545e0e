"""Reads what arguments point to. A bad pointer gives nothing, where reading it here would crash."""

from os import close, pipe, read, write
from typing import Any

from ..c import CData, ffi, from_buffer

# No page is smaller, and every pipe holds this much.
PAGE = 4096


def number(value: Any) -> int:
    """An integer's value, or a pointer's address; 0 for anything else."""
    if isinstance(value, CData) and ffi.typeof(value).kind != "primitive":
        return int(ffi.cast("uintptr_t", value))
    try:
        return int(value) if hasattr(value, "__int__") else 0
    except (TypeError, ValueError, OverflowError):
        return 0


def copy(address: int, size: int) -> bytes:
    """Up to `size` bytes: as many as can be read."""
    try:
        reader, writer = pipe()
    except OSError:
        return b""
    found = b""
    try:
        while address and len(found) < size:
            start = address + len(found)
            part = min(size - len(found), PAGE - start % PAGE)
            # The system reads the memory, and answers a bad address with an error.
            found += read(reader, write(writer, ffi.buffer(ffi.cast("char*", start), part)))
    except OSError:
        pass
    finally:
        close(reader)
        close(writer)
    return found


def raw(pointer: Any, size: int) -> bytes:
    if isinstance(pointer, bytes):
        return pointer[:size]
    return copy(number(pointer), size)


def items(pointer: Any, c_type: str, count: int) -> list[Any]:
    """Up to `count` items. cffi takes a list for a pointer, so that may be what was passed."""
    if isinstance(pointer, list | tuple):
        return list(pointer[:count])
    data = raw(pointer, count * ffi.sizeof(c_type))
    array = from_buffer(f"{c_type}[]", data)
    if ffi.typeof(c_type).kind == "struct":  # one taken from an array does not keep it alive
        return [ffi.new(f"{c_type}*", struct)[0] for struct in array]
    return list(array)
