"""The program cache: keeps what a build gave, and makes the same program from it later."""

from __future__ import annotations

from contextlib import suppress

import clraw as cl

from ..._base.calls import call, create, query
from ..._base.errors import BuildError, CLError
from ..._base.resource import Reference
from ..._devices.context import Context
from ..._devices.quirks import keeping_signal_handlers
from .. import logs as _logs
from ..entry_points import kernel_names, raw_kernel
from ..includes import Survey
from ..parameters import ask_all
from ..recipe import Recipe
from ..restored import Kernels, Origin, Restored
from .entries import Entry, Meanings, Outcome, fields_of, meanings_from
from .keys import key_of
from .store import Store


class Slot:
    """One build's place in the cache. Whatever goes wrong here is a miss."""

    def __init__(
        self, context: Context, recipe: Recipe, again: bool, key: str, stamps: object
    ) -> None:
        self.context, self.recipe, self.again = context, recipe, again
        self.key, self.stamps = key, stamps
        self.store = Store()

    @classmethod
    def of(cls, context: Context, recipe: Recipe, survey: Survey, again: bool) -> Slot | None:
        """None if the build must not be cached."""
        texts = {file.text for file in survey.files.values()}
        if any(file.text not in texts for file in recipe.files):  # edited since build() began
            return None
        try:
            key = key_of(context, recipe, survey)
        except (CLError, OSError):
            return None
        return None if key is None else cls(context, recipe, again, key, stamps_of(survey))

    def still_holds(self) -> bool:
        """Whether all that the key covers has stayed as it was."""
        with suppress(BuildError, CLError, OSError), self.recipe.surveyed(self.again) as survey:
            key = key_of(self.context, self.recipe, survey)
            return (key, stamps_of(survey)) == (self.key, self.stamps)
        return False

    def restore(self, parent: Reference) -> tuple[Reference, Outcome] | None:
        fields = self.store.read(f"{self.key}.program")
        if fields is None:
            return None
        handles = [device.handle for device in self.context._usable.values()]
        outcome, reported, kernels, binaries = Entry.from_fields(fields, len(handles))
        devices = (len(handles), handles)
        try:
            with keeping_signal_handlers():
                contents = (list(map(len, binaries)), binaries, None)
                handle = create(cl.clCreateProgramWithBinary, parent.handle, *devices, *contents)
                program = Reference(handle, cl.clReleaseProgram, parent)
                call(cl.clBuildProgram, handle, *devices, outcome.options, None, None)
            if set(kernel_names(program)) != kernels.keys():
                return None
        except CLError:
            return None
        answers: dict[tuple[int, int | None], str] = {
            (cl.CL_PROGRAM_SOURCE, None): _logs.joined(self.recipe.sources)
        }
        for address, log, options in zip(self.context._usable, outcome.logs, reported, strict=True):
            answers[cl.CL_PROGRAM_BUILD_LOG, address] = log
            answers[cl.CL_PROGRAM_BUILD_OPTIONS, address] = options
        return Restored(program, Origin(answers, kernels)), outcome

    def save(self, program: Reference, outcome: Outcome) -> None:
        if not (self.store.prepare() and self.still_holds()):
            return
        devices = [device.handle for device in self.context._usable.values()]
        with suppress(CLError):
            if query(cl.clGetProgramInfo, program.handle, cl.CL_PROGRAM_DEVICES) != devices:
                return  # so it is not known whose each binary is
            with keeping_signal_handlers():
                binaries = query(cl.clGetProgramInfo, program.handle, cl.CL_PROGRAM_BINARIES)
                kernels = kernels_in(program)
            token = cl.CL_PROGRAM_BUILD_OPTIONS
            reported = [query(cl.clGetProgramBuildInfo, program.handle, d, token) for d in devices]
            if len(binaries) == len(devices) and all(binaries):
                entry = Entry(outcome, reported, kernels, binaries)
                self.store.write(f"{self.key}.program", entry.fields())

    def meanings(self) -> Meanings:
        """What the program's typedefs and structs stand for, as far as that has been asked."""
        return meanings_from(self.store.read(f"{self.key}.types") or ())

    def save_meanings(self, meanings: Meanings) -> None:
        if meanings and self.still_holds():
            self.store.write(f"{self.key}.types", fields_of(meanings))


def stamps_of(survey: Survey) -> list[tuple[int, ...]]:
    fresh = survey.copies or "\0"  # those are written anew for each survey
    return [file.stamp for path, file in survey.files.items() if not path.startswith(fresh)]


def kernels_in(program: Reference) -> Kernels:
    found = {}
    for name in kernel_names(program):
        kernel = raw_kernel(program, name)
        attributes = query(cl.clGetKernelInfo, kernel.handle, cl.CL_KERNEL_ATTRIBUTES)
        found[name] = (attributes, ask_all(kernel.handle))
    return found
