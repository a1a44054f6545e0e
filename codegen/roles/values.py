"""Single inputs: numbers, handles, strings and structs."""

from collections.abc import Iterator
from dataclasses import dataclass

from .base import INVALID_VALUE, Refusal, Role


@dataclass(kw_only=True)
class Number(Role):
    @property
    def is_float(self) -> bool:
        return self.scope.types.arithmetic(self.parameter.base).kind == "float"

    @property
    def hint(self) -> str:
        return "float" if self.is_float else "Integer"

    @property
    def argument(self) -> str:
        return self.name

    def accept(self) -> Iterator[str]:
        checked = f'{self.name} = {self.item}._accept(_command, "{self.name}", {self.name})'
        bits = self.scope.types.arithmetic(self.parameter.base).bits
        if self.is_float or 0 < bits < 32:
            yield checked
            return
        # The usual numbers are tested in line, since a call would cost more than the driver does.
        yield f"if type({self.name}) is not int or {self.name} < 0 or {self.name} > QUICK_MAX:"
        yield f"    {checked}"


@dataclass(kw_only=True)
class Handle(Role):
    optional: bool = False

    @property
    def hint(self) -> str:
        return f"{self.item} | None"

    @property
    def argument(self) -> str:
        return self.c_name if self.optional else f"{self.name}._address"

    def accept(self) -> Iterator[str]:
        yield f"if type({self.name}) is not {self.item}:"
        yield f"    {self.accept_call('_accept.handle', self.item)}"

    def refusals(self) -> Iterator[Refusal]:
        if not self.optional:
            yield self.refuse_none(self.scope.null_code(self.item))

    def convert(self) -> Iterator[str]:
        if self.optional:
            yield f"{self.c_name} = 0 if {self.name} is None else {self.name}._address"


@dataclass(kw_only=True)
class String(Role):
    optional: bool = False

    @property
    def hint(self) -> str:
        return "str | bytes | None"

    def accept(self) -> Iterator[str]:
        return self.accept_unless_none("_accept.string")

    def refusals(self) -> Iterator[Refusal]:
        if not self.optional:
            yield self.refuse_none()
        yield self.refuse(
            self.if_present(self.optional, f"_memory.has_inner_nul({self.name})"),
            INVALID_VALUE,
            f"{self.name} holds a NUL, where C would cut it short",
        )

    def convert(self) -> Iterator[str]:
        yield self.convert_unless_none(self.name, self.optional)


@dataclass(kw_only=True)
class StructValue(Role):
    struct: str = ""
    optional: bool = False
    code: str = INVALID_VALUE

    @property
    def item(self) -> str:
        return self.struct or self.parameter.base

    @property
    def hint(self) -> str:
        return f"{self.item} | None"

    def accept(self) -> Iterator[str]:
        yield self.accept_call("_accept.struct", self.item)

    def refusals(self) -> Iterator[Refusal]:
        if not self.optional:
            yield self.refuse_none(self.code)
        members = self.scope.types.structs[self.item].members
        if any(field.pointers for member in members for field in member):
            guard = f"{self.name} is not None" if self.optional else ""
            yield self.refuse_fault(guard, f"{self.name}._fault()")

    def convert(self) -> Iterator[str]:
        yield self.convert_unless_none(f"_memory.pointer({self.name}._pack())", self.optional)
