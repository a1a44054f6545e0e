"""The copying path, on real OpenGL. tests/fake/test_gl_sharing.py has the sharing one."""

import ctypes
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import clobj
import clobj.numpy as xp
from clobj.interop import gl
from clobj.interop.gl import _formats

from ...drivers import cannot_run, output_of
from ..support import build, opening_soon, out_of_order_queue
from .gl_support import generated, headless, integer, raw

TEXTURE_2D, RGBA8, RGBA, UNSIGNED_BYTE = 0x0DE1, 0x8058, 0x1908, 0x1401
SOURCE = """
kernel void twice(global int *a) { a[get_global_id(0)] *= 2; }
kernel void invert(read_only image2d_t from, write_only image2d_t to) {
    int2 at = (int2)(get_global_id(1), get_global_id(0));
    write_imagef(to, at, 1 - read_imagef(from, at));
}
"""


@pytest.fixture(scope="module")
def opengl(device):
    """After the device, or Oclgrind crashes on the LLVM that Mesa loads."""
    yield (made := headless())
    made.release()


@pytest.fixture(autouse=True)
def leaves_no_error(opengl):
    yield
    assert opengl.error == "GL_NO_ERROR"


@pytest.fixture(scope="module")
def queue(opengl, device):
    return clobj.Queue(gl.context(device))


@pytest.fixture(scope="module")
def program(queue):
    return build(queue.context, SOURCE)


def numbers(shape, dtype):
    return (np.arange(np.prod(shape)) % 100).reshape(shape).astype(dtype)


def wrapped(kind, *arguments, **options):
    try:
        return kind(*arguments, **options)
    except ValueError as error:
        if "the device has no such image" not in str(error):
            raise
        return cannot_run(str(error))


def exchange(queue, image, new):
    """Write new pixels, and return the old ones."""
    with gl.acquired(queue, image):
        old = image.numpy(queue)
        queue.write(image, new, blocking=False)
    return old


@pytest.mark.parametrize("make_queue", [clobj.Queue, out_of_order_queue])
def test_a_buffer_goes_both_ways_each_time(opengl, queue, program, make_queue):
    queue, theirs = make_queue(queue.context), opengl.buffer(np.int32([1, 2, 3]))
    ours = gl.Buffer(queue.context, theirs.glo)
    assert (ours.nbytes, ours.size, ours.context) == (12, 12, queue.context)
    with gl.acquired(queue, ours):
        program.twice(queue, 3, ours, wait_for=opening_soon(queue.context))
    theirs.write(np.int32([7]))
    with gl.acquired(queue, ours):
        view = xp.ndarray(queue, 3, "i4", buffer=ours)
        view[1:] += view[0]
    assert np.frombuffer(theirs.read(), "i4").tolist() == [7, 11, 13]


def test_a_device_that_cannot_share_copies_in_its_usual_context(opengl, queue, context):
    if "cl_khr_gl_sharing" in queue.device.extensions:
        cannot_run("the device may share")
    assert queue.context is context
    assert not gl.Buffer(context, opengl.buffer(reserve=4).glo).shared


def test_a_buffer_with_immutable_storage_is_written(queue):
    name, target, host = generated("Buffers"), 0x8892, ctypes.create_string_buffer(4)
    raw("glBindBuffer", target, name)
    raw("glBufferStorage", target, ctypes.c_ssize_t(4), b"abcd", 0)
    with gl.Buffer(queue.context, name) as ours, gl.acquired(queue, ours):
        queue.write(ours, b"XY", offset=1)
    raw("glGetBufferSubData", target, ctypes.c_ssize_t(0), ctypes.c_ssize_t(4), host)
    assert host.raw == b"aXYd"


def test_a_kernel_reads_what_was_drawn_and_writes_a_texture(opengl, queue, program):
    drawn, texture = opengl.renderbuffer((5, 3)), opengl.texture((5, 3), 4)
    opengl.framebuffer(drawn).clear(1, 0, 0.2, 1, viewport=(0, 0, 5, 3))
    images = gl.Renderbuffer(queue.context, drawn.glo), gl.Texture(queue.context, texture.glo)
    with gl.acquired(queue, *images):
        program.invert(queue, (3, 5), *images)
    assert texture.read() == bytes([0, 255, 204, 0]) * 15


DTYPES = {"f1": "u1", "f2": "f2", "f4": "f4", "u1": "u1", "i2": "i2", "u4": "u4", "nu2": "u2"}


