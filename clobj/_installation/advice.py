"""Says why there is no device, and what to install."""

import ctypes
import os
import platform
import sys
from collections.abc import Iterator

import clraw as cl

from .registration import Rules, registered


def driver_failures() -> Iterator[str]:
    """A loader skips a driver that does not load, and never says why."""
    for entry in [] if os.environ.get("CLRAW_LIBRARY") else registered(Rules()):
        if entry.fault:
            yield f"{entry.origin}: {entry.fault}"
            continue
        try:
            ctypes.CDLL(entry.library)  # which the loader has tried in this process already
        except (OSError, ValueError) as error:
            yield f"{entry.origin}: {error}"
        else:
            yield f"{entry.origin}: {entry.library} loads, but offers no device"


def has_cpu_extra() -> bool:
    """Whether Intel builds the embedded driver for this system."""
    is_x86_64 = platform.machine().lower() in ("x86_64", "amd64") and sys.maxsize > 2**32
    return is_x86_64 and sys.platform in ("linux", "win32")


def is_cpu_extra_installed() -> bool:
    from importlib import metadata  # slow to import

    return any(metadata.distributions(name="intel-opencl-rt"))


def drivers_to_install() -> list[tuple[str, str]]:
    """What each is, and the command that installs it, if there is one."""
    drivers = [("for a GPU: its vendor's driver, with OpenCL", "")]
    if has_cpu_extra() and not is_cpu_extra_installed():
        drivers.append(("for the CPU: clraw's cpu extra, in its checkout", 'pip install ".[cpu]"'))
    if sys.platform == "linux":
        drivers.append(("for any CPU: PoCL", "apt install pocl-opencl-icd"))
    return drivers


def no_device_advice(failures: list[str]) -> str:
    tried = [*cl.loading_report().splitlines(), *driver_failures(), *failures]
    cures = [f"{what} ({command})" if command else what for what, command in drivers_to_install()]
    lines = ["no OpenCL device was found. Tried:", *(f"  {line}" for line in tried)]
    lines += ["Install one of these:", *(f"  {line}" for line in cures)]
    if os.environ.get("CLRAW_LIBRARY"):
        lines.append("While $CLRAW_LIBRARY is set, no other library is tried.")
    lines.append(
        "`python -m clobj doctor` looks further, also for drivers that are not registered."
    )
    return "\n".join(lines)
