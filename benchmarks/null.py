"""Builds the benchmarks' C files. They need a C compiler and the OpenCL headers."""

import os
import subprocess
from pathlib import Path


def compiled(name: str, folder: Path) -> Path:
    """A shared library in `folder`, from the C file of that name beside this one."""
    source, library = Path(__file__).with_name(f"{name}.c"), folder / f"lib{name}.so"
    command = [os.environ.get("CC", "cc"), "-O2", "-shared", "-fPIC", source, "-o", library]
    try:
        subprocess.run(list(map(str, command)), check=True)
    except (OSError, subprocess.CalledProcessError):
        raise SystemExit("the benchmarks need a C compiler and the OpenCL headers") from None
    return library


def null_driver(folder: Path) -> dict[str, str]:
    """The environment of a process whose only driver is the null one, behind the real loader."""
    (folder / "null.icd").write_text(f"{compiled('null_driver', folder)}\n")
    choosers = ("CLRAW_LIBRARY", "CLOBJ_DEVICE", "OCL_ICD_FILENAMES")
    environment = {name: value for name, value in os.environ.items() if name not in choosers}
    # It has no binaries to cache.
    return environment | {
        "OCL_ICD_VENDORS": f"{folder}/",
        "PYOPENCL_NO_CACHE": "1",
        "CLOBJ_CACHE": "0",
    }