@pytest.mark.parametrize("channels", [1, 4])
@pytest.mark.parametrize("code", DTYPES)
def test_each_format_goes_both_ways(opengl, queue, code, channels):
    host = numbers((3, 5, channels), DTYPES[code]).squeeze()
    texture = opengl.texture((5, 3), channels, host, dtype=code)
    ours = wrapped(gl.Texture, queue.context, texture.glo)
    assert ours.normalized == (code in ("f1", "nu2"))
    np.testing.assert_array_equal(exchange(queue, ours, host + 1), host, strict=True)
    assert texture.read() == (host + 1).tobytes()
    drawn = opengl.renderbuffer((5, 3), channels, dtype=code)
    ours = gl.Renderbuffer(queue.context, drawn.glo)
    exchange(queue, ours, host)
    assert opengl.framebuffer(drawn).read(components=channels, dtype=code) == host.tobytes()
    np.testing.assert_array_equal(exchange(queue, ours, host), host, strict=True)


def test_opengl_agrees_with_the_table_of_formats(opengl):
    def ask(query):
        value = ctypes.c_int()
        raw("glGetTexLevelParameteriv", TEXTURE_2D, 0, query, ctypes.byref(value))
        return value.value

    kinds = {0x8C17: ("u", True), 0x8F9C: ("i", True), 0x1406: ("f", False)}
    kinds |= {0x1404: ("i", False), 0x1405: ("u", False)}
    raw("glBindTexture", TEXTURE_2D, generated("Textures"))
    for internal, form in _formats.FORMATS.items():
        raw("glTexImage2D", TEXTURE_2D, 0, internal, 1, 1, 0, *_formats.transfer_codes(form), None)
        bits = [size for size in map(ask, range(0x805C, 0x8060)) if size]
        assert (bits[0], len(bits) + (len(bits) == 3)) == (8 * form.dtype.itemsize, form.channels)
        assert kinds[ask(0x8C10)] == (form.dtype.kind, form.normalized)


def test_three_channels_become_four(opengl, queue):
    host = numbers((3, 5, 3), "u1")
    texture = opengl.texture((5, 3), 3, host)
    old = exchange(queue, gl.Texture(queue.context, texture.glo), numbers((3, 5, 4), "u1"))
    np.testing.assert_array_equal(old, np.dstack([host, np.full((3, 5), 255)]))
    assert texture.read() == numbers((3, 5, 4), "u1")[..., :3].tobytes()


@pytest.mark.parametrize(
    ("target", "shape", "kind"),
    [
        (0x0DE0, (5,), "image1d_t"),
        (0x8C18, (3, 5), "image1d_array_t"),
        (0x84F5, (3, 5), "image2d_t"),
        (0x8C1A, (2, 3, 5), "image2d_array_t"),
        (0x806F, (2, 3, 5), "image3d_t"),
    ],
)
def test_each_kind_of_texture_goes_both_ways(queue, target, shape, kind):
    name, host = generated("Textures"), numbers((*shape, 4), "u1")
    raw("glBindTexture", target, name)
    sizes, pixels = shape[::-1], (RGBA, UNSIGNED_BYTE, ctypes.c_void_p(host.ctypes.data))
    raw(f"glTexImage{len(shape)}D", target, 0, RGBA8, *sizes, 0, *pixels)
    ours, new = gl.Texture(queue.context, name), host + 1
    np.testing.assert_array_equal(exchange(queue, ours, new), host)
    raw("glGetTexImage", target, 0, *pixels)
    np.testing.assert_array_equal(host, new)
    with gl.acquired(queue, ours):
        assert kind in repr(ours)


def test_a_level_or_a_face_is_written_alone(opengl, queue):
    texture, cube = opengl.texture((4, 4), 4, bytes(64)), opengl.texture_cube((2, 2), 4, bytes(96))
    texture.build_mipmaps()
    level = gl.Texture(queue.context, texture.glo, level=1)
    faces = [gl.Texture(queue.context, cube.glo, face=face) for face in (1, 4)]
    with gl.acquired(queue, level, *faces):
        for value, image in enumerate([level, *faces], 1):
            queue.fill(image, value)
    assert (texture.read(), texture.read(level=1)) == (bytes(64), b"\1" * 16)
    assert [set(cube.read(face)) for face in range(6)] == [{0}, {2}, {0}, {0}, {3}, {0}]


