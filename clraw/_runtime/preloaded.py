"""Tools that LD_PRELOAD puts in front of OpenCL, such as Oclgrind or a tracer.

A C program's calls reach them because it takes each name from the whole process. dlopen's handle
would skip them, while the library's calls to itself would not, and so mix two implementations.
"""

import os
from typing import Any

from ..generated.entry_points import ENTRY_POINTS
from .c import NULL, ffi


def symbol(symbols: Any, command: str) -> Any:
    try:
        return getattr(symbols, command)
    except (AttributeError, ffi.error):
        return NULL


def has_tool(loader: str) -> bool:
    """Whether a preloaded library has an OpenCL command, and is not just `loader`."""
    if os.name != "posix" or not os.environ.get("LD_PRELOAD"):
        return False
    process = ffi.dlopen(None)
    found = {command: address for command in ENTRY_POINTS if (address := symbol(process, command))}
    if not found:
        return False
    try:
        own = ffi.dlopen(loader)  # RTLD_NOLOAD would do, but cffi (2.1) crashes when that fails
    except OSError:
        return True
    return any(address != symbol(own, command) for command, address in found.items())
