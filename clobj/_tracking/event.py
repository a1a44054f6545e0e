"""Events: the handles of enqueued commands, and of the host's own work."""

from __future__ import annotations

import sys
from collections.abc import Callable, Generator, Iterable
from contextlib import suppress
from typing import Any, Self, TypeAlias

import clraw as cl

from .._base import dispatcher
from .._base.accelerator import with_shortcut
from .._base.calls import call, query
from .._base.checks import function, instances, integer
from .._base.errors import CLError
from .._base.named import STATUSES, Choice
from .._base.process import state
from .._base.reference import Reference
from .._base.resource import Resource
from .._base.wrapper import unwrap
from .._devices.context import Context, context_of, context_ref
from ..generated.attributes import EventAttributes
from .backlog import Backlog
from .command import Command
from .profiling import share
from .user_command import UserCommand, deliver_statuses
from .waits import raise_failure, wait_for_commands

new_object = object.__new__


class Event(Resource[cl.cl_event, Command], EventAttributes):
    """One command. Every command returns its Event; dropping that does not affect the command.

    `await event` waits for it as `wait` does, and gives the event.
    """

    __slots__ = ("_backlog", "_context")
    _handle_type = cl.cl_event
    _info_command = "clGetEventInfo"
    _backlog: Backlog | None  # of its queue, if clobj enqueued it
    _context: Context

    @classmethod
    def _class_of(cls, handle: cl.cl_event) -> type[Event]:
        kind = query(cl.clGetEventInfo, handle, cl.CL_EVENT_COMMAND_TYPE)
        return UserEvent if kind == cl.CL_COMMAND_USER else Event

    def _adopt(self, handle: cl.cl_event) -> None:
        self._context = context_of(cl.clGetEventInfo, handle, cl.CL_EVENT_CONTEXT)
        self._backlog, context = None, unwrap(self._context)
        queue = query(cl.clGetEventInfo, handle, cl.CL_EVENT_COMMAND_QUEUE)
        if queue is None:
            call(cl.clRetainEvent, handle)
            self._hold(command := UserCommand(int(handle), context))
            command.share()
            return
        call(cl.clRetainCommandQueue, queue)
        parent = Reference(queue, cl.clReleaseCommandQueue, context)
        call(cl.clRetainEvent, handle)
        self._hold(Command(int(handle), parent, context, "clEnqueue", "a command"))

    def _unwrap(self) -> Command:
        command: Command | None = self._inner
        if state.forked or command is None or command.address is None:
            return super()._unwrap()  # which raises, but makes a handle to find out
        return command

    def _ask(self, inner: Any, command: str, token: int, device: Any, subject: Any) -> Any:
        if token == cl.CL_EVENT_COMMAND_EXECUTION_STATUS:
            return self.status
        if token == cl.CL_EVENT_COMMAND_QUEUE and self._backlog is not None:
            share(self._backlog)
            return cl.cl_command_queue(self._backlog.queue_address)  # not a timeline's own queue
        if inner.timed_by and (command != self._info_command or token == cl.CL_EVENT_COMMAND_TYPE):
            inner = inner.timed_by
        return super()._ask(inner, command, token, device, subject)

    @property
    def context(self) -> Context:
        """The context that it belongs to."""
        return self._context

    @property
    def status(self) -> int:
        """`clraw.CL_COMPLETE`, a positive stage before it, or a negative error code."""
        command = self._unwrap()
        deliver_statuses()
        if command.is_done():
            command.synchronise()
        return Choice(command.poll(), STATUSES)

    @property
    def duration(self) -> float:
        """The seconds that it ran for. This waits for it, and its queue needs `profiling=True`."""
        command, backlog, bits = self._unwrap(), self._backlog, 0
        if not isinstance(command, UserCommand):
            own = None if backlog is None else cl.cl_command_queue(backlog.queue_address)
            queue = own or command.parent.handle
            bits = query(cl.clGetCommandQueueInfo, queue, cl.CL_QUEUE_PROPERTIES)
        if not bits & cl.CL_QUEUE_PROFILING_ENABLE:  # some drivers answer regardless, with zeros
            raise CLError(cl.CL_PROFILING_INFO_NOT_AVAILABLE, "clGetEventProfilingInfo")
        self.wait()
        return (self.profiling_command_end - self.profiling_command_start) / 1e9

    @with_shortcut("wait")
    def wait(self, timeout: float | None = None) -> None:
        """Wait until the command is done. Ctrl-C ends the wait.

        Args:
            timeout: The most seconds to wait. By default there is no limit.

        Raises:
            CLError: The command, or one before it on its queue, failed.
            TimeoutError: The time ran out. The command goes on.
        """
        command = self._unwrap()
        wait_for_commands([command], timeout)
        raise_failure(command, self._backlog)

    def add_callback(self, fn: Callable[[Self], object]) -> None:
        """Have a function called once the command has ended, well or not.

        Args:
            fn: Called as `fn(event)`, on clobj's dispatcher thread. An exception from it goes to
                `threading.excepthook`.
        """
        function("fn", fn)
        command = self._unwrap()
        command.flush()

        def call_when_done() -> bool:
            if command.has_ended():
                command.synchronise()
                fn(self)
                return True
            return False

        dispatcher.watch(call_when_done)

    def __await__(self) -> Generator[Any, None, Self]:
        import asyncio  # slow to import, and whoever awaits has it already

        command, loop = self._unwrap(), asyncio.get_running_loop()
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
            dispatcher.watch(wake_when_done)
            yield from ended
        command.synchronise()
        raise_failure(command, self._backlog)
        return self

    def _describe(self) -> str:
        command = self._unwrap()
        return f"of {command.subject or command.name}, {Choice(command.poll(), STATUSES)},"


