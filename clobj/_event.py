"""Events: the handles of enqueued commands."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, TypeAlias

import clraw as cl

from ._checks import instances
from ._command import Command
from ._resource import Resource
from ._waiting import checked_timeout, wait_until

if TYPE_CHECKING:
    from ._queue import Queue


class Event(Resource[cl.cl_event]):
    """One command. Every command returns its Event; dropping that does not affect the command."""

    __slots__ = ("_queue",)
    _release_command = "clReleaseEvent"
    _info_command = "clGetEventInfo"

    def __init__(self, command: Command, queue: Queue) -> None:
        self._reference = command
        self._address = int(command.handle)
        self._queue = queue

    def _command(self) -> Command:
        command: Command = self._live()  # type: ignore[assignment]
        return command

    @property
    def status(self) -> int:
        """`clraw.CL_COMPLETE`, a positive stage before it, or a negative error code."""
        command = self._command()
        command.is_done()
        return command.poll()

    def wait(self, timeout: float | None = None) -> None:
        """Wait until the command is done, and raise if it, or one before it on its queue, failed.

        After `timeout` seconds this raises TimeoutError, and the command goes on.
        """
        wait(self, timeout)

    def _describe(self) -> str:
        command = self._command()
        return f"of {command.subject or command.name}"


WaitFor: TypeAlias = Event | Iterable[Event] | None


def wait_for_commands(commands: list[Command], timeout: float | None) -> None:
    """Wait until all are done, failed or not."""
    limit = checked_timeout(timeout)
    pending = [command for command in commands if not command.is_done()]

    def all_are_done() -> bool:
        while pending and pending[-1].is_done():
            pending.pop()
        return not pending

    if pending and not wait_until(all_are_done, limit):
        last = pending[-1]
        raise TimeoutError(f"{last.subject or last.name} was still pending after {limit:g} s")


def wait(events: Event | Iterable[Event], timeout: float | None = None) -> None:
    """Wait for several events, as `Event.wait` does for one. `timeout` is for all of them."""
    events = instances("events", events, Event)
    commands = [event._command() for event in events]
    wait_for_commands(commands, timeout)
    for event, command in zip(events, commands, strict=True):
        event._queue._backlog.raise_failure()
        if command.outcome:
            raise command.error()
