"""OpenGL's side of each kind of object: what it is like, and copying it to and from the host.

Each leaves OpenGL's state as it found it.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from ctypes import c_int64
from typing import NamedTuple

import numpy as np

import clraw as cl

from ..._base.calls import create
from ..._base.host import HostArray
from ..._memory.formats import Format
from ._formats import format_of, transfer_codes
from ._library import GL

# Each target, with the query for what is bound to it.
COPY_READ, COPY_WRITE = (0x8F36, 0x8F36), (0x8F37, 0x8F37)
PIXEL_PACK, PIXEL_UNPACK = (0x88EB, 0x88ED), (0x88EC, 0x88EF)
READ_FRAMEBUFFER, DRAW_FRAMEBUFFER = (0x8CA8, 0x8CAA), (0x8CA9, 0x8CA6)
RENDERBUFFER = (0x8D41, 0x8CA7)

BUFFER_SIZE, STREAM_DRAW = 0x8764, 0x88E0
TEXTURE_SIZES, TEXTURE_FORMAT = (0x8071, 0x1001, 0x1000), 0x1003  # depth, height and width
RENDERBUFFER_SIZES, RENDERBUFFER_FORMAT, SAMPLES = (0x8D43, 0x8D42), 0x8D44, 0x8CAB
FIRST_FACE, COLOR_ATTACHMENT, COLOR_BIT, NEAREST = 0x8515, 0x8CE0, 0x4000, 0x2600
AFFECT_BLITS = (0x0C11, 0x8DB9, 0x8C89)  # the scissor test, sRGB conversion, rasterizer discard
# For packing and unpacking: swapped bytes, row length, skipped rows and pixels, then skipped images
# and image height, and last the alignment.
TIGHT_ROWS = dict.fromkeys((0xD00, 0xD02, 0xD03, 0xD04, 0xCF0, 0xCF2, 0xCF3, 0xCF4), 0)
TIGHT_ROWS |= dict.fromkeys((0x806B, 0x806C, 0x806D, 0x806E), 0) | {0xD05: 1, 0xCF5: 1}


class TextureKind(NamedTuple):
    target: int
    query: int
    rank: int
    is_layered: bool = False


FLAT, CUBE_MAP = TextureKind(0x0DE1, 0x8069, 2), TextureKind(0x8513, 0x8514, 2)
TEXTURE_KINDS = (
    FLAT,
    TextureKind(0x806F, 0x806A, 3),  # GL_TEXTURE_3D
    TextureKind(0x8C1A, 0x8C1D, 3, is_layered=True),  # GL_TEXTURE_2D_ARRAY
    TextureKind(0x0DE0, 0x8068, 1),  # GL_TEXTURE_1D
    TextureKind(0x8C18, 0x8C1C, 2, is_layered=True),  # GL_TEXTURE_1D_ARRAY
    TextureKind(0x84F5, 0x84F6, 2),  # GL_TEXTURE_RECTANGLE
    CUBE_MAP,
)


class Storage(NamedTuple):
    shape: tuple[int, ...]  # in NumPy's order; of a buffer, its bytes
    format: Format | None = None
    is_layered: bool = False
    internal_format: int = 0


class Store:
    noun: str

    def __init__(self, gl: GL, name: int) -> None:
        self.gl, self.name, self.subject = gl, name, f"OpenGL's {self.noun} {name}"
        with gl.checking(self.subject):
            self.storage = self.examine()
        if 0 in self.storage.shape:
            raise ValueError(f"{self.subject} is empty; give it its storage first")

    @property
    def key(self) -> tuple[object, ...]:
        """It is equal for two that have the same memory."""
        return self.gl.handle, self.subject

    def examine(self) -> Storage:
        # Binding a name that is not in use would make an object of it.
        if not getattr(self.gl, f"Is{self.noun.title()}")(self.name):
            raise ValueError(f"{self.subject} does not exist in this context, or has been deleted")
        return self.describe()

    def check_unchanged(self) -> None:
        """A larger object would overrun the host's copy, and sharing it is undefined."""
        self.gl.check_current()
        with self.gl.checking(self.subject):
            if self.examine() != self.storage:
                raise ValueError(f"{self.subject} has a new size or format; wrap it again")

    def on_host(self) -> HostArray:
        """Room for its contents."""
        shape, form, *_ = self.storage
        if form is None:
            return np.empty(shape, np.uint8)
        return np.empty(shape + (form.channels,) * (form.channels > 1), form.dtype)

    def describe(self) -> Storage:
        raise NotImplementedError

    def share(self, context: cl.cl_context) -> cl.cl_mem:
        raise NotImplementedError

    def read(self, host: HostArray) -> None:
        raise NotImplementedError

    def write(self, host: HostArray) -> None:
        raise NotImplementedError


