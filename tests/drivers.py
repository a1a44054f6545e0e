"""The real drivers that the tests know, and child processes that use them."""

import atexit
import ctypes
import os
import shutil
import subprocess
import sys
import tempfile
import textwrap
from importlib import metadata
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
VENDORS = Path("/etc/OpenCL/vendors")
POCL_ICD = "etc/OpenCL/vendors/pocl.icd"  # under its prefix
OCLGRIND = Path("/usr/lib/oclgrind/liboclgrind-rt-icd.so")
PLATFORM_NAMES = {
    "embedded": "Intel(R) OpenCL",
    "pocl": "Portable Computing Language",
    "oclgrind": "Oclgrind",
}
EXTRA_DRIVERS = ("rusticl", "pocl7")  # .ci/matrix installs these; no test asks for them by name
CHOOSERS = ("CLRAW_LIBRARY", "CLOBJ_DEVICE", "OCL_ICD_VENDORS", "OCL_ICD_FILENAMES")
CANNOT = "cannot run here: "
IS_WINDOWS = sys.platform == "win32"
IS_WINE = IS_WINDOWS and hasattr(ctypes.CDLL("ntdll"), "wine_get_version")
EMBEDDED_LIBRARY = "intelocl64.dll" if IS_WINDOWS else "libintelocl.so"
C_LIBRARY = "ucrtbase" if IS_WINDOWS else None  # as ctypes.CDLL takes it
# For a child with its `own_console`, since on Windows Ctrl-C goes to all that share one.
CTRL_C = """
    import ctypes, os, signal, sys
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it

    def ctrl_c():
        if sys.platform == "win32":
            ctypes.windll.kernel32.SetConsoleCtrlHandler(None, False)  # the same, on Windows
            os.kill(0, signal.CTRL_C_EVENT)
        else:
            os.kill(os.getpid(), signal.SIGINT)
"""


def cannot_run(reason):
    """Skip for a lack that no installation would cure, such as a device's. CI allows these."""
    pytest.skip(CANNOT + reason)


def needs_package(what, package):
    """Skip for lack of something that Debian has, and that the tests do not expect on Windows."""
    if IS_WINDOWS:
        cannot_run(f"needs {what}")
    pytest.skip(f"needs {what}: apt install {package}")


def not_on_windows(reason):
    """Marks a test of something that Windows does not have."""
    return pytest.mark.skipif(IS_WINDOWS, reason=CANNOT + reason)


def skip_under_wine(reason):
    """For a test that is meant for Windows too, but meets a way in which Wine differs."""
    if IS_WINE:
        cannot_run(f"Wine {reason}")


only_on_windows = pytest.mark.skipif(not IS_WINDOWS, reason=CANNOT + "it is about Windows")
needs_fork = not_on_windows("Windows has no fork")


def has_embedded():
    return any(metadata.distributions(name="intel-opencl-rt"))


def pocl7_prefix():
    prefix = os.environ.get("CLRAW_POCL7")
    if not (prefix and Path(prefix, POCL_ICD).exists()):
        pytest.skip(
            "$CLRAW_POCL7 must name the folder of PoCL 7:"
            " micromamba create -p FOLDER -c conda-forge pocl-cpu=7.1"
        )
    return Path(prefix).resolve()


def library_of(driver):
    """What an .icd file for this driver holds. Skips if the driver is not installed."""
    if driver == "embedded":
        if not has_embedded():
            pytest.skip("the embedded driver is not installed: it comes with the cpu extra")
        files = metadata.files("intel-opencl-rt")
        return str(next(file for file in files if file.name == EMBEDDED_LIBRARY).locate())
    if IS_WINDOWS:
        cannot_run("on Windows the tests know only the embedded driver")
    if driver == "pocl":
        if not (VENDORS / "pocl.icd").exists():
            pytest.skip("PoCL is not installed: apt install pocl-opencl-icd")
        return (VENDORS / "pocl.icd").read_text().strip()
    if driver == "rusticl":
        if not (VENDORS / "rusticl.icd").exists():
            pytest.skip("rusticl is not installed: apt install mesa-opencl-icd")
        return (VENDORS / "rusticl.icd").read_text().strip()
    if driver == "pocl7":
        return (pocl7_prefix() / POCL_ICD).read_text().strip()
    if not OCLGRIND.exists():
        pytest.skip("Oclgrind is not installed: apt install oclgrind")
    return str(OCLGRIND)


def selecting(driver):
    """Variables that make `driver` the only one. None removes a variable."""
    library_of(driver)
    if driver == "embedded":
        return dict.fromkeys(CHOOSERS) | {"CLRAW_LIBRARY": "embedded"}
    folder = tempfile.mkdtemp(prefix="clraw-vendors-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return registering(Path(folder), driver)


def registering(folder, *drivers):
    """Variables that make the system's loader see exactly these drivers."""
    if IS_WINDOWS:
        cannot_run("Windows's loader takes its drivers from the registry, not from .icd files")
    folder.mkdir(exist_ok=True)
    for driver in drivers:
        (folder / f"{driver}.icd").write_text(library_of(driver) + "\n")
    # Some loaders add a file's name straight to this.
    variables = dict.fromkeys(CHOOSERS) | {"OCL_ICD_VENDORS": f"{folder}/"}
    if "rusticl" in drivers:  # it has no device unless asked
        variables["RUSTICL_ENABLE"] = "llvmpipe"
    if "pocl7" in drivers:  # it needs its own linker
        variables["PATH"] = f"{os.environ['PATH']}{os.pathsep}{pocl7_prefix() / 'bin'}"
    return variables


def run(*arguments, env=None, cwd=ROOT, timeout=120, own_console=False):
    """Run Python in a child, which uses this process's driver unless `env` says otherwise."""
    folders = [path for path in sys.path if Path(path).is_dir()]  # on Windows, pytest.exe is there
    merged = os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT), *folders])} | (env or {})
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        env={name: str(value) for name, value in merged.items() if value is not None},
        cwd=cwd,
        capture_output=True,
        text=True,
        encoding="utf-8" if merged.get("PYTHONUTF8") == "1" else None,
        timeout=timeout,
        creationflags=subprocess.CREATE_NO_WINDOW if own_console and IS_WINDOWS else 0,
    )


def output_of(*pieces, **options):
    """Run code in a child that must exit cleanly, and return what it printed."""
    result = run("-c", "\n".join(map(textwrap.dedent, pieces)), **options)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "Exception" not in result.stderr, result.stderr
    return result.stdout.strip()
