"""Memory that ends where a forbidden page begins."""

import ctypes
import mmap
import random

PAGE = mmap.PAGESIZE
NOISE = random.Random(0).randbytes(2**17)

_protect = ctypes.CDLL(None).mprotect
_protect.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]


def guarded(size, writable=True, seed=0):
    """A memoryview of noise. Where it is not writable, the processor enforces that too."""
    end = -(-size // PAGE) * PAGE + PAGE
    pages = mmap.mmap(-1, end + PAGE)
    pages[end - size : end] = NOISE[seed : seed + size]
    start = ctypes.addressof(ctypes.c_char.from_buffer(pages))
    assert _protect(start, PAGE, 0) == _protect(start + end, PAGE, 0) == 0
    view = memoryview(pages)[end - size : end]
    if writable:
        return view
    assert _protect(start + PAGE, end - PAGE, mmap.PROT_READ) == 0
    return view.toreadonly()
