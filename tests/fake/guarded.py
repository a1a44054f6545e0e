"""Memory that ends where a forbidden page begins."""

import ctypes
import mmap
import random

from ..drivers import C_LIBRARY, IS_WINDOWS

PAGE = mmap.PAGESIZE
NOISE = random.Random(0).randbytes(2**17)

NO_ACCESS, READ_ONLY = (1, 2) if IS_WINDOWS else (0, mmap.PROT_READ)

_libc = ctypes.CDLL(C_LIBRARY)


def protect(start, size, access):
    place = (ctypes.c_void_p(start), ctypes.c_size_t(size))
    if IS_WINDOWS:
        assert ctypes.windll.kernel32.VirtualProtect(*place, access, ctypes.byref(ctypes.c_uint()))
    else:
        assert _libc.mprotect(*place, access) == 0


def guarded(size, writable=True, seed=0):
    """A memoryview of noise. Where it is not writable, the processor enforces that too."""
    end = -(-size // PAGE) * PAGE + PAGE
    pages = mmap.mmap(-1, end + PAGE)
    pages[end - size : end] = NOISE[seed : seed + size]
    start = ctypes.addressof(ctypes.c_char.from_buffer(pages))
    protect(start, PAGE, NO_ACCESS)
    protect(start + end, PAGE, NO_ACCESS)
    view = memoryview(pages)[end - size : end]
    if writable:
        return view
    if end > PAGE:
        protect(start + PAGE, end - PAGE, READ_ONLY)
    return view.toreadonly()
