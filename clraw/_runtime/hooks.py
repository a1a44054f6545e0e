"""Where the diagnostics attach. Until one is asked for, none of their code is imported."""

from __future__ import annotations

import os
from _thread import RLock
from _weakref import ref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Protocol

from .errors import wrong_type

if TYPE_CHECKING:
    from .diagnostics.calls import Intercepted

VARIABLES = ("CLRAW_TRACE", "CLRAW_WATCHDOG", "CLRAW_LEAKS")

# Takes a command, its C function, and whether the call is clraw's own. None while nothing watches.
intercept: Callable[[str, Any, bool], Intercepted] | None = None
write_trace: Callable[[str], None] | None = None

_holders: set[ref[Holder]] = set()
_lock = RLock()
_configured = False


class Holder(Protocol):
    """Keeps functions, and so must get them again when interception starts or stops."""

    def _refresh(self) -> None: ...


def register(holder: Holder) -> None:
    _holders.add(ref(holder, _holders.discard))


def refresh() -> None:
    for reference in _holders.copy():
        if (holder := reference()) is not None:
            holder._refresh()


def unfailing(command: str, function: Any) -> Any:
    """For a call that clraw makes for itself: it is watched, but no fault is injected into it."""
    wrap = intercept
    return wrap(command, function, True) if wrap and function else function


def configure() -> None:
    """Start what the environment asks for, once."""
    global _configured
    if not _configured:
        with _lock:
            if not _configured and any(
                os.environ.get(name, "") not in ("", "0") for name in VARIABLES
            ):
                from .diagnostics import settings

                settings.apply()
            _configured = True


def note(text: str) -> None:
    """Add a line to the trace, if there is one."""
    configure()
    if write := write_trace:
        write(text)


@contextmanager
def listen(listener: Callable[[str, int, int, int, int | None], object]) -> Iterator[None]:
    """Within the block, call `listener(command, thread, start, end, code)` after each driver call.

    It runs on the thread that made the call, whose `threading.get_ident()` is `thread`. `start` and
    `end` are readings of `time.perf_counter_ns`. `code` is None for a command that gives none.
    Refused calls, injected failures and the listener's own calls are left out. An exception from
    the listener is printed, and does not disturb the call.
    """
    if not callable(listener):
        raise wrong_type("listen", "listener", "callable", listener)
    from .diagnostics.calls import observing
    from .diagnostics.listeners import Listener

    with observing(Listener(listener)):
        yield
