"""Finds annotations that no longer match a registry. Generation ignores them; a test does not."""

import re
from collections.abc import Iterator
from fnmatch import filter as matched

from .annotate import rule_refusals
from .facts import Rule
from .queries import result_type
from .render import Renderer


def stale_rule(rule: Rule, renderer: Renderer) -> Iterator[str]:
    conditions = set()
    for glob in rule.commands:
        names = matched(renderer.annotated, glob)
        if not names:
            yield f"rules.toml: no command matches {glob}"
        for name in names:
            refusals = list(rule_refusals(rule, renderer.annotated[name].scope))
            conditions |= {refusal.condition for refusal in refusals}
            if not refusals:
                yield f"rules.toml: {name} lacks something in `{rule.when}`"
    if len(conditions) < len(rule.each):
        yield f"rules.toml: `{rule.when}` is never used for one of {rule.each}"


def stale_parameters(renderer: Renderer) -> Iterator[str]:
    facts = renderer.facts
    parameters = {name: each.scope.names for name, each in renderer.annotated.items()}
    for name in facts.by_name.keys() - {name for names in parameters.values() for name in names}:
        yield f"pointers.toml: no command has a parameter {name}"
    for glob, section in facts.by_command.items():
        commands = matched(parameters, glob)
        if not commands or section.get("like", glob) not in facts.by_command:
            yield f"pointers.toml: no command matches {glob}, or its `like` names no section"
        for command in commands:
            for name in section.keys() - {"like", *parameters[command]}:
                yield f"pointers.toml: {command} has no parameter {name}"


def stale_types(renderer: Renderer) -> Iterator[str]:
    facts, types = renderer.facts, renderer.types
    for name in (*facts.foreign_types, *facts.handles, *facts.struct_fields):
        if name not in types.kinds:
            yield f"types.toml: there is no type {name}"
    for name in facts.struct_fields.keys() & types.structs.keys():
        fields = {field.name for member in types.structs[name].members for field in member}
        for field, keys in facts.struct_fields[name].items():
            for missing in {field, keys["count"]} - fields:
                yield f"types.toml: {name} has no field {missing}"
    for command in facts.queries:
        for c_type in facts.query_types(command):
            if result_type(c_type, types, renderer.constants) is None:
                yield f"queries.toml: there is no type {c_type}"


def stale_annotations(renderer: Renderer) -> list[str]:
    facts, registry = renderer.facts, renderer.registry
    found = [*stale_parameters(renderer), *stale_types(renderer)]
    for rule in facts.rules:
        found += stale_rule(rule, renderer)
    constants = set(re.findall(r"\bCL_\w*[^\W_]\b", repr(facts)))
    found += [f"there is no constant {name}" for name in constants - registry.constants.keys()]
    globs = [*facts.queries, *facts.slots, *facts.also_in]
    globs += [glob for changes in facts.signature_changes.values() for glob in changes]
    globs += [*facts.links["shared_pages"], *(g for each in facts.chapters.values() for g in each)]
    found += [
        f"no command matches {glob}" for glob in globs if not matched(registry.commands, glob)
    ]
    for name in {*facts.links["documents"], *facts.signature_changes} - registry.extensions.keys():
        found.append(f"there is no extension {name}")
    return sorted(found)
