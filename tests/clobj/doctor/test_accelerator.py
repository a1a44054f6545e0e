"""`clobj doctor` says whether the accelerator is in use, and if not, why and how to get it."""

import re
import shutil
import sys
from importlib.machinery import EXTENSION_SUFFIXES

import pytest

from clobj._base.accelerator import is_wanted
from clobj._installation.findings import quoted, unsetting

from ...drivers import ROOT, cannot_run, run

OWN_BUILD = f"_speedups{EXTENSION_SUFFIXES[0]}"
# The whole command, less the sections that try drivers.
DOCTOR = """
from itertools import islice
from clobj._doctor.examination import Examination
sections = Examination.sections
Examination.sections = lambda self: islice(sections(self), 2)
import clobj.__main__
"""


@pytest.fixture
def package(tmp_path):
    """clobj as the pure wheel installs it."""
    left_out = shutil.ignore_patterns("c", "_speedups.*", "__pycache__")
    return shutil.copytree(ROOT / "clobj", tmp_path / "clobj", ignore=left_out)


def python(package, *arguments, speedups=None):
    # -S keeps an editable installation from lending the checkout's accelerator to the copy.
    return run("-S", *arguments, cwd=package.parent, env={"CLOBJ_SPEEDUPS": speedups})


def doctor(package, speedups=None):
    """The exit code, and the section on the accelerator."""
    result = python(package, "-c", DOCTOR, "doctor", speedups=speedups)
    assert "Traceback" not in result.stderr, result.stderr
    return result.returncode, re.search(r"^Accelerator\n((?: .*\n)+)", result.stdout, re.M)[1]


def test_in_use(package):
    if not (ROOT / "clobj" / OWN_BUILD).exists():
        if not is_wanted():
            cannot_run("the accelerator is turned off")
        pytest.skip("the accelerator is not built: pip install -e . with a C compiler")
    shutil.copy(ROOT / "clobj" / OWN_BUILD, package)
    assert doctor(package) == (0, "  ok       the accelerator is in use\n")


def test_not_built(package):
    code, section = doctor(package)
    assert code == 0
    assert section.startswith("  warning  the accelerator is not built\n")
    assert "if there is no C compiler, install" in section
    pip = f"{quoted(sys.executable)} -m pip install --force-reinstall --no-deps .\n"
    assert re.search(rf"CLOBJ_BUILD_ACCELERATOR=required.* && {re.escape(pip)}", section)
    assert re.search(rf"wheel .* with -cp3{sys.version_info.minor}t?- in its name", section)


def test_a_checkout_is_built_in_place(package):
    (package / "c").mkdir()
    _, section = doctor(package)
    assert section.endswith(f" -e {quoted(package.parent)}\n")


@pytest.mark.parametrize(
    "name", ["_speedups.cpython-310-x86_64-linux-gnu.so", "_speedups.cp310-win_amd64.pyd"]
)
def test_built_for_another_python(package, name):
    (package / name).touch()
    code, section = doctor(package)
    assert code == 0
    cause = f"is built for another Python: there is {name}, but no {OWN_BUILD}"
    assert section.startswith(f"  warning  the accelerator {cause}\n")
    assert "then build it" in section


def test_failed_to_load(package):
    (package / OWN_BUILD).write_text("This is no library.")
    code, section = doctor(package)
    assert code == 1
    assert re.match(r"  problem  the accelerator failed to load: .*_speedups", section)
    assert "then build it" in section


def test_a_program_is_warned_and_goes_on_if_it_fails_to_load(package):
    (package / OWN_BUILD).write_text("This is no library.")
    result = python(package, "-c", "import clobj; print(clobj.accelerated)")
    assert (result.returncode, result.stdout) == (0, "False\n")
    assert re.search("RuntimeWarning: .* failed to load: .*`clobj doctor`", result.stderr, re.S)


def test_turned_off_it_is_not_loaded(package):
    (package / OWN_BUILD).write_text("This is no library.")
    code, section = doctor(package, speedups="0")
    assert code == 0
    assert section.startswith("  note     the accelerator is turned off by CLOBJ_SPEEDUPS\n")
    assert section.endswith(f" {unsetting('CLOBJ_SPEEDUPS')}\n")


def test_turned_off_and_not_built_are_both_said(package):
    _, section = doctor(package, speedups="off")
    assert "turned off" in section
    assert "is not built" in section
