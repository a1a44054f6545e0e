"""Saves a built program in the cache, and makes the same program from that later."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple, Self

import clraw as cl

from ..._base.calls import call, create, query
from ..._base.dtypes import CType, Field
from ..._base.errors import BuildError, CLError
from ..._base.reference import Reference
from ..._devices.context_ref import ContextRef
from ..._devices.quirks import keeping_signal_handlers
from ..includes import Includes
from ..kernel_ref import create_kernel, kernel_names
from ..logs import joined
from ..parameters import ask_all
from ..recipe import Recipe
from ..substitutes import Kernels, Original, Substitute
from .keys import key_of
from .store import Store


class BuildResult(NamedTuple):
    """How a build went."""

    options: str
    logs: list[str]  # in the order of the context's devices
    paths: dict[str, str]  # the user's folder for each that the logs may name
    lost_signatures: bool


class CachedBuild:
    """One build's files in the cache, if they exist. Whatever goes wrong here is a miss."""

    def __init__(
        self, context: ContextRef, recipe: Recipe, again: bool, key: str, stamps: object
    ) -> None:
        self.context, self.recipe, self.again = context, recipe, again
        self.key, self.stamps = key, stamps
        self.store = Store()

    @classmethod
    def of(
        cls, context: ContextRef, recipe: Recipe, includes: Includes, again: bool
    ) -> Self | None:
        """None if the build must not be cached."""
        texts = {file.text for file in includes.files.values()}
        if any(file.text not in texts for file in recipe.files):  # edited since build() began
            return None
        try:
            key = key_of(context, recipe, includes)
        except (CLError, OSError):
            return None
        return None if key is None else cls(context, recipe, again, key, stamps_of(includes))

    def still_holds(self) -> bool:
        """Whether all that the key covers has stayed as it was."""
        with suppress(BuildError, CLError, OSError), self.recipe.included(self.again) as includes:
            key = key_of(self.context, self.recipe, includes)
            return (key, stamps_of(includes)) == (self.key, self.stamps)
        return False

    def load(self) -> tuple[Reference, BuildResult] | None:
        entry, context = self.store.read(f"{self.key}.program"), self.context
        if entry is None:
            return None
        fields, reported_options, kernels, binaries = entry
        result = BuildResult(*fields)
        devices = (len(context.devices), [device.handle for device in context.devices.values()])
        try:
            with keeping_signal_handlers():
                contents = (list(map(len, binaries)), binaries, None)
                handle = create(cl.clCreateProgramWithBinary, context.handle, *devices, *contents)
                program = Reference(handle, cl.clReleaseProgram, context)
                call(cl.clBuildProgram, handle, *devices, result.options, None, None)
            if set(kernel_names(program)) != kernels.keys():
                return None
        except CLError:
            return None
        answers: dict[tuple[int, int | None], str] = {
            (cl.CL_PROGRAM_SOURCE, None): joined(self.recipe.sources)
        }
        for device, log, options in zip(
            context.devices, result.logs, reported_options, strict=True
        ):
            answers[cl.CL_PROGRAM_BUILD_LOG, device] = log
            answers[cl.CL_PROGRAM_BUILD_OPTIONS, device] = options
        return Substitute(program, Original(answers, kernels)), result

    def save(self, program: Reference, result: BuildResult) -> None:
        if not (self.store.prepare() and self.still_holds()):
            return
        devices = [device.handle for device in self.context.devices.values()]
        with suppress(CLError):
            if query(cl.clGetProgramInfo, program.handle, cl.CL_PROGRAM_DEVICES) != devices:
                return  # so it is not known whose each binary is
            with keeping_signal_handlers():
                binaries = query(cl.clGetProgramInfo, program.handle, cl.CL_PROGRAM_BINARIES)
                kernels = kernels_in(program)
            token = cl.CL_PROGRAM_BUILD_OPTIONS
            reported = [query(cl.clGetProgramBuildInfo, program.handle, d, token) for d in devices]
            if len(binaries) == len(devices) and all(binaries):
                self.store.write(
                    f"{self.key}.program", (tuple(result), reported, kernels, binaries)
                )

    def load_types(self) -> dict[str, CType]:
        """What the program's typedefs and structs stand for, as far as that has been asked."""
        stored = self.store.read(f"{self.key}.types") or {}
        return {name: unflattened(flat) for name, flat in stored.items()}

    def save_types(self, types: Mapping[str, CType]) -> None:
        if types and self.still_holds():
            self.store.write(f"{self.key}.types", {n: flattened(each) for n, each in types.items()})


def flattened(value: object) -> object:
    """With plain tuples for named ones."""
    return tuple(map(flattened, value)) if isinstance(value, tuple) else value


def unflattened(flat: tuple[Any, ...]) -> CType:
    ctype = CType(*flat)
    fields = tuple(Field(name, offset, unflattened(each)) for name, offset, each in ctype.fields)
    return ctype._replace(
        fields=fields,
        element=ctype.element and unflattened(ctype.element),
        members=tuple(map(unflattened, ctype.members)),
    )


def stamps_of(includes: Includes) -> list[tuple[int, ...]]:
    fresh = includes.copies or "\0"  # those are written anew each time
    return [file.stamp for path, file in includes.files.items() if not path.startswith(fresh)]


def kernels_in(program: Reference) -> Kernels:
    found = {}
    for name in kernel_names(program):
        kernel = create_kernel(program, name)
        attributes = query(cl.clGetKernelInfo, kernel.handle, cl.CL_KERNEL_ATTRIBUTES)
        found[name] = (attributes, ask_all(kernel.handle))
    return found
