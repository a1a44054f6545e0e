"""Gives events back one by one, as their commands end."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Iterable, Iterator

from .._base.checks import instances
from .._base.process import fork_error, state
from .._base.waiting import checked_timeout, sleep_after, wait_until
from .._base.wrapper import unwrap
from .command import Command
from .event import Event, backlog_of
from .user_command import deliver_statuses
from .waits import raise_failure, report


def as_completed(events: Event | Iterable[Event], timeout: float | None = None) -> Iterator[Event]:
    """Iterate over events in the order in which they end. Ctrl-C ends a wait.

    Args:
        events: An Event, or several. They may be of different queues and contexts.
        timeout: The most seconds, from this call, to wait for all of them. By default there is no
            limit.

    Returns:
        An iterator that gives each event once, when what its command wrote is visible. Its `len`
            is the number still to come, so that tqdm knows the total.

    Raises:
        CLError: From the iterator, in the place of an event whose command failed, or for an earlier
            failure on its queue. The iterator can then go on with the rest.
        TimeoutError: From the iterator, when the time has run out. The commands go on.
    """
    return Completions(instances("events", events, Event), checked_timeout(timeout))


class Completions(Iterator[Event]):
    def __init__(self, events: Iterable[Event], timeout: float) -> None:
        self._timeout, self._deadline = timeout, time.perf_counter() + timeout
        self._pending = {unwrap(event): event for event in events}
        self._ended: deque[tuple[Command, Event]] = deque()
        self._polling_s = 0.0  # what the last round took
        for command in self._pending:
            command.flush()

    def __len__(self) -> int:
        return len(self._pending) + len(self._ended)

    def __next__(self) -> Event:
        if state.forked:
            raise fork_error()
        if not self._ended:
            self._wait_for_one()
        command, event = self._ended[0]
        command.synchronise()
        if command.outcome:
            self._ended.popleft()
            raise command.error()
        raise_failure(command, backlog_of(event))
        self._ended.popleft()
        return event

    def _wait_for_one(self) -> None:
        if not self._pending:
            raise StopIteration
        left = max(self._deadline - time.perf_counter(), 0)
        if not wait_until(self._poll, left, sleep=self._sleep):
            raise TimeoutError(report([*self._pending], self._timeout))

    def _poll(self) -> bool:
        start = time.perf_counter()
        deliver_statuses()
        for command in [each for each in self._pending if each.is_done()]:
            self._ended.append((command, self._pending.pop(command)))
        self._polling_s = time.perf_counter() - start
        return bool(self._ended)

    def _sleep(self, elapsed: float, most: float) -> None:
        """However many events there are, most of the time is left to the device's own threads."""
        time.sleep(min(max(sleep_after(elapsed), 4 * self._polling_s), most))
