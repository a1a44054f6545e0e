"""Tools that LD_PRELOAD puts in front of the loader."""

import os
import shutil
import subprocess
import sys
import textwrap

import pytest

from ..drivers import (
    CHOOSERS,
    PLATFORM_NAMES,
    ROOT,
    not_on_windows,
    output_of,
    registering,
    selecting,
)
from .test_loading import HIDE_EMBEDDED, HIDE_LOADER, PLATFORMS

pytestmark = not_on_windows("Windows has no LD_PRELOAD")
OVERRUN = """
    import clobj
    queue = clobj.Queue()
    program = clobj.Program(queue.context, "kernel void k(global int* a) { a[4] = 1; }").build()
    program.k(queue, 1, clobj.Buffer(queue.context, 16))
    queue.finish()
"""
TRACER = """
    #define _GNU_SOURCE
    #include <dlfcn.h>
    #include <stdio.h>
    int clFinish(void* queue) {
        int code = ((int (*)(void*))dlsym(RTLD_NEXT, "clFinish"))(queue);
        printf("clFinish gave %d\\n", code);
        return code;
    }
"""


def under_oclgrind(*arguments, **variables):
    if not shutil.which("oclgrind"):
        pytest.skip("Oclgrind is not installed: apt install oclgrind")
    env = {name: value for name, value in os.environ.items() if name not in CHOOSERS} | variables
    env["PYTHONPATH"] = os.pathsep.join([str(ROOT), *sys.path])
    command = ["oclgrind", sys.executable, *arguments]
    result = subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stderr
    return result.stdout + result.stderr


def code(*pieces):
    return ("-c", "\n".join(map(textwrap.dedent, pieces)))


def test_a_clraw_program_runs_on_oclgrind():
    assert "saxpy is right on Oclgrind" in under_oclgrind(ROOT / "examples" / "saxpy_clraw.py")


def test_oclgrind_finds_the_overrun_of_a_clobj_program():
    assert "Invalid write of size 4" in under_oclgrind(*code(OVERRUN))


def test_oclgrind_needs_no_loader_and_no_driver():
    assert "['Oclgrind']" in under_oclgrind(*code(HIDE_LOADER, HIDE_EMBEDDED, PLATFORMS))


def test_oclgrind_comes_before_a_chosen_library():
    assert "['Oclgrind']" in under_oclgrind(*code(PLATFORMS), CLRAW_LIBRARY="libOpenCL.so.1")


@pytest.mark.parametrize("driver", ["pocl", "embedded"])
def test_a_tool_that_passes_calls_on_sees_them(tmp_path, driver):
    if not shutil.which("gcc"):
        pytest.skip("needs gcc")
    (tmp_path / "tool.c").write_text(TRACER)
    subprocess.run(["gcc", "-shared", "-fPIC", "tool.c", "-o", "tool.so"], cwd=tmp_path, check=True)
    finish = "import clobj, clraw; queue = clobj.Queue(); clraw.clFinish(queue.handle)"
    env = selecting(driver) | {"LD_PRELOAD": tmp_path / "tool.so"}
    output = output_of(PLATFORMS, finish, env=env)
    assert PLATFORM_NAMES[driver] in output
    assert "clFinish gave 0" in output


def test_a_preloaded_loader_is_no_tool(tmp_path):
    env = registering(tmp_path, "pocl") | {"LD_PRELOAD": "libOpenCL.so.1"}
    env["CLRAW_LIBRARY"] = selecting("embedded")["CLRAW_LIBRARY"]
    assert output_of(PLATFORMS, env=env) == str([PLATFORM_NAMES["embedded"]])
