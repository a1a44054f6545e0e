"""Every program in examples/, the demo, and every Python block in the manual."""

import ctypes.util
import importlib.util
import os
import re

import pytest

from .drivers import (
    PLATFORM_NAMES,
    ROOT,
    cannot_run,
    needs_package,
    registering,
    run,
    selecting,
    skip_under_wine,
)

EXAMPLES = sorted((ROOT / "examples").glob("*.py"))
LARGE = ("monte_carlo_pi", "scikit_learn_pipeline")
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
OPTIONAL = "dask distributed IPython moderngl PIL pyopencl reikna scipy sklearn tqdm tvm_ffi xarray"
LIBRARY = re.compile(rf"^(?:from|import) ({OPTIONAL.replace(' ', '|')})\b", re.MULTILINE)
# As a cluster closes, a Dask worker sometimes logs this traceback of its own.
LATE_HEARTBEAT = re.compile(r"(?ms)during heartbeat\.$.*?^distributed\.comm\.core\.CommClosedError")
AS_A_USER = {"SCIPY_ARRAY_API": None}  # code that needs it must set it
UNDER_WINE = {
    "distributed": "has a finer clock than Windows, and Dask waits for ever to see a coarse tick",
    "moderngl": "has no OpenGL without a display",
}


def require_libraries(code):
    for name in LIBRARY.findall(code):
        if not importlib.util.find_spec(name):
            pytest.skip(f"needs {name}, from the dev extra")
        if name in UNDER_WINE:
            skip_under_wine(UNDER_WINE[name])


def name_of(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)
def test_an_example_checks_its_own_result(device, example, tmp_path):
    env = {}
    require_libraries(example.read_text("utf-8"))
    if example.stem in LARGE and device.platform.name == PLATFORM_NAMES["oclgrind"]:
        cannot_run("it takes a simulator minutes")
    if example.stem == "pytorch_external_memory":
        has_extension = "cl_khr_external_memory_opaque_fd" in device.extensions
        if not (has_extension and device.platform.name.startswith("NVIDIA")):
            cannot_run("it needs an NVIDIA GPU with cl_khr_external_memory_opaque_fd")
        if not importlib.util.find_spec("torch"):
            pytest.skip("needs PyTorch for CUDA")
    if example.stem == "clblast_gemm":
        if not ctypes.util.find_library("clblast"):
            needs_package("CLBlast", "libclblast1")
        if os.environ.get("CLRAW_LIBRARY") == "embedded":
            env = registering(tmp_path, "embedded")  # CLBlast can only go through the loader
    result = run(example, cwd=tmp_path, env=env | AS_A_USER, timeout=300)
    assert result.returncode == 0, result.stderr
    assert "Traceback" not in LATE_HEARTBEAT.sub("", result.stderr)
    assert " is right" in result.stdout


@pytest.mark.parametrize("driver", PLATFORM_NAMES)
def test_the_demo_names_the_device_and_checks_the_result(driver):
    result = run("-m", "clobj", "demo", env=selecting(driver))
    assert result.returncode == 0, result.stderr
    assert f"({PLATFORM_NAMES[driver]})" in result.stdout
    assert "all correct" in result.stdout


def test_the_demo_fails_with_advice_when_there_is_no_driver():
    result = run("-m", "clobj", "demo", env={"CLRAW_LIBRARY": "/absent.so"})
    assert result.returncode == 1
    assert "Install one of these" in result.stderr
    assert "Traceback" not in result.stderr


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=name_of
)
def test_the_code_on_a_page_prints_what_the_page_says(device, page, tmp_path):
    """A page's blocks form one program, and each `# prints: ` comment gives a line of output."""
    code = "\n".join(BLOCK.findall(page.read_text("utf-8")))
    require_libraries(code)
    (tmp_path / "page.py").write_text(code, "utf-8")
    result = run("page.py", cwd=tmp_path, env=AS_A_USER)
    assert result.returncode == 0, result.stderr
    assert result.stdout.splitlines() == re.findall(r"# prints: (.*)", code)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_between_pages_lead_somewhere(page):
    prose = BLOCK.sub("", page.read_text("utf-8"))
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
