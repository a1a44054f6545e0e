"""The reference to a user event, and how its failure reaches the driver.

Drivers handle a failed user event badly. PoCL and Oclgrind forget the commands before the failed
ones, so that later commands overtake them. Intel's crashes if the failure meets an out-of-order
queue or arrives by two paths. So a failure is passed on only once the earlier commands are done,
and only along a plain chain. Elsewhere the driver is told of success, and clobj reports failure.
"""

from __future__ import annotations

import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import takewhile
from typing import TYPE_CHECKING, Any

import clraw as cl

from .._base.calls import check
from .._base.errors import CLError
from .._base.process import state
from .._base.resource import Reference
from .._devices.driver import Driver
from .command import DEPENDENCY_FAILED, Command

if TYPE_CHECKING:
    from .backlog import Backlog

# Keeps a user event from failing between the check of a wait list and the enqueue.
gate_lock = threading.RLock()


@contextmanager
def ordering() -> Iterator[None]:
    """Keep other threads from changing what a command has to wait for."""
    # In this order, so that a user event can be set while a serial driver is busy.
    with state.turn(), gate_lock:
        yield


class Gate(Command):
    """Its `parent` is the reference to its context."""

    __slots__ = ("backlogs", "is_chain", "is_undelivered", "origin")

    def __init__(self, address: int, parent: Reference, driver: Driver, origin: str = "") -> None:
        super().__init__(address, parent, driver, "clSetUserEventStatus", "a user event")
        self.origin, self.pushed = origin, True  # the file and line that made it
        self.backlogs: weakref.WeakSet[Backlog] = weakref.WeakSet()  # those that it holds up
        self.is_chain = True
        self.is_undelivered = False

    @property
    def upstream(self) -> tuple[Gate, ...]:
        return (self,)

    @property
    def is_shut(self) -> bool:
        """Whether the driver still holds commands behind it."""
        return self.is_undelivered or self.poll() > cl.CL_COMPLETE

    def ask_again(self, status: Any) -> int:
        """With no answer it stays as it was, so that it can still be set."""
        return cl.CL_SUBMITTED

    def end(self, status: int) -> None:
        with gate_lock:
            if self.poll() <= cl.CL_COMPLETE:
                raise ValueError("this UserEvent has already been completed or failed")
            self.is_undelivered, self.outcome = True, status
            self.deliver()

    def deliver(self) -> bool:
        """Tell the driver of its end if that is safe yet. Return whether it has been told."""
        if not self.is_undelivered:
            return True
        with gate_lock:
            status = self.outcome if self.outcome and self.is_chain else cl.CL_COMPLETE
            if status and not all(map(self.is_first_in, self.backlogs)):
                return False
            if self.is_undelivered:
                # Not through `call`: a serial driver may be spinning on this very event.
                check(cl.clSetUserEventStatus(self.handle, status), cl.clSetUserEventStatus)
                self.is_undelivered = False
        return True

    def is_first_in(self, backlog: Backlog) -> bool:
        before = takewhile(lambda command: self not in command.gates, backlog.snapshot())
        return all(command.is_done() for command in reversed([*before]))

    def error(self) -> CLError:
        return CLError(self.outcome or DEPENDENCY_FAILED, self.name, "the user event was failed")
