"""Images and samplers."""

import numpy as np
import pytest

import clobj
import clraw as cl

from ..support import build

# Each type's shape, what makes it that type, and the coordinates of its pixel (1, 2, 3)[-ndim:].
TYPES = {
    "image1d_t": ((5,), {}, "3"),
    "image1d_buffer_t": ((5,), {"buffer": True}, "3"),
    "image1d_array_t": ((4, 5), {"layered": True}, "(int2)(3, 2)"),
    "image2d_t": ((4, 5), {}, "(int2)(3, 2)"),
    "image2d_array_t": ((3, 4, 5), {"layered": True}, "(int4)(3, 2, 1, 0)"),
    "image3d_t": ((3, 4, 5), {}, "(int4)(3, 2, 1, 0)"),
}


def pixels_of(shape):
    return np.arange(np.prod(shape) * 4, dtype=np.float32).reshape(*shape, 4)


def image_of(queue, type_name):
    shape, options, _ = TYPES[type_name]
    if "buffer" in options:
        options = {"buffer": clobj.Buffer(queue.context, 80)}
    image = clobj.Image(queue.context, shape, np.float32, channels=4, **options)
    queue.write(image, pixels_of(shape))
    return image, pixels_of(shape)


every_type = pytest.mark.parametrize("type_name", TYPES)


@every_type
def test_a_kernel_sees_numpys_order(queue, type_name):
    (image, pixels), out = image_of(queue, type_name), clobj.zeros(queue, 4, np.float32)
    source = f"""kernel void k(read_only {type_name} image, global float4 *out) {{
        out[0] = read_imagef(image, {TYPES[type_name][2]});
    }}"""
    build(queue.context, source).k(queue, 1, image, out)
    assert (out.numpy() == pixels[(1, 2, 3)[-len(image.shape) :]]).all()
    twin = clobj.Memory.from_int_ptr(image.int_ptr)
    assert (twin.shape, twin.dtype, twin.channels, twin.width) == (image.shape, "f4", 4, 5)


@every_type
def test_parts_are_written_read_filled_and_mapped(queue, type_name):
    image, pixels = image_of(queue, type_name)
    ones, twos, inner = (
        (1,) * len(image.shape),
        (2,) * len(image.shape),
        (slice(1, 3),) * len(image.shape),
    )
    queue.write(image, -pixels_of(twos), origin=ones)
    pixels[inner] = -pixels_of(twos)
    queue.fill(image, (1, 2, 3, 4), origin=twos)
    pixels[(slice(2, None),) * len(twos)] = (1, 2, 3, 4)
    part = np.zeros((*twos, 4), np.float32, order="F")
    queue.read(image, part, origin=ones)
    assert (part == pixels[inner]).all()

    with queue.map(image, origin=ones, region=twos) as mapping:
        assert (mapping.array == pixels[inner]).all()
        mapping.array[...] += 100
    pixels[inner] += 100
    assert (image.numpy(queue) == pixels).all()


@every_type
def test_copies_between_images_and_buffers(queue, type_name):
    (image, pixels), (other, expected) = image_of(queue, type_name), image_of(queue, type_name)
    ndim = len(image.shape)
    ones, twos, low, high = (1,) * ndim, (2,) * ndim, (slice(2),) * ndim, (slice(1, 3),) * ndim
    queue.copy(other, image, src_origin=ones, region=twos)
    expected[low] = pixels[high]
    assert (other.numpy(queue) == expected).all()

    array = clobj.zeros(queue, (*twos, 4), np.float32)
    queue.copy(array, image, region=twos)
    assert (array.numpy() == pixels[low]).all()
    queue.copy(other, array.buffer, dst_origin=ones, region=twos)
    expected[high] = pixels[low]
    assert (other.numpy(queue) == expected).all()

    queue.copy(image, image, dst_origin=ones, region=twos)
    pixels[high] = pixels[low].copy()
    assert (image.numpy(queue) == pixels).all()


def test_a_plane_is_copied_into_a_volume(queue):
    (plane, pixels), (volume, expected) = image_of(queue, "image2d_t"), image_of(queue, "image3d_t")
    queue.copy(volume, plane, dst_origin=(2, 0, 0))
    expected[2] = pixels
    assert (volume.numpy(queue) == expected).all()


@pytest.mark.parametrize(
    ("shape", "channels", "image_shape"),
    [
        ((3, 5, 4), None, (3, 5)),
        ((3, 5, 1), None, (3, 5)),
        ((3, 5, 4), 1, (3, 5, 4)),
        ((3, 4), None, (3, 4)),
        ((3, 4), 4, (3,)),
        ((2, 3, 5, 4), None, (2, 3, 5)),
    ],
)
def test_from_array(queue, shape, channels, image_shape):
    host = np.arange(np.prod(shape), dtype=np.float32).reshape(shape)[::-1]
    image = clobj.Image.from_array(queue, host, channels=channels)
    assert image.shape == image_shape
    np.testing.assert_array_equal(image.numpy(queue), host, strict=True)


