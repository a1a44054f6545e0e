"""Unified shared memory: allocations that the host owns, a device owns, or both share."""

from __future__ import annotations

import math
from typing import Any

import clraw as cl

from .._base.calls import create, query
from .._base.checks import Shape, counts, one_of
from .._base.dtypes import DTypeLike
from .._base.errors import CLError
from .._base.host import HostArray, plain_dtype
from .._devices.context import Context, context_ref, member_of, pool_of
from .._devices.context_ref import ContextRef
from .._devices.device import Device, DeviceRef
from .allocation import make_room
from .pointer import PointerMemory
from .usm_ref import Placement, USMRef

EXTENSION = "cl_intel_unified_shared_memory"
# For each kind: the command that allocates it, and the query that says whether a device has it.
KINDS = {
    "device": ("clDeviceMemAllocINTEL", cl.CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL),
    "host": ("clHostMemAllocINTEL", cl.CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL),
    "shared": ("clSharedMemAllocINTEL", cl.CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL),
}
ACROSS_DEVICES = cl.CL_DEVICE_CROSS_DEVICE_SHARED_MEM_CAPABILITIES_INTEL


class USM(PointerMemory[USMRef]):
    """An array in unified shared memory, which is known by its address, `int_ptr`.

    It needs `cl_intel_unified_shared_memory`, and is not initialised.

    Args:
        context: The context that it belongs to.
        shape: The length of each dimension.
        dtype: The type of its elements.
        kind: "device" lies on one device, and the host reaches it only through a queue. "host"
            lies on the host, and every device reaches it there. "shared" moves between the host
            and a device as they use it.
        device: For "device" and "shared" memory, its device. By default, the first of `context`.

    Raises:
        ValueError: `kind` is none of these, or `device` is not one of the context's or is given
            for "host" memory.
        CLError: A device has no such USM, or no room for it.
    """

    _info_command = "clGetMemAllocInfoINTEL"

    def __init__(
        self,
        context: Context,
        shape: Shape,
        dtype: DTypeLike,
        kind: str = "device",
        *,
        device: Device | None = None,
    ) -> None:
        inner, (command, _) = context_ref(context), one_of("kind", kind, KINDS)
        item = plain_dtype(dtype)
        sizes, item = counts("shape", shape) + item.shape, item.base
        if kind == "host" and device is not None:
            raise ValueError('"host" memory belongs to no one device; leave device out')
        if kind != "host" and device is None:
            device = context.devices[0]
        owners = [] if device is None else [member_of(context, inner, device)]
        placement = Placement(kind, devices_that_reach(inner, kind, owners))
        nbytes = math.prod(sizes) * item.itemsize
        make_room(inner, pool_of(context), nbytes, command)
        where = (inner.handle, *(owner.handle for owner in owners))
        address = create(getattr(cl, command), *where, None, nbytes or 1, 0)
        self._kind, self._device = kind, device
        self._set(context, USMRef(address, inner, sizes, item, placement))

    @property
    def kind(self) -> str:
        """Who owns it: "device", "host" or "shared"."""
        return self._kind

    @property
    def device(self) -> Device | None:
        """The device that it was allocated for; None for host memory."""
        return self._device

    @property
    def array(self) -> HostArray:
        """Host or shared memory itself, which stays allocated while any view of it lives.

        Use it only while no command that uses the memory is pending.
        """
        memory = self._unwrap()
        if self._kind == "device":
            raise ValueError(
                "the host cannot reach device USM; use queue.read, or `with queue.map(usm)`"
            )
        return memory.on_host()

    def _ask(self, inner: USMRef, command: str, token: int, device: Any, subject: Any) -> Any:
        return query(getattr(cl, command), inner.context.handle, inner.handle, token)

    def _describe(self) -> str:
        return f"{self._shape} {self._dtype}, {self._kind},"


def devices_that_reach(context: ContextRef, kind: str, owners: list[DeviceRef]) -> frozenset[int]:
    """Their addresses. With no owner, every device of the context must."""
    command, token = KINDS[kind]
    everyone = list(context.devices.values())
    able = owners or everyone
    for device in able:
        device.require(EXTENSION, "USM", command)
        if not gives_access(device, token):
            raise CLError(cl.CL_INVALID_OPERATION, command, f"{device.name} has no {kind} USM")
    if kind == "shared" and gives_access(able[0], ACROSS_DEVICES):
        able = [device for device in everyone if gives_access(device, ACROSS_DEVICES)]
    return frozenset(device.address for device in able)


def gives_access(device: DeviceRef, token: int) -> bool:
    return bool(device.offers(token) & cl.CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL)
