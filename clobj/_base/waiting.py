"""Waits that Ctrl-C and a timeout can end, which OpenCL's own cannot."""

import os
import time
from collections.abc import Callable
from numbers import Real

from .checks import kind_of
from .process import state

# The shortest sleep takes 60 µs or more. But a CPU device needs the core that spins.
SPIN_S, SPIN_FOR_A_GPU_S = 200e-6, 500e-6
LONGEST_SLEEP_S = 5e-3

# Without a yield, spinning starves a CPU driver's own threads.
_yield: Callable[[], object] = getattr(os, "sched_yield", lambda: time.sleep(0))


def checked_timeout(timeout: object) -> float:
    if timeout is None:
        return float("inf")
    if not isinstance(timeout, Real):
        raise TypeError(f"timeout must be a number of seconds or None, not {kind_of(timeout)}")
    if not float(timeout) >= 0:
        raise ValueError(f"timeout must not be negative, but is {timeout}")
    return float(timeout)


def sleep_after(elapsed: float) -> float:
    """How long to sleep, so that the delay stays a small part of the time already waited."""
    return min(elapsed / 16, LONGEST_SLEEP_S)


def sleep_a_while(elapsed: float, most: float) -> None:
    time.sleep(min(sleep_after(elapsed), most))


def wait_until(
    is_done: Callable[[], bool],
    timeout: float,
    spin_s: float = SPIN_S,
    sleep: Callable[[float, float], None] = sleep_a_while,
) -> bool:
    """Poll until `is_done`, and return True; or until `timeout` seconds pass, and return False."""
    start = time.perf_counter()
    while not is_done():
        elapsed = time.perf_counter() - start
        if elapsed >= timeout:
            return False
        if elapsed < spin_s:
            _yield()
        else:
            if state.serial:
                state.serial.run_jobs_if_in_turn()
            sleep(elapsed, timeout - elapsed)
    return True
