import gc

import pytest

import clobj
from clobj._base import dispatcher

from ...drivers import cannot_run
from ..support import is_platform


@pytest.fixture(scope="session")
def queue(device):
    """With a context of its own, whose pool no other tests fill."""
    return clobj.Queue(clobj.Context(device))


@pytest.fixture
def gate(queue):
    """A user event that holds work up until the test completes it."""
    if is_platform(queue.device, "Oclgrind"):
        cannot_run("Oclgrind spins in another library's flush or release behind a user event")
    event = clobj.UserEvent(queue.context)
    yield event
    if event.status > 0:
        event.complete()


@pytest.fixture
def collect():
    def collect():
        gc.collect(0)
        dispatcher.settle(5)

    return collect
