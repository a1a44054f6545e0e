"""OpenGL's objects where the driver shares them. The generated driver cannot run a Queue."""

import ctypes.util
import shutil
import subprocess
import sys

import pytest

from ..drivers import ROOT, cannot_run, output_of, registering, run
from . import source


@pytest.fixture(scope="module")
def sharing(tmp_path_factory):
    """The environment of a child that has the driver in gl_sharing.c, over PoCL."""
    if sys.platform != "linux":
        cannot_run("the fake driver is written for Linux")
    if not shutil.which("gcc") or not source.ICD_HEADER.exists():
        pytest.skip("the fake driver needs: apt install gcc opencl-headers ocl-icd-libopencl1")
    pytest.importorskip("moderngl", reason="needs moderngl, from the dev extra")
    if not ctypes.util.find_library("EGL_mesa"):
        pytest.skip("needs headless OpenGL: apt install libegl1 libgl1 libgl1-mesa-dri")
    folder = tmp_path_factory.mktemp("gl")
    library, flags = folder / "libsharing.so", ["-shared", "-fPIC", "-Wall", "-Werror"]
    linking = ["-Wl,-Bsymbolic,--no-as-needed", "-l:libOpenCL.so.1"]
    command = ["gcc", "-std=gnu11", *flags, "-o", library, source.HERE / "gl_sharing.c", *linking]
    compiled = subprocess.run(command, capture_output=True, text=True)
    assert compiled.returncode == 0, compiled.stderr
    return registering(folder, "pocl") | {"CLRAW_LIBRARY": library}


def test_every_scene(sharing):
    played = output_of("from tests.fake.gl_scenes import play; play()", env=sharing)
    assert len(played.splitlines()) == 6


def test_the_example_runs_unchanged(sharing, tmp_path):
    pytest.importorskip("PIL", reason="needs Pillow, from the dev extra")
    result = run(ROOT / "examples" / "opengl_picture.py", cwd=tmp_path, env=sharing)
    assert result.returncode == 0, result.stderr
    assert "is right, with its memory shared" in result.stdout
    assert (tmp_path / "ripples.png").read_bytes().startswith(b"\x89PNG")
