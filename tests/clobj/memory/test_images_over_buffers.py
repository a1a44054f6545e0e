"""Images that use the memory of a Buffer or an Array."""

import gc

import numpy as np
import pytest

import clobj
import clraw as cl
from clobj._base.wrapper import unwrap

from ...drivers import cannot_run
from ..support import build, where_supported

DOUBLE = """
kernel void k(read_only image2d_t from, write_only image2d_t to) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(to, at, 2 * read_imagef(from, at));
}"""


@pytest.fixture
def pitch(device):
    """A length of row, in pixels, that also keeps every row's start aligned."""
    if not unwrap(device).offers(cl.CL_DEVICE_IMAGE_PITCH_ALIGNMENT):
        cannot_run("the device has no 2-D images over buffers")
    pixels = (device.image_pitch_alignment, device.image_base_address_alignment)
    return max(*pixels, device.mem_base_addr_align // 8)


def pixels_of(*shape):
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape)


def image_over(buffer, shape, **options):
    options = {"channels": 4, "buffer": buffer} | options
    return clobj.Image(buffer.context, shape, np.float32, **options)


def test_a_device_without_them_says_what_to_do(queue):
    if unwrap(queue.device).offers(cl.CL_DEVICE_IMAGE_PITCH_ALIGNMENT):
        cannot_run("the device has 2-D images over buffers")
    with pytest.raises(clobj.CLError, match="has no 2-D images over buffers .* queue.copy"):
        image_over(clobj.zeros(queue, (2, 64, 4), "f4"), (2, 64))


def test_a_1d_image_over_an_array(queue):
    data, start = clobj.zeros(queue, (1024, 4), "f4"), queue.device.mem_base_addr_align // 8
    queue.fill(image_over(data, 3), 7)
    assert np.flatnonzero(data.numpy()[:, 0]).tolist() == [0, 1, 2]
    queue.fill(where_supported(image_over, data[start:], 2), 7)
    assert np.flatnonzero(data.numpy()[:, 0]).tolist() == [0, 1, 2, start, start + 1]


@pytest.mark.parametrize("channels", [(), (4,)])
def test_kernels_read_and_write_the_arrays_memory(queue, pitch, channels):
    host = pixels_of(4, pitch, *channels)
    source, target = clobj.array(queue, host), clobj.zeros(queue, host.shape, "f4")
    options = {"channels": max((1, *channels))}
    images = [image_over(rows, (3, 5), **options) for rows in (source[1:], target[:3])]
    assert images[0].row_pitch == host.strides[0]
    source[1, 1] = host[1, 1] = -1
    build(queue.context, DOUBLE).k(queue, (5, 3), *images)
    expected = np.zeros_like(host)
    expected[:3, :5] = 2 * host[1:, :5]
    np.testing.assert_array_equal(target.numpy(), expected)


@pytest.mark.parametrize("first", [0, 1])
def test_commands_reach_only_the_images_part_of_each_row(queue, pitch, first):
    whole = pixels_of(4 + first, pitch, 4)
    data, host = clobj.array(queue, whole), whole[first:]
    part = data.buffer.sub_buffer(first * pitch * 16, host.nbytes) if first else data.buffer
    image = image_over(part, (4, 5), row_pitch=pitch * 16)
    queue.write(image, -pixels_of(2, 2, 4), origin=(1, 1))
    host[1:3, 1:3] = -pixels_of(2, 2, 4)
    queue.fill(image, (1, 2, 3, 4), origin=(2, 3))
    host[2:, 3:5] = (1, 2, 3, 4)
    with queue.map(image, origin=(1, 2), region=(3, 2)) as mapping:
        mapping.array[...] += 100
    host[1:, 2:4] += 100
    np.testing.assert_array_equal(data.numpy(), whole)
    plain = clobj.Image(queue.context, (4, 5), "f4", channels=4)
    queue.copy(plain, image)
    for each in (image, plain, clobj.Memory.from_int_ptr(image.int_ptr)):
        np.testing.assert_array_equal(each.numpy(queue), host[:, :5])


