"""Enqueues the commands of semaphores and external memory, in which a driver may block."""

from __future__ import annotations

from math import inf
from typing import Any

from .._base.waiting import wait_until
from .._tracking.blocker import Blocker
from .._tracking.command import Command, WaitList
from .._tracking.user_command import deliver_statuses, ordering
from .submitter import Submitter
from .target import Enqueue, Uses
from .wait_lists import blocker_for, wait_list_for


def submit_external(
    queue: Submitter,
    enqueue: Enqueue,
    arguments: tuple[Any, ...],
    after: WaitList,
    uses: Uses = (),
    joins: bool = False,
) -> Command:
    """As `Submitter.submit`, but where the driver would wait for a user event, this does first.

    The driver's wait would be deaf to Ctrl-C, and under `ordering()` nobody could set the event.
    """
    if not queue.context.quirks.external_enqueues_wait:
        return queue.submit(enqueue, arguments, after, uses, joins=joins)
    while True:
        with ordering():
            wait_list = wait_list_for(queue.backlog, after, joins)
            blocker = blocker_for(queue.backlog, wait_list, queue.reference)
            if blocker is None or not blocker.is_unset():
                return queue.submit(enqueue, arguments, after, uses, joins=joins)
        wait_until_set(blocker)


def wait_until_set(blocker: Blocker) -> None:
    def is_set() -> bool:
        deliver_statuses()
        return not blocker.is_unset()

    wait_until(is_set, inf)
