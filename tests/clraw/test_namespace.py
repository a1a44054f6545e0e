"""The package loads its names late, and must look as if it did not."""

import pytest

import clraw as cl
from clraw.generated import api

from ..drivers import output_of, run

LOADED = "sorted(name for name in sys.modules if name.startswith(('clraw.', '_cffi')))"


def test_importing_loads_only_the_index():
    assert output_of(f"import sys, clraw; print(*{LOADED})").split() == [
        "clraw._runtime",
        "clraw._runtime.namespace",
        "clraw.generated",
        "clraw.generated.index",
    ]


def test_a_name_loads_its_own_module_and_a_wrong_name_loads_none():
    code = f"""
        import sys, clraw
        before = {LOADED}
        assert not any(hasattr(clraw, name) for name in ("clFinnish", "", "clFinish clFlush"))
        assert {LOADED} == before
        clraw.clFinish
        print(*(name for name in {LOADED} if ".core." in name or ".extensions." in name))
    """
    assert output_of(code) == "clraw.generated.core.queues"


@pytest.mark.parametrize(
    "check",
    [
        "exec('from clraw import *', got := {}); assert got['clSVMFreeARM'] is clraw.clSVMFreeARM",
        "assert {'CL_TRUE', 'cl_mem', 'clMemFreeINTEL', 'Ref'} <= set(dir(clraw))",
        "import pydoc; assert 'cl_int clMemFreeINTEL(' in pydoc.plain(pydoc.render_doc(clraw))",
        "import pickle; assert pickle.loads(pickle.dumps(clraw.clFlush)) is clraw.clFlush",
        "clraw.clFlush = None; clraw.clFinish, dir(clraw); assert clraw.clFlush is None",
    ],
    ids=["star", "dir", "help", "pickle", "replaced"],
)
def test_a_fresh_import_works_with(check):
    output_of("import clraw", check)


def test_the_package_is_a_plain_module_once_a_library_is_loaded():
    code = """
        import clraw
        clraw.loading_report()
        print("__getattr__" in vars(clraw), set(clraw.__all__) - set(vars(clraw)))
    """
    assert output_of(code, env={"CLRAW_LIBRARY": "/absent.so"}) == "False set()"


@pytest.mark.parametrize("module", ["callbacks", "diagnostics.calls"])
def test_exit_is_quiet_while_a_daemon_thread_imports(module):
    name = f"clraw._runtime.{module}"
    result = run("-c", f"import sys, clraw; sys.modules[{name!r}] = type(sys)({name!r})")
    assert (result.returncode, result.stderr) == (0, "")


def test_a_type_checker_sees_the_same_names():
    assert cl.__all__ == api.__all__
    assert all(getattr(cl, name) is getattr(api, name) for name in api.__all__)
