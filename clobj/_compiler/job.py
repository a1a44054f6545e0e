"""A build that runs now or in the background, and whose outcome is kept."""

import sys
import threading
import warnings
from collections.abc import Callable
from types import FrameType

from .._base import dispatcher
from .._base.errors import BuildError, BuildWarning
from .._base.process import fork_error, state
from .._base.waiting import checked_timeout, wait_until
from .._devices.device import Device

LONGEST_BLOCK_S = 0.05  # on Windows, a wait for a lock is deaf to Ctrl-C


class Job:
    """A Program keeps it even after `release()`. Once it has succeeded, it holds no handle."""

    def __init__(
        self, work: Callable[[], str], logs: dict[Device, str], then: Callable[[], object] | None
    ) -> None:
        """`work` fills in `logs`, and returns the compiler's warnings."""
        self.logs = logs
        self.work: Callable[[], str] | None = work
        self.then = then
        self.ended = threading.Event()
        self.error: BaseException | None = None
        self.warnings = ""
        self.thread: threading.Thread | None = None

    def start(self, background: bool) -> None:
        if background:
            # A daemon only if its starter is one, so an exit waits for the build and its callback.
            self.thread = threading.Thread(target=self.run, name="clobj-build")
            self.thread.start()
        else:
            self.run()
            self.report()

    def run(self) -> None:
        work, self.work = self.work, None
        try:
            self.warnings = work() if work else ""
        except Exception as error:
            self.error = error
        except BaseException:
            self.error = BuildError("the build was interrupted; make a new Program")
            raise
        finally:
            self.ended.set()
        if (then := self.then) is not None:
            self.then = None
            dispatcher.run_once(then)

    def join(self, timeout: float | None = None) -> None:
        if self.thread not in (None, threading.current_thread()) and not self.ended.is_set():
            if state.forked:
                raise fork_error()
            if not wait_until(self.ended.is_set, checked_timeout(timeout), 0, self.sleep):
                raise TimeoutError(f"the program is still being built after {timeout:g} s")

    def sleep(self, elapsed: float, most: float) -> None:
        self.ended.wait(min(most, LONGEST_BLOCK_S))

    def report(self) -> None:
        """Raise its error, or give its warnings, once, where the user's code will see them."""
        if self.error is not None:
            raise self.error
        text, self.warnings = self.warnings, ""
        if text:
            warn(text)


def warn(text: str) -> None:
    warnings.warn(text, BuildWarning, stacklevel=levels_to_the_user())


def levels_to_the_user() -> int:
    level = 1
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and frame.f_globals.get("__name__", "").startswith("clobj._"):
        level, frame = level + 1, frame.f_back
    return 1 if frame is None else level
