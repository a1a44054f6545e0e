"""Puts observers around the driver's functions, for callers in Python and in C alike."""

from __future__ import annotations

import ctypes
import sys
from _thread import RLock, get_ident
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import IntEnum, auto
from itertools import starmap
from time import perf_counter_ns
from types import TracebackType
from typing import Any, ClassVar, TypeVar

from ...generated.constants import CL_INVALID_OPERATION
from ...generated.signatures import SIGNATURES
from .. import hooks
from ..c import CData, allocate, ffi
from ..closures import Closure
from .interrupts import raised_later
from .peek import number

T = TypeVar("T", bound="Observer")


class Rank(IntEnum):
    """Observers see a call start in this order, and end in the opposite one."""

    INTERRUPTION = auto()
    FAILURE = auto()
    LEDGER = auto()
    LISTENER = auto()
    WATCHDOG = auto()
    TRACE = auto()


class Observer:
    """Each method is run a second time if an exception, such as Ctrl-C's, cuts it short."""

    _rank: ClassVar[Rank]

    def _enter(self, call: Call) -> None:
        pass

    def _leave(self, call: Call) -> None:
        pass

    def _at_exit(self) -> None:
        pass


_observers: tuple[Observer, ...] = ()
_intercepted: dict[tuple[str, int, bool], Intercepted] = {}
_lock = RLock()
_exited = False


class Call:
    """One call on its way through the observers, which can go on from wherever it was stopped."""

    def __init__(self, target: Intercepted, arguments: tuple[Any, ...], caller: str = "") -> None:
        self.command, self.signature = target.command, target.signature
        self.function, self.is_own = target.function, target.is_own
        self.caller = caller  # for compiled code, the module that made its table
        self.arguments = dict(zip(target.names, arguments, strict=True))
        if "errcode_ret" in self.arguments:
            self.ask_for("errcode_ret", "cl_int")
        self.thread = get_ident()
        self.outcome: list[Any] = []  # the result, once there is one
        self.code: int | None = None
        self.injected = False
        self.start = self.end = 0
        self.notes: dict[Observer, Any] = {}
        self.observers = _observers
        self.step = 0

    def ask_for(self, name: str, c_type: str) -> None:
        """Have the driver give an output that the caller did not want."""
        if isinstance(self.arguments[name], CData) and not self.arguments[name]:
            self.arguments[name] = allocate(f"{c_type}*")

    @property
    def reached_driver(self) -> bool:
        return bool(self.outcome) and not self.injected

    def inject(self, code: int) -> None:
        if isinstance(errcode_ret := self.arguments.get("errcode_ret"), CData):
            ffi.cast("cl_int*", errcode_ret)[0] = code
        result = failed_result(self.function, self.signature.result, code)
        self.code, self.injected, self.outcome = code, True, [result]

    def call_driver(self) -> None:
        if not self.outcome:
            self.start = perf_counter_ns()
            # Called and stored by C code, so that no signal's handler runs between the two.
            self.outcome.extend(starmap(self.function, [tuple(self.arguments.values())]))
        self.end = self.end or perf_counter_ns()
        if self.signature.result == "cl_int":
            self.code = self.outcome[0]
        elif isinstance(errcode_ret := self.arguments.get("errcode_ret"), CData):
            self.code = ffi.cast("cl_int*", errcode_ret)[0]

    def advance(self) -> None:
        count = len(self.observers)
        while self.step <= 2 * count:
            if self.step < count:
                self.observers[self.step]._enter(self)
            elif self.step == count:
                self.call_driver()
            else:
                self.observers[2 * count - self.step]._leave(self)
            self.step += 1

    def abandon(self) -> None:
        """Do not call the driver after all, but let the observers that saw the start see an end."""
        count = len(self.observers)
        self.step = 2 * count - min(self.step, count - 1)

    def finish(self, error: BaseException) -> BaseException:
        """Take the steps that `error` cut off, in spite of any more. Returns the one to raise."""
        failed = -1
        while True:
            try:
                self.advance()
                return error
            except BaseException as later:
                if isinstance(error, Exception) and not isinstance(later, Exception):
                    error = later
                if failed == self.step:
                    self.step += 1
                else:
                    failed = self.step


