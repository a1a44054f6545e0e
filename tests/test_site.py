"""The site that MkDocs builds from the manual and the docstrings."""

import html
import inspect
import re
import shutil

import pytest

import clobj
import clobj.numpy as xp

from .drivers import ROOT, run


def build(folder, site):
    pytest.importorskip("mkdocstrings", reason="needs MkDocs, from the docs extra")
    return run("-m", "mkdocs", "build", "--strict", "--site-dir", site, cwd=folder)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    result = build(ROOT, folder)
    assert result.returncode == 0, result.stderr
    return folder


@pytest.fixture(scope="module")
def reference(site):
    return "".join(page.read_text("utf-8") for page in (site / "reference").glob("*.html"))


def public_classes():
    return [kind for name in clobj.__all__ if inspect.isclass(kind := getattr(clobj, name))]


def test_every_public_name_is_on_one_reference_page():
    pages = "".join(page.read_text("utf-8") for page in (ROOT / "docs/reference").glob("*.md"))
    found = re.findall(r"^::: clobj\.(?!numpy|interop)(\S+)$", pages, re.MULTILINE)
    assert sorted(found) == sorted(clobj.__all__)


def test_every_function_of_clobj_numpy_is_shown_with_what_it_does(reference):
    shown = set(re.findall(r' id="([\w.]+)"', reference))
    for module in (xp, xp.linalg, xp.fft, xp.random):
        members = {name: getattr(module, name) for name in module.__all__}
        members = {name: each for name, each in members.items() if not inspect.ismodule(each)}
        assert {f"{module.__name__}.{name}" for name in members} - shown == set()
        assert [name for name, each in members.items() if callable(each) and not each.__doc__] == []
    assert "log(exp(x1) + exp(x2))" in reference


def test_every_member_is_shown_though_it_is_inherited(reference):
    members = {
        f"clobj.{kind.__name__}.{name}"
        for kind in public_classes()
        for name in dir(kind)
        if not name.startswith("_") and not hasattr(Exception, name)
    }
    assert {"clobj.Queue.release", "clobj.Device.max_compute_units"} <= members
    assert members - set(re.findall(r' id="([\w.]+)"', reference)) == set()


def test_the_reference_names_no_private_base_or_module(reference):
    text = html.unescape(re.sub(r"<[^>]*>", "", reference))
    bases = {base for line in re.findall(r"Bases: (.*)", text) for base in line.split(", ")}
    assert "Memory" in bases
    assert bases - {*clobj.__all__, "Exception", "UserWarning"} == set()
    assert re.findall(r"(?:clobj|clraw)\.(?:_[a-z]|generated)\w*|Attribute\[|WaitFor", text) == []


def test_the_readme_is_the_home_page_and_linked_examples_are_pages(site):
    assert 'href="tutorial.html"' in (site / "index.html").read_text("utf-8")
    assert 'href="examples/saxpy_clraw.py.html"' in (site / "clraw.html").read_text("utf-8")
    assert "clCreateContext" in (site / "examples/saxpy_clraw.py.html").read_text("utf-8")


def test_a_link_that_leads_nowhere_fails_the_build(tmp_path):
    shutil.copytree(ROOT / "docs/_mkdocs", tmp_path / "docs/_mkdocs")
    (tmp_path / "mkdocs.yml").write_text("site_name: x\nhooks: [docs/_mkdocs/outside_files.py]")
    (tmp_path / "README.md").write_text("[good](docs/page.md), [bad](docs/absent.md)")
    (tmp_path / "docs/page.md").write_text("[good](../README.md), [bad](../examples/absent.py)")
    result = build(tmp_path, tmp_path / "site")
    assert result.returncode == 1
    reported = re.findall(r"contains a link '(.*?)'", result.stderr)
    assert sorted(reported) == ["../examples/absent.py", "docs/absent.md"]
