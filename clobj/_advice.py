"""Says why there is no device, and what to install."""

import ctypes
import os
import platform
import sys
from collections.abc import Iterator
from pathlib import Path

import clraw as cl

VENDORS = Path("/etc/OpenCL/vendors")


def registered_drivers() -> Iterator[tuple[str, str]]:
    """Where the system's loader finds each driver named, and its library."""
    for library in filter(None, os.environ.get("OCL_ICD_FILENAMES", "").split(os.pathsep)):
        yield "$OCL_ICD_FILENAMES", library
    choice = os.environ.get("OCL_ICD_VENDORS") or str(VENDORS)
    if choice.endswith(".icd"):
        files = [VENDORS / choice]
    elif Path(choice).is_dir() or choice == str(VENDORS):
        files = sorted(Path(choice).glob("*.icd"))
    else:
        files = []
        yield "$OCL_ICD_VENDORS", choice
    for file in files:
        if os.access(file, os.R_OK) and file.is_file():
            yield str(file), file.read_text(errors="replace").strip()


def driver_failures() -> Iterator[str]:
    """A loader skips a driver that does not load, and never says why."""
    if sys.platform == "linux" and not os.environ.get("CLRAW_LIBRARY"):
        for source, library in registered_drivers():
            try:
                ctypes.CDLL(library)
            except (OSError, ValueError) as error:
                yield f"{source}: {error}"
            else:
                yield f"{source}: {library} loads, but offers no device"


def no_device_advice(failures: list[str]) -> str:
    tried = [*cl.loading_report().splitlines(), *driver_failures(), *failures]
    cures = ["for a GPU: its vendor's driver, with OpenCL"]
    if sys.platform != "darwin" and platform.machine().lower() in ("x86_64", "amd64"):
        cures.append('for the CPU: clraw\'s cpu extra (in its checkout: pip install ".[cpu]")')
    if sys.platform == "linux":
        cures.append("for any CPU: PoCL (apt install pocl-opencl-icd)")
    lines = ["no OpenCL device was found. Tried:", *(f"  {line}" for line in tried)]
    lines += ["Install one of these:", *(f"  {line}" for line in cures)]
    if os.environ.get("CLRAW_LIBRARY"):
        lines.append("While $CLRAW_LIBRARY is set, no other library is tried.")
    return "\n".join(lines)
