"""Slows down a program that lets go of memory faster than the device finishes with it."""

from collections.abc import Callable

from .._base.waiting import wait_until
from .backlog import Backlog

# A kernel may be waiting for this very thread, through shared memory, so no wait is for ever.
PATIENCE_S = 10.0
# A queue that has been given nothing more keeps no more memory, so a few such are not waited for.
MOST_EXCUSED = 4

Ends = list[tuple[Backlog, int]]


class Throttle:
    """Every `limit` bytes it notes what is pending, and waits for what was pending the time before.

    So pending commands keep at most about twice the limit, and the device never runs dry.
    It takes no lock: threads that count at the same moment only move a wait a little.
    """

    def __init__(self, current_ends: Callable[[], Ends], limit: int) -> None:
        """`current_ends` gives those of the queues whose commands may keep the memory."""
        self.current_ends, self.limit = current_ends, limit
        self.nbytes = 0  # since the last time
        self.ends: Ends = []
        self.patience_s = PATIENCE_S

    def add(self, nbytes: int) -> None:
        """Count memory that may stay taken until the commands so far are done."""
        self.nbytes += nbytes
        if self.nbytes > self.limit:
            earlier, self.ends, self.nbytes = self.ends, self.current_ends(), 0
            unchanged = [*({*earlier} & {*self.ends})]
            awaited = {*earlier}.difference(unchanged[:MOST_EXCUSED])
            has_caught_up = wait_until(
                lambda: all(backlog.has_run_up_to(end) for backlog, end in awaited), self.patience_s
            )
            # Doubled, so that even behind very slow kernels memory grows ever more slowly.
            self.patience_s = PATIENCE_S if has_caught_up else 2 * self.patience_s
