"""Tells a function of each call that has reached the driver."""

import sys
from collections.abc import Callable

from .calls import Call, Observer, Rank


class Listener(Observer):
    _rank = Rank.LISTENER

    def __init__(self, function: Callable[[str, int, int, int, int | None], object]) -> None:
        self.function = function
        self.busy: set[int] = set()  # the threads that are in it

    def _leave(self, call: Call) -> None:
        if not call.reached_driver or call.thread in self.busy or self in call.notes:
            return
        try:
            self.busy.add(call.thread)
            call.notes[self] = True
            self.function(call.command, call.thread, call.start, call.end, call.code)
        except Exception as error:  # raising it would lose what the call has made
            sys.excepthook(type(error), error, error.__traceback__)
        finally:
            self.busy.discard(call.thread)
