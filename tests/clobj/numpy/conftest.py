import pytest

import clobj
from clobj._compute.device import device_of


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
