"""Renders every file of the generated/ folders."""

import keyword
from collections import Counter
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

import jinja2

from .annotate import Annotated, annotate, python_name
from .attributes import Attributes
from .cdef import ffi_source
from .constants import Constants
from .dispatch import entry_point
from .effects import releasers
from .errors import GeneratorError, raise_all
from .facts import Facts, matches_any
from .functions import Function, build_function
from .imports import RUNTIME, STANDARD, import_block
from .layout import fold
from .model import Command, Registry
from .queries import query_tables
from .signatures import Signatures
from .structs import StructClass, describe_struct
from .typesystem import BASIC, Kind, TypeSystem

TEMPLATES = Path(__file__).resolve().parent / "templates"
# Every generated function may return these, and the runtime reads them when it is imported.
ESSENTIAL_CONSTANTS = ("CL_SUCCESS", "CL_INVALID_VALUE", "CL_INVALID_OPERATION")
HAND_WRITTEN = {
    "function_table": ["FunctionTable"],
    "handles": ["Handle"],
    "hooks": ["listen"],
    "library": ["loading_report"],
    "ref": ["Ref"],
    "refusals": ["error_name", "last_refusal"],
    "sizes": ["alignof", "memory", "sizeof"],
    "vectors": ["Vector"],
}


def public_names(made: dict[str, list[str]], runtime: str, generated: str) -> dict[str, list[str]]:
    """The names of each module, whose path starts with `runtime` or `generated`."""
    by_hand = {runtime + module: names for module, names in HAND_WRITTEN.items()}
    return by_hand | {generated + module: names for module, names in made.items()}


def module_of(command: Command, facts: Facts) -> str:
    if command.version is None and command.extensions:
        return f"extensions.{command.extensions[0].name.lower()}"
    chapters = (name for name, globs in facts.chapters.items() if matches_any(command.name, globs))
    return f"core.{next(chapters, 'other')}" if command.version else "core.other"


def check_names(registry: Registry, types: TypeSystem) -> None:
    """Refuse names that would overwrite each other, or clraw's own, in one namespace."""
    names = [*registry.constants, *registry.macros, *registry.commands]
    names += [*types.typedefs, *types.structs, *types.vectors]
    ours = [*STANDARD, *(name for names in RUNTIME.values() for name in names)]
    counts = Counter(names + ours)
    for name in (*names, *registry.extensions):
        is_prefixed = name[:2].lower() == "cl" or name in types.foreign
        if counts[name] > 1 or not is_prefixed or keyword.iskeyword(name) or name.startswith("_"):
            raise GeneratorError(f"the name {name} is taken, or does not start with cl or CL")
    for name in ESSENTIAL_CONSTANTS:
        if name not in registry.constants:
            raise GeneratorError(f"not a whole OpenCL registry: it lacks {name}")