@pytest.mark.parametrize("adopt", [False, True])
def test_copies_within_the_same_memory_may_overlap(queue, pitch, adopt):
    host = pixels_of(5, pitch, 4)
    data = clobj.array(queue, host)
    upper, lower = image_over(data, (4, pitch)), image_over(data[1:], (4, pitch))
    if adopt:
        upper, lower = (clobj.Memory.from_int_ptr(each.int_ptr) for each in (upper, lower))
    for dst, src in ((lower, upper), (lower, data[:4]), (data[1:], upper)):
        data[...] = host
        queue.copy(dst, src)
        np.testing.assert_array_equal(data.numpy()[1:], host[:4])


def test_the_memory_lasts_as_long_as_the_image(queue, pitch):
    host = pixels_of(2, pitch, 4)
    data = clobj.array(queue, host)
    image = image_over(data, (2, pitch))
    handle = image.handle
    cl.clRetainMemObject(handle)  # as another library would
    data.release()
    del data, image
    gc.collect()
    queue.finish()
    clobj.zeros(queue, host.shape, "f4")  # which the pool would give the same memory
    image = clobj.Memory.from_int_ptr(int(handle))
    cl.clReleaseMemObject(handle)
    np.testing.assert_array_equal(image.numpy(queue), host)


def test_host_memory_must_be_aligned_and_may_be_read_only(queue, pitch):
    row = pitch * 16
    room = np.zeros(4 * row, np.uint8)
    aligned = room[-room.ctypes.data % row :][: 3 * row]
    aligned.view("f4")[:] = 5
    aligned.flags.writeable = False
    image = image_over(clobj.Buffer.wrap(queue.context, aligned), (2, pitch))
    assert (image.numpy(queue) == 5).all()
    with pytest.raises(ValueError, match="read-only"):
        queue.fill(image, 0)
    if queue.device.image_base_address_alignment > 1:
        with pytest.raises(ValueError, match="must start at a multiple of .* 16 bytes past"):
            image_over(clobj.Buffer.wrap(queue.context, aligned[16:]), (2, pitch))


def test_it_has_the_access_of_its_buffer(queue, pitch):
    buffer = clobj.Buffer(queue.context, pitch * 16, flags=cl.CL_MEM_READ_ONLY)
    image = image_over(buffer, (1, pitch))
    with pytest.raises(TypeError, match="CL_MEM_READ_ONLY"):
        build(queue.context, DOUBLE).k(queue, 1, image, image)


def test_what_cannot_hold_the_image_is_refused(queue, pitch):
    data = clobj.zeros(queue, (3, pitch, 4), "f4")
    for buffer, shape, options, words in [
        (data, (4, pitch), {}, "do not fit"),
        (data[:2], (3, 5), {}, "do not fit"),
        (data, (2, 5), {"row_pitch": 64}, "a row of pixels takes 80"),
        (data, (2, 5), {"row_pitch": 81}, "needs a multiple of .* pad each row to"),
        (data[:, :5], (3, 5), {}, "pass the whole rows"),
        (data.reshape(-1)[1:], (1, pitch), {}, "must start at a multiple"),
        (data, 5, {"row_pitch": 80}, "only for a 2-D image"),
        (data, (1, 1, 1), {}, "1 or 2 if it lies in a buffer"),
    ]:
        with pytest.raises(ValueError, match=words):
            image_over(buffer, shape, **options)
    with pytest.raises(TypeError, match=r"has int32.*\.view\(np.float32\)"):
        image_over(data.view("i4"), (3, 5))
    with pytest.raises(TypeError, match="a Buffer or an Array, not Image"):
        image_over(image_over(data.view("u1"), (3, 5)), (3, 5))
    with pytest.raises(ValueError, match="another context"):
        clobj.Image(clobj.Context(queue.device), (3, 5), "f4", channels=4, buffer=data)
