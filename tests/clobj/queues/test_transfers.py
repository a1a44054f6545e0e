"""Moving data between the host and buffers."""

import sys
import types

import numpy as np
import pytest

import clobj
import clraw as cl
from clobj._base.wrapper import unwrap

from ..support import contents, eventually


def test_write_fill_and_read_at_offsets(queue):
    buffer = clobj.Buffer(queue.context, 12)
    queue.fill(buffer, b".")
    queue.write(buffer, b"abc", offset=1)
    queue.fill(buffer, b"xy", offset=5, nbytes=4)
    queue.fill(buffer, b"123", offset=9)
    assert contents(queue, buffer) == b".abc.xyxy123"
    part = bytearray(2)
    queue.read(buffer, part, offset=2, blocking=False).wait()
    assert part == b"bc"


def test_a_range_outside_the_buffer_names_the_sizes(queue):
    buffer = clobj.Buffer(queue.context, 8)
    for attempt in (queue.write, queue.read):
        with pytest.raises(ValueError, match="8 bytes at offset 1 do not fit in a buffer of 8"):
            attempt(buffer, bytearray(8), offset=1)
    with pytest.raises(ValueError, match="do not fit"):
        queue.fill(buffer, 0, offset=9)
    with pytest.raises(ValueError, match="negative"):
        queue.write(buffer, b"a", offset=-1)


def test_wrong_host_memory(queue):
    buffer = clobj.Buffer(queue.context, 8)
    with pytest.raises(ValueError, match="read-only"):
        queue.read(buffer, bytes(8))
    with pytest.raises(TypeError, match="not list"):
        queue.write(buffer, [1, 2])
    with pytest.raises(TypeError, match="device memory"):
        queue.write(np.zeros(8), buffer)
    with pytest.raises(TypeError, match="has no size"):
        queue.fill(buffer, 1)
    with pytest.raises(ValueError, match="contiguous"):
        queue.read(buffer, np.zeros(16, np.uint8)[::2], blocking=False)


def test_a_buffer_beyond_the_devices_limit_is_an_error_with_both_sizes(queue):
    with pytest.raises(clobj.CLError, match=f"{2**60} bytes is more than") as caught:
        clobj.Buffer(queue.context, 2**60)
    assert (caught.value.code, caught.value.command) == (
        cl.CL_INVALID_BUFFER_SIZE,
        "clCreateBuffer",
    )


BASE = np.arange(24, dtype=np.int32).reshape(2, 3, 4)


@pytest.mark.parametrize(
    "host",
    [
        BASE,
        BASE.T,
        BASE[:, ::-1, ::2],
        np.asfortranarray(BASE),
        BASE.astype(">f8"),
        np.broadcast_to(BASE[0, 0], (2, 4)),
        BASE.astype("M8[s]"),
        np.array([(1, 2.5)], [("a", ">i2"), ("b", "f4")]),
        np.float32(3),
        np.zeros((0, 3)),
        [[True], [False]],
    ],
    ids=lambda host: f"{np.asarray(host).dtype} {np.asarray(host).strides}",
)
def test_an_array_keeps_its_logical_order_and_values(queue, host):
    result = clobj.array(queue, host).numpy()
    assert result.shape == np.shape(host)
    assert result.dtype.isnative
    assert result.tolist() == np.asarray(host).tolist()


@pytest.mark.parametrize(
    "out",
    [
        np.zeros((2, 3, 4), np.int32, order="F"),
        np.zeros((2, 3, 8), np.int32)[..., ::2],
        np.zeros((2, 3, 4), ">i4"),
    ],
    ids=["Fortran", "strided", "big-endian"],
)
def test_reading_into_any_layout(queue, out):
    assert clobj.array(queue, BASE).numpy(out) is out
    assert (out == BASE).all()


def test_an_array_field_is_put_in_native_byte_order(queue):
    host = np.array([([1, 2],)], [("v", ">f4", 2)])
    assert clobj.array(queue, host).view("f4").numpy().tolist() == [1, 2]


def test_objects_and_masks_are_refused(queue):
    for host in (np.array([object()]), np.zeros(2, [("a", object)]), np.ma.array([1], mask=[1])):
        with pytest.raises(TypeError, match="objects|masks"):
            clobj.array(queue, host)


def test_a_transfer_works_while_another_thread_imports_masked_arrays(queue, monkeypatch):
    monkeypatch.setitem(sys.modules, "numpy.ma", types.ModuleType("numpy.ma"))  # still empty
    assert clobj.array(queue, np.arange(3)).numpy().tolist() == [0, 1, 2]


def test_out_must_match(queue):
    data = clobj.zeros(queue, (2, 3), np.float32)
    with pytest.raises(TypeError, match="int32.*float32"):
        data.numpy(np.zeros((2, 3), np.int32))
    with pytest.raises(ValueError, match=r"\(3, 2\).*\(2, 3\)"):
        data.numpy(np.zeros((3, 2), np.float32))


@pytest.mark.parametrize(("shape", "dtype"), [(5, "u1"), ((2, 3), "c16"), ((), "f4"), (0, "i8")])
def test_zeros(queue, shape, dtype):
    data, expected = clobj.zeros(queue, shape, dtype), np.zeros(shape, dtype)
    assert (data.shape, data.size, data.nbytes) == (expected.shape, expected.size, expected.nbytes)
    np.testing.assert_array_equal(data.numpy(), expected, strict=True)


@pytest.mark.parametrize("is_gated", [False, True])
def test_a_write_sends_what_an_earlier_read_brings(device, is_gated):
    queue = clobj.Queue(clobj.Context(device))
    unwrap(queue).context.pending_reads = []  # as on NVIDIA's driver, which needs the help
    source, target = clobj.array(queue, np.arange(64)), clobj.zeros(queue, 32, int)
    for _ in range(50):
        host, gate = np.zeros(64, int), clobj.UserEvent(queue.context)
        read = queue.read(source, host, blocking=False, wait_for=[gate] * is_gated)
        queue.write(target, host[32:], blocking=False)
        assert is_gated or read.status == 0
        gate.complete()
        assert target.numpy()[0] == 32
    resizable = bytearray(8)
    queue.read(source.buffer, resizable, blocking=False).wait()
    resizable.clear()
    assert eventually(lambda: unwrap(queue).context.pending_reads == [])