def failed_result(function: Any, result: str, code: int) -> Any:
    if result == "cl_int":
        return code
    return ffi.NULL if ffi.typeof(function).result.kind == "pointer" else 0


class Intercepted:
    """Stands in for one C function. With no observers it only passes calls on."""

    def __init__(self, command: str, function: Any, is_own: bool) -> None:
        self.command, self.function, self.is_own = command, function, is_own
        self.signature = SIGNATURES[command]
        self.names = [parameter.name for parameter in self.signature.parameters]
        self.pointers: dict[str, Any] = {}

    def __repr__(self) -> str:
        return f"<intercepted {self.command}>"

    def __call__(self, *arguments: Any) -> Any:
        if len(arguments) != len(self.names):
            return self.function(*arguments)  # for cffi's own error
        call = Call(self, arguments)
        try:
            call.advance()
        except BaseException as error:
            if not call.outcome:
                call.abandon()
            graver = call.finish(error)
            # A traceback keeps this frame, which must keep no pointer into a memoryview.
            call.arguments, arguments = {}, ()
            if call.outcome:  # as with the driver's own function, the result comes first
                return [call.outcome[0], *raised_later(graver)][0]
            if graver is not error:
                raise graver from error
            raise
        return call.outcome[0]

    def pointer(self, caller: str) -> Any:
        """A C function for the compiled code of the module `caller`. It is never freed."""
        if _exited:
            return self.function
        return self.pointers.get(caller) or self.pointers.setdefault(caller, self.callback(caller))

    def callback(self, caller: str) -> Any:
        def entry(*arguments: Any) -> Any:
            call = Call(self, arguments, caller)
            call.advance()
            return call.outcome[0]

        def recover(kind: object, error: BaseException, traceback: TracebackType) -> Any:
            # No `try` in `entry` would do: a signal's handler may run before its first line.
            left = traceback.tb_frame.f_locals
            call = left.get("call") or Call(self, left["arguments"], caller)
            error = call.finish(error)
            # Only unpacking follows, which no handler interrupts.
            return [call.outcome[0], *raised_later(error)][0]

        result = self.signature.result
        failed = failed_result(self.function, result, CL_INVALID_OPERATION)
        made = Closure(f"{self.command}_fn", entry, None if result == "void" else failed, recover)
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(made))
        return made.pointer


def intercept(command: str, function: Any, is_own: bool) -> Intercepted:
    key = (command, number(function), is_own)
    return _intercepted.get(key) or _intercepted.setdefault(
        key, Intercepted(command, function, is_own)
    )


def change(edit: Callable[[tuple[Observer, ...]], list[Observer]]) -> None:
    global _observers
    with _lock:
        _observers = tuple(sorted(edit(_observers), key=lambda observer: observer._rank))
        hooks.intercept = intercept if _observers else None
        hooks.refresh()


def add(observer: Observer) -> None:
    change(lambda others: [observer, *others])  # so that the innermost block comes first


def remove(observer: Observer) -> None:
    change(lambda present: [other for other in present if other is not observer])


@contextmanager
def observing(observer: T) -> Iterator[T]:
    try:
        add(observer)
        yield observer
    finally:
        remove(observer)


def at_exit() -> None:
    """Give compiled code the driver's functions back: no callback is safe from here on."""
    global _exited
    _exited = True
    hooks.refresh()
    for observer in _observers:
        observer._at_exit()
    # Finalizers still call from Python, which is about to empty each module that it can find.
    for name in [name for name in sys.modules.copy() if name.startswith(f"{__package__}.")]:
        del sys.modules[name]
