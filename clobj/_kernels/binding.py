"""One cl_kernel and the arguments that are set on it, which a launch has to itself."""

from __future__ import annotations

from typing import Any

from .._base.checks import Shape
from .._base.errors import CLError, ReleasedError
from .._base.reference import Reference
from .._commands.arguments import HANDLE_SIZE, Launch, unaligned
from .._commands.geometry import Geometry, Limits
from .._commands.target import Target
from .._compiler.kernel_ref import KernelRef
from .._memory.buffer_ref import BufferRef
from .._tracking.command import Command, WaitList
from .signature import POINTER, Signature, prepare
from .unaligned import launch_on_copies

UNSET = object()


class Binding:
    __slots__ = ("codes", "current", "geometry", "kernel", "keys", "request", "signature")

    def __init__(self, kernel: KernelRef, signature: Signature) -> None:
        self.kernel, self.signature = kernel, signature
        self.codes, self.keys = signature.codes, signature.keys
        # What stands for each argument that is set: a buffer's `as_argument`, or a Python number.
        self.current: list[object] = [UNSET] * len(signature.keys)
        self.request: tuple[object, ...] = (UNSET,) * 4  # what `geometry` was worked out from
        self.geometry: Geometry | None = None

    def launch(
        self,
        target: Target,
        limits: Limits,
        args: tuple[Any, ...],
        global_size: Shape,
        local_size: Shape | None,
        global_offset: Shape | None,
        after: WaitList,
    ) -> Command:
        """Numbers and plain buffers are set at once, if they have changed; others are prepared."""
        kernel, current, signature = self.kernel, self.current, self.signature
        context = target.context
        if kernel.handle is None:  # finalized in a cycle, which another finalizer can reach
            raise ReleasedError("this Kernel has been released")
        if len(args) != len(current):
            raise TypeError(
                f"{signature.title} takes {len(current)} arguments after the queue and the global"
                f" size, not {len(args)}"
            )
        keep: list[Reference] = []
        set_argument, launch, index = context.functions.clSetKernelArg, None, -1
        packers, keys, context_address = signature.packers, self.keys, context.address
        try:
            for value in args:
                index += 1
                if pack := packers[index]:
                    if value is not current[index]:
                        data = pack(value)
                        if code := set_argument(kernel.address, index, len(data), data):
                            raise CLError(code, "clSetKernelArg")
                        is_fixed = type(value) in (float, int, bytes)
                        current[index] = value if is_fixed else UNSET
                    continue
                try:  # as the accelerator does, since `peek` and `isinstance` add a tenth
                    inner = value._inner
                    if inner.checked_key is keys[index]:
                        inner = inner.direct._inner
                    elif self.codes[index] != POINTER:
                        inner = None
                except AttributeError:
                    inner = value  # clobj's own launches pass inner objects
                if (
                    type(inner) is BufferRef
                    and inner.fast_context == context_address
                    and inner.handle is not None
                ):
                    keep.append(inner)
                    if (data := inner.as_argument) is not current[index]:
                        if code := set_argument(kernel.address, index, HANDLE_SIZE, data):
                            raise CLError(code, "clSetKernelArg")
                        current[index] = data
                else:
                    launch = launch or Launch(target, keep)
                    launch.setters[index] = prepare(value, signature.infos[index], launch)
        except BaseException as error:
            current[:] = [UNSET] * len(current)  # one may or may not have been set
            if isinstance(error, TypeError | ValueError | OverflowError):
                raise type(error)(f"{kernel.subject}: {signature.name_of(index)} {error}") from None
            raise

        last = self.request
        try:
            if not (
                (global_size is last[0] or (type(global_size) is int and global_size == last[0]))
                and local_size is last[1]
                and global_offset is last[2]
                and limits is last[3]
            ):
                self.measure(limits, global_size, local_size, global_offset)
            if launch is not None:
                limits.check_local_memory(launch.local_bytes)
        except ValueError as error:
            raise ValueError(f"{kernel.subject}: {error}") from None
        if self.geometry is None:
            return target.marker(after)
        if launch is None:
            return target.launch(kernel, self.geometry, after, keep, ())
        if places := [index for index, each in launch.setters.items() if each is unaligned]:
            sizes = (global_size, local_size, global_offset)
            return self.launch_on_copies(target, limits, args, sizes, places, after)
        # Only now: drivers may crash on more local memory than they have.
        for index, set_on in launch.setters.items():
            current[index] = UNSET
            set_on(kernel, index)
        return target.launch(kernel, self.geometry, after, keep, launch.holds)

    def launch_on_copies(
        self,
        target: Target,
        limits: Limits,
        args: tuple[Any, ...],
        sizes: tuple[Shape, Shape | None, Shape | None],
        places: list[int],
        after: WaitList,
    ) -> Command:
        def launch(aligned: tuple[Any, ...], copied: WaitList) -> Command:
            return self.launch(target, limits, aligned, *sizes, copied)

        return launch_on_copies(target, self.signature, args, places, after, launch)

    def measure(self, limits: Limits, *sizes: Any) -> None:
        self.request = (UNSET,) * 4
        self.geometry = limits.geometry(*sizes)
        limits.check_local_memory(0)
        for size in sizes:
            is_tuple = type(size) is tuple and {*map(type, size)} == {int}
            if not (size is None or type(size) is int or is_tuple):  # it could change in place
                return
        self.request = (*sizes, limits)
