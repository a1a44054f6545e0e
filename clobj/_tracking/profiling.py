"""Runs a queue's commands on a twin that has profiling, which no queue can be given later.

Its users hold the locks of `ordering`.
"""

from __future__ import annotations

import weakref
from typing import TYPE_CHECKING

import clraw as cl

from .._base.calls import call, create, query
from .._base.resource import Reference
from .backlog import Backlog
from .command import COMPLETE, Command

if TYPE_CHECKING:
    from .._commands.submitter import Submitter

# Other threads may have been in the middle of an enqueue when the detour began, so their commands
# can turn up at the end of the backlog at any time.
TAIL = 64


def hand_over(commands: list[Command]) -> list[Command]:
    """Make commands fit for the wait list of another queue."""
    for command in commands:
        command.push()
        for gate in command.gates:
            gate.is_chain = False
    # Only pending ones: a sweep on another thread may have released the others' events.
    return [command for command in commands if command.poll() > COMPLETE]


class Detour:
    def __init__(self, queue: Submitter, own: Reference, properties: int) -> None:
        context, device = own.parent.handle, queue._context._member(queue._device).handle
        handle = create(cl.clCreateCommandQueue, context, device, properties)
        self.twin, self.own = Reference(handle, cl.clReleaseCommandQueue, own), own
        self.waited_for: set[Command] = set()

    def strays(self, backlog: Backlog) -> list[Command]:
        """What went to the queue itself, or to an earlier twin, and so must be waited for."""
        tail = [command for command in backlog.commands[-TAIL:] if command.parent is not self.twin]
        new = hand_over([command for command in tail if command not in self.waited_for])
        self.waited_for = set(tail)
        return new if backlog.in_order else []

    def end(self, backlog: Backlog) -> None:
        taken = [command for command in backlog.snapshot() if command.parent is self.twin]
        if (last := hand_over(taken[-1:] if backlog.in_order else taken)) and backlog.in_order:
            call(cl.clEnqueueBarrierWithWaitList, self.own.handle, 1, [last[0].handle], None)


class Detours:
    def __init__(self) -> None:
        self.by_backlog: weakref.WeakKeyDictionary[Backlog, Detour | None] = (
            weakref.WeakKeyDictionary()
        )

    def route(self, queue: Submitter, own: Reference) -> tuple[Reference, list[Command]]:
        """Where a command goes, and what more it has to wait for there."""
        backlog = queue._backlog
        if backlog not in self.by_backlog:
            bits = query(cl.clGetCommandQueueInfo, own.handle, cl.CL_QUEUE_PROPERTIES)
            timed = bits | cl.CL_QUEUE_PROFILING_ENABLE
            # Others' commands on a shared queue would lose their order; Oclgrind times all anyway.
            stays = bits == timed or backlog.is_shared or queue._driver.runner is not None
            self.by_backlog[backlog] = None if stays else Detour(queue, own, timed)
        detour = self.by_backlog[backlog]
        return (own, []) if detour is None else (detour.twin, detour.strays(backlog))

    def end(self, backlog: Backlog) -> None:
        if detour := self.by_backlog.get(backlog):
            detour.end(backlog)
        self.by_backlog[backlog] = None

    def end_all(self) -> None:
        for backlog in list(self.by_backlog):
            self.end(backlog)
