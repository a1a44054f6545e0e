"""The Buffer and the Images that stand for OpenGL's objects, and can be used while acquired."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NoReturn

import clraw as cl

from ..._base.checks import count, instance, kind_of
from ..._base.errors import ReleasedError
from ..._base.wrapper import unwrap
from ..._devices.context import Context, context_ref
from ..._memory import buffer
from ..._memory.external import ExternalBufferRef
from ..._memory.image import Image
from ..._memory.memory import Memory, retain
from ..._queues.queue import Queue
from ._library import GL
from ._link import Link, handed_over
from ._stores import BufferStore, RenderbufferStore, TextureStore

FACES = 6

_acquired: set[object] = set()  # the key of each store that some `with` has


class Linked(Memory):
    """It has the handle of its Link's memory, and an Ownership that every command checks."""

    _link: Link | None
    _is_shared: bool

    def _link_to(self, link: Link) -> cl.cl_mem:
        self._link, self._is_shared = link, link.is_shared
        return link.memory.handle

    def _live_link(self) -> Link:
        if (link := self._link) is None:
            raise ReleasedError(f"this {type(self).__name__} has been released")
        return link

    @property
    def shared(self) -> bool:
        """Whether it is OpenGL's own memory. If not, `acquired` copies it there and back."""
        return self._is_shared

    @classmethod
    def from_int_ptr(cls, address: int) -> NoReturn:
        """A `cl_mem` does not tell which of OpenGL's objects it stands for.

        Args:
            address: Not used.

        Raises:
            TypeError: Always. Use `clobj.Memory.from_int_ptr`.
        """
        raise TypeError(f"a gl.{cls.__name__} is made from OpenGL's number, not from a cl_mem")

    def release(self) -> None:
        """Let go of OpenCL's side. OpenGL's object is not harmed."""
        super().release()
        self._link = None


class Buffer(Linked, buffer.Buffer):
    """An OpenGL buffer, as a [`clobj.Buffer`][clobj.Buffer] that can be used while it is acquired.

    Args:
        context: The context that it belongs to. Only one from `gl.context()` can share memory.
        name: OpenGL's number for it, in the OpenGL context that is current on this thread.

    Raises:
        ValueError: There is no such buffer, or it is empty.
        Error: No OpenGL context is current.
    """

    def __init__(self, context: Context, name: int) -> None:
        inner, number = context_ref(context), checked_name(name)
        link = Link(context, BufferStore(GL.current(), number))
        handle, nbytes = self._link_to(link), link.memory.size
        retain(handle)
        self._set(ExternalBufferRef(handle, inner, nbytes, link.ownership), context)

    @classmethod
    def wrap(cls, context: Context, host: Any) -> NoReturn:
        """OpenGL's memory is never the host's.

        Args:
            context: Not used.
            host: Not used.

        Raises:
            TypeError: Always. Use `clobj.Buffer.wrap`.
        """
        raise TypeError("an OpenGL buffer cannot wrap host memory; use clobj.Buffer.wrap")


class LinkedImage(Linked, Image):
    def _set_link(self, context: Context, link: Link) -> None:
        self._adopt(self._link_to(link))
        self._context = context
        unwrap(self).use_only_when_acquired(link.ownership)

    @classmethod
    def from_array(cls, queue: Queue, a: Any, **options: Any) -> NoReturn:
        """Only OpenGL can make one.

        Args:
            queue: Not used.
            a: Not used.
            **options: Not used.

        Raises:
            TypeError: Always. Use `queue.write`, or `clobj.Image.from_array`.
        """
        raise TypeError(f"only OpenGL can make a {cls.__name__}; use clobj.Image.from_array")


