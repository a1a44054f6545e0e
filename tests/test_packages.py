"""What the packages export, and what the sdist and the wheels hold."""

import inspect
import pydoc
import shutil
import tarfile
import tomllib
import zipfile
from types import GetSetDescriptorType, MemberDescriptorType

import pytest

import clobj
import clraw
from clraw._runtime.fields import Field

from .drivers import ROOT, run, skip_under_wine

# Each folder that is installed, and where.
INSTALLED = {
    "clobj": "clobj",
    "clraw": "clraw",
    "codegen": "clraw_codegen",
    "registry": "clraw_codegen/registry",
}
SDIST_FOLDERS = (*INSTALLED, "benchmarks", "docs", "examples", "tests")


@pytest.mark.parametrize("package", [clraw, clobj], ids=lambda package: package.__name__)
def test_every_public_name_is_listed_and_documented(package):
    public = {name for name in dir(package) if not name.startswith("_")}
    assert public - {"generated", "interop", "numpy", "testing"} == set(package.__all__)
    callables = [getattr(package, name) for name in public if callable(getattr(package, name))]
    assert [value for value in callables if not value.__doc__] == []


@pytest.mark.parametrize("package", [clraw, clobj], ids=lambda package: package.__name__)
def test_every_method_and_property_of_a_public_class_is_documented(package):
    undocumented = [
        f"{kind.__name__}.{name}"
        for _, kind in inspect.getmembers(package, inspect.isclass)
        if kind.__name__ in package.__all__
        for name in dir(kind)
        if not name.startswith("_") and is_code(kind, name) and not getattr(kind, name).__doc__
    ]
    assert undocumented == []


def is_code(kind, name):
    """As against a field, which the docstring of its class describes."""
    member = inspect.getattr_static(kind, name)
    is_field = isinstance(member, Field | GetSetDescriptorType | MemberDescriptorType)
    return hasattr(type(member), "__get__") and not is_field


def test_help_names_the_query_behind_an_attribute():
    assert clobj.Device.max_compute_units.__doc__ == "CL_DEVICE_MAX_COMPUTE_UNITS, from OpenCL 1.0."
    page = pydoc.render_doc(clobj.Buffer)
    assert "CL_MEM_USES_SVM_POINTER, from OpenCL 2.0." in page


def test_a_type_checker_knows_every_command_parameter_and_constant(tmp_path):
    pytest.importorskip("mypy", reason="needs mypy, from the dev extra")
    skip_under_wine("cannot load the DLL of mypy's parser")
    program = """\
import numpy as np
import clobj
import clraw as cl
queue, event = cl.cl_command_queue(8), cl.Ref()
code: int = cl.clEnqueueReadBuffer(queue, None, True, 0, np.int32(4), np.zeros(4), 0, None, event)
buffer: cl.cl_mem | None = cl.clCreateBuffer(None, cl.CL_MEM_READ_ONLY, 4, b"abcd", None)
cl.clSetKernelArg(None, 0, cl.sizeof(cl.cl_mem), buffer)
cl.clSetKernelArg(None, 0, cl.sizeof(cl.cl_float), np.float32(2))
cl.clCreateContext([cl.CL_CONTEXT_PLATFORM, cl.cl_platform_id(8), 0], 0, None, None, None, None)
size: int = clobj.zeros(clobj.Queue(), (2, 3), np.float32).nbytes
cl.clFinish(buffer)  # wrong
cl.clFinish(queue=queue)  # wrong
cl.clFinnish(queue)  # wrong
cl.CL_SUCESS  # wrong
cl.clSetKernelArg(None, 0, 4, 2.0)  # wrong
cl.clCreateUserEvent(None, 0)  # wrong
cl.cl_image_format(order=1)  # wrong
clobj.Buffer(clobj.Queue(), 4)  # wrong
"""
    (tmp_path / "program.py").write_text(program)
    result = run("-m", "mypy", "--strict", "program.py", cwd=tmp_path, env={"PYTHONPATH": ROOT})
    flagged = {int(line.split(":")[1]) for line in result.stdout.splitlines() if ": error" in line}
    lines = enumerate(program.splitlines(), 1)
    assert flagged == {number for number, line in lines if "# wrong" in line}, result.stdout


