"""Slows down a program that lets go of memory faster than the device finishes with it."""

from .._base.waiting import wait_until
from .backlog import Backlog, ends_in

# A kernel may be waiting for this very thread, through shared memory, so no wait is for ever.
PATIENCE_S = 10.0


class Throttle:
    """Every `limit` bytes it notes what is pending, and waits for what was pending the time before.

    So pending commands keep at most about twice the limit, and the device never runs dry.
    """

    def __init__(self, context_address: int, limit: int) -> None:
        self.context_address, self.limit = context_address, limit
        self.nbytes = 0  # since the last time
        self.ends: list[tuple[Backlog, int]] = []
        self.patience_s = PATIENCE_S

    def add(self, nbytes: int) -> None:
        """Count memory that may stay taken until the commands so far are done."""
        self.nbytes += nbytes
        if self.nbytes > self.limit:
            earlier, self.ends, self.nbytes = self.ends, ends_in(self.context_address), 0
            has_caught_up = wait_until(
                lambda: all(backlog.has_run_up_to(end) for backlog, end in earlier), self.patience_s
            )
            # Doubled, so that even behind very slow kernels memory grows ever more slowly.
            self.patience_s = PATIENCE_S if has_caught_up else 2 * self.patience_s
