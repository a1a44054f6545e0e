"""Starts what the variables ask for. A bad value is reported, and the program goes on without."""

import os

from .. import hooks
from . import calls
from .output import STDERR, open_shared, tell

# Far more likely a switch than the name of a file.
SWITCH_WORDS = ("true", "false", "yes", "no", "on", "off", "stderr", "stdout")

_started: set[str] = set()


def start_trace(value: str) -> None:
    from .trace import Trace

    if value == "1":
        trace = Trace(STDERR, "standard error")
    elif value.strip().lower() in SWITCH_WORDS or value.strip().isdigit() or value.isspace():
        raise ValueError(f"use 1 for standard error, 0 for none, or a path such as ./{value}")
    else:
        try:
            trace = Trace(open_shared(value), value)
        except OSError as error:
            cure = "name a file that can be, or use 1 for standard error"
            raise ValueError(f"it cannot be written ({error.strerror}); {cure}") from None
    hooks.write_trace = trace.write
    calls.add(trace)


def start_watchdog(value: str) -> None:
    from .watchdog import Watchdog

    try:
        limit = float(value)
    except ValueError:
        limit = -1
    if not 0 <= limit < float("inf"):
        raise ValueError("use a number of seconds, such as 10 or 0.5, or 0 for none")
    if limit:
        calls.add(Watchdog(limit))


def start_leaks(value: str) -> None:
    from .leaks import LeakReport

    if value != "1":
        raise ValueError("use 1 for a report at exit, or 0 for none")
    calls.add(LeakReport())


def apply() -> None:
    starters = (start_trace, start_watchdog, start_leaks)
    for name, start in zip(hooks.VARIABLES, starters, strict=True):
        value = os.environ.get(name) or "0"
        if value != "0" and name not in _started:  # Ctrl-C may have cut an earlier attempt short
            try:
                start(value)
            except ValueError as error:
                tell(f"ignoring {name}={value!r}: {error}")
            _started.add(name)
