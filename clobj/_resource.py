"""The one base class that owns a handle and releases it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ClassVar, Generic, Self, TypeVar

import clraw as cl

from ._calls import query
from ._errors import ReleasedError
from ._process import State, fork_error, state

H = TypeVar("H", bound=cl.Handle)


class Reference:
    """One OpenCL reference, given back when nothing in Python holds this any more.

    An object holds its Reference, and so does each child, each pending command and each call under
    way. `release()` only lets go of it, so it cannot pull a handle from under another thread.
    """

    __slots__ = ("give_back", "handle", "parent")

    def __init__(self, handle: Any, give_back: Callable[[Any], object], parent: Any = None) -> None:
        self.handle = handle
        self.give_back = give_back
        self.parent = parent

    def __del__(self, state: State = state) -> None:
        try:
            # Cleared first: in a cycle, another finalizer may still reach this one.
            handle, self.handle = self.handle, None
            if handle is None or state.frozen:
                return
            if state.serial is None:
                self.give_back(handle)
            else:
                state.serial.soon(self.give_back, handle, self.parent)
        except Exception:  # a half-made object, or an interpreter that is half gone
            pass


class Resource(Generic[H]):
    """An OpenCL object. It is released by `release()`, by `with`, or when it is collected."""

    __slots__ = ("__weakref__", "_address", "_reference")
    _release_command: ClassVar[str]
    _info_command: ClassVar[str]

    def _own(self, handle: H, parent: Any = None) -> None:
        """Take over one reference to `handle`, and keep `parent` for as long as it is held."""
        self._hold(Reference(handle, getattr(cl, self._release_command), parent))

    def _hold(self, reference: Reference) -> None:
        self._reference: Reference | None = reference
        self._address = int(reference.handle)

    def _live(self) -> Reference:
        """The Reference, which the caller keeps in a variable for as long as it uses the handle."""
        reference = self._reference
        if state.forked:
            raise fork_error()
        if reference is None or reference.handle is None:
            raise ReleasedError(f"this {type(self).__name__} has been released")
        return reference

    @property
    def released(self) -> bool:
        """Whether `release()` has been called."""
        return self._reference is None

    @property
    def handle(self) -> H:
        """The clraw handle, which is valid for as long as this object is."""
        handle: H = self._live().handle
        return handle

    def release(self) -> None:
        """Let go of the handle now. Children and pending commands are not harmed; never waits."""
        self._reference = None

    def _query(self, token: int) -> Any:
        reference = self._live()
        return query(getattr(cl, self._info_command), reference.handle, token)

    def _describe(self) -> str:
        """What the repr says of a live object."""
        return ""

    def __enter__(self) -> Self:
        self._live()
        return self

    def __exit__(self, *exception: object) -> None:
        self.release()

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Resource):
            return NotImplemented
        # A released object's address may already belong to another.
        alive = not (self.released or other.released)
        return self is other or (alive and self._address == other._address)

    def __hash__(self) -> int:
        return hash(self._address)

    def __repr__(self) -> str:
        if state.forked:
            details = "of the parent process"
        elif getattr(self, "_reference", None) is None:
            details = "released"
        else:
            details = f"{self._describe()} at {self._address:#x}".lstrip()
        return f"<clobj.{type(self).__name__} {details}>"

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> str | tuple[Any, ...]:
        raise TypeError(f"a {type(self).__name__} cannot be pickled; make one in each process")
