"""Devices, and splitting them."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import clraw as cl

from .._base.calls import enumerate_all
from .._base.checks import count, counts, one_of
from .._base.errors import CLError
from .._base.resource import Reference, Resource, uncounted
from ..generated.attributes import DeviceAttributes
from .platform import Platform

SCHEMES = {
    cl.CL_DEVICE_PARTITION_EQUALLY: "equally",
    cl.CL_DEVICE_PARTITION_BY_COUNTS: "by counts",
    cl.CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN: "by affinity",
}
DOMAINS = {
    "numa": cl.CL_DEVICE_AFFINITY_DOMAIN_NUMA,
    "l4_cache": cl.CL_DEVICE_AFFINITY_DOMAIN_L4_CACHE,
    "l3_cache": cl.CL_DEVICE_AFFINITY_DOMAIN_L3_CACHE,
    "l2_cache": cl.CL_DEVICE_AFFINITY_DOMAIN_L2_CACHE,
    "l1_cache": cl.CL_DEVICE_AFFINITY_DOMAIN_L1_CACHE,
    "next_partitionable": cl.CL_DEVICE_AFFINITY_DOMAIN_NEXT_PARTITIONABLE,
}


class Device(Resource[cl.cl_device_id], DeviceAttributes):
    """A GPU, a CPU or another processor. Get them from `devices()` or `default_device()`."""

    _handle_type = cl.cl_device_id
    _noun = "Device"
    _info_command = "clGetDeviceInfo"
    _parent: Device | None = None

    def _adopt(self, handle: cl.cl_device_id) -> None:
        self._hold(Reference(handle, uncounted))  # as a whole device is
        self._identify()
        if self._version >= (1, 2) and (parent := self.parent_device):
            self._parent = parent
            self._retain(handle, parent._live())

    def _identify(self) -> None:
        """Keep what children need even after a `release()`."""
        self._name = str(self._query(cl.CL_DEVICE_NAME)).strip()
        self._platform: Platform = self.info(cl.CL_DEVICE_PLATFORM)
        major, minor = self._query(cl.CL_DEVICE_VERSION).split()[1].split(".")[:2]
        self._version = (int(major), int(minor))

    @property
    def name(self) -> str:
        """The device's name."""
        return self._name

    @property
    def platform(self) -> Platform:
        """The driver that it belongs to."""
        return self._platform

    @property
    def parent(self) -> Device | None:
        """The device that it was split from, if it was."""
        return self._parent

    @cached_property
    def extensions(self) -> frozenset[str]:
        """The names of the extensions that it has."""
        return frozenset(self._query(cl.CL_DEVICE_EXTENSIONS).split())

    @cached_property
    def _has_own_memory(self) -> bool:
        """Whether data crosses a bus to reach it."""
        is_host = self._query(cl.CL_DEVICE_TYPE) & cl.CL_DEVICE_TYPE_CPU
        return not (is_host or self._offers(cl.CL_DEVICE_HOST_UNIFIED_MEMORY))

    def _offers(self, token: int) -> Any:
        """The answer to a query about an optional feature; 0 if the device is too old for it."""
        try:
            return self.info(token)
        except CLError:
            return 0

    def _allows_ragged_groups(self) -> bool:
        token = cl.CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT
        return bool(self._offers(token)) if self._version >= (3, 0) else self._version >= (2, 0)

    def partition_equally(self, compute_units: int) -> list[Device]:
        """Split it into as many sub-devices as fit, each with `compute_units`."""
        units = count("compute_units", compute_units)
        return self._partition(cl.CL_DEVICE_PARTITION_EQUALLY, [units], sizes=(units,))

    def partition_by_counts(self, compute_units: Iterable[int]) -> list[Device]:
        """Split it into a sub-device for each number of compute units."""
        sizes = counts("compute_units", compute_units)
        values = [*sizes, cl.CL_DEVICE_PARTITION_BY_COUNTS_LIST_END]
        return self._partition(cl.CL_DEVICE_PARTITION_BY_COUNTS, values, sizes or (0,))

    def partition_by_affinity(self, domain: str | int = "next_partitionable") -> list[Device]:
        """Split it by "numa" node, by "l1_cache" to "l4_cache", or by the first that it can."""
        bit = domain if isinstance(domain, int) else one_of("domain", domain, DOMAINS)
        if not bit & self._offers(cl.CL_DEVICE_PARTITION_AFFINITY_DOMAIN):
            raise self._cannot_split(f"by the affinity domain {domain!r}")
        return self._partition(cl.CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN, [bit], sizes=())

    def _cannot_split(self, how: str, code: int = cl.CL_INVALID_VALUE) -> CLError:
        offered = self._offers(cl.CL_DEVICE_PARTITION_PROPERTIES) or ()
        ways = ", ".join(SCHEMES[scheme] for scheme in offered if scheme in SCHEMES)
        bits = self._offers(cl.CL_DEVICE_PARTITION_AFFINITY_DOMAIN)
        domains = ", ".join(name for name, bit in DOMAINS.items() if bit & bits)
        supports = f"it supports splitting {ways}" if ways else "it supports no way of splitting"
        cause = f"{self.name} cannot be split {how}; {supports}" + (domains and f" ({domains})")
        return CLError(code, "clCreateSubDevices", cause)

    def _partition(self, scheme: int, values: list[int], sizes: tuple[int, ...]) -> list[Device]:
        whole = self._live()
        if scheme not in (self._offers(cl.CL_DEVICE_PARTITION_PROPERTIES) or ()):
            raise self._cannot_split(SCHEMES[scheme])
        if 0 in sizes or sum(sizes) > self.max_compute_units:
            raise ValueError(
                f"each part needs at least 1 compute unit, and {self.name} has"
                f" {self.max_compute_units} in all; got {', '.join(map(str, sizes))}"
            )
        references: list[Reference] = []

        def split(device: Any, properties: Any, room: int, found: Any, total: Any) -> int:
            try:
                return cl.clCreateSubDevices(device, properties, room, found, total)
            finally:  # after Ctrl-C too
                references.extend(Reference(h, cl.clReleaseDevice, whole) for h in found or () if h)

        try:
            enumerate_all(split, whole.handle, [scheme, *values, 0])
        except CLError as error:
            raise self._cannot_split(f"{SCHEMES[scheme]} in this way", error.code) from None
        parts = [Device.__new__(Device) for _ in references]
        for part, reference in zip(parts, references, strict=True):
            part._hold(reference)
            part._parent = self
        for part in parts:
            part._identify()
        return parts

    def _describe(self) -> str:
        part = f", {self.max_compute_units} compute units of it," if self._parent else ""
        return f"{self.name!r}{part} on {self.platform.name!r}"
