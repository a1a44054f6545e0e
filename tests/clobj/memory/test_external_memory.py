"""External memory, shared with CUDA where the driver can import that.

On a CPU's driver a stand-in for the extension maps the file, so that clobj's own checks meet real
kernels and commands. tests/fake/test_extensions.py has the calls that a driver gets.
"""

import gc
import mmap
import os
import runpy
import threading
from functools import wraps

import numpy as np
import pytest

import clobj
import clobj.numpy as xp
import clraw as cl
from clobj._base.wrapper import unwrap

from ...drivers import PLATFORM_NAMES, ROOT, cannot_run
from ..support import build, contents, opening_soon, out_of_order_queue

EXTENSION = "cl_khr_external_memory_opaque_fd"
DATA = np.arange(1024, dtype=np.int32)
TWICE = "kernel void twice(global int *a) { a[get_global_id(0)] *= 2; }"
MAPPED = []  # the stand-in's memory, which a driver may use until its last release


class Cuda:
    """The other API's side, which starts with DATA."""

    def __init__(self, queue, monkeypatch):
        if EXTENSION not in queue.device.extensions:
            cannot_run(f"the device has no {EXTENSION}")
        if not queue.device.platform.name.startswith("NVIDIA"):
            cannot_run("only CUDA is at hand to export memory")
        torch = pytest.importorskip("torch", reason="needs PyTorch for CUDA")
        example = runpy.run_path(str(ROOT / "examples/pytorch_external_memory.py"))
        raw, self.buffer = example["shared_bytes"](queue, DATA.nbytes)
        self.memory = raw.view(torch.int32).copy_(torch.from_numpy(DATA))
        torch.cuda.synchronize()

    def values(self):
        return self.memory.tolist()


class StandIn(Cuda):
    def __init__(self, queue, monkeypatch):
        if queue.device.platform.name not in PLATFORM_NAMES.values() or not hasattr(
            os, "memfd_create"
        ):
            cannot_run(
                "the stand-in needs Linux, and a driver that uses the host's memory in place"
            )
        (device,) = unwrap(queue.context).devices.values()
        monkeypatch.setattr(device, "extensions", device.extensions | {EXTENSION})
        monkeypatch.setattr("clobj._memory.memory.require_version", lambda *_: None)
        monkeypatch.setattr(cl, "clCreateBufferWithProperties", self.create)
        for verb in ("Acquire", "Release"):
            name = f"clEnqueue{verb}ExternalMemObjectsKHR"
            monkeypatch.setattr(cl, name, wraps(getattr(cl, name))(lambda *call: self.mark(*call)))
        fd = os.memfd_create("exported")
        os.write(fd, DATA.tobytes())
        self.memory = np.frombuffer(mmap.mmap(fd, DATA.nbytes), np.int32)
        self.buffer = clobj.Buffer.from_fd(queue.context, fd, DATA.nbytes)
        os.close(fd)

    @staticmethod
    def create(context, properties, flags, size, host, code):
        mapped = mmap.mmap(properties[1], size)
        os.close(properties[1])
        MAPPED.append(mapped)
        return cl.clCreateBuffer(context, flags | cl.CL_MEM_USE_HOST_PTR, size, mapped, code)

    @staticmethod
    def mark(queue, count, memories, *events):
        return cl.clEnqueueMarkerWithWaitList(queue, *events)


@pytest.fixture(params=[Cuda, StandIn])
def other(request, queue, monkeypatch):
    return request.param(queue, monkeypatch)


@pytest.fixture(scope="module")
def twice(context):
    return build(context, TWICE).twice


def array_on(queue, buffer):
    return clobj.Array(queue, DATA.shape, DATA.dtype, buffer=buffer)


def test_a_device_without_it_names_the_extension(queue):
    if EXTENSION in queue.device.extensions:
        cannot_run("the device has external memory")
    with pytest.raises(clobj.CLError, match=EXTENSION):
        clobj.Buffer.from_fd(queue.context, 1, 4096)


@pytest.mark.parametrize(
    ("fd", "nbytes", "error"),
    [(-1, 4, ValueError), (1, 0, ValueError), ("1", 4, TypeError), (2**20, 4, OSError)],
)
def test_a_wrong_descriptor_or_size_is_refused(queue, fd, nbytes, error):
    with pytest.raises(error, match="fd|nbytes|descriptor"):
        clobj.Buffer.from_fd(queue.context, fd, nbytes)


def test_only_external_memory_is_acquired(queue):
    with pytest.raises(ValueError, match="only external memory"):
        queue.acquired(clobj.Buffer(queue.context, 4))
    with pytest.raises(ValueError, match="at least one"):
        queue.acquired()
    with pytest.raises(TypeError, match="device memory"):
        queue.acquired(DATA)


