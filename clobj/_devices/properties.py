"""Turns a user's `properties` into one of OpenCL's property lists, and makes objects with it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias, TypeVar

import clraw as cl

from .._base.calls import create
from .._base.checks import count, integer, kind_of
from .._base.errors import CLError
from .._base.resource import Resource, address_of
from .._base.wrapper import unwrap
from .device import Device, DeviceRef

T = TypeVar("T")
Properties: TypeAlias = Mapping[int, Any] | None
Checked: TypeAlias = dict[int, list[int]]  # for each token, the words that follow it

NOT_TAKEN = (cl.CL_INVALID_PROPERTY, cl.CL_INVALID_VALUE, cl.CL_INVALID_QUEUE_PROPERTIES)
LARGEST = 2**64 - 1


def checked_properties(
    properties: object, devices: Mapping[int, DeviceRef], context_address: int = 0
) -> Checked:
    """An object among the values must be live, and one of these `devices` or of this context."""
    if properties is None:
        return {}
    if not isinstance(properties, Mapping):
        raise TypeError(
            f"properties must be a dict of tokens and values, not {kind_of(properties)}"
        )

    def word(name: str, value: Any) -> int:
        if isinstance(value, Resource):
            unwrap(value)
            if isinstance(value, Device) and address_of(value) not in devices:
                raise ValueError(f"{name} is {value!r}, which is not one of the context's devices")
            owner = getattr(value, "context", None)
            if context_address and owner is not None and address_of(owner) != context_address:
                raise ValueError(f"{name} belongs to another context")
            return value.int_ptr
        number = int(value) if isinstance(value, cl.Handle) else integer(name, value)
        if not 0 <= number <= LARGEST:
            raise OverflowError(f"{name} must lie between 0 and {LARGEST}, but is {number}")
        return number

    checked: Checked = {}
    for key, value in properties.items():
        if not (token := count("each key of properties", key)):
            raise ValueError("properties cannot have the token 0, which ends a list; leave it out")
        name = f"properties[{token:#x}]"
        if isinstance(value, list | tuple):
            checked[token] = [*(word(f"each of {name}", each) for each in value), 0]
            if 0 in checked[token][:-1]:
                raise ValueError(f"{name} holds a 0, which ends a list; clobj adds that itself")
        else:
            checked[token] = [word(name, value)]
    return checked


def flattened(properties: Checked) -> list[int]:
    return [*(word for token, words in properties.items() for word in (token, *words)), 0]


def require_version(
    devices: Mapping[int, DeviceRef], version: tuple[int, int], command: str
) -> None:
    for device in devices.values():
        if device.opencl_version < version:
            cause = f"{device.name} takes no properties here, which need OpenCL {version[0]}.0"
            raise CLError(cl.CL_INVALID_OPERATION, command, cause)


def create_with(given: Checked, command: Callable[..., T | None], *arguments: Any) -> T:
    """As `create`. If the driver refuses a property, the error names those that were `given`."""
    try:
        return create(command, *arguments)
    except CLError as error:
        if not given or error.code not in NOT_TAKEN or error.args[2]:
            raise
        cause = (
            f"the driver may not take one of the properties {', '.join(map(hex, given))}, or its"
            " value; look for their extension in device.extensions"
        )
        raise CLError(error.code, error.command, cause) from None


def create_queue(
    context: cl.cl_context, device: DeviceRef, bits: int, properties: Checked
) -> cl.cl_command_queue:
    """`bits` is the value of CL_QUEUE_PROPERTIES, and `properties` has the others."""
    if not properties:
        return create(cl.clCreateCommandQueue, context, device.handle, bits)
    command: Callable[..., cl.cl_command_queue | None] = cl.clCreateCommandQueueWithProperties
    if device.opencl_version < (2, 0):
        command = cl.clCreateCommandQueueWithPropertiesKHR
        device.require("cl_khr_create_command_queue", "queue properties", command.__name__)
    listed = flattened({cl.CL_QUEUE_PROPERTIES: [bits]} | properties)
    return create_with(properties, command, context, device.handle, listed)
