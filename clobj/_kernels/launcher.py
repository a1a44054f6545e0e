"""What is inside a Kernel: its signature, its limits, and the handles that launches take."""

from __future__ import annotations

import threading
import weakref
from contextlib import suppress
from typing import Any

import clraw as cl

from .._base.calls import query
from .._base.dtypes import CType, numeric
from .._base.process import state
from .._base.waiting import wait_until
from .._commands.geometry import Limits
from .._commands.submitter import Submitter
from .._commands.target import Target
from .._compiler.kernel_ref import KernelRef, create_kernel
from .._compiler.parameters import Parameter, base_of, builtin, optional_builtin, parse_parameter
from .._compiler.program_state import ProgramState
from .._compiler.signatures import image_calls_of, signature_of
from .._tracking.command import Command
from .binding import Binding
from .limits import limits_on
from .signature import Signature

# OpenCL keeps one set of arguments for each handle, whichever thread or object sets them.
_locks: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
_locking = threading.RLock()


class Launcher:
    __slots__ = (
        "context", "declaration", "drivers_name", "idle", "is_launching", "kernel", "limits",
        "lock", "name", "packed_limits", "recipe", "signature",
    )  # fmt: skip

    def __init__(self, program: ProgramState, kernel: KernelRef, name: str) -> None:
        """`name` is the driver's."""
        self.kernel, self.drivers_name, self.name = kernel, name, program.users_name(name)
        self.context, self.recipe = program.context, program.recipe
        self.declaration: str | None = None
        with _locking:
            self.lock = _locks.setdefault(kernel.address, threading.RLock())
        self.is_launching = False  # with its own handle, under its lock
        if name not in program.kernels:
            program.kernels[name] = examine(program, kernel, name)
        self.limits: dict[str, Limits]  # by a target's `device_key`
        self.limits, self.signature = program.kernels[name]
        # For the accelerator, which does not launch where that needs a marker.
        needs_marker = self.context.quirks.status_waits
        self.packed_limits = {k: v.packed() for k, v in self.limits.items() if not needs_marker}
        # A launch pops a Binding, or makes another, so threads need no lock. This is None once
        # other code has the handle, and may set arguments too.
        self.idle: list[Binding] | None = [Binding(kernel, self.signature)]

    @classmethod
    def create(cls, program: ProgramState, name: str) -> Launcher:
        names = program.kernel_names()
        if (own := names.get(name, name)) not in names.values():
            raise KeyError(f"no kernel is named {name!r}; there are: {', '.join(names) or 'none'}")
        return cls(program, create_kernel(program.executable(), own, name), own)

    @property
    def handle(self) -> cl.cl_kernel | None:
        return self.kernel.handle  # type: ignore[no-any-return]

    def bind_a_copy(self) -> Binding:
        kernel = create_kernel(self.kernel.parent, self.drivers_name, self.name)
        return Binding(kernel, self.signature)

    def launch(self, target: Target, *request: Any) -> Command:
        """For clobj's own kernels. `request` is what `Binding.launch` takes after the limits."""
        if (idle := self.idle) is None or not (state.is_fast and isinstance(target, Submitter)):
            return self.launch_carefully(target, *request)
        try:
            binding = idle.pop()
        except IndexError:
            binding = self.bind_a_copy()
        try:
            return binding.launch(target, self.limits[target.device_key], *request)
        finally:
            idle.append(binding)

    def launch_carefully(self, target: Target, *request: Any) -> Command:
        """Launch with a Binding that assumes nothing of what is set, on any target."""
        limits = self.limits[target.device_key]
        with self.lock, state.turn():
            # A graph keeps the handle. And a finalizer may launch in the middle of a launch.
            if not isinstance(target, Submitter) or self.is_launching:
                return self.bind_a_copy().launch(target, limits, *request)
            was_idle = self.idle is not None and self.take_own_handle()
            try:
                self.is_launching = True
                return Binding(self.kernel, self.signature).launch(target, limits, *request)
            finally:
                self.is_launching = False
                if was_idle:
                    self.idle = [Binding(self.kernel, self.signature)]

    def take_own_handle(self) -> bool:
        """Take it away from other launches, once the one that has it is enqueued.

        Return whether they could use it until now. The caller holds the lock.
        """
        idle, self.idle = self.idle, None

        def is_taken_back() -> bool:
            with suppress(IndexError):
                while idle is not None and idle.pop().kernel is not self.kernel:
                    pass
                return True
            return False

        # Not for ever: an interrupted launch may never put it back.
        wait_until(is_taken_back, timeout=1)
        return idle is not None

    def share(self) -> None:
        """Hear that other code has its handle."""
        with self.lock:
            self.take_own_handle()

    def declare(self, text: str) -> None:
        declared = tuple(parse_parameter(each) for each in text.split(",") if each.strip())
        subject, known = self.kernel.subject, self.signature.parameters
        if len(declared) != (count := len(self.signature.infos)):
            raise ValueError(f"{subject} has {count} parameters, not {len(declared)}")
        if known is not None and self.declaration is None:
            for own, info, given in zip(known, self.signature.infos, declared, strict=True):
                if contradicts(given, own, info.ctype):
                    raise ValueError(f"{subject} has `{own}`, not `{given}`")
            return
        with self.lock:
            ctypes = [builtin(n) or optional_builtin(n) or CType() for n in map(base_of, declared)]
            self.signature, self.declaration = Signature(self.name, declared, ctypes, {}), text
            if self.take_own_handle():
                self.idle = [Binding(self.kernel, self.signature)]


def contradicts(given: Parameter, own: Parameter, ctype: CType) -> bool:
    """Whether a declaration surely differs from what the driver says, however each spells it."""
    if (given.address_space, given.access) != (own.address_space, own.access):
        return True
    if base_of(given) == base_of(own) or builtin(base_of(given)) is None:
        return False  # a typedef may stand for anything
    if ctype.numeric is not None:
        return numeric(base_of(given)) != ctype.numeric
    return bool(ctype.size or builtin(base_of(own)))


def examine(
    program: ProgramState, kernel: KernelRef, name: str
) -> tuple[dict[str, Limits], Signature]:
    # Read now: once arguments are set, the size of local memory includes theirs.
    devices = program.build_devices.values()
    limits = {program.context.key_with(each): limits_on(each, program, kernel) for each in devices}
    parameters, ctypes = signature_of(program, name, kernel.handle)
    if parameters is None:
        ctypes = [CType()] * query(cl.clGetKernelInfo, kernel.handle, cl.CL_KERNEL_NUM_ARGS)
    own = program.users_name(name)
    return limits, Signature(
        own, parameters, ctypes, image_calls_of(program, own, parameters or ())
    )
