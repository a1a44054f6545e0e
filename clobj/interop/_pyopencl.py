"""PyOpenCL's objects for ours, and ours for PyOpenCL's, on the same handles."""

from __future__ import annotations

import weakref
from importlib import import_module
from typing import Any

import clraw as cl

from .._arrays.array import Array
from .._arrays.data import ArrayData
from .._arrays.foreign import described_view, give_out, pending_work
from .._base.checks import instance, kind_of
from .._base.errors import CLError
from .._base.process import state
from .._base.resource import Resource, address_of
from .._base.waiting import wait_until
from .._base.wrapper import unwrap
from .._devices.context import Context
from .._devices.device import Device
from .._devices.platform import Platform, platforms
from .._kernels.kernel import Kernel
from .._kernels.program import Program
from .._memory.buffer import Buffer, new_buffer
from .._memory.buffer_ref import BufferRef
from .._memory.image import Image
from .._memory.memory import Memory
from .._memory.sampler import Sampler
from .._queues.queue import Queue
from .._tracking.backlog import nothing_can_run
from .._tracking.event import Event
from ..numpy._ndarray import ndarray, wrap
from ._owners import keep_owner

# PyOpenCL's name for each class.
NAMES: dict[type[Resource[Any, Any]], str] = {
    Platform: "Platform",
    Device: "Device",
    Context: "Context",
    Queue: "CommandQueue",
    Event: "Event",
    Buffer: "Buffer",
    Image: "Image",
    Sampler: "Sampler",
    Program: "Program",
    Kernel: "Kernel",
}
KINDS = "array, buffer, image, sampler, event, queue, context, program, kernel, device or platform"
# Intel's driver (2026.2) gives these errors for a parent that only its child still holds.
PARENTS = {
    cl.CL_INVALID_PROGRAM: "Program",
    cl.CL_INVALID_COMMAND_QUEUE: "CommandQueue",
    cl.CL_INVALID_MEM_OBJECT: "whole Buffer",
}
KEPT = "_clobj"  # the attribute by which an object of PyOpenCL's keeps one of ours

# The contexts, queues and buffers that have crossed. A second Context would build clobj.numpy's
# kernels again, and a second Buffer would not know of the first one's mappings and sub-buffers.
_crossed: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()


def pyopencl() -> Any:
    try:
        import_module("pyopencl.array")
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"this needs PyOpenCL ({error}); pip install pyopencl", name=error.name
        ) from None
    return import_module("pyopencl")


def to_pyopencl(obj: Array | Resource[Any, Any]) -> Any:
    """Get PyOpenCL's object for one of ours, with no copy. Either may be dropped first.

    An array keeps its offset, its strides and its queue, and its `events` follow all the commands
    that are pending on that. Its memory never goes back to clobj's pool.

    Args:
        obj: An Array, a Buffer, an Image, a Sampler, an Event, a Queue, a Context, a Program, a
            Kernel, a Device or a Platform.

    Returns:
        An object of PyOpenCL's own class, such as `pyopencl.array.Array`.

    Raises:
        ModuleNotFoundError: PyOpenCL is not installed.
        TypeError: `obj` is none of these.
        ValueError: PyOpenCL cannot reach its driver.
        ReleasedError: `obj` has been released.
        CLError: An earlier command on an array's queue failed.
    """
    peer = pyopencl()
    theirs = export_array(peer, unwrap(obj)) if isinstance(obj, Array) else export(peer, obj)
    if state.serial:  # PyOpenCL takes no turns, so clobj's thread must be out of the driver
        wait_until(nothing_can_run, float("inf"))
        with state.turn():
            state.serial.run_jobs_if_in_turn()
    return theirs


def export(peer: Any, ours: Any) -> Any:
    name = next((name for kind, name in NAMES.items() if isinstance(ours, kind)), None)
    if name is None:
        raise TypeError(f"to_pyopencl takes clobj's {KINDS}, not {kind_of(ours)}")
    inner = unwrap(ours)
    check_reachable(peer, ours)
    theirs = getattr(peer, name).from_int_ptr(ours.int_ptr)
    if isinstance(ours, Event):
        inner.flush()  # PyOpenCL may wait for it on another queue
    elif isinstance(ours, Memory | Context | Queue | Kernel):
        # The inner object keeps its parents, which Intel's driver (2026.2) disowns otherwise, and
        # any owner from PyOpenCL's pool.
        setattr(theirs, KEPT, (ours, inner))
        remember(ours)
    return theirs


def export_array(peer: Any, data: ArrayData) -> Any:
    layout, buffer = data.layout, give_out(data)
    queue = export(peer, data.own_queue())
    return peer.array.Array(
        queue,
        layout.shape,
        data.dtype,
        data=export(peer, buffer) if layout.size else None,
        offset=layout.offset if layout.size else 0,
        strides=layout.strides,
        events=[export(peer, pending_work(data))],
    )


def check_reachable(peer: Any, ours: Any) -> None:
    """PyOpenCL has a loader of its own, which can call any driver that is made for a loader."""
    if not isinstance(ours, Platform | Device):
        ours = (ours if isinstance(ours, Context) else ours.context).devices[0]
    platform = Platform.from_int_ptr(address_of(getattr(ours, "platform", ours)))
    if "cl_khr_icd" not in platform.extensions and not any(
        each.int_ptr == platform.int_ptr for each in peer.get_platforms()
    ):
        raise ValueError(
            f"PyOpenCL cannot call the driver {platform.name!r}, which lacks cl_khr_icd; have both"
            " load the same OpenCL library"
        )


