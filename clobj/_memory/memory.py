"""What all kinds of device memory have in common."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import clraw as cl

from .._base import dispatcher as _monitor
from .._base.calls import call
from .._base.checks import Shape, count, counts, function
from .._base.host import HostArray
from .._base.info import plain_query
from .._base.resource import Reference, Resource
from .._devices.context import Context, context_of
from ..generated.attributes import MemoryAttributes
from .buffer_ref import Block

if TYPE_CHECKING:
    from .._commands.submitter import Submitter
    from .._commands.target import Sink
    from .._tracking.event import Event, WaitFor
    from .buffer import Buffer
    from .mapping import MappedRegion


class Part(NamedTuple):
    """Which part of some memory a command is about: bytes of a Buffer, or pixels of an Image."""

    offset: int = 0
    nbytes: int | None = None
    origin: tuple[int, ...] | None = None
    region: tuple[int, ...] | None = None

    @classmethod
    def checked(
        cls, offset: int, nbytes: int | None, origin: Shape | None, region: Shape | None
    ) -> Part:
        return cls(
            count("offset", offset),
            None if nbytes is None else count("nbytes", nbytes),
            None if origin is None else counts("origin", origin),
            None if region is None else counts("region", region),
        )

    def forbid_bytes(self, cure: str) -> None:
        if self.offset or self.nbytes is not None:
            raise ValueError(f"offset and nbytes are for a Buffer; {cure}")

    def forbid_pixels(self, cure: str) -> None:
        if self.origin is not None or self.region is not None:
            raise ValueError(f"origin and region are for an Image; {cure}")

    def forbid_all(self, cure: str) -> None:
        self.forbid_bytes(cure)
        self.forbid_pixels(cure)


WHOLE = Part()


class DeviceData:
    """Anything that a queue can read, write, fill and map. None of these methods waits."""

    __slots__ = ()

    @property
    def context(self) -> Context:
        """The context that it belongs to."""
        raise NotImplementedError

    def _write(self, queue: Sink, host: HostArray, part: Part, wait_for: WaitFor) -> Event:
        """Start sending `host`, which can be transferred as it is."""
        raise NotImplementedError

    def _read(self, queue: Sink, host: HostArray, part: Part, wait_for: WaitFor) -> Event:
        """Start filling `host`, which can be transferred as it is."""
        raise NotImplementedError

    def _fill(self, queue: Sink, value: Any, part: Part, wait_for: WaitFor) -> Event:
        raise NotImplementedError

    def _map(self, queue: Submitter, flags: int, part: Part, wait_for: WaitFor) -> MappedRegion:
        raise NotImplementedError

    def _as_bytes(self, part: Part) -> tuple[Buffer, Part]:
        """The buffer that holds `part`, and where. The size is left open only for a Buffer."""
        raise NotImplementedError

    def _place_of(self, host: HostArray, part: Part) -> tuple[Buffer, int] | None:
        """The buffer and the offset that `host` goes to or comes from as it is, if it does."""
        return None

    def _check_writable(self) -> None:
        """Raise if it is a view that may only be read."""

    def _used_on(self, queue: Sink) -> None:
        """Hear of a command on it."""

    def _storage(self) -> Memory:
        """The memory object that holds it."""
        return self._as_bytes(WHOLE)[0]

    def _copy_from_own_kind(
        self, queue: Sink, src: DeviceData, parts: tuple[Part, Part], wait_for: WaitFor
    ) -> Event | None:
        """Copy `src` if this kind has a way of its own to, else return None."""
        return None


class Memory(Resource[cl.cl_mem], MemoryAttributes):
    """A memory object: a Buffer, an Image or a Pipe."""

    _handle_type = cl.cl_mem
    _noun = "MemObject"
    _info_command = "clGetMemObjectInfo"
    _classes: ClassVar[dict[int, type[Memory]]] = {}
    _types: ClassVar[tuple[int, ...]] = ()  # the values of CL_MEM_TYPE that the class stands for
    _context: Context
    _nbytes = 0  # of a Buffer
    _host_address = 0  # of the host memory that it uses in place
    _is_writable = True  # false over read-only host memory, where a write would crash

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls._classes.update(dict.fromkeys(vars(cls).get("_types", ()), cls))

    @classmethod
    def _class_of(cls, handle: cl.cl_mem) -> type[Memory]:
        return cls._classes[plain_query(cls._info_command, handle, cl.CL_MEM_TYPE)]

    def _adopt(self, handle: cl.cl_mem) -> None:
        self._context = context_of(self._info_command, handle, cl.CL_MEM_CONTEXT)
        flags = plain_query(self._info_command, handle, cl.CL_MEM_FLAGS)
        if flags & cl.CL_MEM_USE_HOST_PTR:
            self._host_address = plain_query(self._info_command, handle, cl.CL_MEM_HOST_PTR) or 0
            self._is_writable = flags & READ_ONLY_HOST != READ_ONLY_HOST
        self._retain(handle, self._context._live())

    def _own(self, handle: cl.cl_mem, parent: Any = None) -> None:
        """Over host memory, it gets a plain Reference, which its commands hold.

        The driver keeps the memory itself. But its last release calls into Python to let go of the
        host's, which must not happen on a driver's thread while the interpreter exits.
        """
        if self._host_address or not self._is_writable:
            super()._own(handle, parent)
        else:
            self._hold(Block(handle, parent, self._context._address, self._nbytes))

    @property
    def context(self) -> Context:
        """The context that it belongs to."""
        return self._context

    def add_destructor_callback(self, fn: Callable[[], object]) -> None:
        """Call `fn()`, on clobj's dispatcher thread, once the driver has freed this memory.

        `fn` must not refer to this object, or it is never collected.
        """
        function("fn", fn)
        memory = self._live()
        call(
            cl.clSetMemObjectDestructorCallback,
            memory.handle,
            lambda _, fn: _monitor.run_once(fn),
            fn,
        )

    def _writable(self) -> Reference:
        if not self._is_writable:
            raise ValueError(f"{self!r} wraps read-only host memory, so it cannot be written")
        return self._live()


READ_ONLY_HOST = cl.CL_MEM_READ_ONLY | cl.CL_MEM_HOST_READ_ONLY


def checked_flags(flags: int) -> int:
    if count("flags", flags) & (cl.CL_MEM_USE_HOST_PTR | cl.CL_MEM_COPY_HOST_PTR):
        raise ValueError("flags cannot name host memory; use queue.write or Buffer.wrap")
    return flags
