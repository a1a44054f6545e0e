"""Ends the process cleanly, whatever a driver is doing.

Pending work gets some time to end. If the driver is still at work after that, its own exit
handlers are kept from running: they wait for every kernel, and destroy a compiler that is in use.
"""

import atexit
import ctypes
import gc
import sys
from contextlib import suppress

from .._base import dispatcher
from .._base.errors import Error
from .._base.process import state
from .._base.waiting import wait_until
from .backlog import busy_backlogs, nothing_can_run
from .command import never_freed
from .user_command import kept_contexts

GRACE_S = 5.0


def grace() -> float:
    interrupted = isinstance(getattr(sys, "last_value", None), KeyboardInterrupt)
    return 0.0 if interrupted else GRACE_S


@atexit.register
def drain() -> None:
    if state.forked:
        # The threads that the driver's exit handlers would wait for are not in this process.
        if state.exit_waits or state.long_calls:
            skip_c_exit_handlers()
        return
    try:
        with suppress(Error):
            wait_until(nothing_can_run, grace())
        dispatcher.settle(grace())
    finally:
        if busy_backlogs() or never_freed or kept_contexts:
            keep_everything()
        if state.started:
            gc.enable()  # or Python would leave out that collection
            LastCheck()


class LastCheck:
    """Garbage that is collected once no other thread can start anything.

    Until then, other exit handlers and daemon threads can. Python stops those threads, and then
    collects garbage before it takes any module apart.
    """

    def __init__(self) -> None:
        self.cycle = self

    def __del__(self) -> None:
        if not sys.is_finalizing():
            LastCheck()
        elif busy_backlogs() or state.long_calls:  # not swept: a stopped thread may hold a lock
            keep_everything()
            skip_c_exit_handlers()


def keep_everything() -> None:
    """A driver may yet use this memory, or hang in a release, so neither is let go."""
    state.stop_releasing()
    ctypes.pythonapi.Py_IncRef(ctypes.py_object((busy_backlogs(), never_freed)))


def skip_c_exit_handlers() -> None:
    """Make C's `exit`, which comes after all of Python's own ending, only flush C's streams.

    No library's handlers can be skipped alone. Only glibc has `on_exit`, which passes the status.
    """
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "on_exit"):
        # The last one registered runs first.
        libc["on_exit"](libc["_exit"], None)
        libc["__cxa_atexit"](libc["fflush"], None, None)
