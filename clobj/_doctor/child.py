"""Runs a function in a new process, so that a driver that hangs or crashes there is a result.

The function gets a `Reporter`. It calls `step` before each thing that may go wrong, and `tell`
with what it has learnt.
"""

import faulthandler
import importlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue
from typing import IO, Any

from .._base.errors import Error
from .._base.waiting import wait_until

Changes = Mapping[str, str | None]  # to the environment; None removes a variable

STARTING = "starting Python"
START_LIMIT_S = 120.0  # a slow disk is no driver's fault
KILL_LIMIT_S = 5.0  # a process that is stuck in the kernel does not die
BOOT = """\
import sys
task, is_bare, *sys.path[:] = sys.argv[1:]
if is_bare:
    from importlib.util import find_spec, module_from_spec
    sys.modules["clobj"] = module_from_spec(find_spec("clobj"))
from clobj._doctor.child import serve
serve(task)
"""


@dataclass
class Outcome:
    facts: dict[str, Any] = field(default_factory=dict)
    step: str = STARTING  # the last that it began
    failure: str = ""  # a clause such as "crashed (SIGSEGV) while building a kernel"
    hung: bool = False
    output: str = ""  # what it printed, if that was kept


def changed(changes: Changes) -> dict[str, str]:
    return {name: value for name, value in {**os.environ, **changes}.items() if value is not None}


def run_in_child(
    function: Callable[..., None],
    *arguments: object,
    timeout: float,
    changes: Changes | None = None,
    quiet: bool = True,
    bare: bool = False,
) -> Outcome:
    """Each step has `timeout` seconds. Unless `quiet`, what the child prints goes to stderr.

    A `bare` child skips clobj's `__init__`, and so NumPy, which is most of the time to start one.
    """
    task = json.dumps([function.__module__, function.__name__, arguments, timeout])
    with tempfile.TemporaryFile() as output:
        child = subprocess.Popen(
            [sys.executable, "-c", BOOT, task, "bare" * bare, *sys.path],
            env=changed(changes or {}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=output if quiet else None,
        )
        try:
            outcome = follow(child, timeout)
        finally:
            child.kill()
            with suppress(subprocess.TimeoutExpired):
                child.wait(KILL_LIMIT_S)
        output.seek(0)
        outcome.output = output.read().decode(errors="replace").strip()
    return outcome


def forward(pipe: IO[bytes], lines: SimpleQueue[bytes]) -> None:
    with pipe:
        for line in pipe:
            lines.put(line)
    lines.put(b"")


def next_line(lines: SimpleQueue[bytes], limit: float) -> bytes:
    """Raises Empty after `limit` seconds. It polls, since on Windows `get` is deaf to Ctrl-C."""
    wait_until(lambda: not lines.empty(), limit)
    return lines.get_nowait()


def follow(child: subprocess.Popen[bytes], timeout: float) -> Outcome:
    outcome, lines = Outcome(), SimpleQueue[bytes]()
    threading.Thread(target=forward, args=(child.stdout, lines), daemon=True).start()
    limit = START_LIMIT_S
    with suppress(Empty):
        while line := next_line(lines, limit):
            with suppress(ValueError, TypeError):  # something else printed as Python started
                outcome.facts.update(json.loads(line))
                limit = timeout
        wait_until(lambda: child.poll() is not None, limit)
    code = child.poll()
    outcome.step = outcome.facts.pop("step", STARTING)
    if "error" in outcome.facts:
        outcome.step, error = outcome.facts.pop("error")
        outcome.failure = f"failed while {outcome.step}: {error}"
    elif code is None:
        outcome.failure, outcome.hung = f"hung for {limit:g} s while {outcome.step}", True
    elif code or outcome.step != "exiting":
        outcome.failure = f"{ending(code)} while {outcome.step}"
    return outcome


def ending(code: int) -> str:
    if code < 0:
        names = {number.value: number.name for number in signal.Signals}
        return f"crashed ({names.get(-code, f'signal {-code}')})"
    # Windows gives the code of the exception.
    return f"crashed (0x{code:X})" if code > 255 else f"ended the process (status {code})"


class Reporter:
    """The child's end."""

    def __init__(self, timeout: float) -> None:
        self.timeout, self.current = timeout, STARTING
        self.pipe = os.dup(1)
        os.dup2(2, 1)  # drivers print

    def tell(self, **facts: object) -> None:
        """A fact replaces an earlier one of the same name."""
        # The pipe stays open while the process exits, where drivers hang too.
        with os.fdopen(self.pipe, "w", closefd=False) as pipe:
            print("\n" + json.dumps(facts), file=pipe)

    def step(self, doing: str) -> None:
        self.current = doing
        self.tell(step=doing)
        # Ends a hung child whose parent was killed. It needs no help from the interpreter.
        faulthandler.dump_traceback_later(2 * self.timeout + KILL_LIMIT_S, exit=True)


def serve(task: str) -> None:
    module, name, arguments, timeout = json.loads(task)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if sys.platform == "win32":
        import msvcrt

        # A crash would open a dialog, and so pass for a hang.
        msvcrt.SetErrorMode(msvcrt.SEM_FAILCRITICALERRORS | msvcrt.SEM_NOGPFAULTERRORBOX)
    else:
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    function, reporter = getattr(importlib.import_module(module), name), Reporter(timeout)
    try:
        function(reporter, *arguments)
    except Exception as error:
        text = str(error) if isinstance(error, Error | OSError | ValueError) else repr(error)
        reporter.tell(error=[reporter.current, text])
    reporter.step("exiting")
