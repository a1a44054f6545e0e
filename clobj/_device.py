"""Devices."""

from __future__ import annotations

from functools import cached_property

import clraw as cl

from ._platform import Platform
from ._resource import Reference, Resource


class Device(Resource[cl.cl_device_id]):
    """A GPU, a CPU or another processor. Get them from `devices()` or `default_device()`."""

    _info_command = "clGetDeviceInfo"

    def __init__(self, handle: cl.cl_device_id) -> None:
        self._hold(Reference(handle, id))  # a whole device has no reference count

    @cached_property
    def name(self) -> str:
        """The device's name."""
        return str(self._query(cl.CL_DEVICE_NAME)).strip()

    @cached_property
    def platform(self) -> Platform:
        """The driver that it belongs to."""
        return Platform(self._query(cl.CL_DEVICE_PLATFORM))

    @cached_property
    def extensions(self) -> frozenset[str]:
        """The names of the extensions that it has."""
        return frozenset(self._query(cl.CL_DEVICE_EXTENSIONS).split())

    @cached_property
    def _version(self) -> tuple[int, int]:
        major, minor = self._query(cl.CL_DEVICE_VERSION).split()[1].split(".")[:2]
        return int(major), int(minor)

    def _describe(self) -> str:
        return f"{self.name!r} on {self.platform.name!r}"
