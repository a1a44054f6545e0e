"""Runs in a child process: opens one library, with no loader in between."""

import ctypes
import os
import sys
from typing import Any

import clraw as cl

from .child import Reporter

# Without a loader there is no clraw to call a driver through, so these few calls use ctypes.
if sys.platform == "win32":
    open_library, prototype = ctypes.WinDLL, ctypes.WINFUNCTYPE
else:
    open_library, prototype = ctypes.CDLL, ctypes.CFUNCTYPE
LookUp = prototype(ctypes.c_void_p, ctypes.c_char_p)
ListPlatforms = prototype(ctypes.c_int32, ctypes.c_uint32, ctypes.c_void_p, ctypes.c_void_p)
AskLoader = prototype(
    ctypes.c_int32, ctypes.c_uint32, ctypes.c_size_t, ctypes.c_char_p, ctypes.c_void_p
)


def file_of(function: Any) -> str:
    """The file that the dynamic linker took a function from, where it says."""
    if sys.platform == "win32":
        return ""
    found = (ctypes.c_char_p * 4)()  # a Dl_info, which starts with the name
    has_answer = ctypes.CDLL(None).dladdr(ctypes.cast(function, ctypes.c_void_p), found)
    return os.fsdecode(found[0] or b"") if has_answer else ""


def loader_text(address: int, token: int) -> str:
    text = ctypes.create_string_buffer(256)
    AskLoader(address)(token, len(text) - 1, text, None)
    return text.value.decode(errors="replace")


def try_library(reporter: Reporter, name: str) -> None:
    """Tells its `kind` ("driver", "loader" or "other"), and what that kind can say of itself."""
    reporter.step("loading")
    try:
        # On Windows, mode 0 is the search that loaders and cffi use, which includes PATH.
        library = open_library(name, winmode=0)
    except OSError as error:
        reporter.tell(load_error=str(error))
        return
    reporter.step("looking up its functions")
    has_look_up = hasattr(library, "clGetExtensionFunctionAddress")
    look_up = LookUp(("clGetExtensionFunctionAddress", library)) if has_look_up else lambda _: None
    if address := look_up(b"clIcdGetPlatformIDsKHR"):
        reporter.tell(kind="driver")
        reporter.step("listing its platforms")
        count = ctypes.c_uint32()
        code = ListPlatforms(address)(0, None, ctypes.byref(count))
        reporter.tell(platforms=0 if code else count.value, code=code)
    elif hasattr(library, "clGetPlatformIDs"):
        reporter.tell(kind="loader", path=file_of(library.clGetPlatformIDs))
        if address := look_up(b"clGetICDLoaderInfoOCLICD"):
            tokens = (cl.CL_ICDL_NAME, cl.CL_ICDL_VERSION, cl.CL_ICDL_VENDOR)
            reporter.tell(
                identity="{} {}, by {}".format(*(loader_text(address, t) for t in tokens))
            )
    else:
        reporter.tell(kind="other")
