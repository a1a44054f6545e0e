"""Finds the driver that the `cpu` extra installs: Intel's, from its own wheels."""

import os
import sys
from fnmatch import fnmatchcase
from importlib import metadata
from pathlib import Path

from .c import ffi

# The driver's run path has empty entries, which make the dynamic linker search the working
# directory. So all that it needs is loaded first, in this order: by full path from a wheel, or by
# name from the system.
NEEDS = (
    (None, "libc.so.6"),
    (None, "libm.so.6"),
    (None, "libdl.so.2"),
    (None, "librt.so.1"),
    (None, "libpthread.so.0"),
    (None, "libgcc_s.so.1"),
    (None, "libz.so.1"),
    ("intel-cmplr-lib-rt", "libintlc.so.5"),
    ("intel-cmplr-lib-rt", "libimf.so"),
    ("intel-cmplr-lib-rt", "libsvml.so"),
    ("intel-cmplr-lib-rt", "libirng.so"),
    ("tbb", "libtbb.so.12"),
    ("intel-opencl-rt", "libcommon_clang.so.*"),
)

_held: list[object] = []  # cffi closes a library when its object is collected


def installed_file(distribution: str, pattern: str) -> Path:
    """Wheels put these beside the interpreter or elsewhere, so only their records can say where."""
    try:
        files = metadata.files(distribution) or []
    except metadata.PackageNotFoundError:
        raise OSError(f"{distribution} is not installed; it comes with the cpu extra") from None
    for file in files:
        if fnmatchcase(file.name, pattern) and (path := Path(str(file.locate()))).is_file():
            return path.resolve()
    raise OSError(f"{distribution} is installed without {pattern}; install the cpu extra again")


def prepare() -> str:
    """Load what the driver needs, and return its path. Raises OSError if it cannot be used."""
    if sys.platform == "win32":
        driver = installed_file("intel-opencl-rt", "intelocl64.dll")
        _held.append(os.add_dll_directory(str(driver.parent)))
    else:
        driver = installed_file("intel-opencl-rt", "libintelocl.so")
        for distribution, name in NEEDS:
            _held.append(
                ffi.dlopen(str(installed_file(distribution, name)) if distribution else name)
            )
    return str(driver)
