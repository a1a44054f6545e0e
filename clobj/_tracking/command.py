"""An enqueued command: its event, and what must stay alive until it is done."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import clraw as cl

from .._base.accelerator import with_shortcut
from .._base.calls import invoke
from .._base.dispatcher import interrupt_again
from .._base.errors import CLError
from .._base.process import State, state
from .._base.resource import Reference
from .._devices.driver import NO_POINTER, Driver, allocate

if TYPE_CHECKING:
    from .user_event import Gate

DEPENDENCY_FAILED = cl.CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
STATUS, COMPLETE = cl.CL_EVENT_COMMAND_EXECUTION_STATUS, cl.CL_COMPLETE

# The memory of commands whose end cannot be known, which a driver may yet use.
stranded: list[object] = []


class Command:
    """The one reference to an event, as a Reference is to other objects."""

    __slots__ = (
        "address", "driver", "earlier", "gates", "holds", "is_in_turn", "name", "outcome", "parent",
        "pushed", "reported", "subject",
    )  # fmt: skip

    def __init__(
        self,
        address: int | None,
        parent: Reference,
        driver: Driver,
        name: str,
        subject: str = "",
        holds: object = None,
        gates: tuple[Gate, ...] = (),
    ) -> None:
        self.address = address
        self.parent = parent  # the reference to its queue
        self.driver = driver
        self.name = name  # of the OpenCL command
        self.subject = subject  # such as a kernel's name
        self.holds = holds
        self.gates = gates  # the user events, unset when it was enqueued, that it comes after
        self.earlier: Sequence[Command] = ()  # its wait list, to explain a timeout by
        self.outcome: int | None = None  # CL_COMPLETE or an error, once there is one
        self.pushed = self.reported = False
        # For the accelerator: a launch that the driver got after all that are listed before it.
        self.is_in_turn = False

    @with_shortcut("release_event")
    def __del__(self, state: State = state) -> None:
        try:
            address, self.address = self.address, None
            if address is None or state.frozen:
                return
            if state.serial is None:
                self.driver.clReleaseEvent(address)
            else:
                state.serial.soon(self.driver.clReleaseEvent, address, self.parent)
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
        gates, status = self.gates, allocate("cl_int*") if cell is None else cell
        if self.address is None:  # finalized in a cycle, which another finalizer can still reach
            return cl.CL_INVALID_EVENT
        code = self.driver.clGetEventInfo(self.address, STATUS, 4, status, NO_POINTER)
        result: int = self.ask_again(status) if code else status[0]
        if result > COMPLETE:
            return result
        # Drivers disagree here: Intel's calls a command that it skipped complete.
        if gates and any(gate.poll() < 0 for gate in gates):
            result = DEPENDENCY_FAILED
        if self.outcome is None:
            self.outcome = result
        self.holds, self.gates, self.earlier = None, (), ()
        return self.outcome

    def ask_again(self, status: Any) -> int:
        """A question that fails does not show that the command has ended."""
        for _ in range(3):
            code: int = self.driver.clGetEventInfo(self.address, STATUS, 4, status, NO_POINTER)
            if not code:
                return int(status[0])
        if self.holds is not None:
            stranded.append(self.holds)
        return code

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
        if self.pushed or self.outcome is not None or self.parent.handle is None:
            return  # a queue that is released flushes itself
        if self.driver.runner is None:
            if code := invoke(self.driver.clFlush, int(self.parent.handle)):
                raise CLError(code, "clFlush")
        elif self.is_gated:
            return
        else:
            self.driver.runner.later(cl.clWaitForEvents, 1, [self.handle], keep=self)
        self.pushed = True

    def is_done(self) -> bool:
        """Poll, in a way that leads to True in the end."""
        for gate in self.gates:
            gate.deliver()
        self.push()
        return self.poll() <= COMPLETE

    def has_ended(self) -> bool:
        """`is_done` for the dispatcher, which has nobody to raise to, and so tries again."""
        try:
            return self.is_done()
        except CLError:
            return self.poll() <= COMPLETE

    def error(self) -> CLError:
        """The exception for a command that has failed."""
        self.reported = True
        subject = self.subject or "the command"
        code = self.outcome or DEPENDENCY_FAILED
        why = "came after an event that failed" if code == DEPENDENCY_FAILED else "did not finish"
        return CLError(code, self.name, f"{subject} {why}")
