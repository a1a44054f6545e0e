"""What is inside a Graph: it records commands as steps, and replays them."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Callable, Iterator
from itertools import groupby
from typing import Any, NoReturn

import clraw as cl

from .._base.checks import instances
from .._base.host import HostArray
from .._base.process import state
from .._base.reference import Reference
from .._base.wrapper import peek, unwrap
from .._commands.geometry import Geometry
from .._commands.ownership import Ownership, ownerships_of
from .._commands.submitter import Submitter
from .._commands.target import Enqueue, Target, Uses
from .._compiler.kernel_ref import KernelRef
from .._devices.context import Context
from .._queues.queue import Queue
from .._tracking.command import Command, WaitList
from .._tracking.event import Event, WaitFor
from .batches import LaunchBatch, RecordedLaunch

Step = Callable[[Submitter, WaitList], Command]


class RecordedEvent(Event):
    """What a Graph gives for a command: good only for `wait_for`, in that same Graph."""

    __slots__ = ()

    def __init__(self, identity: object, context: Context) -> None:
        self._inner, self._address, self._context = identity, id(self), context

    def _unwrap(self) -> NoReturn:
        raise ValueError(
            "this Event is of a command that a Graph has recorded, not run; use the Event that"
            " graph.replay() returns"
        )

    def __repr__(self) -> str:
        return "<clobj.Event of a recorded command>"


class Recording(Target):
    """Its steps run one after the other, so it ignores `after`."""

    def __init__(self, queue: Queue) -> None:
        submitter = unwrap(queue)
        super().__init__(submitter.context, submitter.device, submitter.pool)
        self.queue, self.lock = queue, threading.RLock()
        self.identity = object()  # by which it knows its own events
        self.placeholder = Command(None, self.context, self.context, "a recorded command")
        # The collector clears this before it finalizes anything that is in a cycle with the graph.
        self.is_reachable = weakref.ref(self, id)
        self.steps: list[Step] = []
        self.holds: list[object] = []
        self.ownerships: set[Ownership] = set()  # of the external memory that it uses
        self.batches: list[LaunchBatch | Step] | None = None  # once each step has had an event

    def submitter(self) -> Submitter:
        return unwrap(self.queue)

    def commands_of(self, wait_for: WaitFor) -> WaitList:
        for event in () if wait_for is None else instances("wait_for", wait_for, Event):
            if peek(event) is not self.identity:
                raise ValueError(
                    "in a Graph, wait_for takes only the events of its own commands; give the"
                    " others to replay()"
                )
        return ()

    def event_of(self, command: Command) -> Event:
        return RecordedEvent(self.identity, self.queue.context)

    def watch(self, command: Command) -> Command:
        return command

    def marker(self, after: WaitList) -> Command:
        self.submitter()  # which raises if the queue has been released
        return self.placeholder

    def submit(
        self, enqueue: Enqueue, arguments: tuple[Any, ...], after: WaitList, uses: Uses = ()
    ) -> Command:
        def step(queue: Submitter, after: WaitList) -> Command:
            return queue.watch(queue.submit(enqueue, arguments, after, uses))

        return self.record(step, uses)

    def transfer(
        self,
        enqueue: Enqueue,
        arguments: tuple[Any, ...],
        after: WaitList,
        host: HostArray,
        memory: Reference,
    ) -> Command:
        def step(queue: Submitter, after: WaitList) -> Command:
            return queue.watch(queue.transfer(enqueue, arguments, after, host, memory))

        return self.record(step, [memory])

    def launch(
        self, kernel: KernelRef, geometry: Geometry, after: WaitList, keep: Uses, holds: Uses
    ) -> Command:
        return self.record(RecordedLaunch(kernel, geometry, keep, holds), holds, holds)

    def record(self, step: Step, uses: Uses, holds: Uses = ()) -> Command:
        self.submitter()  # which raises if the queue has been released
        with self.lock:
            self.steps.append(step)
            self.holds += holds
            self.ownerships.update(ownerships_of(uses))
            self.batches = None
        return self.placeholder

    def replay(self, queue: Submitter, after: WaitList) -> Command:
        backlog = queue.backlog
        # In the order in which a launch that is being recorded takes them.
        with state.serial.lock if state.serial else self.lock, self.lock:
            if not self.steps:
                return queue.marker(after)
            for ownership in self.ownerships:
                ownership.check(queue)
            if after and backlog.in_order:
                queue.marker(after)
                after = ()
            if self.batches is None or backlog.blocker or not state.is_fast:
                return self.replay_one_by_one(queue, after)
            try:
                backlog.enqueuing.append(None)
                if backlog.blocker:  # another thread has just put a command behind one
                    return self.replay_one_by_one(queue, after)
                for batch in self.batches:
                    if isinstance(batch, LaunchBatch):
                        batch.enqueue()
                    else:
                        batch(queue, ())
                last = self.steps[-1](queue, ())
            except BaseException:
                queue.hold_behind_a_marker(self.holds.copy(), queue.reference)
                raise
            finally:
                backlog.enqueuing.pop()
            if self.holds:
                return queue.watch(queue.submit(cl.clEnqueueMarkerWithWaitList, (), (), self.holds))
            return last

    def replay_one_by_one(self, queue: Submitter, after: WaitList) -> Command:
        """With an event each: on some drivers, nothing else shows that a kernel cannot run."""
        in_order = queue.backlog.in_order
        for step in self.steps:
            command = step(queue, after)
            after = () if in_order else [command]
        if in_order and self.batches is None:
            self.batches = [*batched(queue, self.steps[:-1])]
        return command


def batched(queue: Submitter, steps: list[Step]) -> Iterator[LaunchBatch | Step]:
    for are_launches, run in groupby(steps, lambda step: isinstance(step, RecordedLaunch)):
        listed: list[Any] = list(run)
        yield from [LaunchBatch(queue, listed)] if are_launches else listed
