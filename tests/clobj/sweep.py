"""Runs an example again and again, spoiling its first OpenCL call, then its second, and so on.

`python -m tests.clobj.sweep EXAMPLE [WAY...]` prints, as JSON, the runs of each way and what went
wrong. A run must end right or in the error that was due, and leak no handle.
"""

import contextlib
import gc
import io
import itertools
import json
import pickle
import signal
import sys
import threading
import time
import traceback
from pathlib import Path
from types import ModuleType, SimpleNamespace

import clobj
import clraw as cl
from clobj._base import dispatcher
from clobj._compiler import pickles
from clobj._devices import context, pool
from clobj._queues import default
from clobj._tracking import backlog

WAYS = {
    # The first is retried once memory has been freed; the second never is.
    "out of memory": lambda n: cl.testing.fail("*", cl.CL_OUT_OF_RESOURCES, n, times=1),
    "invalid": lambda n: cl.testing.fail("*", cl.CL_INVALID_VALUE, n, times=1),
    "Ctrl-C before": lambda n: cl.testing._raise(KeyboardInterrupt, "*", n, when="before"),
    "Ctrl-C after": lambda n: cl.testing._raise(KeyboardInterrupt, "*", n, when="after"),
}
KEPT = [pickles._programs, default._by_context, default._by_text, context._kept]
held_interrupts = []


class OneProcess(contextlib.AbstractContextManager):
    """Stands in for Dask, whose workers are out of a fault's reach.

    It runs the first task as a worker would, through pickles. The rest would repeat its calls.
    """

    def __init__(self, *_, **__):
        self.build = None

    def __exit__(self, *_):
        pass

    def submit(self, function, kernel, chunk, pure):
        if self.build is not None:
            host = chunk.numpy()
            return SimpleNamespace(numpy=lambda: host * host * host), self.build
        result = function(*pickle.loads(pickle.dumps((kernel, chunk))))
        chunk, self.build = pickle.loads(pickle.dumps(result))
        return chunk, self.build

    def gather(self, results):
        return results


def forget_all():
    """Drop what clobj keeps for the life of a process, so that each run makes it again."""
    for kept in KEPT:
        kept.clear()
    for each in list(pool.all_pools):
        each.empty()


def left_over(ledger, allowed):
    deadline = time.monotonic() + 5
    while True:
        forget_all()
        backlog.nothing_can_run()
        gc.collect()
        dispatcher.settle(5)
        if sum(ledger.live().values()) <= allowed or time.monotonic() > deadline:
            return ledger.live() if sum(ledger.live().values()) > allowed else {}
        time.sleep(0.001)


def outcome_of(code, spoiler):
    """How a run ends, and its fault."""
    names, output, fault = {"__name__": "__main__"}, io.StringIO(), None
    held_interrupts.clear()
    try:
        with spoiler as fault, contextlib.redirect_stdout(output):
            exec(code, names)
            dispatcher.settle(5)  # which passes on a Ctrl-C that a finalizer has caught
            if held_interrupts:
                raise KeyboardInterrupt
        ending = "right" if " is right" in output.getvalue() else "no result"
    except (clobj.Error, KeyboardInterrupt) as error:
        ending = "error" if isinstance(error, clobj.Error) else "interrupted"
    except SystemExit as error:  # of the example that has no clobj
        ending = "error" if str(error.code).startswith("CL_") else repr(error)
    except Exception as error:
        ending = repr(error)
    finally:
        names.clear()
    return ending, fault


def sweep(code, way, numbers):
    problems, ignored, places = [], [], []

    def note(report):
        files = [frame.filename for frame in traceback.extract_tb(report.exc_traceback)]
        if report.exc_type is KeyboardInterrupt:
            ignored.append(report.exc_type)
        else:
            places.append(f"{report.exc_value!r} in {files}")

    sys.unraisablehook = threading.excepthook = note
    for runs, n in enumerate(numbers):
        ignored.clear()
        places.clear()
        with cl.testing._count_handles() as ledger:
            ending, fault = outcome_of(code, WAYS[way](n))
            command = fault._victim
            # Nothing can make up for a release that was kept from the driver, or for a finalizer
            # that Python stopped before its first line.
            is_lost = command.startswith("clRelease") and way != "Ctrl-C after"
            leaks = left_over(ledger, allowed=is_lost + ignored.count(KeyboardInterrupt))
        if not command:
            due = {"right"}
        elif not way.startswith("Ctrl-C"):
            due = {"right", "error"}
        else:
            # Python itself drops one that lands in a finalizer, such as a weak dictionary's.
            due = {"interrupted", "right"} if KeyboardInterrupt in ignored else {"interrupted"}
        if places:
            ending = f"{ending}, but printed {places}"
        if leaks or ending not in due:
            problems.append(f"call {n}, {command}: {ending}, leaking {leaks}")
        if not command:  # so this run has shown that the library still works
            return runs, problems


def ever_further_apart():
    return itertools.accumulate(itertools.count(), lambda n, _: n + 1 + n // 5)


def main(example, *ways):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    sys.modules["distributed"] = dask = ModuleType("distributed")
    dask.Client = dask.LocalCluster = OneProcess
    if "clblast" in example:  # which takes many seconds to build its kernels in a new context
        KEPT.pop()
    source = Path(example).read_text("utf-8")
    code, numbers = compile(source, example, "exec"), itertools.count
    if "clobj.numpy" in source:  # which builds many kernels, and repeats its calls in loops
        KEPT.clear()
        numbers = ever_further_apart
    if "asyncio" in source:  # whose own code does not survive a Ctrl-C at just any instruction
        dispatcher.interrupt_main = lambda: held_interrupts.append(None)
    assert outcome_of(code, contextlib.nullcontext())[0] == "right"
    forget_all()
    gc.collect()
    gc.freeze()  # or collecting would take longer than the runs
    print(json.dumps({way: sweep(code, way, numbers()) for way in ways or WAYS}))


if __name__ == "__main__":
    main(*sys.argv[1:])
