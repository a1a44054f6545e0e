"""Shared virtual memory: one address on the host and on the device."""

from __future__ import annotations

import math
from functools import partial
from typing import Any, NoReturn

import numpy as np

import clraw as cl

from .._base import host as _host
from .._base.calls import invoke
from .._base.checks import Shape, counts, instance
from .._base.dtypes import DTypeLike
from .._base.errors import CLError
from .._base.host import HostArray
from .._base.process import state
from .._base.resource import Reference, Resource
from .._commands.submitter import Submitter
from .._commands.target import Sink, Uses
from .._devices.context import Context
from .._tracking.event import Event, WaitFor
from .buffer import PATTERN_SIZES, Buffer
from .mapping import MappedRegion
from .memory import DeviceData, Part

PART_CURE = "map the SVM to reach a part of it"


class SVM(Resource[int], DeviceData):
    """An array whose address, `int_ptr`, is the same in kernels as on the host.

    The host reaches coarse-grained memory through `queue.map`, and `fine_grained` memory through
    `array` too, once the kernels that use it are done.
    """

    _info_command = "clSVMAlloc"

    def __init__(
        self, context: Context, shape: Shape, dtype: DTypeLike, *, fine_grained: bool = False
    ) -> None:
        parent = instance("context", context, Context)._live()
        self._context, self._fine_grained = context, bool(fine_grained)
        self._shape, self._dtype = counts("shape", shape), _host.plain_dtype(dtype)
        grain = "fine" if fine_grained else "coarse"
        needed = getattr(cl, f"CL_DEVICE_SVM_{grain.upper()}_GRAIN_BUFFER")
        for device in context._usable.values():
            offered = device._version >= (2, 0) and device._offers(cl.CL_DEVICE_SVM_CAPABILITIES)
            if not offered & needed:
                cause = f"{device.name} has no {grain}-grained SVM"
                raise CLError(cl.CL_INVALID_OPERATION, "clSVMAlloc", cause)
        flags = cl.CL_MEM_READ_WRITE | cl.CL_MEM_SVM_FINE_GRAIN_BUFFER * self._fine_grained
        context._make_room(self.nbytes, "clSVMAlloc")
        request = (cl.clSVMAlloc, parent.handle, flags, self.nbytes or 1, 0)
        address = invoke(*request) or (state.reclaim() and invoke(*request))
        if not address:
            cause = f"the device has no room for {self.nbytes} bytes"
            raise CLError(cl.CL_MEM_OBJECT_ALLOCATION_FAILURE, "clSVMAlloc", cause)
        self._hold(Reference(address, partial(free, parent), parent))

    @classmethod
    def from_int_ptr(cls, address: int) -> NoReturn:
        """Not possible: shared memory has no reference count, and its address tells no size."""
        raise TypeError("an SVM cannot be made from an address; pass the address through clraw")

    def info(self, token: int, device: object = None, *, subject: object = None) -> NoReturn:
        """Not possible: OpenCL has no queries of shared memory."""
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
        memory = self._live()
        if not self._fine_grained:
            raise ValueError("coarse-grained SVM is reached through `with queue.map(svm)`")
        return self._shaped(np.asarray(_host.View(memory.handle, self.nbytes, True, memory)))

    def _shaped(self, data: HostArray) -> HostArray:
        return np.ndarray(self._shape, self._dtype, data)

    def _describe(self) -> str:
        return f"{self._shape} {self._dtype}" + ", fine-grained," * self._fine_grained

    def _as_bytes(self, part: Part) -> tuple[Buffer, Part]:
        part.forbid_all(PART_CURE)
        memory, buffer = self._live(), Buffer.__new__(Buffer)
        place = (memory.handle, self.nbytes, cl.CL_MEM_READ_WRITE)
        buffer._use_in_place(self._context, memory.parent, *place, owner=None)
        # Held here, not by the driver's callback, which must not be the one to free it.
        buffer._live().parent = memory
        return buffer, Part(0, self.nbytes)

    def _copy_from_own_kind(
        self, queue: Sink, src: DeviceData, parts: tuple[Part, Part], wait_for: WaitFor
    ) -> Event | None:
        if not isinstance(src, SVM):
            return None
        for part in parts:
            part.forbid_all(PART_CURE)
        target, source = self._live(), src._live()
        if src.shape != self._shape:
            raise ValueError(f"cannot copy shape {src.shape} to shape {self._shape}")
        if src == self:
            return queue.marker(wait_for=wait_for)
        return self._memcpy(queue, target.handle, source.handle, (target, source), wait_for)

    def _memcpy(self, queue: Sink, dst: Any, src: Any, uses: Uses, wait_for: WaitFor) -> Event:
        if not self.nbytes:
            return queue.marker(wait_for=wait_for)
        arguments = (cl.CL_NON_BLOCKING, dst, src, self.nbytes)
        return queue._submit(cl.clEnqueueSVMMemcpy, arguments, wait_for, uses)

    def _write(self, queue: Sink, host: HostArray, part: Part, wait_for: WaitFor) -> Event:
        memory = self._live()
        part.forbid_all(PART_CURE)
        _host.check_match(host, self._shape, self._dtype, "SVM")
        return self._memcpy(queue, memory.handle, _host.raw(host), (memory, host), wait_for)

    def _read(self, queue: Sink, host: HostArray, part: Part, wait_for: WaitFor) -> Event:
        memory = self._live()
        part.forbid_all(PART_CURE)
        _host.check_match(host, self._shape, self._dtype, "SVM")
        return self._memcpy(queue, _host.raw(host), memory.handle, (memory, host), wait_for)

    def _fill(self, queue: Sink, value: Any, part: Part, wait_for: WaitFor) -> Event:
        memory, element = self._live(), _host.element(value, self._dtype)
        part.forbid_all(PART_CURE)
        if element.nbytes not in PATTERN_SIZES or not self.nbytes:
            repeated = _host.direct(np.broadcast_to(element, self._shape))
            return self._write(queue, repeated, part, wait_for)
        arguments = (memory.handle, element.tobytes(), element.nbytes, self.nbytes)
        return queue._submit(cl.clEnqueueSVMMemFill, arguments, wait_for, (memory,))

    def _map(self, queue: Submitter, flags: int, part: Part, wait_for: WaitFor) -> MappedRegion:
        memory = self._live()
        part.forbid_all("slice the mapped array")
        arguments = (cl.CL_NON_BLOCKING, flags, memory.handle, self.nbytes or 1)
        mapped = queue._submit(cl.clEnqueueSVMMap, arguments, wait_for, (memory,))
        region = MappedRegion(queue, memory, mapped, memory.handle)
        region.unmap_call = (cl.clEnqueueSVMUnmap, (memory.handle,))
        region.nbytes, region.shape = self.nbytes, self._shaped
        return region


def free(context: Reference, address: int) -> None:
    cl.clSVMFree(context.handle, address)
