"""Runs a driver's compiler and linker, and says what came of it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import clraw as cl

from . import _logs, _options, _source
from ._calls import create, failure, invoke, query
from ._context import Context
from ._device import Device
from ._errors import BuildError
from ._quirks import keeping_signal_handlers
from ._resource import Reference
from ._source import Source

SIGNATURES = "-cl-kernel-arg-info"
USERS_FAULTS = {
    cl.CL_BUILD_PROGRAM_FAILURE: "",
    cl.CL_COMPILE_PROGRAM_FAILURE: "",
    cl.CL_LINK_PROGRAM_FAILURE: "",
    cl.CL_INVALID_BINARY: ": its binary does not suit the device",
    **dict.fromkeys(
        (cl.CL_INVALID_BUILD_OPTIONS, cl.CL_INVALID_COMPILER_OPTIONS, cl.CL_INVALID_LINKER_OPTIONS),
        ": the driver does not accept one of the options",
    ),
}


@dataclass(frozen=True)
class Recipe:
    """All that it takes to make a program again, in another context or another process."""

    kind: str  # "source", "binaries", "il", "builtin", "link" or "foreign"
    inputs: tuple[Any, ...] = ()  # Sources, bytes, names, or the Recipes that are linked
    step: str = ""  # "build", "compile" or "link", once one has begun
    words: tuple[str, ...] = ()
    folders: tuple[str, ...] = ()
    headers: tuple[Source, ...] = ()
    files: tuple[Source, ...] = ()  # what it included, as that was at the time

    @property
    def sources(self) -> tuple[Source, ...]:
        return self.inputs if self.kind == "source" else ()

    def with_files(self) -> Recipe:
        beside = (str(s.folder.absolute()) for s in self.sources if s.folder is not None)
        folders = [*dict.fromkeys([*beside, *self.folders])]
        files = _source.included([*self.sources, *self.headers], folders) if folders else ()
        return replace(self, folders=tuple(folders), files=files)

    @property
    def title(self) -> str:
        return ", ".join(source.name for source in self.sources) or "the program"


class Attempt:
    """One build, compilation or link."""

    def __init__(self, context: Context, recipe: Recipe, devices: Sequence[Device]) -> None:
        self.context, self.recipe, self.devices = context, recipe, devices
        self.handles = [context._member(device).handle for device in devices]
        self.logs: dict[Device, str] = {}
        self.paths: Mapping[str, str] = {}
        self.lost_signatures = False

    def read_logs(self, program: cl.cl_program | None, *_: object) -> None:
        if program is None:
            return
        self.logs = {
            device: query(cl.clGetProgramBuildInfo, program, handle, cl.CL_PROGRAM_BUILD_LOG)
            for device, handle in zip(self.devices, self.handles, strict=True)
        }

    def translate(self, program: Reference, again: bool = False) -> None:
        """Build or compile. Done `again`, it uses the included files of the first time."""
        recipe, quirks = self.recipe, self.context._quirks
        with (
            _source.written(recipe.files if again else ()) as copies,
            _options.plain_paths([*copies, *recipe.folders]) as self.paths,
        ):
            words = [*recipe.words, *(f"-I{path}" for path in self.paths)]
            code = self.run(program, [*words, SIGNATURES] if recipe.kind == "source" else words)
            mark = quirks.empty_signature_error
            if code and mark and any(mark in log for log in self.logs.values()):
                code, self.lost_signatures = self.run(program, words), True
        self.judge(code, f"cl{recipe.step.title()}Program", program)

    def run(self, program: Reference, words: list[str]) -> int:
        start = (program.handle, len(self.handles), self.handles, " ".join(words))
        with keeping_signal_handlers():
            if self.recipe.step == "build":
                code = invoke(cl.clBuildProgram, *start, None, None)
            else:
                headers = [source_program(program.parent, [h]) for h in self.recipe.headers]
                handles = [header.handle for header in headers] or None
                names = [header.name for header in self.recipe.headers] or None
                code = invoke(cl.clCompileProgram, *start, len(headers), handles, names, None, None)
        if code in (cl.CL_SUCCESS, *USERS_FAULTS):
            self.read_logs(program.handle)
        return code

    def link(self, parent: Reference, inputs: Sequence[Reference]) -> Reference:
        quirks, code = self.context._quirks, cl.Ref()
        words = [*self.recipe.words, *[SIGNATURES] * quirks.signatures_at_link]
        callback = self.read_logs if quirks.link_log_in_callback else None
        start = (parent.handle, len(self.handles), self.handles, " ".join(words))
        handles = [program.handle for program in inputs]
        with keeping_signal_handlers():
            handle = invoke(cl.clLinkProgram, *start, len(handles), handles, callback, None, code)
        # Some drivers return a program even after a failure, to hold the log.
        program = Reference(handle, cl.clReleaseProgram, parent)
        self.read_logs(handle)
        self.judge(code.value, "clLinkProgram", program)
        return program

    def judge(self, code: int, command: str, program: Reference) -> None:
        if code in USERS_FAULTS:
            raise self.error(USERS_FAULTS[code])
        if code:
            raise failure(code, command)
        if self.context._quirks.links_lazily and is_executable(self.recipe):
            for name in kernel_names(program):
                kernel = invoke(cl.clCreateKernel, program.handle, name, None)
                if kernel is None:
                    raise self.error(f": the kernel {name} calls a function that is not defined")
                invoke(cl.clReleaseKernel, kernel)

    def explained(self) -> dict[Device, str]:
        recipe = self.recipe
        return {
            device: _logs.explained(log, recipe.sources, recipe.headers, self.paths)
            for device, log in self.logs.items()
        }

    def error(self, why: str) -> BuildError:
        texts = [source.text for source in self.recipe.sources]
        if len(texts) == 1 and texts[0].endswith(".cl") and "\n" not in texts[0]:
            why = ": a str is source text, and a file is given as a pathlib.Path"
        logs = "".join(f"\n\nOn {d.name}:\n{log}" for d, log in self.explained().items() if log)
        if not (why or logs):
            why = ", and the driver gave no log; perhaps a function is not defined, or twice"
        whole = dict.fromkeys(self.devices, "") | self.logs
        return BuildError(f"{self.recipe.title} did not {self.recipe.step}{why}{logs}", whole)

    def warnings(self) -> str:
        found = (_logs.warnings_in(log) for log in self.explained().values())
        return "\n".join(filter(None, dict.fromkeys(found)))


def is_executable(recipe: Recipe) -> bool:
    return recipe.step in ("build", "link") and "-create-library" not in recipe.words


def source_program(parent: Reference, sources: Sequence[Source]) -> Reference:
    handle = create(cl.clCreateProgramWithSource, parent.handle, 1, [_logs.joined(sources)], None)
    return Reference(handle, cl.clReleaseProgram, parent)


def kernel_names(program: Reference) -> list[str]:
    names: str = query(cl.clGetProgramInfo, program.handle, cl.CL_PROGRAM_KERNEL_NAMES)
    return [name for name in names.split(";") if name]
