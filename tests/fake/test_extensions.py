"""What clobj asks of a driver for external memory, semaphores and properties."""

import ctypes
import io
import os
import struct
import tempfile
from contextlib import redirect_stderr

import pytest

import clobj
import clraw as cl

from ..drivers import IS_WINDOWS, cannot_run
from .child import Child

FD, SEMAPHORE_FD = cl.CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_FD_KHR, cl.CL_SEMAPHORE_HANDLE_OPAQUE_FD_KHR
BINARY = [cl.CL_SEMAPHORE_TYPE_KHR, cl.CL_SEMAPHORE_TYPE_BINARY_KHR]
ACQUIRE, RELEASE = "clEnqueueAcquireExternalMemObjectsKHR", "clEnqueueReleaseExternalMemObjectsKHR"
SIGNAL, WAIT = "clEnqueueSignalSemaphoresKHR", "clEnqueueWaitSemaphoresKHR"
CREATE_SEMAPHORE, BARRIER = "clCreateSemaphoreWithPropertiesKHR", "clEnqueueBarrierWithWaitList"
FILL = "clEnqueueFillBuffer"
CASES = []


def case(function):
    """It runs in the child, with the driver and a context."""
    CASES.append(function)
    return function


@pytest.fixture(scope="module")
def child(variables):
    """One of its own, since the answers that clobj needs stay set."""
    child = Child(variables)
    child(answer_as_a_gpu)
    yield child
    assert not child.stop()


def words(*values):
    return struct.pack(f"{len(values)}Q", *values)


def answer_as_a_gpu(driver):
    for token, value in {
        cl.CL_DEVICE_NAME: "Fake",
        cl.CL_DEVICE_VERSION: "OpenCL 3.0 fake",
        cl.CL_DEVICE_PLATFORM: words(int(driver.handle("cl_platform_id", 0))),
        cl.CL_DEVICE_PARENT_DEVICE: words(0),
        cl.CL_DEVICE_TYPE: words(cl.CL_DEVICE_TYPE_GPU),
        cl.CL_DEVICE_GLOBAL_MEM_SIZE: words(2**32),
        cl.CL_DEVICE_MAX_MEM_ALLOC_SIZE: words(2**30),
        cl.CL_DEVICE_MEM_BASE_ADDR_ALIGN: ctypes.c_uint(1024),
        cl.CL_DEVICE_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR: ctypes.c_uint(SEMAPHORE_FD),
    }.items():
        driver.set_answer("clGetDeviceInfo", token, value)
    set_status(driver, cl.CL_COMPLETE)


def set_status(driver, status):
    driver.set_answer("clGetEventInfo", cl.CL_EVENT_COMMAND_EXECUTION_STATUS, ctypes.c_int(status))


def device_of(driver, index=1):
    return clobj.Device.from_int_ptr(int(driver.handle("cl_device_id", index)))


def run_case(driver, function):
    context = clobj.Context(device_of(driver))
    driver.take_all()
    try:
        function(driver, context)
    finally:
        driver.code.value = 0
        set_status(driver, cl.CL_COMPLETE)


def enqueued(driver):
    return [each for each in driver.take_all() if each["is"].startswith("clEnqueue")]


def names(records):
    return [record["is"] for record in records]


def imported(context):
    with open(os.devnull) as file:  # noqa: PTH123
        return clobj.Buffer.from_fd(context, file.fileno(), 4096)


def new_descriptor():
    with tempfile.TemporaryFile() as file:
        return os.dup(file.fileno())


def open_descriptors():
    return set(os.listdir("/proc/self/fd"))  # noqa: PTH208


@case
def the_driver_gets_a_descriptor_of_its_own(driver, context):
    fd = new_descriptor()
    buffer = clobj.Buffer.from_fd(context, fd, 4096)
    call = driver.take("clCreateBufferWithProperties")
    token, given, end = call["properties"]
    assert (token, end, call["size"], call["result"]) == (FD, 0, 4096, buffer.int_ptr)
    clobj.Semaphore(context, fd)
    *start, second, end = driver.take(CREATE_SEMAPHORE)["sema_props"]
    assert (start, end) == ([*BINARY, SEMAPHORE_FD], 0)
    assert len({fd, given, second}) == 3
    assert os.path.sameopenfile(fd, given)
    assert os.path.sameopenfile(fd, second)


