"""Unified shared memory, of each kind."""

import gc

import numpy as np
import pytest

import clobj
import clraw as cl

from ...drivers import cannot_run
from ..support import (
    build,
    contents,
    eventually,
    is_platform,
    opening_soon,
    out_of_order_queue,
    parts_of,
    recording,
    where_supported,
)

EXTENSION = "cl_intel_unified_shared_memory"
KINDS = ("device", "host", "shared")
SOURCE = """
    kernel void twice(global int *a) { a[get_global_id(0)] *= 2; }
    kernel void add(global int *a, global const int *b) {
        a[get_global_id(0)] += b[get_global_id(0)];
    }
    kernel void wide(global int4 *a) { a[0] = 1; }
"""
DATA = np.arange(12, dtype=np.int32).reshape(3, 4)


@pytest.fixture(scope="module")
def program(context):
    return build(context, SOURCE)


@pytest.fixture(params=KINDS)
def kind(request):
    return request.param


@pytest.fixture
def usm(queue, kind):
    return holding(queue, DATA, kind)


def holding(queue, host, kind):
    usm = where_supported(clobj.USM, queue.context, host.shape, host.dtype, kind)
    queue.write(usm, host)
    return usm


def read(queue, usm):
    host = np.zeros(usm.shape, usm.dtype)
    queue.read(usm, host)
    return host.tolist()


def test_a_device_without_it_names_the_extension(queue):
    if EXTENSION in queue.device.extensions:
        cannot_run("the device has USM")
    with pytest.raises(clobj.CLError, match=f"has no USM, which needs the extension {EXTENSION}"):
        clobj.USM(queue.context, 4, "i4")


def test_the_driver_allocates_the_kind_that_was_asked_for(queue, usm, kind):
    assert usm.info(cl.CL_MEM_ALLOC_TYPE_INTEL) == getattr(cl, f"CL_MEM_TYPE_{kind.upper()}_INTEL")
    assert usm[1].info(cl.CL_MEM_ALLOC_BASE_PTR_INTEL) == usm.int_ptr
    assert usm.info(cl.CL_MEM_ALLOC_SIZE_INTEL) == usm.nbytes == 48
    assert (usm[1].kind, usm[1].device) == (kind, None if kind == "host" else queue.device)
    assert repr(usm).startswith(f"<clobj.USM (3, 4) int32, {kind}, at 0x")


def test_kernels_take_it_and_its_slices(queue, usm, program):
    program.twice(queue, 12, usm)
    program.add(queue, 3, usm[0, 1:], usm[2, :3])
    assert read(queue, usm) == [[0, 18, 22, 26], [8, 10, 12, 14], [16, 18, 20, 22]]


def test_a_kernel_takes_it_beside_a_view_that_needs_a_copy(queue, usm, program):
    array = clobj.array(queue, np.ones(5, np.int32))
    program.add(queue, 4, array[1:], usm[1])
    program.twice(queue, 5, array)  # after USM in one place, a buffer
    program.twice(queue, 4, usm[0])
    program.twice(queue, 1, array)
    assert array.numpy().tolist() == [4, 10, 12, 14, 16]
    assert read(queue, usm[0]) == [0, 2, 4, 6]


def test_a_kernel_refuses_what_does_not_suit_its_parameter(queue, usm, kind, program):
    with pytest.raises(TypeError, match="int32, not of float32; allocate it with"):
        program.twice(queue, 1, clobj.USM(queue.context, 1, "f4", kind))
    with pytest.raises(ValueError, match="multiple of 16, but this slice of USM starts 4 bytes"):
        program.wide(queue, 1, clobj.USM(queue.context, 8, "i4", kind)[1:5])


@pytest.mark.parametrize("dtype", ["u1", "f8", "S3", "S64", "S128"])
def test_a_fill_keeps_to_its_slice(queue, kind, dtype):
    usm = holding(queue, np.zeros(5, dtype), kind)
    queue.fill(usm[1:4], 7)
    assert read(queue, usm) == [*np.zeros(1, dtype), *np.full(3, 7, dtype), *np.zeros(1, dtype)]


@pytest.mark.parametrize("other", KINDS)
def test_it_is_copied_between_kinds(queue, usm, other):
    copy = holding(queue, 0 * DATA, other)
    queue.copy(copy[:2], usm[1:])
    assert read(queue, copy) == [*DATA[1:].tolist(), [0] * 4]


def test_the_sides_of_a_copy_may_overlap(queue, usm):
    queue.copy(usm[1:], usm[:2])
    assert read(queue, usm) == DATA[[0, 0, 1]].tolist()


