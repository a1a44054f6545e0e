"""Says what a platform must have for each command to be called."""

from .facts import Facts, matching
from .model import Command
from .parse import parse_version


def entry_point(command: Command, facts: Facts) -> str:
    """Source for the command's entry in generated/entry_points.py."""
    keys = []
    if command.version:
        keys.append(f"version={command.version}")
    elif command.extensions:
        names = [extension.name for extension in command.extensions]
        names += [name for more in matching(facts.also_in, command.name) for name in more]
        keys.append(f"extensions={tuple(names)}".replace("'", '"'))
        revision = command.extensions[0].revision
        changes = sorted(
            parse_version(text)
            for texts in matching(facts.signature_changes.get(names[0], {}), command.name)
            for text in texts
        )
        if earlier := [change for change in changes if change <= revision]:
            keys.append(f"since={earlier[-1]}")
        if later := [change for change in changes if change > revision]:
            keys.append(f"before={later[0]}")
    if command.name in facts.slots:
        keys.append(f"slot={facts.slots.index(command.name)}")
    return f"EntryPoint({', '.join(keys)})"
