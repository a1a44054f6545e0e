"""Lets pending work end before the interpreter does, since drivers crash otherwise."""

import atexit
import sys
from contextlib import suppress

from .._base import dispatcher
from .._base.errors import Error
from .._base.process import state
from .._base.waiting import wait_until
from .backlog import busy, nothing_can_run
from .command import never_freed

GRACE_S = 5.0


def grace() -> float:
    interrupted = isinstance(getattr(sys, "last_value", None), KeyboardInterrupt)
    return 0.0 if interrupted else GRACE_S


@atexit.register
def drain() -> None:
    if state.forked:
        return
    try:
        with suppress(Error):
            wait_until(nothing_can_run, grace())
        dispatcher.settle(grace())
    finally:
        if busy or never_freed:
            # A driver may yet use this memory, or hang in a release, so neither is let go.
            import ctypes

            state.stop_releasing()
            ctypes.pythonapi.Py_IncRef(ctypes.py_object((busy.copy(), never_freed)))
