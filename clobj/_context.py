"""Contexts."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Iterable

import clraw as cl

from . import _monitor, _quirks
from ._calls import create
from ._checks import instances
from ._device import Device
from ._resource import Resource
from ._selection import default_device


class Context(Resource[cl.cl_context]):
    """The devices, of one platform, that share buffers and programs. By default, the best one."""

    _release_command = "clReleaseContext"
    _info_command = "clGetContextInfo"

    def __init__(self, devices: Device | Iterable[Device] | None = None) -> None:
        chosen = (default_device(),) if devices is None else instances("devices", devices, Device)
        if not chosen or len(set(chosen)) < len(chosen):
            raise ValueError("devices must hold at least one Device, and none twice")
        references = [device._live() for device in chosen]
        platform = chosen[0].platform
        for device in chosen:
            if device.platform != platform:
                raise ValueError(
                    f"{chosen[0].name} and {device.name} have different platforms; make a Context"
                    " for each"
                )
        self._devices = chosen
        self._runner = _quirks.runner_for(platform.name)
        _monitor.start()
        self._max_allocation: int = max(
            device._query(cl.CL_DEVICE_MAX_MEM_ALLOC_SIZE) for device in chosen
        )
        properties = [cl.CL_CONTEXT_PLATFORM, platform._address, 0]
        handles = [reference.handle for reference in references]
        handle = create(cl.clCreateContext, properties, len(handles), handles, None, None)
        self._own(handle, references)

    @property
    def devices(self) -> tuple[Device, ...]:
        """The devices that it was made with."""
        return self._devices

    def _describe(self) -> str:
        return "on " + ", ".join(repr(device.name) for device in self._devices)


_shared: weakref.WeakValueDictionary[int, Context] = weakref.WeakValueDictionary()
_sharing = threading.Lock()


def shared_context(device: Device) -> Context:
    """The context of every queue on `device` that was made without one."""
    device._live()
    with _sharing:
        context = _shared.get(device._address)
        if context is None or context.released:
            context = _shared[device._address] = Context(device)
    return context
