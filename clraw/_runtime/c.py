"""cffi, and the sizes of this machine."""

from typing import Any

from ..generated import ffi as _compiled

ffi: Any = _compiled.ffi
CData: type[Any] = ffi.CData
NULL: Any = ffi.NULL
POINTER_SIZE: int = ffi.sizeof("void*")
SIZE_MAX: int = 2 ** (8 * ffi.sizeof("size_t")) - 1