OTHERS = {
    "Array": lambda queue: clobj.zeros(queue, (4, 4), "i4")[1:],
    "Buffer": lambda queue: clobj.Buffer(queue.context, 48),
    "Image": lambda queue: clobj.Image(queue.context, (1, 3), "i4", channels=4),
    "SVM": lambda queue: clobj.SVM(queue.context, (3, 4), "i4"),
}


@pytest.mark.parametrize("other", OTHERS)
@pytest.mark.parametrize("in_order", [True, False], ids=["in order", "out of order"])
def test_it_is_copied_to_and_from_other_memory(queue, usm, kind, other, in_order):
    between, back = OTHERS[other](queue), holding(queue, 0 * DATA, kind)
    queue.finish()
    copier = queue if in_order else out_of_order_queue(queue.context)
    there = copier.copy(between, usm, wait_for=opening_soon(queue.context, 0.005))
    copier.copy(back, between, wait_for=there).wait()
    assert read(queue, back) == DATA.tolist()


def test_a_copy_takes_a_part_of_a_buffer_or_an_image(queue, usm):
    buffer, image = clobj.Buffer(queue.context, 32), OTHERS["Image"](queue)
    queue.fill(buffer, 0)
    queue.copy(buffer, usm[1], dst_offset=8)
    assert np.frombuffer(contents(queue, buffer), "i4").tolist() == [0, 0, 4, 5, 6, 7, 0, 0]
    queue.copy(usm[0], buffer, src_offset=4, nbytes=16)
    queue.copy(image, usm[2], dst_origin=(0, 1), region=(1, 1))
    queue.copy(usm[1], image, src_origin=(0, 1), region=(1, 1))
    assert read(queue, usm[:2]) == [[0, 4, 5, 6], [8, 9, 10, 11]]


def test_a_wrong_range_or_type_is_refused_and_changes_nothing(queue, usm):
    small, large = clobj.Buffer(queue.context, 47), clobj.Buffer(queue.context, 49)
    for error, text, command in [
        (ValueError, "shape", lambda: queue.write(usm, DATA[:2])),
        (ValueError, "shape", lambda: queue.read(usm[:2], DATA.copy())),
        (TypeError, "float32", lambda: queue.write(usm, DATA.astype("f4"))),
        (ValueError, "slice the USM", lambda: queue.fill(usm, 0, offset=4)),
        (ValueError, "slice the USM", lambda: queue.copy(large, usm, nbytes=4)),
        (ValueError, "slice the USM", lambda: queue.copy(usm, large, dst_offset=4)),
        (ValueError, "shape", lambda: queue.copy(usm[:1], usm[1:])),
        (ValueError, "do not fit", lambda: queue.copy(small, usm)),
        (ValueError, "49 bytes, but the destination 48", lambda: queue.copy(usm, large)),
        (ValueError, "16 bytes, but the dest", lambda: queue.copy(OTHERS["Image"](queue), usm[0])),
        (TypeError, "converts nothing", lambda: queue.copy(usm, clobj.zeros(queue, 12, "f4"))),
        (
            ValueError,
            "read-only",
            lambda: queue.copy(clobj.Buffer.wrap(usm.context, bytes(48)), usm),
        ),
        (OverflowError, "out of bounds|too large", lambda: queue.fill(usm, 2**40)),
        (IndexError, "out of bounds", lambda: usm[3]),
        (IndexError, "not by a list", lambda: usm[[0]]),
        (ValueError, "contiguous", lambda: usm[:, 0]),
        (TypeError, "not USM", lambda: clobj.Image(usm.context, 3, "i4", channels=4, buffer=usm)),
        (TypeError, "from an address", lambda: clobj.USM.from_int_ptr(usm.int_ptr)),
        (clobj.CLError, "limit", lambda: clobj.USM(usm.context, 2**60, "u1", usm.kind)),
        (ValueError, "kind must be one of", lambda: clobj.USM(usm.context, 1, "u1", "local")),
    ]:
        with pytest.raises(error, match=text):
            command()
    assert read(queue, usm) == DATA.tolist()


def test_empty_memory_takes_every_command(queue, kind):
    usm = holding(queue, DATA[:0], kind)
    queue.fill(usm, 1)
    queue.copy(usm, clobj.zeros(queue, (0, 4), "i4"))
    queue.migrate(usm, to_host=True)
    with queue.map(usm) as mapping:
        assert mapping.array.shape == (0, 4)
    assert read(queue, usm) == []


