"""Untyped pointers: host memory, shared memory, and the objects of other APIs."""

from collections.abc import Iterator
from dataclasses import dataclass

from ..model import Declaration
from .base import Refusal, Role


@dataclass(kw_only=True)
class Memory(Role):
    size: str = ""  # an expression for the bytes that the call touches; none for a bare address
    writable: bool | str | None = None  # by default, if it has a size and is not const
    optional: bool = False
    addresses: bool = True  # false where an int is far more likely a value than an address
    handle_code: str = ""  # if given, a handle is accepted; the code is for a wrong size
    unsized_code: str = ""  # the code for when `size` gives None
    pad: int | None = None  # pass a private copy, at least this long

    @property
    def declaration(self) -> Declaration:
        return Declaration(self.name, "void", pointers=1)

    @property
    def hint(self) -> str:
        if self.addresses:
            return "Memory | None"
        return "Value | Handle | None" if self.handle_code else "Value | None"

    def accept(self) -> Iterator[str]:
        if self.handle_code:
            yield f"if not isinstance({self.name}, Handle):"
            yield f"    {self.name} = {self.accept_call('_accept.value')}"
        else:
            function = "_accept.memory" if self.addresses else "_accept.value"
            yield f"{self.name} = {self.accept_call(function)}"

    def refusals(self) -> Iterator[Refusal]:
        name = self.name
        if not self.optional:
            yield self.refuse_none()
        size = self.scope.translate(self.size or "0")
        writable = self.writable
        if writable is None:
            writable = bool(self.size) and not self.parameter.const and self.pad is None
        writes = self.scope.translate(str(writable))
        needs = size.parameters | writes.parameters
        if self.handle_code:
            condition = f"isinstance({name}, Handle) and {size.code} != POINTER_SIZE"
            text = f"{name} is a handle, but {size.code} is not the size of one"
            yield self.refuse(condition, self.handle_code, text, *needs)

        is_buffer = f"isinstance({name}, memoryview)"
        extent = size.code
        if self.unsized_code:
            condition = f"{is_buffer} and (_size := {extent}) is None"
            text = f"the size of {name} cannot be checked: the image or its format is not known"
            yield self.refuse(condition, self.unsized_code, text, *needs)
            extent = "_size or 0"
        listed = f"{name}, {extent}" + (f", writable={writes.code}" if writable else "")
        yield self.refuse_fault(is_buffer, f"_memory.fault({listed})", *needs)

    def convert(self) -> Iterator[str]:
        if self.handle_code:
            yield f"{self.c_name} = _memory.argument_pointer({self.name})"
        elif self.pad is not None:
            yield f"{self.c_name} = _memory.private_copy({self.name}, {self.pad})"
        else:
            yield f"{self.c_name} = _memory.pointer({self.name})"
