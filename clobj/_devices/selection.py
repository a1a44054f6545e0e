"""Lists the devices, and picks one when the caller does not."""

import os

import clraw as cl

from .._base.calls import enumerate_all
from .._base.checks import kind_of
from .._base.errors import CLError, NoDeviceError
from .._base.wrapper import unwrap
from .device import Device
from .platform import platforms
from .quirks import keeping_signal_handlers

# Best first.
TYPES = {
    "gpu": cl.CL_DEVICE_TYPE_GPU,
    "accelerator": cl.CL_DEVICE_TYPE_ACCELERATOR,
    "cpu": cl.CL_DEVICE_TYPE_CPU,
    "custom": cl.CL_DEVICE_TYPE_CUSTOM,
}


def type_bits(type: object) -> int:
    if type is None:
        return cl.CL_DEVICE_TYPE_ALL
    if isinstance(type, int):
        return type
    if not isinstance(type, str):
        raise TypeError(f"type must be a str or CL_DEVICE_TYPE_ bits, not {kind_of(type)}")
    if type.lower() not in TYPES:
        raise ValueError(f"type must be one of {', '.join(TYPES)}, not {type!r}")
    return TYPES[type.lower()]


def list_devices(bits: int) -> tuple[list[Device], list[str]]:
    """The devices, and a line for each platform that failed to list its own."""
    found: list[Device] = []
    failures = []
    for platform in platforms():
        try:
            with keeping_signal_handlers():
                handles = enumerate_all(
                    cl.clGetDeviceIDs, platform.handle, bits, if_none=cl.CL_DEVICE_NOT_FOUND
                )
        except CLError as error:  # one broken driver must not hide the others
            failures.append(f"{platform.name}: {error}")
        else:
            found += [Device.from_int_ptr(int(handle)) for handle in handles]
    return found, failures


def devices(type: str | int | None = None) -> list[Device]:
    """List the devices of every platform.

    Args:
        type: To get only one type: "gpu", "cpu", "accelerator" or "custom", or clraw's
            `CL_DEVICE_TYPE_` bits.

    Returns:
        The devices. A driver that fails to list its own is left out.

    Raises:
        ValueError: `type` is none of these.
    """
    return list_devices(type_bits(type))[0]


def label_of(device: Device) -> str:
    return f"{device.name} ({device.platform.name})"


def rank(device: Device) -> tuple[bool, bool, int]:
    bits = device.type
    is_usable = device.available and unwrap(device).opencl_version >= (1, 2)
    kinds = [index for index, bit in enumerate(TYPES.values()) if bits & bit] or [len(TYPES)]
    # A simulator claims every type.
    return not is_usable, len(kinds) > 1, kinds[0]


def default_device() -> Device:
    """Choose the best device.

    `$CLOBJ_DEVICE` overrides the choice. It holds an index into `devices()`, a type, or part of a
    device's or a platform's name.

    Returns:
        A GPU if there is one, else an accelerator, else a CPU.

    Raises:
        NoDeviceError: There is none, or none that matches. The message says what to do.
    """
    return matching_device(os.environ.get("CLOBJ_DEVICE", ""), "CLOBJ_DEVICE")


def matching_device(wanted: str, origin: str) -> Device:
    """The best device that `wanted` allows. `origin` is the variable or option that gave it."""
    found, failures = list_devices(cl.CL_DEVICE_TYPE_ALL)
    if not found:
        from .._installation.advice import no_device_advice  # which no working program needs

        raise NoDeviceError(no_device_advice(failures))
    wanted = wanted.strip()
    if wanted.isdecimal():
        matches = found[int(wanted) : int(wanted) + 1]
    elif wanted.lower() in TYPES:
        matches = devices(wanted)
    else:
        matches = [d for d in found if wanted.lower() in f"{d.name}\n{d.platform.name}".lower()]
    if not matches:
        listed = "".join(f"\n  {i}: {label_of(d)}" for i, d in enumerate(found))
        raise NoDeviceError(
            f"no device matches {origin}={wanted!r}; unset it, or give an index, a type or part"
            f" of a name from these:{listed}"
        )
    return min(matches, key=rank)
