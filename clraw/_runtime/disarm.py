"""Makes a cffi callback safe to call once the interpreter is gone.

Intel's driver, for one, calls the destructor callbacks of leaked objects from its exit handler.
With no compiled code of our own, the only place to stop such a call is libffi's closure.
"""

import ctypes
import gc
import os
from contextlib import suppress
from typing import Any

from .c import POINTER_SIZE, ffi

CLOSURE_WORDS = 12  # more than the closure of any architecture has


def disarm(callback: Any) -> None:
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(callback))  # its code must never be freed
    if not hasattr(os, "readv"):
        return
    # A closure ends in a handler and the handler's data, which is the callback's one referent.
    data = [id(referent) for referent in gc.get_referents(callback)]
    words = ffi.cast("uintptr_t*", callback)
    index = next((i for i in range(1, CLOSURE_WORDS) if words[i] in data), None)
    if index is None:
        return
    harmless = ctypes.cast(ctypes.pythonapi.Py_IsInitialized, ctypes.c_void_p)
    # Written through a pipe: where the page is read-only, that is an error instead of a crash.
    with suppress(OSError):
        reader, writer = os.pipe()
        try:
            os.write(writer, bytes(harmless))
            os.readv(reader, [ffi.buffer(words + index - 1, POINTER_SIZE)])
        finally:
            os.close(reader)
            os.close(writer)
