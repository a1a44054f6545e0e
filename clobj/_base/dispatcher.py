"""The dispatcher: the one thread that notices finished work while nobody is waiting for it.

It polls. Drivers' own callbacks are skipped after some failures, and crash some exits.
"""

import sys
import threading
import time
from _queue import Empty, SimpleQueue  # `queue` is slow to import
from _thread import interrupt_main
from collections.abc import Callable
from contextlib import suppress

from .waiting import sleep_after

Task = Callable[[], bool]  # called until it returns True

_inbox: SimpleQueue[Task] = SimpleQueue()
_starting = threading.Lock()
_thread: threading.Thread | None = None
_has_tasks = False


def start() -> None:
    """Start the thread ahead of need, since a finalizer may not."""
    global _thread
    with _starting:
        if _thread is None:
            _thread = threading.Thread(target=_serve, name="clobj-dispatcher", daemon=True)
            _thread.start()


def watch(task: Task) -> None:
    """Safe in a finalizer."""
    _inbox.put(task)


def run_once(function: Callable[[], object]) -> None:
    def task() -> bool:
        function()
        return True

    watch(task)


def interrupt_again() -> None:
    """For a finalizer that has caught Ctrl-C, which Python would print and forget.

    Not at once, or it would land in the next finalizer.
    """
    run_once(interrupt_main)


def settle(timeout: float) -> None:
    """Wait until every task has been tried once more."""
    if _thread is not None:
        tried = threading.Event()
        run_once(tried.set)
        tried.wait(timeout)


def is_idle() -> bool:
    return _inbox.empty() and not _has_tasks


def _is_finished(task: Task) -> bool:
    try:
        return task()
    except BaseException as error:  # a user's callback must not end the thread, even by SystemExit
        details = (type(error), error, error.__traceback__, threading.current_thread())
        with suppress(Exception):
            threading.excepthook(threading.ExceptHookArgs(details))
        return True


def _serve() -> None:
    global _has_tasks
    tasks: list[Task] = []
    sleep = last_news = 0.0
    while not sys.is_finalizing():
        _has_tasks = bool(tasks)
        with suppress(Empty):
            tasks.append(_inbox.get(timeout=sleep if tasks else None))
            _has_tasks, last_news = True, time.perf_counter()
            for _ in range(_inbox.qsize()):
                tasks.append(_inbox.get_nowait())
        began = time.perf_counter()
        tasks = [task for task in tasks if not _is_finished(task)]
        now = time.perf_counter()
        # However many tasks there are, most of the time goes to other threads.
        sleep = max(sleep_after(now - last_news), min(4 * (now - began), 0.1))
