"""What the public classes that stand for an OpenCL handle have in common."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar

import clraw as cl

from . import process, queries
from .calls import query
from .checks import count
from .errors import Error, ReleasedError
from .process import fork_error, state
from .wrapper import Wrapper

if TYPE_CHECKING:
    from .._devices.device import Device

H = TypeVar("H")
T_co = TypeVar("T_co", covariant=True)


class Resource(Wrapper[T_co], Generic[H, T_co]):
    """An OpenCL object. It is released by `release()`, by `with`, or when it is collected."""

    # The inner object has the `handle`, of type H, and owns a reference to it. So a subclass keeps
    # for itself only what it still tells after `release()`.
    __slots__ = ("_address",)
    _handle_type: ClassVar[type[cl.Handle]]
    _info_command: ClassVar[str]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "_handle_type" in vars(cls):
            queries.WRAPPERS[cls._handle_type] = cls.from_int_ptr

    def __init__(self) -> None:
        summary = (self.__doc__ or "").partition("\n")[0]
        raise TypeError(f"a {type(self).__name__} cannot be made directly: {summary}")

    def _hold(self, inner: Any) -> None:
        self._inner = inner
        self._address = int(inner.handle)

    def _unwrap(self) -> T_co:
        inner = self._inner
        if state.forked:
            raise fork_error()
        # With no handle, it was finalized in a cycle that another finalizer can still reach.
        if inner is None or inner.handle is None:
            raise ReleasedError(f"this {type(self).__name__} has been released")
        return inner  # type: ignore[no-any-return]

    @classmethod
    def from_int_ptr(cls, address: int) -> Self:
        """Wrap a handle from another library, taking a reference of its own.

        Args:
            address: The handle, as an integer. Nothing can check that it is a live handle of this
                kind.

        Returns:
            A new object. Either it or the other library may let go first.

        Raises:
            ValueError: `address` is 0.
            TypeError: The handle is of another class, as an image's is for a Buffer.
        """
        process.start()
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
    def _class_of(cls, handle: Any) -> type[Resource[Any, Any]]:
        return cls

    def _adopt(self, handle: Any) -> None:
        """Retain a handle that clobj did not make, and find out the rest by queries."""
        raise NotImplementedError

    @property
    def released(self) -> bool:
        """Whether `release()` has been called."""
        return self._inner is None

    @property
    def handle(self) -> H:
        """The clraw handle, which is valid for as long as this object is."""
        return self._unwrap().handle  # type: ignore[attr-defined, no-any-return]

    @property
    def int_ptr(self) -> int:
        """The handle's address, as other libraries take it."""
        return int(self.handle)  # type: ignore[call-overload, no-any-return]

    def release(self) -> None:
        """Let go of the handle now. Children and pending commands are not harmed; never waits."""
        self._inner = None

    def info(self, token: int, device: Device | None = None, *, subject: object = None) -> Any:
        """Ask the driver about this object.

        Args:
            token: The query, such as `clraw.CL_DEVICE_NAME`.
            device: For a program's or a kernel's queries that depend on a device. It may be left
                out if there is only one.
            subject: A parameter's index for `CL_KERNEL_ARG_*`, or the sizes that a sub-group query
                asks about.

        Returns:
            The answer. Lists come as tuples and handles as objects, and flags and enums are
            integers that print their names.

        Raises:
            ValueError: `token` is a query of another class, or `device` is needed.
            CLError: The driver does not answer it. The message names the version or the extension
                that it comes with.
        """
        token, inner = count("token", token), self._unwrap()

        def ask(command: str) -> Any:
            return self._ask(inner, command, token, device, subject)

        return queries.answer(self, token, self._info_command, ask)

    def _ask(self, inner: Any, command: str, token: int, device: Any, subject: Any) -> Any:
        """Make one query, and return what clraw does."""
        return query(getattr(cl, command), inner.handle, token)

    def _describe(self) -> str:
        """What the repr says of a live object."""
        return ""

    def __enter__(self) -> Self:
        self._unwrap()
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
        # A link in the background has no address yet.
        return alive and same_kind and self._address == other._address != 0

    def __hash__(self) -> int:
        return hash(self._address)

    def __repr__(self) -> str:
        if state.forked:
            details = "of the parent process"
        elif getattr(self, "_inner", None) is None:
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


def address_of(resource: Resource[Any, Any]) -> int:
    """Its handle's address, even after `release()`."""
    return resource._address
