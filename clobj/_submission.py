"""The part of a queue that enqueues commands, orders them, and waits for them."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import clraw as cl

from . import _exit, _monitor
from ._backlog import Backlog
from ._calls import call
from ._checks import instances
from ._command import Command
from ._context import Context
from ._device import Device
from ._errors import CLError
from ._event import Event, UserEvent, WaitFor, wait_for_commands
from ._gate import Gate, gate_lock
from ._host import HostArray
from ._process import state
from ._resource import Reference, Resource
from ._waiting import checked_timeout


class Submitter(Resource[cl.cl_command_queue]):
    _noun = "CommandQueue"
    _info_command = "clGetCommandQueueInfo"

    def _prepare(self, context: Context, device: Device, in_order: bool) -> None:
        self._context, self._device = context, device
        self._backlog = Backlog(in_order)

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
        self._backlog.is_shared = True
        return super().handle

    def marker(self, *, wait_for: WaitFor = None) -> Event:
        """An event for the end of `wait_for`, or by default of every command so far."""
        return self._submit(cl.clEnqueueMarkerWithWaitList, (), wait_for, joins=True)

    def barrier(self, *, wait_for: WaitFor = None) -> Event:
        """A marker that every later command waits for too."""
        event = self._submit(cl.clEnqueueBarrierWithWaitList, (), wait_for, joins=True)
        if not self._backlog.in_order:
            self._backlog.barriers = (*self._backlog.pending_barriers(), event._command())
        return event

    def flush(self) -> None:
        """Start the commands so far, without waiting for them."""
        queue = self._live()
        self._backlog.push()
        if self._backlog.is_shared and self._context._runner is None:
            call(cl.clFlush, queue.handle)

    def finish(self, timeout: float | None = None) -> None:
        """Wait for every command so far, and raise if one failed or `timeout` seconds pass."""
        deadline = time.perf_counter() + checked_timeout(timeout)
        self.flush()
        wait_for_commands(self._backlog.snapshot(), timeout)
        self._backlog.raise_failure()
        if self._backlog.is_shared:  # so others may have enqueued commands that it does not list
            marker = self._submit(cl.clEnqueueMarkerWithWaitList, (), None)
            marker.wait(max(deadline - time.perf_counter(), 0.05))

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

    def _check_context(self, name: str, context: Context) -> None:
        if context._address != self._context._address:
            raise ValueError(f"{name} belongs to another context than the queue does")

    def _submit(
        self,
        enqueue: Callable[..., int],
        arguments: tuple[Any, ...],
        wait_for: WaitFor,
        holds: object = None,
        subject: str = "",
        joins: bool = False,
    ) -> Event:
        """Enqueue one command, and keep `holds` alive until it is done.

        One that `joins` comes after every earlier command, unless `wait_for` names some.
        """
        queue, backlog = self._live(), self._backlog
        named = [] if wait_for is None else self._dependencies(wait_for)
        if not (named or backlog.gates) and backlog.in_order:
            return self._enqueue(queue, enqueue, arguments, [], (), holds, subject)
        # In this order, so that a user event can be set while a serial driver is busy.
        with state.serial.lock if state.serial else nullcontext(), gate_lock:
            for command in named:
                # Enqueued behind an event that has failed, a command hangs some drivers.
                if command.poll() < 0 or command.is_doomed:
                    raise command.error()
            # Spelled out, since not every driver honours barriers in an out-of-order queue.
            implied = [] if backlog.in_order else backlog.implied(joins and not named)
            earlier = named + implied
            gates = {*backlog.gates, *(gate for command in earlier for gate in command.upstream)}
            unset = tuple(gate for gate in gates if gate.is_shut)
            crosses = any(c.parent is not queue and not isinstance(c, Gate) for c in earlier)
            for gate in unset:
                gate.backlogs.add(backlog)
                gate.is_chain &= backlog.in_order and len(earlier) < 2 and not crosses
            event = self._enqueue(queue, enqueue, arguments, earlier, unset, holds, subject)
            if backlog.in_order:
                backlog.gates = unset
            return event

    def _submit_transfer(
        self,
        enqueue: Callable[..., int],
        arguments: tuple[Any, ...],
        wait_for: WaitFor,
        host: HostArray,
        memory: Reference | None,
    ) -> Event:
        """Enqueue a command that reads or writes `host`."""
        if host.nbytes <= self._context._quirks.largest_prompt_transfer:
            return self._submit(enqueue, arguments, wait_for, (host, memory))
        earlier = () if wait_for is None else instances("wait_for", wait_for, Event)
        gate = UserEvent(self._context._twin(self._live().parent))
        try:
            return self._submit(enqueue, arguments, (*earlier, gate), (host, memory))
        finally:
            gate.complete()

    def _dependencies(self, wait_for: WaitFor) -> list[Command]:
        commands = []
        for event in instances("wait_for", wait_for, Event):
            command = event._command()
            self._check_context("wait_for", event._context)
            if command.parent is not self._reference and command.runner is None:
                command.push()
            commands.append(command)
        return commands

    def _enqueue(
        self,
        queue: Reference,
        enqueue: Callable[..., int],
        arguments: tuple[Any, ...],
        earlier: list[Command],
        gates: tuple[Gate, ...],
        holds: object,
        subject: str,
    ) -> Event:
        event, context = cl.Ref(), self._context
        handles = [command.handle for command in earlier] or None
        try:
            call(enqueue, queue.handle, *arguments, len(earlier), handles, event)
            name = enqueue.__name__
            command = Command(event.value, queue, name, subject, holds, gates, context._runner)
            self._backlog.add(command)
        except CLError:
            raise
        except BaseException:
            if holds is not None:
                _exit.stranded.append(holds)
            raise
        return Event.__new__(Event)._attach(command, context, self._backlog)

    def _conclude(self, event: Event, blocking: bool = False) -> Event:
        """Wait for a command, or see to it that what it holds is let go when it ends."""
        command = event._command()
        try:
            if blocking:
                event.wait()
        finally:
            if command.holds is not None:
                _monitor.watch(command.is_done)
        return event
