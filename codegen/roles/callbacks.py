"""Callbacks and their user data."""

from collections.abc import Iterator
from dataclasses import dataclass

from ..conventions import count_before
from ..errors import GeneratorError
from ..model import Declaration
from .base import INVALID_VALUE, Refusal, Role


@dataclass(kw_only=True)
class Callback(Role):
    """A callback that the driver calls once, unless `until` is given."""

    optional: bool = False
    lone_user_data: bool = False  # user data without the callback is no error
    also_after: str = ""  # an error code after which the driver may still call it
    until: str = ""  # it may be called until this command reports the end of the new object
    view: str = ""  # with no user data: the size of the block that is its one argument

    def __post_init__(self) -> None:
        has_user_data = "user_data" in self.scope.names and self.parameters[-1:] == (
            Declaration("user_data", "void", pointers=1),
        )
        if self.parameter.c_type != "void" or not (has_user_data or self.view):
            raise GeneratorError("a callback must return void and end in `void* user_data`")

    @property
    def parameters(self) -> tuple[Declaration, ...]:
        return self.parameter.callback or ()

    @property
    def typedef(self) -> str:
        return f"{self.scope.command.name}_{self.name}"

    @property
    def hint(self) -> str:
        if self.view:
            return "Callable[[Any], object] | None"
        hints = [self.python_form(index)[0] for index in range(len(self.parameters) - 1)]
        return f"Callable[[{', '.join([*hints, 'Any'])}], object] | None"

    def python_form(self, index: int) -> tuple[str, str]:
        """The type of one of the callback's arguments, and source that converts it from `c`."""
        parameter, value = self.parameters[index], f"c[{index}]"
        names = [other.name for other in self.parameters]
        following = self.parameters[index + 1]
        if parameter.depth == 2 and (count := count_before(self.parameters, index)):
            return "list[int]", f"_callbacks.addresses({value}, c[{names.index(count)}])"
        if parameter.c_type == "const char*":
            return "str", f"_callbacks.text({value})"
        if parameter.c_type == "const void*" and following.c_type == "size_t":
            return "bytes", f"_callbacks.copied({value}, c[{index + 1}])"
        # A handle can be NULL here, but rarely is: `Any` spares each callback an assertion.
        is_number = self.scope.types.is_arithmetic(parameter.c_type)
        return "int" if is_number else "Any", self.scope.from_c(parameter, value)

    def accept(self) -> Iterator[str]:
        yield self.accept_call("_accept.callback")

    def refusals(self) -> Iterator[Refusal]:
        if not self.optional:
            yield self.refuse_none()
        elif not self.lone_user_data:
            condition = f"{self.name} is None and user_data is not None"
            yield self.refuse(condition, INVALID_VALUE, f"user_data is given without {self.name}")

    def convert(self) -> Iterator[str]:
        if self.view:
            made = f'_callbacks.BlockCallback("{self.typedef}", {self.name}, {self.view})'
        else:
            values = [self.python_form(index)[1] for index in range(len(self.parameters) - 1)]
            converter = f"lambda c: [{', '.join(values)}]"
            once = ", once=False" if self.until else ""
            made = (
                f'_callbacks.Callback("{self.typedef}", {self.name}, user_data, {converter}{once})'
            )
        yield f"_callback = {made}"

    @property
    def argument(self) -> str:
        return "_callback.pointer"

    def collect(self) -> Iterator[str]:
        if "errcode_ret" not in self.scope.names and self.scope.command.result.c_type != "cl_int":
            return  # nothing says that it failed
        code = "c_errcode_ret[0]" if "errcode_ret" in self.scope.names else "_result"
        also = (
            f" and {code} != {self.also_after}" if self.also_after in self.scope.constants else ""
        )
        yield f"if {code} != CL_SUCCESS{also}:"
        yield "    _callback.drop()"
        if self.until:
            made = f"{self.scope.command.result.base}._from_c(_result, {self.scope.owner})"
            yield "else:"
            yield f'    _callback.drop_with({made}, "{self.until}")'


@dataclass(kw_only=True)
class UserData(Role):
    @property
    def hint(self) -> str:
        return "object"

    @property
    def argument(self) -> str:
        has_callback = any(other.callback is not None for other in self.scope.command.parameters)
        return "_callback.key" if has_callback else "NULL"
