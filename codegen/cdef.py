"""Makes cffi's precompiled description of the API, so that importing clraw parses no C."""

import contextlib
import io
import re
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cffi

from .constants import Constants
from .errors import GeneratorError, excerpt
from .model import Command, Declaration, Struct
from .typesystem import Kind, TypeSystem

# cffi ignores it everywhere but on 32-bit Windows, where OpenCL needs it.
CONVENTION = "__stdcall"


def extent_of(field: Declaration, constants: Constants) -> int:
    """The length of an array that lies inside a struct."""
    text = field.extent or ""
    length = int(text) if text.isdigit() else constants.values.get(text)
    if not isinstance(length, int) or not 0 < length <= 2**20:
        raise GeneratorError(f"the length of `{field}` is not a known, positive number")
    return length


def abi_type(declaration: Declaration, types: TypeSystem) -> str:
    """A type that C passes the same way, and that cffi fills from what the roles convert."""
    if declaration.c_type == "void":
        return "void"
    kind = types.kind(declaration)
    if declaration.depth > 1:
        return "void**"
    if declaration.depth and kind in (Kind.STRUCT, Kind.OPAQUE):
        return "void*"
    return declaration.base + "*" * declaration.depth


def struct_lines(struct: Struct, types: TypeSystem, constants: Constants) -> Iterator[str]:
    yield "typedef struct {"
    # A union's members share one type, so its first stands for all.
    for field, *_ in struct.members:
        extent = "" if field.extent is None else f"[{extent_of(field, constants)}]"
        c_type = "void*" if field.pointers else abi_type(replace(field, extent=None), types)
        yield f"    {c_type} {field.name}{extent};"
    yield f"}} {struct.name};"


def command_lines(command: Command, types: TypeSystem) -> Iterator[str]:
    listed = []
    for parameter in command.parameters:
        if parameter.callback is None:
            listed.append(abi_type(parameter, types))
        else:
            listed.append(f"{command.name}_{parameter.name}")
            inner = ", ".join(abi_type(argument, types) for argument in parameter.callback)
            yield f"typedef void ({CONVENTION} *{listed[-1]})({inner or 'void'});"
    result, parameters = abi_type(command.result, types), ", ".join(listed) or "void"
    yield f"{result} {CONVENTION} {command.name}({parameters});"
    yield f"typedef {result} ({CONVENTION} *{command.name}_fn)({parameters});"


def declarations(commands: list[Command], types: TypeSystem, constants: Constants) -> Iterator[str]:
    for name in types.named(Kind.NUMBER):
        yield f"typedef {types.basic[name]} {name};"
    # As an integer, a handle crosses into C with no cffi object made for it.
    for name in types.named(Kind.HANDLE):
        yield f"typedef uintptr_t {name};"
    for name in types.named(Kind.ADDRESS):
        yield f"typedef void* {name};"
    for struct in types.structs.values():
        yield from struct_lines(struct, types, constants)
    for command in commands:
        yield from command_lines(command, types)


def ffi_source(commands: list[Command], types: TypeSystem, constants: Constants) -> str:
    builder = cffi.FFI()
    try:
        builder.cdef("\n".join(declarations(commands, types, constants)))
    except (cffi.CDefError, cffi.FFIError) as error:
        raise GeneratorError(f"its declarations are not valid C: {excerpt(str(error))}") from None
    builder.set_source("clraw", None)
    with tempfile.TemporaryDirectory() as scratch, contextlib.redirect_stdout(io.StringIO()):
        path = Path(scratch, "ffi.py")
        builder.emit_python_code(str(path))
        source = path.read_text(encoding="ascii")
    return re.sub(r"\A(#.*\n)+", "", source)
