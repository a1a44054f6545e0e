"""The key of a build: a digest of everything on which its result depends."""

import os
from collections.abc import Mapping
from contextlib import suppress
from functools import cache

import clraw as cl

from ..._base.process import state
from ..._devices.context_ref import ContextRef
from ..._devices.device import DeviceRef
from ..includes import Includes, scan
from ..recipe import Recipe
from .store import FORMAT, digest

# How the names of the variables start by which drivers, their compilers and layers are steered.
VARIABLES: tuple[str, ...] = (
    *("POCL_", "OCLGRIND_", "CLVK_", "CLSPV_", "VIV_", "VC_", "MALI_", "PVR_", "TI_OCL_"),
    *("CL_", "OCL_", "OPENCL_", "CLI_"),  # several vendors, Apple, loaders, the intercept layer
    *("VOLCANO_", "INTEL_", "DISABLE_INFER_AS", "SYCL_", "DPCPP_", "IGC_", "NEO", "Override"),
    *("CUDA_", "__NV", "NV_", "NVVM_"),
    *("AMD_", "GPU_", "HSA_", "ROC", "ACO_", "RADV_", "R600_"),
    *("RUSTICL_", "CLOVER_", "CLC_", "MESA_", "GALLIUM_", "GALLIVM_", "LP_", "NIR_", "ZINK_"),
    *("LLVM_", "CLANG_", "CCC_", "SOURCE_DATE_EPOCH", "LD_PRELOAD"),
)
if os.name == "nt":  # where Python gives every name in capitals
    VARIABLES = tuple(name.upper() for name in VARIABLES)
# These choose a device, a driver or a folder, and differ between the workers of one job.
HARMLESS = (
    "_VISIBLE_DEVICES", "_CACHE_DIR", "_CACHE_PATH", "OCL_ICD_VENDORS", "OCL_ICD_FILENAMES",
)  # fmt: skip
# Through these a build can read files that no scan knows of.
SEARCH_PATHS = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "OBJC_INCLUDE_PATH")
CARRY_OPTIONS = ("OPTIONS", "FLAGS", "Options")
DEVICE_TOKENS = (
    cl.CL_DEVICE_VENDOR_ID,
    cl.CL_DEVICE_VERSION,
    cl.CL_DRIVER_VERSION,
    cl.CL_DEVICE_EXTENSIONS,
    cl.CL_DEVICE_ADDRESS_BITS,
    cl.CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT,
)


def is_plain(option: str) -> bool:
    """Whether it is known to read no file, and to ask for nothing but a binary and a log."""
    if option.startswith(("-D", "-U")):
        return scan(option) == ([], True)
    return option.startswith(("-cl-", "-W", "-w", "-O")) and not any(c in option for c in ",/@")


def variables(environment: Mapping[str, str]) -> list[tuple[str, str]]:
    names = (n for n in environment if n.startswith(VARIABLES) and not n.endswith(HARMLESS))
    return [(name, environment[name]) for name in sorted(names)]


def added_options() -> list[str]:
    """Those that a driver may add to every build, from its variables."""
    steering = (*variables(state.environment), *variables(os.environ))
    values = (value for name, value in steering if any(word in name for word in CARRY_OPTIONS))
    return " ".join(values).split()


def identity(device: DeviceRef) -> list[object]:
    return [device.name, *map(device.info, DEVICE_TOKENS)]


@cache
def settings(library: str, name: str) -> bytes:
    """A driver's file of settings, which it reads once. Only Linux says where a library is."""
    with suppress(OSError, ValueError), open("/proc/self/maps", "rb") as maps:
        line = next((line for line in maps if f"/{library}".encode() in line), b"")
        folder = os.path.dirname(os.fsdecode(line[line.index(b"/") :]))
        with open(os.path.join(folder, name), "rb") as file:
            return file.read()
    return b""


def key_of(context: ContextRef, recipe: Recipe, includes: Includes) -> str | None:
    """None if something that the build depends on is not known."""
    # A driver may have read a variable as it started, or may read it now.
    steering = [*variables(state.environment), ("", ""), *variables(os.environ)]
    # `-U NAME` is the one plain option of two words.
    options = " ".join(recipe.words).replace("-U ", "-U").split()
    if not (includes.is_complete and all(map(is_plain, (*options, *added_options())))):
        return None
    if includes.files and any(os.environ.get(name) for name in SEARCH_PATHS):
        return None
    devices, quirks = list(context.devices.values()), context.quirks
    platform = devices[0].platform
    # The real path too: whether two names mean one file matters to `#pragma once`.
    matches = [
        [name.removeprefix(includes.copies) for name in (candidate, path, os.path.realpath(path))]
        for candidate, path in includes.matches
    ]
    contents = [digest(file.content) for file in includes.files.values()]
    parts = (
        (recipe.texts, recipe.words, [*dict.fromkeys(recipe.folders)], matches, contents),
        (platform.name, [identity(device) for device in devices], steering),
        quirks.settings_file and settings(*quirks.settings_file),
    )
    return digest(FORMAT, ascii(parts).encode()).hex()
