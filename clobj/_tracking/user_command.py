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
from typing import Any

import clraw as cl

from .._base import dispatcher
from .._base.calls import check, create
from .._base.errors import CLError
from .._base.process import State, state
from .._devices.context_ref import ContextRef
from .backlog import Backlog
from .blocker import Blocker, shared
from .command import COMPLETE, DEPENDENCY_FAILED, Command, never_freed

# PoCL recurses through the commands that fail, so a longer chain gets a thread with a larger stack.
LONGEST_CHAIN, STACK_PER_COMMAND = 1024, 1024
MOST_UNDELIVERED = 32  # each is tried again at every poll
# Threads can make a backlog's order differ from the driver's, but only among its last few commands.
TAIL = 16

# The user events that have a status of which the driver has not heard yet.
undelivered: dict[UserCommand, None] = {}

# On a driver that would wait for an unset user event as it frees a context, this holds the context
# of each such event, by the event's id. So the event is finalized first, even in a cycle.
kept_contexts: dict[int, ContextRef] = {}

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

    __slots__ = (
        "__weakref__", "followers", "is_shared", "is_undelivered", "made_at", "own_blocker",
        "places",
    )  # fmt: skip

    def __init__(self, address: int, context: ContextRef, made_at: str = "") -> None:
        super().__init__(address, context, context, "clSetUserEventStatus", "a user event")
        self.made_at, self.is_flushed = made_at, True  # a file and a line
        self.own_blocker = Blocker()
        # In each backlog that waits for it: from which position on, and the commands just before.
        self.places: weakref.WeakKeyDictionary[Backlog, tuple[int, list[Command]]]
        self.places = weakref.WeakKeyDictionary()
        # PoCL touches these as it is set, even one that another's failure has ended and freed.
        self.followers: list[Command] = []
        self.is_undelivered = self.is_shared = False
        if context.quirks.unset_events_hold_context:
            kept_contexts[id(self)] = context

    def __del__(self, state: State = state) -> None:
        try:
            if not state.keeps_handles and id(self) in kept_contexts:
                self.abandon()
        except KeyboardInterrupt:
            dispatcher.interrupt_again()
        except Exception:  # as in Reference
            pass
        super().__del__()

    def abandon(self) -> None:
        """No command of ours waits for it, since those hold it. But other code's may."""
        if not self.is_shared:
            cl.clSetUserEventStatus(self.handle, COMPLETE)
        elif self.is_pending():
            never_freed.append(self.context)
        kept_contexts.pop(id(self), None)

    @classmethod
    def create(cls, context: ContextRef, made_at: str = "") -> UserCommand:
        return cls(int(create(cl.clCreateUserEvent, context.handle)), context, made_at)

    def blocker_of_followers(self) -> Blocker:
        return self.own_blocker

    def note_follower(self, backlog: Backlog) -> None:
        """Hear that the next command of `backlog` names it in its wait list."""
        if self.outcome is None and backlog not in self.places:
            self.places[backlog] = backlog.end(), backlog.commands[-TAIL:]

    def share(self) -> None:
        """Hear that other code has its handle."""
        self.is_shared = True
        if self.outcome is None:
            shared.add(weakref.ref(self, shared.discard))

    def poll(self, cell: Any = None) -> int:
        if self.outcome is not None:
            return self.outcome
        status = super().poll(cell)
        if status <= COMPLETE and not self.is_undelivered:  # so it was set through its handle
            if status:
                self.own_blocker.fail()
            self.unblock()
        return status

    def synchronise(self) -> None:
        """It wrote nothing."""

    def ask_again(self, status: Any) -> int:
        """With no answer it stays as it was, so that it can still be set."""
        return cl.CL_SUBMITTED

    def set_status(self, status: int) -> None:
        with user_event_lock:
            if not self.is_pending():
                raise ValueError("this UserEvent has already been completed or failed")
            try:
                self.is_undelivered, self.outcome = True, status
                undelivered[self] = None
                self.deliver()
            finally:
                if self.is_undelivered:
                    dispatcher.watch(self.deliver)

    def deliver(self) -> bool:
        """Tell the driver of its status if that is safe yet. Return whether it has been told.

        Ctrl-C may end this anywhere, so each step can be taken again.
        """
        with user_event_lock:
            if self.outcome:
                self.own_blocker.fail()
            status = self.outcome if self.outcome and self.may_pass_on_failure() else COMPLETE
            earlier = (each for _, tail in self.places.values() for each in reversed(tail))
            if status and not all(command.is_done() for command in earlier):
                return False
            if self.is_undelivered:
                # Not through `call`: a serial driver may be spinning on this very event.
                code = self.tell_driver(status)
                if code != cl.CL_INVALID_OPERATION:  # which says that it has been set already
                    check(code, cl.clSetUserEventStatus)
                self.unblock()
        return True

    def may_pass_on_failure(self) -> bool:
        return self.own_blocker.is_chain and len(undelivered) <= MOST_UNDELIVERED

    def tell_driver(self, status: int) -> int:
        behind = sum(backlog.end() - start for backlog, (start, _) in self.places.items())
        if not status or behind <= LONGEST_CHAIN:
            return cl.clSetUserEventStatus(self.handle, status)
        codes: list[int] = []
        thread = threading.Thread(
            target=lambda: codes.append(cl.clSetUserEventStatus(self.handle, status)),
            name="clobj-failure",
        )
        usual = threading.stack_size(2**20 * (8 + behind * STACK_PER_COMMAND // 2**20))
        try:
            thread.start()
        except RuntimeError:  # no more threads, as during exit
            return cl.clSetUserEventStatus(self.handle, COMPLETE)
        finally:
            threading.stack_size(usual)
        thread.join()
        return codes[0]

    def unblock(self) -> None:
        self.own_blocker.set()
        self.places, self.followers = weakref.WeakKeyDictionary(), []
        shared.discard(weakref.ref(self))
        undelivered.pop(self, None)
        kept_contexts.pop(id(self), None)
        self.is_undelivered = False

    def error(self) -> CLError:
        return CLError(self.outcome or DEPENDENCY_FAILED, self.name, "the user event was failed")


def deliver_statuses() -> None:
    """The dispatcher does this too, but a callback that waits holds that up."""
    for each in [*undelivered]:
        each.deliver()
