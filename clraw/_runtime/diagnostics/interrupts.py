"""Carries an exception out of a C callback, which cannot raise one."""

import ctypes
import operator
import signal
import sys
import threading
from _thread import get_ident, interrupt_main
from collections.abc import Iterator
from functools import partial


def raised_later(error: BaseException) -> Iterator[object]:
    """An iterator which, when it is used up, makes the next Python code on this thread raise.

    Using it runs no Python code itself, so the callback can do that as its last step.
    """
    if sys._getframe(1).f_back is None:  # a driver's thread, with no Python to go back to
        sys.excepthook(type(error), error, error.__traceback__)
        return iter(())
    on_main = get_ident() == threading.main_thread().ident
    if type(error) is KeyboardInterrupt and on_main and callable(signal.getsignal(signal.SIGINT)):
        # As a signal, so that a loop in C that checks for one sees it too.
        return map(operator.call, [interrupt_main])

    # The function below takes only a class.
    carrier = type(type(error).__name__, (type(error),), {"__new__": lambda *_: error})
    raise_in = ctypes.pythonapi.PyThreadState_SetAsyncExc
    posting = partial(raise_in, ctypes.c_ulong(get_ident()), ctypes.py_object(carrier))
    return map(operator.call, [posting])
