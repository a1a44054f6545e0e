"""Puts off releases while a device is at work, for a driver whose releases wait for that work."""

import threading
from collections import deque
from collections.abc import Callable
from typing import Any

from .._base import dispatcher
from .._base.calls import invoke
from .._base.process import state
from .._base.waiting import wait_until
from .backlog import busy, leaving, nothing_can_run

# Other threads may keep a device busy for ever, so an allocation waits only this long for a pause.
PATIENCE_S = 10.0


class DeferredReleases:
    def __init__(self) -> None:
        self.waiting: deque[tuple[Callable[[Any], object], Any, object]] = deque()
        self.is_watched = False
        self.allocated = 0  # bytes, since nothing was waiting
        self.lock = threading.RLock()

    def takes(self, release: Callable[[Any], object], handle: Any, keep: object) -> bool:
        """Called by finalizers. Return whether the release was put off."""
        if not (leaving or busy):  # not `busy_backlogs`, which is gone late in an exit
            return False
        self.waiting.append((release, handle, keep))
        if not self.is_watched:
            self.is_watched = True
            dispatcher.watch(self.release_when_idle)
        return True

    def release_when_idle(self) -> bool:
        count = len(self.waiting)  # a later one may be in use by a command that is later still
        if not nothing_can_run():
            return False
        self.release_first(count)
        self.is_watched = False
        if self.waiting:
            self.is_watched = True
        return not self.is_watched

    def release_all(self) -> None:
        self.release_first(len(self.waiting))

    def release_first(self, count: int) -> None:
        with self.lock:  # around a call, not the loop, for the reason in _base/permit.py
            self.release_each(count)

    def release_each(self, count: int) -> None:
        while count and self.waiting and not state.keeps_handles:
            release, handle, _ = self.waiting.popleft()
            invoke(release, handle)
            count -= 1

    def make_room(self, nbytes: int, limit: int) -> None:
        """Keep a program that allocates as fast as it lets go from filling the device."""
        self.allocated = nbytes + (self.allocated if self.waiting else 0)
        if self.allocated > limit and self.waiting:
            wait_until(nothing_can_run, PATIENCE_S)
            self.release_all()
            self.allocated = nbytes


deferred = DeferredReleases()  # empty, unless a queue of such a driver makes it `state.deferral`
