"""Gives large stacks to the threads that drivers start as they are loaded.

PoCL (3.1) keeps the private memory of a whole work-group, up to 4,096 work-items, on the stack of
one of its threads. It neither checks that this fits nor reports a kernel's need, and it takes the
system's default size: usually 8 MiB, or 2 KiB a work-item. Only the pages in use take memory.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

LARGEST = 2**30


def affordable_size() -> int:
    """With a thread for each core, and where address space is limited or charged for."""
    import resource

    budget = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 4
    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    if limit != resource.RLIM_INFINITY:
        budget = min(budget, limit // 32)
    return min(budget // (os.cpu_count() or 1), LARGEST, sys.maxsize // 128) >> 20 << 20


@contextmanager
def large_stacks() -> Iterator[None]:
    if sys.platform != "linux":
        yield
        return
    import ctypes  # slow to import

    libc, size = ctypes.CDLL(None), ctypes.c_size_t()
    attributes = (ctypes.c_uint64 * 32)()  # more than any system's pthread_attr_t

    def set_default(nbytes: int) -> None:
        libc.pthread_attr_setstacksize(attributes, ctypes.c_size_t(nbytes))
        libc.pthread_setattr_default_np(attributes)

    if not hasattr(libc, "pthread_getattr_default_np") or libc.pthread_getattr_default_np(
        attributes
    ):
        yield
        return
    libc.pthread_attr_getstacksize(attributes, ctypes.byref(size))
    try:
        set_default(max(size.value, affordable_size()))
        yield
    finally:
        set_default(size.value)
        libc.pthread_attr_destroy(attributes)
