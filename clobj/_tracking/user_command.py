"""What is inside a UserEvent, and how its failure reaches the driver.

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

from .._base import dispatcher
from .._base.calls import check, create
from .._base.errors import CLError
from .._base.process import state
from .._devices.context_ref import ContextRef
from .command import DEPENDENCY_FAILED, Command

if TYPE_CHECKING:
    from .backlog import Backlog

# Keeps a user event from failing between the check of a wait list and the enqueue.
user_event_lock = threading.RLock()


@contextmanager
def ordering() -> Iterator[None]:
    """Keep other threads from changing what a command has to wait for."""
    # In this order, so that a user event can be set while a serial driver is busy.
    with state.turn(), user_event_lock:
        yield


class UserCommand(Command):
    """OpenCL's CL_COMMAND_USER. It is on no queue, so its `parent` is its context."""

    __slots__ = ("backlogs", "is_chain", "is_undelivered", "made_at")

    def __init__(self, address: int, context: ContextRef, made_at: str = "") -> None:
        super().__init__(address, context, context, "clSetUserEventStatus", "a user event")
        self.made_at, self.is_flushed = made_at, True  # a file and a line
        self.backlogs: weakref.WeakSet[Backlog] = weakref.WeakSet()  # those that it holds up
        self.is_chain = True
        self.is_undelivered = False

    @classmethod
    def create(cls, context: ContextRef, made_at: str = "") -> UserCommand:
        return cls(int(create(cl.clCreateUserEvent, context.handle)), context, made_at)

    def user_events_of_followers(self) -> tuple[UserCommand, ...]:
        return (self,)

    def is_unset(self) -> bool:
        """Whether the driver still holds commands behind it."""
        return self.is_undelivered or self.is_pending()

    def ask_again(self, status: Any) -> int:
        """With no answer it stays as it was, so that it can still be set."""
        return cl.CL_SUBMITTED

    def set_status(self, status: int) -> None:
        with user_event_lock:
            if not self.is_pending():
                raise ValueError("this UserEvent has already been completed or failed")
            self.is_undelivered, self.outcome = True, status
            self.deliver()
        if self.is_undelivered:
            dispatcher.watch(self.deliver)

    def deliver(self) -> bool:
        """Tell the driver of its status if that is safe yet. Return whether it has been told."""
        if not self.is_undelivered:
            return True
        with user_event_lock:
            status = self.outcome if self.outcome and self.is_chain else cl.CL_COMPLETE
            if status and not all(map(self.is_first_in, self.backlogs)):
                return False
            if self.is_undelivered:
                # Not through `call`: a serial driver may be spinning on this very event.
                check(cl.clSetUserEventStatus(self.handle, status), cl.clSetUserEventStatus)
                self.is_undelivered = False
        return True

    def is_first_in(self, backlog: Backlog) -> bool:
        before = takewhile(lambda command: self not in command.user_events, backlog.snapshot())
        return all(command.is_done() for command in reversed([*before]))

    def error(self) -> CLError:
        return CLError(self.outcome or DEPENDENCY_FAILED, self.name, "the user event was failed")
