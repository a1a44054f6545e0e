"""Kernels, and launching them."""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING, Any

import clraw as cl

from ._arguments import converter
from ._calls import call, create
from ._checks import Shape, counts, instance
from ._event import Event, WaitFor
from ._parameters import Parameter, read_parameter
from ._queue import Queue
from ._resource import Resource

if TYPE_CHECKING:
    from ._program import Program


class Kernel(Resource[cl.cl_kernel]):
    """One kernel of a built program, as `program["name"]` gives it. Call it to launch it."""

    _release_command = "clReleaseKernel"
    _info_command = "clGetKernelInfo"

    def __init__(self, program: Program, name: str) -> None:
        parent = program._live()
        handle = create(cl.clCreateKernel, parent.handle, name)
        self._own(handle, parent)
        self._name, self._context = name, program.context
        self._subject = f"kernel {name}"
        self._parameters = tuple(
            read_parameter(handle, index) for index in range(self._query(cl.CL_KERNEL_NUM_ARGS))
        )
        self._converters = [converter(parameter, self._context) for parameter in self._parameters]
        self._lock = threading.RLock()  # OpenCL keeps one set of arguments for all threads

    @property
    def name(self) -> str:
        """Its name in the source."""
        return self._name

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        """Its signature."""
        return self._parameters

    def __call__(
        self,
        queue: Queue,
        global_size: Shape,
        /,
        *args: Any,
        local_size: Shape | None = None,
        global_offset: Shape | None = None,
        wait_for: WaitFor = None,
    ) -> Event:
        """Launch it. `global_size[i]` is the range of `get_global_id(i)`."""
        kernel = self._live()
        instance("the first argument", queue, Queue)._check_context(self._subject, self._context)
        sizes = counts("global_size", global_size)
        local = None if local_size is None else counts("local_size", local_size)
        offset = None if global_offset is None else counts("global_offset", global_offset)
        keep: list[object] = []
        values = self._convert(args, keep)
        if 0 in sizes:
            return queue.marker(wait_for=wait_for)
        with self._lock:
            for index, (size, value) in enumerate(values):
                call(cl.clSetKernelArg, kernel.handle, index, size, value)
            launch = (kernel.handle, len(sizes), offset, sizes, local)
            return queue._submit(cl.clEnqueueNDRangeKernel, launch, wait_for, None, self._subject)

    def _convert(self, args: tuple[Any, ...], keep: list[object]) -> list[tuple[int, Any]]:
        if len(args) != len(self._converters):
            raise TypeError(
                f"{self._describe()} takes {len(self._converters)} arguments after the queue and"
                f" the global size, not {len(args)}"
            )
        values: list[tuple[int, Any]] = []
        try:
            for convert, value in zip(self._converters, args, strict=True):
                values.append(convert(value, keep))
        except (TypeError, ValueError, OverflowError) as error:
            parameter = self._parameters[len(values)]
            raise type(error)(f"{self._subject}: `{parameter}` {error}") from None
        return values

    def _describe(self) -> str:
        return f"{self._name}({', '.join(map(str, self._parameters))})"
