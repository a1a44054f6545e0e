"""Platforms: one for each installed driver."""

from __future__ import annotations

from functools import cached_property

import clraw as cl

from .._base import process as _process
from .._base.calls import enumerate_all
from .._base.resource import Reference, Resource, uncounted
from ..generated.attributes import PlatformAttributes
from .quirks import keeping_signal_handlers


class Platform(Resource[cl.cl_platform_id], PlatformAttributes):
    """One driver. Get them from `platforms()`."""

    _handle_type = cl.cl_platform_id
    _info_command = "clGetPlatformInfo"

    def _adopt(self, handle: cl.cl_platform_id) -> None:
        self._hold(Reference(handle, uncounted))
        self._name = str(self._query(cl.CL_PLATFORM_NAME)).strip()

    @property
    def name(self) -> str:
        """The driver's name."""
        return self._name

    @cached_property
    def extensions(self) -> frozenset[str]:
        """The names of the extensions that all its devices have."""
        return frozenset(self._query(cl.CL_PLATFORM_EXTENSIONS).split())

    def _describe(self) -> str:
        return repr(self.name)


def platforms() -> list[Platform]:
    """Every platform. The list is empty on a machine with no driver."""
    _process.start()
    with keeping_signal_handlers():
        handles = enumerate_all(cl.clGetPlatformIDs, if_none=cl.CL_PLATFORM_NOT_FOUND_KHR)
    return [Platform.from_int_ptr(int(handle)) for handle in handles]
