"""OpenCL's memory objects: what buffers, images and pipes have in common."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple

import clraw as cl

from .._base import dispatcher
from .._base.calls import call, create, query
from .._base.checks import count, function
from .._base.reference import Reference
from .._base.resource import Resource
from .._commands.arguments import HANDLE_SIZE, Argument, Launch, Setter, handle_bytes
from .._commands.ownership import Ownership
from .._commands.parameter_info import ParameterInfo
from .._devices.context import Context, context_of
from .._devices.context_ref import ContextRef
from .._devices.properties import Checked, create_with, flattened, require_version
from ..generated.attributes import MemoryAttributes

READ_ONLY_HOST = cl.CL_MEM_READ_ONLY | cl.CL_MEM_HOST_READ_ONLY
# The properties that import another API's memory, each with its extension.
EXTERNAL_HANDLES = {
    cl.CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_FD_KHR: "cl_khr_external_memory_opaque_fd",
    cl.CL_EXTERNAL_MEMORY_HANDLE_DMA_BUF_KHR: "cl_khr_external_memory_dma_buf",
    cl.CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_WIN32_KHR: "cl_khr_external_memory_win32",
    cl.CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_WIN32_KMT_KHR: "cl_khr_external_memory_win32",
    cl.CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_WIN32_NAME_KHR: "cl_khr_external_memory_win32",
    cl.CL_EXTERNAL_MEMORY_HANDLE_ANDROID_HARDWARE_BUFFER_KHR: (
        "cl_khr_external_memory_android_hardware_buffer"
    ),
}


class MappedBytes(NamedTuple):
    address: int  # on the host
    nbytes: int
    offset: int = 0  # in the whole buffer
    is_writable: bool = True


class MemoryRef(Reference, Argument):
    __slots__ = ("as_argument", "context", "host_address", "is_writable", "mapped")
    noun: ClassVar[str]  # its public class

    def __init__(
        self,
        handle: cl.cl_mem,
        context: ContextRef,
        host_address: int = 0,
        is_writable: bool = True,
        as_argument: bytes = b"",
    ) -> None:
        self.handle, self.release, self.parent = handle, cl.clReleaseMemObject, context
        self.context = context
        self.host_address = host_address  # of the host memory that it uses in place
        self.is_writable = is_writable  # false over read-only host memory: a write would crash
        # A kernel knows an unchanged argument by this object's identity: addresses are reused.
        self.as_argument = as_argument or handle_bytes(handle)
        self.mapped: list[MappedBytes] | None = None  # those of a sub-buffer are on the whole

    @property
    def ownership(self) -> Ownership | None:
        """None unless it is external memory, which a command may use only while it is acquired."""
        return None

    def mappings(self) -> Sequence[MappedBytes]:
        return self.mapped or ()

    def is_needed_until_done(self) -> bool:
        """The driver keeps memory for the commands that use it.

        But over host memory, its last release calls into Python to let go of that, which must not
        happen on a driver's thread while the interpreter exits.
        """
        return bool(self.host_address) or not self.is_writable

    def refuse_if_read_only(self) -> None:
        if not self.is_writable:
            raise ValueError(
                f"the {self.noun} wraps read-only host memory, so it cannot be written"
            )

    def prepare(self, parameter: ParameterInfo, launch: Launch) -> Setter:
        if parameter.declared is None and not self.is_writable:
            raise TypeError("may be written, and the memory is read-only; declare() it as const")
        launch.use(self, self.context, self.noun)
        return launch.by_value(HANDLE_SIZE, self.as_argument)


def retain(handle: cl.cl_mem) -> tuple[int, bool]:
    """Retain memory that clobj did not make. Return its `host_address` and `is_writable`."""
    flags, host_address, is_writable = (
        query(cl.clGetMemObjectInfo, handle, cl.CL_MEM_FLAGS),
        0,
        True,
    )
    if flags & cl.CL_MEM_USE_HOST_PTR:
        host_address = query(cl.clGetMemObjectInfo, handle, cl.CL_MEM_HOST_PTR) or 0
        is_writable = flags & READ_ONLY_HOST != READ_ONLY_HOST
    call(cl.clRetainMemObject, handle)
    return host_address, is_writable


def create_memory(
    command: str, context: ContextRef, properties: Checked | None, *arguments: Any
) -> cl.cl_mem:
    """Call clCreateBuffer or clCreateImage, or the form of it that takes properties."""
    if not properties:
        return create(getattr(cl, command), context.handle, *arguments)  # type: ignore[no-any-return]
    command += "WithProperties"
    # Intel's CPU driver (2026.2) would ignore the handle, and make memory that nobody shares.
    for token in properties.keys() & EXTERNAL_HANDLES.keys():
        for device in context.devices.values():
            if device.address in properties.get(cl.CL_MEM_DEVICE_HANDLE_LIST_KHR, context.devices):
                device.require(EXTERNAL_HANDLES[token], "such external memory", command)
    require_version(context.devices, (3, 0), command)
    start = (getattr(cl, command), context.handle, flattened(properties))
    return create_with(properties, *start, *arguments)  # type: ignore[no-any-return]


def checked_flags(flags: int) -> int:
    if count("flags", flags) & (cl.CL_MEM_USE_HOST_PTR | cl.CL_MEM_COPY_HOST_PTR):
        raise ValueError("flags cannot name host memory; use queue.write or Buffer.wrap")
    return flags


class Memory(Resource[cl.cl_mem, MemoryRef], MemoryAttributes):
    """A memory object: a Buffer, an Image or a Pipe."""

    _handle_type = cl.cl_mem
    _info_command = "clGetMemObjectInfo"
    _classes: ClassVar[dict[int, type[Memory]]] = {}
    _types: ClassVar[tuple[int, ...]] = ()  # the values of CL_MEM_TYPE that the class stands for
    _context: Context

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls._classes.update(dict.fromkeys(vars(cls).get("_types", ()), cls))

    @classmethod
    def _class_of(cls, handle: cl.cl_mem) -> type[Memory]:
        return cls._classes[query(cl.clGetMemObjectInfo, handle, cl.CL_MEM_TYPE)]

    def _adopt(self, handle: cl.cl_mem) -> None:
        """A subclass goes on to `retain` it."""
        self._context = context_of(cl.clGetMemObjectInfo, handle, cl.CL_MEM_CONTEXT)

    @property
    def context(self) -> Context:
        """The context that it belongs to."""
        return self._context

    def add_destructor_callback(self, fn: Callable[[], object]) -> None:
        """Have a function called once the driver has freed this memory.

        Args:
            fn: Called as `fn()`, on clobj's dispatcher thread. It must not refer to this object, or
                that is never collected.
        """
        function("fn", fn)
        memory = self._unwrap()
        call(
            cl.clSetMemObjectDestructorCallback,
            memory.handle,
            lambda _, fn: dispatcher.run_once(fn),
            fn,
        )
