"""Computing among queues and threads, for a long time, and when things run out."""

import gc
import platform
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest

import clobj
import clobj.numpy as xp
import clraw as cl
from clobj._base.wrapper import unwrap
from clobj._compute.device import device_of
from clobj._devices.context import pool_of
from clraw.testing import _count_handles

from ...drivers import cannot_run, output_of, run, selecting
from ..support import opening_soon, out_of_order_queue
from .reads import bytes_read
from .support import LONG_RUN, assert_same, small_values

HOST = small_values((40, 50), "f4", 0)


def work(np, x, y):
    """Each engine, with nothing that waits."""
    z = x * y + x
    z[[0, 3]] = y[[1, 2]]
    z += np.cumsum(z, axis=0)
    return z.sum(axis=1)


def test_a_thousand_shapes_and_numbers_build_few_kernels(queue):
    whole, kernels = xp.asarray(HOST, device=queue), device_of(queue).kernels
    before = len(kernels)
    for n in range(1000):
        index = slice(n % 40 + 1), slice(n // 40 + 1)
        found = xp.cumsum(whole[index] * (n / 4), axis=n % 2).max(axis=0)
        if n % 50 == 49:
            assert_same(found, np.cumsum(HOST[index] * (n / 4), axis=n % 2).max(axis=0), atol=1e-30)
    assert len(kernels) - before <= 5


def test_building_a_kernel_prints_nothing(queue, capfd):
    def function(x):
        return xp.sqrt(abs(x)) // 2

    function.__name__ = f"new_{uuid.uuid4().hex}"  # so that no driver's cache has it
    assert xp.fuse(function)(xp.full(3, -16, xp.float32, device=queue)).tolist() == [2, 2, 2]
    assert capfd.readouterr() == ("", "")


def test_no_engine_prints_warnings_on_a_processor_with_narrower_vectors(tmp_path):
    if platform.machine() != "x86_64":
        cannot_run("it has PoCL compile for an x86 processor")
    code = """
import clobj.numpy as xp
x = xp.ones((40, 40), "f4")
for each in (xp.sin(x), xp.sort(x), x @ x, xp.fft.fft(x), xp.random.default_rng(0).normal(size=9)):
    each.numpy()
"""
    older = {"POCL_LLVM_CPU_NAME": "haswell", "POCL_KERNELLIB_NAME": "avx2"}
    no_caches = {"POCL_CACHE_DIR": tmp_path, "CLOBJ_CACHE": 0}
    result = run("-c", code, env=selecting("pocl") | older | no_caches)
    assert (result.returncode, result.stderr) == (0, "")


def test_many_operations_leave_memory_and_handles_flat(queue):
    x, pool = xp.asarray(HOST, device=queue), pool_of(queue.context)

    def in_use_after(operations):
        for _ in range(operations // 8):
            work(xp, x, x)
        queue.finish()
        gc.collect()
        return pool.allocated_now() - pool.free.nbytes, sys.getallocatedblocks()

    device_bytes, blocks = in_use_after(400)
    later_bytes, later_blocks = in_use_after(100_000 if LONG_RUN else 2400)
    assert later_bytes == device_bytes
    assert later_blocks - blocks < 400
    queue.context.empty_pool()
    with _count_handles() as ledger:
        in_use_after(200)
        queue.context.empty_pool()
    assert not any(ledger.live().values())


@pytest.mark.parametrize("make", [clobj.Queue, out_of_order_queue])
def test_operands_on_two_queues_are_ordered(queue, make):
    first, second = make(queue.context), make(queue.context)
    expected = work(np, HOST, HOST + HOST)
    for held in (first, second, first):
        x, y = (xp.asarray(HOST, device=each) for each in (first, second))
        held.barrier(wait_for=[opening_soon(queue.context)])
        y += y
        found = work(xp, x, y)
        y *= y  # which must come after all that reads it
        assert found.queue is first
        assert_same(found, expected)
        held.barrier(wait_for=[opening_soon(queue.context)])
        assert_same(xp.add(x, x, out=y), HOST + HOST)


@contextmanager
def held(queue):
    """The block runs on another thread's watch, so that a wait is a failure and not a hang."""
    gate = clobj.UserEvent(queue.context)
    queue.barrier(wait_for=[gate])
    with ThreadPoolExecutor(1) as pool:
        try:
            yield lambda function: pool.submit(function).result(timeout=60)
        finally:
            gate.complete()


def test_nothing_waits_for_a_queue_that_is_held(queue):
    own = clobj.Queue(queue.context)
    x, host, large = xp.asarray(HOST, device=own), HOST.copy(), np.ones((200, 40, 50), "f4")

    def compute():
        masked = x.copy()
        masked[x > 0] = 0
        return work(xp, x, host), masked, x + large, xp.take(x, [2], 0, mode="wrap"), xp.nanmax(x)

    with held(own) as without_waiting:
        found = without_waiting(compute)
        host[...] = large[...] = 9
    expected = work(np, HOST, HOST), np.minimum(HOST, 0), HOST + large / 9, HOST[[2]], HOST.max()
    assert_same(found, expected)


def test_a_number_is_assigned_to_masked_rows_with_no_wait(queue):
    own = clobj.Queue(queue.context)
    x, expected = xp.asarray(HOST, device=own), HOST.copy()
    with held(own) as without_waiting:
        without_waiting(lambda: x.T.__setitem__(x[0] > 0, 9))
    expected.T[HOST[0] > 0] = 9
    assert_same(x, expected)


def test_arrays_in_a_list_stay_on_the_device(queue):
    x, index = xp.asarray(HOST, device=queue), xp.asarray([3, 1, 2], device=queue)
    with bytes_read() as sizes:
        found = x[[index, index]], xp.take(x, [index], 0), xp.cumulative_sum([x[0, 0]] * 3)
        x[[index], 0] = 9
        assert not xp.iscomplexobj([x, x])
        with pytest.raises(TypeError, match="one element"):
            float(x)
    assert max(sizes) == 8  # the checks of the indices
    assert_same(found, (HOST[[[3, 1, 2]] * 2], HOST[[[3, 1, 2]]], np.cumsum([HOST[0, 0]] * 3)))
    assert x[1:4, 0].tolist() == [9] * 3


def test_joining_host_rows_reads_each_a_fixed_number_of_times(queue):
    class Row(list):
        reads = 0

        def __iter__(self):
            Row.reads += 1
            return super().__iter__()

    def reads_of_first(others):
        Row.reads = 0
        assert xp.vstack([Row([1, 2]), *[[3, 4]] * others]).shape == (others + 1, 2)
        return Row.reads

    assert reads_of_first(20) == reads_of_first(2)


def test_a_result_that_the_device_cannot_hold_is_a_clear_error(queue):
    x = xp.asarray(HOST, device=queue)
    huge = xp.broadcast_to(x, (2**36, 40, 50))
    for call in (lambda: huge + x, huge.cumsum, lambda: huge.sum(axis=1), lambda: huge[:, [0]]):
        with pytest.raises(clobj.CLError, match="more than the device's limit"):
            call()
    assert_same(x + x, HOST + HOST)


def test_running_out_of_memory_at_any_step_leaves_arrays_whole(queue):
    x, index = xp.asarray(HOST, device=queue), xp.asarray([3, 1, 3], device=queue)
    expected = HOST.copy()
    expected[[3, 1, 3]] = HOST.cumsum(axis=0)[:3]
    for allowed in range(100):
        queue.finish()
        queue.context.empty_pool()
        try:
            with cl.testing.fail("clCreateBuffer", cl.CL_MEM_OBJECT_ALLOCATION_FAILURE, allowed):
                x[index] = x.cumsum(axis=0)[:3]
            break
        except clobj.CLError as error:
            assert "out of memory" in str(error)  # noqa: PT017
            assert_same(x, HOST)
    assert allowed > 2
    assert_same(x, expected)


@pytest.mark.parametrize("what", ["array", "buffer", "queue"])
def test_what_has_been_released_is_refused(device, what):
    own = clobj.Queue(clobj.Context(device))
    x, other = (xp.asarray([1, 0], device=own) for _ in "ab")
    {"array": x, "buffer": x.buffer, "queue": own}[what].release()
    for call in (
        lambda: x + 1,
        lambda: xp.add(other, 1, out=x),
        x.sum,
        x.cumsum,
        lambda: x[[0]],
        lambda: other[x],
        lambda: x.__setitem__([0], 1),
        lambda: xp.fuse(lambda a: a + 1)(x),
        lambda: xp.elementwise("T a", "T b", "b = a")(x),
    ):
        with pytest.raises(clobj.ReleasedError):
            call()


def test_arrays_go_on_computing_once_their_context_is_released(device):
    x = xp.asarray([1, 0], device=clobj.Queue(clobj.Context(device)))
    x.context.release()
    assert (x + 1).tolist() == [2, 1]


def test_four_threads_compute_at_once(queue):
    shared = xp.asarray(HOST, device=queue)

    def compute(number):
        own = queue if number % 2 else clobj.Queue(queue.context)
        for turn in range(10):
            host = HOST + np.float32(number + turn)
            assert_same(work(xp, xp.asarray(host, device=own), shared), work(np, host, HOST))
            assert_same(shared * turn - number, HOST * turn - number)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(compute, range(4)))


def test_a_second_process_compiles_nothing(queue, tmp_path):
    if not unwrap(queue.context).quirks.binaries_worth_keeping:
        cannot_run("this driver's binaries are not cached")
    code = """
        import clobj.numpy as xp, clraw as cl
        from clobj._base.calls import query
        compiled, real = [], cl.clBuildProgram
        def clBuildProgram(program, *rest):
            compiled.append("xp_" in query(cl.clGetProgramInfo, program, cl.CL_PROGRAM_SOURCE))
            return real(program, *rest)
        cl.clBuildProgram = clBuildProgram
        print((xp.asarray([1, 2]) * 3).tolist(), sum(compiled))
    """
    printed = [output_of(code, env={"CLOBJ_CACHE_DIR": tmp_path}) for _ in "ab"]
    assert printed == ["[3, 6] 1", "[3, 6] 0"]


def test_more_elements_than_32_bits_count(queue):
    size, device = 2**32 + 12_345, queue.device
    if (
        not unwrap(device).has_own_memory
        or min(device.max_mem_alloc_size, device.global_mem_size // 4) < size
    ):
        cannot_run("it needs a device with 17 GB of its own")
    marks = [5, 2**31 - 1, 2**31 + 7, 2**32 - 1, 2**32 + 9, size - 1]
    x = xp.empty(size, "u1", device=queue)
    x.fill(1)
    assert x.sum().item() == size
    assert x.copy().sum().item() == size
    x[2**32 + 1 :] = 0
    assert x.sum().item() == 2**32 + 1
    x[2**31 - 9 :] = 1
    x[marks] = [2, 3, 4, 5, 7, 6]
    x += x
    assert x[marks].tolist() == [4, 6, 8, 10, 14, 12]
    assert x.sum().item() == 2 * (size + 21)
    assert (x.argmax().item(), x[::-1].argmax().item()) == (marks[4], size - 1 - marks[4])
    mask = x > 2
    assert (x[mask].tolist(), xp.flatnonzero(mask).tolist()) == ([4, 6, 8, 10, 14, 12], marks)
    totals = x.cumsum(dtype="u1")
    extras = np.cumsum([2, 4, 6, 8, 12, 10])
    assert totals[marks].tolist() == ((2 * (np.array(marks) + 1) + extras) % 256).tolist()
    assert xp.fuse(lambda now, before, x: xp.all(now - before == x))(totals[1:], totals[:-1], x[1:])
    del totals
    xp.logical_not(mask, out=mask)
    assert (x[mask].size, x[mask].sum().item()) == (size - 6, 2 * (size - 6))
    x[mask] = 0
    assert x.sum().item() == 54
    del x, mask
    queue.context.empty_pool()


def test_a_view_with_more_elements_than_can_be_counted_is_refused(queue):
    with pytest.raises(ValueError, match="too many elements"):
        xp.broadcast_to(xp.ones((), "f4", device=queue), (2**40, 2**40)).sum()


def test_a_long_sum_of_float32_is_about_as_accurate_as_numpys(each_queue):
    tenths = xp.broadcast_to(xp.asarray(0.1, "f4", device=each_queue), (2**22,))
    assert tenths.sum().item() == pytest.approx(2**22 * float(np.float32(0.1)), rel=1.5e-6)
