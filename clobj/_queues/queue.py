"""Queues, and the commands that involve the host."""

from __future__ import annotations

import weakref
from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import Any

import clraw as cl

from .._base.accelerator import with_shortcut
from .._base.calls import call, query
from .._base.checks import Shape, counts, instance, one_of
from .._base.dtypes import DTypeLike
from .._base.host import HostArray, plain_dtype
from .._base.reference import Reference
from .._base.resource import Resource
from .._base.wrapper import Wrapper, unwrap
from .._commands.submitter import Submitter
from .._devices.context import (
    Context,
    context_of,
    context_ref,
    helpers_of,
    member_of,
    shared_context,
)
from .._devices.device import Device
from .._devices.properties import Properties, checked_properties
from .._devices.selection import default_device
from .._memory import rects
from .._memory.buffer import Buffer
from .._memory.data import Part
from .._memory.external import acquired, imported
from .._memory.mapping import MODES, Mapping
from .._memory.memory import Memory, MemoryRef
from .._memory.migration import migrate
from .._memory.pinned import pinned_array
from .._memory.rects import Rect
from .._memory.staging import Staging
from .._memory.usm_ref import USMRef
from .._tracking.command import Command
from .._tracking.event import Event, WaitFor
from .._tracking.profiling import share
from ..generated.attributes import QueueAttributes
from .device_commands import DeviceCommands, DeviceMemory, buffer_for, data_for
from .host_transfers import receive, source_for, wait_or_watch
from .semaphore import Semaphore


