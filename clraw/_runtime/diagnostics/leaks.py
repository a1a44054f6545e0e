"""Counts the references that the program holds, and for CLRAW_LEAKS reports those that are left."""

from __future__ import annotations

import linecache
import sys
from collections import deque
from collections.abc import Iterator
from os import getpid
from sys import _getframe
from types import FrameType
from typing import NamedTuple

from ...generated.signatures import COUNTED
from .calls import Call, Observer, Rank
from .output import tell
from .peek import items, number
from .show import filled, length_of

OWN_PACKAGE = __name__.partition(".")[0]
# Its objects give back their references when they are collected, which at exit Python may skip.
MANAGING_PACKAGE = "clobj"
ALLOCATION = "allocation"
MAX_SHOWN = 3

Key = tuple[str, int]  # a kind and an address


class Origin(NamedTuple):
    command: str
    file: str
    line: int
    function: str


def package_of(module: object) -> str:
    return str(module).partition(".")[0]


def origin_of(call: Call) -> Origin | None:
    """The line that made the call, or None if an object manages the reference."""
    frame: FrameType | None = _getframe()
    while frame and package_of(frame.f_globals.get("__name__")) == OWN_PACKAGE:
        frame = frame.f_back
    caller = call.caller or (frame and frame.f_globals.get("__name__"))
    if package_of(caller) == MANAGING_PACKAGE:
        return None
    if frame is None:
        return Origin(call.command, "<compiled code>", 0, "a thread without Python")
    return Origin(call.command, frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_name)


def given_back(call: Call) -> Iterator[Key]:
    effect, parameters = call.signature.effect, call.signature.parameters
    if effect == "release":
        yield parameters[0].c_type, number(call.arguments[parameters[0].name])
    if effect != "free":
        return
    # With a callback, it is the callback that frees.
    if any(p.form == "callback" and number(call.arguments[p.name]) for p in parameters):
        return
    freed = next(parameter for parameter in parameters if parameter.c_type == "void*")
    pointers = call.arguments[freed.name]
    if freed.form == "array":
        for pointer in items(pointers, "void*", length_of(call, freed)):
            yield ALLOCATION, number(pointer)
    else:
        yield ALLOCATION, number(pointers)


def taken(call: Call) -> Iterator[Key]:
    result, effect, parameters = call.signature
    # Even with an error: a link that fails may still return a program.
    if result in COUNTED or effect == "allocate":
        yield result if result in COUNTED else ALLOCATION, number(call.outcome[0])
    if call.code:
        return
    for parameter in parameters:
        kind, value = parameter.c_type, call.arguments[parameter.name]
        if kind not in COUNTED:
            continue
        if effect == "retain":
            yield kind, number(value)
        elif parameter.form == "out" or (parameter.form == "out_array" and effect == "create"):
            count = 1 if parameter.form == "out" else filled(call, parameter)
            yield from ((kind, number(item)) for item in items(value, kind, count))


class Ledger(Observer):
    """It takes no lock, since one that a daemon thread holds at exit is never given back."""

    _rank = Rank.LEDGER

    def __init__(self) -> None:
        # Each object's references: managed ones on the left, and the others, oldest first.
        self._held: dict[Key, deque[Origin | None]] = {}

    def live(self) -> dict[str, int]:
        """How many objects of each kind still have a reference that was counted."""
        counts: dict[str, int] = {}
        for kind, _ in self._held.copy():
            counts[kind] = counts.get(kind, 0) + 1
        return counts

    def _take(self, key: Key, origin: Origin | None) -> None:
        references = self._held.setdefault(key, deque())
        if origin is None:
            references.appendleft(None)
        else:
            references.append(origin)

    def _enter(self, call: Call) -> None:
        if call.outcome or self in call.notes:
            return
        if call.signature.effect == "create":
            for parameter in call.signature.parameters:
                if parameter.form == "out_array" and parameter.sizes:
                    call.ask_for(parameter.sizes, "cl_uint")
        # Before the call: after it, another thread may already have a new object at this address.
        keys = [key for key in given_back(call) if key in self._held]
        is_managed = bool(keys) and origin_of(call) is None
        removed = call.notes[self] = []
        for key in keys:
            if references := self._held.get(key):
                removed.append((key, references.popleft() if is_managed else references.pop()))
                if not references:
                    self._held.pop(key, None)

    def _leave(self, call: Call) -> None:
        changes = []
        if not call.reached_driver or call.code:
            changes += call.notes.get(self, [])
        if call.reached_driver and (keys := [key for key in taken(call) if key[1]]):
            # A device that was not made by partitioning has no count.
            if call.signature.effect == "retain" and keys[0][0] == "cl_device_id":
                keys = [key for key in keys if key in self._held]
            origin = origin_of(call)
            changes += [(key, origin) for key in keys]
        if call.notes.pop(self, None) is not None:
            for key, origin in changes:
                self._take(key, origin)


class LeakReport(Ledger):
    def __init__(self) -> None:
        super().__init__()
        self.process = getpid()
        self.sources: dict[Origin, str] = {}

    def leaks(self) -> dict[tuple[str, Origin], list[int]]:
        found: dict[tuple[str, Origin], list[int]] = {}
        for (kind, address), references in self._held.copy().items():
            if origin := next(filter(None, references.copy()), None):
                found.setdefault((kind, origin), []).append(address)
        return found

    def _at_exit(self) -> None:
        if getpid() != self.process:  # a forked child, whose handles are its parent's to release
            return
        for _, origin in self.leaks():
            self.sources[origin] = linecache.getline(origin.file, origin.line).strip()
        # Finalizers are still to run. `sys` is the last module that Python empties.
        vars(sys)["clraw_leak_report"] = Epilogue(self)

    def report(self) -> None:
        leaks, lines = self.leaks(), []
        for (kind, origin), addresses in leaks.items():
            shown = [f"{address:#x}" for address in addresses[:MAX_SHOWN]]
            shown += ["..."] * (len(addresses) > MAX_SHOWN)
            lines.append(f"  {len(addresses)} {kind} from {origin.command} ({', '.join(shown)})")
            lines.append(f'    File "{origin.file}", line {origin.line}, in {origin.function}')
            if source := self.sources.get(origin):
                lines.append(f"      {source}")
        if total := sum(map(len, leaks.values())):
            subject = "1 object was" if total == 1 else f"{total} objects were"
            tell("\n".join([f"{subject} never released by process {self.process}", *lines]))


class Epilogue:
    def __init__(self, ledger: LeakReport) -> None:
        self.ledger = ledger

    def __del__(self) -> None:
        self.ledger.report()
