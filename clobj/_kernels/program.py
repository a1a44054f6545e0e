"""Programs."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from types import SimpleNamespace
from typing import Any, Self

import clraw as cl

from .._base.calls import call, query
from .._base.checks import function, instance, instances
from .._base.errors import ReleasedError
from .._base.host import as_array
from .._base.process import fork_error, state
from .._base.reference import Reference
from .._base.resource import Resource
from .._base.wrapper import named_in, peek, unwrap
from .._compiler import pickles
from .._compiler.building import BuildDevices
from .._compiler.job import Job
from .._compiler.options import Defines, Folders, Options, parse
from .._compiler.program_state import ProgramState, Then, build_devices_of
from .._compiler.recipe import Recipe
from .._compiler.source import load, load_all
from .._compiler.substitutes import about_program, recognised
from .._devices.context import Context, context_of, context_ref, member_of
from .._devices.context_ref import ContextRef
from .._devices.device import Device, DeviceRef
from ..generated.attributes import ProgramAttributes
from .kernel import Kernel, call_on_release

Code = str | os.PathLike[str]
Devices = Device | Iterable[Device] | None
Callback = Callable[["Program"], object] | None


@named_in("clobj")
class Program(Resource[cl.cl_program, ProgramState], ProgramAttributes):
    """OpenCL C code, still to be built.

    Once it is built, its kernels are `program["name"]`, and `program.name` where no attribute has
    that name.

    Args:
        context: The context that it belongs to.
        source: A str is the source itself, and a `pathlib.Path` a file. Several are joined.

    Raises:
        OSError: A file cannot be read.
        ValueError: There is no source, or it holds a NUL.
    """

    _handle_type = cl.cl_program
    _info_command = "clGetProgramInfo"

    def __init__(self, context: Context, source: Code | Iterable[Code]) -> None:
        self._create(instance("context", context, Context), Recipe("source", load_all(source)))

    @classmethod
    def from_binaries(cls, context: Context, binaries: Any) -> Self:
        """Make a program from what `program.binaries` gave. A damaged one can crash the driver.

        Args:
            context: The context that it belongs to.
            binaries: One for each of the context's devices, as bytes or a `pathlib.Path`.

        Returns:
            The program, still to be built.

        Raises:
            ValueError: Their number is wrong, or one is empty.
            CLError: The driver refuses one.
        """
        listed = binaries if isinstance(binaries, list | tuple) else [binaries]
        devices = instance("context", context, Context).devices
        if len(listed) == 1 == len({device.name for device in devices}):
            listed = [*listed] * len(devices)  # PoCL (3.1) gives one for all parts of a device
        if len(listed) != len(devices):
            raise ValueError(f"got {len(listed)} binaries for {len(context.devices)} devices")
        return cls.__new__(cls)._create(context, Recipe("binaries", tuple(map(bytes_of, listed))))

    @classmethod
    def from_il(cls, context: Context, il: Any) -> Self:
        """Make a program from SPIR-V. A damaged module can crash the driver.

        Args:
            context: The context that it belongs to.
            il: The module, as bytes or a `pathlib.Path`.

        Returns:
            The program, still to be built.

        Raises:
            CLError: The device takes no SPIR-V, or refuses this module.
        """
        return cls.__new__(cls)._create(context, Recipe("il", (bytes_of(il),)))

    @classmethod
    def from_builtin_kernels(cls, context: Context, names: str | Iterable[str]) -> Self:
        """Make a program of kernels that are built into the device.

        Args:
            context: The context that it belongs to.
            names: Some of those that `device.built_in_kernels` lists: several, or one str with
                semicolons between them.

        Returns:
            The program, ready to use.

        Raises:
            ValueError: The device lacks one of them.
        """
        listed = instances("names", names.split(";") if isinstance(names, str) else names, str)
        return cls.__new__(cls)._create(context, Recipe("builtin", listed, step="build"))

    def _create(self, context: Context, recipe: Recipe) -> Self:
        inner = context_ref(context)
        return self._set(
            ProgramState.create(inner, recipe, build_devices_of(context, inner)), context
        )

    def _adopt(self, handle: cl.cl_program) -> None:
        context = context_of(cl.clGetProgramInfo, handle, cl.CL_PROGRAM_CONTEXT)
        inner = unwrap(context)
        call(cl.clRetainProgram, handle)
        reference = recognised(Reference(handle, cl.clReleaseProgram, inner))
        program = ProgramState(
            inner, Recipe("foreign"), build_devices_of(context, inner), reference
        )
        self._set(program, context)
        built = [each for each in self.devices if not self.info(cl.CL_PROGRAM_BUILD_STATUS, each)]
        if built:
            kinds = [self.info(cl.CL_PROGRAM_BINARY_TYPE, device) for device in built]
            runs = cl.CL_PROGRAM_BINARY_TYPE_EXECUTABLE in kinds
            program.recipe = Recipe("foreign", step="build" if runs else "compile")

    def _set(self, program: ProgramState, context: Context) -> Self:
        self._inner, self._context = program, context
        self._kernels: dict[str, Kernel] = {}
        self._kernels_lock = threading.RLock()
        return self

    # A build can change these two, so they are the inner object's until `release()` copies them.

    @property
    def _address(self) -> int:  # type: ignore[override]
        return int((self._inner or self._left).address)

    @property
    def _job(self) -> Job | None:
        return (self._inner or self._left).job  # type: ignore[no-any-return]

    def release(self) -> None:
        """Let go of the program. Kernels that were taken from it go on working."""
        if (program := self._inner) is not None:
            program.fix_handle()
            self._left = SimpleNamespace(address=program.address, job=program.job)
        super().release()
        for kernel in list(self._kernels.values()):
            self._forget(kernel)

    def _unwrap(self) -> ProgramState:
        if (job := self._job) is not None:
            job.join()
            if not self._address:  # a link that failed
                job.report()
        return super()._unwrap()

    @property
    def handle(self) -> cl.cl_program:
        """The clraw handle. Taken before `build()`, it makes that build from source."""
        self._unwrap().fix_handle()
        return super().handle

    @property
    def context(self) -> Context:
        """The context that it belongs to."""
        return self._context

    @property
    def build_logs(self) -> dict[Device, str]:
        """What the compiler said, for each device."""
        if (job := self._job) is None:
            return {d: self.info(cl.CL_PROGRAM_BUILD_LOG, d) for d in self._context.devices}
        job.join()
        return dict(job.logs)

    def build(
        self,
        options: Options = (),
        *,
        defines: Defines = None,
        include_dirs: Folders = (),
        devices: Devices = None,
        background: bool = False,
        callback: Callback = None,
    ) -> Self:
        """Compile and link the program, or load it from the cache. A program is built once.

        Args:
            options: For the compiler: one str, which is split as a shell would, or a list, whose
                items may each hold several.
            defines: Macros, by name. A value is text, a number or a dtype, and a NumPy float keeps
                its type. None defines only the name.
            include_dirs: A folder, or several, in which to look for headers.
            devices: A Device, or several. By default, all of the context's.
            background: Whether to return at once. Then `wait()`, or getting a kernel, raises the
                error.
            callback: Called as `callback(program)` on clobj's dispatcher thread once the build has
                ended, well or not. It implies `background`.

        Returns:
            The program.

        Raises:
            BuildError: It did not compile or link, or an option is bad.
            ValueError: It has been built already.

        Warns:
            BuildWarning: The compiler warned.
        """
        words, folders = parse(options, defines, include_dirs)
        return self._translate(
            devices, background, callback, step="build", words=words, folders=folders
        )

    def compile(
        self,
        options: Options = (),
        *,
        defines: Defines = None,
        include_dirs: Folders = (),
        devices: Devices = None,
        headers: Mapping[str, Code] | None = None,
        background: bool = False,
        callback: Callback = None,
    ) -> Self:
        """Compile the program for [`link`][clobj.link].

        Args:
            options: As for `build`.
            defines: As for `build`.
            include_dirs: As for `build`.
            devices: As for `build`.
            headers: For each name that `#include` uses, the header's text or a `pathlib.Path`.
            background: As for `build`.
            callback: As for `build`.

        Returns:
            The program.

        Raises:
            BuildError: It did not compile, or an option is bad.
            ValueError: It has been built or compiled already.

        Warns:
            BuildWarning: The compiler warned.
        """
        words, folders = parse(options, defines, include_dirs)
        named = tuple(
            load(text, name)._replace(name=instance("a header's name", name, str))
            for name, text in (headers or {}).items()
        )
        changes = {"step": "compile", "words": words, "folders": folders, "headers": named}
        return self._translate(devices, background, callback, **changes)

    def _translate(
        self, devices: Devices, background: bool, callback: Callback, **changes: Any
    ) -> Self:
        program = state_of(self)
        recipe, then = program.recipe._replace(**changes).with_files(), then_for(self, callback)
        program.translate(recipe, chosen(self._context, program.context, devices), background, then)
        return self

    def wait(self, timeout: float | None = None) -> Self:
        """Wait for a build in the background.

        Args:
            timeout: The most seconds to wait. By default there is no limit.

        Returns:
            The program.

        Raises:
            BuildError: It did not compile or link.
            TimeoutError: The time ran out. The build goes on.
        """
        if (job := self._job) is not None:
            job.join(timeout)
            job.report()
        return self

    def __getitem__(self, name: str) -> Kernel:
        """Get one of its kernels.

        Args:
            name: The kernel's name in the source.

        Returns:
            The same Kernel each time, until that is released.

        Raises:
            KeyError: It has no kernel of that name.
            ValueError: It has not been built.
            BuildError: Its build in the background failed.
        """
        try:
            return self._kernels[name]
        except (KeyError, TypeError):
            instance("a kernel's name", name, str)
        name = self._unwrap().users_name(name)  # the driver's name for it works too
        with self._kernels_lock:
            kernel = self._kernels[name] = self._kernels.get(name) or Kernel(self, name)
            call_on_release(kernel, self._forget)
        if self.released:  # by another thread, meanwhile
            self._forget(kernel)
        return kernel

    def __getattr__(self, name: str) -> Kernel:
        if name.startswith("_"):
            raise AttributeError(name)
        try:
            kernel = self[name]
        except (KeyError, ValueError) as error:
            raise AttributeError(error.args[0]) from None
        vars(self)[name] = kernel  # Python finds it there without calling this
        if self._kernels.get(name) is not kernel:  # another thread has released one of the two
            vars(self).pop(name, None)
        return kernel

    def _forget(self, kernel: Kernel) -> None:
        """Let the next use of a kernel's name make a new one."""
        for kept in (self._kernels, vars(self)):
            if kept.get(kernel.name) is kernel:
                kept.pop(kernel.name, None)

    def __contains__(self, name: object) -> bool:
        return any(name in pair for pair in self._unwrap().kernel_names().items())

    __iter__ = None  # else Python would try program[0]

    def _ask(self, inner: ProgramState, command: str, token: int, device: Any, subject: Any) -> Any:
        reference = inner.live_reference()
        member = None if command == self._info_command else self._one_device(inner, device)
        if (stored := about_program(reference, token, member)) is not None:
            return stored
        if member is not None:
            return query(cl.clGetProgramBuildInfo, reference.handle, member.handle, token)
        if token == cl.CL_PROGRAM_KERNEL_NAMES:
            if not self.num_kernels:  # see kernel_names
                return ""
            names = query(cl.clGetProgramInfo, reference.handle, token)
            return ";".join(map(inner.users_name, names.split(";")))
        # Some drivers crash if they are asked for binaries that do not exist.
        is_unbuilt = not inner.recipe.step and inner.recipe.kind in ("source", "il")
        if token in (cl.CL_PROGRAM_BINARIES, cl.CL_PROGRAM_BINARY_SIZES) and (
            is_unbuilt or (inner.job is not None and inner.job.error is not None)
        ):
            return [b"" if token == cl.CL_PROGRAM_BINARIES else 0] * len(self._context.devices)
        with state.long_call():  # asked for a binary, PoCL compiles every kernel
            return query(cl.clGetProgramInfo, reference.handle, token)

    def _one_device(self, program: ProgramState, device: Device | None) -> DeviceRef:
        if device is not None:
            return member_of(self._context, program.context, device)
        if len(program.build_devices) > 1:
            raise ValueError("the program has several devices; name one, as in info(token, device)")
        return next(iter(program.build_devices.values()))

    def __hash__(self) -> int:
        if (program := self._inner) is not None:
            if not program.address:  # linked in the background
                self._unwrap()
            program.fix_handle()
        return super().__hash__()

    def __repr__(self) -> str:
        program = getattr(self, "_inner", None)
        if program and program.job and not (program.job.ended.is_set() and program.address):
            outcome = "failed" if program.job.error else "in progress"
            return f"<clobj.Program whose {program.recipe.step} is {outcome}>"
        return super().__repr__()

    def _describe(self) -> str:
        program = state_of(self)
        steps = {"": "not built", "build": "built", "compile": "compiled", "link": "linked"}
        failed = program.job is not None and program.job.error is not None
        return f"of {program.recipe.title}, {'failed' if failed else steps[program.recipe.step]},"

    def __reduce__(self) -> tuple[Any, ...]:
        program = self.wait()._unwrap()
        return restore_program, pickles.pickled(program.recipe, program.context)


def new_program(program: ProgramState, context: Context) -> Program:
    return Program.__new__(Program)._set(program, context)


@named_in("clobj._pickling")
def restore_program(flat: tuple[Any, ...], needs_driver: object) -> Program:
    context, program = pickles.unpickled(flat, needs_driver)
    return new_program(program, context)


def state_of(program: Program) -> ProgramState:
    """As `unwrap`, but without waiting for its build."""
    if state.forked:
        raise fork_error()
    inner: ProgramState | None = peek(program)
    if inner is None:
        raise ReleasedError("this Program has been released")
    return inner


def then_for(program: Program, callback: Callback) -> Then:
    if callback is None:
        return None
    function("callback", callback)
    return partial(callback, program)


def chosen(context: Context, inner: ContextRef, devices: Devices) -> BuildDevices:
    listed = context.devices if devices is None else instances("devices", devices, Device)
    if not listed:
        raise ValueError("devices must hold at least one Device")
    return build_devices_of(context, inner, listed)


def bytes_of(data: Any) -> bytes:
    if isinstance(data, os.PathLike):
        from pathlib import Path  # slow to import

        data = Path(data).read_bytes()
    content = as_array(data).tobytes()
    if not content:
        raise ValueError("the binary is empty")
    return content