def sources_in(folder):
    files = (path for path in (ROOT / folder).rglob("*") if path.is_file())
    sources = (path for path in files if path.suffix not in (".so", ".pyd"))
    sources = (path for path in sources if "__pycache__" not in path.parts)
    return {path.relative_to(ROOT / folder).as_posix() for path in sources}


def build(kind, source, **variables):
    """As pip would, but with the setuptools that is installed. The result goes in `dist`."""
    code = f"from setuptools import build_meta; build_meta.build_{kind}('dist')"
    return run("-c", code, cwd=source, env={"CLOBJ_BUILD_ACCELERATOR": None} | variables)


def built_wheel(source, **variables):
    """Its name, and the files that it installs."""
    result = build("wheel", source, **variables)
    assert result.returncode == 0, result.stderr
    (path,) = (source / "dist").iterdir()
    with zipfile.ZipFile(path) as wheel:
        return path.name, {name for name in wheel.namelist() if ".dist-info/" not in name}


@pytest.fixture(scope="module")
def sdist(tmp_path_factory):
    """Made from a copy of the checkout in which the accelerator has been built."""
    pytest.importorskip("setuptools", "77", reason="needs setuptools 77, from the dev extra")
    copy = tmp_path_factory.mktemp("checkout")
    for name in SDIST_FOLDERS:
        shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    for path in ROOT.iterdir():
        if path.is_file():
            shutil.copy(path, copy)
    for name in ("_speedups.so", "_speedups.pyd"):
        (copy / "clobj" / name).touch()
    result = build("sdist", copy)
    assert result.returncode == 0, result.stderr
    return copy / f"dist/clraw-{clraw.__version__}.tar.gz"


@pytest.fixture
def source(sdist, tmp_path):
    """The sdist, unpacked."""
    with tarfile.open(sdist) as archive:
        # The argument `filter` is an error before Python 3.11.4.
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(tmp_path)
    return tmp_path / f"clraw-{clraw.__version__}"


@pytest.fixture
def broken_source(source):
    (source / "clobj/c/speedups.h").write_text("#error broken\n")
    return source


def test_the_sdist_has_every_source_and_nothing_compiled(sdist):
    with tarfile.open(sdist) as archive:
        names = {member.name.partition("/")[2] for member in archive if member.isfile()}
    expected = {f"{folder}/{name}" for folder in SDIST_FOLDERS for name in sources_in(folder)}
    assert {name for name in names if name.partition("/")[0] in SDIST_FOLDERS} == expected
    assert {"clobj/c/reads.h", "clobj/_compute/loops/walk.cl"} < expected


def test_the_pure_wheel_has_every_file_but_the_accelerator(source):
    name, files = built_wheel(source, CLOBJ_BUILD_ACCELERATOR="no")
    assert name == f"clraw-{clraw.__version__}-py3-none-any.whl"
    expected = {f"{to}/{name}" for folder, to in INSTALLED.items() for name in sources_in(folder)}
    assert files == {name for name in expected if not name.startswith("clobj/c/")}


def test_an_installation_goes_on_if_the_accelerator_does_not_compile(broken_source):
    _, files = built_wheel(broken_source)
    assert "clobj/__init__.py" in files
    assert [name for name in files if "_speedups" in name] == []


def test_a_wheel_for_release_fails_if_the_accelerator_does_not_compile(broken_source):
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["cibuildwheel"]
    result = build("wheel", broken_source, **settings["environment"])
    assert result.returncode == 1
    assert "building 'clobj._speedups' extension" in result.stdout + result.stderr
    assert list(broken_source.glob("dist/*.whl")) == []


def test_an_unknown_choice_of_accelerator_is_refused(source):
    result = build("wheel", source, CLOBJ_BUILD_ACCELERATOR="yes")
    assert result.returncode == 1
    assert "CLOBJ_BUILD_ACCELERATOR is 'yes'; set it to optional, required or no" in result.stderr
