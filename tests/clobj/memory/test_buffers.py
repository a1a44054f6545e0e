"""Sub-buffers, wraps, copies, rectangles and maps."""

import gc

import numpy as np
import pytest

import clobj
import clraw as cl
from clobj._base.wrapper import unwrap

from ..support import buffer_of, build, contents, recording

INCREMENT = "kernel void k(global uchar *a) { a[get_global_id(0)]++; }"


def test_sub_buffers_nest_and_name_their_alignment(queue):
    step = queue.device.mem_base_addr_align // 8
    whole = buffer_of(queue, bytes(4 * step))
    inner = whole.sub_buffer(step, 3 * step).sub_buffer(step, 2)
    queue.fill(inner, b"xy")
    assert contents(queue, whole) == bytes(2 * step) + b"xy" + bytes(2 * step - 2)
    assert whole.sub_buffer(4 * step, 0).nbytes == 0
    with pytest.raises(ValueError, match=f"multiple of {step} bytes"):
        whole.sub_buffer(1, 1)
    with pytest.raises(ValueError, match="do not fit"):
        inner.sub_buffer(0, 3)


def test_an_empty_buffer_works_and_does_nothing(queue):
    for empty in (clobj.Buffer(queue.context, 0), clobj.Buffer.wrap(queue.context, bytearray())):
        queue.fill(empty, np.float32(1))
        queue.copy(empty, empty)
        with queue.map(empty) as mapping:
            assert mapping.array.shape == (0,)
        assert contents(queue, empty) == b""


def test_a_wrap_is_the_hosts_own_memory(queue):
    host = np.arange(4, dtype=np.uint8)
    buffer = clobj.Buffer.wrap(queue.context, host)
    build(queue.context, INCREMENT).k(queue, 4, buffer)
    with queue.map(buffer, "r") as mapping:
        assert np.shares_memory(mapping.array, host)
        assert host.tolist() == [1, 2, 3, 4]
    with pytest.raises(ValueError, match="contiguous"):
        clobj.Buffer.wrap(queue.context, host[::2])


def test_read_only_memory_is_never_written(queue):
    data, other = bytes(range(4)), clobj.Buffer(queue.context, 4)
    buffer, kernel = clobj.Buffer.wrap(queue.context, data), build(queue.context, INCREMENT).k
    for target in (buffer, buffer.sub_buffer(0, 4), clobj.Buffer.from_int_ptr(buffer.int_ptr)):
        for write, arguments in [
            (queue.write, (target, b"a")),
            (queue.fill, (target, 0)),
            (queue.copy, (target, other)),
            (queue.map, (target,)),
            (kernel, (queue, 4, target)),
        ]:
            with pytest.raises((ValueError, TypeError), match="read-only"):
                write(*arguments)
    queue.copy(other, buffer)
    assert contents(queue, other) == data == bytes(range(4))


def test_copies_with_offsets_and_overlap(queue):
    a, b = buffer_of(queue, b"abcdefgh"), buffer_of(queue, b"........")
    queue.copy(b, a, dst_offset=1, src_offset=5)
    queue.copy(b, a, dst_offset=6, nbytes=2)
    assert contents(queue, b) == b".fgh..ab"
    queue.copy(a, a.sub_buffer(0, 6), dst_offset=2)
    assert contents(queue, a) == b"ababcdef"
    with pytest.raises(ValueError, match="do not fit"):
        queue.copy(b, a, dst_offset=1)


def test_migration_keeps_the_contents(queue):
    buffer, array = buffer_of(queue, b"abcd"), clobj.array(queue, [1, 2])
    queue.migrate([buffer, array[::-1]], to_host=True)
    queue.migrate(buffer).wait()
    assert (contents(queue, buffer), array.numpy().tolist()) == (b"abcd", [1, 2])


def test_rectangles(queue):
    grid = np.arange(3 * 4 * 5, dtype=np.uint8).reshape(3, 4, 5)
    buffer, expected = buffer_of(queue, bytes(60)), np.zeros_like(grid)
    inner = {"region": (3, 2, 2), "buffer_origin": (1, 2, 0), "buffer_pitches": (5, 20)}
    queue.write_rect(buffer, grid, **inner, host_origin=(2, 0, 1), host_pitches=(5, 20))
    expected[:2, 2:, 1:4] = grid[1:, :2, 2:]
    assert contents(queue, buffer) == expected.tobytes()

    for host in (np.zeros((2, 2, 3), np.uint8), np.zeros((2, 2, 3), np.uint8, order="F")):
        queue.read_rect(buffer, host, **inner)
        assert (host == grid[1:, :2, 2:]).all()

    pitches = {"dst_pitches": (5, 20), "src_pitches": (5, 20)}
    queue.copy_rect(buffer, buffer, region=(4, 2), dst_origin=(1, 1), src_origin=(0, 2), **pitches)
    expected[0, 1:3, 1:] = expected[0, 2:, :4].copy()
    queue.fill_rect(buffer, b"xy", region=(2, 3), buffer_origin=(3, 9), buffer_pitches=5)
    expected[2, 1:, 3:] = list(b"xy")
    assert contents(queue, buffer) == expected.tobytes()