class Texture(LinkedImage):
    """An OpenGL texture, as a [`clobj.Image`][clobj.Image] that can be used while it is acquired.

    It may have 1 to 3 dimensions, or be an array, a rectangle or one face of a cube map. Row 0 is
    OpenGL's first, at the bottom. Three channels become four.

    Args:
        context: The context that it belongs to. Only one from `gl.context()` can share memory.
        name: OpenGL's number for it, in the OpenGL context that is current on this thread.
        level: Which of its mipmap levels.
        face: Which face of a cube map, from 0 to 5, in the order +x, -x, +y, -y, +z, -z.

    Raises:
        ValueError: There is no such texture or level. Or it is multisampled, or has a depth, packed
            or compressed format, or one that the device lacks.
        Error: No OpenGL context is current.
    """

    def __init__(
        self, context: Context, name: int, *, level: int = 0, face: int | None = None
    ) -> None:
        context_ref(context)
        number, level = checked_name(name), min(count("level", level), 2**31 - 1)
        if face is not None and (face := count("face", face)) >= FACES:
            raise ValueError(f"face must be from 0 to {FACES - 1}, not {face}")
        self._set_link(context, Link(context, TextureStore(GL.current(), number, level, face)))


class Renderbuffer(LinkedImage):
    """An OpenGL renderbuffer, as a 2-D [`clobj.Image`][clobj.Image] to use while it is acquired.

    Row 0 is OpenGL's first, at the bottom. Three channels become four.

    Args:
        context: The context that it belongs to. Only one from `gl.context()` can share memory.
        name: OpenGL's number for it, in the OpenGL context that is current on this thread.

    Raises:
        ValueError: There is no such renderbuffer. Or it is empty or multisampled, or has a depth or
            packed format, or one that the device lacks.
        Error: No OpenGL context is current.
    """

    def __init__(self, context: Context, name: int) -> None:
        context_ref(context)
        number = checked_name(name)
        self._set_link(context, Link(context, RenderbufferStore(GL.current(), number)))


def checked_name(name: object) -> int:
    if hasattr(name, "glo"):
        raise TypeError(f"name must be OpenGL's number; pass the .glo of this {kind_of(name)}")
    if (number := count("name", name)) >= 2**32:
        raise ValueError(f"name must fit OpenGL's 32 bits, but is {number}")
    return number


@contextmanager
def acquired(queue: Queue, *objects: Buffer | Texture | Renderbuffer) -> Iterator[None]:
    """Take objects from OpenGL for the length of a `with`, in which OpenGL must leave them alone.

    The start waits for OpenGL. The end waits for the context's commands, and OpenGL then has the
    results, even after an exception.

    Args:
        queue: The queue that acquires or copies them.
        *objects: Buffers, Textures and Renderbuffers of this module.

    Yields:
        Nothing.

    Raises:
        TypeError: An object is not one of these.
        ValueError: One is of another context, or is acquired already. Or OpenGL has deleted it or
            given it a new size or format, or its OpenGL context is not current on this thread. Or,
            at the end, one is still mapped.
        CLError: A command failed.
    """
    submitter = unwrap(instance("queue", queue, Queue))
    links: dict[object, Link] = {}
    for each in objects:
        if not isinstance(each, Linked):
            raise TypeError(
                f"acquired takes a gl.Buffer, a gl.Texture or a gl.Renderbuffer, not {each!r}"
            )
        link = each._live_link()
        submitter.check_context(link.store.subject, unwrap(link.memory).context)
        if link.ownership.is_acquired:
            raise ValueError(f"{link.store.subject} is acquired already")
        # Of two copies, only the last would reach OpenGL.
        if links.setdefault(link.store.key, link) is not link or link.store.key in _acquired:
            raise ValueError(f"{link.store.subject} is wrapped twice; use one object for it")
    with ExitStack() as stack:
        stack.callback(_acquired.difference_update, links)
        _acquired.update(links)
        stack.enter_context(handed_over(queue, [*links.values()]))
        yield
        for each in objects:
            if not each.released and unwrap(each).mappings():
                raise ValueError(
                    f"{each._live_link().store.subject} is still mapped, so OpenGL may lack what"
                    " was written; release the mapping inside the `with`"
                )
