"""What hides devices from a sound driver: variables, and the permissions of device files."""

import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from .._compiler.cache.store import is_enabled
from .._installation.findings import (
    Cure,
    Finding,
    note,
    ok,
    problem,
    quoted,
    sudo,
    unsetting,
    warning,
)
from .._installation.registration import VARIABLES, Rules, icd_files, registered

# Each is a list of the devices to show.
FILTERS = {
    "CUDA_VISIBLE_DEVICES": "NVIDIA's GPUs",
    "GPU_DEVICE_ORDINAL": "AMD's GPUs",
    "ROCR_VISIBLE_DEVICES": "AMD's GPUs",
    "ZE_AFFINITY_MASK": "Intel's GPUs",
    "POCL_DEVICES": "PoCL's devices",
    "RUSTICL_ENABLE": "rusticl's devices",
}
# Set to nothing, these hide everything; the others then count as unset, or may.
EMPTY_HIDES = ("CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES")
OTHERS = {
    "CLRAW_LIBRARY": "clraw opens this library and no other",
    "CLOBJ_DEVICE": "it chooses the default device",
    "OPENCL_LAYERS": "every call passes through these layers",
    "LD_PRELOAD": "an OpenCL tool among these comes before every driver, in the trials below too",
    "OCL_ICD_PLATFORM_SORT": "it orders the platforms, and so the indices of devices",
    "RUSTICL_DEVICE_TYPE": "rusticl's devices claim this type",
    "HSA_OVERRIDE_GFX_VERSION": "AMD's driver compiles for this GPU, whichever there is",
    "NVIDIA_VISIBLE_DEVICES": "it chose the GPUs that this container was given",
}
DEVICE_FILES = ("dri/renderD*", "kfd", "nvidiactl", "nvidia[0-9]*", "nvidia-uvm", "mali[0-9]*")


def shown(name: str) -> str:
    return f"{name}={quoted(os.environ[name])}"


def undoing(name: str) -> Cure:
    return Cure("unless that is meant", unsetting(name))


def loader_variables(rules: Rules) -> Iterator[Finding]:
    for name in filter(os.environ.get, VARIABLES):
        if name not in rules.variables:
            yield warning(
                f"{shown(name)}: this loader ignores it", Cure("drop it", unsetting(name))
            )
        elif name == rules.redirection():
            seen = {entry.file.name for entry in registered(rules) if entry.file is not None}
            hidden = ", ".join(f.name for f in icd_files(rules.folder) if f.name not in seen)
            if hidden:
                yield warning(f"{shown(name)} hides {hidden} in {rules.folder}", undoing(name))
            else:
                yield note(f"{shown(name)}: it says where the drivers are registered")
        elif name == "OCL_ICD_FILENAMES":
            yield note(f"{shown(name)}: these drivers are loaded too")
        else:
            yield note(f"{shown(name)}: OCL_ICD_VENDORS comes before it")


def cache_variables() -> Iterator[Finding]:
    """The trials turn the cache off, so they do not meet a value that it cannot understand."""
    try:
        is_enabled()
    except ValueError as error:
        name = str(error).partition(" ")[0]
        yield problem(f"every build fails: {error}", Cure("or drop it", unsetting(name)))


def variable_findings(rules: Rules) -> Iterator[Finding]:
    found = [*loader_variables(rules), *cache_variables()]
    for name, devices in FILTERS.items():
        value = os.environ.get(name)
        if value is None:
            continue
        if value.strip() in ("-1", "none", "NoDevFiles") or (not value and name in EMPTY_HIDES):
            found.append(warning(f"{shown(name)} hides all of {devices}", undoing(name)))
        elif name == "RUSTICL_ENABLE":  # unset, it shows fewer still
            found.append(note(f"{shown(name)}: of {devices}, only these show"))
        elif value:
            found.append(note(f"{shown(name)}: of {devices}, only these show", undoing(name)))
    found += [note(f"{shown(name)}: {OTHERS[name]}") for name in filter(os.environ.get, OTHERS)]
    name = "NVIDIA_DRIVER_CAPABILITIES"
    if os.environ.get(name) and not {"all", "compute"} & set(os.environ[name].split(",")):
        cure = Cure(f"start the container with -e {name}=compute,utility")
        found.append(warning(f"{shown(name)} keeps NVIDIA's OpenCL out of this container", cure))
    yield from found or [ok("none that hides or chooses devices is set")]


def gaining_access(file: Path) -> Iterator[Cure]:
    if sys.platform != "win32":
        import grp

        status = file.stat()
        if status.st_gid and status.st_mode & 0o060 == 0o060:
            try:
                group = quoted(grp.getgrgid(status.st_gid).gr_name)
            except KeyError:  # the host's group, seen from a container
                yield Cure(f"start the container with --group-add {status.st_gid}")
            else:
                command = f'{sudo()}usermod -aG {group} "$(id -un)"'
                yield Cure("join its group, then log in again", command)
    yield Cure("until the next boot", f"{sudo()}chmod a+rw {quoted(file)}")


def device_files(folder: Path = Path("/dev")) -> list[Path]:
    return [file for pattern in DEVICE_FILES for file in sorted(folder.glob(pattern))]


def permission_findings(files: Iterable[Path]) -> Iterator[Finding]:
    # Only the permissions are read: opening such a file starts the kernel's driver.
    allowed = {file: os.access(file, os.R_OK | os.W_OK) for file in files if file.exists()}
    for file in (file for file in allowed if not allowed[file]):
        text = f"no permission to read and write {file}, so drivers cannot use its GPU"
        yield warning(text, *gaining_access(file))  # not every driver needs every file
    if usable := [str(file) for file in allowed if allowed[file]]:
        yield ok(f"may read and write {', '.join(usable)}")
    if not allowed:
        yield note("there is none for a GPU (/dev/dri, /dev/kfd, /dev/nvidia0, /dev/mali0)")
