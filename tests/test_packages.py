"""What the packages export."""

import inspect
import pydoc
from types import GetSetDescriptorType, MemberDescriptorType

import pytest

import clobj
import clraw
from clraw._runtime.fields import Field

from .drivers import ROOT, run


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
