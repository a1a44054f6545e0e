"""Lets another thread in at each instruction of a call in turn, as only free-threaded Python would.

So a race shows on every run, and on every Python.
"""

import itertools
import sys
import threading
from concurrent.futures import ThreadPoolExecutor, wait

# The other thread is taken to be waiting for a lock after this long. If it is only slow, one
# interleaving goes untried, and nothing fails.
PATIENCE_S = 0.01


def interleave(scene, *functions):
    """Play `scene` once for each instruction that its first call runs in `functions`.

    It is a generator. It sets things up, and yields that call and the other thread's. It may yield
    a third, which checks what must hold at each instruction once the second has returned. It is
    sent the two results, and checks the end.
    """
    codes = {getattr(each, "__wrapped__", each).__code__ for each in functions}
    with ThreadPoolExecutor(1) as other_thread:
        for place in itertools.count():
            if not play(scene(), codes, place, other_thread):
                assert place, "the first call reached none of the functions"
                return


def play(steps, codes, place, other_thread):
    """Return whether the first call has an instruction at `place`."""
    first, second, *checks = next(steps)
    instructions, other = itertools.count(), None

    def trace(frame, event, _):
        nonlocal other
        if frame.f_code not in codes:
            return None
        frame.f_trace, frame.f_trace_opcodes = trace, True
        if event == "opcode":
            if next(instructions) == place:
                wait([other := other_thread.submit(second)], PATIENCE_S)
            for check in checks if other and other.done() else ():
                check()
        return trace

    sys._getframe().f_trace_opcodes = True  # which Python 3.12 wants to see before `settrace`
    before = sys.gettrace()
    sys.settrace(trace)
    try:
        result = first()
    finally:
        sys.settrace(before)
    results = result, (other or other_thread.submit(second)).result()
    other_thread.submit(lambda: None).result()  # to free what it made and this one has dropped
    try:
        steps.send(results)
    except StopIteration:
        return other is not None
    raise AssertionError("a scene yields once")


def at_once(*works):
    """Run each on a thread of its own, starting together. Return the results, or raise."""
    start = threading.Barrier(len(works))

    def run(work):
        start.wait()
        return work()

    with ThreadPoolExecutor(len(works)) as threads:
        return [*threads.map(run, works)]
