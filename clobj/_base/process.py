"""What this process may still do: a forked child and a dying one must leave OpenCL alone."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING

from .errors import ForkError

if TYPE_CHECKING:
    from .._timeline.recorder import Recorder
    from .._tracking.deferral import Deferral
    from .serial import SerialDriver


class State:
    __slots__ = (
        "deferral", "environment", "forked", "frozen", "is_plain", "on_start", "reclaim",
        "recorders", "serial", "started",
    )  # fmt: skip

    def __init__(self) -> None:
        self.started = False  # a driver may have threads and locks, which a fork does not copy
        self.environment: dict[str, str] = {}  # as the drivers found it when they started
        self.forked = False
        self.frozen = False  # handles are no longer released
        self.is_plain = True  # whether a call may go straight to the driver
        self.reclaim: Callable[[], bool] = bool  # frees memory, and says whether it found any
        self.recorders: tuple[Recorder, ...] = ()  # of the timelines that are open
        self.on_start: Callable[[], object] = bool
        # Each of these is set once a driver that needs it is in use.
        self.serial: SerialDriver | None = None
        self.deferral: Deferral | None = None

    def record(self, recorders: tuple[Recorder, ...]) -> None:
        self.recorders = recorders
        self.is_plain = not (recorders or self.frozen or self.serial)

    def turn(self) -> AbstractContextManager[object]:
        """Held around calls that change something, if a driver needs them to take turns."""
        return self.serial.lock if self.serial else nullcontext()

    def freeze(self) -> None:
        self.frozen, self.is_plain = True, False


state = State()


def fork_error() -> ForkError:
    return ForkError(
        "this process was forked after OpenCL had started, and drivers hang in such a child; start"
        ' workers with multiprocessing.get_context("spawn")'
    )


def start() -> None:
    """Call before anything that can wake a driver with no object in hand."""
    if state.forked:
        raise fork_error()
    state.on_start()
    if not state.started:
        state.environment = dict(os.environ)
    state.started = True


def _after_fork() -> None:
    if state.started:
        state.forked = True
        state.freeze()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
