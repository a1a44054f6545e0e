"""Graphs: commands that are checked and recorded once, and replayed with one call."""

from __future__ import annotations

from typing import NoReturn, Self

from .._base.checks import instance
from .._base.errors import ReleasedError
from .._base.wrapper import named_in
from .._devices.context import Context
from .._devices.device import Device
from .._queues.device_commands import DeviceCommands
from .._queues.queue import Queue
from .._tracking.event import Event, WaitFor
from .recording import Recording


@named_in("clobj")
class Graph(DeviceCommands):
    """Stands in for a queue in launches, copies and fills, and records them for `replay`.

    It keeps the kernels and the memory that they use, and their numbers as those were. The Event
    of a recorded command is good only for `wait_for` in the same Graph.

    Args:
        queue: The queue that it replays on.
    """

    def __init__(self, queue: Queue) -> None:
        self._queue = instance("queue", queue, Queue)
        self._inner = Recording(queue)

    def _unwrap(self) -> Recording:
        recording: Recording | None = self._inner
        if recording is None or recording.is_reachable() is None:
            raise ReleasedError("this Graph has been released")
        return recording

    @property
    def queue(self) -> Queue:
        """The queue that it replays on."""
        return self._queue

    @property
    def context(self) -> Context:
        """The context that it belongs to."""
        return self._queue.context

    @property
    def device(self) -> Device:
        """The device that runs its commands."""
        return self._queue.device

    @property
    def released(self) -> bool:
        """Whether `release()` has been called."""
        return self._inner is None

    def replay(self, wait_for: WaitFor = None) -> Event:
        """Enqueue the recorded commands, each after the one before.

        Args:
            wait_for: An Event, or several, that must be done first.

        Returns:
            The event of their end.

        Raises:
            ReleasedError: The graph or its queue has been released.
        """
        recording = self._unwrap()
        queue = recording.submitter()
        return queue.event_of(recording.replay(queue, queue.commands_of(wait_for)))

    def marker(self, *, wait_for: WaitFor = None) -> Event:
        """Record nothing, since its commands run in order anyway.

        Args:
            wait_for: An Event of this graph, or several.

        Returns:
            An Event of this graph.

        Raises:
            ValueError: An event is not of this graph.
        """
        recording = self._unwrap()
        return recording.event_of(recording.marker(recording.commands_of(wait_for)))

    barrier = marker

    def release(self) -> None:
        """Let go of what it has recorded. Replays that are pending are not harmed."""
        self._inner = None

    def __enter__(self) -> Self:
        self._unwrap()
        return self

    def __exit__(self, *exception: object) -> None:
        self.release()

    def __repr__(self) -> str:
        recording = self._inner
        held = "released" if recording is None else f"of {len(recording.steps)} commands"
        return f"<clobj.Graph {held}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Graph cannot be pickled or copied; record it again")
