"""Makes OpenCL calls fail on purpose, to test the code that handles their errors."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from ._runtime.diagnostics.faults import Fault
    from ._runtime.diagnostics.leaks import Ledger

__all__ = ["fail"]


def fail(
    command: str | Iterable[str], code: int, after: int = 0, *, times: int | None = None
) -> AbstractContextManager[Fault]:
    """Within the block, `command` gives `code` in place of calling the driver, on every thread.

    `command` is a name, a pattern such as "clEnqueue*" or "*", or several of them. The first
    `after` calls that match pass; then `times` calls fail, or all of them. A command that returns a
    handle or a pointer returns None, and gives `code` through its `errcode_ret` if it has one.

    The block's value counts the calls, in `matched` and `failed`. Where blocks nest, each counts
    every call, and the innermost that is due decides.
    """
    from ._runtime.diagnostics import calls, faults

    return calls.observing(faults.Failure(command, code, after, times))


def _raise(
    error: BaseException | type[BaseException],
    command: str | Iterable[str] = "*",
    after: int = 0,
    *,
    when: Literal["before", "after"] = "before",
) -> AbstractContextManager[Fault]:
    """Raise `error` once, as a signal would, around this thread's call that follows `after`.

    Compiled code cannot be stopped, so its call is made, and the error is raised when Python runs.
    """
    from ._runtime.diagnostics import calls, faults

    return calls.observing(faults.Interruption(error, command, after, when))


def _count_handles() -> AbstractContextManager[Ledger]:
    """Count what is created, retained and released in the block, by clobj too: see `live()`."""
    from ._runtime.diagnostics import calls, leaks

    return calls.observing(leaks.Ledger())
