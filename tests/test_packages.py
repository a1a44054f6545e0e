"""What the packages import and export."""

import ast
import sys

import pytest

import clobj
import clraw

from .drivers import ROOT, run

MAY_IMPORT = {
    "clraw": {"_cffi_backend"},
    "clobj": {"clraw", "numpy", "platformdirs"},
    "codegen": {"cffi", "jinja2", "lxml"},
}


def imports_of(package):
    for path in (ROOT / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_each_layer_imports_only_what_it_may(package):
    modules = set(imports_of(package))
    assert {name.partition(".")[0] for name in modules} - sys.stdlib_module_names == MAY_IMPORT[
        package
    ]
    assert not any(name.startswith("clraw.") for name in modules)


@pytest.mark.parametrize("package", [clraw, clobj], ids=lambda package: package.__name__)
def test_every_public_name_is_listed_and_documented(package):
    public = {name for name in dir(package) if not name.startswith("_")} - {"generated", "testing"}
    assert public == set(package.__all__)
    callables = [getattr(package, name) for name in public if callable(getattr(package, name))]
    assert [value for value in callables if not value.__doc__] == []


def test_a_type_checker_knows_every_command_parameter_and_constant(tmp_path):
    pytest.importorskip("mypy", reason="needs mypy, from the dev extra")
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
