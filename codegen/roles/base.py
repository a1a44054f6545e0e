"""What all roles share."""

from collections.abc import Iterator
from dataclasses import dataclass

from ..conditions import Condition, translate
from ..constants import Constants
from ..facts import Facts
from ..model import Command, Declaration
from ..typesystem import Kind, TypeSystem

INVALID_VALUE = "CL_INVALID_VALUE"


@dataclass(frozen=True)
class Refusal:
    condition: str
    code: str
    reason: str  # Python source for a str
    needs: frozenset[str] = frozenset()  # the parameters that it reads, beside its role's own


@dataclass
class Scope:
    """A command, with its parameters under their Python names, and all that is known around it."""

    command: Command
    types: TypeSystem
    constants: Constants
    facts: Facts
    # Source for the platform that new handles belong to, where the call tells.
    owner: str = "None"

    @property
    def names(self) -> list[str]:
        return [parameter.name for parameter in self.command.parameters]

    def translate(self, expression: str) -> Condition:
        return translate(expression, self.names, self.constants)

    def known_code(self, code: str) -> str:
        return code if code in self.constants else INVALID_VALUE

    def null_code(self, handle: str) -> str:
        """The error for a NULL handle of this kind."""
        conventional = "CL_INVALID_" + handle.removeprefix("cl_").upper()
        return self.known_code(self.facts.handles.get(handle, {}).get("invalid", conventional))

    def from_c(self, declaration: Declaration, value: str) -> str:
        """Source that turns one C value of `declaration`'s type into its Python form."""
        kind = self.types.kind(declaration)
        if declaration.pointers or kind is Kind.ADDRESS:
            return f"_memory.address_or_none({value})"
        if kind is Kind.NUMBER:
            return value
        if self.facts.is_traced(declaration.base):
            return f"_handles.made({declaration.base}, {value}, {self.owner})"
        return f"{declaration.base}._from_c({value}, {self.owner})"


@dataclass(kw_only=True)
class Role:
    """One parameter. The fields of each subclass are the keys that an annotation may give."""

    scope: Scope
    parameter: Declaration

    @property
    def name(self) -> str:
        return self.parameter.name

    @property
    def c_name(self) -> str:
        return f"c_{self.name}"

    @property
    def item(self) -> str:
        """The Python object for the type that the parameter holds or points to."""
        return self.scope.types.python_name(self.parameter.base)

    @property
    def kind(self) -> Kind:
        return self.scope.types.kind(self.parameter)

    @property
    def declaration(self) -> Declaration:
        """The parameter as cffi is told of it."""
        return self.parameter

    @property
    def hint(self) -> str:
        raise NotImplementedError

    @property
    def argument(self) -> str:
        """What is passed to the C function."""
        return self.c_name

    def accept(self) -> Iterator[str]:
        """Statements that raise for a wrong Python type, and leave the value in a normal form."""
        yield from ()

    def refusals(self) -> Iterator[Refusal]:
        yield from ()

    def convert(self) -> Iterator[str]:
        """Statements before the call."""
        yield from ()

    def collect(self) -> Iterator[str]:
        """Statements after the call."""
        yield from ()

    def accept_call(self, function: str, *arguments: str) -> str:
        listed = ", ".join(["_command", f'"{self.name}"', self.name, *arguments])
        return f"{function}({listed})"

    def accept_unless_none(self, function: str, *arguments: str) -> Iterator[str]:
        yield f"if {self.name} is not None:"
        yield f"    {self.name} = {self.accept_call(function, *arguments)}"

    def convert_unless_none(self, expression: str, optional: bool = True) -> str:
        if optional:
            return f"{self.c_name} = NULL if {self.name} is None else {expression}"
        return f"{self.c_name} = {expression}"

    def refuse(self, condition: str, code: str, text: str, *needs: str) -> Refusal:
        reason = f'f"{text}"' if "{" in text else f'"{text}"'
        return Refusal(condition, self.scope.known_code(code), reason, frozenset(needs))

    def refuse_none(self, code: str = INVALID_VALUE) -> Refusal:
        return self.refuse(f"{self.name} is None", code, f"{self.name} is None")

    def refuse_fault(self, guard: str, call: str, *needs: str) -> Refusal:
        """Refuse if `call` returns the text of a fault, which continues the parameter's name."""
        condition = f"{guard} and (_fault := {call})" if guard else f"_fault := {call}"
        return self.refuse(condition, INVALID_VALUE, f"{self.name}{{_fault}}", *needs)

    def if_present(self, optional: bool, condition: str) -> str:
        return f"{self.name} is not None and {condition}" if optional else condition
