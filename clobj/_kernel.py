"""Kernels, and launching them."""

from __future__ import annotations

import re
import threading
import weakref
from typing import TYPE_CHECKING, Any, Self

import numpy as np

import clraw as cl

from . import _pickling
from ._arguments import AS_SVM, Argument, Launch, convert_unknown, converter
from ._building import kernel_names
from ._calls import call, check
from ._checks import Shape, count, counts, instance
from ._context import Context
from ._device import Device
from ._dtypes import numeric
from ._event import Event, WaitFor
from ._geometry import Limits
from ._info import plain_query
from ._parameters import Parameter, base_of, parse_parameter
from ._resource import Resource
from ._signatures import Meaning, builtin, raw_kernel
from ._submission import Submitter
from .generated.attributes import KernelAttributes

if TYPE_CHECKING:
    from ._program import Program

# OpenCL keeps one set of arguments for each handle, whichever thread or object sets them.
_locks: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
_locking = threading.RLock()


class Kernel(Resource[cl.cl_kernel], KernelAttributes):
    """One kernel of a built program, as `program["name"]` gives it. Call it to launch it."""

    _handle_type = cl.cl_kernel
    _noun = "Kernel"
    _info_command = "clGetKernelInfo"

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

    def _examine(self, program: Program, name: str) -> None:
        self._name, self._subject, self._context = name, f"kernel {name}", program.context
        self._recipe = program._recipe
        self._declaration: str | None = None
        with _locking:
            self._lock = _locks.setdefault(self._address, threading.RLock())
        examined = program._signatures.examined
        if name not in examined:
            # Read now: once arguments are set, the size of local memory includes theirs.
            limits = {address: self._limits_on(address, program) for address in program._targets}
            examined[name] = (limits, *program._signatures.of(program, name, self.handle))
        self._limits: dict[int, Limits]
        self._limits, parameters, meanings = examined[name]
        self._take(parameters, meanings)

    def _take(self, parameters: tuple[Parameter, ...] | None, meanings: list[Meaning]) -> None:
        self._parameters = parameters
        if parameters is None:
            self._converters = [convert_unknown] * self.num_args
        else:
            self._converters = list(map(converter, parameters, meanings))  # type: ignore[arg-type]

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
        return self._parameters

    def declare(self, parameters: str) -> Self:
        """Say what it takes, as in "float a, global float *x", where the driver does not know."""
        texts = [
            text for text in instance("parameters", parameters, str).split(",") if text.strip()
        ]
        declared = tuple(map(parse_parameter, texts))
        if len(declared) != len(self._converters):
            raise ValueError(
                f"{self._subject} has {len(self._converters)} parameters, not {len(declared)}"
            )
        if self._parameters is not None and self._declaration is None:
            for own, given in zip(self._parameters, declared, strict=True):
                if essence(own) != essence(given):
                    raise ValueError(f"{self._subject} has `{own}`, not `{given}`")
            return self
        self._take(declared, [builtin(base_of(each)) or Meaning() for each in declared])
        self._declaration = parameters
        return self

    def work_group_size(self, device: Device | None = None) -> int:
        """The most work-items that one of its work-groups can have on `device`."""
        return int(self.info(cl.CL_KERNEL_WORK_GROUP_SIZE, device))

    def _ask(self, command: str, handle: Any, token: int, device: Any, subject: Any) -> Any:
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

    def __call__(
        self,
        queue: Submitter,
        global_size: Shape,
        /,
        *args: Any,
        local_size: Shape | None = None,
        global_offset: Shape | None = None,
        wait_for: WaitFor = None,
    ) -> Event:
        """Launch it. `global_size[i]` is the range of `get_global_id(i)`."""
        kernel = self._live()
        if not isinstance(queue, Submitter):
            raise TypeError(f"{self._subject}: the first argument must be a Queue")
        queue._check_context(self._subject, self._context)
        limits = self._limits.get(queue._device._address)
        if limits is None:
            raise ValueError(f"{self._subject} was not built for {queue.device!r}")
        launch = Launch(queue)
        values = self._convert(args, launch)
        try:
            offset, sizes, local = limits.geometry(global_size, local_size, global_offset)
            limits.check_local_memory(launch.local_bytes)
        except ValueError as error:
            raise ValueError(f"{self._subject}: {error}") from None
        if 0 in sizes:
            return queue.marker(wait_for=wait_for)
        with self._lock:
            for index, (size, value) in enumerate(values):
                if size == AS_SVM:
                    call(cl.clSetKernelArgSVMPointer, kernel.handle, index, value)
                else:
                    call(cl.clSetKernelArg, kernel.handle, index, size, value)
            arguments = (kernel.handle, len(sizes), offset, sizes, local)
            holds = launch.holds or None
            event = queue._submit(
                cl.clEnqueueNDRangeKernel, arguments, wait_for, holds, self._subject
            )
        return queue._conclude(event) if holds else event

    def _convert(self, args: tuple[Any, ...], launch: Launch) -> list[Argument]:
        if len(args) != len(self._converters):
            raise TypeError(
                f"{self._describe()} takes {len(self._converters)} arguments after the queue and"
                f" the global size, not {len(args)}"
            )
        values: list[Argument] = []
        try:
            for convert, value in zip(self._converters, args, strict=True):
                values.append(convert(value, launch))
        except (TypeError, ValueError, OverflowError) as error:
            index = len(values)
            which = f"`{self._parameters[index]}`" if self._parameters else f"parameter {index}"
            raise type(error)(f"{self._subject}: {which} {error}") from None
        return values

    def _describe(self) -> str:
        listed = "..." if self._parameters is None else ", ".join(map(str, self._parameters))
        return f"{self._name}({listed})"

    def __reduce__(self) -> tuple[Any, ...]:
        self._live()
        program = _pickling.portable(self._recipe, self._context)
        return _pickling.restore_kernel, (program, self._name, self._declaration)


def essence(parameter: Parameter) -> tuple[object, ...]:
    """What a declaration must agree on with the driver, however each spells it."""
    base = base_of(parameter)
    return parameter.address_space, parameter.access, numeric(base) or base