class Queue(Resource[cl.cl_command_queue, Submitter], DeviceCommands, QueueAttributes):
    """Runs commands on one device.

    Every command raises ValueError for an object of another context, and ReleasedError for one
    that has been released.

    Args:
        context: The context that it belongs to. Queues made without one share one for each device.
        device: By default, the first of `context`, or [`default_device()`][clobj.default_device].
        profiling: Whether its events have a `duration`.
        out_of_order: Whether commands may run in any order that `wait_for` and barriers allow.
        properties: For an extension that clobj does not wrap: its tokens, each with an integer, an
            OpenCL object, or a list of those. The bits of `CL_QUEUE_PROPERTIES` add to those above.

    Raises:
        ValueError: `device` is not one of the context's, or `properties` asks for a queue on the
            device.
        NoDeviceError: Neither is given, and no device is found.
        CLError: The device has no such queue, or does not take a property.
    """

    __slots__ = ("__dict__", "_staging")
    _handle_type = cl.cl_command_queue
    _info_command = "clGetCommandQueueInfo"
    _staging: Staging | None

    def __init__(
        self,
        context: Context | None = None,
        device: Device | None = None,
        *,
        profiling: bool = False,
        out_of_order: bool = False,
        properties: Properties = None,
    ) -> None:
        if context is None:
            device = default_device() if device is None else instance("device", device, Device)
            context = shared_context(device)
        elif isinstance(context, Device):
            raise TypeError("Queue's first argument is a Context; write Queue(device=device)")
        inner = context_ref(context)
        device = context.devices[0] if device is None else device
        member = member_of(context, inner, device)
        given = checked_properties(properties, inner.devices, inner.address)
        bits, *is_list = given.pop(cl.CL_QUEUE_PROPERTIES, [0])
        if is_list:
            raise TypeError("CL_QUEUE_PROPERTIES takes one integer; join its bits with |")
        if bits & (cl.CL_QUEUE_ON_DEVICE | cl.CL_QUEUE_ON_DEVICE_DEFAULT):
            raise ValueError("the host cannot use a queue on the device; make that through clraw")
        bits |= cl.CL_QUEUE_PROFILING_ENABLE * bool(profiling)
        bits |= cl.CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE * bool(out_of_order)
        self._set(Submitter.create(context, member, bits, given), device)
        # Not with profiling, where the Event must time the whole of a transfer.
        if member.has_own_memory and not bits:
            self._staging = helpers_of(context).setdefault(("staging", member.address), Staging())

    def _adopt(self, handle: cl.cl_command_queue) -> None:
        context = context_of(cl.clGetCommandQueueInfo, handle, cl.CL_QUEUE_CONTEXT)
        call(cl.clRetainCommandQueue, handle)
        reference = Reference(handle, cl.clReleaseCommandQueue, unwrap(context))
        bits = query(cl.clGetCommandQueueInfo, handle, cl.CL_QUEUE_PROPERTIES)
        device = Device.from_int_ptr(
            int(query(cl.clGetCommandQueueInfo, handle, cl.CL_QUEUE_DEVICE))
        )
        in_order = not bits & cl.CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE
        queue = Submitter(reference, context, unwrap(device), in_order)
        queue.backlog.is_shared = True
        self._set(queue, device)

    def _set(self, queue: Submitter, device: Device) -> None:
        queue.public_queue = weakref.ref(self)
        self._context, self._device, self._staging = queue.public_context, device, None
        self._hold(queue)

    @property
    def context(self) -> Context:
        """The context that it belongs to."""
        return self._context

    @property
    def device(self) -> Device:
        """The device that runs its commands."""
        return self._device

    @property
    def handle(self) -> cl.cl_command_queue:
        """The clraw handle, which is valid for as long as this object is."""
        share(self._unwrap().backlog)
        return super().handle

    def release(self) -> None:
        """Let go of the queue. Its pending commands still run; this does not wait for them."""
        super().release()
        self._staging = None

    def marker(self, *, wait_for: WaitFor = None) -> Event:
        """Enqueue a command that does nothing, for the sake of its event.

        Args:
            wait_for: An Event, or several. By default, every command so far.

        Returns:
            An event that is done once those are.
        """
        queue = self._unwrap()
        return queue.event_of(queue.marker(queue.commands_of(wait_for)))

    def barrier(self, *, wait_for: WaitFor = None) -> Event:
        """Enqueue a marker that every later command waits for too.

        Args:
            wait_for: An Event, or several. By default, every command so far.

        Returns:
            An event that is done once those are.
        """
        queue = self._unwrap()
        return queue.event_of(queue.barrier(queue.commands_of(wait_for)))

    def flush(self) -> None:
        """Start the commands so far, without waiting for them."""
        self._unwrap().flush()

    def finish(self, timeout: float | None = None) -> None:
        """Wait for every command so far. Ctrl-C ends the wait.

        Args:
            timeout: The most seconds to wait. By default there is no limit.

        Raises:
            CLError: A command failed.
            TimeoutError: The time ran out. The commands go on.
        """
        self._unwrap().finish(timeout)

    @with_shortcut("write")
    def write(
        self,
        mem: DeviceMemory,
        host: Any,
        *,
        offset: int = 0,
        origin: Shape | None = None,
        blocking: bool = True,
        wait_for: WaitFor = None,
    ) -> Event:
        """Copy `host` to the device, in its logical order.

        Args:
            mem: An Array, a Buffer, an Image, SVM or USM.
            host: A NumPy array or any buffer. Unless `mem` is a Buffer, its dtype and shape must
                match.
            offset: The byte of a Buffer at which to start.
            origin: The pixel of an Image at which to start, in NumPy's order.
            blocking: Whether to wait for it. If not, leave `host` alone until it is done.
            wait_for: An Event, or several, that must be done first.

        Returns:
            The event of the write.

        Raises:
            TypeError: The dtypes differ.
            ValueError: `host` does not fit, or `mem` cannot be written.
            CLError: It blocks, and it or an earlier command failed.
        """
        queue, part = self._unwrap(), Part.checked(offset, None, origin, None)
        data = data_for(queue, "mem", mem, writes=True)
        source, after, staging = source_for(data, host), queue.commands_of(wait_for), self._staging
        if (
            blocking
            and staging
            and (done := staging.transfer(queue, data, source, part, after, True))
        ):
            return queue.event_of(done)
        return wait_or_watch(queue, data.write(queue, source, part, after), blocking)

    @with_shortcut("read")
    def read(
        self,
        mem: DeviceMemory,
        host: Any,
        *,
        offset: int = 0,
        origin: Shape | None = None,
        blocking: bool = True,
        wait_for: WaitFor = None,
    ) -> Event:
        """Fill `host` from the device.

        Args:
            mem: An Array, a Buffer, an Image, SVM or USM.
            host: A writable NumPy array or buffer. Unless `mem` is a Buffer, its dtype and shape
                must match.
            offset: The byte of a Buffer at which to start.
            origin: The pixel of an Image at which to start, in NumPy's order.
            blocking: Whether to wait for it. If not, `host` must be contiguous in C order and in
                native byte order, and must be left alone until the read is done.
            wait_for: An Event, or several, that must be done first.

        Returns:
            The event of the read.

        Raises:
            TypeError: The dtypes differ.
            ValueError: `host` does not fit, or is read-only.
            CLError: It blocks, and it or an earlier command failed.
        """
        queue = self._unwrap()
        data, part = data_for(queue, "mem", mem), Part.checked(offset, None, origin, None)
        after, staging = queue.commands_of(wait_for), self._staging if blocking else None

        def read(target: HostArray) -> Command:
            done = staging.transfer(queue, data, target, part, after, False) if staging else None
            return done or data.read(queue, target, part, after)

        return receive(queue, data, host, read, blocking)

    def map(
        self,
        mem: DeviceMemory,
        mode: str = "rw",
        *,
        offset: int = 0,
        nbytes: int | None = None,
        origin: Shape | None = None,
        region: Shape | None = None,
        wait_for: WaitFor = None,
    ) -> Mapping:
        """Wait until the host can use device memory directly.

        Args:
            mem: An Array, a Buffer, an Image, SVM or USM.
            mode: "r" to read, "w" to write, or "rw" for both.
            offset: The byte of a Buffer at which to start.
            nbytes: How many bytes of a Buffer to map. By default, up to its end.
            origin: The pixel of an Image at which to start, in NumPy's order.
            region: The shape of the pixels to map. By default, up to the far corner.
            wait_for: An Event, or several, that must be done first.

        Returns:
            The mapping, to use in a `with`. Its `array` is the memory.

        Raises:
            ValueError: The range does not fit, or `mem` cannot be written.
            CLError: It or an earlier command failed.
        """
        flags, part = one_of("mode", mode, MODES), Part.checked(offset, nbytes, origin, region)
        queue = self._unwrap()
        data = data_for(queue, "mem", mem, writes="w" in mode)
        mapped = data.map(queue, flags, part, queue.commands_of(wait_for))
        queue.wait(mapped.mapped)
        return Mapping(mapped, writable="w" in mode)

    def migrate(
        self,
        mem: DeviceMemory | Memory | Iterable[DeviceMemory | Memory],
        *,
        to_host: bool = False,
        discard: bool = False,
        wait_for: WaitFor = None,
    ) -> Event:
        """Move memory to this queue's device, or to the host, ahead of its use.

        Args:
            mem: An Array, a Buffer, an Image, a Pipe, SVM or USM, or several.
            to_host: Whether to move it to the host.
            discard: Whether its contents are not needed. They then become undefined.
            wait_for: An Event, or several, that must be done first.

        Returns:
            The event of the move.
        """
        queue = self._unwrap()
        is_one = isinstance(mem, Wrapper) or not isinstance(mem, Iterable)
        memories: list[MemoryRef | USMRef] = []
        for each in [mem] if is_one else mem:  # type: ignore[union-attr]
            data = unwrap(each) if isinstance(each, Memory) else data_for(queue, "mem", each)
            queue.check_context("mem", data.context)
            memories.append(data if isinstance(data, MemoryRef | USMRef) else data.memory_object())
        flags = cl.CL_MIGRATE_MEM_OBJECT_HOST * bool(to_host)
        flags |= cl.CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED * bool(discard)
        return queue.event_of(migrate(queue, memories, flags, queue.commands_of(wait_for)))

    def acquired(
        self, *buffers: DeviceMemory, blocking: bool = True, wait_for: WaitFor = None
    ) -> AbstractContextManager[None]:
        """Take external memory from the other API, for the length of a `with`.

        That API must be done with it first. At the end it is given back, after every command so
        far of this queue. On NVIDIA's driver, either end waits for any earlier UserEvent to be set.

        Args:
            *buffers: Buffers from `Buffer.from_fd`, or Arrays or Images on them; or memory that
                was imported through `properties`.
            blocking: Whether the end of the `with` waits until the other API may use the memory.
                If not, tell it with `signal`, or call `finish`.
            wait_for: An Event, or several, that must be done first.

        Returns:
            What to use in the `with`.

        Raises:
            ValueError: There is no memory, or it is not external, or is acquired already.
            BufferError: It is still mapped at the end.
            CLError: It blocks, and a command failed.
        """
        queue = self._unwrap()
        memories = [
            imported(data_for(queue, "each buffer", each).memory_object()) for each in buffers
        ]
        if not memories:
            raise ValueError("acquired needs at least one Buffer")
        # Of two objects for one handle, the one that has the ownership comes last.
        memories.sort(key=lambda memory: memory.ownership is not None)
        once = {memory.handle: memory for memory in memories}
        return acquired(queue, [*once.values()], queue.commands_of(wait_for), bool(blocking))

    def signal(self, semaphore: Semaphore, *, wait_for: WaitFor = None) -> Event:
        """Signal a semaphore once the commands so far are done, and start them.

        On NVIDIA's driver, the call waits for any earlier UserEvent to be set.

        Args:
            semaphore: One whose last signal has been waited for.
            wait_for: An Event, or several, that must be done first. On an out-of-order queue,
                they take the place of the commands so far.

        Returns:
            The event of the signal.

        Raises:
            ValueError: It is signalled already, or is for another device.
        """
        queue, inner = self._unwrap(), unwrap(instance("semaphore", semaphore, Semaphore))
        return queue.event_of(inner.signal(queue, queue.commands_of(wait_for)))

    def wait_for_semaphore(self, semaphore: Semaphore, *, wait_for: WaitFor = None) -> Event:
        """Hold later commands back until a semaphore is signalled, and then reset it.

        On NVIDIA's driver, the call waits for any earlier UserEvent to be set.

        Args:
            semaphore: One whose signal has been enqueued, here or by the other API.
            wait_for: An Event, or several, that must be done first.

        Returns:
            The event of the wait.

        Raises:
            ValueError: Nothing has signalled it, or it is for another device.
        """
        queue, inner = self._unwrap(), unwrap(instance("semaphore", semaphore, Semaphore))
        return queue.event_of(inner.wait(queue, queue.commands_of(wait_for)))

    def write_rect(
        self,
        buffer: Buffer,
        host: Any,
        *,
        region: Shape,
        buffer_origin: Shape = (),
        buffer_pitches: Shape = (),
        host_origin: Shape = (),
        host_pitches: Shape = (),
        blocking: bool = True,
        wait_for: WaitFor = None,
    ) -> Event:
        """Copy a rectangle of `host` to one of a buffer.

        Args:
            buffer: The Buffer to write.
            host: A NumPy array or any buffer.
            region: The rectangle's size, as (bytes, rows, slices). Those left out are 1.
            buffer_origin: Where it starts in `buffer`, in the same form. Those left out are 0.
            buffer_pitches: The bytes in a row and in a slice of `buffer`. By default, those of
                `region`.
            host_origin: Where it starts in `host`.
            host_pitches: The bytes in a row and in a slice of `host`.
            blocking: As for `write`.
            wait_for: An Event, or several, that must be done first.

        Returns:
            The event of the write.

        Raises:
            ValueError: The rectangle does not fit a side or its pitches.
            CLError: It blocks, and it or an earlier command failed.
        """
        queue = self._unwrap()
        memory = buffer_for(queue, "buffer", buffer)
        source = source_for(memory, host)
        there = Rect.inside("buffer", memory.nbytes, region, buffer_origin, buffer_pitches)
        here = Rect.inside("host", source.nbytes, region, host_origin, host_pitches)
        enqueue, after = cl.clEnqueueWriteBufferRect, queue.commands_of(wait_for)
        command = rects.transfer(queue, enqueue, memory, there, source, here, after)
        return wait_or_watch(queue, command, blocking)

    def read_rect(
        self,
        buffer: Buffer,
        host: Any,
        *,
        region: Shape,
        buffer_origin: Shape = (),
        buffer_pitches: Shape = (),
        host_origin: Shape = (),
        host_pitches: Shape = (),
        blocking: bool = True,
        wait_for: WaitFor = None,
    ) -> Event:
        """Copy a rectangle of a buffer to one of `host`.

        Args:
            buffer: The Buffer to read.
            host: A writable NumPy array or buffer.
            region: The rectangle's size, as (bytes, rows, slices). Those left out are 1.
            buffer_origin: Where it starts in `buffer`, in the same form. Those left out are 0.
            buffer_pitches: The bytes in a row and in a slice of `buffer`. By default, those of
                `region`.
            host_origin: Where it starts in `host`.
            host_pitches: The bytes in a row and in a slice of `host`.
            blocking: As for `read`.
            wait_for: An Event, or several, that must be done first.

        Returns:
            The event of the read.

        Raises:
            ValueError: The rectangle does not fit a side or its pitches, or `host` is read-only.
            CLError: It blocks, and it or an earlier command failed.
        """
        queue = self._unwrap()
        memory = buffer_for(queue, "buffer", buffer)
        there = Rect.inside("buffer", memory.nbytes, region, buffer_origin, buffer_pitches)

        def read(target: HostArray) -> Command:
            here = Rect.inside("host", target.nbytes, region, host_origin, host_pitches)
            enqueue, after = cl.clEnqueueReadBufferRect, queue.commands_of(wait_for)
            return rects.transfer(queue, enqueue, memory, there, target, here, after)

        return receive(queue, memory, host, read, blocking)

    def _describe(self) -> str:
        return f"on {self._device.name!r}"


def pinned_empty(queue: Queue, shape: Shape, dtype: DTypeLike) -> HostArray:
    """Make a NumPy array that goes to and from a device at the bus's speed.

    Pinning is slow and takes memory from the system, so keep such an array and use it again.

    Args:
        queue: A queue of that device.
        shape: The length of each dimension.
        dtype: The type of its elements.

    Returns:
        The array, not initialised. It stays pinned until its last view dies.

    Raises:
        CLError: The system or the device does not allow that much.
    """
    submitter = unwrap(instance("queue", queue, Queue))
    return pinned_array(submitter, counts("shape", shape), plain_dtype(dtype))
