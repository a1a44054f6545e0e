import os
import signal
import tempfile
import threading
from pathlib import Path

import pytest

from . import drivers


def pytest_addoption(parser):
    parser.addoption(
        "--driver",
        choices=[*drivers.PLATFORM_NAMES, *drivers.EXTRA_DRIVERS, "system"],
        help="the driver to test on; `system` is whichever clraw and clobj would pick"
        " (default: embedded if it is installed, else system)",
    )
    parser.addoption(
        "--no-skips", action="store_true", help="fail a test that skips for want of an installation"
    )


def pytest_configure(config):
    config.addinivalue_line("markers", "device: runs on the driver that --driver names")
    config.addinivalue_line("markers", "sample: one of clobj.numpy's tests that Oclgrind runs")
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    cache = tempfile.TemporaryDirectory(prefix="clobj-cache-")  # never the user's own
    config.add_cleanup(cache.cleanup)
    os.environ.update(CLOBJ_CACHE_DIR=cache.name, CLOBJ_CACHE="", CLOBJ_CACHE_MB="")
    # A build that NVIDIA's driver finds in its own cache seems to come with no warnings.
    nvidia_cache = tempfile.TemporaryDirectory(prefix="nvidia-cache-")
    config.add_cleanup(nvidia_cache.cleanup)
    os.environ["CUDA_CACHE_PATH"] = nvidia_cache.name
    os.environ["SCIPY_ARRAY_API"] = "1"  # SciPy reads it once, whichever test first imports it
    driver = config.getoption("driver") or ("embedded" if drivers.has_embedded() else "system")
    if driver != "system":
        try:
            variables = drivers.selecting(driver)
        except pytest.skip.Exception as missing:
            raise pytest.UsageError(str(missing)) from None
        for name, value in variables.items():
            os.environ.pop(name, None)
            if value is not None:
                os.environ[name] = value


def pytest_report_header():
    import clobj

    try:
        return f"device: {clobj.default_device()!r}"
    except clobj.NoDeviceError:
        return "device: none"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "device" in item.fixturenames:
            item.add_marker("device")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("no_skips"):
        reason = report.longrepr[2]
        if drivers.CANNOT not in reason:
            report.outcome, report.longrepr = "failed", f"--no-skips forbids this: {reason}"
    return report


@pytest.fixture(scope="session")
def device():
    import clobj

    try:
        return clobj.default_device()
    except clobj.NoDeviceError as error:
        pytest.skip(str(error).splitlines()[0])


@pytest.fixture
def queue(device):
    import clobj

    return clobj.Queue(device=device)


@pytest.fixture(scope="session")
def context(device):
    import clobj

    return clobj.Queue(device=device).context


@pytest.fixture(scope="session")
def registry_path():
    """The pinned cl.xml. The tests never download it."""
    pytest.importorskip("lxml", reason="the generator needs the codegen extra")
    from codegen.facts import load_facts
    from codegen.source import cache_folder

    cached = cache_folder() / f"cl-{load_facts().pin.tag}.xml"
    path = Path(os.environ.get("CLRAW_REGISTRY") or cached)
    if not path.is_file():
        pytest.skip("needs cl.xml: set $CLRAW_REGISTRY, or run `python -m codegen` once online")
    return path.resolve()
