"""The one base class that owns a handle and releases it."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar

import clraw as cl

from . import info as _info
from . import process as _process
from .calls import call
from .checks import count
from .dispatcher import interrupt_again
from .errors import Error, ReleasedError
from .process import State, fork_error, state

if TYPE_CHECKING:
    from .._devices.device import Device

H = TypeVar("H")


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
            if handle is None or state.frozen or self.give_back is uncounted:
                return
            if state.deferral and state.deferral.takes(self.give_back, handle, self.parent):
                return
            if state.serial is None:
                self.give_back(handle)
            else:
                state.serial.soon(self.give_back, handle, self.parent)
        except KeyboardInterrupt:
            interrupt_again()
        except Exception:  # a half-made object, or an interpreter that is half gone
            pass


def uncounted(handle: object) -> None:
    """Gives back a handle that has no reference count."""


class Resource(Generic[H]):
    """An OpenCL object. It is released by `release()`, by `with`, or when it is collected."""

    __slots__ = ("__weakref__", "_address", "_reference")
    _handle_type: ClassVar[type[cl.Handle]]
    _noun: ClassVar[str]  # as in clRetain<noun> and clRelease<noun>
    _info_command: ClassVar[str]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "_handle_type" in vars(cls):
            _info.CLASSES[cls._handle_type] = cls

    def __init__(self) -> None:
        raise TypeError(f"a {type(self).__name__} cannot be made directly: {self.__doc__}")

    def _own(self, handle: H, parent: Any = None) -> None:
        """Take over one reference to `handle`, and keep `parent` for as long as it is held."""
        self._hold(Reference(handle, getattr(cl, f"clRelease{self._noun}"), parent))

    def _hold(self, reference: Reference) -> None:
        self._reference: Reference | None = reference
        self._address = int(reference.handle)

    def _twin(self, reference: Reference) -> Self:
        """The same object, holding `reference`, out of reach of this one's `release()`."""
        twin = type(self).__new__(type(self))
        vars(twin).update(vars(self))
        twin._hold(reference)
        return twin

    def _live(self) -> Reference:
        """The Reference, which the caller keeps in a variable for as long as it uses the handle."""
        reference = self._reference
        if state.forked:
            raise fork_error()
        if reference is None or reference.handle is None:
            raise ReleasedError(f"this {type(self).__name__} has been released")
        return reference

    @classmethod
    def from_int_ptr(cls, address: int) -> Self:
        """Wrap a handle from another library, taking a reference of its own.

        Nothing can check that `address` is a live handle of this kind.
        """
        _process.start()
        handle = cls._handle_type(count("address", address))
        if handle is None:
            raise ValueError(f"address is 0, which is no {cls.__name__}")
        kind = cls._class_of(handle)
        if not issubclass(kind, cls):
            raise TypeError(f"{handle} is a {kind.__name__}, not a {cls.__name__}")
        adopted = kind.__new__(kind)
        adopted._adopt(handle)
        return adopted

    @classmethod
    def _class_of(cls, handle: Any) -> type[Resource[Any]]:
        return cls

    def _adopt(self, handle: Any) -> None:
        """Retain a handle that clobj did not make, and find out the rest by queries."""
        raise NotImplementedError

    def _retain(self, handle: Any, parent: Any = None) -> None:
        call(getattr(cl, f"clRetain{self._noun}"), handle)
        self._own(handle, parent)

    @property
    def released(self) -> bool:
        """Whether `release()` has been called."""
        return self._reference is None

    @property
    def handle(self) -> H:
        """The clraw handle, which is valid for as long as this object is."""
        handle: H = self._live().handle
        return handle

    @property
    def int_ptr(self) -> int:
        """The handle's address, as other libraries take it."""
        return int(self.handle)  # type: ignore[call-overload, no-any-return]

    def release(self) -> None:
        """Let go of the handle now. Children and pending commands are not harmed; never waits."""
        self._reference = None

    def info(self, token: int, device: Device | None = None, *, subject: object = None) -> Any:
        """The answer to a query, such as `clraw.CL_DEVICE_NAME`.

        `device` is for a program's or kernel's queries that depend on one. `subject` is a
        parameter's index for `CL_KERNEL_ARG_*`, and the sizes that a sub-group query asks about.
        """
        return _info.info(self, token, device, subject)

    def _ask(self, command: str, handle: Any, token: int, device: Any, subject: Any) -> Any:
        return _info.plain_query(command, handle, token)

    def _query(self, token: int) -> Any:
        """A query of the class's main command, as clraw answers it."""
        reference = self._live()
        return _info.plain_query(self._info_command, reference.handle, token)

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
        if self is other:
            return True
        # A released object's address may already belong to another.
        alive = not (self.released or other.released)
        same_kind = self._info_command == other._info_command
        return alive and same_kind and self._address == other._address

    def __hash__(self) -> int:
        return hash(self._address)

    def __repr__(self) -> str:
        if state.forked:
            details = "of the parent process"
        elif getattr(self, "_reference", None) is None:
            details = "released"
        else:
            details = f"at {self._address:#x}"
            # An error's message may name an object that is half made, or that cannot be asked.
            with suppress(AttributeError, Error):
                details = f"{self._describe()} {details}".lstrip()
        return f"<clobj.{type(self).__name__} {details}>"

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> str | tuple[Any, ...]:
        raise TypeError(f"a {type(self).__name__} cannot be pickled; make one in each process")