def remember(ours: Resource[Any, Any]) -> None:
    if isinstance(ours, Buffer | Context | Queue) and known(address_of(ours)) is None:
        _crossed[address_of(ours)] = ours
    if isinstance(ours, Queue):
        remember(ours.context)


def known(address: int) -> Any:
    """A released object's address may already belong to another."""
    found = _crossed.get(address)
    return None if found is None or found.released else found


def from_pyopencl(obj: Any) -> Any:
    """Get our object for one of PyOpenCL's, with no copy. Either may be dropped first.

    An array keeps its offset, its strides and its queue, whose later commands wait for its
    `events`. Memory from PyOpenCL's pool goes back there only once clobj's commands are done.

    Args:
        obj: PyOpenCL's array, buffer, image, sampler, event, queue, context, program, kernel,
            device or platform. PyOpenCL does not tell whether a buffer's `release()` has been
            called, so nothing can check that.

    Returns:
        An object of our class for it: for an array, a [`clobj.numpy.ndarray`][clobj.numpy.ndarray].
        A context, a queue or a buffer that has crossed before gives the same object.

    Raises:
        ModuleNotFoundError: PyOpenCL is not installed.
        TypeError: `obj` is none of these, or a device cannot hold its dtype.
        ValueError: clobj has not loaded its driver. Or it is an array that has no queue, does not
            fit its buffer, or mixes contexts.
        CLError: One of an array's `events` failed.
    """
    peer = pyopencl()
    return import_array(peer, obj) if isinstance(obj, peer.array.Array) else adopt(peer, obj)


def adopt(peer: Any, theirs: Any) -> Any:
    kind = next(
        (kind for kind, name in NAMES.items() if isinstance(theirs, getattr(peer, name))), None
    )
    if kind is None and isinstance(theirs, peer.MemoryObjectHolder):  # as from a pool
        kind = Memory
    if isinstance(theirs, Resource | Array):
        raise TypeError(
            f"this {kind_of(theirs)} is clobj's already; to_pyopencl goes the other way"
        )
    if kind is None:
        raise TypeError(f"from_pyopencl takes PyOpenCL's {KINDS}, not {kind_of(theirs)}")
    check_loaded(peer, theirs)
    ours = known(theirs.int_ptr) or wrapped(kind, theirs.int_ptr)
    remember(ours)
    if isinstance(ours, Context | Queue):
        setattr(theirs, KEPT, (ours, unwrap(ours)))
    elif isinstance(ours, Memory) and not hasattr(theirs, KEPT):
        keep_owner(unwrap(ours), theirs)
    return ours


def wrapped(kind: type[Resource[Any, Any]], address: int) -> Any:
    try:
        return kind.from_int_ptr(address)
    except CLError as error:
        if (parent := PARENTS.get(error.code)) is None:
            raise
        cause = (
            f"the driver has disowned the {kind.__name__}'s {parent}; keep that until it crosses"
        )
        raise CLError(error.code, error.command, cause) from None


def check_loaded(peer: Any, theirs: Any) -> None:
    """A driver that is opened with no loader, as the embedded one, would crash on another's."""
    if not isinstance(theirs, peer.Platform | peer.Device):
        theirs = (theirs if isinstance(theirs, peer.Context) else theirs.context).devices[0]
    platform = theirs if isinstance(theirs, peer.Platform) else theirs.platform
    if platform.int_ptr not in map(address_of, platforms()):
        raise ValueError(
            f"the object is of the driver {platform.name!r}, which clobj has not loaded; make"
            " PyOpenCL's queue with to_pyopencl(clobj.Queue()), or see `clobj doctor`"
        )


def import_array(peer: Any, theirs: Any) -> ndarray:
    if theirs.queue is None:
        raise ValueError("the array has no queue; pass array.with_queue(queue)")
    queue: Queue = adopt(peer, theirs.queue)
    if not theirs.size:
        return ndarray(queue, theirs.shape, theirs.dtype)
    buffer = buffer_of(peer, theirs.base_data, queue)
    data = described_view(queue, buffer, theirs.shape, theirs.strides, theirs.offset, theirs.dtype)
    events = [each for each in theirs.events if each.command_execution_status != cl.CL_COMPLETE]
    if not unwrap(queue).backlog.in_order:  # plain launches add nothing to `events`
        with state.turn():
            events.append(peer.enqueue_marker(theirs.queue))
    if events:
        queue.barrier(wait_for=[event_for(peer, event, theirs.queue) for event in events])
    return wrap(data)


def event_for(peer: Any, event: Any, queue: Any) -> Any:
    """An array's `events` may outlive their queues. Then a marker on its own stands for one."""
    try:
        return adopt(peer, event)
    except CLError as error:
        if error.code != cl.CL_INVALID_COMMAND_QUEUE or event.command_execution_status < 0:
            raise
        return adopt(peer, peer.enqueue_marker(queue, wait_for=[event]))


def buffer_of(peer: Any, owner: Any, queue: Queue) -> Buffer:
    if not isinstance(owner, peer.SVMPointer):
        return instance("the array's data", adopt(peer, owner), Buffer)
    # A buffer over shared virtual memory uses it in place.
    context = unwrap(queue).context
    memory = BufferRef.over_host(context, owner.svm_ptr, owner.size, cl.CL_MEM_READ_WRITE, None)
    keep_owner(memory, owner)
    return new_buffer(memory, queue.context)
