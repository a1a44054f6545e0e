"""A range that wraps, or lies outside its object, is refused. One that just fits is not."""

import pytest

import clraw as cl
from clobj._base.wrapper import unwrap
from clraw._runtime.c import ffi

from ..drivers import cannot_run
from .standin import assert_accepted, assert_refused

SIZE = 1024
FAR = [2**32, 2**63, 2**64 - 4, 2**64 - 1]
END = (0, None, None)
PIXEL = cl.cl_image_format(cl.CL_RGBA, cl.CL_UNSIGNED_INT8)
SHAPES = {
    cl.CL_MEM_OBJECT_IMAGE1D: (8, 1, 1),
    cl.CL_MEM_OBJECT_IMAGE1D_ARRAY: (8, 3, 1),
    cl.CL_MEM_OBJECT_IMAGE2D: (8, 4, 1),
    cl.CL_MEM_OBJECT_IMAGE2D_ARRAY: (8, 4, 3),
    cl.CL_MEM_OBJECT_IMAGE3D: (8, 4, 2),
}


def is_refused(code):
    """By clraw, since a driver may give this code too, or crash."""
    return code == cl.CL_INVALID_VALUE and "outside" in (cl.last_refusal() or "")


@pytest.fixture
def buffers(real):
    return [real.make(cl.clCreateBuffer, real.context, 0, SIZE, None) for _ in range(2)]


def mapping(queue, command, memory, *arguments):
    code = cl.Ref()
    if address := command(queue, memory, True, cl.CL_MAP_READ, *arguments, *END, code):
        assert cl.clEnqueueUnmapMemObject(queue, memory, address, *END) == cl.CL_SUCCESS
    return code.value


def test_ranges_of_buffers(real, buffers):
    queue, (a, b), host = real.queue, buffers, bytearray(2 * SIZE)
    for call in [
        lambda at, n: cl.clEnqueueReadBuffer(queue, a, True, at, n, host, *END),
        lambda at, n: cl.clEnqueueWriteBuffer(queue, a, True, at, n, host, *END),
        lambda at, n: cl.clEnqueueFillBuffer(queue, a, b"x", 1, at, n, *END),
        lambda at, n: cl.clEnqueueCopyBuffer(queue, a, b, at, 0, n, *END),
        lambda at, n: cl.clEnqueueCopyBuffer(queue, a, b, 0, at, n, *END),
        lambda at, n: mapping(queue, cl.clEnqueueMapBuffer, a, at, n),
    ]:
        assert call(256, SIZE - 256) == cl.CL_SUCCESS
        assert is_refused(call(256, SIZE - 255))
        for far in FAR:
            assert is_refused(call(far, 4))
            assert call(256, far) == cl.CL_INVALID_VALUE


def test_a_sub_buffer_lies_in_its_buffer_and_has_an_end_of_its_own(real, buffers):
    code, kind = cl.Ref(), cl.CL_BUFFER_CREATE_TYPE_REGION
    for region in [(0, SIZE + 1), (2**64 - 512, 1024), (512, 2**64 - 4)]:
        cl.clCreateSubBuffer(buffers[0], 0, kind, cl.cl_buffer_region(*region), code)
        assert is_refused(code.value)
    part = real.make(cl.clCreateSubBuffer, buffers[0], 0, kind, cl.cl_buffer_region(0, 64))
    assert is_refused(cl.clEnqueueFillBuffer(real.queue, part, b"x", 1, 0, 65, *END))


def test_rectangles(real, buffers):
    queue, (a, b), host, zero = real.queue, buffers, bytearray(SIZE), (0, 0, 0)
    region, read, write = (4, 2, 2), cl.clEnqueueReadBufferRect, cl.clEnqueueWriteBufferRect
    for call in [
        lambda at, *p: read(queue, a, True, at, zero, region, *p, 0, 0, host, *END),
        lambda at, *p: write(queue, a, True, at, zero, region, *p, 0, 0, host, *END),
        lambda at, *p: cl.clEnqueueCopyBufferRect(queue, a, b, at, zero, region, *p, 0, 0, *END),
        lambda at, *p: cl.clEnqueueCopyBufferRect(queue, a, b, zero, at, region, 0, 0, *p, *END),
    ]:
        assert call((12, 6, 6), 16, 128) == cl.CL_SUCCESS
        assert is_refused(call((13, 6, 6), 16, 128))
        for far in FAR:
            for origin in [(far, 0, 0), (0, far, 0), (0, 0, far)]:
                assert is_refused(call(origin, 16, 128))
            assert is_refused(call(zero, far, 0))


