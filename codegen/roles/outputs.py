"""Outputs: a Ref for one value, a list for several."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from .base import INVALID_VALUE, Refusal, Role


@dataclass(kw_only=True)
class OutValue(Role):
    optional: bool = True

    @property
    def hint(self) -> str:
        return "Ref | None"

    def accept(self) -> Iterator[str]:
        yield f"if {self.name} is not None and type({self.name}) is not Ref:"
        yield f"    {self.accept_call('_accept.ref')}"

    def refusals(self) -> Iterator[Refusal]:
        if not self.optional:
            yield self.refuse_none()

    @property
    def allocation(self) -> str:
        pointee = "void*" if self.parameter.depth > 1 else self.parameter.base
        return f'allocate("{pointee}*")'

    def convert(self) -> Iterator[str]:
        yield self.convert_unless_none(self.allocation, self.optional)

    def collect(self) -> Iterator[str]:
        pointee = replace(self.parameter, pointers=self.parameter.pointers - 1)
        assignment = f"{self.name}.value = {self.scope.from_c(pointee, f'{self.c_name}[0]')}"
        if self.optional:
            yield f"if {self.name} is not None:"
        yield "    " * self.optional + assignment


@dataclass(kw_only=True)
class ErrorCode(OutValue):
    def convert(self) -> Iterator[str]:
        # Always asked for: it tells whether a callback can still come.
        yield f"{self.c_name} = {self.allocation}"


@dataclass(kw_only=True)
class OutArray(Role):
    length: str
    total: str = ""  # in a command that enumerates, the output that says how many there are
    optional: bool = True

    @property
    def hint(self) -> str:
        return "list[Any] | None"

    def accept(self) -> Iterator[str]:
        yield self.accept_call("_accept.out_list")

    def refusals(self) -> Iterator[Refusal]:
        name, count, total = self.name, self.length, self.total
        if not self.optional:
            yield self.refuse_none()
        if total:
            text = f"{name} must be None when {count} is 0"
            yield self.refuse(f"{name} is not None and {count} == 0", INVALID_VALUE, text, count)
            text = f"{name} and {total} are both None"
            yield self.refuse(f"{name} is None and {total} is None", INVALID_VALUE, text, total)
        short = self.if_present(self.optional, f"len({name}) < {count}")
        text = f"len({name}) is {{len({name})}}, but {count} is {{{count}}}"
        yield self.refuse(short, INVALID_VALUE, text, count)

    def convert(self) -> Iterator[str]:
        yield self.convert_unless_none(f"_outputs.blank({self.item}, {self.length})", self.optional)

    def collect(self) -> Iterator[str]:
        fill = f"_outputs.fill({self.name}, {self.c_name}, {self.item}, {self.scope.owner})"
        if self.optional:
            yield f"if {self.name} is not None:"
        yield "    " * self.optional + fill
