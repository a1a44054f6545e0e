"""The timeline: what the host and the devices did, on one clock."""

from __future__ import annotations

import atexit
import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

import clraw as cl

from .._base.checks import kind_of
from .._base.permit import new_permit
from .._base.process import fork_error, state
from .._base.waiting import wait_until
from .._commands.observers import add_observer, observers, remove_observer
from .._tracking.backlog import busy_backlogs
from .._tracking.exit import grace
from .._tracking.profiling import stop_routing_all
from .._tracking.user_command import ordering

if TYPE_CHECKING:
    from .recorder import Recorder

VARIABLE = "CLOBJ_TIMELINE"

_first_use = new_permit()  # which is never given back


@contextmanager
def timeline(path: str | os.PathLike[str], *, summary: bool = True) -> Iterator[None]:
    """Record the OpenCL calls and commands of a `with` block, as a trace that Perfetto opens.

    Args:
        path: The file to write.
        summary: Whether to print a summary by kernel to standard error.

    Yields:
        Nothing. Leaving the block waits for its commands, and writes the file.

    Raises:
        OSError: The file cannot be written.
    """
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"path must be a str or a pathlib.Path, not {kind_of(path)}")
    if state.forked:
        raise fork_error()
    _begin_if_asked()
    with recording(os.fspath(path), summary, float("inf")):
        yield


@contextmanager
def recording(path: str, summary: bool, patience: float | None) -> Iterator[None]:
    from .recorder import Recorder  # late, as a plain program needs none of it

    open(path, "a").close()  # noqa: PTH123 - so that a bad path fails before the work, not after
    recorder, origin, process = Recorder(), time.perf_counter_ns(), os.getpid()
    path = os.path.abspath(path)  # noqa: PTH100
    try:
        with cl.listen(recorder.hear):
            try:
                add_observer(recorder)
                yield
            except KeyboardInterrupt:
                patience = 0
                raise
            finally:
                if os.getpid() == process:
                    stop(recorder, grace() if patience is None else patience)
    finally:
        if os.getpid() == process:
            write(recorder, path, origin, summary)


def stop(recorder: Recorder, patience: float) -> None:
    with ordering(), recorder.muting():
        try:
            if observers == [recorder]:
                stop_routing_all()
        finally:
            remove_observer(recorder)
    # On a shared queue, a command may be behind a user event without knowing of it.
    blockers = [backlog.blocker for backlog in busy_backlogs()]
    is_any_held = any(each is not None and each.is_unset() for each in blockers)
    pending = [each.command for each in recorder.enqueued if not (each.is_shared and is_any_held)]

    def all_have_ended_or_wait() -> bool:
        while pending and (pending[-1].waits_for_user_event() or pending[-1].is_done()):
            pending.pop()
        return not pending

    with recorder.muting():
        wait_until(all_have_ended_or_wait, patience)


def write(recorder: Recorder, path: str, origin: int, summary: bool) -> None:
    from .spans import summary_of, write_trace

    recorder.collect()
    with open(path, "w", encoding="utf-8") as file:  # noqa: PTH123
        write_trace(file, recorder.spans, origin)
    remarks = {
        "commands were still pending": len(recorder.enqueued),
        "commands failed or have no times; a queue whose handle is shared needs profiling=True": (
            recorder.untimed
        ),
        "calls and commands came after the trace was full": recorder.left_out,
    }
    if summary:
        lines = [f"clobj: the timeline is in {path}", *summary_of(recorder.spans)]
        lines += [f"{count} {remark}" for remark, count in remarks.items() if count]
        print("\n".join(lines), file=sys.stderr)


def _begin_if_asked() -> None:
    """Follow `$CLOBJ_TIMELINE`, from clobj's first use until the process ends."""
    try:
        del _first_use[0]
    except IndexError:
        return
    state.on_start, value = bool, os.environ.get(VARIABLE, "")
    if value in ("", "0"):
        return
    stack = ExitStack()

    def end() -> None:
        try:
            stack.close()
        except OSError as error:
            print(f"clobj: {VARIABLE}: cannot write {value}: {error.strerror}", file=sys.stderr)

    try:
        if value.strip().lower() in ("", "1", "true", "false", "yes", "no", "on", "off"):
            raise OSError(0, "it is not a switch")
        stack.enter_context(recording(value.replace("{pid}", str(os.getpid())), True, None))
    except OSError as error:
        cure = "name a file that can be written, such as timeline.json"
        print(f"clobj: ignoring {VARIABLE}={value!r}: {error.strerror}; {cure}", file=sys.stderr)
    else:
        atexit.register(end)


state.on_start = _begin_if_asked
