"""The part of a queue that enqueues commands, orders them, and waits for them."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any, Self

import clraw as cl

from .._base import dispatcher as _monitor
from .._base.calls import call, invoke, raise_unless_freed
from .._base.checks import instances
from .._base.errors import CLError
from .._base.host import HostArray, is_mapped
from .._base.process import state
from .._base.resource import Reference, Resource
from .._base.waiting import checked_timeout
from .._devices.context import Context
from .._devices.device import Device
from .._devices.driver import NO_POINTER
from .._memory.buffer_ref import Block
from .._tracking.backlog import Backlog, busy
from .._tracking.command import Command, stranded
from .._tracking.event import Event, UserEvent, WaitFor, wait_for_commands
from .._tracking.user_event import Gate, ordering
from .geometry import Geometry, place_of
from .marked_launch import TrailedLaunch
from .overtaking import holding_back, note_read
from .target import Sink, Uses

if TYPE_CHECKING:
    from .._kernels.binding import Binding

LAUNCH = "clEnqueueNDRangeKernel"
NOTHING = nullcontext()
new_object = object.__new__


class Submitter(Resource[cl.cl_command_queue], Sink):
    __slots__ = ("__dict__", "_backlog", "_context", "_driver", "_place")
    _noun = "CommandQueue"
    _info_command = "clGetCommandQueueInfo"

    def _prepare(self, context: Context, device: Device, in_order: bool) -> None:
        self._context, self._device, self._driver = context, device, context._driver
        self._place = place_of(context._address, device._address)
        self._backlog = Backlog(self._address, context._address, in_order)

    def _twin(self, reference: Reference) -> Self:
        twin = super()._twin(reference)
        twin._backlog, twin._context = self._backlog, self._context
        twin._driver, twin._place = self._driver, self._place
        return twin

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
        self._backlog.share()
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
        if self._backlog.is_shared and self._driver.runner is None:
            call(cl.clFlush, queue.handle)

    def finish(self, timeout: float | None = None) -> None:
        """Wait for every command so far, and raise if one failed or `timeout` seconds pass."""
        deadline, backlog = time.perf_counter() + checked_timeout(timeout), self._backlog
        self.flush()
        last, end = backlog.commands[-1:] if backlog.in_order else backlog.snapshot(), backlog.end()
        wait_for_commands(last, timeout)
        # Threads, and failures, can make the list's order differ from the driver's.
        if backlog.in_order and not backlog.has_passed(end):
            rest = backlog.commands[: max(end - backlog.dropped, 0)]
            wait_for_commands(rest, max(deadline - time.perf_counter(), 0))
        backlog.raise_failure()
        if backlog.is_shared:  # so others may have enqueued commands that it does not list
            marker = self._submit(cl.clEnqueueMarkerWithWaitList, (), None)
            marker.wait(max(deadline - time.perf_counter(), 0.05))

    def __del__(self, watch: Callable[[_monitor.Task], None] = _monitor.watch) -> None:
        backlog = getattr(self, "_backlog", None)
        if backlog is not None and backlog.commands:
            watch(backlog.drain)

    def _describe(self) -> str:
        return f"on {self._device.name!r}"

    def _launch(
        self, binding: Binding, geometry: Geometry, wait_for: WaitFor, keep: Uses, holds: Uses
    ) -> Event:
        queue, backlog, cell = self._reference, self._backlog, binding.event
        is_plain = state.is_plain and not (holds or backlog.gates or backlog.barriers)
        is_trailed = self._context._quirks.status_waits
        if is_plain and wait_for is None and not is_trailed and queue and queue.handle is not None:
            command = Command(None, queue, self._driver, LAUNCH, binding.subject)
            rank, offset, sizes, local = geometry.for_c
            try:
                backlog.entering += 1
                if backlog.gates:  # another thread has just put a command behind one
                    return self._launch(binding, geometry, wait_for, keep, holds)
                code = self._driver.clEnqueueNDRangeKernel(
                    self._address, binding.address, rank, offset, sizes, local, 0, NO_POINTER, cell
                )
            finally:  # after Ctrl-C too, if that came just as the driver returned
                backlog.entering -= 1
                command.address, cell[0] = cell[0] or None, 0
                if command.address:
                    backlog.commands.append(command)
                    busy.add(backlog)
            if not code:
                if len(backlog.commands) >= backlog.sweep_at:
                    backlog.trim()
                return new_object(Event)._attach(command, self._context, backlog)
            raise_unless_freed(code, LAUNCH)
        arguments = (binding.kernel.handle, *geometry.for_clraw)
        request = (cl.clEnqueueNDRangeKernel, arguments, wait_for, holds, binding.subject)
        if is_trailed:
            with ordering():  # so that no user event gets between the launch and its marker
                return self._conclude(self._submit(*request))
        return self._conclude(self._submit(*request))

    def _submit(
        self,
        enqueue: Callable[..., int],
        arguments: tuple[Any, ...],
        wait_for: WaitFor,
        uses: Uses = (),
        subject: str = "",
        joins: bool = False,
    ) -> Event:
        """Enqueue one command, and keep what it `uses` alive for as long as it needs.

        One that `joins` comes after every earlier command, unless `wait_for` names some.
        """
        queue, backlog = self._live(), self._backlog
        named = [] if wait_for is None else self._dependencies(wait_for)
        try:
            backlog.entering += 1
            if not (named or backlog.gates or state.serial) and backlog.in_order:
                event = self._enqueue(queue, enqueue, arguments, [], (), uses, subject)
            else:
                with ordering():
                    earlier, gates = self._order(queue, named, joins)
                    with backlog.held_by(gates):
                        event = self._enqueue(
                            queue, enqueue, arguments, earlier, gates, uses, subject
                        )
        finally:
            backlog.entering -= 1
        if len(backlog.commands) >= backlog.sweep_at:
            backlog.trim()
        return event

    def _order(
        self, queue: Reference, named: list[Command], joins: bool
    ) -> tuple[list[Command], tuple[Gate, ...]]:
        """The wait list of a new command, and the unset user events that it comes after."""
        backlog = self._backlog
        for command in named:
            # Enqueued behind an event that has failed, a command hangs some drivers.
            if command.poll() < 0 or command.is_doomed:
                raise command.error()
        if named and self._context._quirks.ends_flushes_whole:
            backlog.push()  # so that what this waits for does not hold up earlier commands
        # Spelled out, since not every driver honours barriers in an out-of-order queue.
        earlier = named + ([] if backlog.in_order else backlog.implied(joins and not named))
        gates = {*backlog.gates, *(gate for command in earlier for gate in command.upstream)}
        unset = tuple(gate for gate in gates if gate.is_shut)
        crosses = any(c.parent is not queue and not isinstance(c, Gate) for c in earlier)
        for gate in unset:
            gate.backlogs.add(backlog)
            gate.is_chain &= backlog.in_order and len(earlier) < 2 and not crosses
        return earlier, unset

    def _submit_transfer(
        self,
        enqueue: Callable[..., int],
        arguments: tuple[Any, ...],
        wait_for: WaitFor,
        host: HostArray,
        memory: Reference,
    ) -> Event:
        reads, is_pageable = self._driver.reads, not is_mapped(host)
        may_overtake = reads and is_pageable and "Write" in enqueue.__name__
        would_block = is_pageable and host.nbytes > self._driver.largest_prompt_transfer
        if not (may_overtake or would_block):
            return self._submit(enqueue, arguments, wait_for, (host, memory))
        earlier = [] if wait_for is None else [*instances("wait_for", wait_for, Event)]
        context = self._context._twin(self._live().parent)
        earlier += holding_back(reads, host, context) if reads and may_overtake else []
        gates = [UserEvent(context)] if would_block else []
        try:
            return self._submit(enqueue, arguments, [*earlier, *gates], (host, memory))
        finally:
            for gate in gates:
                gate.complete()

    def _dependencies(self, wait_for: WaitFor) -> list[Command]:
        commands = []
        for event in instances("wait_for", wait_for, Event):
            command = event._command()
            self._check_context("wait_for", event._context)
            if command.parent is not self._reference and command.driver.runner is None:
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
        uses: Uses,
        subject: str,
    ) -> Event:
        holds = [each for each in uses if type(each) is not Block] or None
        is_trailed = enqueue.__name__ == LAUNCH and self._context._quirks.status_waits
        kind = TrailedLaunch if is_trailed else Command
        command = kind(None, queue, self._driver, enqueue.__name__, subject, holds, gates)
        command.earlier = earlier
        with command.trailing() if isinstance(command, TrailedLaunch) else NOTHING:
            if state.recorders:
                self._send_on_record(command, enqueue, arguments, uses)
            else:
                self._send(command, enqueue, arguments, uses, earlier)
        return new_object(Event)._attach(command, self._context, self._backlog)

    def _send(
        self,
        command: Command,
        enqueue: Callable[..., int],
        arguments: tuple[Any, ...],
        uses: Uses,
        earlier: Sequence[Command],
    ) -> None:
        event, handles = cl.Ref(), [each.handle for each in earlier] or None
        try:
            call(enqueue, command.parent.handle, *arguments, len(earlier), handles, event)
            command.address = int(event.value)
            self._backlog.add(command)
        except CLError:
            raise
        except BaseException:
            command.address = event.value and int(event.value)
            self._cover(command.parent, uses, command.gates)
            raise

    def _send_on_record(
        self, command: Command, enqueue: Callable[..., int], arguments: tuple[Any, ...], uses: Uses
    ) -> None:
        with ordering():
            earlier, recorders = command.earlier, state.recorders
            for recorder in recorders[:1]:
                with recorder.muting():
                    command.parent, strays = recorder.detours.route(self, command.parent)
                earlier = [*earlier, *strays]
            self._send(command, enqueue, arguments, uses, earlier)
            for recorder in recorders:
                recorder.note(self, command, arguments)

    def _cover(self, queue: Reference, uses: Uses, gates: tuple[Gate, ...] = ()) -> None:
        """Follow commands that may have been enqueued, but have no event, with one that has."""
        stranded.append(uses)
        event, name = cl.Ref(), "clEnqueueMarkerWithWaitList"
        if not invoke(cl.clEnqueueMarkerWithWaitList, queue.handle, 0, None, event):
            marker = Command(int(event.value), queue, self._driver, name, "", uses, gates)
            self._backlog.add(marker)
            _monitor.watch(marker.has_ended)
            stranded[:] = [each for each in stranded if each is not uses]

    def _conclude(self, event: Event, blocking: bool = False) -> Event:
        command = event._command()
        try:
            if blocking:
                event.wait()
        finally:
            if command.holds is not None:
                if self._driver.reads is not None and "Read" in command.name:
                    note_read(self._driver.reads, command)
                else:
                    _monitor.watch(command.has_ended)
        return event
