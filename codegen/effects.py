"""Which commands take references, and which give them back."""

from collections.abc import Iterable

from .annotate import Annotated
from .roles import ROLES

ROLE_NAMES = {role: name for name, role in ROLES.items()}


def effect(annotated: Annotated) -> str:
    """What a command does to the count of an object, by the conventions of its name."""
    command = annotated.scope.command
    roles = [ROLE_NAMES[type(role)] for role in annotated.roles]
    for verb in ("retain", "release"):
        if command.name.startswith(f"cl{verb.title()}") and roles == ["handle"]:
            return verb
    if "Alloc" in command.name and command.result.pointers:
        return "allocate"
    if "Free" in command.name and {"memory", "pointer_array"} & set(roles):
        return "free"
    return "create" if command.name.startswith("clCreate") else ""


def releasers(commands: Iterable[Annotated]) -> dict[str, str]:
    """For each kind of handle that has a count, the first command that lowers it."""
    found: dict[str, str] = {}
    for each in commands:
        if effect(each) == "release":
            found.setdefault(each.roles[0].parameter.base, each.scope.command.name)
    return found
