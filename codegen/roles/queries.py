"""The `param_value` of a query, whose type depends on `param_name`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..conventions import QUERY_TAIL
from ..queries import BLOBS
from .base import INVALID_VALUE, Refusal, Role


@dataclass(kw_only=True)
class Query(Role):
    @property
    def types(self) -> list[str]:
        return list(self.scope.facts.query_types(self.scope.command.name))

    @property
    def has_blobs(self) -> bool:
        return any(c_type.startswith(BLOBS) for c_type in self.types)

    @property
    def hint(self) -> str:
        return "Ref | Memory | list[Any] | None" if self.has_blobs else "Ref | Memory | None"

    def accept(self) -> Iterator[str]:
        if self.types:
            table = f"_query_types.{self.scope.command.name}"
            yield f"_result_type = {table}.get(param_name, _queries.BYTES)"
        else:
            yield "_result_type = _queries.BYTES"
        yield f"_destination: Any = {self.name}"
        yield f"if type({self.name}) is not Ref:"
        yield f"    _destination = {self.accept_call('_result_type.accept')}"

    def refusals(self) -> Iterator[Refusal]:
        size = "param_value_size"
        text = f"{self.name} and {size}_ret are both None"
        yield self.refuse(f"_destination is None and {size}_ret is None", INVALID_VALUE, text)
        if any(not c_type.endswith("[]") for c_type in self.types):
            text = f"{size} is {{{size}}}, but the result takes {{_result_type.size}} bytes"
            condition = f"_destination is not None and {size} < _result_type.size"
            condition += f" and not _queries.is_known_short(param_name, {size})"
            yield self.refuse(condition, INVALID_VALUE, text)
        call = f"_memory.fault(_destination, {size}, writable=True)"
        yield self.refuse_fault("type(_destination) is memoryview", call)
        if self.has_blobs:
            subject = self.scope.names[0]
            call = f"_result_type.fault(_command, {subject}, _destination, {size})"
            yield self.refuse_fault("isinstance(_destination, list)", call)

    def call(self, roles: Sequence[Role]) -> str:
        """The whole call: the result's type makes it, since some types need more than one."""
        leading = [role.argument for role in roles if role.name not in QUERY_TAIL]
        subject = ", ".join(leading) + "," * (len(leading) == 1)
        tail = f"param_value_size, _destination, param_value_size_ret, {self.scope.owner}"
        return f"_result_type.ask(_function, ({subject}), {tail})"