class UserEvent(Event):
    """An event that the host ends. Commands that wait for it start once it is complete.

    Args:
        context: The context of the commands that will wait for it.
    """

    __slots__ = ()

    def __init__(self, context: Context) -> None:
        caller = sys._getframe(1)
        made_at = f"{caller.f_code.co_filename}:{caller.f_lineno}"
        self._context, self._backlog = context, None
        self._hold(UserCommand.create(context_ref(context), made_at))

    @property
    def handle(self) -> cl.cl_event:
        """The clraw handle, which is valid for as long as this object is."""
        self._user_command().share()
        return super().handle

    def complete(self) -> None:
        """Let the commands that wait for it run.

        Raises:
            ValueError: It has already been completed or failed.
        """
        self._user_command().set_status(cl.CL_COMPLETE)

    def fail(self, code: int = cl.CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST) -> None:
        """End it with an error. Every command that is queued behind it reports failure.

        Args:
            code: Its status from now on, which must be negative.

        Raises:
            ValueError: `code` is not negative, or the event has already been completed or failed.
        """
        if integer("code", code) >= 0:
            raise ValueError(f"code must be negative, but is {code}")
        self._user_command().set_status(code)

    def _user_command(self) -> UserCommand:
        command = self._unwrap()
        assert isinstance(command, UserCommand)
        return command


WaitFor: TypeAlias = Event | Iterable[Event] | None


def new_event(command: Command, context: Context, backlog: Backlog) -> Event:
    event = new_object(Event)
    event._inner, event._address = command, command.address or 0
    event._context, event._backlog = context, backlog
    return event


def backlog_of(event: Event) -> Backlog | None:
    return event._backlog


def wait(events: Event | Iterable[Event], timeout: float | None = None) -> None:
    """Wait for several events, as [`Event.wait`][clobj.Event.wait] does for one.

    Args:
        events: An Event, or several. They may be of different queues and contexts.
        timeout: The most seconds to wait for all of them. By default there is no limit.

    Raises:
        CLError: One of the commands, or one before it on its queue, failed.
        TimeoutError: The time ran out. The commands go on.
    """
    events = instances("events", events, Event)
    commands = [unwrap(event) for event in events]
    wait_for_commands(commands, timeout)
    for event, command in zip(events, commands, strict=True):
        raise_failure(command, event._backlog)
