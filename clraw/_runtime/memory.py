"""Checks host memory against what a call will touch, and makes pointers to it.

Memory arrives from `accept` as a memoryview, a cffi pointer or None; a small value may be bytes.
The text of a fault continues the name of its parameter.
"""

from collections.abc import Sequence
from typing import Any

from .c import NULL, CData, allocate, ffi, from_buffer
from .handles import Handle


def fault(view: memoryview, size: int, writable: object = False) -> str | None:
    if not view.c_contiguous:
        return " is not contiguous in C order; numpy.ascontiguousarray makes a copy that is"
    if view.nbytes < size:
        return f" has {view.nbytes} bytes, but the call needs {size}"
    if writable and view.readonly:
        return " is read-only, but the driver writes to it"
    return None


def first_fault(items: Sequence[Any], sizes: Any, writable: bool = False) -> str | None:
    for index, item in enumerate(items):
        size = 0 if sizes is None else sizes[index]
        if isinstance(item, memoryview) and (text := fault(item, size, writable)):
            return f"[{index}]{text}"
    return None


def texts_fault(texts: Sequence[Any], lengths: Any) -> str | None:
    for index, text in enumerate(texts):
        ends_at_nul = lengths is None or lengths[index] == 0
        if ends_at_nul and has_inner_nul(text.tobytes()):
            return f"[{index}] holds a NUL, where C would cut it short"
    return first_fault(texts, lengths)


def has_inner_nul(text: bytes) -> bool:
    return b"\0" in text.rstrip(b"\0")


def holds_none(items: Sequence[object]) -> bool:
    return any(item is None for item in items)


def pointer(memory: Any) -> Any:
    """A cffi pointer that keeps `memory` alive."""
    if memory is None:
        return NULL
    return memory if isinstance(memory, CData) else from_buffer(memory)


def argument_pointer(value: Any) -> Any:
    return allocate("uintptr_t*", value._address) if isinstance(value, Handle) else pointer(value)


def private_copy(memory: Any, at_least: int) -> Any:
    if isinstance(memory, bytes | memoryview):
        return from_buffer(bytearray(memory).ljust(at_least, b"\0"))
    return pointer(memory)


def pointers(items: Sequence[Any]) -> list[Any]:
    return [pointer(item) for item in items]


def text_pointers(texts: Sequence[Any]) -> list[Any]:
    """Pointers to copies that end in a NUL, as a buffer may not."""
    return [ffi.new("char[]", text.tobytes()) for text in texts]


def pointers_into(base: Any, offsets: Sequence[int]) -> list[Any]:
    return [ffi.cast("char*", base) + offset for offset in offsets]


def address_or_none(c_pointer: Any) -> int | None:
    return int(ffi.cast("uintptr_t", c_pointer)) or None