@case
def a_failed_import_leaves_the_descriptors_as_they_were(driver, context):
    fd, device = new_descriptor(), context.devices[0]
    clobj.Semaphore(context, device=device)  # so that the device's extensions are known
    before, driver.code.value = open_descriptors(), cl.CL_INVALID_VALUE
    with pytest.raises(clobj.CLError, match="exported on this device"):
        clobj.Buffer.from_fd(context, fd, 4096)
    with pytest.raises(clobj.CLError, match=CREATE_SEMAPHORE):
        clobj.Semaphore(context, fd)
    assert open_descriptors() == before
    os.close(fd)
    with pytest.raises(OSError, match=f"cannot import the file descriptor {fd}"):
        clobj.Semaphore(context, fd)


@case
def commands_lie_between_the_acquire_and_the_release(driver, context):
    queue, first, second = clobj.Queue(context), imported(context), imported(context)
    view = clobj.Array(queue, 4, "i4", buffer=first.sub_buffer(128, 16))
    with queue.acquired(view, second, first):
        queue.fill(first, 0)
    calls = driver.take_all()
    acquire, _, release = records = [each for each in calls if "Enqueue" in each["is"]]
    assert names(records) == [ACQUIRE, FILL, RELEASE]
    assert acquire["mem_objects"] == release["mem_objects"] == [first.int_ptr, second.int_ptr]
    assert [release["event"]] in [each.get("event_list") for each in calls]


@case
def an_out_of_order_queue_is_put_in_order_around_them(driver, context):
    queue, buffer = clobj.Queue(context, out_of_order=True), imported(context)
    semaphore = clobj.Semaphore(context, new_descriptor())
    set_status(driver, cl.CL_QUEUED)
    queue.wait_for_semaphore(semaphore)
    with queue.acquired(buffer, blocking=False):
        queue.fill(buffer, 0)
    queue.signal(semaphore)
    records, before = enqueued(driver), {}
    for record in records:
        direct = record["event_wait_list"] or []
        before[record["event"]] = set(direct).union(*(before[each] for each in direct))
    work = [record for record in records if record["is"] != BARRIER]
    assert names(work) == [WAIT, ACQUIRE, FILL, RELEASE, SIGNAL]
    for earlier, later in zip(work, work[1:], strict=False):  # noqa: RUF007
        assert earlier["event"] in before[later["event"]]


@case
def memory_that_was_imported_through_properties_is_acquired_too(driver, context):
    queue, device = clobj.Queue(context), context.devices[0]
    dma_buf, devices = cl.CL_EXTERNAL_MEMORY_HANDLE_DMA_BUF_KHR, cl.CL_MEM_DEVICE_HANDLE_LIST_KHR
    buffer = clobj.Buffer(context, 64, properties={devices: [device], dma_buf: 9})
    given = driver.take("clCreateBufferWithProperties")["properties"]
    assert given == [devices, device.int_ptr, 0, dma_buf, 9, 0]
    driver.set_answer("clGetMemObjectInfo", cl.CL_MEM_PROPERTIES, words(*given))
    with queue.acquired(buffer):
        pass
    assert names(enqueued(driver)) == [ACQUIRE, RELEASE]
    driver.set_answer("clGetMemObjectInfo", cl.CL_MEM_PROPERTIES, words(0x7777, dma_buf, 0))
    with pytest.raises(ValueError, match="only external memory"):
        queue.acquired(buffer)


