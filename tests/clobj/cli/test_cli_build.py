"""`clobj build` gives the same places and signatures on every driver."""

import os
import re

import pytest

from clobj._cli.compiler_messages import Message, messages_in
from clobj._compiler.logs import explained
from clobj._compiler.source import Source

from ...drivers import selecting
from ..broken_drivers import clobj

FILES = {
    "my headers/types.h": "#warning from the header\ntypedef REAL real;\n",
    "my headers/bad.h": "\nint bad(void) { return absent; }\n",
    "good.cl": """\
#include "types.h"
kernel void scale(real a, global const real *x, local int *scratch) {
\tif (scratch[0] = FLAG) scratch[1] = 2;
}
kernel void idle(int n) {}
""",
    "bad.cl": """\
#define TWICE(x) (x + unknown)
#include "bad.h"
kernel void k(global int *a) { a[0] = TWICE(1); }
""",
}
PLACE = re.compile(r"^(.+:\d+:\d+): (error|warning): ", re.MULTILINE)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "my headers").mkdir()
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    return tmp_path


@pytest.mark.parametrize("driver", ["embedded", "pocl", "oclgrind"])
def test_messages_have_their_places_and_kernels_their_signatures(folder, driver):
    words = ["bad.cl", "-D", "REAL=float", "-DFLAG", "-I", "my headers", "good.cl"]
    result = clobj("build", *words, cwd=folder, env=selecting(driver))
    assert result.returncode == 1
    assert PLACE.findall(result.stderr.replace(os.sep, "/")) == [
        ("my headers/bad.h:2:24", "error"),
        ("bad.cl:3:39", "error"),
        ("my headers/types.h:1:2", "warning"),
        ("good.cl:3:17", "warning"),
    ]
    assert (
        "\n    2 | int bad(void) { return absent; }\n      | " + " " * 23 + "^\n" in result.stderr
    )
    assert "\nbad.cl:1:23: note: expanded from" in result.stderr
    assert result.stdout.splitlines()[1:] == [
        "good.cl: 2 kernels",
        "  kernel void idle(int n)",
        "  kernel void scale(real a, global const real* x, local int* scratch)",
    ]


def test_a_warning_moves_with_its_line(tmp_path):
    """PoCL's own cache ignores blank lines, and would give the first file's log for the second."""
    code = "kernel void k(global int *a) { if (a[0] = 1) a[1] = 2; }"
    (tmp_path / "a.cl").write_text(code)
    (tmp_path / "b.cl").write_text(f"\n\n{code}")
    result = clobj("build", "a.cl", "b.cl", cwd=tmp_path, env=selecting("pocl"))
    assert PLACE.findall(result.stderr) == [("a.cl:1:41", "warning"), ("b.cl:3:41", "warning")]


def test_other_options_reach_the_compiler(folder):
    words = ["build", "good.cl", "-DREAL=int", "-DFLAG=2", "-Imy headers", "-cl-std=CL1.2"]
    env = selecting("embedded")
    assert clobj(*words, cwd=folder, env=env).returncode == 0
    strict = clobj(*words, "-Werror", cwd=folder, env=env)
    assert strict.returncode == 1
    assert ("good.cl:3:17", "error") in PLACE.findall(strict.stderr)


def test_joined_files_keep_their_own_line_numbers(tmp_path):
    (tmp_path / "a.cl").write_text("int one(void)\n{ return 1; }")
    text = "// été\r\n#warning here\r\nkernel void k(global int *a) { *a = one(); }"
    (tmp_path / "é b.cl").write_text(text, encoding="utf-16", newline="")
    result = clobj("build", "--join", "a.cl", "é b.cl", cwd=tmp_path, env=selecting("oclgrind"))
    assert result.returncode == 0
    assert PLACE.findall(result.stderr) == [("é b.cl:2:2", "warning")]
    assert "kernel void k(global int* a)" in result.stdout


def test_each_bad_file_is_named_and_the_rest_are_built(tmp_path):
    (tmp_path / "binary.cl").write_bytes(b"\x03\x02\x23\x07\0\0\1")
    (tmp_path / "unlinked.cl").write_text("int f(void); kernel void k(global int *a) { *a = f(); }")
    (tmp_path / "empty.cl").touch()
    names = ["absent.cl", ".", "binary.cl", "unlinked.cl", "empty.cl"]
    result = clobj("build", *names, cwd=tmp_path, env=selecting("embedded"))
    assert result.returncode == 1
    for words in (
        "absent.cl: error: No such file",
        ".: error: Is a directory",
        "binary.cl has a NUL on line 1",
        "unlinked.cl did not build",
        "Symbols not found: [ f ]",
    ):
        assert words in result.stderr
    assert result.stdout.splitlines()[1:] == ["empty.cl: no kernels"]


def test_a_log_in_nvidias_form():
    log = "<kernel>:2:5: error: no\n  x y\n    ^\n(): Warning: Function k is a kernel\n"
    log = explained(log, [Source(r"C:\k.cl", "\n  x y")], [], {})
    assert messages_in(log) == [Message("error", "no", r"C:\k.cl", 2, 5)]
