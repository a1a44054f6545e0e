"""Platforms: one for each installed driver."""

from __future__ import annotations

from functools import cached_property

import clraw as cl

from . import _process
from ._calls import enumerate_all
from ._resource import Reference, Resource


class Platform(Resource[cl.cl_platform_id]):
    """One driver. Get them from `platforms()`."""

    _info_command = "clGetPlatformInfo"

    def __init__(self, handle: cl.cl_platform_id) -> None:
        self._hold(Reference(handle, id))  # a platform has no reference count

    @cached_property
    def name(self) -> str:
        """The driver's name."""
        return str(self._query(cl.CL_PLATFORM_NAME)).strip()

    def _describe(self) -> str:
        return repr(self.name)


def platforms() -> list[Platform]:
    """Every platform. The list is empty on a machine with no driver."""
    _process.start()
    handles = enumerate_all(cl.clGetPlatformIDs, if_none=cl.CL_PLATFORM_NOT_FOUND_KHR)
    return [Platform(handle) for handle in handles]
