"""Shared virtual memory: one address on the host and on the device."""

from __future__ import annotations

import math
from functools import partial
from typing import Any, NoReturn, Self

import numpy as np

import clraw as cl

from .._base.calls import call, invoke
from .._base.checks import Shape, counts
from .._base.dtypes import DTypeLike
from .._base.errors import CLError
from .._base.host import HostArray, plain_dtype
from .._base.process import state
from .._base.reference import uncounted
from .._commands.arguments import Launch, Setter, unaligned
from .._commands.parameter_info import ParameterInfo
from .._commands.submitter import Submitter
from .._commands.target import Enqueue
from .._devices.context import Context, context_ref, pool_of
from .._devices.context_ref import ContextRef
from .._tracking.command import WaitList
from .allocation import make_room
from .buffer_ref import BufferRef
from .data import Part
from .mapping import MappedRegion
from .pointer import PointerMemory, PointerRef


class SVMRef(PointerRef):
    __slots__ = ()
    noun = "SVM"

    def __init__(
        self,
        address: int,
        context: ContextRef,
        shape: tuple[int, ...],
        dtype: np.dtype[Any],
        whole: Self | None = None,
    ) -> None:
        super().__init__(address, uncounted if whole else partial(free, context), whole or context)
        self.describe(context, shape, dtype, whole)

    def part_at(self, address: int, shape: tuple[int, ...]) -> Self:
        return type(self)(address, self.context, shape, self.dtype, self.whole or self)

    def copy_command(self) -> Enqueue:
        return cl.clEnqueueSVMMemcpy

    def fill_command(self) -> Enqueue:
        return cl.clEnqueueSVMMemFill

    def prepare(self, parameter: ParameterInfo, launch: Launch) -> Setter:
        parameter.check_elements(self.dtype, self.shape, has_views=False)
        launch.use(self, self.context, self.noun)
        if self.nbytes and self.handle % parameter.ctype.alignment:
            return unaligned
        set_pointer = cl.clSetKernelArgSVMPointer
        return lambda kernel, index: call(set_pointer, kernel.handle, index, self.handle)

    def as_bytes(self, part: Part) -> tuple[BufferRef, Part]:
        self.refuse_part(part)
        whole, flags = self.whole or self, cl.CL_MEM_READ_WRITE
        buffer = BufferRef.over_host(self.context, whole.handle, whole.nbytes, flags, owner=None)
        # Held here, not by the driver's callback, which must not be the one to free it.
        buffer.parent = whole
        return buffer, Part(self.handle - whole.handle, self.nbytes)

    def map(self, queue: Submitter, flags: int, part: Part, after: WaitList) -> MappedRegion:
        part.forbid_all("slice the mapped array")
        arguments = (cl.CL_NON_BLOCKING, flags, self.handle, self.nbytes or 1)
        mapped = queue.submit(cl.clEnqueueSVMMap, arguments, after, (self,))
        region = MappedRegion(queue, self, mapped, self.handle)
        region.unmap_call = (cl.clEnqueueSVMUnmap, (self.handle,))
        region.nbytes, region.to_array = self.nbytes, self.to_array
        return region


def free(context: ContextRef, address: int) -> None:
    cl.clSVMFree(context.handle, address)


class SVM(PointerMemory[SVMRef]):
    """An array whose address, `int_ptr`, is the same in kernels as on the host.

    Args:
        context: The context that it belongs to.
        shape: The length of each dimension.
        dtype: The type of its elements.
        fine_grained: Whether the host may use it through `array`, once the kernels that use it are
            done. Otherwise the host reaches it only through `queue.map`.

    Raises:
        CLError: A device has no such SVM, or no room for it.
    """

    _info_command = "clSVMAlloc"

    def __init__(
        self, context: Context, shape: Shape, dtype: DTypeLike, *, fine_grained: bool = False
    ) -> None:
        inner, self._fine_grained = context_ref(context), bool(fine_grained)
        sizes, item = counts("shape", shape), plain_dtype(dtype)
        nbytes = math.prod(sizes) * item.itemsize
        grain = "fine" if fine_grained else "coarse"
        needed = getattr(cl, f"CL_DEVICE_SVM_{grain.upper()}_GRAIN_BUFFER")
        for device in inner.devices.values():
            has_svm = device.opencl_version >= (2, 0)
            if not (has_svm and device.offers(cl.CL_DEVICE_SVM_CAPABILITIES) & needed):
                cause = f"{device.name} has no {grain}-grained SVM"
                raise CLError(cl.CL_INVALID_OPERATION, "clSVMAlloc", cause)
        flags = cl.CL_MEM_READ_WRITE | cl.CL_MEM_SVM_FINE_GRAIN_BUFFER * self._fine_grained
        make_room(inner, pool_of(context), nbytes, "clSVMAlloc")
        request = (cl.clSVMAlloc, inner.handle, flags, nbytes or 1, 0)
        address = invoke(*request) or (state.reclaim() and invoke(*request))
        if not address:
            cause = f"the device has no room for {nbytes} bytes"
            raise CLError(cl.CL_MEM_OBJECT_ALLOCATION_FAILURE, "clSVMAlloc", cause)
        self._set(context, SVMRef(address, inner, sizes, item))

    def info(self, token: int, device: object = None, *, subject: object = None) -> NoReturn:
        """Not possible: OpenCL has no queries of shared memory.

        Args:
            token: Ignored.
            device: Ignored.
            subject: Ignored.

        Raises:
            TypeError: Always.
        """
        raise TypeError("OpenCL has no queries of shared memory")

    @property
    def fine_grained(self) -> bool:
        """Whether the host may use it without mapping it."""
        return self._fine_grained

    @property
    def array(self) -> HostArray:
        """Fine-grained memory itself, which stays allocated while any view of it lives."""
        memory = self._unwrap()
        if not self._fine_grained:
            raise ValueError("coarse-grained SVM is reached through `with queue.map(svm)`")
        return memory.on_host()

    def _describe(self) -> str:
        return f"{self._shape} {self._dtype}" + ", fine-grained," * self._fine_grained
