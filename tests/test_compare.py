"""The comparison of two checkouts' speed."""

import os

import pytest

from benchmarks import compare
from benchmarks.measure import Row
from benchmarks.runner import Section

from .drivers import not_on_windows


class Recorded:
    """A section whose figures are given: a time and a rate for each run of each checkout."""

    def __init__(self, figures):
        self.figures, self.order = figures, []

    def rows(self, checkout):
        self.order.append(checkout)
        time, rate = self.figures[checkout].pop()
        return [Row("Launch", time, 1, "µs"), Row("Upload", rate, 1, "GB/s")]


def test_the_checkouts_take_turns_and_the_best_is_the_least_time_and_the_most_rate(tmp_path):
    section = Recorded({compare.HERE: [(2, 6), (3, 8)], tmp_path: [(5, 4), (1, 2)]})
    assert list(compare.compared(section, tmp_path, rounds=2)) == [
        "| Launch | 2 µs | 1 µs | 2.00 | worse |",
        "| Upload | 8 GB/s | 4 GB/s | 2.00 | better |",
    ]
    assert section.order == [compare.HERE, tmp_path, tmp_path, compare.HERE]


STRAY_ACCELERATOR = """
import sys, types
accelerated = True
sys.modules["clobj._speedups"] = types.SimpleNamespace(__file__="/elsewhere/clobj/_speedups.so")
"""


@not_on_windows("the benchmarks are written for Linux")
@pytest.mark.parametrize(
    ("package", "complaint"),
    [
        ("accelerated = False", "the accelerator is not built in {}"),
        (STRAY_ACCELERATOR, "{} has no clobj._speedups"),
    ],
    ids=["none", "another's"],
)
def test_a_checkout_is_not_measured_without_its_accelerator(tmp_path, capfd, package, complaint):
    (tmp_path / "clobj").mkdir()
    (tmp_path / "clobj/__init__.py").write_text(package)
    section = Section("imports.rows", os.environ | {"CLOBJ_SPEEDUPS": "1"})
    with pytest.raises(SystemExit, match="imports.rows failed"):
        list(section.rows(tmp_path))
    assert complaint.format(tmp_path) in capfd.readouterr().err
