"""Contexts."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Iterable
from typing import Any

import clraw as cl

from .._base.calls import call, query
from .._base.checks import count, instance, instances
from .._base.resource import Resource, address_of
from .._base.wrapper import unwrap
from ..generated.attributes import ContextAttributes
from .context_ref import ContextRef
from .device import Device, DeviceRef
from .pool import Pool
from .properties import Properties, checked_properties, create_with, flattened
from .quirks import keeping_signal_handlers
from .selection import default_device

# The kernels, queues and pinned memory that clobj makes for its own use, each under a key.
Helpers = dict[object, Any]

_by_address: weakref.WeakValueDictionary[int, ContextRef] = weakref.WeakValueDictionary()


class Context(Resource[cl.cl_context, ContextRef], ContextAttributes):
    """The devices, of one platform, that share buffers and programs.

    What the driver reports about it goes to the logger "clobj".

    Args:
        devices: A Device, or several. By default, [`default_device()`][clobj.default_device].
        properties: For an extension that clobj does not wrap: its tokens, each with an integer, an
            OpenCL object, or a list of those.

    Raises:
        ValueError: There is no device, one is given twice, or their platforms differ.
        NoDeviceError: No device is given, and none is found.
        CLError: The driver does not take a property.
    """

    _handle_type = cl.cl_context
    _info_command = "clGetContextInfo"

    def __init__(
        self, devices: Device | Iterable[Device] | None = None, *, properties: Properties = None
    ) -> None:
        chosen = (default_device(),) if devices is None else instances("devices", devices, Device)
        if not chosen or len(set(chosen)) < len(chosen):
            raise ValueError("devices must hold at least one Device, and none twice")
        members, platform = [unwrap(device) for device in chosen], address_of(chosen[0].platform)
        for device in chosen:
            if address_of(device.platform) != platform:
                raise ValueError(
                    f"{chosen[0].name} and {device.name} have different platforms; make a Context"
                    " for each"
                )
        given = checked_properties(properties, {member.address: member for member in members})
        if given.pop(cl.CL_CONTEXT_PLATFORM, [platform]) != [platform]:
            raise ValueError("CL_CONTEXT_PLATFORM is not the devices' platform; leave it out")
        listed = flattened({cl.CL_CONTEXT_PLATFORM: [platform]} | given)
        handles = [member.handle for member in members]
        with keeping_signal_handlers():
            start = (cl.clCreateContext, listed, len(handles), handles)
            try:
                handle = create_with(given, *start, log_report, None)
            except MemoryError:  # this process may make no callbacks, and that one only logs
                handle = create_with(given, *start, None, None)
        self._set(ContextRef(handle, members), chosen)

    def _adopt(self, handle: cl.cl_context) -> None:
        # One that clobj made knows its sub-devices, which PoCL (3.1) reports as their parent.
        known = _by_address.get(int(handle))
        listed = (
            known.devices if known else query(cl.clGetContextInfo, handle, cl.CL_CONTEXT_DEVICES)
        )
        devices = tuple(Device.from_int_ptr(int(device)) for device in listed)
        members = [unwrap(device) for device in devices]
        call(cl.clRetainContext, handle)
        self._set(ContextRef(handle, members), devices)

    def _set(self, context: ContextRef, devices: tuple[Device, ...]) -> None:
        self._devices, self._pool = devices, pool_for(context.devices.values())
        self._helpers: Helpers = {}
        self._hold(context)
        _by_address.setdefault(context.address, context)

    def release(self) -> None:
        """Let go of the context. What was made in it goes on working."""
        super().release()
        self._helpers.clear()
        self.pool_limit = 0

    @property
    def devices(self) -> tuple[Device, ...]:
        """The devices that it was made with."""
        return self._devices

    @property
    def pool_limit(self) -> int:
        """The most bytes of dropped Arrays that it keeps for new ones. Set it to 0 to keep none."""
        return self._pool.limit

    @pool_limit.setter
    def pool_limit(self, nbytes: int) -> None:
        self._pool.limit = count("pool_limit", nbytes)
        self.empty_pool()

    def empty_pool(self) -> None:
        """Give the memory of dropped Arrays back to the driver, as for another library's use."""
        self._pool.empty()

    def _describe(self) -> str:
        return "on " + ", ".join(repr(device.name) for device in self._devices)


def context_ref(context: object) -> ContextRef:
    """What is inside the `context` argument of a constructor."""
    return unwrap(instance("context", context, Context))


def pool_of(context: Context) -> Pool:
    return context._pool


def helpers_of(context: Context) -> Helpers:
    return context._helpers


def member_of(context: Context, inner: ContextRef, device: object) -> DeviceRef:
    """What is inside `device`, which must be one of the context's. Either may be released."""
    member = inner.devices.get(address_of(instance("device", device, Device)))
    if member is None:
        raise ValueError(f"{device!r} is not one of the devices of {context!r}")
    return member


def context_of(get_info: Any, handle: Any, token: int) -> Context:
    """The context of an object that clobj did not make."""
    return Context.from_int_ptr(int(query(get_info, handle, token)))


def pool_for(devices: Iterable[DeviceRef]) -> Pool:
    devices = list(devices)
    size = min(device.global_mem_size for device in devices)
    is_hosts = not all(device.has_own_memory for device in devices)
    limit, most_pending = (
        min(size // 8, most) if is_hosts else size // 8 for most in (2**30, 2**28)
    )
    return Pool(limit, most_pending, capacity=size * 9 // 10)


def log_report(text: str, private_info: bytes, size: int, user_data: object) -> None:
    import logging  # slow to import, and most programs never get here

    logger = logging.getLogger("clobj")
    # Most reports repeat an exception, so they are shown only where logging has been set up.
    if logger.hasHandlers():
        logger.error("%s", text.strip())


_shared: weakref.WeakValueDictionary[int, Context] = weakref.WeakValueDictionary()
_kept: dict[int, Context] = {}  # making a GPU's context again takes most of a second
_sharing = threading.Lock()


def shared_context(device: Device) -> Context:
    """The context of every queue on `device` that was made without one."""
    address = unwrap(device).address
    with _sharing:
        context = _shared.get(address)
        if context is None or context.released:
            context = _shared[address] = Context(device)
            if device.parent is None:
                _kept[address] = context
    return context
