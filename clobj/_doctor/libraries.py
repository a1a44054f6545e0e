"""Finds shared libraries as the dynamic linker would, without loading them."""

import ctypes
import os
import re
import shutil
import struct
import subprocess
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

from .._installation.findings import Cure, making_readable, quoted

RTLD_DI_SERINFO, RTLD_DI_SERINFOSIZE = 4, 5
USUAL_FOLDERS = ("/lib64", "/usr/lib64", "/lib", "/usr/lib", "/usr/local/lib")
MACHINES = {3: "x86", 21: "POWER", 40: "Arm", 62: "x86", 183: "Arm", 243: "RISC-V"}
# As glibc, and as musl, say it.
NOT_FOUND = re.compile(
    r"(.+?): cannot open shared object file: No such|Error loading \w+ library (.+?): No such"
)


def own_search_path() -> list[str]:
    """The folders in which glibc's linker would look, from its `Dl_serinfo`."""
    try:
        process = ctypes.CDLL(None)
        ask, handle = process.dlinfo, ctypes.c_void_p(process._handle)
    except (AttributeError, OSError, TypeError):
        return []
    item = struct.Struct("PI0P")  # the size and the count; then each folder's name and flags
    head = ctypes.create_string_buffer(2 * item.size)
    if ask(handle, RTLD_DI_SERINFOSIZE, head):
        return []
    size, count = item.unpack_from(head)
    block = ctypes.create_string_buffer(head.raw, max(size, len(head)))
    if ask(handle, RTLD_DI_SERINFO, block):
        return []
    names = (item.unpack_from(block, item.size * (1 + index))[0] for index in range(count))
    return [os.fsdecode(ctypes.string_at(name)) for name in names]


@cache
def in_linker_cache() -> list[Path]:
    program = shutil.which("ldconfig") or shutil.which("ldconfig", path="/sbin:/usr/sbin")
    with suppress(OSError, subprocess.SubprocessError):
        listing = subprocess.run([program or "ldconfig", "-p"], capture_output=True, timeout=30)
        return [Path(os.fsdecode(path)) for path in re.findall(rb" => (.+)", listing.stdout)]
    return []


def architecture(file: Path) -> str:
    """Such as "64-bit x86". Empty unless it is a readable ELF file."""
    with suppress(OSError), file.open("rb") as stream:
        header = stream.read(20)
        if len(header) == 20 and header.startswith(b"\x7fELF"):
            machine = int.from_bytes(header[18:], "little" if header[5] == 1 else "big")
            return f"{32 * header[4]}-bit {MACHINES.get(machine, f'machine {machine}')}"
    return ""


def is_foreign(file: Path) -> bool:
    own = architecture(Path(sys.executable))
    return bool(own) and architecture(file) not in ("", own)


def is_file(path: Path) -> bool:
    with suppress(OSError, ValueError):
        return path.is_file()
    return False


def windows_folders() -> list[Path]:
    """Where clraw looks for the loader: never in the working directory."""
    system = Path(os.environ.get("SYSTEMROOT", r"C:\Windows"), "System32")
    return [folder for folder in (system, *map(Path, os.get_exec_path())) if folder.is_absolute()]


def locate(name: str) -> Path | None:
    """The file that dlopen would try for `name`; one for another processor only if that is all."""
    if Path(name).name != name:
        candidates = [Path(name)]
    elif sys.platform == "win32":
        candidates = [folder / name for folder in windows_folders()]
    else:
        first = filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(":"))
        candidates = [Path(folder, name) for folder in first]
        candidates += [file for file in in_linker_cache() if file.name == name]
        candidates += [Path(folder, name) for folder in own_search_path() or USUAL_FOLDERS]
    return min(filter(is_file, candidates), key=is_foreign, default=None)


def not_found(error: str) -> str:
    """The library that the dynamic linker's `error` says it could not find, if it says that."""
    found = NOT_FOUND.match(error)
    return found[1] or found[2] if found else ""


def why_not_loaded(name: str, error: str) -> tuple[str, list[Cure]]:
    """The cause behind the dynamic linker's `error`, and the cures that are particular to it."""
    file = locate(name)
    # glibc says of a file for another processor that it does not exist.
    if file is not None and is_foreign(file):
        own = architecture(Path(sys.executable))
        cause = f"{file} has the wrong architecture: {architecture(file)}, and Python is {own}"
        return cause, [Cure(f"install its build for {own}")]
    missing = not_found(error)
    if missing and missing != name:
        cures = [
            Cure(
                "if you have it, name its folder", "export LD_LIBRARY_PATH=FOLDER:$LD_LIBRARY_PATH"
            ),
            Cure("or find the package that has it", f"apt-file search {quoted(missing)}"),
        ]
        return f"{name} has a missing dependency: {missing}", cures
    if file is None and (missing or Path(name).is_absolute()):
        return f"the library {name} is missing", [Cure("install the driver again")]
    if file is not None and not os.access(file, os.R_OK):
        cure = making_readable(file)
        return f"the library {file} cannot be read", [cure]
    if outdated := re.search(r"(\S+): version `(\S+)' not found", error):
        cause = f"{name} needs {outdated[2]}, which {outdated[1]} is too old to have"
        return cause, [Cure(f"update {outdated[1]}, or put a newer one first in LD_LIBRARY_PATH")]
    return f"{name} does not load: {error}", [Cure("install the driver again")]
