"""Shared virtual memory: one address on the host and on the device."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, NoReturn, SupportsIndex

import numpy as np

import clraw as cl

from .._base.calls import call, invoke
from .._base.checks import Shape, counts, kind_of
from .._base.dtypes import DTypeLike
from .._base.errors import CLError
from .._base.host import DriverMemory, HostArray, check_match, direct, element, plain_dtype, raw
from .._base.process import state
from .._base.reference import Reference, uncounted
from .._base.resource import Resource
from .._commands.arguments import Launch, Setter, unaligned
from .._commands.parameter_info import ParameterInfo
from .._commands.submitter import Submitter
from .._commands.target import Target, Uses
from .._devices.context import Context, context_ref, pool_of
from .._devices.context_ref import ContextRef
from .._tracking.command import Command, WaitList
from .allocation import make_room
from .buffer_ref import PATTERN_SIZES, BufferRef, fill_pieces
from .data import DeviceData, Part
from .mapping import MappedRegion
from .memory import MappedBytes

PART_CURE = "slice the SVM instead"


class SVMRef(Reference, DeviceData):
    """Its `handle` is its address."""

    __slots__ = ("context", "dtype", "nbytes", "shape", "whole")
    kind = "pointer"
    context: ContextRef

    def __init__(
        self,
        address: int,
        context: ContextRef,
        shape: tuple[int, ...],
        dtype: np.dtype[Any],
        whole: SVMRef | None = None,
    ) -> None:
        """A slice has the `whole` allocation that it is a part of."""
        super().__init__(address, uncounted if whole else partial(free, context), whole or context)
        self.context, self.shape, self.dtype, self.whole = context, shape, dtype, whole
        self.nbytes = math.prod(shape) * dtype.itemsize

    def prepare(self, parameter: ParameterInfo, launch: Launch) -> Setter:
        parameter.check_elements(self.dtype, self.shape)
        launch.use(self, self.context, "SVM")
        if self.nbytes and self.handle % parameter.ctype.alignment:
            return unaligned
        set_pointer = cl.clSetKernelArgSVMPointer
        return lambda kernel, index: call(set_pointer, kernel.handle, index, self.handle)

    def element_type(self) -> np.dtype[Any]:
        return self.dtype

    def to_array(self, data: HostArray) -> HostArray:
        return np.ndarray(self.shape, self.dtype, data)

    def sliced(self, index: Any) -> SVMRef:
        items = index if isinstance(index, tuple) else (index,)
        # NumPy works out the view. These kinds of index do not make it touch the memory.
        items = tuple(
            item if item is None or item is ... or isinstance(item, slice) else position(item)
            for item in items
        )
        memory = self.to_array(np.asarray(DriverMemory(self.handle, self.nbytes, False, None)))
        view = memory[items if ... in items else (*items, ...)]
        if not view.flags.c_contiguous:
            raise ValueError(
                "a slice of SVM must be contiguous, as a range of its rows is; map it to reach"
                " other parts"
            )
        address = view.ctypes.data if view.nbytes else self.handle
        return SVMRef(address, self.context, view.shape, self.dtype, self.whole or self)

    def mappings(self) -> Sequence[MappedBytes]:
        return (MappedBytes(self.handle, self.nbytes),)

    def as_bytes(self, part: Part) -> tuple[BufferRef, Part]:
        part.forbid_all(PART_CURE)
        whole, flags = self.whole or self, cl.CL_MEM_READ_WRITE
        buffer = BufferRef.over_host(self.context, whole.handle, whole.nbytes, flags, owner=None)
        # Held here, not by the driver's callback, which must not be the one to free it.
        buffer.parent = whole
        return buffer, Part(self.handle - whole.handle, self.nbytes)

    def copy_from(
        self, queue: Target, to: Part, src: DeviceData, out_of: Part, after: WaitList
    ) -> Command | None:
        if not isinstance(src, SVMRef):
            return None
        to.forbid_all(PART_CURE)
        out_of.forbid_all(PART_CURE)
        if src.shape != self.shape:
            raise ValueError(f"cannot copy shape {src.shape} to shape {self.shape}")
        if src.handle == self.handle:
            return queue.marker(after)
        if abs(src.handle - self.handle) < self.nbytes:
            return None  # as buffers, which may overlap
        return self._memcpy(queue, self.handle, src.handle, (self, src), after)

    def _memcpy(self, queue: Target, dst: Any, src: Any, uses: Uses, after: WaitList) -> Command:
        if not self.nbytes:
            return queue.marker(after)
        arguments = (cl.CL_NON_BLOCKING, dst, src, self.nbytes)
        return queue.submit(cl.clEnqueueSVMMemcpy, arguments, after, uses)

    def write(self, queue: Target, host: HostArray, part: Part, after: WaitList) -> Command:
        part.forbid_all(PART_CURE)
        check_match(host, self.shape, self.dtype, "SVM")
        return self._memcpy(queue, self.handle, raw(host), (self, host), after)

    def read(self, queue: Target, host: HostArray, part: Part, after: WaitList) -> Command:
        part.forbid_all(PART_CURE)
        check_match(host, self.shape, self.dtype, "SVM")
        return self._memcpy(queue, raw(host), self.handle, (self, host), after)

    def fill(self, queue: Target, value: Any, part: Part, after: WaitList) -> Command:
        one = element(value, self.dtype)
        part.forbid_all(PART_CURE)
        if one.nbytes not in PATTERN_SIZES or not self.nbytes:
            return self.write(queue, direct(np.broadcast_to(one, self.shape)), part, after)
        for start, length in fill_pieces(self.context, 0, self.nbytes):
            arguments = (self.handle + start, one.tobytes(), one.nbytes, length)
            after = [queue.submit(cl.clEnqueueSVMMemFill, arguments, after, (self,))]
        return after[0]

    def map(self, queue: Submitter, flags: int, part: Part, after: WaitList) -> MappedRegion:
        part.forbid_all("slice the mapped array")
        arguments = (cl.CL_NON_BLOCKING, flags, self.handle, self.nbytes or 1)
        mapped = queue.submit(cl.clEnqueueSVMMap, arguments, after, (self,))
        region = MappedRegion(queue, self, mapped, self.handle)
        region.unmap_call = (cl.clEnqueueSVMUnmap, (self.handle,))
        region.nbytes, region.to_array = self.nbytes, self.to_array
        return region


def position(index: Any) -> int:
    if isinstance(index, bool | np.ndarray) or not isinstance(index, SupportsIndex):
        raise IndexError(
            f"an SVM is indexed by integers, slices, ... and None, not by a {kind_of(index)}"
        )
    return index.__index__()


def free(context: ContextRef, address: int) -> None:
    cl.clSVMFree(context.handle, address)


class SVM(Resource[int, SVMRef]):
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
        inner = context_ref(context)
        self._context, self._fine_grained = context, bool(fine_grained)
        self._shape, self._dtype = counts("shape", shape), plain_dtype(dtype)
        grain = "fine" if fine_grained else "coarse"
        needed = getattr(cl, f"CL_DEVICE_SVM_{grain.upper()}_GRAIN_BUFFER")
        for device in inner.devices.values():
            has_svm = device.opencl_version >= (2, 0)
            if not (has_svm and device.offers(cl.CL_DEVICE_SVM_CAPABILITIES) & needed):
                cause = f"{device.name} has no {grain}-grained SVM"
                raise CLError(cl.CL_INVALID_OPERATION, "clSVMAlloc", cause)
        flags = cl.CL_MEM_READ_WRITE | cl.CL_MEM_SVM_FINE_GRAIN_BUFFER * self._fine_grained
        make_room(inner, pool_of(context), self.nbytes, "clSVMAlloc")
        request = (cl.clSVMAlloc, inner.handle, flags, self.nbytes or 1, 0)
        address = invoke(*request) or (state.reclaim() and invoke(*request))
        if not address:
            cause = f"the device has no room for {self.nbytes} bytes"
            raise CLError(cl.CL_MEM_OBJECT_ALLOCATION_FAILURE, "clSVMAlloc", cause)
        self._hold(SVMRef(address, inner, self._shape, self._dtype))

    @classmethod
    def from_int_ptr(cls, address: int) -> NoReturn:
        """Not possible: shared memory has no reference count, and its address tells no size.

        Args:
            address: Ignored.

        Raises:
            TypeError: Always.
        """
        raise TypeError("an SVM cannot be made from an address; pass the address through clraw")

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
    def context(self) -> Context:
        """The context that it belongs to."""
        return self._context

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each dimension."""
        return self._shape

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of its elements."""
        return self._dtype

    @property
    def nbytes(self) -> int:
        """Its size in bytes."""
        return math.prod(self._shape) * self._dtype.itemsize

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
        return memory.to_array(np.asarray(DriverMemory(memory.handle, memory.nbytes, True, memory)))

    def __getitem__(self, index: Any) -> SVM:
        """Take a contiguous part, which shares its memory and keeps that allocated.

        Args:
            index: Integers, slices, `...` and None, as in NumPy.

        Returns:
            The part, which kernels and queues take like any other SVM.

        Raises:
            IndexError: An index is out of range, or is of another kind.
            ValueError: The part is not contiguous.
        """
        return SVM.__new__(SVM)._set_to_part(self, self._unwrap().sliced(index))

    def _set_to_part(self, whole: SVM, memory: SVMRef) -> SVM:
        self._context, self._fine_grained = whole._context, whole._fine_grained
        self._shape, self._dtype = memory.shape, memory.dtype
        self._hold(memory)
        return self

    def _describe(self) -> str:
        return f"{self._shape} {self._dtype}" + ", fine-grained," * self._fine_grained