@pytest.mark.parametrize("in_order", [True, False], ids=["in order", "out of order"])
def test_the_other_api_sees_the_results_once_the_with_ends(queue, other, twice, in_order):
    queue = queue if in_order else out_of_order_queue(queue.context)
    twice(queue, 1, clobj.zeros(queue, 1, "i4")).wait()
    with queue.acquired(other.buffer, wait_for=opening_soon(queue.context)):
        twice(queue, DATA.size, other.buffer)
    assert other.values() == (2 * DATA).tolist()


def test_arrays_and_their_views_compute_in_it(queue, other, twice):
    array, expected = xp.asarray(array_on(queue, other.buffer)), DATA + 1
    with queue.acquired(array):
        array += 1
        for start in (512, 1):  # as a sub-buffer, and through a copy
            twice(queue, 8, array[start : start + 8])
            expected[start : start + 8] *= 2
    assert other.values() == expected.tolist()


def test_every_use_is_refused_while_the_other_api_has_it(queue, other, twice):
    buffer, own = other.buffer, clobj.zeros(queue, DATA.shape, DATA.dtype)
    array, part = array_on(queue, buffer), buffer.sub_buffer(2048, 16)
    launches, copies = clobj.Graph(queue), clobj.Graph(queue)
    for _ in range(2):
        twice(launches, 1, buffer)
    copies.fill(own, 1)
    copies.copy(own, array)
    uses = [
        lambda: twice(queue, 1, buffer),
        lambda: twice(queue, 1, array),
        lambda: twice(queue, 1, part),
        lambda: twice(queue, 1, array[1:2]),
        lambda: queue.write(buffer, DATA),
        lambda: queue.read(part, bytearray(4)),
        lambda: queue.read_rect(buffer, bytearray(4), region=4),
        lambda: queue.fill(part, 0),
        lambda: queue.copy(array, own),
        lambda: queue.map(part).release(),
        lambda: array.numpy(),
        lambda: array + 1,
        launches.replay,
        copies.replay,
    ]
    for _ in range(2):  # the second time, each has been seen to work
        before = other.values()
        own[...] = 7
        for use in uses:
            with pytest.raises(ValueError, match="queue.acquired"):
                use()
        assert own.numpy().tolist() == [7] * DATA.size
        assert other.values() == before
        with queue.acquired(buffer):
            for use in uses:
                use()


def test_so_is_a_migration_that_the_driver_would_not_be_asked_for(queue, other, monkeypatch):
    monkeypatch.setattr(unwrap(queue.context).quirks, "migrates", False)
    with pytest.raises(ValueError, match="queue.acquired"):
        queue.migrate(other.buffer)


def test_the_with_ends_after_the_work_of_other_queues(queue, other, twice):
    second = clobj.Queue(queue.context)
    with queue.acquired(other.buffer):
        second.barrier(wait_for=[queue.marker(), opening_soon(queue.context)])
        twice(second, DATA.size, other.buffer)
    assert other.values() == (2 * DATA).tolist()


def test_a_driver_that_would_block_behind_a_user_event_is_called_only_once_that_is_set(
    queue, other, monkeypatch
):
    monkeypatch.setattr(unwrap(queue.context).quirks, "external_enqueues_wait", True)
    first = opening_soon(queue.context)
    with queue.acquired(other.buffer, wait_for=first, blocking=False):
        assert not unwrap(first).own_blocker.is_unset()
        queue.barrier(wait_for=(second := opening_soon(queue.context)))
    assert not unwrap(second).own_blocker.is_unset()
    queue.finish()


def test_a_user_event_that_fails_during_that_wait_leaves_the_memory_free(queue, other, monkeypatch):
    monkeypatch.setattr(unwrap(queue.context).quirks, "external_enqueues_wait", True)
    gate = clobj.UserEvent(queue.context)
    threading.Timer(0.03, gate.fail).start()
    with pytest.raises(clobj.CLError), queue.acquired(other.buffer, wait_for=gate):
        pytest.fail("it was acquired")
    with queue.acquired(other.buffer):
        queue.fill(other.buffer, np.int32(7))
    assert other.values() == [7] * DATA.size


@pytest.fixture
def turns(queue, other, monkeypatch):
    """The acquires and releases that reach a driver which would block behind a user event."""
    monkeypatch.setattr(unwrap(queue.context).quirks, "external_enqueues_wait", True)
    verbs = []

    def noting(verb, function):
        return wraps(function)(lambda *call: verbs.append(verb) or function(*call))

    for verb in ("Acquire", "Release"):
        name = f"clEnqueue{verb}ExternalMemObjectsKHR"
        monkeypatch.setattr(cl, name, noting(verb, getattr(cl, name)))
    return verbs


