"""A ctypes callback that takes and gives what a cffi one would."""

import ctypes
import sys
from collections.abc import Callable
from typing import Any

from .c import ffi

# OpenCL's functions are stdcall on 32-bit Windows.
if sys.platform == "win32":
    prototype = ctypes.WINFUNCTYPE
else:
    prototype = ctypes.CFUNCTYPE


def ctypes_type(kind: Any) -> Any:
    if kind.kind == "void":
        return None
    if kind.kind != "primitive":
        return ctypes.c_void_p
    if kind.cname in ("float", "double"):
        return getattr(ctypes, f"c_{kind.cname}")
    sign = "" if int(ffi.cast(kind, -1)) < 0 else "u"
    return getattr(ctypes, f"c_{sign}int{8 * ffi.sizeof(kind)}")


def make(kind: Any, function: Callable[..., Any], failed: Any, recover: Any) -> Any:
    def entry(*given: Any) -> Any:
        arguments = [
            value if each.kind == "primitive" else ffi.cast(each, value or 0)
            for each, value in zip(kind.args, given, strict=True)
        ]
        try:
            result = function(*arguments)
        except BaseException as error:
            if recover is None:
                raise  # ctypes hands it to sys.unraisablehook
            inner = error.__traceback__ and error.__traceback__.tb_next
            result = recover(type(error), error, inner) if inner else failed
        return int(ffi.cast("uintptr_t", result)) if isinstance(result, ffi.CData) else result

    return prototype(*map(ctypes_type, (kind.result, *kind.args)))(entry)


def address_of(callback: Any) -> int:
    return ctypes.cast(callback, ctypes.c_void_p).value or 0
