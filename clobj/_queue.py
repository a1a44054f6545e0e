"""Queues, and the commands that move data."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import clraw as cl

from . import _exit, _monitor
from ._backlog import Backlog
from ._calls import call, create
from ._checks import count, instance, instances, kind_of
from ._command import Command
from ._context import Context, shared_context
from ._device import Device
from ._errors import CLError
from ._event import Event, WaitFor, wait_for_commands
from ._memory import DeviceData
from ._resource import Resource
from ._selection import default_device


class Queue(Resource[cl.cl_command_queue]):
    """Runs commands on one device: by default the best one, in the order given.

    Queues made without a context share one for each device.
    """

    _release_command = "clReleaseCommandQueue"
    _info_command = "clGetCommandQueueInfo"

    def __init__(
        self,
        context: Context | None = None,
        device: Device | None = None,
        *,
        profiling: bool = False,
        out_of_order: bool = False,
    ) -> None:
        if device is not None:
            instance("device", device, Device)
        if context is None:
            device = device or default_device()
            context = shared_context(device)
        elif isinstance(context, Device):
            raise TypeError("Queue's first argument is a Context; write Queue(device=device)")
        parent = instance("context", context, Context)._live()
        device = device or context.devices[0]
        if all(device._address != own._address for own in context.devices):
            raise ValueError(f"{device!r} is not one of the devices of {context!r}")
        bits = cl.CL_QUEUE_PROFILING_ENABLE * bool(profiling)
        bits |= cl.CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE * bool(out_of_order)
        handle = cl.cl_device_id(device._address)  # the context keeps it alive
        self._own(create(cl.clCreateCommandQueue, parent.handle, handle, bits), parent)
        self._context, self._device = context, device
        self._backlog = Backlog(in_order=not out_of_order)

    @property
    def context(self) -> Context:
        """The context that it belongs to."""
        return self._context

    @property
    def device(self) -> Device:
        """The device that runs its commands."""
        return self._device

    def write(
        self,
        mem: DeviceData,
        host: Any,
        *,
        offset: int = 0,
        blocking: bool = True,
        wait_for: WaitFor = None,
    ) -> Event:
        """Copy `host`, a NumPy array or any buffer, to the device, in its logical order."""
        event = self._own_data("mem", mem)._write(self, host, count("offset", offset), wait_for)
        return self._conclude(event, blocking)

    def read(
        self,
        mem: DeviceData,
        host: Any,
        *,
        offset: int = 0,
        blocking: bool = True,
        wait_for: WaitFor = None,
    ) -> Event:
        """Fill `host`, a writable NumPy array or buffer, from the device."""
        data = self._own_data("mem", mem)
        return data._read_into(self, host, count("offset", offset), blocking, wait_for)

    def fill(
        self,
        mem: DeviceData,
        value: Any,
        *,
        offset: int = 0,
        nbytes: int | None = None,
        wait_for: WaitFor = None,
    ) -> Event:
        """Repeat `value` over `mem`. For a Buffer it needs a size: a NumPy scalar, or bytes."""
        size = None if nbytes is None else count("nbytes", nbytes)
        data = self._own_data("mem", mem)
        return data._fill(self, value, count("offset", offset), size, wait_for)

    def marker(self, *, wait_for: WaitFor = None) -> Event:
        """An event for the end of `wait_for`, or by default of every command so far."""
        return self._submit(cl.clEnqueueMarkerWithWaitList, (), wait_for)

    def flush(self) -> None:
        """Start the commands so far, without waiting for them."""
        self._live()
        self._backlog.push()

    def finish(self, timeout: float | None = None) -> None:
        """Wait for every command so far, and raise if one failed or `timeout` seconds pass."""
        self.flush()
        wait_for_commands(self._backlog.snapshot(), timeout)
        self._backlog.raise_failure()

    def release(self) -> None:
        """Let go of the queue. Its pending commands still run; this does not wait for them."""
        super().release()
        self.__del__()

    def __del__(self, watch: Callable[[_monitor.Task], None] = _monitor.watch) -> None:
        backlog = getattr(self, "_backlog", None)
        if backlog is not None and backlog.commands:
            watch(backlog.drain)

    def _describe(self) -> str:
        return f"on {self._device.name!r}"

    def _own_data(self, name: str, mem: object) -> DeviceData:
        if not isinstance(mem, DeviceData):
            raise TypeError(f"{name} must be device memory, such as a Buffer, not {kind_of(mem)}")
        self._check_context(name, mem.context)
        return mem

    def _check_context(self, name: str, context: Context) -> None:
        if context._address != self._context._address:
            raise ValueError(f"{name} belongs to another context than the queue does")

    def _dependencies(self, wait_for: WaitFor) -> list[Command]:
        commands = []
        for event in instances("wait_for", wait_for, Event):
            command = event._command()
            self._check_context("wait_for", event._queue.context)
            # Enqueued behind an event that has failed, a command hangs some drivers.
            if command.poll() < 0:
                raise command.error()
            if command.parent is not self._reference and command.runner is None:
                command.push()
            commands.append(command)
        return commands

    def _submit(
        self,
        enqueue: Callable[..., int],
        arguments: tuple[Any, ...],
        wait_for: WaitFor,
        holds: object = None,
        subject: str = "",
    ) -> Event:
        """Enqueue one command, and keep `holds` alive until it is done."""
        queue, backlog = self._live(), self._backlog
        gates, handles, event = backlog.gates, None, cl.Ref()
        if wait_for is not None and (earlier := self._dependencies(wait_for)):
            handles = [command.handle for command in earlier]
            gates = (*gates, *(gate for command in earlier for gate in command.gates))
        if gates:
            gates = tuple({gate for gate in gates if gate.poll() > cl.CL_COMPLETE})
        try:
            call(enqueue, queue.handle, *arguments, len(handles or ()), handles, event)
            runner = self._context._runner
            command = Command(event.value, queue, enqueue.__name__, subject, holds, gates, runner)
            if backlog.in_order:
                backlog.gates = gates
            backlog.add(command)
        except CLError:
            raise
        except BaseException:
            if holds is not None:
                _exit.stranded.append(holds)
            raise
        return Event(command, self)

    def _conclude(self, event: Event, blocking: bool) -> Event:
        """Wait for a transfer, or see to it that its host memory is let go when it ends."""
        command = event._command()
        try:
            if blocking:
                event.wait()
        finally:
            if command.holds is not None:
                _monitor.watch(command.is_done)
        return event
