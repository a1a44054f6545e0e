"""Devices, and splitting them."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import clraw as cl

from .._base.calls import call, enumerate_all, query
from .._base.checks import count, counts, one_of
from .._base.errors import CLError
from .._base.queries import public_value
from .._base.reference import Reference, uncounted
from .._base.resource import Resource
from .._base.wrapper import unwrap
from ..generated.attributes import DeviceAttributes
from ..generated.tokens import TOKENS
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


class DeviceRef(Reference, DeviceAttributes):
    """Inside a Device. It has the same attribute for each query."""

    def info(self, token: int) -> Any:
        c_type = TOKENS["Device"][token][2]
        return public_value(query(cl.clGetDeviceInfo, self.handle, token), c_type)

    def offers(self, token: int) -> Any:
        """The answer to a query about an optional feature; 0 if the device is too old for it."""
        try:
            return self.info(token)
        except CLError:
            return 0

    def require(self, extension: str, feature: str, command: str) -> None:
        """Raise unless it has the extension that a `feature` needs."""
        if extension not in self.extensions:
            cause = f"{self.name} has no {feature}, which needs the extension {extension}"
            raise CLError(cl.CL_INVALID_OPERATION, command, cause)

    @cached_property
    def address(self) -> int:
        return int(self.handle)

    @cached_property
    def name(self) -> str:
        return str(self.info(cl.CL_DEVICE_NAME)).strip()

    @cached_property
    def platform(self) -> Platform:
        platform: Platform = self.info(cl.CL_DEVICE_PLATFORM)
        return platform

    @cached_property
    def opencl_version(self) -> tuple[int, int]:
        major, minor = self.version.split()[1].split(".")[:2]
        return int(major), int(minor)

    @cached_property
    def extensions(self) -> frozenset[str]:
        return frozenset(self.info(cl.CL_DEVICE_EXTENSIONS).split())

    @cached_property
    def has_own_memory(self) -> bool:
        """Whether data crosses a bus to reach it."""
        is_cpu = self.type & cl.CL_DEVICE_TYPE_CPU
        return not (is_cpu or self.offers(cl.CL_DEVICE_HOST_UNIFIED_MEMORY))

    def allows_non_uniform_groups(self) -> bool:
        if self.opencl_version >= (3, 0):
            return bool(self.offers(cl.CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT))
        return self.opencl_version >= (2, 0)


class Device(Resource[cl.cl_device_id, DeviceRef], DeviceAttributes):
    """A GPU, a CPU or another processor. Get them from `devices()` or `default_device()`."""

    _handle_type = cl.cl_device_id
    _info_command = "clGetDeviceInfo"

    def _adopt(self, handle: cl.cl_device_id) -> None:
        device = DeviceRef(handle, uncounted)  # as a whole device is
        parent = device.parent_device if device.opencl_version >= (1, 2) else None
        if parent is not None:
            whole = unwrap(parent)
            call(cl.clRetainDevice, handle)
            device = DeviceRef(handle, cl.clReleaseDevice, whole)
        self._set(device, parent)

    def _set(self, device: DeviceRef, parent: Device | None) -> None:
        self._hold(device)
        self._name, self._platform, self._parent = device.name, device.platform, parent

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
        return self._unwrap().extensions

    def partition_equally(self, compute_units: int) -> list[Device]:
        """Split it into as many equal sub-devices as fit.

        Args:
            compute_units: How many each sub-device gets.

        Returns:
            The sub-devices, which are used like any other Device.

        Raises:
            ValueError: `compute_units` is 0, or more than the device has.
            CLError: The device cannot be split in this way. The message says how it can.
        """
        units = count("compute_units", compute_units)
        return self._partition(cl.CL_DEVICE_PARTITION_EQUALLY, [units], sizes=(units,))

    def partition_by_counts(self, compute_units: Iterable[int]) -> list[Device]:
        """Split it into sub-devices of given sizes.

        Args:
            compute_units: How many each sub-device gets.

        Returns:
            A sub-device for each number.

        Raises:
            ValueError: A number is 0, or together they are more than the device has.
            CLError: The device cannot be split in this way. The message says how it can.
        """
        sizes = counts("compute_units", compute_units)
        values = [*sizes, cl.CL_DEVICE_PARTITION_BY_COUNTS_LIST_END]
        return self._partition(cl.CL_DEVICE_PARTITION_BY_COUNTS, values, sizes or (0,))

    def partition_by_affinity(self, domain: str | int = "next_partitionable") -> list[Device]:
        """Split it into sub-devices whose compute units share memory or a cache.

        Args:
            domain: "numa", one of "l1_cache" to "l4_cache", or "next_partitionable" for the first
                that the device can; or clraw's `CL_DEVICE_AFFINITY_DOMAIN_` bit.

        Returns:
            A sub-device for each node or cache.

        Raises:
            ValueError: `domain` is none of these.
            CLError: The device cannot be split in this way. The message says how it can.
        """
        bit = domain if isinstance(domain, int) else one_of("domain", domain, DOMAINS)
        device = self._unwrap()
        if not bit & device.offers(cl.CL_DEVICE_PARTITION_AFFINITY_DOMAIN):
            raise cannot_split(device, f"by the affinity domain {domain!r}")
        return self._partition(cl.CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN, [bit], sizes=())

    def _partition(self, scheme: int, values: list[int], sizes: tuple[int, ...]) -> list[Device]:
        references = split(self._unwrap(), scheme, values, sizes)
        parts = [Device.__new__(Device) for _ in references]
        for part, reference in zip(parts, references, strict=True):
            part._set(reference, parent=self)
        return parts

    def _describe(self) -> str:
        part = f", {self.max_compute_units} compute units of it," if self._parent else ""
        return f"{self.name!r}{part} on {self.platform.name!r}"


def split(
    whole: DeviceRef, scheme: int, values: list[int], sizes: tuple[int, ...]
) -> list[DeviceRef]:
    if scheme not in (whole.offers(cl.CL_DEVICE_PARTITION_PROPERTIES) or ()):
        raise cannot_split(whole, SCHEMES[scheme])
    if 0 in sizes or sum(sizes) > whole.max_compute_units:
        raise ValueError(
            f"each part needs at least 1 compute unit, and {whole.name} has"
            f" {whole.max_compute_units} in all; got {', '.join(map(str, sizes))}"
        )
    parts: list[DeviceRef] = []

    def create(device: Any, properties: Any, room: int, found: Any, total: Any) -> int:
        try:
            return cl.clCreateSubDevices(device, properties, room, found, total)
        finally:  # after Ctrl-C too
            parts.extend(DeviceRef(each, cl.clReleaseDevice, whole) for each in found or () if each)

    try:
        enumerate_all(create, whole.handle, [scheme, *values, 0])
    except CLError as error:
        raise cannot_split(whole, f"{SCHEMES[scheme]} in this way", error.code) from None
    return parts


def cannot_split(device: DeviceRef, how: str, code: int = cl.CL_INVALID_VALUE) -> CLError:
    offered = device.offers(cl.CL_DEVICE_PARTITION_PROPERTIES) or ()
    ways = ", ".join(SCHEMES[scheme] for scheme in offered if scheme in SCHEMES)
    bits = device.offers(cl.CL_DEVICE_PARTITION_AFFINITY_DOMAIN)
    domains = ", ".join(name for name, bit in DOMAINS.items() if bit & bits)
    supports = f"it supports splitting {ways}" if ways else "it supports no way of splitting"
    cause = f"{device.name} cannot be split {how}; {supports}" + (domains and f" ({domains})")
    return CLError(code, "clCreateSubDevices", cause)
