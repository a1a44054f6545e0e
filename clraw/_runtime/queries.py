"""The result types of queries: what each accepts as a destination, and how a Ref gets its value."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..generated.constants import CL_SUCCESS
from . import accept, memory, platforms
from .c import NULL, POINTER_SIZE, allocate, ffi
from .dispatch import read_words
from .errors import wrong_type
from .quirks import is_known_short as is_known_short
from .ref import Ref
from .scalars import IntegerType

if TYPE_CHECKING:
    from .dispatch import Dispatcher
    from .handles import Handle

# Up to this size, allocating what the caller named is cheaper than asking what is needed.
SMALL = 2**16


class ResultType:
    size = 0  # in bytes, if every result has the same

    def accept(self, command: str, name: str, value: object) -> Any:
        if isinstance(value, Ref):
            return value
        if isinstance(value, list):
            raise wrong_type(command, name, "a Ref, a writable buffer or None", value)
        return accept.memory(command, name, value)

    def fault(self, command: str, subject: Handle, buffers: list[Any], size: int) -> str | None:
        """What is wrong with a list of buffers, for the types that accept one."""
        raise NotImplementedError

    def decode(self, raw: bytes, platform: Dispatcher | None) -> Any:
        raise NotImplementedError

    def ask(
        self,
        function: Any,
        subject: tuple[Any, ...],
        size: int,
        destination: Any,
        size_ret: Ref | None,
        platform: Dispatcher | None,
    ) -> int:
        """Call `function` with the arguments `subject` and the three that every query ends in."""
        c_size = ffi.new("size_t*")
        code: int = CL_SUCCESS
        if not isinstance(destination, Ref):
            code = function(*subject, size, memory.pointer(destination), c_size)
        else:
            if size > SMALL:
                code = function(*subject, 0, NULL, c_size)
                size = min(size, max(c_size[0], SMALL))
            if code == CL_SUCCESS:
                block = ffi.new("char[]", max(size, self.size))
                code = function(*subject, size, block, c_size)
            if code == CL_SUCCESS:
                # Whatever size is reported: some drivers write less than a fixed type holds.
                used = self.size or min(c_size[0], size)
                destination.value = self.decode(ffi.unpack(block, used), platform)
        if size_ret is not None:
            size_ret.value = c_size[0]
        return code


class Bytes(ResultType):
    def __init__(self, size: int = 0) -> None:
        self.size = size

    def decode(self, raw: bytes, platform: Dispatcher | None) -> bytes:
        return raw


class Text(ResultType):
    def decode(self, raw: bytes, platform: Dispatcher | None) -> str:
        return raw.partition(b"\0")[0].decode(errors="replace")


class Texts(ResultType):
    """Pointers to strings that the driver owns."""

    def decode(self, raw: bytes, platform: Dispatcher | None) -> list[str]:
        texts = ffi.from_buffer("char*[]", raw)
        return [ffi.string(text).decode(errors="replace") for text in texts if text]


class Many(ResultType):
    def __init__(self, item: Any, length: int = 0) -> None:
        self.item, self.size = item, item._size * length
        self.array = f"{item.__name__}[]"

    def decode(self, raw: bytes, platform: Dispatcher | None) -> Any:
        return [self.item._from_c(value, platform) for value in ffi.from_buffer(self.array, raw)]


class One(Many):
    def __init__(self, item: Any) -> None:
        super().__init__(item, 1)
        # Room to spare, since callers often name a larger size than the result has.
        self.scratch, self.room = f"{item.__name__}[8]", 8 * self.size
        self.is_number = type(item) is IntegerType

    def ask(
        self,
        function: Any,
        subject: tuple[Any, ...],
        size: int,
        destination: Any,
        size_ret: Ref | None,
        platform: Dispatcher | None,
    ) -> int:
        if type(destination) is not Ref or size_ret is not None or size > self.room:
            return super().ask(function, subject, size, destination, size_ret, platform)
        block = allocate(self.scratch)
        code: int = function(*subject, size, block, NULL)
        if code == CL_SUCCESS:
            value = block[0]
            destination.value = value if self.is_number else self.item._from_c(value, platform)
        return code

    def decode(self, raw: bytes, platform: Dispatcher | None) -> Any:
        return self.item._from_c(ffi.from_buffer(self.array, raw)[0], platform)


class Blobs(ResultType):
    """Pointers to blocks that the caller allocates, whose sizes the query `sizes` gives."""

    def __init__(self, sizes: int) -> None:
        self.sizes = sizes

    def accept(self, command: str, name: str, value: object) -> Any:
        if isinstance(value, list):
            return accept.memories(command, name, value)
        destination = super().accept(command, name, value)
        if isinstance(destination, memoryview):
            # The driver would write through whatever bytes it found there.
            raise wrong_type(command, name, "a list of buffers or a Ref for this query", value)
        return destination

    def fault(self, command: str, subject: Handle, buffers: list[Any], size: int) -> str | None:
        if len(buffers) * POINTER_SIZE < size:
            return f" has {len(buffers)} entries, but param_value_size is {size}"
        function = platforms.of(subject).own(command)
        sizes = read_words(function, subject._address, self.sizes)[1] if function else []
        if len(buffers) < len(sizes):
            return f" has {len(buffers)} entries, but there are {len(sizes)} devices"
        return memory.first_fault(buffers[: len(sizes)], sizes, writable=True)

    def ask(
        self,
        function: Any,
        subject: tuple[Any, ...],
        size: int,
        destination: Any,
        size_ret: Ref | None,
        platform: Dispatcher | None,
    ) -> int:
        if not isinstance(destination, Ref | list):
            return super().ask(function, subject, size, destination, size_ret, platform)
        code, sizes = read_words(function, subject[0], self.sizes)
        if code != CL_SUCCESS:
            return code
        given = [None] * len(sizes) if isinstance(destination, Ref) else destination
        # Some drivers write through a NULL entry instead of skipping it.
        blocks = [
            bytearray(needed) if block is None else block
            for block, needed in zip(given, sizes, strict=False)
        ]
        pointers = memory.pointers(blocks)
        array = ffi.new("void*[]", pointers)
        if any(sizes) or size < ffi.sizeof(array):
            size = min(size, ffi.sizeof(array))
            code = super().ask(function, subject, size, array, size_ret, platform)
        elif size_ret is not None:  # asked for binaries that do not exist, rusticl (22.3) aborts
            size_ret.value = ffi.sizeof(array)
        if code == CL_SUCCESS and isinstance(destination, Ref):
            destination.value = [bytes(block) for block in blocks]
        return code


BYTES, TEXT, TEXTS = Bytes(), Text(), Texts()
