"""What clobj.interop exports."""

import inspect

import pytest

from clobj import interop

from ...drivers import ROOT
from ...test_reference import documented_in, faults_of

MODULES = (interop, interop.gl)
EXPORTED = {
    f"{each.__name__}.{name}": getattr(each, name) for each in MODULES for name in each.__all__
}


@pytest.mark.parametrize("module", MODULES, ids=lambda module: module.__name__)
def test_every_public_name_is_listed(module):
    assert {name for name in dir(module) if not name.startswith("_")} == set(module.__all__)


def test_every_name_is_in_the_reference_with_its_parameters_and_its_result():
    page = (ROOT / "docs/reference/interop.md").read_text("utf-8").splitlines()
    names = [name for name, value in EXPORTED.items() if not inspect.ismodule(value)]
    assert [name for name in names if f"::: {name}" not in page] == []
    assert [each for each in documented_in(EXPORTED.values()) if faults_of(each)] == []