class BufferStore(Store):
    noun = "buffer"

    def describe(self) -> Storage:
        gl = self.gl
        with gl.bound(gl.BindBuffer, *COPY_READ, self.name):
            size = gl.ask(gl.GetBufferParameteri64v, COPY_READ[0], BUFFER_SIZE, kind=c_int64)
        return Storage((size,))

    def share(self, context: cl.cl_context) -> cl.cl_mem:
        return create(cl.clCreateFromGLBuffer, context, cl.CL_MEM_READ_WRITE, self.name)

    def read(self, host: HostArray) -> None:
        with self.gl.bound(self.gl.BindBuffer, *COPY_READ, self.name):
            self.gl.GetBufferSubData(COPY_READ[0], 0, host.nbytes, host.ctypes.data)

    def write(self, host: HostArray) -> None:
        """Through another buffer, since one with immutable storage may refuse the host's writes."""
        gl = self.gl
        with (
            gl.temporary("Buffers") as between,
            gl.bound(gl.BindBuffer, *COPY_READ, between),
            gl.bound(gl.BindBuffer, *COPY_WRITE, self.name),
        ):
            gl.BufferData(COPY_READ[0], host.nbytes, host.ctypes.data, STREAM_DRAW)
            gl.CopyBufferSubData(COPY_READ[0], COPY_WRITE[0], 0, 0, host.nbytes)


class TextureStore(Store):
    noun = "texture"

    def __init__(self, gl: GL, name: int, level: int, face: int | None) -> None:
        self.level, self.face, self.kind = level, face, FLAT
        super().__init__(gl, name)

    @property
    def key(self) -> tuple[object, ...]:
        return *super().key, self.level, self.face

    @property
    def target(self) -> int:
        return self.kind.target if self.face is None else FIRST_FACE + self.face

    def bound(self) -> AbstractContextManager[None]:
        return self.gl.bound(self.gl.BindTexture, self.kind.target, self.kind.query, self.name)

    def find_kind(self) -> TextureKind:
        """Before OpenGL 4.5, the only way to tell is that no other target takes the texture."""
        for kind in (self.kind, *TEXTURE_KINDS):
            with self.gl.bound(self.gl.BindTexture, kind.target, kind.query, self.name):
                if not self.gl.GetError():
                    return kind
        raise ValueError(
            f"{self.subject} is multisampled, a cube map array or a buffer texture, none of which"
            " can be used; resolve or copy it to a plain texture, or wrap its buffer"
        )

    def describe(self) -> Storage:
        gl, self.kind = self.gl, self.find_kind()
        if (self.kind is CUBE_MAP) != (self.face is not None):
            raise ValueError(f"give face for a cube map, and for no other, such as {self.subject}")
        with self.bound():
            *shape, internal = (
                gl.ask(gl.GetTexLevelParameteriv, self.target, self.level, query)
                for query in (*TEXTURE_SIZES[-self.kind.rank :], TEXTURE_FORMAT)
            )
        if 0 in shape:
            gl.GetError()  # of a level that no texture can have
            raise ValueError(f"{self.subject} has no level {self.level}; give it its storage first")
        return Storage(
            tuple(shape), format_of(internal, self.subject), self.kind.is_layered, internal
        )

    def share(self, context: cl.cl_context) -> cl.cl_mem:
        where = (self.target, self.level, self.name)
        return create(cl.clCreateFromGLTexture, context, cl.CL_MEM_READ_WRITE, *where)

    def read(self, host: HostArray) -> None:
        with self.bound(), tight_rows(self.gl):
            self.gl.GetTexImage(self.target, self.level, *pixels(self.storage, host))

    def write(self, host: HostArray) -> None:
        rank, sizes = self.kind.rank, self.storage.shape[::-1]
        with self.bound(), tight_rows(self.gl):
            write = getattr(self.gl, f"TexSubImage{rank}D")
            write(self.target, self.level, *[0] * rank, *sizes, *pixels(self.storage, host))


