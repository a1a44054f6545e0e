"""Any contiguous view is a kernel argument, wherever it starts."""

import random

import numpy as np
import pytest

import clobj
import clraw as cl
from clobj._base.wrapper import unwrap

from ..support import build, out_of_order_queue, recording, where_supported

SOURCE = """
#define I get_global_id(0)
kernel void twice(global int *a) { a[I] *= 2; }
kernel void fours(global int4 *a) { a[I] += (int4)(10, 20, 30, 40); }
kernel void nothing(global int4 *a) {}
kernel void add(global int *out, global const int *a, constant int *b) { out[I] = a[I] + b[I]; }
kernel void through(global int *a, global int *b, int at) { a[at] = -1; b[1] = b[0] * 5; }
"""


@pytest.fixture(scope="module")
def program(context):
    return build(context, SOURCE)


def counting(queue, *shape):
    host = np.arange(np.prod(shape), dtype="i4").reshape(shape)
    return clobj.array(queue, host), host


def words_in_alignment(queue):
    return queue.device.mem_base_addr_align // 32


@pytest.mark.parametrize("index", [1, np.s_[1:-1], np.s_[2, 1:3], (3, 4, ...), np.s_[2:2]], ids=str)
@pytest.mark.parametrize("in_order", [True, False])
def test_the_kernel_sees_a_view_from_its_start_and_its_writes_land(queue, program, index, in_order):
    queue = queue if in_order else out_of_order_queue(queue.context)
    data, host = counting(queue, 4, 5)
    view = data[index]
    for _ in range(3):
        program.twice(queue, view.size, view).wait()
        host[index] *= 2
    assert data.numpy().tolist() == host.tolist()


def test_only_what_is_unaligned_is_copied_and_only_what_may_change_is_copied_back(queue, program):
    step = words_in_alignment(queue)
    for out, a, copies in [(step, 2 * step, 0), (step, 2 * step + 1, 1), (step + 1, 0, 2)]:
        queue.finish()
        data, host = counting(queue, 4 * step)
        with recording(queue.context, "clEnqueueCopyBuffer") as calls:
            program.add(queue, 2, data[out : out + 2], data[a : a + 2], data[3 * step :][:2])
        host[out : out + 2] = host[a : a + 2] + host[3 * step :][:2]
        assert (len(calls), data.numpy().tolist()) == (copies, host.tolist())


def test_rows_of_one_array_and_views_that_are_only_read_may_be_passed_together(queue, program):
    data, host = counting(queue, 3, 5)
    program.add(queue, 5, data[1], data[0], data[2])
    program.add(queue, 4, data[0, 1:], data[2, 1:], data[2, :-1])
    host[1] = host[0] + host[2]
    host[0, 1:] = host[2, 1:] + host[2, :-1]
    assert data.numpy().tolist() == host.tolist()


@pytest.mark.parametrize("steps_apart", [0, 1])
def test_views_that_overlap_see_each_others_writes(queue, program, steps_apart):
    apart = steps_apart * words_in_alignment(queue)
    data, host = counting(queue, apart + 8)
    program.through(queue, 1, data[3:], data[3 + apart :], apart)
    host[3 + apart : 5 + apart] = -1, -5
    assert data.numpy().tolist() == host.tolist()


def test_an_overlap_that_no_copy_can_keep_is_refused_before_anything_runs(queue, program):
    data, host = counting(queue, 8)
    for a, b in [(data[1:], data[2:]), (data, data[1:]), (data[1:], data.buffer)]:
        with pytest.raises(ValueError, match=r"kernel through: `global int\* .*overlap 4 bytes"):
            program.through(queue, 1, a, b, 0)
    assert data.numpy().tolist() == host.tolist()


def test_the_event_covers_the_copy_back_and_times_the_kernel(queue, program):
    timed, other = clobj.Queue(queue.context, profiling=True), clobj.Queue(queue.context)
    (data, _), gate = counting(timed, 4), clobj.UserEvent(queue.context)
    event, seen = program.twice(timed, 3, data[1:], wait_for=gate), np.zeros(4, "i4")
    read = other.read(data, seen, blocking=False, wait_for=event)
    gate.complete()
    read.wait(timeout=30)
    assert seen.tolist() == [0, 2, 4, 6]
    assert event.command_type == cl.CL_COMMAND_NDRANGE_KERNEL
    assert event.duration > 0


def test_out_of_order_a_copy_back_undoes_no_other_commands_writes(context, program):
    queue, gate = out_of_order_queue(context), clobj.UserEvent(context)
    data, _ = counting(queue, 2**20)
    program.twice(queue, 2, data[1:], wait_for=gate)
    program.twice(queue, 2, data[3:], wait_for=gate)
    queue.fill(data[5:6], -1, wait_for=gate)
    gate.complete()
    assert data[:7].numpy().tolist() == [0, 2, 4, 6, 8, -1, 6]