def test_opengls_state_neither_changes_nor_matters(opengl, queue):
    host = numbers((3, 5, 4), "u1")
    texture, drawn = opengl.texture((5, 3), 4, host), opengl.renderbuffer((5, 3))
    buffer, other = opengl.buffer(reserve=4), opengl.buffer(reserve=4096)
    opengl.framebuffer(opengl.renderbuffer((1, 1))).use()
    opengl.texture((1, 1), 4).use()
    settings = {0xD02: 100, 0xD03: 2, 0xD05: 8, 0xCF2: 100, 0xCF4: 3, 0xCF5: 8}
    bindings, features = (0x88EB, 0x88EC, 0x8F36, 0x8F37), (0x0C11, 0x8C89)
    queries = [*settings, *features, 0x88ED, 0x88EF, 0x8F36, 0x8F37, 0x8069, 0x8CA6, 0x8CAA, 0x8CA7]

    def set_state(is_odd):
        for setting, value in settings.items():
            raw("glPixelStorei", setting, value if is_odd else int(value == 8))
        for target in bindings:
            raw("glBindBuffer", target, other.glo * is_odd)
        for feature in features:
            raw("glEnable" if is_odd else "glDisable", feature)

    set_state(is_odd=True)
    try:
        before = [*map(integer, queries)]
        raw("glEnable", 0)  # an error of the program's own
        images = gl.Texture(queue.context, texture.glo), gl.Renderbuffer(queue.context, drawn.glo)
        with gl.acquired(queue, gl.Buffer(queue.context, buffer.glo), *images):
            queue.copy(images[1], images[0])
        assert [*map(integer, queries)] == before
    finally:
        set_state(is_odd=False)
    assert opengl.framebuffer(drawn).read(components=4) == texture.read() == host.tobytes()


def test_nothing_reaches_an_object_that_is_not_acquired(opengl, queue, program):
    step = queue.device.mem_base_addr_align // 32
    buffer = gl.Buffer(queue.context, opengl.buffer(reserve=8 * step).glo)
    image = gl.Texture(queue.context, opengl.texture((2, 2), 4).glo)
    plain, host = clobj.Image(queue.context, (2, 2), "f4", channels=4), np.zeros(2 * step, "i4")
    with gl.acquired(queue, buffer, image):
        whole = xp.ndarray(queue, 2 * step, "i4", buffer=buffer)
        part, sub_buffer = whole[step:], buffer.sub_buffer(0, 4)
        over = clobj.Image(queue.context, 4, "i4", buffer=buffer)
        launches, fills = clobj.Graph(queue), clobj.Graph(queue)
        program.twice(launches, 1, part)
        fills.fill(image, 0)
        uses = [
            launches.replay,
            fills.replay,
            lambda: queue.fill(over, 0),
            lambda: queue.read(sub_buffer, host[:1]),
            lambda: queue.map(image).release(),
            lambda: queue.copy(over, buffer),
            lambda: queue.migrate(buffer),
            lambda: program.twice(queue, 1, buffer),
            lambda: program.twice(queue, 1, whole),
            lambda: program.twice(queue, 1, part),
            lambda: program.invert(queue, (1, 1), image, plain),
            lambda: queue.write(buffer, host),
            lambda: queue.write(whole, host),
            lambda: queue.read(whole, host),
            lambda: queue.read(part, host[:step]),
            lambda: queue.fill(image, 0),
            lambda: image.numpy(queue),
            lambda: whole + whole,
            lambda: whole.sum(),
            lambda: whole.map().release(),
        ]
        for use in uses * 2:  # so that each has learnt its fast path
            use()
    with pytest.raises(ValueError, match=r"acquired by `with gl.acquired"), queue.acquired(over):
        pass
    for use in uses:
        with pytest.raises(ValueError, match=r"only inside `with gl.acquired"):
            use()


def test_opengl_gets_the_work_of_other_queues_and_of_a_block_that_raises(opengl, queue):
    theirs, other = opengl.buffer(bytes(2**22)), clobj.Queue(queue.context)
    ours = gl.Buffer(queue.context, theirs.glo)

    def work():
        with gl.acquired(queue, ours):
            for value in range(1, 8):
                other.fill(ours, np.uint8(value))
            raise KeyError

    with pytest.raises(KeyError):
        work()
    assert theirs.read() == b"\7" * 2**22
    with gl.acquired(queue, ours):
        pass


def test_either_side_may_go_first(opengl, queue):
    theirs = opengl.buffer(b"abcd")
    ours = gl.Buffer(queue.context, theirs.glo)
    with gl.acquired(queue, ours):
        queue.write(ours, b"AB")
        ours.release()
    assert theirs.read() == b"ABcd"
    with pytest.raises(clobj.ReleasedError), gl.acquired(queue, ours):
        pass
    ours = gl.Buffer(queue.context, theirs.glo)
    theirs.release()
    with pytest.raises(ValueError, match="has been deleted"), gl.acquired(queue, ours):
        pass


