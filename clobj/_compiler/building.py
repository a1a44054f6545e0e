"""Runs a driver's compiler and linker, and says what came of it."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence

import clraw as cl

from .._base.calls import create, failure, invoke, query
from .._base.errors import BuildError
from .._base.reference import Reference
from .._devices.context_ref import ContextRef
from .._devices.device import Device, DeviceRef
from .._devices.quirks import keeping_signal_handlers
from .cache.builds import BuildResult, CachedBuild
from .includes import Includes
from .kernel_ref import kernel_names
from .logs import explained, joined, warnings_in
from .options import for_driver, plain_paths
from .recipe import Recipe, Unit, is_executable
from .source import Source
from .substitutes import Original, Substitute
from .transcoding import as_utf8

# The devices to build for. Logs are listed by the public objects.
BuildDevices = Mapping[Device, DeviceRef]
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


class Build:
    """One build, compilation or link."""

    def __init__(self, context: ContextRef, recipe: Recipe, build_devices: BuildDevices) -> None:
        self.context, self.recipe, self.build_devices = context, recipe, build_devices
        self.handles = [device.handle for device in build_devices.values()]
        self.logs: dict[Device, str] = {}  # filled in place, since its Job has it too
        self.paths: Mapping[str, str] = {}
        self.options = ""  # as the driver got them
        self.lost_signatures = False
        self.cached: CachedBuild | None = None
        self.units: list[Unit] = []  # its own source, or those that it links

    def read_logs(self, program: cl.cl_program | None, *_: object) -> None:
        for key, device in self.build_devices.items() if program is not None else ():
            token = cl.CL_PROGRAM_BUILD_LOG
            self.logs[key] = query(cl.clGetProgramBuildInfo, program, device.handle, token)

    def translate(
        self,
        program: Reference,
        exchange: Exchange = None,
        again: bool = False,
        use_cache: bool = False,
    ) -> None:
        """Build or compile. Done `again`, it uses the included files of the first time."""
        context = self.context
        addresses = {key: device.address for key, device in self.build_devices.items()}
        with self.recipe.included(again) as includes:
            self.units = [Unit(self.recipe, includes)] if self.recipe.kind == "source" else []
            if use_cache and {*addresses.values()} == context.devices.keys():
                self.cached = CachedBuild.of(context, self.recipe, includes, again)
            cached = self.cached if context.quirks.binaries_worth_keeping else None
            found = cached.load() if cached and exchange else None
            if exchange and found and exchange(found[0]):
                self.options, logs, self.paths, self.lost_signatures = found[1]
                by_address = dict(zip(context.devices, logs, strict=True))
                self.logs |= {key: by_address[address] for key, address in addresses.items()}
                return
            program = self.compile(program, exchange, includes)
        if cached is not None:
            by_address = {addresses[key]: log for key, log in self.logs.items()}
            logs = [by_address[address] for address in context.devices]
            result = BuildResult(self.options, logs, dict(self.paths), self.lost_signatures)
            cached.save(program, result)

    def compile(self, program: Reference, exchange: Exchange, includes: Includes) -> Reference:
        """Returns the program that it built, which may be a substitute for the one given."""
        recipe, quirks = self.recipe, self.context.quirks
        source = joined(recipe.sources)
        with as_utf8(source, includes) as copied, plain_paths(copied.folders) as paths:
            if exchange and copied.source != source:
                original = Original({(cl.CL_PROGRAM_SOURCE, None): source}, {})
                plain = source_program(self.context, [Source("", copied.source)])
                substitute = Substitute(plain, original)
                program = substitute if exchange(substitute) else program
            self.paths = paths | copied.originals
            words = [*recipe.words, *(f"-I{path}" for path in paths)]
            if quirks.cache_ignores_headers and (includes.files or not includes.is_complete):
                words.append(f"-DCLOBJ_BUILD_{os.urandom(8).hex()}")  # options it has never seen
            code = self.run(program, [*words, SIGNATURES] if recipe.kind == "source" else words)
            mark = quirks.empty_signature_error
            if code and mark and any(mark in log for log in self.logs.values()):
                code, self.lost_signatures = self.run(program, words), True
        self.check(code, f"cl{recipe.step.title()}Program", program)
        return program

    def run(self, program: Reference, words: list[str]) -> int:
        self.options = for_driver(words, self.context.quirks)
        start = (program.handle, len(self.handles), self.handles, self.options)
        with keeping_signal_handlers():
            if self.recipe.step == "build":
                code = invoke(cl.clBuildProgram, *start, None, None)
            else:
                headers = [source_program(self.context, [h]) for h in self.recipe.headers]
                handles = [header.handle for header in headers] or None
                names = [header.name for header in self.recipe.headers] or None
                code = invoke(cl.clCompileProgram, *start, len(headers), handles, names, None, None)
        if code in (cl.CL_SUCCESS, *USERS_FAULTS):
            self.read_logs(program.handle)
        return code

    def link(self, inputs: Sequence[Reference]) -> Reference:
        quirks, code = self.context.quirks, cl.Ref()
        words = [*self.recipe.words, *[SIGNATURES] * quirks.signatures_at_link]
        callback = self.read_logs if quirks.link_log_in_callback else None
        start = (self.context.handle, len(self.handles), self.handles, for_driver(words, quirks))
        handles = [program.handle for program in inputs]
        with keeping_signal_handlers():
            handle = invoke(cl.clLinkProgram, *start, len(handles), handles, callback, None, code)
        # Some drivers return a program even after a failure, to hold the log.
        program = Reference(handle, cl.clReleaseProgram, self.context)
        self.read_logs(handle)
        self.check(code.value, "clLinkProgram", program)
        return program

    def check(self, code: int, command: str, program: Reference) -> None:
        if code in USERS_FAULTS:
            raise self.error(USERS_FAULTS[code])
        if code:
            raise failure(code, command)
        if self.context.quirks.links_lazily and is_executable(self.recipe):
            for name in kernel_names(program):
                kernel = invoke(cl.clCreateKernel, program.handle, name, None)
                if kernel is None:
                    raise self.error(f": the kernel {name} calls a function that is not defined")
                invoke(cl.clReleaseKernel, kernel)

    def explained(self) -> dict[Device, str]:
        recipe = self.recipe
        return {
            device: explained(log, recipe.sources, recipe.headers, self.paths)
            for device, log in self.logs.items()
        }

    def error(self, why: str) -> BuildError:
        texts = [source.text for source in self.recipe.sources]
        if len(texts) == 1 and texts[0].endswith(".cl") and "\n" not in texts[0]:
            why = ": a str is source text, and a file is given as a pathlib.Path"
        logs = "".join(f"\n\nOn {d.name}:\n{log}" for d, log in self.explained().items() if log)
        if not (why or logs):
            why = ", and the driver gave no log; perhaps a function is not defined, or twice"
        whole = dict.fromkeys(self.build_devices, "") | self.logs
        return BuildError(f"{self.recipe.title} did not {self.recipe.step}{why}{logs}", whole)

    def warnings(self) -> str:
        if "-w" in self.recipe.words:  # which not every driver is told of
            return ""
        if not any("warning" in log or "note" in log for log in self.logs.values()):
            return ""
        found = (warnings_in(log) for log in self.explained().values())
        return "\n".join(filter(None, dict.fromkeys(found)))


def source_program(context: ContextRef, sources: Sequence[Source]) -> Reference:
    handle = create(cl.clCreateProgramWithSource, context.handle, 1, [joined(sources)], None)
    return Reference(handle, cl.clReleaseProgram, context)
