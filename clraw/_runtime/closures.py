"""Makes C functions that call Python, even where no memory may be both writable and executable.

cffi needs such memory. ctypes does not: its libffi maps one page twice, or has code ready made.
"""

from collections.abc import Callable
from os import getpid
from types import TracebackType
from typing import Any

from .c import ffi

# As cffi's `onerror`: it gives the result of a call that raised.
Recover = Callable[[type[BaseException], BaseException, TracebackType], Any]

FORBIDDEN = (
    "no callback can be made, since this process may not create executable memory; pass None for"
    " the callback, or lift the restriction (such as systemd's MemoryDenyWriteExecute)"
)


class Closure:
    """`pointer` is a C function of the type `typedef`, for as long as this object lives."""

    def __init__(
        self,
        typedef: str,
        function: Callable[..., Any],
        failed: Any = None,
        recover: Recover | None = None,
    ) -> None:
        self.process = getpid()
        self.of_ctypes: Any = None
        try:
            self.pointer: Any = ffi.callback(typedef, function, failed, recover)
        except MemoryError:
            from .ctypes_closures import address_of, make  # slow to import, and rarely needed

            try:
                self.of_ctypes = make(ffi.typeof(typedef), function, failed, recover)
            except MemoryError:
                raise MemoryError(FORBIDDEN) from None
            self.pointer = ffi.cast(typedef, address_of(self.of_ctypes))