def test_an_object_that_changes_is_refused_and_the_others_keep_their_results(opengl, queue):
    theirs = [opengl.buffer(b"abcd") for _ in range(3)]
    ours = [gl.Buffer(queue.context, each.glo) for each in theirs]

    def work():
        with gl.acquired(queue, *ours):
            for each in ours:
                queue.write(each, b"AB")
            theirs[1].orphan(4096)

    for _ in ("at the end", "at the start"):
        with pytest.raises(ValueError, match="new size or format"):
            work()
    assert theirs[0].read() == theirs[2].read() == b"ABcd"


def test_a_mapping_may_not_outlast_the_block(opengl, queue):
    ours = gl.Buffer(queue.context, opengl.buffer(reserve=4).glo)
    with pytest.raises(ValueError, match="still mapped"), gl.acquired(queue, ours):
        mapping = queue.map(ours)
    mapping.release()


def test_what_cannot_be_wrapped_is_refused(opengl, queue):
    flat, cube = opengl.texture((2, 2), 4), opengl.texture_cube((2, 2), 4)
    for kind, name, options, words in [
        (gl.Buffer, 9999, {}, "does not exist"),
        (gl.Texture, 0, {}, "does not exist"),
        (gl.Renderbuffer, 9999, {}, "does not exist"),
        (gl.Buffer, 2**32 + 1, {}, "32 bits"),
        (gl.Texture, flat.glo, {"level": 1}, "no level 1"),
        (gl.Texture, flat.glo, {"level": 999}, "no level 999"),
        (gl.Texture, flat.glo, {"face": 0}, "face"),
        (gl.Texture, cube.glo, {}, "face"),
        (gl.Texture, cube.glo, {"face": 6}, "from 0 to 5"),
        (gl.Texture, opengl.texture((2, 2), 4, samples=4).glo, {}, "multisampled"),
        (gl.Renderbuffer, opengl.renderbuffer((2, 2), samples=4).glo, {}, "multisampled"),
        (gl.Texture, opengl.depth_texture((2, 2)).glo, {}, "colour format"),
        (gl.Renderbuffer, opengl.depth_renderbuffer((2, 2)).glo, {}, "colour format"),
    ]:
        with pytest.raises(ValueError, match=words):
            kind(queue.context, name, **options)
    with pytest.raises(TypeError, match=r"\.glo"):
        gl.Texture(queue.context, flat)
    with pytest.raises(TypeError, match="must be a Context"):
        gl.Texture(queue, flat.glo)


def test_what_cannot_be_acquired_is_refused(opengl, queue):
    theirs = opengl.buffer(reserve=4)
    ours, twin = (gl.Buffer(queue.context, theirs.glo) for _ in range(2))

    def acquire(queue, *objects):
        with gl.acquired(queue, *objects):
            pass

    with pytest.raises(TypeError, match="takes a gl.Buffer"):
        acquire(queue, clobj.Buffer(queue.context, 4))
    with pytest.raises(ValueError, match="another context"):
        acquire(clobj.Queue(clobj.Context(queue.device)), ours)
    with pytest.raises(ValueError, match="wrapped twice"):
        acquire(queue, ours, twin)
    with gl.acquired(queue, ours), pytest.raises(ValueError, match="wrapped twice"):
        acquire(queue, twin)
    with gl.acquired(queue, ours, ours), pytest.raises(ValueError, match="acquired already"):
        acquire(queue, ours)
    with ThreadPoolExecutor(1) as thread:
        with pytest.raises(ValueError, match="not current on this thread"):
            thread.submit(acquire, queue, ours).result()
        with pytest.raises(clobj.Error, match="no OpenGL context is current"):
            thread.submit(gl.context).result()
    raw("glMapNamedBuffer", theirs.glo, 0x88B8)
    with pytest.raises(clobj.Error, match="GL_INVALID_OPERATION.*must not be mapped"):
        acquire(queue, ours)


def test_a_missing_opengl_is_named(device):
    code = """
        import clobj
        from clobj.interop import gl
        systems = gl._library.SYSTEMS
        systems[:] = [each._replace(library="absent-" + each.library) for each in systems]
        try:
            gl.context()
        except clobj.Error as error:
            print(error)
    """
    assert "needs OpenGL, and there is no absent-libEGL" in output_of(code)
