"""Lists what changed between two registries, for `clraw-codegen diff`."""

from dataclasses import dataclass

from .constants import Constants
from .facts import Facts
from .functions import dotted, prototype
from .model import Command, Registry, Struct
from .structs import member_text
from .typesystem import TypeSystem

WIDTH = 100


@dataclass(frozen=True)
class Entry:
    """One name of a registry."""

    line: str  # all of it, for when it is added or removed
    aspects: tuple[str, ...]  # the texts that can change
    parts: tuple[str, ...] = ()  # its parameters or members, which are hard to spot in a long text
    value: object = None  # if given, an equal one means no change, whatever the texts


Listing = dict[str, dict[str, Entry]]  # by heading, then by name


def command_entry(command: Command) -> Entry:
    names = " or ".join(sorted(extension.name for extension in command.extensions))
    source = f"OpenCL {dotted(command.version)}" if command.version else names or "no extension"
    aspects = (prototype(command), f"[{source}{', deprecated' * command.deprecated}]")
    return Entry("  ".join(aspects), aspects, tuple(map(str, command.parameters)))


def struct_entry(struct: Struct) -> Entry:
    members = [member_text(member) for member in struct.members]
    text = f"struct {struct.name} {{ {' '.join(members)} }}"
    return Entry(text, (text,), tuple(member.removesuffix(";") for member in members))


def listing(registry: Registry, facts: Facts) -> Listing:
    constants = Constants(registry, TypeSystem(registry, facts))
    values, extensions, types = {}, {}, {}
    for name, source in constants.sources.items():
        shown = source.replace(" if _WIDE else ", ", or with 32-bit pointers ")
        values[name] = Entry(f"{name} = {shown}", (shown,), value=constants.on_both_widths[name])
    for name, macro in registry.macros.items():
        body = constants.macro_source(macro, {each: each for each in macro.parameters})
        text = f"{name}({', '.join(macro.parameters)}) = {body}"
        values[name] = Entry(text, (text,))
    for name, extension in registry.extensions.items():
        revision = dotted(extension.revision) + " (experimental)" * extension.experimental
        extensions[name] = Entry(f"{name} {revision}", (revision,))
    for name, typedef in registry.typedefs.items():
        types[name] = Entry(f"typedef {typedef}", (f"typedef {typedef}",))
    types |= {name: struct_entry(struct) for name, struct in registry.structs.items()}
    commands = {name: command_entry(command) for name, command in registry.commands.items()}
    return {"Commands": commands, "Types": types, "Constants": values, "Extensions": extensions}


def change(name: str, old: Entry, new: Entry) -> str:
    """Empty if there is none."""
    pairs = [(was, now) for was, now in zip(old.aspects, new.aspects, strict=True) if was != now]
    if not pairs or (old.value is not None and old.value == new.value):
        return ""
    short = f"~ {name}: {'; '.join(f'{was} -> {now}' for was, now in pairs)}"
    if len(short) <= WIDTH and old.parts == new.parts:
        return short
    lines = [line for was, now in pairs for line in (f"was {was}", f"now {now}")]
    lines += [f"loses {part}" for part in old.parts if part not in new.parts]
    lines += [f"gains {part}" for part in new.parts if part not in old.parts]
    return "\n    ".join([f"~ {name}", *lines])


def differences(old: Listing, new: Listing) -> str:
    """A paragraph for each heading under which something differs."""
    paragraphs = []
    for heading in old:
        was, now = old[heading], new[heading]
        added = [f"+ {now[name].line}" for name in sorted(now.keys() - was.keys())]
        removed = [f"- {was[name].line}" for name in sorted(was.keys() - now.keys())]
        both = sorted(was.keys() & now.keys())
        changed = [text for name in both if (text := change(name, was[name], now[name]))]
        if added or removed or changed:
            counts = f"{len(added)} added, {len(removed)} removed, {len(changed)} changed"
            paragraphs.append("\n".join([f"{heading}: {counts}", *added, *removed, *changed]))
    return "\n\n".join(paragraphs)
