"""Graphs: commands that are checked and recorded once, and replayed with one call."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Callable, Iterator
from itertools import groupby
from typing import Any, NoReturn, Self

import clraw as cl

from .._base.checks import instance, instances
from .._base.errors import ReleasedError
from .._base.host import HostArray
from .._base.process import state
from .._base.resource import Reference
from .._commands.geometry import Geometry
from .._commands.target import Uses
from .._devices.context import Context
from .._devices.device import Device
from .._queues.device_commands import DeviceCommands
from .._queues.queue import Queue
from .._tracking.event import Event, WaitFor
from .binding import Binding
from .recording import Launches, RecordedLaunch

Step = Callable[[Queue, WaitFor], Event]


def batched(queue: Queue, steps: list[Step]) -> Iterator[Launches | Step]:
    for are_launches, run in groupby(steps, lambda step: isinstance(step, RecordedLaunch)):
        listed: list[Any] = list(run)
        yield from [Launches(queue, listed)] if are_launches else listed


class Recorded(Event):
    """What a Graph gives for a command: good only for `wait_for`, in that same Graph."""

    __slots__ = ("_recording",)

    def __init__(self, graph: Graph) -> None:
        self._recording, self._context = graph._recording, graph._context
        self._reference, self._address = self._recording, id(self)  # type: ignore[assignment]

    def _command(self) -> NoReturn:
        raise ValueError(
            "this Event is of a command that a Graph has recorded, not run; use the Event that"
            " graph.replay() returns"
        )

    _live = _command

    def __repr__(self) -> str:
        return "<clobj.Event of a recorded command>"


class Graph(DeviceCommands):
    """Stands in for `queue` in launches, copies and fills, and records them for `replay`.

    It keeps the kernels and the memory that they use, and their numbers as those were.
    """

    def __init__(self, queue: Queue) -> None:
        instance("queue", queue, Queue)._live()
        self._queue, self._context = queue, queue._context
        self._device, self._place = queue._device, queue._place
        self._recording, self._lock = object(), threading.RLock()
        # The collector clears this before it finalizes anything that is in a cycle with the graph.
        self._pulse = weakref.ref(self, id)
        self._steps: list[Step] | None = []
        self._holds: list[object] = []
        self._batches: list[Launches | Step] | None = None  # once each step has run with an event

    @property
    def queue(self) -> Queue:
        """The queue that it replays on."""
        return self._queue

    @property
    def context(self) -> Context:
        """The context that it belongs to."""
        return self._context

    @property
    def device(self) -> Device:
        """The device that runs its commands."""
        return self._device

    @property
    def released(self) -> bool:
        """Whether `release()` has been called."""
        return self._steps is None

    def replay(self, wait_for: WaitFor = None) -> Event:
        """Enqueue the commands, each after the one before, and return the event of their end."""
        queue = self._queue
        # In the order in which a launch that is being recorded takes them.
        with state.serial.lock if state.serial else self._lock, self._lock:
            steps, reference, backlog = self._live_steps(), queue._live(), queue._backlog
            if not steps:
                return queue.marker(wait_for=wait_for)
            if wait_for is not None and backlog.in_order:
                queue.marker(wait_for=wait_for)
                wait_for = None
            if self._batches is None or backlog.gates or not state.is_plain:
                return self._replay_one_by_one(steps, wait_for)
            try:
                backlog.entering += 1  # no other thread has run since `gates` was read
                for batch in self._batches:
                    if isinstance(batch, Launches):
                        batch.enqueue()
                    else:
                        batch(queue, None)
                event = steps[-1](queue, None)
            except BaseException:
                queue._cover(reference, self._holds.copy())
                raise
            finally:
                backlog.entering -= 1
            if self._holds:
                marker = queue._submit(cl.clEnqueueMarkerWithWaitList, (), None, self._holds)
                return queue._conclude(marker)
            return event

    def _replay_one_by_one(self, steps: list[Step], wait_for: WaitFor) -> Event:
        """With an event each: on some drivers, nothing else shows that a kernel cannot run."""
        queue, in_order = self._queue, self._queue._backlog.in_order
        for step in steps:
            event = step(queue, wait_for)
            wait_for = None if in_order else event
        if in_order and self._batches is None:
            self._batches = [*batched(queue, steps[:-1])]
        return event

    def marker(self, *, wait_for: WaitFor = None) -> Event:
        """Record nothing, since its commands run in order anyway."""
        return self._record(None, wait_for)

    barrier = marker

    def release(self) -> None:
        """Let go of what it has recorded. Replays that are pending are not harmed."""
        with self._lock:
            self._steps, self._batches, self._holds = None, None, []

    def __enter__(self) -> Self:
        self._live_steps()
        return self

    def __exit__(self, *exception: object) -> None:
        self.release()

    def __repr__(self) -> str:
        held = "released" if self._steps is None else f"of {len(self._steps)} commands"
        return f"<clobj.Graph {held}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Graph cannot be pickled or copied; record it again")

    def _live_steps(self) -> list[Step]:
        if (steps := self._steps) is None or self._pulse() is None:
            raise ReleasedError("this Graph has been released")
        return steps

    def _live(self) -> Reference:
        self._live_steps()
        return self._queue._live()

    def _running_queue(self) -> Queue:
        return self._queue

    def _record(self, step: Step | None, wait_for: WaitFor, holds: Uses = ()) -> Event:
        for event in () if wait_for is None else instances("wait_for", wait_for, Event):
            if getattr(event, "_recording", None) is not self._recording:
                raise ValueError(
                    "in a Graph, wait_for takes only the events of its own commands; give the"
                    " others to replay()"
                )
        self._live()
        if step is not None:
            with self._lock:
                self._live_steps().append(step)
                self._holds += holds
                self._batches = None
        return Recorded(self)

    def _submit(
        self,
        enqueue: Callable[..., int],
        arguments: tuple[Any, ...],
        wait_for: WaitFor,
        uses: Uses = (),
    ) -> Event:
        def step(queue: Queue, after: WaitFor) -> Event:
            return queue._conclude(queue._submit(enqueue, arguments, after, uses))

        return self._record(step, wait_for)

    def _submit_transfer(
        self,
        enqueue: Callable[..., int],
        arguments: tuple[Any, ...],
        wait_for: WaitFor,
        host: HostArray,
        memory: Reference,
    ) -> Event:
        def step(queue: Queue, after: WaitFor) -> Event:
            return queue._conclude(queue._submit_transfer(enqueue, arguments, after, host, memory))

        return self._record(step, wait_for)

    def _launch(
        self, binding: Binding, geometry: Geometry, wait_for: WaitFor, keep: Uses, holds: Uses
    ) -> Event:
        return self._record(RecordedLaunch(binding, geometry, keep, holds), wait_for, holds)

    def _conclude(self, event: Event, blocking: bool = False) -> Event:
        return event
