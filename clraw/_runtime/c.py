"""cffi, and the sizes of this machine."""

from typing import Any

from ..generated import ffi as _compiled

ffi: Any = _compiled.ffi
CData: type[Any] = ffi.CData
NULL: Any = ffi.NULL
POINTER_SIZE: int = ffi.sizeof("void*")
SIZE_MAX: int = 2 ** (8 * ffi.sizeof("size_t")) - 1
# Python compares integers up to this one fastest, and every C type of 32 bits or more holds them.
QUICK_MAX = 2**30 - 1

# Bound once, since binding costs a third as much as the call.
allocate: Any = ffi.new
from_buffer: Any = ffi.from_buffer
