import pytest

import clobj
from clobj._compute.device import device_of

from ...drivers import cannot_run
from ..support import is_platform


@pytest.fixture(autouse=True)
def simulator_reports_nothing(request, device):
    """Oclgrind writes each invalid access to stderr, and with $OCLGRIND_DATA_RACES each race."""
    if not is_platform(device, "Oclgrind"):
        yield
        return
    if not request.node.get_closest_marker("sample"):
        cannot_run("a simulator is too slow for all but a sample")
    captured = request.getfixturevalue("capfd")
    yield
    assert "Kernel:" not in captured.readouterr().err


@pytest.fixture(scope="session")
def queue(device):
    """The default queue, whose kernels all these tests share."""
    import clobj.numpy as xp

    return xp.asarray(0, device=device).queue


@pytest.fixture(scope="session")
def queue_with_gpu_kernels(queue):
    if not device_of(queue).is_cpu:
        return queue
    other = clobj.Queue(clobj.Context(queue.device))
    device_of(other).is_cpu = False
    return other


@pytest.fixture(params=["own kernels", "a GPU's kernels"])
def each_queue(request, queue, queue_with_gpu_kernels):
    """On a CPU, the kernels that are shaped for a GPU are tried too."""
    return queue if request.param == "own kernels" else queue_with_gpu_kernels
