"""An enqueued command: its event, and what must stay alive until it is done."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import clraw as cl

from .._base.accelerator import with_shortcut
from .._base.calls import invoke
from .._base.dispatcher import interrupt_again
from .._base.errors import CLError
from .._base.process import State, state
from .._base.reference import Reference
from .._devices.context_ref import NO_POINTER, ContextRef, allocate
from .blocker import Blocker

DEPENDENCY_FAILED = cl.CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
STATUS, COMPLETE = cl.CL_EVENT_COMMAND_EXECUTION_STATUS, cl.CL_COMPLETE

# The memory and contexts of commands whose end cannot be known, which a driver may yet use.
never_freed: list[object] = []


class Command:
    """Inside an Event. It owns the event's handle, as a Reference does those of other objects."""

    __slots__ = (
        "address", "blocker", "context", "holds", "is_flushed", "is_listed_in_order", "is_reported",
        "name", "outcome", "parent", "subject", "timed_by", "wait_list",
    )  # fmt: skip

    def __init__(
        self,
        address: int | None,
        parent: Reference,
        context: ContextRef,
        name: str,
        subject: str = "",
        holds: object = None,
        blocker: Blocker | None = None,
    ) -> None:
        self.address = address
        self.parent = parent  # the reference to its queue
        self.context = context
        self.name = name  # of the OpenCL command
        self.subject = subject  # such as a kernel's name
        self.holds = holds
        self.blocker = blocker
        self.wait_list: Sequence[Command] = ()  # to explain a timeout by
        self.timed_by: Command | None = None  # the launch whose results it copies back
        self.outcome: int | None = None  # CL_COMPLETE or an error, once there is one
        self.is_flushed = self.is_reported = False
        # For the accelerator: a launch that the driver got after all that its backlog lists first.
        self.is_listed_in_order = False

    @with_shortcut("release_event")
    def __del__(self, state: State = state) -> None:
        try:
            address, self.address = self.address, None
            if address is None or state.keeps_handles:
                return
            if state.serial is None:
                self.context.functions.clReleaseEvent(address)
            else:
                state.serial.soon(self.context.functions.clReleaseEvent, address, self.parent)
        except KeyboardInterrupt:
            interrupt_again()
        except Exception:  # as in Reference
            pass

    @property
    def handle(self) -> cl.cl_event:
        return cl.cl_event(self.address or 0)

    @with_shortcut("poll")
    def poll(self, cell: Any = None) -> int:
        """The status: positive while the command is pending. `cell` saves allocating a cl_int."""
        if self.outcome is not None:
            return self.outcome
        blocker, status = self.blocker, allocate("cl_int*") if cell is None else cell
        if self.address is None:  # finalized in a cycle, which another finalizer can still reach
            return cl.CL_INVALID_EVENT
        code = self.context.functions.clGetEventInfo(self.address, STATUS, 4, status, NO_POINTER)
        result: int = self.ask_again(status) if code else status[0]
        if result > COMPLETE:
            return result
        # Drivers disagree here: Intel's calls a command that it skipped complete.
        if blocker is not None and blocker.has_failed():
            result = DEPENDENCY_FAILED
        if self.outcome is None:
            self.outcome = result
        self.holds, self.blocker, self.wait_list = None, None, ()
        return self.outcome

    def ask_again(self, status: Any) -> int:
        """A question that fails does not show that the command has ended."""
        ask = self.context.functions.clGetEventInfo
        for _ in range(3):
            code: int = ask(self.address, STATUS, 4, status, NO_POINTER)
            if not code:
                return int(status[0])
        if self.holds is not None:
            never_freed.append(self.holds)
        return code

    def is_pending(self) -> bool:
        return self.poll() > COMPLETE

    def waits_for_user_event(self) -> bool:
        return (blocker := self.blocker) is not None and blocker.is_unset()

    def will_fail(self) -> bool:
        """Whether it has failed, or is behind a user event that has."""
        return ((blocker := self.blocker) is not None and blocker.has_failed()) or self.poll() < 0

    def blocker_of_followers(self) -> Blocker | None:
        """What holds up a command that waits for this one."""
        return self.blocker

    def flush(self) -> None:
        """Make sure that the command will run without further calls."""
        if self.is_flushed or self.outcome is not None or self.parent.handle is None:
            return  # a queue that is released flushes itself
        if self.context.serial is None:
            if code := invoke(self.context.functions.clFlush, int(self.parent.handle)):
                raise CLError(code, "clFlush")
            self.is_flushed = True
        elif not self.waits_for_user_event():
            try:
                self.is_flushed = True  # first, since the job may take that back at once
                self.context.serial.later(self.run_in_driver, keep=None)
            except KeyboardInterrupt:
                self.is_flushed = False
                raise

    def run_in_driver(self) -> None:
        """A serial driver's job. If its wait fails, the next flush asks for another."""
        if self.address is not None and self.wait_in_driver():
            self.is_flushed = False

    def is_done(self) -> bool:
        """Poll, in a way that leads to True in the end."""
        self.flush()
        return self.poll() <= COMPLETE

    def has_ended(self) -> bool:
        """`is_done` for the dispatcher, which has nobody to raise to, and so tries again."""
        try:
            return self.is_done()
        except CLError:
            return self.poll() <= COMPLETE

    def wait_in_driver(self) -> int:
        """This is deaf to Ctrl-C, so it is for a command that is done, or for a waiter thread."""
        return int(self.context.functions.clWaitForEvents(1, [self.address or 0]))

    def synchronise(self) -> None:
        """Make what a complete command wrote visible to the host, before users hear of its end.

        Asking for a status is no synchronisation point, and a driver may flush its caches only in
        a real wait. A serial driver has had one, since that is where it runs its commands.
        """
        if self.outcome == COMPLETE and self.address is not None and self.context.serial is None:
            self.outcome = self.wait_in_driver()

    def error(self) -> CLError:
        """The exception for a command that has failed."""
        self.is_reported = True
        subject = self.subject or "the command"
        code = self.outcome or DEPENDENCY_FAILED
        why = "came after an event that failed" if code == DEPENDENCY_FAILED else "did not finish"
        return CLError(code, self.name, f"{subject} {why}")


WaitList = Sequence[Command]
