"""Makes a callback safe to call once the interpreter is gone.

Intel's driver, for one, calls the destructor callbacks of leaked objects from its exit handler.
With no compiled code of our own, the only place to stop such a call is libffi's closure.
"""

import ctypes
import gc
import os
from contextlib import suppress
from typing import Any

from .c import POINTER_SIZE, ffi
from .closures import Closure

CLOSURE_WORDS = 12  # more than the closure of any architecture has


def of_ctypes(closure: Closure) -> tuple[Any, list[int]] | None:
    # The page may be shared with the process that this one was forked from.
    if closure.process != os.getpid():
        return None
    # After its header, a thunk has the address at which to write, then the one at which to run.
    thunk = closure.of_ctypes._objects["0"]
    fields = ffi.cast("void**", id(thunk) + object.__basicsize__ + POINTER_SIZE)
    return (fields[0], [id(thunk)]) if fields[1] == ffi.cast("void*", closure.pointer) else None


def of_cffi(closure: Closure) -> tuple[Any, list[int]]:
    return closure.pointer, [id(referent) for referent in gc.get_referents(closure.pointer)]


def disarm(closure: Closure) -> None:
    for holder in (closure.pointer, closure.of_ctypes):  # its code must never be freed
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(holder))
    found = of_cffi(closure) if closure.of_ctypes is None else of_ctypes(closure)
    if found is None or not hasattr(os, "readv"):
        return
    # libffi's closure ends in a handler and the handler's data, which is a Python object.
    words, data = ffi.cast("uintptr_t*", found[0]), found[1]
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
