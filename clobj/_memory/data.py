"""What a kind of memory offers so that a queue can read, write, fill, copy and map it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from .._base.checks import Shape, count, counts
from .._base.host import DriverMemory, HostArray
from .._commands.arguments import Argument
from .._commands.submitter import Submitter
from .._commands.target import Target
from .._devices.context_ref import ContextRef
from .._tracking.command import Command, WaitList
from .mapping import MappedRegion
from .memory import MappedBytes, MemoryRef

if TYPE_CHECKING:
    from .buffer_ref import BufferRef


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


class DeviceData(Argument):
    """A kind of memory. Each method enqueues without waiting, and returns its last command.

    The caller has checked the context, and `check_writable` where that applies.
    """

    __slots__ = ()
    # If not, `as_bytes` and `memory_object` raise, and it has its own way for every copy.
    is_in_memory_object: ClassVar[bool] = True

    if TYPE_CHECKING:

        @property
        def context(self) -> ContextRef: ...

    def write(self, queue: Target, host: HostArray, part: Part, after: WaitList) -> Command:
        """Start sending `host`, which can be transferred as it is."""
        raise NotImplementedError

    def read(self, queue: Target, host: HostArray, part: Part, after: WaitList) -> Command:
        """Start filling `host`, which can be transferred as it is."""
        raise NotImplementedError

    def fill(self, queue: Target, value: Any, part: Part, after: WaitList) -> Command:
        raise NotImplementedError

    def map(self, queue: Submitter, flags: int, part: Part, after: WaitList) -> MappedRegion:
        raise NotImplementedError

    def as_bytes(self, part: Part) -> tuple[BufferRef, Part]:
        """The buffer that holds `part`, and where. The size is left open only for a Buffer."""
        raise NotImplementedError

    # A kind of memory needs those above, and `prepare`. These have defaults.

    def element_type(self) -> np.dtype[Any] | None:
        """None for untyped bytes."""
        return None

    def check_writable(self) -> None:
        """Raise if it is a view that may only be read."""

    def used_on(self, queue: Target) -> None:
        """Hear of a command on it, and raise if that queue cannot use it."""

    def memory_object(self) -> MemoryRef:
        """The one that holds it."""
        return self.as_bytes(WHOLE)[0]

    def mappings(self) -> Sequence[MappedBytes]:
        """Where the host can now reach it, or other parts of the memory that holds it."""
        return ()

    def for_staging(self, host: HostArray, part: Part) -> tuple[BufferRef, int] | None:
        """The device's buffer, and the offset, that `host` is copied to or from byte for byte."""
        return None

    def copy_from(
        self, queue: Target, to: Part, src: DeviceData, out_of: Part, after: WaitList
    ) -> Command | None:
        """Copy `src` here if this kind has a way of its own to, else return None."""
        return None

    def copy_to(
        self, queue: Target, out_of: Part, dst: DeviceData, to: Part, after: WaitList
    ) -> Command | None:
        """The same for a source. It is asked second."""
        return None


def is_mapping_of(data: DeviceData, host: HostArray) -> bool:
    """Whether `host` is a view of the same memory, which no driver can transfer to itself."""
    return any(
        np.may_share_memory(host, np.asarray(DriverMemory(each.address, each.nbytes, False, None)))
        for each in [*data.mappings()]
    )


def copy(
    queue: Target, dst: DeviceData, to: Part, src: DeviceData, out_of: Part, after: WaitList
) -> Command:
    """Copy between any two kinds. `out_of` has the size, if one was given."""
    wanted, given = dst.element_type(), src.element_type()
    if wanted is not None and given is not None and wanted != given:
        raise TypeError(f"cannot copy {given} to {wanted}: a copy converts nothing")
    command = dst.copy_from(queue, to, src, out_of, after)
    if command := command or src.copy_to(queue, out_of, dst, to, after):
        return command
    source, taken = src.as_bytes(out_of)
    target, room = dst.as_bytes(to)
    size = source.size_of(taken)
    if room.nbytes not in (None, size):
        raise ValueError(f"the source has {size} bytes, but the destination {room.nbytes}")
    return target.copy_bytes(queue, room.offset, source, taken.offset, size, after)
