"""The doctor's child process, with faults that need no compiler, so that Windows has them too."""

import ctypes
import faulthandler
import time

from clobj._doctor.child import run_in_child

from ...drivers import C_LIBRARY, IS_WINDOWS


def crashes(reporter):
    reporter.step("trying")
    faulthandler._read_null() if hasattr(faulthandler, "_read_null") else faulthandler._sigsegv()


def hangs(reporter):
    reporter.step("trying")
    time.sleep(600)


def exits(reporter):
    reporter.step("trying")
    ctypes.CDLL(C_LIBRARY).exit(2)


def test_a_crash_is_named_with_its_step():
    outcome = run_in_child(crashes, timeout=60)
    cause = "0xC0000005" if IS_WINDOWS else "SIGSEGV"
    assert (outcome.failure, outcome.hung) == (f"crashed ({cause}) while trying", False)


def test_a_hang_is_ended():
    outcome = run_in_child(hangs, timeout=0.5)
    assert (outcome.failure, outcome.hung) == ("hung for 0.5 s while trying", True)


def test_an_exit_is_no_success():
    assert run_in_child(exits, timeout=60).failure == "ended the process (status 2) while trying"
