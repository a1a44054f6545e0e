"""An enqueued command: its event, and what must stay alive until it is done."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import clraw as cl

from ._calls import call
from ._errors import CLError
from ._resource import Reference

if TYPE_CHECKING:
    from ._gate import Gate
    from ._quirks import SerialDriver

DEPENDENCY_FAILED = cl.CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST


class Command(Reference):
    """The reference to an event. Its `parent` is the reference to its queue."""

    __slots__ = ("gates", "holds", "name", "outcome", "pushed", "reported", "runner", "subject")

    def __init__(
        self,
        handle: Any,
        parent: Reference,
        name: str,
        subject: str = "",
        holds: object = None,
        gates: tuple[Gate, ...] = (),
        runner: SerialDriver | None = None,
    ) -> None:
        self.handle = handle
        self.give_back = cl.clReleaseEvent
        self.parent = parent
        self.name = name  # of the OpenCL command
        self.subject = subject  # such as a kernel's name
        self.holds = holds
        self.gates = gates  # the user events, unset when it was enqueued, that it comes after
        self.runner = runner
        self.outcome: int | None = None  # CL_COMPLETE or an error, once there is one
        self.pushed = self.reported = False

    def poll(self) -> int:
        """The status: positive while the command is pending."""
        if self.outcome is not None:
            return self.outcome
        gates, status = self.gates, cl.Ref()
        code = cl.clGetEventInfo(self.handle, cl.CL_EVENT_COMMAND_EXECUTION_STATUS, 4, status, None)
        result: int = code or status.value
        if result > cl.CL_COMPLETE:
            return result
        # Drivers disagree here: Intel's calls a command that it skipped complete.
        if gates and any(gate.poll() < 0 for gate in gates):
            result = DEPENDENCY_FAILED
        if self.outcome is None:
            self.outcome = result
        self.holds, self.gates = None, ()
        return self.outcome

    @property
    def is_gated(self) -> bool:
        return any(gate.is_shut for gate in self.gates)

    @property
    def is_doomed(self) -> bool:
        return any(gate.poll() < 0 for gate in self.gates)

    @property
    def upstream(self) -> tuple[Gate, ...]:
        """The gates of a command that waits for this one."""
        return self.gates

    def push(self) -> None:
        """Make sure that the command will run without further calls."""
        if self.pushed or self.outcome is not None:
            return
        if self.runner is None:
            call(cl.clFlush, self.parent.handle)
        elif self.is_gated:
            return
        else:
            self.runner.later(cl.clWaitForEvents, 1, [self.handle], keep=self)
        self.pushed = True

    def is_done(self) -> bool:
        """Poll, in a way that leads to True in the end."""
        for gate in self.gates:
            gate.deliver()
        self.push()
        return self.poll() <= cl.CL_COMPLETE

    def error(self) -> CLError:
        """The exception for a command that has failed."""
        self.reported = True
        subject = self.subject or "the command"
        code = self.outcome or DEPENDENCY_FAILED
        why = "came after an event that failed" if code == DEPENDENCY_FAILED else "did not finish"
        return CLError(code, self.name, f"{subject} {why}")
