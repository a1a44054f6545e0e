"""Lets pending work end before the interpreter does, since drivers crash otherwise."""

import atexit
import sys
from contextlib import suppress

from .._base import dispatcher as _monitor
from .._base.errors import Error
from .._base.process import state
from .._base.waiting import wait_until
from .backlog import busy, nothing_can_run
from .command import stranded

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
        _monitor.settle(grace())
    finally:
        if busy or stranded:
            # A driver may yet use this memory, or hang in a release, so neither is let go.
            import ctypes

            state.freeze()
            ctypes.pythonapi.Py_IncRef(ctypes.py_object((busy.copy(), stranded)))
