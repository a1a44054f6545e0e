"""Programs."""

from __future__ import annotations

import os
import threading
import weakref
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, Self

import clraw as cl

from .._base import host as _host
from .._base.calls import create
from .._base.checks import function, instance, instances
from .._base.errors import CLError
from .._base.info import plain_query
from .._base.resource import Reference, Resource
from .._compiler import options as _options
from .._compiler import restored as _restored
from .._compiler import source as _source
from .._compiler.building import Attempt, source_program
from .._compiler.cache import store as _cache_store
from .._compiler.entry_points import kernel_names
from .._compiler.job import Job
from .._compiler.options import Defines, Folders, Options
from .._compiler.recipe import Recipe, is_executable
from .._compiler.signatures import Signatures
from .._devices.context import Context, context_of
from .._devices.device import Device
from ..generated.attributes import ProgramAttributes
from .kernel import Kernel

Code = str | os.PathLike[str]
Devices = Device | Iterable[Device] | None
Callback = Callable[["Program"], object] | None


class Program(Resource[cl.cl_program], ProgramAttributes):
    """OpenCL C code. A str is the source itself, a `pathlib.Path` a file; several are joined.

    Its kernels are `program["name"]`, and `program.name` where no attribute has that name.
    """

    _handle_type = cl.cl_program
    _noun = "Program"
    _info_command = "clGetProgramInfo"

    def __init__(self, context: Context, source: Code | Iterable[Code]) -> None:
        self._create(
            instance("context", context, Context), Recipe("source", _source.load_all(source))
        )

    @classmethod
    def from_binaries(cls, context: Context, binaries: Any) -> Self:
        """A program, still to be built, from `binaries`: one for each of the context's devices.

        A damaged binary can crash the driver.
        """
        listed = binaries if isinstance(binaries, list | tuple) else [binaries]
        devices = instance("context", context, Context).devices
        if len(listed) == 1 == len({device.name for device in devices}):
            listed = [*listed] * len(devices)  # PoCL (3.1) gives one for all parts of a device
        if len(listed) != len(devices):
            raise ValueError(f"got {len(listed)} binaries for {len(context.devices)} devices")
        return cls._made(context, Recipe("binaries", tuple(map(bytes_of, listed))))

    @classmethod
    def from_il(cls, context: Context, il: Any) -> Self:
        """A program, still to be built, from SPIR-V: its bytes, or a `pathlib.Path`."""
        return cls._made(context, Recipe("il", (bytes_of(il),)))

    @classmethod
    def from_builtin_kernels(cls, context: Context, names: str | Iterable[str]) -> Self:
        """A program, ready to use, of kernels that `device.built_in_kernels` lists."""
        listed = instances("names", names.split(";") if isinstance(names, str) else names, str)
        return cls._made(context, Recipe("builtin", listed, step="build"))

    @classmethod
    def _made(cls, context: Context, recipe: Recipe) -> Self:
        program = cls.__new__(cls)
        program._create(instance("context", context, Context), recipe)
        return program

    def _set(self, context: Context, recipe: Recipe) -> None:
        self._context, self._recipe = context, recipe
        self._job: Job | None = None
        self._attempt: Attempt | None = None
        self._targets = set(context._usable)
        self._kernels: dict[str, Kernel] = {}
        self._signatures = Signatures()
        self._lock = threading.RLock()
        # The cache may exchange the handle for another until someone has seen it.
        self._is_pinned = False
        self._exchanging = threading.RLock()  # not `_lock`, whose holder may wait for the build

    def _create(self, context: Context, recipe: Recipe) -> None:
        parent, devices = context._live(), context._usable.values()
        self._set(context, recipe)
        handles = (len(devices), [device.handle for device in devices])
        if recipe.kind == "source":
            self._hold(source_program(parent, recipe.sources))
        elif recipe.kind == "binaries":
            binaries = (list(map(len, recipe.inputs)), recipe.inputs, None)
            self._own(
                create(cl.clCreateProgramWithBinary, parent.handle, *handles, *binaries), parent
            )
        elif recipe.kind == "il":
            (il,) = recipe.inputs
            self._own(create(il_command(context), parent.handle, il, len(il)), parent)
        else:
            offered = {name for device in devices for name in device.built_in_kernels.split(";")}
            if not recipe.inputs or not set(recipe.inputs) <= offered - {""}:
                raise ValueError(
                    f"the built-in kernels are: {', '.join(sorted(offered)) or 'none'}"
                )
            arguments = (parent.handle, *handles, ";".join(recipe.inputs))
            self._own(create(cl.clCreateProgramWithBuiltInKernels, *arguments), parent)
            if context._quirks.builds_builtins:
                Attempt(context, recipe, context.devices).translate(self._live())

    def _adopt(self, handle: cl.cl_program) -> None:
        context = context_of(self._info_command, handle, cl.CL_PROGRAM_CONTEXT)
        self._set(context, Recipe("foreign"))
        self._retain(handle, context._live())
        self._hold(_restored.recognised(self._live()))
        kinds = {d._address: self.info(cl.CL_PROGRAM_BINARY_TYPE, d) for d in self.devices}
        built = {d._address for d in self.devices if not self.info(cl.CL_PROGRAM_BUILD_STATUS, d)}
        if built:
            runs = any(kinds[address] == cl.CL_PROGRAM_BINARY_TYPE_EXECUTABLE for address in built)
            self._recipe = Recipe("foreign", step="build" if runs else "compile")

    def _twin(self, reference: Reference) -> Self:
        twin = super()._twin(reference)
        twin._kernels = {}
        twin._drop_shortcuts()
        return twin

    def _exchange(self, restored: Reference) -> bool:
        with self._exchanging:
            if self._is_pinned or self.released:
                return False
            self._hold(restored)
            return True

    def _pin(self) -> None:
        if not self._is_pinned:
            with self._exchanging:
                self._is_pinned = True

    def _live(self) -> Reference:
        if self._job is not None:
            self._job.join()
            if not hasattr(self, "_reference"):  # a link that failed
                self._job.conclude()
        return super()._live()

    @property
    def handle(self) -> cl.cl_program:
        """The clraw handle. Taken before `build()`, it makes that build from source."""
        self._live()
        self._pin()
        return super().handle

    @property
    def context(self) -> Context:
        """The context that it belongs to."""
        return self._context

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
        """Compile and link the program, once, and return it. Raises BuildError.

        With `background` or a `callback` this returns at once: `wait()`, or getting a kernel,
        raises the error. `callback(program)` runs on clobj's dispatcher thread, either way.
        """
        words, folders = _options.parse(options, defines, include_dirs)
        recipe = self._recipe._replace(step="build", words=words, folders=folders)
        return self._translate(recipe.with_files(), devices, background, callback)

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
        """Compile it for `link`, as `build` would. `headers` maps #include names to their text."""
        words, folders = _options.parse(options, defines, include_dirs)
        named = tuple(
            _source.load(text, name)._replace(name=instance("a header's name", name, str))
            for name, text in (headers or {}).items()
        )
        recipe = self._recipe._replace(step="compile", words=words, folders=folders, headers=named)
        return self._translate(recipe.with_files(), devices, background, callback)

    def _translate(
        self,
        recipe: Recipe,
        devices: Devices,
        background: bool,
        callback: Callback,
        again: bool = False,
        cached: bool = True,
    ) -> Self:
        cached = cached and (recipe.kind, recipe.step) == ("source", "build")
        cached = cached and _cache_store.is_enabled()  # before the plan, as it may raise
        attempt = self._plan(recipe, devices, callback)
        program = self._live()
        is_early = (background or callback is not None) and not again

        def work() -> str:
            # A link takes its inputs' handles without waiting for them to be compiled.
            is_fixed = self._is_pinned or (recipe.step == "compile" and is_early)
            attempt.translate(program, None if is_fixed else self._exchange, again, cached)
            return attempt.warnings()

        return self._start(attempt, work, background, callback)

    def _plan(self, recipe: Recipe, devices: Devices, callback: Callback) -> Attempt:
        if callback is not None:
            function("callback", callback)
        chosen = self._context.devices if devices is None else instances("devices", devices, Device)
        if not chosen:
            raise ValueError("devices must hold at least one Device")
        attempt = Attempt(self._context, recipe, chosen)
        with self._lock:
            if self._recipe.step:
                raise ValueError("a Program is built once; make a new one for other options")
            self._recipe = recipe
        return attempt

    def _start(
        self, attempt: Attempt, work: Callable[[], str], background: bool, callback: Callback
    ) -> Self:
        self._attempt, self._targets = attempt, {device._address for device in attempt.devices}
        self._job = Job(work, None if callback is None else partial(callback, self))
        self._job.start(background or callback is not None)
        return self

    def wait(self, timeout: float | None = None) -> Self:
        """Wait for a build in the background, and return the program. Raises BuildError."""
        if self._job is not None:
            self._job.join(timeout)
            self._job.conclude()
        return self

    @property
    def build_logs(self) -> dict[Device, str]:
        """What the compiler said, for each device."""
        if self._job is None or self._attempt is None:
            return {d: self.info(cl.CL_PROGRAM_BUILD_LOG, d) for d in self._context.devices}
        self._job.join()
        return dict(self._attempt.logs)

    def _ask(self, command: str, handle: Any, token: int, device: Any, subject: Any) -> Any:
        target = None if command == self._info_command else self._one_device(device)
        if (stored := _restored.about_program(self._live(), token, target)) is not None:
            return stored
        if target is not None:
            return plain_query(command, handle, target.handle, token)
        if token == cl.CL_PROGRAM_KERNEL_NAMES and not self.num_kernels:  # see kernel_names
            return ""
        # Some drivers crash if they are asked for binaries that do not exist.
        has_none = not self._recipe.step and self._recipe.kind in ("source", "il")
        if token in (cl.CL_PROGRAM_BINARIES, cl.CL_PROGRAM_BINARY_SIZES) and (
            has_none or (self._job is not None and self._job.error is not None)
        ):
            return [b"" if token == cl.CL_PROGRAM_BINARIES else 0] * len(self._context.devices)
        return plain_query(command, handle, token)

    def _one_device(self, device: Device | None) -> Device:
        if device is None and len(self._targets) > 1:
            raise ValueError("the program has several devices; name one, as in info(token, device)")
        return self._context._member(device or self._context._usable[next(iter(self._targets))])

    def _executable(self) -> Reference:
        program = self.wait()._live()
        if not is_executable(self._recipe):
            cure = "link it" if self._recipe.step else "call its build() first"
            raise ValueError(f"the Program has not been built; {cure}")
        return program

    def __getitem__(self, name: str) -> Kernel:
        try:
            return self._kernels[name]
        except (KeyError, TypeError):
            instance("a kernel's name", name, str)
        with self._lock:
            kernel = self._kernels.get(name) or Kernel(self, name)
            kernel._kept_by = weakref.ref(self)
            self._kernels[name] = kernel
        if self.released:  # by another thread, meanwhile
            self._kernels.clear()
        return kernel

    def __getattr__(self, name: str) -> Kernel:
        if name.startswith("_"):
            raise AttributeError(name)
        try:
            kernel = self[name]
        except (KeyError, ValueError) as error:
            raise AttributeError(error.args[0]) from None
        vars(self)[name] = kernel  # a shortcut: Python finds it there without calling this
        if self._kernels.get(name) is not kernel:  # another thread has released one of the two
            vars(self).pop(name, None)
        return kernel

    def _forget(self, kernel: Kernel) -> None:
        """Let the next use of a released kernel's name make a new one."""
        for kept in (self._kernels, vars(self)):
            if kept.get(kernel.name) is kernel:
                kept.pop(kernel.name, None)

    def _drop_shortcuts(self) -> None:
        for name, value in list(vars(self).items()):
            if isinstance(value, Kernel) and value.name == name:
                vars(self).pop(name, None)

    def __contains__(self, name: object) -> bool:
        return name in kernel_names(self._executable())

    __iter__ = None  # else Python would try program[0]

    def release(self) -> None:
        """Let go of the program. Kernels that were taken from it go on working."""
        with self._exchanging:
            super().release()
        self._kernels.clear()
        self._drop_shortcuts()

    def __hash__(self) -> int:
        if not hasattr(self, "_address"):  # linked in the background
            self._live()
        self._pin()
        return super().__hash__()

    def __repr__(self) -> str:
        if self._job is not None and not (self._job.ended.is_set() and hasattr(self, "_address")):
            state = "failed" if self._job.error else "in progress"
            return f"<clobj.Program whose {self._recipe.step} is {state}>"
        return super().__repr__()

    def _describe(self) -> str:
        steps = {"": "not built", "build": "built", "compile": "compiled", "link": "linked"}
        failed = self._job is not None and self._job.error is not None
        return f"of {self._recipe.title}, {'failed' if failed else steps[self._recipe.step]},"

    def __reduce__(self) -> tuple[Any, ...]:
        from .. import _pickling  # late, as few programs need it

        self.wait()._live()
        return _pickling.restore_program, _pickling.portable(self._recipe, self._context)


def bytes_of(data: Any) -> bytes:
    if isinstance(data, os.PathLike):
        from pathlib import Path  # slow to import

        data = Path(data).read_bytes()
    content = _host.as_array(data).tobytes()
    if not content:
        raise ValueError("the binary is empty")
    return content


def il_command(context: Context) -> Callable[..., cl.cl_program | None]:
    for device in context._usable.values():
        has_extension = "cl_khr_il_program" in device.extensions
        if (has_extension or device._version >= (2, 1)) and device._offers(cl.CL_DEVICE_IL_VERSION):
            is_core = device._version >= (2, 1)
            return cl.clCreateProgramWithIL if is_core else cl.clCreateProgramWithILKHR
    raise CLError(cl.CL_INVALID_OPERATION, "clCreateProgramWithIL", "the device takes no SPIR-V")