def test_a_rectangle_that_does_not_fit(queue):
    buffer = clobj.Buffer(queue.context, 64)
    for transfer in (queue.read_rect, queue.write_rect):
        with pytest.raises(ValueError, match="host rectangle ends at byte 16, but it has 15"):
            transfer(buffer, bytearray(15), region=(4, 4))
        with pytest.raises(ValueError, match="buffer rectangle ends at byte 65"):
            transfer(buffer, bytearray(16), region=(4, 4), buffer_origin=49)
        with pytest.raises(ValueError, match="do not suit"):
            transfer(buffer, bytearray(16), region=(4, 4), buffer_pitches=3)


def test_mapping_reads_and_writes(queue):
    buffer = buffer_of(queue, b"abcd")
    with queue.map(buffer, offset=1, nbytes=2) as mapping:
        assert mapping.array.tobytes() == b"bc"
        mapping.array[:] = list(b"XY")
    with pytest.raises(clobj.ReleasedError):
        mapping.array  # noqa: B018
    assert contents(queue, buffer) == b"aXYd"
    with queue.map(buffer, "r") as mapping:
        assert not mapping.array.flags.writeable
    with pytest.raises(ValueError, match="mode must be one of"):
        queue.map(buffer, "x")


@pytest.mark.parametrize("keep", [lambda a: a, lambda a: a[1:].view("i1")[::1], memoryview])
def test_a_view_that_outlives_its_mapping_cannot_dangle(queue, keep):
    buffer = buffer_of(queue, bytes(2**20))
    twin = clobj.Buffer.from_int_ptr(buffer.int_ptr)
    own = clobj.Queue(queue.context)
    with pytest.raises(BufferError, match="still alive"), own.map(buffer) as mapping:
        view = keep(mapping.array)
    buffer.release()
    del mapping
    gc.collect()
    view[-1] = 9
    del view
    own.finish()
    assert contents(queue, twin)[-1] == 9


def test_an_exception_inside_a_mapping_is_not_masked(queue):
    def fail(view):
        raise KeyError

    with pytest.raises(KeyError), queue.map(clobj.Buffer(queue.context, 4)) as mapping:
        fail(mapping.array)


def test_sub_buffers_in_rectangles_and_image_copies(queue):
    step = queue.device.mem_base_addr_align // 8
    whole, other = buffer_of(queue, b"." * (step + 32)), clobj.Buffer(queue.context, 4)
    part, host = whole.sub_buffer(step, 32), bytearray(4)
    image = clobj.Image(queue.context, (1, 2), np.uint8, channels=4, normalized=False)
    queue.fill_rect(part, b"ab", region=(2, 2), buffer_pitches=4)
    queue.write_rect(part, b"cd", region=(1, 2), buffer_origin=2, buffer_pitches=4)
    queue.copy_rect(other, part, region=(2, 2), src_origin=1, src_pitches=4)
    queue.read_rect(part, host, region=(2, 2), buffer_origin=1, buffer_pitches=4)
    assert contents(queue, other) == host == b"bcbd"
    queue.copy(image, part)
    queue.copy(part, image, dst_offset=8)
    assert contents(queue, whole)[step - 1 : step + 17] == b".abc.abd.abc.abd.."


def test_two_wraps_of_one_array_may_overlap_in_a_copy_but_not_in_a_write(queue):
    host = np.arange(2**16, dtype=np.int32)
    later, earlier = (clobj.Buffer.wrap(queue.context, view) for view in (host[32:], host[:-32]))
    with pytest.raises(ValueError, match="overlaps"):
        queue.write(later, host[:-32])
    queue.copy(later, earlier)
    assert contents(queue, later) == np.arange(2**16 - 32, dtype=np.int32).tobytes()


def test_an_odd_pattern_fills_a_buffer_that_the_host_may_not_write(queue):
    buffer = clobj.Buffer(queue.context, 6, cl.CL_MEM_HOST_READ_ONLY)
    queue.fill(buffer, b"abc")
    assert contents(queue, buffer) == b"abcabc"


def test_a_fill_that_is_too_large_for_the_driver_goes_in_pieces(queue, monkeypatch):
    monkeypatch.setattr(unwrap(queue.context).quirks, "furthest_fill", 4096)
    data = clobj.array(queue, np.zeros(1300, "i4"))
    with recording(queue.context, "clEnqueueFillBuffer") as calls:
        queue.fill(data[1:-1], 0x01020304)
    assert [arguments[4:6] for _, arguments in calls] == [(0, 256)]
    assert data.numpy().tolist() == [0, *[0x01020304] * 1298, 0]


def test_a_large_fill_is_right_on_a_driver_that_fills_slowly(queue, monkeypatch):
    monkeypatch.setattr(unwrap(queue.context).quirks, "fills_slowly", True)
    monkeypatch.setattr("clobj._memory.buffer_ref.SLOW_FILL", 4096)
    array = clobj.zeros(queue, 5003, "c16")
    queue.fill(array[1:-1], 1 - 2j)
    assert array.numpy().tolist() == [0, *[1 - 2j] * 5001, 0]
