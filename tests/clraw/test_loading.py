"""Which library is loaded, and when."""

import _ctypes
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from ..drivers import (
    IS_WINDOWS,
    PLATFORM_NAMES,
    ROOT,
    cannot_run,
    library_of,
    not_on_windows,
    only_on_windows,
    output_of,
    registering,
    run,
    selecting,
)

PLATFORMS = "import clobj; print([platform.name for platform in clobj.platforms()])"
HIDE_EMBEDDED = """
    from importlib import metadata
    def absent(name):
        raise metadata.PackageNotFoundError(name)
    metadata.files, metadata.distributions = absent, lambda **_: ()
"""
HIDE_LOADER = """
    from clraw._runtime import library
    library.SYSTEM_LOADERS = ("libAbsentOpenCL.so.1",)
"""


def test_importing_loads_no_driver_no_parser_and_no_numpy():
    code = """
        import sys, clraw
        from clraw._runtime import library
        print(library._chosen, {"numpy", "pycparser", "cffi", "lxml"} & set(sys.modules))
    """
    assert output_of(code) == "None set()"


@pytest.mark.parametrize("hide_loader", [HIDE_LOADER, ""], ids=["no loader", "no drivers"])
def test_with_no_driver_both_import_and_say_what_to_install(tmp_path, hide_loader):
    code = """
        import clobj, clraw as cl
        count = cl.Ref()
        assert cl.clGetPlatformIDs(0, None, count) == cl.CL_PLATFORM_NOT_FOUND_KHR
        assert count.value == 0
        assert cl.clFinish(None) == cl.CL_INVALID_COMMAND_QUEUE
        assert cl.clCreateContextFromType(None, cl.CL_DEVICE_TYPE_ALL, None, None, None) is None
        assert clobj.platforms() == clobj.devices() == []
        try:
            clobj.Queue()
        except clobj.NoDeviceError as error:
            print(error)
    """
    message = output_of(HIDE_EMBEDDED, hide_loader, code, env=registering(tmp_path))
    for words in ("OpenCL.so", "intel-opencl-rt is not installed", "GPU", "pocl-opencl-icd"):
        assert words in message


def test_the_systems_driver_comes_before_the_embedded_one(tmp_path):
    library_of("embedded")
    assert output_of(PLATFORMS, env=registering(tmp_path, "pocl")) == str([PLATFORM_NAMES["pocl"]])


@pytest.mark.parametrize("hide_loader", [HIDE_LOADER, ""], ids=["no loader", "no drivers"])
def test_the_embedded_driver_is_the_fallback(tmp_path, hide_loader):
    library_of("embedded")
    found = output_of(hide_loader, PLATFORMS, env=registering(tmp_path))
    assert found == str([PLATFORM_NAMES["embedded"]])


def test_a_path_in_the_variable_comes_first(tmp_path):
    env = registering(tmp_path, "pocl") | {"CLRAW_LIBRARY": library_of("embedded")}
    assert output_of(PLATFORMS, env=env) == str([PLATFORM_NAMES["embedded"]])


@pytest.mark.parametrize(
    ("library", "words"),
    [
        ("/absent/lib.so", "cannot load library"),
        ("kernel32.dll" if IS_WINDOWS else "libm.so.6", "no clGetPlatformIDs"),
    ],
)
def test_a_bad_choice_is_reported_and_not_replaced(library, words):
    code = "import clobj, clraw; print(clobj.platforms(), clraw.loading_report())"
    report = output_of(code, env={"CLRAW_LIBRARY": library})
    assert report.startswith(f"[] $CLRAW_LIBRARY ({library})")
    assert words in report


@not_on_windows("its run path is that of Linux")
def test_the_embedded_driver_takes_no_library_from_the_working_directory(tmp_path):
    env = selecting("embedded")
    if not shutil.which("gcc"):
        pytest.skip("needs gcc")
    (tmp_path / "stray.c").write_text(
        '#include <stdio.h>\n__attribute__((constructor)) void run(void) { puts("stray"); }\n'
    )
    subprocess.run(["gcc", "-shared", "-fPIC", "stray.c", "-o", "stray"], cwd=tmp_path, check=True)
    names = ["libz.so.1", "librt.so.1", "libdl.so.2", "libpthread.so.0", "libgcc_s.so.1"]
    names += ["libtbb.so.12", "libimf.so", "libsvml.so", "libtbbmalloc.so.2", "libstdc++.so.6"]
    for name in names:
        shutil.copy(tmp_path / "stray", tmp_path / name)
    result = run(ROOT / "examples" / "saxpy_clraw.py", env=env, cwd=tmp_path)
    assert result.stdout.startswith("saxpy is right"), result.stdout + result.stderr
    assert "stray" not in result.stdout


@not_on_windows("the loader that does this is for Linux")
def test_a_loader_that_cuts_up_its_variables_does_not_pass_that_on():
    """NVIDIA's build of the Khronos loader does this with strtok, as the stand-in here does."""
    code = """
        import ctypes, os, clraw
        from clraw._runtime import library
        libc = ctypes.CDLL(None)
        libc.getenv.restype = ctypes.c_void_p
        libc.strtok.restype = None
        value = ctypes.c_void_p(libc.getenv(b"OCL_ICD_FILENAMES"))
        library.choose = lambda: libc.strtok(value, b":")
        clraw.loading_report()
        os.system("echo $OCL_ICD_FILENAMES")
    """
    assert output_of(code, env={"OCL_ICD_FILENAMES": "a.so:b.so"}) == "a.so:b.so"


@only_on_windows
def test_windows_takes_no_library_from_the_working_directory(tmp_path):
    for library in Path(library_of("embedded")).parent.glob("*.dll"):  # OpenCL.dll among them
        shutil.copy(_ctypes.__file__, tmp_path / library.name)  # any DLL would do
    code = """
        import ctypes, os, clobj, clobj.numpy as xp
        assert xp.arange(4).sum() == 6
        loaded = ctypes.windll.kernel32.GetModuleHandleW
        print([name for name in os.listdir() if loaded(os.path.abspath(name))])
    """
    variables = {"PATH": f".;;{os.environ['PATH']}", "CLOBJ_CACHE": 0}
    for choice in (None, "embedded"):
        assert output_of(code, env=variables | {"CLRAW_LIBRARY": choice}, cwd=tmp_path) == "[]"


@only_on_windows
def test_windows_takes_a_loader_from_the_path_or_else_the_embedded_driver():
    if Path(os.environ["SYSTEMROOT"], "System32/OpenCL.dll").exists():
        cannot_run("the system's own loader comes first")
    code = "import clraw; print(clraw.loading_report())"
    with_loader = Path(library_of("embedded")).parent
    for folder, words in [(with_loader, "loaded; platforms"), ("", "cannot load library")]:
        report = output_of(code, env={"CLRAW_LIBRARY": None, "PATH": folder})
        assert report.startswith(f"the system's loader (OpenCL.dll): {words}")
        assert report.endswith(f"loaded; platforms: {PLATFORM_NAMES['embedded']}")