def test_a_mapping_comes_after_earlier_commands_and_before_later_ones(queue, usm, kind, program):
    program.twice(queue, 12, usm, wait_for=opening_soon(queue.context))
    with queue.map(usm[1:]) as mapping:
        assert (mapping.array.ctypes.data == usm[1:].int_ptr) == (kind != "device")
        mapping.array[...] += 1
    with queue.map(usm, "r") as mapping:
        assert mapping.array[:, 0].tolist() == [0, 9, 17]
        assert not mapping.array.flags.writeable


def test_only_what_the_host_can_reach_has_an_array_and_it_cannot_dangle(queue, usm, kind, program):
    if kind == "device":
        with pytest.raises(ValueError, match="queue.map"):
            usm.array  # noqa: B018
        return
    view = usm[1].array
    queue.write(usm[1:], usm.array[:2])  # from itself
    program.twice(queue, 12, usm).wait()
    with recording(queue.context, "clMemFreeINTEL") as calls:
        address = usm.int_ptr
        usm.release()
        gc.collect()
        assert view.tolist() == [0, 2, 4, 6]
        assert address not in [arguments[1] for _, arguments in calls]


@pytest.mark.parametrize("to_host", [False, True])
def test_it_is_migrated_alone_or_with_buffers(queue, usm, kind, to_host):
    with recording(queue.context, "clEnqueueMigrateMemINTEL") as calls:
        queue.migrate(usm[1], to_host=to_host)
        queue.migrate([usm, clobj.zeros(queue, 4, "i4")], to_host=to_host).wait()
    moves = kind == "shared" and not is_platform(queue.device, "Intel(R) OpenCL")
    moved = [(usm[1].int_ptr, 16, to_host), (usm.int_ptr, 48, to_host)] * moves
    assert [arguments[1:4] for _, arguments in calls] == moved
    assert read(queue, usm) == DATA.tolist()


USES = {
    "fill": lambda queue, usm, program, **more: queue.fill(usm, 1, **more),
    "launch": lambda queue, usm, program, **more: program.twice(queue, 4, usm, **more),
    "read": lambda queue, usm, program, **more: queue.read(
        usm, DATA.copy(), blocking=False, **more
    ),
    "copy": lambda queue, usm, program, **more: queue.copy(OTHERS["Buffer"](queue), usm, **more),
    "slice": lambda queue, usm, program, **more: queue.fill(usm[1], 1, **more),
}


@pytest.mark.parametrize("use", USES)
def test_it_is_freed_once_and_only_after_its_commands(queue, usm, program, use):
    address, gate = usm.int_ptr, clobj.UserEvent(queue.context)
    with recording(queue.context, "clMemFreeINTEL") as calls:

        def frees():
            return [arguments[1] for _, arguments in calls].count(address)

        USES[use](queue, usm, program, wait_for=gate)
        usm.release()
        early = frees()
        gate.complete()
        assert early == 0
        assert eventually(frees)
        assert frees() == 1


@pytest.mark.parametrize("use", USES)
def test_released_memory_and_that_of_another_context_are_refused(queue, program, use):
    foreign = holding(clobj.Queue(clobj.Context(queue.device)), DATA, "host")
    with pytest.raises(ValueError, match="another context"):
        USES[use](queue, foreign, program)
    foreign.release()
    with pytest.raises(clobj.ReleasedError, match="USM"):
        USES[use](queue, foreign, program)


def test_a_graph_replays_its_commands_and_keeps_it(queue, usm, program):
    out, graph = clobj.zeros(queue, 4, "i4"), clobj.Graph(queue)
    graph.fill(usm[0], 1)
    for _ in range(9):  # enough for a command buffer
        program.add(graph, 4, usm[1], usm[0])
    graph.copy(out, usm[1])
    usm.release()
    for _ in range(3):
        graph.replay()
    assert out.numpy().tolist() == [31, 32, 33, 34]


def test_device_memory_is_refused_on_another_device(device):
    first, second = parts_of(device)[:2]
    context = clobj.Context([first, second])
    own, other = clobj.Queue(context, second), clobj.Queue(context, first)
    usm = where_supported(clobj.USM, context, 4, "i4", device=second)
    program = build(context, SOURCE)
    for use in ("fill", "launch"):
        with pytest.raises(ValueError, match="device memory of another device"):
            USES[use](other, usm, program)
    host = clobj.USM(context, 4, "i4", "host")
    other.fill(host, 3).wait()
    own.copy(usm, host)
    program.twice(own, 4, usm)
    assert read(own, usm) == [6] * 4
    with pytest.raises(ValueError, match="not one of the devices"):
        clobj.USM(context, 4, "i4", device=device)
    with pytest.raises(ValueError, match="leave device out"):
        clobj.USM(context, 4, "i4", "host", device=first)
