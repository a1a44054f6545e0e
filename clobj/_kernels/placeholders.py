"""Kernel arguments that are not data."""

from typing import Any, final

from .._base import checks
from .._base.wrapper import Wrapper
from .._commands.arguments import HANDLE_SIZE, Argument, Launch, Setter
from .._commands.parameter_info import ParameterInfo


class LocalMemory(Argument):
    __slots__ = ("count", "nbytes")
    kind = "local"

    def __init__(self, count: int | None, nbytes: int | None) -> None:
        self.count, self.nbytes = count, nbytes

    def prepare(self, parameter: ParameterInfo, launch: Launch) -> Setter:
        item, alignment = parameter.ctype.size, parameter.ctype.alignment
        if self.count is not None and not item:
            raise TypeError("points to a type of unknown size, so it takes Local(nbytes=...)")
        size = self.nbytes or (self.count or 0) * item or 1  # 0 needs OpenCL 3.1
        launch.local_bytes += size + -size % alignment
        return launch.by_value(size, None)


@final
class Local(Wrapper[LocalMemory]):
    """Local memory, as the argument for a `local` pointer. It takes one of its two sizes.

    Args:
        count: How many elements, of the type that the parameter points to.
        nbytes: How many bytes.

    Raises:
        TypeError: Both are given, or neither.
    """

    __slots__ = ()

    def __init__(self, count: int | None = None, *, nbytes: int | None = None) -> None:
        if (count is None) == (nbytes is None):
            raise TypeError("Local takes either a count of elements or nbytes")
        self._inner = LocalMemory(
            None if count is None else checks.count("count", count),
            None if nbytes is None else checks.count("nbytes", nbytes),
        )

    def __repr__(self) -> str:
        count, nbytes = self._inner.count, self._inner.nbytes
        return f"Local(nbytes={nbytes})" if count is None else f"Local({count})"

    def __getstate__(self) -> tuple[None, dict[str, Any]]:
        return None, {"_count": self._inner.count, "_nbytes": self._inner.nbytes}

    def __setstate__(self, state: tuple[None, dict[str, Any]]) -> None:
        self._inner = LocalMemory(state[1]["_count"], state[1]["_nbytes"])


class NullPointer(Argument):
    __slots__ = ()
    kind = "pointer"

    def prepare(self, parameter: ParameterInfo, launch: Launch) -> Setter:
        return launch.by_value(HANDLE_SIZE, None)


@final
class Null(Wrapper[NullPointer]):
    """The type of `NULL`."""

    __slots__ = ()
    __module__ = "clobj"  # where a pickle finds NULL

    def __init__(self) -> None:
        self._inner = NullPointer()

    def __repr__(self) -> str:
        return "NULL"

    def __reduce__(self) -> str:
        return "NULL"


NULL = Null()
"""A null pointer, as the argument for a `global` or `constant` pointer."""