@case
def a_signal_is_flushed_and_its_wait_comes_after_it(driver, context):
    one, other, semaphore = clobj.Queue(context), clobj.Queue(context), clobj.Semaphore(context)
    created = driver.take(CREATE_SEMAPHORE)
    assert created["sema_props"] == [*BINARY, 0]
    set_status(driver, cl.CL_QUEUED)
    signalled = one.signal(semaphore)
    assert [name for name in names(driver.take_all()) if name in (SIGNAL, "clFlush")][:2] == [
        SIGNAL,
        "clFlush",
    ]
    other.wait_for_semaphore(semaphore)
    wait = driver.take(WAIT)
    assert wait["sema_objects"] == [created["result"]]
    assert wait["event_wait_list"] == [signalled.int_ptr]


@case
def signals_and_waits_must_take_turns_unless_others_have_the_semaphore(driver, context):
    queue, semaphore = clobj.Queue(context), clobj.Semaphore(context)
    for _ in range(2):
        with pytest.raises(ValueError, match="nothing has signalled"):
            queue.wait_for_semaphore(semaphore)
        queue.signal(semaphore)
        with pytest.raises(ValueError, match="signalled already"):
            queue.signal(semaphore)
        queue.wait_for_semaphore(semaphore)
    assert names(enqueued(driver)) == [SIGNAL, WAIT] * 2
    assert semaphore.int_ptr
    queue.wait_for_semaphore(semaphore)
    queue.wait_for_semaphore(clobj.Semaphore(context, exportable=True))
    assert names(enqueued(driver)) == [WAIT] * 2


@case
def a_semaphore_is_exported_only_if_it_was_made_for_that(driver, context):
    semaphore = clobj.Semaphore(context, exportable=True)
    exports = [cl.CL_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR, SEMAPHORE_FD, 0]
    assert driver.take(CREATE_SEMAPHORE)["sema_props"] == [*BINARY, *exports, 0]
    fd = semaphore.export_fd()
    call = driver.take("clGetSemaphoreHandleForTypeKHR")
    assert (call["handle_type"], call["device"]) == (SEMAPHORE_FD, semaphore.device.int_ptr)
    assert call["handle_ptr"]["bytes"] == bytes(ctypes.c_int(fd)).hex()
    with pytest.raises(clobj.CLError, match="exportable=True"):
        clobj.Semaphore(context).export_fd()
    with pytest.raises(ValueError, match="cannot be exported"):
        clobj.Semaphore(context, 0, exportable=True)


@case
def a_device_that_only_imports_semaphores_says_so(driver, context):
    token = cl.CL_DEVICE_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR
    driver.set_answer("clGetDeviceInfo", token, b"")
    try:
        with pytest.raises(clobj.CLError, match="export one from the other API"):
            clobj.Semaphore(context, exportable=True)
    finally:
        driver.set_answer("clGetDeviceInfo", token, ctypes.c_uint(SEMAPHORE_FD))


@case
def a_wrong_semaphore_never_reaches_the_driver(driver, context):
    first, second = device_of(driver, 1), device_of(driver, 2)
    both = clobj.Context([first, second])
    queue, semaphore = clobj.Queue(both, first), clobj.Semaphore(both, device=second)
    listed = [cl.CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR, second.int_ptr, 0]
    assert driver.take(CREATE_SEMAPHORE)["sema_props"] == [*BINARY, *listed, 0]
    with clobj.Semaphore(both) as released:
        pass
    for command in (queue.signal, queue.wait_for_semaphore):
        for error, text, wrong in [
            (ValueError, "another device", semaphore),
            (ValueError, "another context", clobj.Semaphore(context)),
            (clobj.ReleasedError, "Semaphore", released),
            (TypeError, "must be a Semaphore", 3),
        ]:
            with pytest.raises(error, match=text):
                command(wrong)
    assert enqueued(driver) == []