class Renderer:
    def __init__(self, registry: Registry, facts: Facts) -> None:
        self.registry, self.facts = registry, facts
        self.types = TypeSystem(registry, facts)
        check_names(registry, self.types)
        self.constants = Constants(registry, self.types)
        self.annotated: dict[str, Annotated] = {}
        self.struct_classes: list[StructClass] = []
        faults = []  # all of them, so that one run shows all that there is to annotate
        for struct in self.types.structs.values():
            try:
                self.struct_classes.append(
                    describe_struct(struct, self.types, self.constants, facts)
                )
            except GeneratorError as error:
                faults.append(str(error))
        for name, command in registry.commands.items():
            try:
                self.annotated[name] = annotate(command, self.types, self.constants, facts)
            except GeneratorError as error:
                faults.append(str(error))
        raise_all(faults)
        self.public_types = ["intptr_t", "size_t", *self.types.aliases] + [
            name for kind in Kind if kind is not Kind.OPAQUE for name in self.types.named(kind)
        ]
        self.environment = jinja2.Environment(
            loader=jinja2.FileSystemLoader(TEMPLATES),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        self.environment.filters["fold"] = lambda code, indent=0: "\n".join(
            fold(code, " " * indent)
        )

    def file(self, summary: str, body: str, imports: str = "") -> str:
        template = self.environment.get_template("file.py.j2")
        text = template.render(
            copyright=self.registry.copyright, summary=summary, imports=imports, body=body
        )
        return text.strip() + "\n"

    def body(self, template: str, **values: Any) -> str:
        return self.environment.get_template(f"{template}.py.j2").render(**values).strip()

    def module(self, summary: str, body: str, depth: int = 0, *, siblings: dict[str, str]) -> str:
        """A file that takes what it needs from the runtime, and each of `siblings` from its own."""
        return self.file(summary, body, import_block(body, siblings, depth))

    def command_modules(self) -> dict[str, list[Function]]:
        modules: dict[str, list[Function]] = {}
        released_by = releasers(self.annotated.values())
        for name, command in self.registry.commands.items():
            function = build_function(self.annotated[name], command, released_by)
            modules.setdefault(module_of(command, self.facts), []).append(function)
        return dict(sorted(modules.items()))

    def constants_file(self) -> str:
        macros = []
        for macro in self.registry.macros.values():
            names = {name: python_name(name) for name in macro.parameters}
            macros.append((macro.name, names.values(), self.constants.macro_source(macro, names)))
        groups = groupby(self.registry.constants.values(), key=lambda constant: constant.group)
        body = self.body("constants", groups=groups, sources=self.constants.sources, macros=macros)
        return self.file("The enums and macros.", body)

    def types_file(self) -> str:
        types = self.types
        body = self.body(
            "types",
            numbers=[
                (types.python_name(name), name, types.arithmetic(name).kind)
                for name in (*BASIC, *types.named(Kind.NUMBER))
            ],
            aliases=types.aliases,
            addresses=types.named(Kind.ADDRESS),
            handles={name: self.facts.is_traced(name) for name in types.named(Kind.HANDLE)},
            structs=self.struct_classes,
        )
        return self.module("The scalar, handle and struct types.", body, siblings={})

    def tables_file(self) -> str:
        constants = self.constants
        errors: dict[float, str] = {}
        for constant in self.registry.constants.values():
            if constant.group.startswith("ErrorCodes"):
                errors.setdefault(constants.values[constant.name], constant.name)
        tables = {
            name.upper(): {
                key: f"c.{value}" if isinstance(value, str) else value
                for key, value in table.items()
                if key in constants and (isinstance(value, int) or value in constants)
            }
            for name, table in self.facts.tables.items()
        }
        parents = {
            kind: keys["parent"]
            for kind, keys in self.facts.handles.items()
            if "parent" in keys and keys["parent"][1] in constants
        }
        body = self.body("tables", errors=errors.values(), tables=tables, parents=parents)
        return self.file("Tables that the runtime reads.", body)

    def signatures_file(self) -> str:
        described = Signatures(self.registry, self.facts, self.types, self.constants)
        body = self.body(
            "signatures",
            described=described,
            commands={name: described.command(each) for name, each in self.annotated.items()},
            handles=self.types.named(Kind.HANDLE),
            counted=described.counted(list(self.annotated.values())),
        )
        return self.file("What the diagnostics know of each command, type and value.", body)

    def clraw_files(self) -> dict[str, str]:
        registry, facts = self.registry, self.facts
        modules = self.command_modules()
        commands = [
            replace(each.scope.command, parameters=tuple(role.declaration for role in each.roles))
            for each in self.annotated.values()
        ]
        queries = query_tables(registry, facts, self.types, self.constants)
        entries = {name: entry_point(command, facts) for name, command in registry.commands.items()}
        exports = {
            "constants": sorted([*registry.constants, *registry.macros]),
            "types": sorted(self.public_types),
            "vectors": sorted(self.types.vectors),
        } | {module: sorted(f.name for f in functions) for module, functions in modules.items()}
        files = {
            "__init__.py": self.file("Everything that is made from cl.xml.", ""),
            "core/__init__.py": self.file("The core commands, a module for each chapter.", ""),
            "extensions/__init__.py": self.file("The commands of extensions, a module each.", ""),
            "api.py": self.file(
                "clraw's public names, as a type checker sees them.",
                self.body("api", exports=public_names(exports, ".._runtime.", ".")),
            ),
            "index.py": self.file(
                "The module that defines each public name.",
                self.body("index", exports=public_names(exports, "._runtime.", ".generated.")),
            ),
            "constants.py": self.constants_file(),
            "types.py": self.types_file(),
            "vectors.py": self.file("The vector types.", self.body("vectors", types=self.types)),
            "tables.py": self.tables_file(),
            "signatures.py": self.signatures_file(),
            "entry_points.py": self.file(
                "What a platform must have for each command.",
                self.body("entry_points", entries=entries),
            ),
            "query_types.py": self.file(
                "The result type of each query token.", self.body("query_types", tables=queries)
            ),
            "ffi.py": self.file(
                "cffi's precompiled description of every type and command.",
                "# mypy: ignore-errors\n" + ffi_source(commands, self.types, self.constants),
            ),
        }
        types = [*self.public_types, *map(self.types.python_name, BASIC)]
        siblings = dict.fromkeys(registry.constants, "constants") | dict.fromkeys(types, "types")
        for module, functions in modules.items():
            folder, name = module.split(".")
            subject = f"Core commands: {name.replace('_', ' ')}."
            files[f"{folder}/{name}.py"] = self.module(
                subject if folder == "core" else f"The commands of {name}.",
                self.body("commands", functions=functions),
                depth=1,
                siblings=siblings,
            )
        return files

    def clobj_files(self) -> dict[str, str]:
        attributes = Attributes(self.registry, self.facts, self.types, self.constants)
        tokens = self.body(
            "tokens", tables=attributes.tables(), value_names=attributes.value_names()
        )
        return {
            "__init__.py": self.file("The part of clobj that is made from cl.xml.", ""),
            "attributes.py": self.file(
                "A typed attribute for each core query.",
                self.body("attributes", classes=attributes.classes()),
            ),
            "tokens.py": self.file("What `info` needs to know of each query.", tokens),
        }
