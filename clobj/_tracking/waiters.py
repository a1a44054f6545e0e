"""Threads that block in clWaitForEvents, so that a long wait need not poll, nor be deaf to Ctrl-C.

A driver wakes such a thread at once, and some notice a device that hangs only inside that call.
"""

import sys
import threading
import time
from _queue import SimpleQueue  # `queue` is slow to import
from _thread import LockType

from .._base.permit import new_permit
from .._base.waiting import LONGEST_SLEEP_S
from .command import Command

# A wait that times out leaves its thread blocked. Beyond this many, waits poll instead.
MOST_THREADS = 8

threads: list[threading.Thread] = []
_jobs: SimpleQueue[Command] = SimpleQueue()
_locks: dict[Command, LockType] = {}  # each is held until its command's thread has returned
_permit = new_permit()  # to add a job, so that each has a thread


def sleep_until_done(command: Command, seconds: float) -> bool:
    """Sleep for at most `seconds`. Return False, at once, if no thread is to be had."""
    if (lock := _locks.get(command)) is None:
        try:
            del _permit[0]
        except IndexError:
            return False
        try:
            lock = hand_over(command)
        finally:
            _permit.append(None)
    if lock is not None and lock.acquire(timeout=seconds):
        lock.release()  # for any other thread that waits for it
    return lock is not None


def hand_over(command: Command) -> LockType | None:
    if len(_locks) >= MOST_THREADS or sys.is_finalizing():
        return None
    if len(threads) <= len(_locks):
        thread = threading.Thread(target=serve, name="clobj-waiter", daemon=True)
        try:
            thread.start()
        except RuntimeError:  # no more threads, as during exit
            return None
        threads.append(thread)
    own = threading.Lock()
    own.acquire()
    if (lock := _locks.setdefault(command, own)) is own:
        _jobs.put(command)
    return lock


def serve() -> None:
    while True:
        block_on(_jobs.get()).release()


def block_on(command: Command) -> LockType:
    if command.wait_in_driver() and command.is_pending():
        time.sleep(LONGEST_SLEEP_S)  # the call itself failed, and is about to be made again
    return _locks.pop(command)