@case
def each_reference_to_a_semaphore_is_released_once(driver, context):
    driver.set_answer("clGetSemaphoreInfoKHR", cl.CL_SEMAPHORE_CONTEXT_KHR, words(context.int_ptr))
    queue, semaphore = clobj.Queue(context), clobj.Semaphore(context)
    queue.signal(semaphore)
    address = semaphore.int_ptr
    adopted = clobj.Semaphore.from_int_ptr(address)
    assert (adopted, adopted.info(cl.CL_SEMAPHORE_CONTEXT_KHR)) == (semaphore, context)
    semaphore.release()
    semaphore.release()
    del adopted
    counted = [each for each in driver.take_all() if each["is"].endswith("SemaphoreKHR")]
    assert names(counted) == ["clRetainSemaphoreKHR", *["clReleaseSemaphoreKHR"] * 2]
    assert {each["sema_object"] for each in counted} == {address}


@case
def properties_follow_those_that_clobj_sets_itself(driver, context):
    own, device = {0x7777: 5, 0x7778: True}, context.devices[0]
    end = [0x7777, 5, 0x7778, 1, 0]
    clobj.Context(device, properties=own)
    platform = [cl.CL_CONTEXT_PLATFORM, device.platform.int_ptr]
    assert driver.take("clCreateContext")["properties"] == [*platform, *end]
    clobj.Queue(context, profiling=True, properties=own | {cl.CL_QUEUE_PROPERTIES: 2**31})
    bits = [cl.CL_QUEUE_PROPERTIES, 2**31 | cl.CL_QUEUE_PROFILING_ENABLE]
    assert driver.take("clCreateCommandQueueWithProperties")["properties"] == [*bits, *end]
    clobj.Sampler(context, filter="linear", properties=own)
    assert driver.take("clCreateSamplerWithProperties")["sampler_properties"] == [
        *(cl.CL_SAMPLER_NORMALIZED_COORDS, 0),
        *(cl.CL_SAMPLER_ADDRESSING_MODE, cl.CL_ADDRESS_CLAMP_TO_EDGE),
        *(cl.CL_SAMPLER_FILTER_MODE, cl.CL_FILTER_LINEAR),
        *end,
    ]
    buffer = clobj.Buffer(context, 8, cl.CL_MEM_READ_ONLY, properties=own)
    call = driver.take("clCreateBufferWithProperties")
    assert (call["properties"], call["flags"]) == (end, cl.CL_MEM_READ_ONLY)
    clobj.Buffer(context, 8, properties={0x7777: buffer, 0x7778: buffer.handle})
    given = driver.take("clCreateBufferWithProperties")["properties"]
    assert given == [0x7777, buffer.int_ptr, 0x7778, buffer.int_ptr, 0]


@case
def an_old_device_takes_a_queues_properties_through_the_extension(driver, context):
    driver.set_answer("clGetDeviceInfo", cl.CL_DEVICE_VERSION, "OpenCL 1.2 fake")
    try:
        clobj.Queue(clobj.Context(device_of(driver, 3)), properties={cl.CL_QUEUE_PRIORITY_KHR: 1})
    finally:
        answer_as_a_gpu(driver)
    given = driver.take("clCreateCommandQueueWithPropertiesKHR")["properties"]
    assert given == [cl.CL_QUEUE_PROPERTIES, 0, cl.CL_QUEUE_PRIORITY_KHR, 1, 0]


@case
def a_timelines_own_queue_has_the_same_properties(driver, context):
    driver.set_answer("clGetCommandQueueInfo", cl.CL_QUEUE_PROPERTIES, words(0))
    queue = clobj.Queue(context, properties={cl.CL_QUEUE_PRIORITY_KHR: 4})
    with redirect_stderr(io.StringIO()), clobj.timeline(os.devnull):
        queue.marker()
    given = driver.take("clCreateCommandQueueWithProperties")["properties"]
    profiling = [cl.CL_QUEUE_PROPERTIES, cl.CL_QUEUE_PROFILING_ENABLE]
    assert given == [*profiling, cl.CL_QUEUE_PRIORITY_KHR, 4, 0]


@pytest.mark.parametrize("function", CASES, ids=lambda function: function.__name__)
def test_that(child, function):
    if function is a_failed_import_leaves_the_descriptors_as_they_were and IS_WINDOWS:
        cannot_run("it lists the open descriptors in Linux's /proc")
    child(run_case, function)
