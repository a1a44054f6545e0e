"""Buffers: untyped bytes on a device."""

from __future__ import annotations

import weakref
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import clraw as cl

from .._base.checks import count
from .._base.host import as_array, is_direct
from .._base.wrapper import unwrap
from .._devices.context import Context, context_ref, pool_of
from .._devices.properties import Properties, checked_properties
from .allocation import make_room
from .buffer_ref import BufferRef
from .external import import_buffer
from .memory import READ_ONLY_HOST, Memory, checked_flags


class Buffer(Memory):
    """Untyped device memory, which is not initialised.

    Args:
        context: The context that it belongs to.
        nbytes: Its size in bytes, which may be 0.
        flags: clraw's `CL_MEM_` bits, but for those that name host memory.
        properties: For an extension that clobj does not wrap: its tokens, each with an integer, an
            OpenCL object, or a list of those.

    Raises:
        ValueError: `flags` names host memory. Use `queue.write` or `Buffer.wrap`.
        CLError: The device cannot allocate that much, or does not take a property.
    """

    __slots__ = ("_context", "_nbytes")  # which the accelerator fills
    _types = (cl.CL_MEM_OBJECT_BUFFER,)

    if TYPE_CHECKING:

        def _unwrap(self) -> BufferRef: ...

    def __init__(
        self,
        context: Context,
        nbytes: int,
        flags: int = cl.CL_MEM_READ_WRITE,
        *,
        properties: Properties = None,
    ) -> None:
        inner, size, flags = context_ref(context), count("nbytes", nbytes), checked_flags(flags)
        given = checked_properties(properties, inner.devices, inner.address)
        self._set(BufferRef.allocate(inner, pool_of(context), size, flags, given), context)

    def _set(self, buffer: BufferRef, context: Context) -> Self:
        self._inner, self._address = buffer, int(buffer.handle)
        self._context, self._nbytes = context, buffer.nbytes
        return self

    @classmethod
    def wrap(cls, context: Context, host: Any) -> Self:
        """Make a buffer that uses the host's own memory. CPU devices make no copy.

        Look at that memory only through `queue.map`, since a device may keep a cache of it.

        Args:
            context: The context that it belongs to.
            host: A NumPy array or any buffer, which is kept alive. If it is read-only, so is the
                result.

        Returns:
            The new Buffer.

        Raises:
            ValueError: `host` is not contiguous in C order, or not in native byte order.
        """
        inner, array = context_ref(context), as_array(host)
        if not is_direct(array):
            raise ValueError(
                "only memory that is contiguous in C order, and in native byte order, can be used"
                " in place; clobj.array makes a copy"
            )
        make_room(inner, pool_of(context), array.nbytes, "clCreateBuffer")
        flags = cl.CL_MEM_READ_WRITE if array.flags.writeable else READ_ONLY_HOST
        buffer = BufferRef.over_host(inner, array.ctypes.data, array.nbytes, flags, array)
        return cls.__new__(cls)._set(buffer, context)

    @classmethod
    def from_fd(cls, context: Context, fd: int, nbytes: int) -> Self:
        """Import memory that another API, such as CUDA or Vulkan, has exported. It is not copied.

        Commands may use it only inside [`with queue.acquired(buffer):`][clobj.Queue.acquired].

        Args:
            context: The context that it belongs to, on the device that has the memory.
            fd: The opaque file descriptor. It stays the caller's, who may close it at once.
            nbytes: The size of the whole allocation. Only the driver can check this.

        Returns:
            The new Buffer. It keeps the memory allocated after the other API has let go.

        Raises:
            OSError: `fd` is not open.
            ValueError: `fd` is negative, or `nbytes` is 0.
            CLError: A device lacks `cl_khr_external_memory_opaque_fd`, or cannot import this.
        """
        buffer = import_buffer(context_ref(context), fd, count("nbytes", nbytes))
        return cls.__new__(cls)._set(buffer, context)

    def _adopt(self, handle: cl.cl_mem) -> None:
        super()._adopt(handle)
        self._set(BufferRef.adopt(handle, unwrap(self._context)), self._context)

    @property
    def nbytes(self) -> int:
        """Its size in bytes."""
        return self._nbytes

    def sub_buffer(self, offset: int, nbytes: int) -> Buffer:
        """Make a buffer that is a part of this one, and shares its memory.

        Args:
            offset: Where it starts, in bytes. It must suit `device.mem_base_addr_align`, which is
                in bits.
            nbytes: Its size in bytes.

        Returns:
            The new Buffer.

        Raises:
            ValueError: The range does not fit, or `offset` is not aligned.
        """
        offset, nbytes = count("offset", offset), count("nbytes", nbytes)
        return new_buffer(self._unwrap().sub_buffer(offset, nbytes), self._context)

    @cached_property
    def _view_parts(self) -> weakref.WeakValueDictionary[tuple[int, int], Buffer]:
        """The sub-buffers of the Arrays on it, by offset and size."""
        # Threads may get here together, and must all go on with the same one.
        return vars(self).setdefault("_view_parts", weakref.WeakValueDictionary())  # type: ignore[no-any-return]

    @cached_property
    def _exported(self) -> set[Buffer]:
        """Those of them whose addresses have been given out."""
        return vars(self).setdefault("_exported", set())  # type: ignore[no-any-return]

    def release(self) -> None:
        """Let go of the memory. Sub-buffers and pending commands are not harmed; never waits."""
        super().release()
        self._exported.clear()
        for part in list(self._view_parts.values()):
            part.release()

    def _ask(self, inner: Any, command: str, token: int, device: Any, subject: Any) -> Any:
        """What the pool has added to an Array's buffer is no part of it."""
        if token == cl.CL_MEM_SIZE and inner.nbytes != inner.capacity:
            return inner.nbytes
        return super()._ask(inner, command, token, device, subject)

    def _describe(self) -> str:
        return f"of {self._nbytes} bytes"


def new_buffer(buffer: BufferRef, context: Context) -> Buffer:
    return Buffer.__new__(Buffer)._set(buffer, context)


def part_for_view(whole: Buffer, offset: int, nbytes: int, export: bool = False) -> Buffer | None:
    """A sub-buffer that is released with the whole, or None if the driver cannot have one now.

    One that is exported lives as long as the whole. No copy can stand for it, so it is never None.
    """
    part = whole._view_parts.get((offset, nbytes))
    if part is None:
        memory = unwrap(whole)
        if (inner := memory.part_for_kernel(offset, nbytes)) is None and not export:
            return None
        part = new_buffer(inner or memory.sub_buffer(offset, nbytes), whole.context)
        part = whole._view_parts.setdefault((offset, nbytes), part)
    if export:
        whole._exported.add(part)
    return part
