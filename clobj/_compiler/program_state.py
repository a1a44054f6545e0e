"""What is inside a Program: its handle, how far it is built, and what is known of its kernels."""

from __future__ import annotations

import re
import threading
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import clraw as cl

from .._base.calls import create
from .._base.dtypes import CType
from .._base.errors import CLError, ReleasedError
from .._base.reference import Reference
from .._devices.context import Context, member_of
from .._devices.context_ref import ContextRef
from .._devices.device import Device
from .building import Build, BuildDevices, source_program
from .cache import store
from .job import Job
from .kernel_ref import kernel_names
from .recipe import Recipe, is_executable

if TYPE_CHECKING:
    from .reading.outline import Outline

Then = Callable[[], object] | None  # called on the dispatcher once a build has ended


class ProgramState:
    def __init__(
        self,
        context: ContextRef,
        recipe: Recipe,
        build_devices: BuildDevices,
        reference: Reference | None,
    ) -> None:
        """A link has no `reference` until it has succeeded."""
        self.context, self.recipe, self.build_devices = context, recipe, build_devices
        self.reference = reference
        self.address = 0 if reference is None else int(reference.handle)
        self.build: Build | None = None
        self.job: Job | None = None
        # The cache may exchange the handle for another until someone has seen it.
        self.is_handle_seen = False
        self.lock = threading.RLock()  # for that, and for starting the one build
        # What has been found out about its kernels.
        self.types: dict[str, CType] = {}  # what its typedefs and structs stand for
        self.outlines: list[Outline] = []  # of the build's units, once one is needed
        self.probed: dict[Outline, dict[str, CType]] = {}  # the compiler's answers for each
        self.doubted_types: set[str] = set()  # those whose probe failed, perhaps only this time
        self.with_signatures: Reference | None = None  # for a build that had to leave them out
        self.kernels: dict[str, Any] = {}  # what each Launcher of a name would find again

    @classmethod
    def create(
        cls, context: ContextRef, recipe: Recipe, build_devices: BuildDevices
    ) -> ProgramState:
        reference = create_program(context, recipe)
        if recipe.kind == "builtin" and context.quirks.builds_builtins:
            Build(context, recipe, build_devices).translate(reference)
        return cls(context, recipe, build_devices, reference)

    @property
    def handle(self) -> cl.cl_program | None:
        return None if self.reference is None else self.reference.handle

    def fix_handle(self) -> None:
        with self.lock:
            self.is_handle_seen = True

    def exchange(self, substitute: Reference) -> bool:
        with self.lock:
            if not self.is_handle_seen:
                self.reference, self.address = substitute, int(substitute.handle)
            return not self.is_handle_seen

    def translate(
        self,
        recipe: Recipe,
        build_devices: BuildDevices,
        background: bool = False,
        then: Then = None,
        *,
        again: bool = False,
        use_cache: bool = True,
    ) -> None:
        """Build or compile it, as `recipe.step` says."""
        use_cache = use_cache and (recipe.kind, recipe.step) == ("source", "build")
        use_cache = use_cache and store.is_enabled()  # before anything changes, as it may raise

        def work(build: Build) -> None:
            exchange = None if self.is_handle_seen else self.exchange
            build.translate(self.live_reference(), exchange, again, use_cache)

        self.start(recipe, build_devices, work, background, then)

    @classmethod
    def to_link(cls, context: ContextRef, build_devices: BuildDevices) -> ProgramState:
        return cls(context, Recipe("link"), build_devices, None)

    def link(
        self, inputs: Sequence[ProgramState], words: tuple[str, ...], background: bool, then: Then
    ) -> None:
        def work(build: Build) -> None:
            linked = build.link([each.wait() for each in inputs])
            build.units = [unit for each in inputs if each.build for unit in each.build.units]
            self.reference, self.address = linked, int(linked.handle)

        recipe = Recipe("link", tuple(each.recipe for each in inputs), "link", words)
        self.start(recipe, self.build_devices, work, background, then)

    def start(
        self,
        recipe: Recipe,
        build_devices: BuildDevices,
        work: Callable[[Build], None],
        background: bool,
        then: Then,
    ) -> None:
        with self.lock:
            if self.recipe.step:
                raise ValueError("a Program is built once; make a new one for other options")
            self.recipe, self.build_devices = recipe, build_devices
        build = self.build = Build(self.context, recipe, build_devices)

        def run() -> str:
            work(build)
            return build.warnings()

        self.job = Job(run, build.logs, then)
        self.job.start(background or then is not None)

    def live_reference(self) -> Reference:
        if self.reference is None or self.reference.handle is None:
            raise ReleasedError("this Program has been released")
        return self.reference

    def wait(self) -> Reference:
        """Wait for its build, if it has begun one. Raise its error, or give its warnings."""
        if self.job is not None:
            self.job.join()
            self.job.report()
        return self.live_reference()

    def ignore_warnings(self) -> None:
        """This waits for its build."""
        if self.job is not None:
            self.job.join()
            self.job.warnings = ""

    def executable(self) -> Reference:
        program = self.wait()
        if not is_executable(self.recipe):
            cure = "link it" if self.recipe.step else "call its build() first"
            raise ValueError(f"the Program has not been built; {cure}")
        return program

    def users_name(self, name: str) -> str:
        """What the source calls the kernel or the parameter that the driver calls `name`."""
        prefix = self.context.quirks.renaming_prefix
        if not (prefix and name.startswith(prefix)):
            return name
        units = self.build.units if self.build else []
        texts = [text for unit in units for text in unit.texts if name in text]
        is_own = any(re.search(rf"\b{re.escape(name)}\b", text) for text in texts)
        return name if is_own else name.removeprefix(prefix)

    def kernel_names(self) -> dict[str, str]:
        """The driver's name for each kernel, by the name that it has in the source."""
        return {self.users_name(name): name for name in kernel_names(self.executable())}


