import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from ..drivers import IS_WINDOWS, cannot_run
from . import source
from .child import Child
from .prototypes import Api


@pytest.fixture(scope="session")
def api(registry_path):
    return Api(registry_path)


@pytest.fixture(scope="session")
def variables(api, registry_path, tmp_path_factory):
    """The environment of a child that has the fake driver, and no other."""
    if sys.platform not in ("linux", "win32") or sys.maxsize < 2**32:
        cannot_run("the fake driver is written for 64-bit Linux and Windows")
    folder = tmp_path_factory.mktemp("fake")
    shared = {
        "CLRAW_REGISTRY": registry_path,
        "PYTHONHASHSEED": "0",
        "HYPOTHESIS_STORAGE_DIRECTORY": folder,
    }
    if IS_WINDOWS:  # with no loader and no sanitizer: only the forbidden pages show an overrun
        if not (library := os.environ.get("CLRAW_FAKE_DRIVER")):
            pytest.skip("on Windows, needs the fake driver that .ci/wine builds")
        return shared | {"FAKE_DRIVER": library, "CLRAW_LIBRARY": library}
    if not shutil.which("gcc") or not source.ICD_HEADER.exists():
        pytest.skip("the fake driver needs: apt install gcc opencl-headers ocl-icd-libopencl1")
    sanitizer = subprocess.check_output(["gcc", "-print-file-name=libasan.so"], text=True).strip()
    if not Path(sanitizer).is_absolute():
        pytest.skip("the fake driver needs gcc's AddressSanitizer, libasan")
    return shared | {
        "FAKE_DRIVER": source.build(api, folder),
        "OCL_ICD_VENDORS": f"{folder}{os.sep}",
        "LD_PRELOAD": sanitizer,
        "ASAN_OPTIONS": "detect_leaks=0:malloc_context_size=0:quarantine_size_mb=16:print_legend=0",
        # So that each of Python's objects has the sanitizer's margins around it.
        "PYTHONMALLOC": "malloc",
    }


@pytest.fixture(scope="session")
def loaded(variables):
    """Runs functions on the fake driver, behind the system's ICD loader except on Windows."""
    child = Child(variables)
    yield child
    assert not child.stop()


@pytest.fixture(scope="session")
def opened(variables):
    """Runs functions on the fake driver, opened with no loader."""
    child = Child(variables | {"CLRAW_LIBRARY": variables["FAKE_DRIVER"]})
    yield child
    assert not child.stop()
