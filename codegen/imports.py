"""Works out a generated module's imports from the names that its code uses."""

import ast
from collections.abc import Mapping

from .layout import fold

STANDARD = {
    "Callable": "collections.abc",
    "Sequence": "collections.abc",
    "starmap": "itertools",
    "Any": "typing",
    "Final": "typing",
}
RUNTIME = {
    "c": ("allocate", "from_buffer", "NULL", "POINTER_SIZE", "QUICK_MAX"),
    "fields": (
        "ArrayField", "HandleField", "NumberField", "NumbersField", "PointerField", "StructField",
        "TextField", "one_of",
    ),
    "handles": ("ExtensionHandle", "Handle"),
    "hints": ("Buffer", "Integer", "Memory", "Numbers", "Properties", "Value"),
    "ref": ("Ref",),
    "refusals": ("refusals", "refuse", "thread"),
    "scalars": ("AddressType", "FloatType", "IntegerType"),
    "structs": ("Struct",),
}  # fmt: skip
# Imported whole, under names that no C parameter can hide.
RUNTIME_MODULES = (
    "accept", "allocations", "callbacks", "handles", "memory", "outputs", "platforms", "queries",
    "rules", "structs",
)  # fmt: skip


def import_block(body: str, siblings: Mapping[str, str], depth: int) -> str:
    """The imports that `body` needs.

    `siblings` gives the module of generated/ that defines each name, and `depth` says how many
    folders below generated/ the body lies.
    """
    here = "." * (depth + 1)
    runtime = f"{here}._runtime"
    # Each name's module, and how it is imported from there.
    sources = {name: (module, name) for name, module in STANDARD.items()}
    sources |= {name: (f"{runtime}.{m}", name) for m, names in RUNTIME.items() for name in names}
    sources |= {f"_{module}": (runtime, f"{module} as _{module}") for module in RUNTIME_MODULES}
    sources["_query_types"] = (here, "query_types as _query_types")

    used = {node.id for node in ast.walk(ast.parse(body)) if isinstance(node, ast.Name)}
    sources |= {name: (here + siblings[name], name) for name in used if name in siblings}
    wanted: dict[str, list[str]] = {}
    for name in sorted(used & sources.keys()):
        module, form = sources[name]
        wanted.setdefault(module, []).append(form)

    standard = ["import builtins"] if "builtins" in used else []
    own: list[str] = []
    for module in sorted(wanted, key=lambda name: (len(name.lstrip(".")) - len(name), name)):
        statement = f"from {module} import {', '.join(wanted[module])}"
        lines = fold(statement.replace(" import ", " import (") + ")")
        (own if module.startswith(".") else standard).extend(lines if lines[1:] else [statement])
    blocks = (["from __future__ import annotations"], standard, own)
    return "\n\n".join("\n".join(block) for block in blocks if block)
