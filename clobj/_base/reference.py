"""The class that owns a handle, and releases it."""

from collections.abc import Callable
from typing import Any

from .dispatcher import interrupt_again
from .process import State, state


class Reference:
    """One OpenCL reference, which is released when nothing in Python holds this any more.

    A public object holds its Reference, and so does each child, each pending command and each call
    under way. The public `release()` only lets go of it, and so cannot take a handle away from
    another thread.
    """

    __slots__ = ("handle", "parent", "release")

    def __init__(self, handle: Any, release: Callable[[Any], object], parent: Any = None) -> None:
        self.handle = handle
        self.release = release
        self.parent = parent  # which must outlive it

    def is_needed_until_done(self) -> bool:
        """Whether a command that uses it has to hold it. If not, the driver sees to that."""
        return True

    def __del__(self, state: State = state) -> None:
        try:
            # Cleared first: in a cycle, another finalizer may still reach this one.
            handle, self.handle = self.handle, None
            if handle is None or state.keeps_handles or self.release is uncounted:
                return
            if state.deferral and state.deferral.takes(self.release, handle, self.parent):
                return
            if state.serial is None:
                self.release(handle)
            else:
                state.serial.soon(self.release, handle, self.parent)
        except KeyboardInterrupt:
            interrupt_again()
        except Exception:  # a half-made object, or an interpreter that is half gone
            pass


def uncounted(handle: object) -> None:
    """Releases a handle that has no reference count."""
