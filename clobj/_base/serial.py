"""Takes turns with a driver that cannot be called from two threads."""

import threading
from _queue import SimpleQueue  # `queue` is slow to import
from collections import deque
from collections.abc import Callable
from typing import Any


class SerialDriver:
    """Oclgrind (21.10) has no threads of its own, and no locks.

    It runs commands only inside a flush or a wait, where it spins if a user event is unset. So one
    thread of ours does that waiting, which keeps the caller open to Ctrl-C, and every call that
    changes something takes turns with it.
    """

    def __init__(self) -> None:
        self.lock = threading.RLock()
        # Jobs are taken only under the lock, so that its holder can find all that are not done.
        self.jobs: deque[tuple[Callable[..., object], tuple[Any, ...], object]] = deque()
        self.wakeups: SimpleQueue[None] = SimpleQueue()
        threading.Thread(target=self.serve, name="clobj-oclgrind", daemon=True).start()

    def later(self, function: Callable[..., object], *arguments: Any, keep: object) -> None:
        self.jobs.append((function, arguments, keep))
        self.wakeups.put(None)

    def soon(self, function: Callable[[Any], object], argument: Any, keep: object) -> None:
        """Call now if that needs no waiting."""
        if not self.lock.acquire(blocking=False):
            self.later(function, argument, keep=keep)
            return
        try:
            function(argument)
        finally:
            self.lock.release()

    def serve(self) -> None:
        while True:
            self.wakeups.get()
            while self.jobs:  # since Ctrl-C can come between a job and its wakeup
                self.take_a_turn()

    def take_a_turn(self) -> None:
        with self.lock:
            self.run_a_job()

    def run_jobs_if_in_turn(self) -> None:
        """A thread that waits during its own turn shuts ours out, and so must do the jobs."""
        while self.jobs and self.lock._is_owned():  # type: ignore[attr-defined]
            self.run_a_job()

    def run_a_job(self) -> None:
        if self.jobs:
            function, arguments, _keep = self.jobs.popleft()
            function(*arguments)
