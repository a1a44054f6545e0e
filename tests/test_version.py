"""The version, which is written once."""

import re
import tomllib

import pytest

import clobj
import clraw

from .drivers import ROOT, output_of


def test_both_packages_have_the_version_and_neither_exports_it():
    assert re.match(r"\d+\.\d+\.\d+", clraw.__version__)
    assert clobj.__version__ is clraw.__version__
    assert "__version__" not in {*clraw.__all__, *clobj.__all__}


def test_the_distribution_takes_its_version_from_clraw():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    assert "version" in settings["project"]["dynamic"]
    assert settings["tool"]["setuptools"]["dynamic"]["version"] == {"attr": "clraw.__version__"}


def test_reading_the_version_imports_nothing():
    code = """
        import sys, numpy
        before = set(sys.modules)
        import clobj, clraw
        imported = set(sys.modules)
        clobj.__version__, clraw.__version__
        print(set(sys.modules) - imported, "importlib.metadata" in imported - before)
    """
    assert output_of(code) == "set() False"


def test_a_regenerated_package_has_the_version(tmp_path):
    pytest.importorskip("lxml", reason="the generator needs the codegen extra")
    from codegen.cli import main

    from .codegen.registries import SMALL

    assert main(["--registry", str(SMALL), "--out", str(tmp_path)]) == 0
    printed = output_of("import clraw; print(clraw.__version__, clraw.__path__[0])", cwd=tmp_path)
    assert printed == f"{clraw.__version__} {tmp_path / 'clraw'}"
