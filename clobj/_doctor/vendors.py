"""The drivers that are known by name: where they lie, and why each may have no device."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from .._installation.findings import Cure
from .libraries import is_file, is_foreign, locate


class Vendor(NamedTuple):
    title: str
    icd: str  # the name of its .icd file
    libraries: tuple[str, ...]
    folders: tuple[str, ...]  # patterns from the root, for what the dynamic linker does not search
    if_no_device: Cure


NO_HARDWARE = Cure("none is needed, unless the machine has hardware for this driver")
MESA_DRIVERS = "radeonsi,iris,nouveau,panfrost,llvmpipe"
VENDORS = (
    Vendor(
        "NVIDIA's driver",
        "nvidia",
        ("libnvidia-opencl.so.1",),
        (
            "usr/local/nvidia/lib64",
            "usr/local/nvidia/lib",
            "usr/lib/*/nvidia/current",
            "run/opengl-driver/lib",
        ),
        Cure("check that the kernel's driver sees a GPU (in Docker: --gpus all)", "nvidia-smi"),
    ),
    Vendor(
        "AMD's driver",
        "amdocl64",
        ("libamdocl64.so", "libamdocl64.so.2", "libamdocl-orca64.so"),
        (
            "opt/rocm/lib",
            "opt/rocm*/lib",
            "opt/rocm*/opencl/lib",
            "opt/amdgpu-pro/lib*",
            "opt/amdgpu-pro/lib/*",
        ),
        Cure(
            "check that ROCm sees a GPU (in Docker: --device /dev/kfd --device /dev/dri)",
            "rocminfo",
        ),
    ),
    Vendor(
        "Intel's GPU driver",
        "intel",
        ("libigdrcl.so",),
        ("usr/lib*/intel-opencl", "usr/lib/*/intel-opencl", "usr/local/lib*/intel-opencl"),
        Cure("check that there is a render node (in Docker: --device /dev/dri)", "ls -l /dev/dri"),
    ),
    Vendor(
        "Intel's CPU driver",
        "intel64",
        ("libintelocl.so",),
        ("opt/intel/oneapi/compiler/latest/lib", "opt/intel/oneapi/compiler/latest/linux/lib/x64"),
        NO_HARDWARE,
    ),
    Vendor(
        "PoCL",
        "pocl",
        ("libpocl.so.2",),
        ("usr/local/lib", "usr/local/lib64"),
        Cure("let it say why", "POCL_DEBUG=err,warn clobj info"),
    ),
    Vendor(
        "Mesa's rusticl",
        "rusticl",
        ("libRusticlOpenCL.so.1",),
        (),
        Cure(
            "it offers only the devices that are asked for", f"export RUSTICL_ENABLE={MESA_DRIVERS}"
        ),
    ),
    Vendor("Mesa's Clover", "mesa", ("libMesaOpenCL.so.1",), (), NO_HARDWARE),
    Vendor(
        "Arm's Mali driver",
        "mali",
        ("libMaliOpenCL.so.1", "libmali.so.1", "libmali.so", "libMali.so", "libGLES_mali.so"),
        ("usr/lib/*/mali", "usr/lib/*/mali-egl", "vendor/lib64/egl"),
        Cure("check that the kernel's driver is loaded", "ls -l /dev/mali0"),
    ),
    Vendor(
        "Qualcomm's Adreno driver",
        "adreno",
        ("libOpenCL_adreno.so.1", "libOpenCL_adreno.so"),
        ("vendor/lib64",),
        NO_HARDWARE,
    ),
    Vendor("Imagination's driver", "powervr", ("libPVROCL.so.1", "libPVROCL.so"), (), NO_HARDWARE),
    Vendor("Vivante's driver", "vivante", ("libVivanteOpenCL.so",), (), NO_HARDWARE),
)


def vendor_of(library: str) -> Vendor | None:
    stem = Path(library).name.partition(".so")[0]
    known = (v for v in VENDORS if any(name.partition(".so")[0] == stem for name in v.libraries))
    return next(known, None)


def copies_of(vendor: Vendor) -> Iterator[Path]:
    """Its libraries on this machine that this process could load, the dynamic linker's first."""
    found = [locate(name) for name in vendor.libraries]
    for pattern in vendor.folders:
        found += [f / name for f in sorted(Path("/").glob(pattern)) for name in vendor.libraries]
    return (file for file in found if file is not None and is_file(file) and not is_foreign(file))