class RenderbufferStore(Store):
    """The host cannot write to one, so its pixels go by way of a texture."""

    noun = "renderbuffer"

    def describe(self) -> Storage:
        gl = self.gl
        with gl.bound(gl.BindRenderbuffer, *RENDERBUFFER, self.name):
            *shape, internal, samples = (
                gl.ask(gl.GetRenderbufferParameteriv, RENDERBUFFER[0], query)
                for query in (*RENDERBUFFER_SIZES, RENDERBUFFER_FORMAT, SAMPLES)
            )
        if samples:
            raise ValueError(f"{self.subject} is multisampled; resolve it to a plain one first")
        return Storage(tuple(shape), format_of(internal, self.subject), False, internal)

    def share(self, context: cl.cl_context) -> cl.cl_mem:
        return create(cl.clCreateFromGLRenderbuffer, context, cl.CL_MEM_READ_WRITE, self.name)

    def read(self, host: HostArray) -> None:
        with self.texture_of(None) as texture:
            self.blit(texture, READ_FRAMEBUFFER[0], DRAW_FRAMEBUFFER[0])
            self.gl.GetTexImage(FLAT.target, 0, *pixels(self.storage, host))

    def write(self, host: HostArray) -> None:
        with self.texture_of(host) as texture:
            self.blit(texture, DRAW_FRAMEBUFFER[0], READ_FRAMEBUFFER[0])

    @contextmanager
    def texture_of(self, host: HostArray | None) -> Iterator[int]:
        """A texture like it, which is bound."""
        gl, (height, width), internal = self.gl, self.storage.shape, self.storage.internal_format
        with (
            gl.temporary("Textures") as texture,
            gl.bound(gl.BindTexture, FLAT.target, FLAT.query, texture),
            tight_rows(gl),
        ):
            gl.TexImage2D(FLAT.target, 0, internal, width, height, 0, *pixels(self.storage, host))
            yield texture

    def blit(self, texture: int, own_side: int, textures_side: int) -> None:
        gl, whole = self.gl, (0, 0, *self.storage.shape[::-1])
        with ExitStack() as stack:
            for side in (READ_FRAMEBUFFER, DRAW_FRAMEBUFFER):
                framebuffer = stack.enter_context(gl.temporary("Framebuffers"))
                stack.enter_context(gl.bound(gl.BindFramebuffer, *side, framebuffer))
            for feature in filter(gl.IsEnabled, AFFECT_BLITS):
                stack.callback(gl.Enable, feature)
                gl.Disable(feature)
            gl.FramebufferRenderbuffer(own_side, COLOR_ATTACHMENT, RENDERBUFFER[0], self.name)
            gl.FramebufferTexture2D(textures_side, COLOR_ATTACHMENT, FLAT.target, texture, 0)
            gl.BlitFramebuffer(*whole, *whole, COLOR_BIT, NEAREST)


def pixels(storage: Storage, host: HostArray | None) -> tuple[int, int, int | None]:
    """The last three arguments of a transfer."""
    assert storage.format is not None
    return *transfer_codes(storage.format), None if host is None else host.ctypes.data


@contextmanager
def tight_rows(gl: GL) -> Iterator[None]:
    """Have transfers of pixels use exactly an array in C order, whatever the program has set."""
    with ExitStack() as stack:
        for target in (PIXEL_PACK, PIXEL_UNPACK):
            stack.enter_context(gl.bound(gl.BindBuffer, *target, 0))
        for setting, value in TIGHT_ROWS.items():
            if (before := gl.ask(gl.GetIntegerv, setting)) != value:
                stack.callback(gl.PixelStorei, setting, before)
                gl.PixelStorei(setting, value)
        yield
