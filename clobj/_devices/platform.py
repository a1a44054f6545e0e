"""Platforms: one for each installed driver."""

from __future__ import annotations

from functools import cached_property

import clraw as cl

from .._base import process
from .._base.calls import enumerate_all, query
from .._base.reference import Reference, uncounted
from .._base.resource import Resource
from ..generated.attributes import PlatformAttributes
from .quirks import keeping_signal_handlers


class Platform(Resource[cl.cl_platform_id, Reference], PlatformAttributes):
    """One driver. Get them from `platforms()`."""

    _handle_type = cl.cl_platform_id
    _info_command = "clGetPlatformInfo"

    def _adopt(self, handle: cl.cl_platform_id) -> None:
        self._hold(Reference(handle, uncounted))
        self._name = str(query(cl.clGetPlatformInfo, handle, cl.CL_PLATFORM_NAME)).strip()

    @property
    def name(self) -> str:
        """The driver's name."""
        return self._name

    @cached_property
    def extensions(self) -> frozenset[str]:
        """The names of the extensions that all its devices have."""
        return frozenset(self.info(cl.CL_PLATFORM_EXTENSIONS).split())

    def _describe(self) -> str:
        return repr(self.name)


def platforms() -> list[Platform]:
    """List the installed drivers.

    Returns:
        Every platform. The list is empty on a machine with no driver.

    Raises:
        ForkError: This process was forked after OpenCL had started.
    """
    process.start()
    with keeping_signal_handlers():
        handles = enumerate_all(cl.clGetPlatformIDs, if_none=cl.CL_PLATFORM_NOT_FOUND_KHR)
    return [Platform.from_int_ptr(int(handle)) for handle in handles]
