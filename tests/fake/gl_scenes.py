"""What test_gl_sharing.py runs in a child, on the driver in gl_sharing.c and on real OpenGL."""

import ctypes
import os
from contextlib import contextmanager

import numpy as np
import pytest

import clobj
import clraw as cl
from clobj.interop import gl

from ..clobj.interop.gl_support import headless
from ..clobj.support import eventually, opening_soon

PIXELS = np.arange(60, dtype="u1").reshape(3, 5, 4)


class Stage:
    def __init__(self):
        self.opengl, self.queue = headless(), clobj.Queue(gl.context())
        self.context, self.library = self.queue.context, ctypes.CDLL(os.environ["CLRAW_LIBRARY"])

    def calls(self):
        """Those since the last time."""
        text = (ctypes.c_char * 4096).in_dll(self.library, "fake_calls")
        words, text.value = text.value.decode().split(), b""
        return words

    @contextmanager
    def setting(self, name, value):
        control = ctypes.c_int32.in_dll(self.library, f"fake_{name}")
        before, control.value = control.value, value
        yield
        control.value = before


class Scenes(Stage):
    def each_kind_is_shared_and_never_copied(self):
        opengl, queue = self.opengl, self.queue
        texture, drawn = opengl.texture((5, 3), 4, PIXELS), opengl.renderbuffer((5, 3))
        buffer = opengl.buffer(reserve=60)
        ours = (
            gl.Texture(self.context, texture.glo),
            gl.Renderbuffer(self.context, drawn.glo),
            gl.Buffer(self.context, buffer.glo),
        )
        assert [each.shared for each in ours] == [True] * 3
        assert (ours[0].shape, ours[0].normalized, ours[2].nbytes) == ((3, 5), True, 60)
        transfers = cl.testing.fail("clEnqueue[RW][er][ai][dt]*", cl.CL_INVALID_VALUE)
        with transfers, gl.acquired(queue, *ours):
            assert self.calls() == ["create"] * 3 + ["acquire"]
            queue.copy(ours[1], ours[0])
            queue.copy(ours[2], ours[1])
        assert self.calls() == ["release"]
        assert buffer.read() == opengl.framebuffer(drawn).read(components=4) == PIXELS.tobytes()
        with pytest.raises(ValueError, match="only inside"):
            queue.fill(ours[2], 0)

    def the_release_follows_pending_work_and_an_exception(self):
        theirs = self.opengl.buffer(b"abcd")
        ours = gl.Buffer(self.context, theirs.glo)

        def work(queue, value):
            with gl.acquired(queue, ours):
                queue.fill(ours, value, wait_for=opening_soon(self.context))
                raise KeyError

        for queue, value in (
            (self.queue, b"x"),
            (clobj.Queue(self.context, out_of_order=True), b"y"),
        ):
            with pytest.raises(KeyError):
                work(queue, value)
            assert theirs.read() == value * 4
        assert self.calls() == ["create", *["acquire", "release"] * 2]

    def a_failed_acquisition_is_not_released_and_can_be_tried_again(self):
        ours = gl.Buffer(self.context, self.opengl.buffer(b"abcd").glo)
        failure = pytest.raises(clobj.CLError, match="clEnqueueAcquireGLObjects")
        with (
            self.setting("acquire_code", cl.CL_INVALID_VALUE),
            failure,
            gl.acquired(self.queue, ours),
        ):
            pass
        with gl.acquired(self.queue, ours):
            pass
        assert self.calls() == ["create", "acquire", "acquire", "release"]

    def what_the_driver_cannot_share_is_copied_beside_the_rest(self):
        theirs = [self.opengl.texture((5, 3), 4, PIXELS * (n == 0)) for n in range(3)]
        ours = [gl.Texture(self.context, theirs[0].glo)]
        with self.setting("order", cl.CL_BGRA):
            ours.append(gl.Texture(self.context, theirs[1].glo))
        with self.setting("create_code", cl.CL_INVALID_IMAGE_FORMAT_DESCRIPTOR):
            ours.append(gl.Texture(self.context, theirs[2].glo))
        assert [each.shared for each in ours] == [True, False, False]
        with gl.acquired(self.queue, *ours):
            self.queue.copy(ours[1], ours[0])
            self.queue.copy(ours[2], ours[0])
        assert [each.read() for each in theirs] == [PIXELS.tobytes()] * 3
        failure = pytest.raises(clobj.CLError, match="CL_OUT_OF_RESOURCES")
        with self.setting("create_code", cl.CL_OUT_OF_RESOURCES), failure:
            gl.Texture(self.context, theirs[0].glo)

    def a_context_that_cannot_share_is_never_asked_to(self):
        usual = clobj.Queue().context
        for code in (cl.CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR, 1):
            with self.setting("devices_code", code):
                assert gl.context() is usual
        assert not gl.Buffer(usual, self.opengl.buffer(b"abcd").glo).shared
        second = headless()
        assert not gl.Buffer(self.context, second.buffer(b"abcd").glo).shared
        second.release()
        self.opengl.__enter__()
        assert self.calls() == []

    def either_side_may_go_first(self):
        theirs, freed = self.opengl.buffer(b"abcd"), []
        ours = gl.Buffer(self.context, theirs.glo)
        with gl.acquired(self.queue, ours):
            self.queue.write(ours, b"AB")
            ours.add_destructor_callback(lambda: freed.append(True))
            ours.release()
        assert theirs.read() == b"ABcd"
        assert eventually(lambda: freed)
        ours = gl.Buffer(self.context, theirs.glo)
        theirs.release()
        with pytest.raises(ValueError, match="deleted"), gl.acquired(self.queue, ours):
            pass
        assert self.calls() == ["create", "acquire", "release", "create"]


def play():
    scenes = Scenes()
    for name in [*vars(Scenes)]:
        if not name.startswith("_"):
            scenes.calls()
            getattr(scenes, name)()
            assert scenes.opengl.error == "GL_NO_ERROR"
            print(name)
