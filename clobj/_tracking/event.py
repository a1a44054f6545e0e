"""Events: the handles of enqueued commands, and of the host's own work."""

from __future__ import annotations

import sys
from collections.abc import Callable, Generator, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import clraw as cl

from .._base import dispatcher as _monitor
from .._base.accelerator import with_shortcut
from .._base.calls import call, create
from .._base.checks import function, instance, instances, integer
from .._base.errors import CLError
from .._base.info import plain_query
from .._base.named import STATUSES, Choice
from .._base.process import state
from .._base.resource import Reference, Resource
from .._base.waiting import checked_timeout, wait_until
from .._devices.context import Context, context_of
from ..generated.attributes import EventAttributes
from .backlog import Backlog
from .command import Command
from .user_event import Gate

if TYPE_CHECKING:
    import asyncio


class Event(Resource[cl.cl_event], EventAttributes):
    """One command. Every command returns its Event; dropping that does not affect the command."""

    __slots__ = ("_backlog", "_context")
    _handle_type = cl.cl_event
    _noun = "Event"
    _info_command = "clGetEventInfo"

    def _attach(self, command: Command, context: Context, backlog: Backlog | None = None) -> Self:
        self._reference = command  # type: ignore[assignment]
        self._address = command.address or 0
        self._context, self._backlog = context, backlog
        return self

    @classmethod
    def _class_of(cls, handle: cl.cl_event) -> type[Event]:
        kind = plain_query(cls._info_command, handle, cl.CL_EVENT_COMMAND_TYPE)
        return UserEvent if kind == cl.CL_COMMAND_USER else Event

    def _adopt(self, handle: cl.cl_event) -> None:
        context = context_of(self._info_command, handle, cl.CL_EVENT_CONTEXT)
        queue = plain_query(self._info_command, handle, cl.CL_EVENT_COMMAND_QUEUE)
        call(cl.clRetainEvent, handle)
        if queue is None:
            self._attach(Gate(int(handle), context._live(), context._driver), context)
            return
        call(cl.clRetainCommandQueue, queue)
        parent = Reference(queue, cl.clReleaseCommandQueue, context._live())
        command = Command(int(handle), parent, context._driver, "clEnqueue", "a command")
        self._attach(command, context)

    def _command(self) -> Command:
        command: Command | None = self._reference  # type: ignore[assignment]
        if state.forked or command is None or command.address is None:
            self._live()  # which raises
        assert command is not None
        return command

    def _ask(self, command: str, handle: Any, token: int, device: Any, subject: Any) -> Any:
        if token == cl.CL_EVENT_COMMAND_EXECUTION_STATUS:
            return self.status
        if token == cl.CL_EVENT_COMMAND_QUEUE and self._backlog is not None:
            self._backlog.share()
            return cl.cl_command_queue(self._backlog.queue)  # not a timeline's twin of it
        return super()._ask(command, handle, token, device, subject)

    @property
    def context(self) -> Context:
        """The context that it belongs to."""
        return self._context

    @property
    def status(self) -> int:
        """`clraw.CL_COMPLETE`, a positive stage before it, or a negative error code."""
        command = self._command()
        command.is_done()
        return Choice(command.poll(), STATUSES)

    @property
    def duration(self) -> float:
        """The seconds that it ran for, once it has. Its queue needs `profiling=True`."""
        command, backlog = self._command(), self._backlog
        queue = command.parent.handle if backlog is None else cl.cl_command_queue(backlog.queue)
        token = cl.CL_QUEUE_PROPERTIES
        bits = (
            0 if isinstance(command, Gate) else plain_query("clGetCommandQueueInfo", queue, token)
        )
        if not bits & cl.CL_QUEUE_PROFILING_ENABLE:  # some drivers answer regardless, with zeros
            raise CLError(cl.CL_PROFILING_INFO_NOT_AVAILABLE, "clGetEventProfilingInfo")
        self.wait()
        return (self.profiling_command_end - self.profiling_command_start) / 1e9

    @with_shortcut("wait")
    def wait(self, timeout: float | None = None) -> None:
        """Wait until the command is done, and raise if it, or one before it on its queue, failed.

        After `timeout` seconds this raises TimeoutError, and the command goes on.
        """
        command = self._command()
        wait_for_commands([command], timeout)
        self._raise_failure(command)

    def _raise_failure(self, command: Command) -> None:
        if self._backlog is not None:
            self._backlog.raise_failure()
        if command.outcome:
            raise command.error()

    def add_callback(self, fn: Callable[[Self], object]) -> None:
        """Call `fn(event)` once the command has ended, well or not, on clobj's dispatcher thread.

        An exception from it goes to `threading.excepthook`.
        """
        function("fn", fn)
        command = self._command()
        command.push()

        def call_when_done() -> bool:
            if command.has_ended():
                fn(self)
                return True
            return False

        _monitor.watch(call_when_done)

    def __await__(self) -> Generator[Any, None, Self]:
        import asyncio  # slow to import, and whoever awaits has it already

        command, loop = self._command(), asyncio.get_running_loop()
        ended: asyncio.Future[None] = loop.create_future()

        def wake() -> None:
            if not ended.done():
                ended.set_result(None)

        def wake_when_done() -> bool:
            if not (ended.cancelled() or command.has_ended()):
                return False
            with suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(wake)
            return True

        if not command.is_done():
            _monitor.watch(wake_when_done)
            yield from ended
        self._raise_failure(command)
        return self

    def _describe(self) -> str:
        command = self._command()
        return f"of {command.subject or command.name}, {Choice(command.poll(), STATUSES)},"


class UserEvent(Event):
    """An event that the host ends. Commands that wait for it start once it is complete."""

    __slots__ = ()

    def __init__(self, context: Context) -> None:
        parent = instance("context", context, Context)._live()
        handle = create(cl.clCreateUserEvent, parent.handle)
        caller = sys._getframe(1)
        origin = f"{caller.f_code.co_filename}:{caller.f_lineno}"
        self._attach(Gate(int(handle), parent, context._driver, origin), context)

    def complete(self) -> None:
        """Let the commands that wait for it run."""
        self._end(cl.CL_COMPLETE)

    def fail(self, code: int = cl.CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST) -> None:
        """End it with a negative `code`. Every command that is queued behind it reports failure."""
        if integer("code", code) >= 0:
            raise ValueError(f"code must be negative, but is {code}")
        self._end(code)

    def _end(self, status: int) -> None:
        gate = self._command()
        assert isinstance(gate, Gate)
        gate.end(status)
        if gate.is_undelivered:
            _monitor.watch(gate.deliver)


WaitFor: TypeAlias = Event | Iterable[Event] | None


def wait_for_commands(commands: list[Command], timeout: float | None) -> None:
    """Wait until all are done, failed or not."""
    limit = checked_timeout(timeout)
    pending = [command for command in commands if not command.is_done()]

    def all_are_done() -> bool:
        while pending and pending[-1].is_done():
            pending.pop()
        return not pending

    if pending and not wait_until(all_are_done, limit, pending[0].driver.spin_s):
        from .timeouts import report  # late, as few programs get here

        raise TimeoutError(report(pending, limit))


def wait(events: Event | Iterable[Event], timeout: float | None = None) -> None:
    """Wait for several events, as `Event.wait` does for one. `timeout` is for all of them."""
    events = instances("events", events, Event)
    commands = [event._command() for event in events]
    wait_for_commands(commands, timeout)
    for event, command in zip(events, commands, strict=True):
        event._raise_failure(command)
