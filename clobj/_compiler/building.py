"""Runs a driver's compiler and linker, and says what came of it."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence

import clraw as cl

from .._base.calls import create, failure, invoke, query
from .._base.errors import BuildError
from .._base.resource import Reference
from .._devices.context import Context
from .._devices.device import Device
from .._devices.quirks import keeping_signal_handlers
from . import logs as _logs
from . import options as _options
from .cache.builds import Slot
from .cache.entries import Outcome
from .entry_points import kernel_names
from .includes import Survey
from .recipe import Recipe, is_executable
from .restored import Origin, Restored
from .source import Source
from .transcoding import readable

# Puts another program in the place of the user's, or says that it is too late for that.
Exchange = Callable[[Reference], bool] | None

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


class Attempt:
    """One build, compilation or link."""

    def __init__(self, context: Context, recipe: Recipe, devices: Sequence[Device]) -> None:
        self.context, self.recipe, self.devices = context, recipe, devices
        self.handles = [context._member(device).handle for device in devices]
        self.logs: dict[Device, str] = {}
        self.paths: Mapping[str, str] = {}
        self.options = ""  # as the driver got them
        self.lost_signatures = False
        self.slot: Slot | None = None  # its place in the cache, if it has one

    def read_logs(self, program: cl.cl_program | None, *_: object) -> None:
        if program is None:
            return
        self.logs = {
            device: query(cl.clGetProgramBuildInfo, program, handle, cl.CL_PROGRAM_BUILD_LOG)
            for device, handle in zip(self.devices, self.handles, strict=True)
        }

    def translate(
        self,
        program: Reference,
        exchange: Exchange = None,
        again: bool = False,
        cached: bool = False,
    ) -> None:
        """Build or compile. Done `again`, it uses the included files of the first time."""
        context = self.context
        with self.recipe.surveyed(again) as survey:
            if cached and {device._address for device in self.devices} == context._usable.keys():
                self.slot = Slot.of(context, self.recipe, survey, again)
            slot = self.slot if context._quirks.binaries_worth_keeping else None
            found = slot.restore(program.parent) if slot and exchange else None
            if exchange and found and exchange(found[0]):
                self.options, logs, self.paths, self.lost_signatures = found[1]
                by_address = dict(zip(context._usable, logs, strict=True))
                self.logs = {device: by_address[device._address] for device in self.devices}
                return
            program = self.compile(program, exchange, survey)
        if slot is not None:
            by_address = {device._address: log for device, log in self.logs.items()}
            logs = [by_address[address] for address in context._usable]
            slot.save(program, Outcome(self.options, logs, dict(self.paths), self.lost_signatures))

    def compile(self, program: Reference, exchange: Exchange, survey: Survey) -> Reference:
        """Returns the program that it built, which may stand in for the one given."""
        recipe, quirks = self.recipe, self.context._quirks
        source = _logs.joined(recipe.sources)
        with readable(source, survey) as copied, _options.plain_paths(copied.folders) as paths:
            if exchange and copied.source != source:
                origin = Origin({(cl.CL_PROGRAM_SOURCE, None): source}, {})
                other = Restored(
                    source_program(program.parent, [Source("", copied.source)]), origin
                )
                program = other if exchange(other) else program
            self.paths = paths | copied.originals
            words = [*recipe.words, *(f"-I{path}" for path in paths)]
            if quirks.cache_ignores_headers and (survey.files or not survey.is_complete):
                words.append(f"-DCLOBJ_BUILD_{os.urandom(8).hex()}")  # options it has never seen
            code = self.run(program, [*words, SIGNATURES] if recipe.kind == "source" else words)
            mark = quirks.empty_signature_error
            if code and mark and any(mark in log for log in self.logs.values()):
                code, self.lost_signatures = self.run(program, words), True
        self.judge(code, f"cl{recipe.step.title()}Program", program)
        return program

    def run(self, program: Reference, words: list[str]) -> int:
        self.options = " ".join(words)
        start = (program.handle, len(self.handles), self.handles, self.options)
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
        if not any("warning" in log or "note" in log for log in self.logs.values()):
            return ""
        found = (_logs.warnings_in(log) for log in self.explained().values())
        return "\n".join(filter(None, dict.fromkeys(found)))


def source_program(parent: Reference, sources: Sequence[Source]) -> Reference:
    handle = create(cl.clCreateProgramWithSource, parent.handle, 1, [_logs.joined(sources)], None)
    return Reference(handle, cl.clReleaseProgram, parent)
