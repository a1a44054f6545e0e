"""Gives each parameter of a command its role, and puts the command's refusals in order."""

import json
import keyword
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields, replace

from .conditions import Inapplicable, keeping_fault
from .constants import Constants
from .conventions import guess
from .errors import GeneratorError, nearest, raise_all
from .facts import Facts, Rule, Table, matches_any
from .model import Command, Declaration
from .role_choice import key_faults, suggestion, suitable_roles
from .roles import ROLES, Refusal, Role, Scope
from .typesystem import TypeSystem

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


def python_parameters(command: Command, types: TypeSystem) -> tuple[Declaration, ...]:
    return tuple(
        replace(parameter, name=python_name(parameter.name) + "_" * (parameter.name in types.kinds))
        for parameter in map(types.unaliased, command.parameters)
    )


def annotate(command: Command, types: TypeSystem, constants: Constants, facts: Facts) -> Annotated:
    renamed = python_parameters(command, types)
    result = types.unaliased(command.result)
    scope = Scope(replace(command, parameters=renamed, result=result), types, constants, facts)
    if len(set(scope.names)) != len(renamed):
        raise GeneratorError(f"{command.name} has two parameters of one name")
    written = facts.about_parameters(command.name)
    roles, own_refusals, faults = [], {}, []
    for index, parameter in enumerate(renamed):
        subject = f"{command.name}, parameter {parameter.name}"
        try:
            roles.append(make_role(scope, index, written.get(parameter.name, {})))
            own_refusals[parameter.name] = list(roles[-1].refusals())
        except Inapplicable as missing:
            ending = nearest(str(missing), scope.names) if parameter.name in written else ""
            faults.append(
                f"{subject}: its annotation needs {missing}, which is not there"
                + (ending or f"; {cure(parameter, scope)}")
            )
        except GeneratorError as error:
            faults.append(f"{subject}: {error}")
    raise_all(faults)
    return Annotated(scope, roles, ordered_refusals(scope, own_refusals))


def make_role(scope: Scope, index: int, written: Table) -> Role:
    parameter = scope.command.parameters[index]
    if not (suitable := suitable_roles(parameter, scope)):
        raise GeneratorError(f"`{parameter}` passes a struct by value, which cannot be bound")
    if (role := written.get("role", suitable[0])) not in suitable:
        raise GeneratorError(
            f"`{parameter}` can have the role {' or '.join(suitable)}, not {role!a};"
            f" {correction(scope)}"
        )
    keys = guess(scope.command.parameters, index, scope.types)
    by_name = scope.facts.by_name.get(parameter.name, {})
    is_pointer = parameter.depth or parameter.callback is not None
    if is_pointer and by_name.get("role", suitable[0]) in suitable:
        keys = overlay(keys, by_name, strict=False)
    keys = overlay(keys, written, strict=True)
    if (role := keys.pop("role", None)) not in suitable:
        raise GeneratorError(
            f"nothing says how the driver uses `{parameter}`; {cure(parameter, scope)}"
        )
    if type(keys.get("size")) is int and keys["size"] >= 0:
        keys["size"] = str(keys["size"])
    if fault := next(key_faults(role, keys, parameter, scope), None):
        ending = correction(scope) if written else cure(parameter, scope)
        raise GeneratorError(fault if fault.endswith("?") else f"{fault}; {ending}")
    return ROLES[role](scope=scope, parameter=parameter, **keys)


def overlay(keys: Table, more: Table, strict: bool) -> Table:
    """Add `more` to `keys`. A new role keeps only the keys that it understands."""
    merged = keys | more
    role = ROLES.get(merged.get("role", ""))
    if role is None:
        return merged
    understood = {"role", *(field.name for field in fields(role))}
    return {key: merged[key] for key in merged if key in understood or (strict and key in more)}


def section_of(scope: Scope) -> str:
    return f"under [commands.{scope.command.name}] in {scope.facts.where('pointers')}"


def correction(scope: Scope) -> str:
    return f"correct it {section_of(scope)}"


def cure(parameter: Declaration, scope: Scope) -> str:
    if not parameter.depth or parameter.name in scope.facts.about_parameters(scope.command.name):
        return f"give it a role and its keys {section_of(scope)}"
    return f"{section_of(scope)}, add a line like: {suggestion(parameter, scope)}"


def rule_refusals(rule: Rule, scope: Scope) -> Iterator[Refusal]:
    """The refusals that `rule` gives one command: none where it lacks what the rule names."""
    for word in rule.each:
        try:
            condition = scope.translate(rule.when.replace("$", word))
        except Inapplicable:
            continue
        if rule.code in scope.constants:
            reason = json.dumps(rule.says.replace("$", word), ensure_ascii=False)
            code = condition.code
            if "{}" in reason:
                parts = (re.sub("([{}])", r"\1\1", part) for part in reason.split("{}"))
                code, reason = keeping_fault(code), "f" + "{_fault}".join(parts)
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
