"""Turns registry/queries.toml into the tables of generated/query_types.py."""

import re

from .constants import Constants
from .facts import Facts
from .model import Registry
from .typesystem import Kind, TypeSystem

BLOBS = "blobs sized by "
FIXED_FORMS = {
    "char[]": "TEXT",
    "char*[]": "TEXTS",
    "cl_uchar[]": "BYTES",
    "void*": "One(t.address)",
    "void*[]": "Many(t.address)",
}


def result_type(c_type: str, types: TypeSystem, constants: Constants) -> str | None:
    """Source for the runtime's description of `c_type`; None if this registry lacks the type."""
    if c_type in FIXED_FORMS:
        return FIXED_FORMS[c_type]
    if c_type.startswith(BLOBS):
        sizes = c_type.removeprefix(BLOBS)
        return f"Blobs(c.{sizes})" if sizes in constants else None
    parts = re.fullmatch(r"(\w+)(?:\[([1-9][0-9]{0,5}|)\])?", c_type)
    if parts is None or types.kinds.get(parts[1], Kind.OPAQUE) is Kind.OPAQUE:
        return None
    item, length = types.python_name(parts[1]), parts[2]
    if length is None:
        return f"One(t.{item})"
    if item == "cl_uchar":
        return f"Bytes({length})"
    return f"Many(t.{item}, {length})" if length else f"Many(t.{item})"


def query_tables(
    registry: Registry, facts: Facts, types: TypeSystem, constants: Constants
) -> dict[str, dict[str, str]]:
    """For each query command, source for the result type of each token, in the tokens' order."""
    tables = {}
    for command in facts.queries:
        if command in registry.commands:
            entries = [
                (token, source)
                for c_type, tokens in facts.query_types(command).items()
                if (source := result_type(c_type, types, constants))
                for token in tokens
                if token in constants
            ]
            tables[command] = dict(sorted(entries, key=lambda e: (constants.values[e[0]], e[0])))
    return tables
