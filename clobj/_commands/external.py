"""Enqueues the commands of semaphores and external memory, in which a driver may block.

Such a driver waits for unset user events, and is deaf to Ctrl-C meanwhile. So clobj waits first.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from math import inf

from .._base.waiting import wait_until
from .._tracking import blocker
from .._tracking.command import WaitList
from .._tracking.user_command import TAIL, deliver_statuses, ordering
from .._tracking.waits import wait_for_commands
from .submitter import Submitter


def would_block(queue: Submitter, after: WaitList) -> bool:
    """Whether the driver would wait in such a command for a user event that clobj knows of."""
    if not queue.context.quirks.external_enqueues_wait:
        return False
    deliver_statuses()
    # The driver may run an out-of-order queue in order, so any earlier command counts.
    earlier = queue.backlog.commands[-TAIL:] if queue.backlog.in_order else queue.backlog.snapshot()
    return any(
        (held := each.blocker_of_followers()) is not None and held.is_unset() and each.is_pending()
        for each in (*after, *earlier)
    )


@contextmanager
def unblocked(queue: Submitter, after: WaitList) -> Iterator[None]:
    """Around the enqueue of one such command, and outside any lock that this takes."""
    if not queue.context.quirks.external_enqueues_wait:
        yield
        return
    if queue.backlog.is_shared and blocker.shared:
        # Other code may have put a command behind one of our user events, unknown to the backlog.
        wait_for_commands([queue.marker(())], None)
    while True:
        wait_until(lambda: not would_block(queue, after), inf)
        with ordering():  # so that no other thread holds the queue up meanwhile
            if not would_block(queue, after):
                yield
                return