@pytest.mark.parametrize("cause", [ZeroDivisionError, KeyboardInterrupt])
def test_a_release_that_cannot_be_sent_is_made_up_by_the_next_with(
    queue, other, turns, monkeypatch, cause
):
    gate, second = clobj.UserEvent(queue.context), clobj.Queue(queue.context)

    def fail(*_):
        raise cause

    def cut_short(patch):
        with queue.acquired(other.buffer):
            second.fill(other.buffer, np.int32(9), wait_for=[queue.marker(), gate])
            if cause is ZeroDivisionError:
                fail()
            patch.setattr("clobj._commands.external.wait_until", fail)

    with monkeypatch.context() as patch, pytest.raises(cause):
        cut_short(patch)
    assert turns == ["Acquire"]
    with pytest.raises(ValueError, match="queue.acquired"):
        queue.fill(other.buffer, 0)
    threading.Timer(0.03, gate.complete).start()
    with queue.acquired(other.buffer):
        pass
    assert turns == ["Acquire", "Release"]
    assert other.values() == [9] * DATA.size
    with queue.acquired(other.buffer):
        assert turns == ["Acquire", "Release", "Acquire"]


def test_any_command_of_an_out_of_order_queue_may_hold_such_a_driver_up(queue, other, turns):
    queue, spare = out_of_order_queue(queue.context), clobj.Buffer(queue.context, 4)
    queue.fill(spare, 0, wait_for=(gate := opening_soon(queue.context)))
    with queue.acquired(other.buffer):
        assert gate.status == cl.CL_COMPLETE


def test_so_may_a_command_that_other_code_has_enqueued(queue, other, turns):
    gate = opening_soon(queue.context)
    assert not cl.clEnqueueBarrierWithWaitList(queue.handle, 1, [gate.handle], None)
    with queue.acquired(other.buffer):
        assert gate.status == cl.CL_COMPLETE


def test_an_array_that_is_not_acquired_can_be_printed_but_not_given_out(queue, other):
    x = xp.asarray(array_on(queue, other.buffer))
    assert repr(x) == "<clobj.numpy.ndarray (1024,) int32 not acquired>"
    with pytest.raises(ValueError, match="the other API has it now"):
        x.__dlpack__()


READ_PIXEL = (
    "kernel void k(read_only image1d_buffer_t a, global int4 *b) { *b = read_imagei(a, 1); }"
)


def test_an_image_over_it_is_refused_too(queue, other):
    if not unwrap(queue.context).quirks.launches_external_images:
        cannot_run("the driver's kernels cannot take such an image")
    image = clobj.Image(queue.context, 4, "i4", channels=4, buffer=other.buffer)
    kernel, out = build(queue.context, READ_PIXEL).k, clobj.zeros(queue, 4, "i4")
    with pytest.raises(ValueError, match="queue.acquired"):
        kernel(queue, 1, image, out)
    with queue.acquired(image):
        kernel(queue, 1, image, out)
    assert out.numpy().tolist() == [4, 5, 6, 7]


def test_where_a_kernel_cannot_take_an_image_over_it_a_copy_serves(queue, other, monkeypatch):
    monkeypatch.setattr(unwrap(queue.context).quirks, "launches_external_images", False)
    image, copy = (
        clobj.Image(queue.context, 4, "i4", channels=4, buffer=buffer)
        for buffer in (other.buffer, clobj.Buffer(queue.context, 64))
    )
    kernel, out = build(queue.context, READ_PIXEL).k, clobj.zeros(queue, 4, "i4")
    with queue.acquired(image):
        with pytest.raises(TypeError, match="copy it to an Image of its own"):
            kernel(queue, 1, image, out)
        queue.copy(copy, image)
    kernel(queue, 1, copy, out)
    assert out.numpy().tolist() == [4, 5, 6, 7]


def test_it_is_acquired_once_and_given_back_after_an_exception(queue, other):
    def acquire_twice():
        with queue.acquired(other.buffer), clobj.Queue(queue.context).acquired(other.buffer):
            pass

    with pytest.raises(ValueError, match="acquired already"):
        acquire_twice()
    with pytest.raises(ValueError, match="queue.acquired"):
        queue.fill(other.buffer, 0)
    with queue.acquired(other.buffer, other.buffer):
        queue.fill(other.buffer, 0)
    assert other.values() == [0] * DATA.size


def test_a_mapping_that_outlives_the_with_is_an_error(queue, other):
    with pytest.raises(BufferError, match="still mapped"), queue.acquired(other.buffer):
        mapping = queue.map(other.buffer, nbytes=4)
    mapping.release().wait()


def test_released_memory_and_that_of_another_context_are_refused(queue, other):
    with pytest.raises(ValueError, match="another context"):
        clobj.Queue(clobj.Context(queue.device)).acquired(other.buffer)
    other.buffer.release()
    with pytest.raises(clobj.ReleasedError):
        queue.acquired(other.buffer)


def test_opencl_may_let_go_first(queue, other, twice):
    with queue.acquired(other.buffer):
        twice(queue, DATA.size, other.buffer)
        other.buffer.release()
    gc.collect()
    assert other.values() == (2 * DATA).tolist()


def test_the_other_api_may_let_go_first(queue, other):
    del other.memory
    gc.collect()
    with queue.acquired(other.buffer):
        assert contents(queue, other.buffer)[: DATA.nbytes] == DATA.tobytes()
