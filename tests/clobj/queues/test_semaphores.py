"""Semaphores on a real driver. tests/fake/test_extensions.py has the calls and the refusals."""

import os
import threading
import time
from functools import wraps

import pytest

import clobj
import clobj.numpy as xp
import clraw as cl
from clobj._base.wrapper import unwrap
from clobj._queues.semaphore import SemaphoreRef

from ...drivers import cannot_run
from ..support import opening_soon, where_supported
from .vulkan import vulkan_on


@pytest.mark.parametrize(
    ("extension", "options"),
    [
        ("cl_khr_semaphore", {}),
        ("cl_khr_external_semaphore_opaque_fd", {"fd": 1}),
        ("cl_khr_external_semaphore_opaque_fd", {"exportable": True}),
    ],
)
def test_a_device_without_them_names_the_extension(queue, extension, options):
    if extension in queue.device.extensions:
        cannot_run(f"the device has {extension}")
    with pytest.raises(clobj.CLError, match=f"needs the extension {extension}$"):
        clobj.Semaphore(queue.context, **options)


def check_order(queue, signalled, awaited):
    other, array = clobj.Queue(queue.context), clobj.zeros(queue, 2**22, "i4")
    for value in (1, 2, 3):
        queue.fill(array, value)
        queue.signal(signalled)
        other.wait_for_semaphore(awaited).wait(timeout=20)
        assert (array.numpy(queue=other, wait_for=[]) == value).all()


def test_one_queue_waits_for_another(queue):
    semaphore = where_supported(clobj.Semaphore, queue.context)
    assert semaphore.info(cl.CL_SEMAPHORE_TYPE_KHR) == cl.CL_SEMAPHORE_TYPE_BINARY_KHR
    check_order(queue, semaphore, semaphore)


def test_an_exported_one_is_imported_as_the_same_semaphore(queue):
    exported = where_supported(clobj.Semaphore, queue.context, exportable=True)
    fd = exported.export_fd()
    imported = clobj.Semaphore(queue.context, fd)
    os.close(fd)
    check_order(queue, exported, imported)


def test_vulkan_and_a_queue_take_turns(queue):
    if "cl_khr_external_semaphore_opaque_fd" not in queue.device.extensions:
        cannot_run("the device has no external semaphores")
    x = xp.ones((4096, 4096), "f4", device=queue)
    with vulkan_on(queue.device) as vulkan:
        (ready, first), (done, second) = (vulkan.exported_semaphore() for _ in range(2))
        our_ready, our_done = (clobj.Semaphore(queue.context, fd) for fd in (first, second))
        os.close(first)
        os.close(second)
        for _ in range(3):
            vulkan.signal(ready)
            queue.wait_for_semaphore(our_ready)
            product, computed = x @ x @ x, queue.marker()  # which takes some milliseconds
            queue.signal(our_done)
            vulkan.wait(done)
            assert computed.status == cl.CL_COMPLETE
        assert float(product[-1, -1]) == 4096**2


def test_it_may_be_released_while_its_commands_are_pending(queue):
    with where_supported(clobj.Semaphore, queue.context) as semaphore:
        queue.signal(semaphore)
        waited = queue.wait_for_semaphore(semaphore)
    waited.wait(timeout=20)
    assert waited.status == cl.CL_COMPLETE


def test_it_may_come_after_a_user_event_that_another_thread_sets(queue):
    semaphore, other = where_supported(clobj.Semaphore, queue.context), clobj.Queue(queue.context)
    first, second = opening_soon(queue.context), opening_soon(queue.context, 0.1)
    queue.marker(wait_for=first)
    queue.signal(semaphore)
    other.wait_for_semaphore(semaphore, wait_for=second).wait(timeout=20)
    assert first.status == second.status == cl.CL_COMPLETE


def test_a_thread_that_waits_for_a_user_event_lets_another_signal(queue, monkeypatch):
    """Markers stand in for the commands, so that a driver without them can show this."""
    monkeypatch.setattr(unwrap(queue.context).quirks, "external_enqueues_wait", True)
    verbs = []

    def marking(verb):
        def mark(queue, count, semaphores, payloads, *events):
            verbs.append(verb)
            return cl.clEnqueueMarkerWithWaitList(queue, *events)

        return mark

    for verb in ("Signal", "Wait"):
        name = f"clEnqueue{verb}SemaphoresKHR"
        monkeypatch.setattr(cl, name, wraps(getattr(cl, name))(marking(verb)))
    monkeypatch.setattr(cl, "clReleaseSemaphoreKHR", lambda handle: 0)
    one, other = unwrap(queue), unwrap(clobj.Queue(queue.context))
    semaphore = SemaphoreRef(cl.cl_semaphore_khr(8), one.context, one.device, is_shared=True)
    gate = clobj.UserEvent(queue.context)
    waiter = threading.Thread(target=semaphore.wait, args=(one, [unwrap(gate)]), daemon=True)
    signaller = threading.Thread(target=semaphore.signal, args=(other, []), daemon=True)
    waiter.start()
    time.sleep(0.05)
    signaller.start()
    signaller.join(20)
    before = verbs.copy()
    gate.complete()
    waiter.join(20)
    assert (before, verbs) == (["Signal"], ["Signal", "Wait"])
