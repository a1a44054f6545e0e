"""Takes turns with a driver that cannot be called from two threads."""

import threading
from _queue import SimpleQueue  # `queue` is slow to import
from collections.abc import Callable
from typing import Any

from ._process import state


class SerialDriver:
    """Oclgrind (21.10) has no threads of its own, and no locks.

    It runs commands only inside a flush or a wait, where it spins if a user event is unset. So one
    thread of ours does that waiting, which keeps the caller open to Ctrl-C, and every call that
    changes something takes turns with it.
    """

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.inbox: SimpleQueue[tuple[Callable[..., object], tuple[Any, ...], object]] = (
            SimpleQueue()
        )
        threading.Thread(target=self.serve, name="clobj-oclgrind", daemon=True).start()

    def later(self, function: Callable[..., object], *arguments: Any, keep: object) -> None:
        self.inbox.put((function, arguments, keep))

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
            function, arguments, keep = self.inbox.get()
            with self.lock:
                function(*arguments)
                del function, arguments, keep


_choosing = threading.Lock()


def the_runner() -> SerialDriver:
    with _choosing:
        state.serial, state.is_plain = state.serial or SerialDriver(), False
    return state.serial
