"""Gives each parameter of a command its role, and puts the command's refusals in order."""

import json
import keyword
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields, replace

from .conditions import Inapplicable, keeping_fault
from .constants import Constants
from .conventions import guess
from .errors import GeneratorError
from .facts import Facts, Rule, Table, matches_any
from .model import Command, Declaration
from .roles import ROLES, Refusal, Role, Scope
from .typesystem import TypeSystem

# Keys whose value must be another parameter of the command.
PARAMETER_KEYS = ("length", "total", "sizes", "base", "view")
RESERVED_PREFIXES = ("_", "c_", "CL_")
RESERVED = frozenset(
    "allocate builtins bytes ffi from_buffer list memoryview refusals refuse thread".split()  # noqa: SIM905
)


@dataclass(frozen=True)
class Annotated:
    scope: Scope
    roles: list[Role]
    refusals: list[Refusal]


def python_name(name: str) -> str:
    """A C parameter's name, with an underscore after it where Python or clraw needs the word."""
    if name.startswith(RESERVED_PREFIXES) or name[0].isupper():
        return f"arg_{name.lstrip('_')}"
    return name + "_" * (keyword.iskeyword(name) or name in RESERVED)


def annotate(command: Command, types: TypeSystem, constants: Constants, facts: Facts) -> Annotated:
    renamed = tuple(
        replace(parameter, name=python_name(parameter.name) + "_" * (parameter.name in types.kinds))
        for parameter in map(types.unaliased, command.parameters)
    )
    result = types.unaliased(command.result)
    scope = Scope(replace(command, parameters=renamed, result=result), types, constants, facts)
    if len(set(scope.names)) != len(renamed):
        raise GeneratorError(f"{command.name} has two parameters of one name")
    written = facts.about_parameters(command.name)
    roles, own_refusals = [], {}
    for index, parameter in enumerate(renamed):
        try:
            role = make_role(scope, index, written.get(parameter.name, {}))
            own_refusals[parameter.name] = list(role.refusals())
        except Inapplicable as missing:
            raise GeneratorError(
                f"{command.name}, parameter {parameter.name}: its annotation needs {missing},"
                " which is not there; correct it in registry/pointers.toml"
            ) from None
        except GeneratorError as error:
            raise GeneratorError(f"{command.name}, parameter {parameter.name}: {error}") from None
        roles.append(role)
    return Annotated(scope, roles, ordered_refusals(scope, own_refusals))


def make_role(scope: Scope, index: int, written: Table) -> Role:
    parameter = scope.command.parameters[index]
    keys = guess(scope.command.parameters, index, scope.types)
    if parameter.depth or parameter.callback is not None:
        keys = overlay(keys, scope.facts.by_name.get(parameter.name, {}), strict=False)
    keys = overlay(keys, written, strict=True)
    if keys.get("role") not in ROLES:
        raise GeneratorError(unsettled(scope.command, parameter))
    for key in PARAMETER_KEYS:
        if key in keys and keys[key] not in scope.names:
            raise Inapplicable(keys[key])
    if "struct" in keys and keys["struct"] not in scope.types.structs:
        raise Inapplicable(keys["struct"])
    role = keys.pop("role")
    try:
        return ROLES[role](scope=scope, parameter=parameter, **keys)
    except TypeError:
        allowed = [field.name for field in fields(ROLES[role])][2:]
        raise GeneratorError(
            f"the role {role} takes the keys {allowed}, not {list(keys)}"
        ) from None


def overlay(keys: Table, more: Table, strict: bool) -> Table:
    """Add `more` to `keys`. A new role keeps only the keys that it understands."""
    merged = keys | more
    role = ROLES.get(merged.get("role", ""))
    if role is None:
        return merged
    understood = {"role", *(field.name for field in fields(role))}
    return {key: merged[key] for key in merged if key in understood or (strict and key in more)}


def unsettled(command: Command, parameter: Declaration) -> str:
    if not parameter.depth:
        return f"`{parameter}` passes a struct by value, which cannot be bound"
    if parameter.base == "void" and parameter.depth == 1:
        keys = 'role = "memory", size = "<its size in bytes>"'
    else:
        role = "pointer_array" if parameter.depth > 1 else "in_array"
        role = role if parameter.const else "out_array"
        keys = f'role = "{role}", length = "<the parameter that counts it>"'
    return (
        f"nothing says how the driver uses `{parameter}`; under [commands.{command.name}] in"
        f" registry/pointers.toml, add a line like: {parameter.name} = {{ {keys} }}"
    )


def rule_refusals(rule: Rule, scope: Scope) -> Iterator[Refusal]:
    """The refusals that `rule` gives one command: none where it lacks what the rule names."""
    for word in rule.each:
        try:
            condition = scope.translate(rule.when.replace("$", word))
        except Inapplicable:
            continue
        if rule.code in scope.constants:
            reason = json.dumps(rule.says.replace("$", word))
            code = condition.code
            if "{}" in reason:
                code, reason = keeping_fault(code), "f" + reason.replace("{}", "{_fault}")
            yield Refusal(code, rule.code, reason, condition.parameters)


def ordered_refusals(scope: Scope, own: dict[str, list[Refusal]]) -> list[Refusal]:
    """Sort by parameter, so that no test reads a parameter that has not passed its own."""
    position = {name: index for index, name in enumerate(scope.names)}
    placed: list[tuple[tuple[int, int], Refusal]] = []
    passed = {}
    for name, refusals in own.items():
        last = position[name]
        for refusal in refusals:
            last = max([last, *(position[other] for other in refusal.needs)])
            # One that waits for a later parameter also waits for that parameter's own refusals.
            placed.append(((last, last > position[name]), refusal))
        passed[name] = last
    for rule in scope.facts.rules:
        if matches_any(scope.command.name, rule.commands):
            for refusal in rule_refusals(rule, scope):
                placed.append(((max(passed[name] for name in refusal.needs), 2), refusal))
    return list(reachable(refusal for _, refusal in sorted(placed, key=lambda pair: pair[0])))


def reachable(refusals: Iterable[Refusal]) -> Iterator[Refusal]:
    """Leave out each `a and b` that comes after a refusal of `b` alone."""
    earlier: set[str] = set()
    for refusal in refusals:
        if " or " in refusal.condition or refusal.condition.rpartition(" and ")[2] not in earlier:
            yield refusal
        earlier.add(refusal.condition)