@pytest.mark.parametrize(
    ("dtype", "normalized"),
    [
        ("u1", True),
        ("u2", True),
        ("u1", False),
        ("i2", False),
        ("i4", None),
        ("u4", None),
        ("f2", None),
    ],
)
def test_a_fill_takes_the_values_that_the_host_sees(queue, dtype, normalized):
    image = clobj.Image(queue.context, (2, 2), dtype, channels=4, normalized=normalized)
    queue.fill(image, (0, 1, 77, 127))
    if image.dtype.kind != "f":
        with pytest.raises(OverflowError):
            queue.fill(image, (0, 1, 77, 2**32))
    assert (image.numpy(queue) == (0, 1, 77, 127)).all()


def test_a_host_array_that_does_not_match(queue):
    image, _ = image_of(queue, "image2d_t")
    for transfer in (queue.read, queue.write):
        with pytest.raises(ValueError, match=r"\(3, 5, 4\).*\(4, 5, 4\)"):
            transfer(image, np.zeros((3, 5, 4), np.float32))
        with pytest.raises(TypeError, match="uint8.*float32"):
            transfer(image, np.zeros((4, 5, 4), np.uint8))
        with pytest.raises(ValueError, match="does not fit"):
            transfer(image, np.zeros((4, 5, 4), np.float32), origin=(0, 1))
    with pytest.raises(ValueError, match="do not fit"):
        queue.copy(clobj.Buffer(queue.context, image.nbytes - 1), image)


def test_wrong_images_name_the_cure(queue):
    context = queue.context
    with pytest.raises(ValueError, match="nearest: dtype uint8, channels=4, normalized=True"):
        clobj.Image.from_array(queue, np.zeros((2, 2, 3), np.uint8), normalized=True)
    with pytest.raises(ValueError, match="nearest: dtype float32"):
        clobj.Image(context, (2, 2), np.float64)
    with pytest.raises(ValueError, match="needs normalized=True"):
        clobj.Image(context, (2, 2), np.uint8)
    with pytest.raises(ValueError, match="channels=1 for a volume"):
        clobj.Image.from_array(queue, np.zeros((2, 2, 9), np.float32))
    with pytest.raises(clobj.CLError, match="more than the device's limit"):
        clobj.Image(context, (2048,) * 3, np.float32, channels=4)
    for shape in ((0, 2), (2, 2**30), (1, 1, 1, 1)):
        with pytest.raises(ValueError, match="shape"):
            clobj.Image(context, shape, np.float32)


SAMPLE = """
kernel void sample(read_only image2d_t image, sampler_t sampler, float2 at,
                   write_only image2d_t out) {
    write_imagef(out, (int2)(0, 0), read_imagef(image, sampler, at));
}"""


@pytest.mark.parametrize(
    ("options", "x", "expected"),
    [
        ({}, 9, 4),
        ({"addressing": "clamp"}, 9, 0),
        ({"filter": "linear"}, 1, 2),
        ({"normalized_coords": True, "addressing": "repeat"}, 1.75, 4),
    ],
)
def test_samplers(queue, options, x, expected):
    image = clobj.Image.from_array(queue, pixels_of((1, 2)))
    out, sampler = (
        clobj.Image(queue.context, (1, 1), "f4", channels=4),
        clobj.Sampler(queue.context, **options),
    )
    build(queue.context, SAMPLE).sample(queue, 1, image, sampler, (x, 0.5), out)
    assert out.numpy(queue)[0, 0, 0] == expected


def test_image_arguments_are_checked(queue):
    context, kernel = queue.context, build(queue.context, SAMPLE).sample
    image, sampler = image_of(queue, "image2d_t")[0], clobj.Sampler(context)
    read_only = clobj.Image(context, (1, 1), "f4", channels=4, flags=cl.CL_MEM_READ_ONLY)
    for arguments, words in [
        ((image_of(queue, "image3d_t")[0], sampler, (0, 0), image), "not an image3d_t"),
        ((clobj.Buffer(context, 4), sampler, (0, 0), image), "takes an Image"),
        ((image, np.uint64(1), (0, 0), image), "takes a Sampler"),
        ((image, sampler, (0, 0), read_only), "`write_only image2d_t out` .* CL_MEM_READ_ONLY"),
    ]:
        with pytest.raises(TypeError, match=words):
            kernel(queue, 1, *arguments)
    with pytest.raises(ValueError, match="normalized_coords=True"):
        clobj.Sampler(context, addressing="repeat")
