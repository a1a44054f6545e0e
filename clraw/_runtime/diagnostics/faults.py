"""Failures and exceptions at a chosen call."""

import difflib
import operator
from _thread import RLock, get_ident
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Any

from ...generated.signatures import SIGNATURES
from ..errors import wrong_type
from .calls import Call, Observer, Rank


def commands_named(patterns: str | Iterable[str]) -> set[str]:
    if isinstance(patterns, str | bytes) or not isinstance(patterns, Iterable):
        patterns = [patterns]
    found: set[str] = set()
    for pattern in patterns:
        if not isinstance(pattern, str):
            raise wrong_type("fail", "command", 'a name, such as "clFinish"', pattern)
        matches = {command for command in SIGNATURES if fnmatchcase(command, pattern)}
        if not matches:
            close = difflib.get_close_matches(pattern, SIGNATURES, 1)
            cure = f"; did you mean {close[0]}?" if close else ""
            raise ValueError(f"fail: {pattern!r} names no OpenCL command{cure}")
        found |= matches
    if not found:
        raise ValueError("fail: command is empty; give at least one name")
    return found


def integer(name: str, value: Any) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise wrong_type("fail", name, "an integer", value) from None


def count(name: str, value: object) -> int:
    if (result := integer(name, value)) < 0:
        raise ValueError(f"fail: {name} is {result}, but it counts calls, so must be 0 or more")
    return result


class Fault(Observer):
    """Counts the calls that have `matched` so far, and those of them that it has `failed`."""

    def __init__(self, commands: set[str], after: int, times: int | None) -> None:
        self._commands, self._after = commands, count("after", after)
        self._times = None if times is None else count("times", times)
        self._lock = RLock()
        self.matched = self.failed = 0
        self._victim = ""  # the last command that it failed

    def __repr__(self) -> str:
        return f"<fault: {self.matched} calls matched, {self.failed} failed>"

    def _claims(self, call: Call) -> bool:
        """Count a call, and say whether it is one to fail."""
        if call.is_own or call.command not in self._commands:
            return False
        with self._lock:
            if self not in call.notes:
                is_due = self.matched >= self._after and self.failed != self._times
                call.notes[self] = is_due = is_due and not call.outcome
                self.matched += 1
                self.failed += is_due
                self._victim = call.command if is_due else self._victim
        return bool(call.notes[self])


class Failure(Fault):
    _rank = Rank.FAILURE

    def __init__(
        self, command: str | Iterable[str], code: int, after: int, times: int | None
    ) -> None:
        named = commands_named(command)
        able = {name for name in named if SIGNATURES[name].result != "void"}
        if not able:
            raise ValueError(f"fail: {min(named)} returns nothing, so it has no way to fail")
        self._code = integer("code", code)
        if not -(2**31) <= self._code < 0:
            raise ValueError(
                f"fail: code is {self._code}, but an error code is a negative cl_int,"
                " such as CL_OUT_OF_RESOURCES"
            )
        super().__init__(able, after, times)

    def _enter(self, call: Call) -> None:
        if self._claims(call):
            call.inject(self._code)


class Interruption(Fault):
    _rank = Rank.INTERRUPTION

    def __init__(
        self,
        error: BaseException | type[BaseException],
        command: str | Iterable[str],
        after: int,
        when: str,
    ) -> None:
        if when not in ("before", "after"):
            raise ValueError(f'when is {when!r}, not "before" or "after"')
        super().__init__(commands_named(command), after, 1)
        self._errors, self._when, self._thread = [error], when, get_ident()

    def _enter(self, call: Call) -> None:
        if call.thread != self._thread:  # as with a signal, which only one thread gets
            return
        if self._claims(call) and self._when == "before" and self._errors:
            raise self._errors.pop()

    def _leave(self, call: Call) -> None:
        if call.notes.get(self) and self._errors:
            raise self._errors.pop()
