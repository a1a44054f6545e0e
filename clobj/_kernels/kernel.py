"""Kernels."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self

import numpy as np

import clraw as cl

from .._base.accelerator import link_kernels, with_shortcut
from .._base.calls import call, check, query
from .._base.checks import Shape, count, counts, instance
from .._base.process import state
from .._base.queries import public_value
from .._base.resource import Resource
from .._base.wrapper import named_in, peek, unwrap, unwrap_as
from .._commands.target import Target
from .._compiler import pickles
from .._compiler.kernel_ref import KernelRef
from .._compiler.parameters import Parameter
from .._compiler.program_state import ProgramState
from .._compiler.substitutes import about_kernel
from .._devices.context import Context, member_of
from .._devices.device import Device
from .._queues.queue import Queue
from .._tracking.event import Event, WaitFor, new_event
from ..generated.attributes import KernelAttributes
from .graph import Graph
from .launcher import Launcher
from .signature import Signature

if TYPE_CHECKING:
    from .program import Program


@named_in("clobj")
class Kernel(Resource[cl.cl_kernel, Launcher], KernelAttributes):
    """One kernel of a built program. Call it to launch it.

    `program["name"]` gives the same Kernel each time, and this makes a new one.

    Args:
        program: A program that is built, or is being built.
        name: The kernel's name in the source.

    Raises:
        KeyError: The program has no kernel of that name.
        ValueError: The program has not been built.
        BuildError: Its build in the background failed.
    """

    __slots__ = ("__dict__",)
    _handle_type = cl.cl_kernel
    _info_command = "clGetKernelInfo"
    _signature: Signature
    _on_release: weakref.WeakMethod[Callable[[Kernel], None]] | None = None

    def __init__(self, program: Program, name: str) -> None:
        inner = unwrap_as("program", program, ProgramState, "a Program")
        self._set(Launcher.create(inner, name), program.context)

    def _adopt(self, handle: cl.cl_kernel) -> None:
        name = query(cl.clGetKernelInfo, handle, cl.CL_KERNEL_FUNCTION_NAME)
        program = public_value(
            query(cl.clGetKernelInfo, handle, cl.CL_KERNEL_PROGRAM), "cl_program"
        )
        inner: ProgramState = unwrap(program)
        call(cl.clRetainKernel, handle)
        launcher = Launcher(inner, KernelRef(handle, inner.reference, inner.users_name(name)), name)
        launcher.share()
        self._set(launcher, program.context)

    def _set(self, launcher: Launcher, context: Context) -> Self:
        self._name, self._context, self._signature = launcher.name, context, launcher.signature
        self._hold(launcher)
        return self

    @property
    def handle(self) -> cl.cl_kernel:
        """The clraw handle. Other code may now set arguments, so later launches set them all."""
        self._unwrap().share()
        return super().handle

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
        return self._signature.parameters

    def release(self) -> None:
        """Let go of the kernel. Its pending launches still run; this does not wait for them."""
        if self._on_release is not None and (callback := self._on_release()) is not None:
            callback(self)
        super().release()

    def declare(self, parameters: str) -> Self:
        """Say what it takes, where the driver does not know, as for a binary or SPIR-V.

        Args:
            parameters: As in OpenCL C, such as "float a, global float *x". Where the driver does
                not know, nothing can check that this is true.

        Returns:
            The kernel.

        Raises:
            ValueError: `parameters` cannot be read, or differs from what the driver does know.
        """
        launcher = self._unwrap()
        launcher.declare(instance("parameters", parameters, str))
        self._signature = launcher.signature
        return self

    def work_group_size(self, device: Device | None = None) -> int:
        """Ask how large its work-groups can be.

        Args:
            device: It may be left out if the context has only one.

        Returns:
            The most work-items that a work-group can have on `device`.

        Raises:
            ValueError: `device` is needed, or is not one of the context's.
        """
        return int(self.info(cl.CL_KERNEL_WORK_GROUP_SIZE, device))

    @with_shortcut("launch")
    def __call__(
        self,
        queue: Queue | Graph,
        global_size: Shape,
        /,
        *args: Any,
        local_size: Shape | None = None,
        global_offset: Shape | None = None,
        wait_for: WaitFor = None,
    ) -> Event:
        """Launch it. This does not wait.

        Args:
            queue: The Queue that runs it, or a Graph that records it.
            global_size: The work-items in 1 to 3 dimensions: `global_size[i]` is the range of
                `get_global_id(i)`. A size of 0 does nothing.
            *args: One for each parameter: a number, a tuple for a vector, a tuple, dict, NumPy
                scalar or ctypes struct for a struct, an Array, a Buffer, SVM, USM, `NULL`, a Local,
                an Image, a Sampler or a Pipe.
            local_size: The work-items of a work-group. By default it is the kernel's
                `reqd_work_group_size`, or the driver chooses.
            global_offset: The first `get_global_id` in each dimension. By default, 0.
            wait_for: An Event, or several, that must be done first.

        Returns:
            The event of the launch.

        Raises:
            TypeError: An argument does not suit its parameter, or their number is wrong.
            OverflowError: A parameter cannot hold its number.
            ValueError: The kernel or the device does not allow these sizes, or an object is of
                another context.

        Warns:
            UserWarning: An argument is probably not what the kernel expects.
        """
        launcher = self._inner
        target = peek(queue) if isinstance(queue, Queue) else None
        if launcher and target and state.is_fast and target.reference.handle is not None:
            idle, limits = launcher.idle, launcher.limits.get(target.device_key)
            if idle is not None and limits is not None:
                after = () if wait_for is None else target.commands_of(wait_for)
                try:
                    binding = idle.pop()
                except IndexError:
                    binding = launcher.bind_a_copy()
                try:
                    command = binding.launch(
                        target, limits, args, global_size, local_size, global_offset, after
                    )
                finally:
                    idle.append(binding)
                return new_event(command, target.public_context, target.backlog)
        return self._launch_carefully(queue, wait_for, args, global_size, local_size, global_offset)

    def _launch_carefully(self, queue: Queue | Graph, wait_for: WaitFor, *request: Any) -> Event:
        launcher = self._unwrap()
        subject = launcher.kernel.subject
        if not isinstance(queue, Queue | Graph):
            raise TypeError(f"{subject}: the first argument must be a Queue or a Graph")
        target: Target = unwrap(queue)
        target.check_context(subject, launcher.context)
        if target.device_key not in launcher.limits:
            raise ValueError(f"{subject} was not built for {queue.device!r}")
        after = target.commands_of(wait_for)
        return target.event_of(launcher.launch_carefully(target, *request, after))

    def _ask(self, inner: Launcher, command: str, token: int, device: Any, subject: Any) -> Any:
        handle = inner.kernel.handle
        if (stored := about_kernel(inner.kernel, token, subject)) is not None:
            return stored
        if command == "clGetKernelArgInfo":
            return query(cl.clGetKernelArgInfo, handle, count("subject", subject), token)
        if token == cl.CL_KERNEL_FUNCTION_NAME:
            return inner.name
        if command == self._info_command:
            return query(cl.clGetKernelInfo, handle, token)
        if device is None and len(self._context.devices) > 1:
            raise ValueError("the context has several devices; name one, as in info(token, device)")
        member = member_of(self._context, inner.context, device or self._context.devices[0])
        if command == "clGetKernelWorkGroupInfo":
            return query(cl.clGetKernelWorkGroupInfo, handle, member.handle, token)
        sizes = np.array(() if subject is None else counts("subject", subject), np.uintp)
        result = cl.Ref()
        # For a local size, the room that is offered says how many dimensions are wanted.
        room = sizes.itemsize * (3 if token == cl.CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT else 1)
        given = (sizes.nbytes, sizes if sizes.size else None)
        ask = cl.clGetKernelSubGroupInfo
        check(ask(handle, member.handle, token, *given, room, result, None), ask)
        return result.value

    def _describe(self) -> str:
        return self._signature.title

    def __reduce__(self) -> tuple[Any, ...]:
        launcher = self._unwrap()
        program = pickles.pickled(launcher.recipe, launcher.context)
        return restore_kernel, (program, self._name, launcher.declaration)


link_kernels()


def call_on_release(kernel: Kernel, method: Callable[[Kernel], None]) -> None:
    """Without keeping the method's object alive."""
    kernel._on_release = weakref.WeakMethod(method)


@named_in("clobj._pickling")
def restore_kernel(program: tuple[Any, ...], name: str, declaration: str | None) -> Kernel:
    context, inner = pickles.unpickled(*program)
    kernel = Kernel.__new__(Kernel)._set(Launcher.create(inner, name), context)
    return kernel if declaration is None else kernel.declare(declaration)