@pytest.mark.parametrize("kind", SHAPES)
def test_ranges_of_images(real, buffers, device, kind):
    if not device.image_support:
        cannot_run("the device has no images")
    queue, shape, host, zero, one = real.queue, SHAPES[kind], bytearray(4), (0, 0, 0), (1, 1, 1)
    layers = 3 if 3 in shape else 0
    desc = cl.cl_image_desc(kind, *shape, layers)
    a, b = (real.make(cl.clCreateImage, real.context, 0, PIXEL, desc, None) for _ in range(2))
    to_buffer, to_image = cl.clEnqueueCopyImageToBuffer, cl.clEnqueueCopyBufferToImage
    for call in [
        lambda at: cl.clEnqueueReadImage(queue, a, True, at, one, 0, 0, host, *END),
        lambda at: cl.clEnqueueWriteImage(queue, a, True, at, one, 0, 0, host, *END),
        lambda at: cl.clEnqueueFillImage(queue, a, bytes(16), at, one, *END),
        lambda at: cl.clEnqueueCopyImage(queue, a, b, at, zero, one, *END),
        lambda at: cl.clEnqueueCopyImage(queue, a, b, zero, at, one, *END),
        lambda at: to_buffer(queue, a, buffers[0], at, one, 0, *END),
        lambda at: to_image(queue, buffers[0], a, 0, at, one, *END),
        lambda at: mapping(queue, cl.clEnqueueMapImage, a, at, one, cl.Ref(), cl.Ref()),
    ]:
        call([extent - 1 for extent in shape])
        assert cl.last_refusal() is None
        for axis in range(3):
            for far in (shape[axis], *FAR):
                assert is_refused(call([far * (each == axis) for each in range(3)]))
    last = SIZE - 4 * shape[0] * shape[1] * shape[2]
    for call in [
        lambda at: to_buffer(queue, a, buffers[0], zero, shape, at, *END),
        lambda at: to_image(queue, buffers[0], a, at, zero, shape, *END),
    ]:
        call(last)
        assert cl.last_refusal() is None
        assert all(is_refused(call(far)) for far in (last + 1, *FAR))


def test_an_image_over_a_buffer_fits_in_it(real, buffers, device):
    if not device.image_support:
        cannot_run("the device has no images")
    desc = cl.cl_image_desc(cl.CL_MEM_OBJECT_IMAGE1D_BUFFER, SIZE // 4, buffer=buffers[0])
    real.make(cl.clCreateImage, real.context, 0, PIXEL, desc, None)
    desc.image_width += 1
    assert cl.clCreateImage(real.context, 0, PIXEL, desc, None, None) is None
    assert cl.last_refusal().endswith("(CL_INVALID_IMAGE_SIZE)")


def test_ranges_of_shared_memory(real, device):
    if unwrap(device).opencl_version < (2, 0) or not device.svm_capabilities:
        cannot_run("the device has no shared memory")
    queue = real.queue
    a, b = (cl.clSVMAlloc(real.context, cl.CL_MEM_READ_WRITE, SIZE, 0) for _ in range(2))
    for call in [
        lambda n: cl.clEnqueueSVMMemFill(queue, a + 256, b"x", 1, n, *END),
        lambda n: cl.clEnqueueSVMMemcpy(queue, True, a + 256, b, n, *END),
        lambda n: cl.clEnqueueSVMMemcpy(queue, True, b, a + 256, n, *END),
        lambda n: cl.clEnqueueSVMMap(queue, True, cl.CL_MAP_READ, a + 256, n, *END),
    ]:
        assert call(SIZE - 256) == cl.CL_SUCCESS
        assert all(is_refused(call(size)) for size in (SIZE - 255, *FAR))
    assert cl.clEnqueueSVMUnmap(queue, a + 256, *END) == cl.clFinish(queue) == cl.CL_SUCCESS
    for address in (a, b):
        cl.clSVMFree(real.context, address)


@pytest.mark.parametrize("free", ["clSVMFree", "clEnqueueSVMFree", "clMemFreeINTEL"])
def test_freed_memory_limits_nothing(driver, free):
    at = 0x7000_0000
    driver.behaviour["clSVMAlloc"] = lambda *_: ffi.cast("void*", at)
    assert_accepted(driver, "clSVMAlloc", size=32)
    assert_refused(driver, "clEnqueueSVMMap", cl.CL_INVALID_VALUE, svm_ptr=at)
    names = {"clSVMFree": {"svm_pointer": at}, "clMemFreeINTEL": {"ptr": at}}
    assert_accepted(driver, free, **names.get(free, {"svm_pointers": [None, at]}))
    assert_accepted(driver, "clEnqueueSVMMap", svm_ptr=at)


def test_a_size_is_asked_once_and_again_only_before_a_refusal(driver):
    buffer, size = cl.cl_mem(8), ("clGetMemObjectInfo", cl.CL_MEM_SIZE)
    driver.answers[size] = cl.size_t(64)
    for expected in (["clGetMemObjectInfo"], []):
        assert_accepted(driver, "clEnqueueFillBuffer", buffer=buffer)
        assert driver.called[:-1] == expected
    driver.answers[size] = cl.size_t(128)  # the address now belongs to another buffer
    assert_accepted(driver, "clEnqueueFillBuffer", buffer=buffer, offset=64)


def test_each_level_of_a_mipmapped_image_has_its_own_extents(driver):
    """No driver here has cl_khr_mipmap_image."""
    driver.answers |= {
        ("clGetMemObjectInfo", cl.CL_MEM_TYPE): cl.cl_uint(cl.CL_MEM_OBJECT_IMAGE1D_ARRAY),
        ("clGetImageInfo", cl.CL_IMAGE_WIDTH): cl.size_t(16),
        ("clGetImageInfo", cl.CL_IMAGE_ARRAY_SIZE): cl.size_t(6),
        ("clGetImageInfo", cl.CL_IMAGE_NUM_MIP_LEVELS): cl.cl_uint(3),
    }
    assert_accepted(driver, "clEnqueueFillImage", origin=[0, 0, 2], region=[4, 6, 1])
    assert_refused(
        driver, "clEnqueueFillImage", cl.CL_INVALID_VALUE, origin=[1, 0, 2], region=[4, 6, 1]
    )
