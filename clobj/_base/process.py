"""What this process may still do: a forked child and a dying one must leave OpenCL alone."""

import gc
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, Protocol

from .errors import ForkError
from .serial import SerialDriver

IS_FREE_THREADED = "free-threading" in sys.version


class Deferral(Protocol):
    """Puts off releases, for a driver whose releases wait for running kernels."""

    def takes(self, release: Callable[[Any], object], handle: Any, keep: object) -> bool:
        """Called by finalizers. Return whether the release was put off."""
        ...


class State:
    __slots__ = (
        "deferral",
        "environment",
        "exit_waits",
        "forked",
        "has_timeline",
        "is_fast",
        "keeps_handles",
        "long_calls",
        "namespace",
        "on_start",
        "reclaim",
        "serial",
        "started",
    )  # fmt: skip

    def __init__(self) -> None:
        self.started = False  # a driver may have threads and locks, which a fork does not copy
        self.environment: dict[str, str] = {}  # as the drivers found it when they started
        self.forked = False
        self.exit_waits = False  # a driver with that quirk is in use
        self.long_calls: list[
            None
        ] = []  # an entry for each thread that starts a driver or compiles
        self.keeps_handles = False  # nothing is released any more
        self.has_timeline = False  # one is open
        self.serial: SerialDriver | None = None  # once a driver that needs it is in use
        self.is_fast = True  # none of the last three holds, so the fast paths may be taken
        # Higher layers fill these in.
        self.deferral: Deferral | None = None
        self.reclaim: Callable[[], bool] = bool  # frees memory, and says whether it found any
        self.namespace: Callable[[], Any] = bool  # gives clobj.numpy, which it imports if need be
        self.on_start: Callable[[], object] = bool

    def set_has_timeline(self, has_timeline: bool) -> None:
        with _changing:
            self.has_timeline = has_timeline
            self.is_fast = not (has_timeline or self.keeps_handles or self.serial)

    def stop_releasing(self) -> None:
        self.keeps_handles, self.is_fast = True, False

    def start_taking_turns(self) -> SerialDriver:
        with _changing:
            self.serial, self.is_fast = self.serial or SerialDriver(), False
        return self.serial

    @contextmanager
    def long_call(self) -> Iterator[None]:
        """Around a call that a daemon thread may still be in when the process exits."""
        self.long_calls.append(None)
        try:
            yield
        finally:
            self.long_calls.pop()

    def turn(self) -> AbstractContextManager[object]:
        """Held around calls that change something, if a driver needs them to take turns."""
        return self.serial.lock if self.serial else nullcontext()


state = State()
_changing = threading.RLock()  # so that `is_fast` agrees with what it stands for


def collect_garbage(is_enough: Callable[[], bool] = bool) -> None:
    """Free what nothing can reach.

    Free-threaded Python leaves a dropped object for the thread that made it to free, which may be
    asleep. A collection does that in its place, but for only one link of a chain.
    """
    for _ in range(5 if IS_FREE_THREADED else 1):
        if is_enough():
            return
        gc.collect()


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
        state.stop_releasing()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
