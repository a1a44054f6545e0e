"""Where drivers depart from the specification in ways that clraw's checks must know."""

import sys
from typing import NamedTuple

from ..generated import constants as cl
from .entry_point import Version


class Stub(NamedTuple):
    command: str
    platform: str
    product: str  # the word before the driver's own version in CL_PLATFORM_VERSION
    fixed_in: Version
    cure: str


# These end the process.
STUBS = (
    Stub(
        "clEnqueueWaitForEvents",
        "Portable Computing Language",
        "PoCL",
        (7, 0),
        "use clEnqueueBarrierWithWaitList",
    ),
)


def number_after(word: str, text: str) -> Version:
    """The dotted number that follows `word` in `text`, or () if there is none."""
    rest = text.lower().partition(word.lower() + " ")[2]
    number = rest[: len(rest) - len(rest.lstrip("0123456789."))]
    return tuple(int(part) for part in number.split(".") if part)


# These (2026.2) compile into memory as they make a context, and crash if they may not run it.
COMPILE_IN_MEMORY = ("Intel(R) OpenCL",)


def may_make_memory_executable() -> bool:
    if sys.platform != "linux":
        return True
    import ctypes
    import mmap

    with mmap.mmap(-1, mmap.PAGESIZE, mmap.MAP_PRIVATE) as page:
        start = ctypes.c_void_p(ctypes.addressof(ctypes.c_char.from_buffer(page)))
        size, access = ctypes.c_size_t(len(page)), mmap.PROT_READ | mmap.PROT_EXEC
        return not ctypes.CDLL(None).mprotect(start, size, access)


def why_unusable(command: str, platform: str, version_text: str) -> str | None:
    compiles = platform in COMPILE_IN_MEMORY and command.startswith("clCreateContext")
    if compiles and not may_make_memory_executable():
        return (
            f"{platform} must make memory executable, which this process may not do; lift the"
            " restriction (such as systemd's MemoryDenyWriteExecute), or use PoCL or a GPU"
        )
    for stub in STUBS:
        is_it = (stub.command, stub.platform) == (command, platform)
        if is_it and number_after(stub.product, version_text) < stub.fixed_in:
            return f"in {stub.product} before {stub.fixed_in[0]} it ends the process; {stub.cure}"
    return None


def is_known_short(token: int, size: int) -> bool:
    """PoCL (3.1, 7.1) and NVIDIA's (580) ask for 4 bytes for this 8-byte result."""
    return (token, size) == (cl.CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES, 4)


# Once a context has had a transfer behind a user event, NVIDIA's (580) may hang in its last release
# if it has a destructor callback.
NO_DESTRUCTOR_CALLBACKS = ("NVIDIA CUDA",)