def build_devices_of(
    context: Context, inner: ContextRef, devices: Sequence[Device] = ()
) -> BuildDevices:
    """By default, all of the context's devices."""
    return {device: member_of(context, inner, device) for device in devices or context.devices}


def remake(
    context: ContextRef, recipe: Recipe, build_devices: BuildDevices, use_cache: bool = True
) -> ProgramState:
    """Make a program again. Its warnings have been given once already."""
    # In the background, since Ctrl-C cannot reach a thread that is in the compiler.
    if recipe.kind == "link":
        inputs = [remake(context, each, build_devices) for each in recipe.inputs]
        program = ProgramState.to_link(context, build_devices)
        program.link(inputs, recipe.words, background=True, then=None)
    elif recipe.kind == "builtin" or not recipe.step:
        return ProgramState.create(context, recipe, build_devices)
    else:
        program = ProgramState.create(context, recipe._replace(step=""), build_devices)
        program.translate(recipe, build_devices, background=True, again=True, use_cache=use_cache)
    program.ignore_warnings()
    program.wait()
    return program


def create_program(context: ContextRef, recipe: Recipe) -> Reference:
    if recipe.kind == "source":
        return source_program(context, recipe.sources)
    devices = context.devices.values()
    start = (context.handle, len(devices), [device.handle for device in devices])
    if recipe.kind == "binaries":
        sizes = list(map(len, recipe.inputs))
        handle = create(cl.clCreateProgramWithBinary, *start, sizes, recipe.inputs, None)
    elif recipe.kind == "il":
        (il,) = recipe.inputs
        handle = create(il_command(context), context.handle, il, len(il))
    else:
        offered = {name for device in devices for name in device.built_in_kernels.split(";")}
        if not recipe.inputs or not set(recipe.inputs) <= offered - {""}:
            raise ValueError(f"the built-in kernels are: {', '.join(sorted(offered)) or 'none'}")
        handle = create(cl.clCreateProgramWithBuiltInKernels, *start, ";".join(recipe.inputs))
    return Reference(handle, cl.clReleaseProgram, context)


def il_command(context: ContextRef) -> Callable[..., cl.cl_program | None]:
    for device in context.devices.values():
        is_core = device.opencl_version >= (2, 1)
        has_command = is_core or "cl_khr_il_program" in device.extensions
        if has_command and device.offers(cl.CL_DEVICE_IL_VERSION):
            return cl.clCreateProgramWithIL if is_core else cl.clCreateProgramWithILKHR
    raise CLError(cl.CL_INVALID_OPERATION, "clCreateProgramWithIL", "the device takes no SPIR-V")
