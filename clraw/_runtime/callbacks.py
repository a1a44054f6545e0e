"""Keeps Python callbacks alive for as long as a driver may call them.

The driver is given one C function for each signature, which is never freed, and a number as user
data. A call that comes late or twice therefore finds no entry, instead of freed code.
"""

from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import count
from typing import Any

from ..generated.constants import CL_SUCCESS
from . import platforms, quirks
from .c import NULL, ffi
from .closures import Closure
from .handles import Handle

_registered: dict[int, "Callback"] = {}
_numbers = count(1)
_trampolines: dict[str, Closure] = {}
_blocks: set["BlockCallback"] = set()
# A thread may still be returning through the C function of the last few.
_spent_blocks: deque["BlockCallback"] = deque(maxlen=256)


def _route(*arguments: Any) -> None:
    # cffi hands any exception from here to sys.unraisablehook.
    # Oclgrind (21.10) gives a context's callback its user data in the place of `private_info`.
    key = arguments[-1] or arguments[1]
    callback = _registered.get(int(ffi.cast("uintptr_t", key)))
    if callback is not None and callback.once:
        callback = _registered.pop(callback.number, None)  # of two threads, one gets it
    if callback is not None:
        callback.function(*callback.convert(arguments), callback.user_data)


def _trampoline(typedef: str) -> Any:
    if typedef not in _trampolines:
        _trampolines.setdefault(typedef, Closure(typedef, _route))
    return _trampolines[typedef].pointer


class Callback:
    """A function and its user data: pass `pointer` and `key` to C in their place."""

    def __init__(
        self,
        typedef: str,
        function: Any,
        user_data: object,
        convert: Callable[[Sequence[Any]], list[Any]],
        once: bool = True,
    ) -> None:
        self.function, self.user_data, self.convert, self.once = function, user_data, convert, once
        self.number, self.pointer, self.key = next(_numbers), NULL, NULL
        if function is not None:
            self.pointer, self.key = _trampoline(typedef), ffi.cast("void*", self.number)
            _registered[self.number] = self

    def drop(self, *_: object) -> None:
        _registered.pop(self.number, None)

    def drop_with(self, owner: Handle | None, set_destructor: str) -> None:
        """Drop this when `owner` is destroyed. If the platform cannot tell when, keep it."""
        if self.function is None or owner is None:
            return
        if getattr(platforms.of(owner), "name", "") in quirks.NO_DESTRUCTOR_CALLBACKS:
            return
        if register := platforms.of(owner).own(set_destructor):
            end = Callback(f"{set_destructor}_pfn_notify", self.drop, None, lambda c: [])
            if register(owner._address, end.pointer, end.key) != CL_SUCCESS:
                end.drop()


class BlockCallback:
    """A function whose one argument is a block of `size` bytes.

    With no user data to carry a number, each gets a C function of its own.
    """

    def __init__(self, typedef: str, function: Callable[[Any], object], size: int) -> None:
        self.function, self.size = function, size
        self.closure = Closure(typedef, self.run)
        self.pointer = self.closure.pointer
        _blocks.add(self)

    def run(self, block: Any) -> None:
        view = memoryview(ffi.buffer(block, self.size) if block and self.size else b"")
        try:
            self.function(view)
        finally:
            self.drop()
            # The driver is about to free the block, so a view that was kept must not work.
            with suppress(BufferError):
                view.release()

    def drop(self) -> None:
        self.function = lambda block: None
        _spent_blocks.append(self)
        _blocks.discard(self)


def disarm_all() -> None:
    blocks = [*_blocks.copy(), *_spent_blocks.copy()]
    if closures := [*_trampolines.values(), *(block.closure for block in blocks)]:
        from .disarm import disarm

        for closure in closures:
            disarm(closure)


def text(pointer: Any) -> str:
    return str(ffi.string(pointer), errors="replace") if pointer else ""


def copied(pointer: Any, size: int) -> bytes:
    return bytes(ffi.buffer(pointer, size)) if pointer else b""


def addresses(pointers: Any, length: int) -> list[int]:
    return list(ffi.cast("uintptr_t*", pointers)[0:length]) if pointers else []
