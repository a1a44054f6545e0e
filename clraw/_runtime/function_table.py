"""A platform's own C functions, for code that makes its checks itself."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, ClassVar

from ..generated.entry_points import ENTRY_POINTS
from . import hooks, platforms
from .c import NULL, ffi
from .errors import wrong_type
from .handles import Handle


class FunctionTable:
    """The C functions behind `commands`, on the platform of `handle`. Nothing checks their calls.

    Each is an attribute: a cffi function that takes handles as addresses, or None if the platform
    lacks it. `ffi` makes the memory for their pointers. For compiled code, `address` is that of an
    array of the functions, in the order given, which lives as long as the table does.

    Read an attribute or an entry anew for each call: diagnostics replace them.
    """

    ffi: ClassVar[Any] = ffi

    def __init__(self, handle: Handle, commands: Iterable[str]) -> None:
        if not isinstance(handle, Handle):
            raise wrong_type("FunctionTable", "handle", "a handle", handle)
        self._commands = (commands,) if isinstance(commands, str) else tuple(commands)
        for command in self._commands:
            if command not in ENTRY_POINTS:
                raise ValueError(f"FunctionTable: {command!r} is not the name of an OpenCL command")
        self._platform = platforms.of(handle)
        self._functions = [self._platform.functions[command] for command in self._commands]
        self._pointers = ffi.new("void*[]", len(self._commands))
        self.address = int(ffi.cast("uintptr_t", self._pointers))
        # Compiled code has no frames, so this is how the leak report knows whose calls they are.
        self._maker = str(sys._getframe(1).f_globals.get("__name__")).partition(".")[0]
        hooks.register(self)
        self._refresh()

    def _refresh(self) -> None:
        while True:
            wrap = hooks.intercept
            for index, command in enumerate(self._commands):
                function = pointer = self._functions[index]
                if wrap and function:
                    function = wrap(command, function, False)
                    pointer = function.pointer(self._maker)
                setattr(self, command, function)
                self._pointers[index] = pointer or NULL
            if wrap is hooks.intercept:  # else another thread has just switched
                return

    if TYPE_CHECKING:

        def __getattr__(self, command: str) -> Any: ...
