"""Kernels, and launching them."""

from __future__ import annotations

import re
import threading
import weakref
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Self

import numpy as np

import clraw as cl

from .._base.accelerator import with_shortcut
from .._base.calls import check
from .._base.checks import Shape, count, counts, instance, instances
from .._base.dtypes import numeric
from .._base.info import plain_query
from .._base.process import state
from .._base.resource import Reference, Resource
from .._base.waiting import wait_until
from .._commands.geometry import Limits, place_of
from .._commands.submitter import Submitter
from .._commands.target import Sink
from .._compiler import restored as _restored
from .._compiler.entry_points import kernel_names, raw_kernel
from .._compiler.parameters import Parameter, base_of, parse_parameter
from .._compiler.signatures import Meaning, builtin
from .._devices.context import Context
from .._devices.device import Device
from .._tracking.event import Event, WaitFor
from ..generated.attributes import KernelAttributes
from .binding import Binding
from .signature import Plan, Way, convert_unknown, way_of

if TYPE_CHECKING:
    from .program import Program

# OpenCL keeps one set of arguments for each handle, whichever thread or object sets them.
_locks: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
_locking = threading.RLock()


class Kernel(Resource[cl.cl_kernel], KernelAttributes):
    """One kernel of a built program, as `program["name"]` gives it. Call it to launch it."""

    __slots__ = ("__dict__", "_idle", "_limits", "_packed_limits")
    _handle_type = cl.cl_kernel
    _noun = "Kernel"
    _info_command = "clGetKernelInfo"
    # A launch pops a Binding, or makes another, so threads need no lock. This is None once other
    # code has the handle, and may set arguments too.
    _idle: list[Binding] | None
    _is_launching = False  # with its own handle, under its lock
    _kept_by: weakref.ref[Program] | None = None  # the Program that gives it out by name

    def __init__(self, program: Program, name: str) -> None:
        parent = program._executable()
        if name not in (names := kernel_names(parent)):
            raise KeyError(f"no kernel is named {name!r}; there are: {', '.join(names) or 'none'}")
        self._hold(raw_kernel(parent, name))
        self._examine(program, name)

    def _adopt(self, handle: cl.cl_kernel) -> None:
        self._retain(handle)
        program = self.program
        self._live().parent = program._live()
        self._examine(program, self.function_name)
        self._idle = None

    def _examine(self, program: Program, name: str) -> None:
        self._name, self._subject, self._context = name, f"kernel {name}", program.context
        self._recipe = program._recipe
        self._declaration: str | None = None
        with _locking:
            self._lock = _locks.setdefault(self._address, threading.RLock())
        examined = program._signatures.examined
        if name not in examined:
            # Read now: once arguments are set, the size of local memory includes theirs.
            limits = {
                place_of(self._context._address, address): self._limits_on(address, program)
                for address in program._targets
            }
            signature = program._signatures.of(program, name, self._live().handle)
            examined[name] = (limits, *signature)
        self._limits: dict[str, Limits]
        self._limits, parameters, meanings = examined[name]
        self._packed_limits = {place: limits.packed() for place, limits in self._limits.items()}
        if self._context._quirks.status_waits:  # the accelerator does not launch there
            self._packed_limits = {}
        self._make_plan(parameters, meanings)
        self._bind_own_handle()

    def _make_plan(self, parameters: tuple[Parameter, ...] | None, meanings: list[Meaning]) -> None:
        if parameters is None:
            ways = [Way(convert_unknown)] * self.num_args
        else:
            ways = list(map(way_of, parameters, meanings))
        self._plan = Plan(self._name, parameters, ways)

    def _bind(self, kernel: Reference) -> Binding:
        return Binding(kernel, self._plan, self._context._driver, self._subject)

    def _bind_own_handle(self) -> None:
        self._idle = [self._bind(self._live())]

    def _stop_binding(self) -> bool:
        """Take its own handle away from launches, once the one that has it is enqueued."""
        idle, self._idle = self._idle, None

        def is_taken_back() -> bool:
            with suppress(IndexError):
                while idle is not None and idle.pop().address != self._address:
                    pass
                return True
            return False

        # Not for ever: an interrupted launch may never put it back.
        wait_until(is_taken_back, timeout=1)
        return idle is not None

    @property
    def handle(self) -> cl.cl_kernel:
        """The clraw handle, which is valid for as long as this object is."""
        handle = super().handle
        with self._lock:
            self._stop_binding()
        return handle

    def release(self) -> None:
        """Let go of the kernel. Its pending launches still run; this does not wait for them."""
        if self._kept_by is not None and (program := self._kept_by()) is not None:
            program._forget(self)
        super().release()
        self._idle = None

    def _limits_on(self, address: int, program: Program) -> Limits:
        device = self._context._usable[address]
        may_be_ragged = program._recipe.kind != "source" or any(
            re.fullmatch(r"-cl-std=CL(C\+\+.*|[2-9].*)", word) for word in program._recipe.words
        )
        return Limits(
            self.work_group_size(device),
            device.max_work_item_sizes,
            self.info(cl.CL_KERNEL_COMPILE_WORK_GROUP_SIZE, device),
            not (may_be_ragged and device._allows_ragged_groups()),
            2**device.address_bits - 1,
            self._context._quirks.most_work_groups,
            self.info(cl.CL_KERNEL_LOCAL_MEM_SIZE, device),
            device.local_mem_size,
            min(self._context._quirks.usual_group_size, self.work_group_size(device)),
        )

    @property
    def name(self) -> str:
        """Its name in the source."""
        return self._name

    @property
    def context(self) -> Context:
        """The context that it belongs to."""
        return self._context

    @property
    def parameters(self) -> tuple[Parameter, ...] | None:
        """Its signature, or None if the driver gives none and none has been declared."""
        return self._plan.parameters

    def declare(self, parameters: str) -> Self:
        """Say what it takes, as in "float a, global float *x", where the driver does not know."""
        texts = [
            text for text in instance("parameters", parameters, str).split(",") if text.strip()
        ]
        declared = tuple(map(parse_parameter, texts))
        if len(declared) != len(self._plan.kinds):
            raise ValueError(
                f"{self._subject} has {len(self._plan.kinds)} parameters, not {len(declared)}"
            )
        if self._plan.parameters is not None and self._declaration is None:
            for own, given in zip(self._plan.parameters, declared, strict=True):
                if essence(own) != essence(given):
                    raise ValueError(f"{self._subject} has `{own}`, not `{given}`")
            return self
        with self._lock:
            self._make_plan(declared, [builtin(base_of(each)) or Meaning() for each in declared])
            self._declaration = parameters
            if self._stop_binding():
                self._bind_own_handle()
        return self

    def work_group_size(self, device: Device | None = None) -> int:
        """The most work-items that one of its work-groups can have on `device`."""
        return int(self.info(cl.CL_KERNEL_WORK_GROUP_SIZE, device))

    def _ask(self, command: str, handle: Any, token: int, device: Any, subject: Any) -> Any:
        if (stored := _restored.about_kernel(self._live(), token, subject)) is not None:
            return stored
        if command == "clGetKernelArgInfo":
            return plain_query(command, handle, count("subject", subject), token)
        if command == self._info_command:
            return plain_query(command, handle, token)
        if device is None and len(self._context.devices) > 1:
            raise ValueError("the context has several devices; name one, as in info(token, device)")
        target = self._context._member(device or self._context.devices[0]).handle
        if command == "clGetKernelWorkGroupInfo":
            return plain_query(command, handle, target, token)
        sizes = np.array(() if subject is None else counts("subject", subject), np.uintp)
        result = cl.Ref()
        # For a local size, the room that is offered says how many dimensions are wanted.
        room = sizes.itemsize * (3 if token == cl.CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT else 1)
        given = (sizes.nbytes, sizes if sizes.size else None)
        ask = cl.clGetKernelSubGroupInfo
        check(ask(handle, target, token, *given, room, result, None), ask)
        return result.value

    @with_shortcut("launch")
    def __call__(
        self,
        queue: Sink,
        global_size: Shape,
        /,
        *args: Any,
        local_size: Shape | None = None,
        global_offset: Shape | None = None,
        wait_for: WaitFor = None,
    ) -> Event:
        """Launch it. `global_size[i]` is the range of `get_global_id(i)`."""
        idle, is_queue = self._idle, isinstance(queue, Submitter)
        limits = self._limits.get(queue._place) if is_queue else None
        if idle is None or limits is None or not state.is_plain:
            return self._launch_apart(queue, args, global_size, local_size, global_offset, wait_for)
        try:
            binding = idle.pop()
        except IndexError:
            binding = self._bind_a_copy()
        try:
            return binding.launch(
                queue, limits, args, global_size, local_size, global_offset, wait_for
            )
        finally:
            idle.append(binding)

    def _bind_a_copy(self) -> Binding:
        return self._bind(raw_kernel(self._live().parent, self._name))

    def _launch_apart(self, queue: Sink, *request: Any) -> Event:
        """Launch with a Binding that assumes nothing of what is set, or say what is wrong."""
        kernel = self._live()
        if not isinstance(queue, Sink):
            raise TypeError(f"{self._subject}: the first argument must be a Queue or a Graph")
        queue._check_context(self._subject, self._context)
        if (limits := self._limits.get(queue._place)) is None:
            raise ValueError(f"{self._subject} was not built for {queue._device!r}")
        *sizes, wait_for = request
        # Now, since a generator may itself launch this kernel.
        request = (*sizes, None if wait_for is None else instances("wait_for", wait_for, Event))
        with self._lock, state.turn():
            # A graph keeps the Binding. And a finalizer may launch in the middle of a launch.
            if not isinstance(queue, Submitter) or self._is_launching:
                return self._bind_a_copy().launch(queue, limits, *request)
            was_binding = self._idle is not None and self._stop_binding()
            try:
                self._is_launching = True
                return self._bind(kernel).launch(queue, limits, *request)
            finally:
                self._is_launching = False
                if was_binding and not self.released:
                    self._bind_own_handle()

    def _describe(self) -> str:
        return self._plan.title

    def __reduce__(self) -> tuple[Any, ...]:
        from .. import _pickling  # late, as few programs need it

        self._live()
        program = _pickling.portable(self._recipe, self._context)
        return _pickling.restore_kernel, (program, self._name, self._declaration)


def essence(parameter: Parameter) -> tuple[object, ...]:
    """What a declaration must agree on with the driver, however each spells it."""
    base = base_of(parameter)
    return parameter.address_space, parameter.access, numeric(base) or base
