"""An invented extension, bound by the installed generator and called on the fake driver."""

import json
import os
import shutil
import struct
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from ..drivers import CHOOSERS, IS_WINDOWS, ROOT, cannot_run
from . import source, uses
from .prototypes import Api

HERE = Path(__file__).parent
USES = {
    r"clMixACME\.weights": uses.Use("array", "rows"),
    r"clMixACME\.colours": uses.Use("read", "rows * 16"),
    r"clMixACME\.levels": uses.Use("outputs", "rows"),
}


def run(folder, *command, **variables):
    """In `folder`, with no path to the checkout."""
    dropped = {*CHOOSERS, "PYTHONPATH", "CLRAW_REGISTRY"}
    env = {name: value for name, value in os.environ.items() if name not in dropped}
    env |= {name: str(value) for name, value in variables.items()}
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=120)


@pytest.fixture(scope="module")
def folder(registry_path, tmp_path_factory):
    """The vendor's own: its cl.xml, annotations and program, and an installation in `site`."""
    pytest.importorskip("setuptools", "77", reason="needs setuptools 77, from the dev extra")
    folder, copy = tmp_path_factory.mktemp("vendor"), tmp_path_factory.mktemp("source")
    for name in ("clobj", "clraw", "codegen", "registry"):
        shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "setup.py", "README.md", "LICENSE", "NOTICE"):
        shutil.copy(ROOT / name, copy)
    offline = ["--no-deps", "--no-index", "--no-build-isolation", "--no-compile"]
    pip = [sys.executable, "-m", "pip", "install", *offline, "--target", "site", copy]
    installed = run(folder, *pip, CLOBJ_BUILD_ACCELERATOR="no")
    assert installed.returncode == 0, installed.stdout + installed.stderr
    shutil.rmtree(copy)

    tree = ElementTree.parse(registry_path)
    for section in ElementTree.parse(HERE / "acme.xml").getroot():
        if section.tag == "enums":
            tree.getroot().append(section)
        else:
            tree.find(section.tag).extend(section)
    tree.write(folder / "cl.xml")
    for name in ("acme.toml", "acme_program.py"):
        shutil.copy(HERE / name, folder)
    return folder


def codegen(folder, *arguments):
    return run(folder, folder / "site/bin/clraw-codegen", *arguments, PYTHONPATH="site")


@pytest.fixture(scope="module")
def seen(folder, variables):
    if IS_WINDOWS:
        cannot_run("it compiles a driver with the headers and the gcc of Linux")
    options = ["--registry", "cl.xml", "--annotations", "acme.toml", "--out", "bindings"]
    generated = codegen(folder, *options)
    assert generated.returncode == 0, generated.stderr
    (folder / "driver").mkdir()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(uses, "EXCEPTIONS", USES | uses.EXCEPTIONS)
        driver = source.build(Api(folder / "cl.xml"), folder / "driver")
    own = {"FAKE_DRIVER": driver, "OCL_ICD_VENDORS": f"{driver.parent}/", "PYTHONPATH": "bindings"}
    result = run(folder, sys.executable, "acme_program.py", **variables | own)
    assert (result.returncode, result.stderr) == (0, "")
    return json.loads(result.stdout)


def test_without_annotations_each_ambiguous_parameter_gets_a_line(folder):
    result = codegen(folder, "--registry", "cl.xml", "--out", "absent")
    assert (result.returncode, (folder / "absent").exists()) == (2, False)
    suggested = [line.partition("add a line like: ")[2] for line in result.stderr.splitlines()]
    assert [line.partition(",")[0] for line in suggested] == [
        'weights = { role = "in_array"',
        'colours = { role = "memory"',
        'levels = { role = "out_array"',
    ]


def test_the_arguments_reach_the_driver_and_the_outputs_come_back(folder, seen):
    assert Path(folder, seen["package"]).samefile(folder / "bindings/clraw/__init__.py")
    record = seen["mix"]["record"]
    assert record["colours"]["at"] % 16 == 0
    assert record | {"colours": record["colours"]["bytes"]} == {
        "is": "clMixACME",
        "mixer": seen["create"]["record"]["result"],
        "rows": 2,
        "weights": [10, 20],
        "colours": struct.pack("8f", *range(1, 9)).hex(),
        "levels": seen["outputs"]["levels"],
        "result": 0,
    }


@pytest.mark.parametrize(
    ("call", "code", "words"),
    [
        ("few weights", -30, "len(weights) is 1, but rows is 2"),
        ("few colours", -30, "colours has 16 bytes, but the call needs 32"),
        ("few levels", -30, "len(levels) is 1, but rows is 2"),
        ("many rows", -7701, "rows is over 8 (CL_TOO_MANY_ROWS_ACME)"),
        ("no mixer", -7700, "mixer is None (CL_NO_MIXER_ACME)"),
    ],
)
def test_what_the_annotations_forbid_never_reaches_the_driver(seen, call, code, words):
    assert (seen[call]["result"], seen[call]["record"]) == (code, None)
    assert words in seen[call]["refusal"]


@pytest.mark.parametrize(("query", "layout"), [("count", "I"), ("shape", "2N")])
def test_a_query_gives_the_type_that_the_annotations_name(seen, query, layout):
    written = struct.unpack(layout, bytes.fromhex(seen[query]["record"]["param_value"]["bytes"]))
    assert seen["outputs"][query] == (list(written) if written[1:] else written[0])
