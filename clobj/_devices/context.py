"""Contexts."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Iterable
from typing import Any

import clraw as cl

from .._base import dispatcher as _monitor
from .._base.calls import create
from .._base.checks import count, instance, instances
from .._base.errors import CLError
from .._base.info import plain_query
from .._base.process import state
from .._base.resource import Reference, Resource
from .._tracking import deferral as _deferral
from ..generated.attributes import ContextAttributes
from . import quirks as _quirks
from .device import Device
from .driver import Driver
from .pool import Pool
from .selection import default_device


class Context(Resource[cl.cl_context], ContextAttributes):
    """The devices, of one platform, that share buffers and programs. By default, the best one.

    What the driver reports about it goes to the logger "clobj".
    """

    _handle_type = cl.cl_context
    _noun = "Context"
    _info_command = "clGetContextInfo"

    def __init__(self, devices: Device | Iterable[Device] | None = None) -> None:
        chosen = (default_device(),) if devices is None else instances("devices", devices, Device)
        if not chosen or len(set(chosen)) < len(chosen):
            raise ValueError("devices must hold at least one Device, and none twice")
        references = self._set_devices(chosen)
        platform = chosen[0].platform
        for device in chosen:
            if device.platform._address != platform._address:
                raise ValueError(
                    f"{chosen[0].name} and {device.name} have different platforms; make a Context"
                    " for each"
                )
        properties = [cl.CL_CONTEXT_PLATFORM, platform._address, 0]
        handles = [reference.handle for reference in references]
        with _quirks.keeping_signal_handlers():
            handle = create(cl.clCreateContext, properties, len(handles), handles, log_report, None)
        self._own(handle, references)

    def _adopt(self, handle: cl.cl_context) -> None:
        # One that clobj made knows its sub-devices, which PoCL (3.1) reports as their parent.
        known = _devices_of.get(int(handle))
        if known is not None and not known.released:
            devices = tuple(Device.from_int_ptr(address) for address in known._usable)
        else:
            listed = plain_query(self._info_command, handle, cl.CL_CONTEXT_DEVICES)
            devices = tuple(Device.from_int_ptr(int(device)) for device in listed)
        self._retain(handle, self._set_devices(devices))

    def _hold(self, reference: Reference) -> None:
        super()._hold(reference)
        if (known := _devices_of.get(self._address)) is None or known.released:
            _devices_of[self._address] = self

    def _set_devices(self, devices: tuple[Device, ...]) -> list[Reference]:
        references = [device._live() for device in devices]
        self._devices = devices
        self._usable = {d._address: d._twin(r) for d, r in zip(devices, references, strict=True)}
        self._max_allocation = max(device.max_mem_alloc_size for device in devices)
        self._max_parameter_size = max(device.max_parameter_size for device in devices)
        self._quirks = _quirks.BY_PLATFORM.get(devices[0].platform.name, _quirks.Quirks())
        if self._quirks.status_waits and not any(d.type & cl.CL_DEVICE_TYPE_CPU for d in devices):
            self._quirks = self._quirks._replace(status_waits=False)
        runner = None
        if self._quirks.serial:
            from .._base.serial import the_runner  # late, as only Oclgrind needs it

            runner = the_runner()
        self._driver = Driver(devices[0], self._quirks, runner)
        self._pool = pool_for(devices)
        if self._quirks.releases_wait:
            _deferral.start()
        self._aids: dict[object, Any] = {}  # kernels and queues of clobj's own, each on a twin
        _monitor.start()
        return references

    def _twin(self, reference: Reference) -> Context:
        # Kept out of `_devices_of`, which lists the contexts that users hold.
        twin = Context.__new__(Context)
        vars(twin).update(vars(self), _aids={})
        Resource._hold(twin, reference)
        return twin

    def release(self) -> None:
        """Let go of the context. What was made in it goes on working."""
        super().release()
        self._aids.clear()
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

    def _make_room(self, nbytes: int, command: str) -> None:
        # Some drivers accept any size, and fail or abort only when the memory is first used.
        if nbytes > self._max_allocation:
            cause = f"{nbytes} bytes is more than the device's limit, {self._max_allocation}"
            raise CLError(cl.CL_INVALID_BUFFER_SIZE, command, cause)
        self._pool.make_room(nbytes)
        if state.deferral is not None:
            state.deferral.make_room(nbytes, self._max_allocation)

    def _member(self, device: object) -> Device:
        """`device`, which must be one of this context's, in a form that is never released."""
        usable = self._usable.get(instance("device", device, Device)._address)
        if usable is None:
            raise ValueError(f"{device!r} is not one of the devices of {self!r}")
        return usable

    def _describe(self) -> str:
        return "on " + ", ".join(repr(device.name) for device in self._devices)


def pool_for(devices: tuple[Device, ...]) -> Pool:
    size = min(device.global_mem_size for device in devices)
    is_hosts = not all(device._has_own_memory for device in devices)
    return Pool(min(size // 8, 2**28) if is_hosts else size // 8, capacity=size * 9 // 10)


def log_report(text: str, private_info: bytes, size: int, user_data: object) -> None:
    import logging  # slow to import, and most programs never get here

    logger = logging.getLogger("clobj")
    # Most reports repeat an exception, so they are shown only where logging has been set up.
    if logger.hasHandlers():
        logger.error("%s", text.strip())


def context_of(command: str, handle: Any, token: int) -> Context:
    """The context of an object that clobj did not make."""
    return Context.from_int_ptr(int(plain_query(command, handle, token)))


_devices_of: weakref.WeakValueDictionary[int, Context] = weakref.WeakValueDictionary()
_shared: weakref.WeakValueDictionary[int, Context] = weakref.WeakValueDictionary()
_kept: dict[int, Context] = {}  # making a GPU's context again takes most of a second
_sharing = threading.Lock()


def shared_context(device: Device) -> Context:
    """The context of every queue on `device` that was made without one."""
    device._live()
    with _sharing:
        context = _shared.get(device._address)
        if context is None or context.released:
            context = _shared[device._address] = Context(device)
            if device.parent is None:
                _kept[device._address] = context
    return context
