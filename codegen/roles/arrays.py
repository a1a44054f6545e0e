"""Input sequences: counted arrays, fixed arrays and property lists."""

from collections.abc import Iterator
from dataclasses import dataclass

from ..model import Declaration
from ..typesystem import Kind
from .base import INVALID_VALUE, Refusal, Role


@dataclass(kw_only=True)
class Counted(Role):
    """A sequence whose length is another parameter."""

    length: str
    optional: bool = False  # may be None whatever the count is
    nonempty: bool = False
    null_entries: bool = False
    code: str = INVALID_VALUE  # for None with a count, or a sequence with a count of 0
    length_code: str = INVALID_VALUE
    entry_code: str = ""

    def refusals(self) -> Iterator[Refusal]:
        name, count = self.name, self.length
        if self.nonempty:
            yield self.refuse(f"{count} == 0", self.code, f"{count} is 0", count)
            yield self.refuse_none(self.code)
        elif not self.optional:
            text = f"{name} is None, but {count} is {{{count}}}"
            yield self.refuse(f"{name} is None and {count}", self.code, text, count)
            text = f"{name} must be None when {count} is 0"
            yield self.refuse(f"{name} is not None and {count} == 0", self.code, text, count)
        text = f"len({name}) is {{len({name})}}, but {count} is {{{count}}}"
        yield self.refuse(self.if_given(f"len({name}) != {count}"), self.length_code, text, count)

    def if_given(self, condition: str) -> str:
        return self.if_present(not self.nonempty, condition)

    def convert_if_given(self, expression: str) -> str:
        return self.convert_unless_none(expression, not self.nonempty)

    def refuse_null_entries(self, condition: str, default_code: str) -> Iterator[Refusal]:
        if not self.null_entries:
            code = self.entry_code or default_code
            yield self.refuse(self.if_given(condition), code, f"{self.name} holds None")

    def refuse_entry_fault(self, call: str, *needs: str) -> Refusal:
        return self.refuse_fault("" if self.nonempty else f"{self.name} is not None", call, *needs)


@dataclass(kw_only=True)
class InArray(Counted):
    @property
    def hint(self) -> str:
        items = {Kind.HANDLE: f"{self.item} | None", Kind.STRUCT: self.item}
        if self.kind in items:
            return f"Sequence[{items[self.kind]}] | None"
        return "Numbers | None"

    def accept(self) -> Iterator[str]:
        functions = {Kind.HANDLE: "_accept.handles", Kind.STRUCT: "_accept.structs"}
        return self.accept_unless_none(functions.get(self.kind, "_accept.numbers"), self.item)

    def refusals(self) -> Iterator[Refusal]:
        yield from super().refusals()
        if self.kind is Kind.HANDLE:
            code = self.scope.null_code(self.item)
            yield from self.refuse_null_entries(f"not all({self.name})", code)
        elif self.kind is Kind.STRUCT:
            yield self.refuse_entry_fault(f"_structs.first_fault({self.name})")

    def convert(self) -> Iterator[str]:
        expressions = {
            Kind.HANDLE: f"_handles.addresses({self.name})",
            Kind.STRUCT: f"_memory.pointer(_structs.pack({self.item}, {self.name}))",
        }
        yield self.convert_if_given(expressions.get(self.kind, self.name))


@dataclass(kw_only=True)
class PointerArray(Counted):
    """An array of pointers: to strings, to memory, or to one `struct` each."""

    sizes: str = "None"  # the array that gives the size of each
    struct: str = ""

    @property
    def declaration(self) -> Declaration:
        return Declaration(self.name, "void", pointers=2)

    @property
    def is_text(self) -> bool:
        return self.parameter.base == "char"

    @property
    def hint(self) -> str:
        if self.struct:
            return f"Sequence[{self.struct}] | None"
        if self.parameter.base == "void":
            return "Sequence[Memory | None] | None"
        return "Sequence[str | Buffer | None] | None"

    def accept(self) -> Iterator[str]:
        if self.struct:
            return self.accept_unless_none("_accept.structs", self.struct)
        is_memory = self.parameter.base == "void"
        return self.accept_unless_none("_accept.memories" if is_memory else "_accept.blobs")

    def refusals(self) -> Iterator[Refusal]:
        yield from super().refusals()
        if self.struct:
            yield self.refuse_entry_fault(f"_structs.first_fault({self.name})")
            return
        yield from self.refuse_null_entries(f"_memory.holds_none({self.name})", INVALID_VALUE)
        check = "_memory.texts_fault" if self.is_text else "_memory.first_fault"
        needs = [self.sizes] if self.sizes in self.scope.names else []
        yield self.refuse_entry_fault(f"{check}({self.name}, {self.sizes})", *needs)

    @property
    def argument(self) -> str:
        """Not in a variable, for the reason given in `Memory`."""
        function = "_memory.text_pointers" if self.is_text else "_memory.pointers"
        pointers = f"{'_structs.pointers' if self.struct else function}({self.name})"
        return pointers if self.nonempty else f"NULL if {self.name} is None else {pointers}"


@dataclass(kw_only=True)
class Offsets(Counted):
    """Pointers into the parameter `base`, which the caller gives as byte offsets."""

    base: str

    @property
    def hint(self) -> str:
        return "Numbers | None"

    def accept(self) -> Iterator[str]:
        return self.accept_unless_none("_accept.numbers", "size_t")

    def convert(self) -> Iterator[str]:
        yield self.convert_if_given(f"_memory.pointers_into(c_{self.base}, {self.name})")


@dataclass(kw_only=True)
class FixedArray(Role):
    lengths: list[int]
    optional: bool = False

    @property
    def hint(self) -> str:
        return "Numbers | None"

    def accept(self) -> Iterator[str]:
        return self.accept_unless_none("_accept.numbers", self.item)

    def refusals(self) -> Iterator[Refusal]:
        if not self.optional:
            yield self.refuse_none()
        name, lengths = self.name, tuple(self.lengths)
        wrong = f"len({name}) not in {lengths}" if lengths[1:] else f"len({name}) != {lengths[0]}"
        text = f"len({name}) is {{len({name})}}, not {' or '.join(map(str, lengths))}"
        yield self.refuse(self.if_present(self.optional, wrong), INVALID_VALUE, text)

    def convert(self) -> Iterator[str]:
        # The driver may read the longest form, whichever was given.
        padding = ", 0" * (max(self.lengths) - min(self.lengths))
        padded = f"[*{self.name}{padding}]" if padding else self.name
        yield self.convert_unless_none(padded, self.optional)


@dataclass(kw_only=True)
class Properties(Role):
    optional: bool = True

    @property
    def hint(self) -> str:
        return "Properties | None"

    def accept(self) -> Iterator[str]:
        return self.accept_unless_none("_accept.properties", self.item)

    def refusals(self) -> Iterator[Refusal]:
        if not self.optional:
            yield self.refuse_none()
        yield self.refuse(
            self.if_present(self.optional, f"not {self.name}.terminated"),
            INVALID_VALUE,
            f"{self.name} lacks the 0 that ends a property list, after its last value",
        )

    def convert(self) -> Iterator[str]:
        yield self.convert_unless_none(f"{self.name}.padded()", self.optional)
