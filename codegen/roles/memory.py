"""Untyped pointers: host memory, shared memory, and the objects of other APIs."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from ..conditions import Inapplicable
from ..errors import GeneratorError
from ..model import Declaration
from .base import INVALID_VALUE, Refusal, Role


@dataclass(kw_only=True)
class Memory(Role):
    size: str = ""  # an expression for the bytes that the call touches; none for a bare address
    writable: bool | str | None = None  # by default, if it has a size and is not const
    optional: bool = False
    addresses: bool = True  # false where an int is far more likely a value than an address
    structs: bool = False  # whether a struct may stand for it
    handles: list[str] = field(default_factory=list)  # the kinds that stand for their own address
    handle_code: str = INVALID_VALUE  # for a handle with a size that is not a pointer's
    unsized_code: str = ""  # the code for when `size` gives None
    pad: int | None = None  # pass a private copy, at least this long

    @property
    def declaration(self) -> Declaration:
        return Declaration(self.name, "void", pointers=1)

    @property
    def kinds(self) -> str:
        return " | ".join(kind for kind in self.handles if kind in self.scope.types.kinds)

    @property
    def hint(self) -> str:
        if self.addresses:
            return "Memory | None"
        return f"Value | {self.kinds} | None" if self.kinds else "Value | None"

    def accept(self) -> Iterator[str]:
        if self.addresses:
            function = "description" if self.structs else "memory" if self.size else "address"
            yield from self.accept_unless_none(f"_accept.{function}")
            return
        kinds = self.kinds.split(" | ") if self.kinds else []
        usual = (f"type({self.name}) is not {kind}" for kind in [*kinds[:1], "bytes"])
        listed = [f"({', '.join(kinds)}{',' * (len(kinds) == 1)})"] if kinds else []
        yield f"if {' and '.join(usual)}:"
        yield f"    {self.name} = {self.accept_call('_accept.value', *listed)}"

    def refusals(self) -> Iterator[Refusal]:
        name = self.name
        if not self.optional:
            yield self.refuse_none()
        size = self.scope.translate(self.size or "0")
        writable = self.writable
        if writable is None:
            writable = bool(self.size) and not self.parameter.const and self.pad is None
        try:
            writes = self.scope.translate(str(writable))
        except Inapplicable:  # said of every parameter of this name, and this command differs
            writes = self.scope.translate("True")
        needs = size.parameters | writes.parameters
        if self.kinds:
            condition = f"{size.code} != POINTER_SIZE and isinstance({name}, Handle)"
            text = f"{name} is a handle, but {size.code} is not the size of one"
            yield self.refuse(condition, self.handle_code, text, *needs)

        is_buffer = f"type({name}) is memoryview"
        extent = size.code
        if self.unsized_code:
            condition = f"{is_buffer} and (_size := {extent}) is None"
            text = f"the size of {name} cannot be checked: the image or its format is not known"
            yield self.refuse(condition, self.unsized_code, text, *needs)
            extent = "_size or 0"
        if not self.addresses:
            if writable or self.unsized_code:
                raise GeneratorError("a value to copy must be const, and have a known size")
            condition = f"type({name}) is bytes and len({name}) < {extent}"
            text = f"{name} has {{len({name})}} bytes, but the call needs {{{extent}}}"
            yield self.refuse(condition, INVALID_VALUE, text, *needs)
        listed = f"{name}, {extent}" + (f", writable={writes.code}" if writable else "")
        if extent.isidentifier() and not writable:  # spares the usual call another
            is_buffer += f" and ({name}.nbytes < {extent} or not {name}.c_contiguous)"
        yield self.refuse_fault(is_buffer, f"_memory.fault({listed})", *needs)

    def convert(self) -> Iterator[str]:
        if self.pad is not None:
            yield f"{self.c_name} = _memory.private_copy({self.name}, {self.pad})"

    @property
    def argument(self) -> str:
        # Never in a variable. Before 3.12.7, Python crashes on collecting a memoryview together
        # with a pointer into it, as it would those of a frame that a traceback has kept.
        name = self.name
        if self.pad is not None:
            return self.c_name
        if self.addresses:
            pointer = f"from_buffer({name}) if type({name}) is memoryview else {name}"
            return pointer + " or NULL" * self.optional
        pointer = f"_memory.{'argument_pointer' if self.kinds else 'pointer'}({name})"
        return f"{name} if type({name}) is bytes else {pointer}"
