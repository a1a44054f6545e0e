"""Lets an open timeline hear of each command."""

import threading
from contextlib import AbstractContextManager
from typing import Any, Protocol

from .._base.process import state
from .._devices.device import DeviceRef
from .._tracking.backlog import Backlog
from .._tracking.command import Command


class Observer(Protocol):
    def muting(self) -> AbstractContextManager[None]:
        """Around calls that are made only for its sake, and that it should leave out."""
        ...

    def note(
        self, command: Command, arguments: tuple[Any, ...], device: DeviceRef, backlog: Backlog
    ) -> None:
        """Hear of the command that this thread has just enqueued."""
        ...


observers: list[Observer] = []
_changing = threading.RLock()


def add_observer(observer: Observer) -> None:
    with _changing:
        observers.append(observer)
        state.set_has_timeline(True)


def remove_observer(observer: Observer) -> None:
    with _changing:
        observers[:] = [each for each in observers if each is not observer]
        state.set_has_timeline(bool(observers))
