"""CLRAW_WATCHDOG: reports a call that stays in the driver too long."""

import os
import sys
import traceback
from _thread import start_new_thread
from time import monotonic, sleep

from .calls import Call, Observer, Rank
from .output import tell, thread_name
from .show import end_of, start_of


class Watchdog(Observer):
    _rank = Rank.WATCHDOG

    def __init__(self, limit: float) -> None:
        self.limit = limit
        self.start()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self.start)

    def start(self) -> None:
        self.watched: dict[Call, float] = {}  # when each began
        start_new_thread(self.watch, ())

    def _enter(self, call: Call) -> None:
        self.watched[call] = monotonic()

    def _leave(self, call: Call) -> None:
        self.watched.pop(call, None)
        if call.notes.pop(self, False):
            tell(f"the slow call has ended: {end_of(call)}")

    def watch(self) -> None:
        while True:
            sleep(min(max(self.check(), 0.005), 3600))

    def check(self) -> float:
        """Report what is overdue, and return the time until anything else can be."""
        rest = self.limit
        for call, began in self.watched.copy().items():
            spent = monotonic() - began
            if spent < self.limit:
                rest = min(rest, self.limit - spent)
            else:
                report = self.report(call, spent)
                if self.watched.pop(call, None) is not None:  # else it has just ended
                    call.notes[self] = True
                    tell(report)
        return rest

    def report(self, call: Call, spent: float) -> str:
        frame = sys._current_frames().get(call.thread)
        while frame and str(frame.f_globals.get("__name__")).startswith(f"{__package__}."):
            frame = frame.f_back
        stack = "".join(traceback.format_stack(frame)) if frame else "  none\n"
        return (
            f"{call.command} has been in the driver for {spent:.1f} s, on the thread"
            f" {thread_name(call.thread)} of process {os.getpid()}\n  {start_of(call)}\n"
            f"Python stack (most recent call last):\n{stack.rstrip()}"
        )