def test_sub_buffers_never_overlap_on_a_driver_that_would_crash(queue, program, monkeypatch):
    monkeypatch.setattr(unwrap(queue.context).quirks, "cuts_must_be_disjoint", True)
    step, chance, kept = words_in_alignment(queue), random.Random(0), []
    data, host = counting(queue, 200 * step)
    whole, alive, create, release = (
        data.buffer.handle,
        {},
        cl.clCreateSubBuffer,
        cl.clReleaseMemObject,
    )

    def creating(buffer, flags, kind, region, code):
        handle, own = create(buffer, flags, kind, region, code), (region.origin, region.size)
        if buffer == whole:
            assert all(sum(own) <= other[0] or sum(other) <= own[0] for other in alive.values())
            alive[handle] = own
        return handle

    monkeypatch.setattr(cl, "clCreateSubBuffer", creating)
    monkeypatch.setattr(cl, "clReleaseMemObject", lambda h: (alive.pop(h, 0), release(h))[1])
    for turn in range(400):
        start = chance.randrange(1, 198) * step
        index = slice(start, start + chance.choice([2, step, 2 * step + 1]))
        program.twice(queue, 1, view := data[index])
        host[start] *= 2
        kept = [*kept[-3:], view]
        if not turn % 5:
            queue.finish()
    assert data.numpy().tolist() == host.tolist()

    del kept, view
    gate = clobj.UserEvent(queue.context)
    with recording(queue.context, "clEnqueueCopyBuffer") as copies:
        for _ in range(3):  # a view that comes again needs no copy, even behind pending commands
            program.twice(queue, 1, data[step:], wait_for=gate)
    gate.complete()
    assert (copies, len(alive)) == ([], 1)


def test_a_graph_copies_at_each_replay(queue, program):
    (data, _), graph = counting(queue, 4), clobj.Graph(queue)
    program.twice(graph, 2, data[1:3])
    program.twice(graph, 2, data[2:])
    for _ in range(3):
        data[1] = 1
        graph.replay()
    assert data.numpy().tolist() == [0, 2, 2 * 4**3, 3 * 2**3]


def test_wrapped_host_memory_may_lie_anywhere(queue, program):
    step = words_in_alignment(queue)
    room = np.zeros(2 * step + 8, "i4")
    host = room[1 if room.ctypes.data % 16 != 12 else 2 :][: 2 * step]
    buffer = clobj.Buffer.wrap(queue.context, host)
    data = clobj.Array(queue, host.shape, "i4", buffer=buffer)
    program.fours(queue, 1, buffer)
    program.fours(queue, 1, data[step:])
    program.nothing(queue, 1, data[:0])
    assert data.numpy().reshape(2, step)[:, :4].tolist() == [[10, 20, 30, 40]] * 2


def test_the_advice_for_a_strided_view_loses_nothing(queue, program):
    data, _ = counting(queue, 2, 2)
    with pytest.raises(ValueError, match=r"Fortran order, so use its \.T"):
        program.twice(queue, 4, data.T)
    for view in (data[:, 0], data[0, :1].broadcast_to(2)):
        with pytest.raises(ValueError, match=r"contiguous.*`view\[...\] = c` afterwards"):
            program.twice(queue, 2, view)


@pytest.fixture(params=[False, True], ids=["coarse", "fine"])
def svm(request, queue):
    svm = where_supported(clobj.SVM, queue.context, (3, 6), "i4", fine_grained=request.param)
    queue.write(svm, np.arange(18, dtype="i4").reshape(3, 6))
    return svm


def read(queue, svm):
    queue.read(svm, host := np.zeros(svm.shape, svm.dtype))
    return host


def test_a_slice_of_svm_is_taken_by_kernels_and_queues(queue, program, svm):
    host = read(queue, svm)
    assert (svm[1].int_ptr - svm.int_ptr, svm[1:, None].shape) == (24, (2, 1, 6))
    program.twice(queue, 6, svm[1])
    program.fours(queue, 1, svm[0][1:5])
    queue.fill(svm[-1, -1], 7)
    queue.copy(svm[2, 1:5], svm[2, :4])
    queue.copy(svm[0, :1], clobj.array(queue, [9], "i4"))
    with queue.map(svm[2, :2]) as mapping:
        mapping.array[0] += 100
    host[1] *= 2
    host[0, :5] += (9, 10, 20, 30, 40)
    host[2] = 112, 12, 13, 14, 15, 7
    assert read(queue, svm).tolist() == host.tolist()


def test_a_slice_of_svm_outlives_the_whole(queue, svm):
    row = svm[2]
    svm.release()
    assert read(queue, row).tolist() == [12, 13, 14, 15, 16, 17]


def test_wrong_slices_of_svm(svm):
    with pytest.raises(ValueError, match="contiguous"):
        svm[:, 0]
    for index in (3, [0, 1], np.array([0]), True, "x", (0, 0, 0)):
        with pytest.raises(IndexError):
            svm[index]
