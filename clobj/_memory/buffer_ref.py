"""The reference to memory that only a device holds."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import clraw as cl

from .._base.dispatcher import interrupt_again
from .._base.resource import Reference

if TYPE_CHECKING:
    from .._devices.pool import Pool
    from .._tracking.backlog import Backlog

HANDLE_SIZE = cl.sizeof(cl.cl_mem)


def as_argument(handle: Any) -> bytes:
    """What clSetKernelArg takes for a handle."""
    return int(handle).to_bytes(HANDLE_SIZE, sys.byteorder)


class Block(Reference):
    """The driver keeps such memory for the commands that use it, so they need not hold this."""

    __slots__ = ("argument", "free_at", "home", "is_private", "nbytes", "pool")

    def __init__(
        self, handle: Any, parent: Reference, home: int, nbytes: int, argument: bytes = b""
    ) -> None:
        self.handle, self.give_back, self.parent = handle, cl.clReleaseMemObject, parent
        # A kernel knows an unchanged argument by this object's identity: addresses are reused.
        self.argument = argument or as_argument(handle)
        self.home = home  # its context's address, or 0 to keep it off the fast paths
        self.nbytes = nbytes
        self.pool: Pool | None = None  # which counts it as in use
        self.is_private = False  # whether only clobj has its handle, so that the pool may keep it
        self.free_at: Sequence[tuple[Backlog, int]] = ()  # while it is in a pool

    def __del__(self, release: Any = Reference.__del__) -> None:
        try:
            if self.pool is None or not self.pool.takes_back(self):
                release(self)
        except KeyboardInterrupt:
            interrupt_again()
        except Exception:  # as in Reference
            pass
