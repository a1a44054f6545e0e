"""The benchmark of clobj.numpy: that it runs, that its checks can fail, and its arithmetic."""

import json
import time
from dataclasses import replace

import numpy as np
import pytest

import clobj.numpy as xp
from benchmarks.arrays import command, first_run, operations, peers, programs, timing, transfers
from benchmarks.arrays.inputs import Sizes
from benchmarks.arrays.peers import CUPY, NUMPY, OURS, TORCH
from benchmarks.arrays.report import Tables
from benchmarks.arrays.work import RECIPES, Result

SIZES = Sizes.scaled(is_cpu=True, scale=0.001)
METHOD = timing.Method(SIZES, turns=1, is_cpu=False)
HOST = peers.numpy(None)
QUICK = ["--scale", "0.0001", "--turns", "1", "--peer", "numpy"]


@pytest.fixture(autouse=True)
def _little_work(monkeypatch):
    """Oclgrind says that it is a GPU, whose sizes would take it minutes."""
    monkeypatch.setattr(timing, "TURN", 0)
    monkeypatch.setattr(peers, "is_cpu", lambda device: True)


def test_a_run_prints_and_records_the_chosen_rows_after_a_copy(device, tmp_path, capsys):
    path = tmp_path / "figures.json"
    assert command.main([*QUICK, "--json", str(path), "--only", "recipes: a + b$", "heat"]) == 0
    rows, printed = json.loads(path.read_text())["rows"], capsys.readouterr().out
    assert [row["name"] for row in rows] == ["copy", "a + b", "heat equation", "heat equation"]
    assert rows[1]["nbytes"] == 3 * rows[0]["nbytes"] // 2
    for row in rows:
        assert set(row["seconds"]) == {OURS, NUMPY}
        assert f"| `{row['name']}` | {row['size']} |" in printed


def test_a_run_goes_on_after_a_wrong_row_and_one_that_fails(device, monkeypatch, capsys):
    def refuse(*arguments):
        raise MemoryError("no room")

    monkeypatch.setattr(xp, "copy", lambda a: a[::-1])
    monkeypatch.setattr(xp, "argmax", refuse)
    assert command.main([*QUICK, "--only", "argmax", "odd: a + b"]) == 1
    copy, argmax, add = (line for line in capsys.readouterr().out.splitlines() if "| `" in line)
    assert "**clobj wrong: " in copy
    assert "**clobj failed: MemoryError: no room**" in argmax
    assert "clobj" not in add


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--only", "sum", "summ"], "no row matches 'summ'"),
        (["--scale", "0"], "--scale is above 0"),
        (["--json", "no/such/figures.json"], "there is no folder"),
    ],
)
def test_bad_options_are_refused_before_anything_is_measured(device, capsys, arguments, complaint):
    with pytest.raises(SystemExit):
        command.main(arguments)
    assert complaint in capsys.readouterr().err


WORKS = [
    *operations.recipes(SIZES, is_cpu=True),
    *operations.others(SIZES, has_float64=True),
    *operations.small(),
    *programs.programs(SIZES, is_fused=False),
]


@pytest.mark.skipif(np.__version__ < "2", reason="cannot run here: NumPy 1 has no single FFT")
@pytest.mark.parametrize("work", WORKS, ids=lambda work: work.name)
def test_each_check_passes_numpy_and_fails_a_result_that_is_a_tenth_too_large(work):
    # The reference is given NumPy itself, and the library under test a namespace of its own.
    class Marked:
        def __getattr__(self, name):
            return getattr(np, name)

    def function(namespace, *operands):
        result = work.function(namespace, *operands)
        return result if namespace is np else (result * 1.1).astype(result.dtype)

    wrong = replace(HOST, name="wrong", xp=Marked())
    result = timing.measure(replace(work, function=function), [HOST, wrong], HOST, METHOD)
    assert list(result.seconds) == [NUMPY]
    assert result.problems["wrong"].startswith("wrong: ")


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda a: np.append(a[:-1], np.float32("nan")), "1 of"),
        (lambda a: a[1:], "its shape is"),
        (lambda a: a.astype(np.float64), "its dtype is float64"),
    ],
    ids=["the last element", "shape", "dtype"],
)
def test_a_large_result_that_is_wrong_only_after_the_first_call_is_noticed(spoil, complaint):
    method, calls = METHOD._replace(sizes=Sizes(1024, 0)), []

    def function(namespace, a):
        calls.append(a.dtype)
        return spoil(a) if calls.count(np.float32) > 1 else a

    work = replace(operations.copy(method.sizes), function=function)
    assert complaint in timing.measure(work, [HOST], HOST, method).problems[NUMPY]


def test_a_target_is_of_the_faster_peer_and_a_mean_has_one_only_if_no_row_is_lacking(capsys):
    tables = Tables([CUPY, TORCH], is_cpu=False)
    for ours, cupy, torch in (1, 8, 1), (2, 1, 4):
        seconds = {OURS: ours, CUPY: cupy, TORCH: torch}
        tables.add(Result(RECIPES, "row", [operations.LARGE], seconds=seconds))
    *_, met, missed = capsys.readouterr().out.splitlines()
    assert met.endswith("| ≤ 1.1 of PyTorch |")
    assert missed.endswith("| ≤ 1.1 of CuPy: **missed** |")
    of_cupy, _ = tables.means({RECIPES: 2})
    assert (of_cupy.ratio, of_cupy.without_best, of_cupy.target) == pytest.approx((0.5, 2, 0.7))
    assert [mean.target for mean in tables.means({RECIPES: 3})] == [None, None]


def test_transfers_are_timed_beside_pinned_ones(device):
    results = list(transfers.transfers(transfers.NAMES, xp.empty(0).device, METHOD))
    assert [set(result.seconds) for result in results] == [{OURS, transfers.PINNED}] * 3


def test_a_turn_waits_for_threads_that_still_spin(monkeypatch):
    used = iter([0, 1, 1, 2, 2, 2])  # the process's time, before and after each of three sleeps
    monkeypatch.setattr(time, "process_time", used.__next__)
    timing.wait_until_idle()
    assert list(used) == []


def test_a_first_run_counts_builds_and_checks_what_is_printed(device, tmp_path):
    source = """
import clobj
clobj.Program(clobj.Queue().context, "kernel void k(global int *a) { *a = 1; }").build()
print(1)  # prints: 1
"""
    run = first_run.run("one kernel", "empty", source, tmp_path)
    assert (run.builds, run.from_source, run.problem) == (1, 1, "")
    assert "wrong" in first_run.run("wrong", "full", "print(2)  # prints: 1", tmp_path).problem
    assert all("# prints: " in each for each in first_run.sources().values())
