"""Semaphores, which put a queue's commands in order with another queue's or another API's."""

from __future__ import annotations

import ctypes
import threading

import clraw as cl

from .._base.calls import call, create, query
from .._base.errors import CLError
from .._base.reference import Reference
from .._base.resource import Resource
from .._base.wrapper import unwrap
from .._commands.external import unblocked
from .._commands.submitter import Submitter
from .._devices.context import Context, context_of, context_ref, member_of
from .._devices.context_ref import ContextRef
from .._devices.device import Device, DeviceRef
from .._devices.properties import flattened
from .._memory.external import import_fd
from .._tracking.command import Command, WaitList

CREATE = "clCreateSemaphoreWithPropertiesKHR"
OPAQUE_FD = cl.CL_SEMAPHORE_HANDLE_OPAQUE_FD_KHR


class SemaphoreRef(Reference):
    """Its `parent` is its context.

    Signals and waits must take turns, or a driver may block in the enqueue. That can be checked
    only while it is not `is_shared`, when clobj knows of them all.
    """

    __slots__ = ("device", "is_shared", "is_signalled", "last", "lock")

    def __init__(
        self, handle: cl.cl_semaphore_khr, context: ContextRef, device: DeviceRef, is_shared: bool
    ) -> None:
        super().__init__(handle, cl.clReleaseSemaphoreKHR, context)
        self.device, self.is_shared = device, is_shared
        self.is_signalled = False  # once the commands so far are done
        self.last: Command | None = None
        self.lock = threading.RLock()

    def signal(self, queue: Submitter, after: WaitList) -> Command:
        command = self._submit(queue, after, signals=True)
        queue.flush()  # another API cannot
        return command

    def wait(self, queue: Submitter, after: WaitList) -> Command:
        command = self._submit(queue, after, signals=False)
        if not queue.backlog.in_order:
            queue.barrier([command])
        return command

    def _submit(self, queue: Submitter, after: WaitList, signals: bool) -> Command:
        queue.check_context("semaphore", self.parent)
        if queue.device.address != self.device.address:
            raise ValueError("semaphore is for another device; make it with device=queue.device")
        enqueue = cl.clEnqueueSignalSemaphoresKHR if signals else cl.clEnqueueWaitSemaphoresKHR
        if signals and not (after or queue.backlog.in_order):
            after = [queue.barrier(())]
        with unblocked(queue, after), self.lock:
            if not self.is_shared:
                self._check_turn(signals)
                after = [*after, self.last] if self.last else after
            # The driver keeps a semaphore for the commands that use it.
            command = queue.submit(enqueue, (1, [self.handle], None), after)
            self.is_signalled, self.last = signals, None if self.is_shared else command
        return command

    def _check_turn(self, signals: bool) -> None:
        if signals and self.is_signalled:
            raise ValueError(
                "the Semaphore is signalled already; wait for it before the next signal"
            )
        if not (signals or self.is_signalled):
            raise ValueError(
                "nothing has signalled the Semaphore; enqueue each signal before its wait"
            )


class Semaphore(Resource[cl.cl_semaphore_khr, SemaphoreRef]):
    """A binary semaphore, for `queue.signal` and `queue.wait_for_semaphore`.

    Args:
        context: The context that it belongs to.
        fd: The opaque file descriptor of another API's semaphore, to import. It stays the
            caller's, who may close it at once. By default, the semaphore is a new one.
        device: The device whose queues use it. By default, the first of `context`.
        exportable: Whether a new one can be given to another API, by `export_fd`.

    Raises:
        OSError: `fd` is not open.
        ValueError: Both `fd` and `exportable` are given, or `device` is not one of the context's.
        CLError: The device lacks `cl_khr_semaphore`, or for `fd` and `exportable`,
            `cl_khr_external_semaphore_opaque_fd`. Or `exportable` is set, and the device only
            imports semaphores, as NVIDIA's do.
    """

    _handle_type = cl.cl_semaphore_khr
    _info_command = "clGetSemaphoreInfoKHR"

    def __init__(
        self,
        context: Context,
        fd: int | None = None,
        *,
        device: Device | None = None,
        exportable: bool = False,
    ) -> None:
        inner = context_ref(context)
        device = context.devices[0] if device is None else device
        member, is_shared = member_of(context, inner, device), fd is not None or bool(exportable)
        if fd is not None and exportable:
            raise ValueError("an imported Semaphore cannot be exported; pass on its fd instead")
        if is_shared:
            member.require("cl_khr_external_semaphore_opaque_fd", "external semaphores", CREATE)
        else:
            member.require("cl_khr_semaphore", "semaphores", CREATE)
        properties = {cl.CL_SEMAPHORE_TYPE_KHR: [cl.CL_SEMAPHORE_TYPE_BINARY_KHR]}
        if len(inner.devices) > 1:
            properties[cl.CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR] = [member.address, 0]
        if exportable:
            if OPAQUE_FD not in member.info(cl.CL_DEVICE_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR):
                cause = (
                    f"{member.name} has no semaphores that it can export; export one from the other"
                    " API, and pass its fd"
                )
                raise CLError(cl.CL_INVALID_OPERATION, CREATE, cause)
            properties[cl.CL_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR] = [OPAQUE_FD, 0]

        def create_from(duplicate: int | None) -> SemaphoreRef:
            listed = flattened(properties | ({} if duplicate is None else {OPAQUE_FD: [duplicate]}))
            handle = create(cl.clCreateSemaphoreWithPropertiesKHR, inner.handle, listed)
            return SemaphoreRef(handle, inner, member, is_shared)

        self._context, self._device, self._may_export = context, device, bool(exportable)
        self._hold(create_from(None) if fd is None else import_fd(fd, create_from))

    def _adopt(self, handle: cl.cl_semaphore_khr) -> None:
        self._context = context_of(cl.clGetSemaphoreInfoKHR, handle, cl.CL_SEMAPHORE_CONTEXT_KHR)
        inner, self._device = unwrap(self._context), self._context.devices[0]
        if len(inner.devices) > 1:
            token = cl.CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR
            self._device = Device.from_int_ptr(
                int(query(cl.clGetSemaphoreInfoKHR, handle, token)[0])
            )
        member = member_of(self._context, inner, self._device)
        self._may_export = True  # as far as clobj knows
        call(cl.clRetainSemaphoreKHR, handle)
        self._hold(SemaphoreRef(handle, inner, member, is_shared=True))

    @property
    def context(self) -> Context:
        """The context that it belongs to."""
        return self._context

    @property
    def device(self) -> Device:
        """The device whose queues use it."""
        return self._device

    @property
    def handle(self) -> cl.cl_semaphore_khr:
        """The clraw handle, which is valid for as long as this object is."""
        self._unwrap().is_shared = True
        return super().handle

    def export_fd(self) -> int:
        """Export it for another API, or another process.

        Returns:
            A new opaque file descriptor, which the caller closes or hands over.

        Raises:
            CLError: It was not made with `exportable=True`.
        """
        semaphore, fd = self._unwrap(), ctypes.c_int(-1)
        request = (
            semaphore.handle,
            semaphore.device.handle,
            OPAQUE_FD,
            ctypes.sizeof(fd),
            fd,
            None,
        )
        if not self._may_export:
            cause = "the Semaphore was not made with exportable=True"
            raise CLError(cl.CL_INVALID_VALUE, "clGetSemaphoreHandleForTypeKHR", cause)
        call(cl.clGetSemaphoreHandleForTypeKHR, *request)
        return fd.value
