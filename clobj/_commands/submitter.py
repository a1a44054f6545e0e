"""What is inside a Queue: it enqueues commands, lists them in its backlog, and waits for them."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import numpy as np

import clraw as cl

from .._base import dispatcher
from .._base.calls import call, invoke, raise_unless_freed
from .._base.checks import instances
from .._base.errors import CLError
from .._base.host import HostArray, is_mapped
from .._base.process import state
from .._base.reference import Reference
from .._base.waiting import checked_timeout
from .._base.wrapper import unwrap
from .._compiler.kernel_ref import KernelRef
from .._devices.context import Context, helpers_of, pool_of
from .._devices.context_ref import NO_POINTER
from .._devices.device import DeviceRef
from .._devices.properties import Checked, create_queue
from .._tracking import profiling
from .._tracking.backlog import Backlog, busy
from .._tracking.blocker import Blocker
from .._tracking.command import COMPLETE, Command, WaitList, never_freed
from .._tracking.deferral import deferred
from .._tracking.event import Event, WaitFor, new_event
from .._tracking.throttle import Throttle
from .._tracking.user_command import UserCommand, ordering
from .._tracking.waits import wait_for_commands, wait_for_success
from .geometry import Geometry
from .marked_launch import MarkedLaunch
from .observers import observers
from .overtaking import after_reads_into, note_read
from .ownership import check_acquired
from .target import Enqueue, Target, Uses
from .wait_lists import blocker_for, flush_other_queues, list_as_follower, wait_list_for

LAUNCH = "clEnqueueNDRangeKernel"
NOTHING = nullcontext()
HOST_MEMORY_LIMIT = 2**29  # of the Throttle for transfers that do not block


class Submitter(Target):
    __slots__ = (
        "backlog", "cached_calls", "public_context", "public_queue", "reference", "throttle",
    )  # fmt: skip

    def __init__(
        self, reference: Reference, public_context: Context, device: DeviceRef, in_order: bool
    ) -> None:
        """The `parent` of the queue's `reference` is what is inside `public_context`."""
        super().__init__(reference.parent, device, pool_of(public_context))
        self.reference, self.public_context = reference, public_context
        self.public_queue: Callable[[], Any] = lambda: None  # a weak reference, if it has one
        self.backlog = Backlog(int(reference.handle), self.context.address, in_order)
        self.throttle = Throttle(self.backlog.own_ends, HOST_MEMORY_LIMIT)
        self.cached_calls: dict[Any, Any] = {}  # those of clobj.numpy, by their signatures
        if self.context.quirks.releases_wait:
            state.deferral = deferred

    @classmethod
    def create(
        cls,
        public_context: Context,
        device: DeviceRef,
        bits: int = 0,
        properties: Checked | None = None,
    ) -> Submitter:
        context = unwrap(public_context)
        handle = create_queue(context.handle, device, bits, properties or {})
        in_order = not bits & cl.CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE
        reference = Reference(handle, cl.clReleaseCommandQueue, context)
        queue = cls(reference, public_context, device, in_order)
        if properties:
            profiling.own_properties[queue.backlog] = properties
        return queue

    def __del__(
        self, watch: Callable[[dispatcher.Task], None] = dispatcher.watch, busy: set[Backlog] = busy
    ) -> None:
        backlog = getattr(self, "backlog", None)
        if backlog is not None and (backlog.commands or backlog in busy):
            watch(backlog.drain)

    @property
    def handle(self) -> cl.cl_command_queue | None:
        return self.reference.handle  # type: ignore[no-any-return]

    def submitter(self) -> Submitter:
        return self

    def private_queue(self, number: int = 0) -> Submitter:
        """A queue for the same device that users cannot hold up."""
        helpers, key = helpers_of(self.public_context), ("queue", self.device.address, number)
        queue: Submitter | None = helpers.get(key)
        if queue is None:
            # With a Context of its own, so that the user's does not hold what holds it.
            context = Context.from_int_ptr(self.context.address)
            queue = Submitter.create(context, self.device)
            queue.pool = self.pool
            queue = helpers.setdefault(key, queue)
        return queue

    def commands_of(self, wait_for: WaitFor) -> WaitList:
        if wait_for is None:
            return ()
        commands = [unwrap(event) for event in instances("wait_for", wait_for, Event)]
        for command in commands:
            self.check_context("wait_for", command.context)
        return commands

    def event_of(self, command: Command) -> Event:
        return new_event(command, self.public_context, self.backlog)

    def marker(self, after: WaitList) -> Command:
        return self.submit(cl.clEnqueueMarkerWithWaitList, (), after, joins=True)

    def barrier(self, after: WaitList) -> Command:
        return self.submit(cl.clEnqueueBarrierWithWaitList, (), after, joins=True)

    def launch(
        self, kernel: KernelRef, geometry: Geometry, after: WaitList, keep: Uses, holds: Uses
    ) -> Command:
        backlog, context = self.backlog, self.context
        needs_marker = context.quirks.status_waits
        # With nothing to order, hold or observe, it goes straight to the driver.
        if state.is_fast and not (
            after or holds or backlog.blocker or backlog.barrier or needs_marker
        ):
            command, event = (
                Command(None, self.reference, context, LAUNCH, kernel.subject),
                kernel.event,
            )
            rank, offset, sizes, local = geometry.for_c
            try:
                backlog.enqueuing.append(None)
                if backlog.blocker:  # another thread has just put a command behind one
                    return self.launch(kernel, geometry, after, keep, holds)
                queue = backlog.queue_address
                code = context.functions.clEnqueueNDRangeKernel(
                    queue, kernel.address, rank, offset, sizes, local, 0, NO_POINTER, event
                )
            finally:  # after Ctrl-C too, if that came just as the driver returned
                command.address, event[0] = event[0] or None, 0
                try:
                    if command.address:
                        backlog.commands.append(command)
                        if backlog not in busy:
                            busy.add(backlog)
                finally:
                    backlog.enqueuing.pop()
            if not code:
                if len(backlog.commands) >= backlog.sweep_at:
                    backlog.trim()
                return command
            geometry.explain(code, kernel.subject)
            raise_unless_freed(code, LAUNCH)
        arguments = (kernel.handle, *geometry.for_clraw)
        try:
            # So that no user event gets between the launch and its marker.
            with ordering() if needs_marker else NOTHING:
                enqueue = cl.clEnqueueNDRangeKernel
                return self.watch(self.submit(enqueue, arguments, after, holds, kernel.subject))
        except CLError as error:
            geometry.explain(error.code, kernel.subject)
            raise

    def transfer(
        self,
        enqueue: Enqueue,
        arguments: tuple[Any, ...],
        after: WaitList,
        host: HostArray,
        memory: Reference,
    ) -> Command:
        context, is_pageable = self.context, not is_mapped(host)
        if context.pending_reads and is_pageable and "Write" in enqueue.__name__:
            after = [*after, *after_reads_into(host, context)]
        if not (is_pageable and host.nbytes > context.largest_prompt_transfer):
            return self.submit(enqueue, arguments, after, (host, memory))
        enqueued = UserCommand.create(context)  # behind which the driver does not block
        try:
            return self.submit(enqueue, arguments, [*after, enqueued], (host, memory))
        finally:
            enqueued.set_status(COMPLETE)

    def submit(
        self,
        enqueue: Enqueue,
        arguments: tuple[Any, ...],
        after: WaitList,
        uses: Uses = (),
        subject: str = "",
        joins: bool = False,
    ) -> Command:
        """Enqueue one command, and keep what it `uses` alive for as long as it needs.

        One that `joins` comes after every earlier command, unless `after` names some.
        """
        backlog, queue = self.backlog, self.reference
        check_acquired(self, uses)
        flush_other_queues(after, queue)
        try:
            backlog.enqueuing.append(None)
            if not (after or backlog.blocker or state.serial) and backlog.in_order:
                command = self._enqueue(enqueue, arguments, [], None, uses, subject)
            else:
                with ordering():
                    wait_list = wait_list_for(backlog, after, joins)
                    unset = blocker_for(backlog, wait_list, queue)
                    with backlog.held_by(unset):
                        command = self._enqueue(enqueue, arguments, wait_list, unset, uses, subject)
                    list_as_follower(command, wait_list)
                    if joins and not backlog.in_order:
                        backlog.note_join(command, joins_all=not after)
        finally:
            backlog.enqueuing.pop()
        if len(backlog.commands) >= backlog.sweep_at:
            backlog.trim()
        return command

    def submit_from_finalizer(
        self, enqueue: Enqueue, arguments: tuple[Any, ...], after: Command, uses: Uses
    ) -> Command:
        """As `submit`, behind one command of this queue, but with no lock but a serial driver's."""
        backlog, wait_list = self.backlog, [] if after.outcome is not None else [after]
        try:
            backlog.enqueuing.append(None)
            with state.turn():  # a finalizer has it already
                unset = Blocker.after([backlog.blocker, after.blocker])
                return self._enqueue(enqueue, arguments, wait_list, unset, uses, "")
        finally:
            backlog.enqueuing.pop()

    def _enqueue(
        self,
        enqueue: Enqueue,
        arguments: tuple[Any, ...],
        wait_list: WaitList,
        blocker: Blocker | None,
        uses: Uses,
        subject: str,
    ) -> Command:
        name = enqueue.__name__
        holds = [each for each in uses if is_needed_until_done(each)] or None
        kind = MarkedLaunch if name == LAUNCH and self.context.quirks.status_waits else Command
        command = kind(None, self.reference, self.context, name, subject, holds, blocker)
        command.wait_list = wait_list
        with command.marking() if isinstance(command, MarkedLaunch) else NOTHING:
            if state.has_timeline:
                self._send_observed(command, enqueue, arguments, uses)
            else:
                self._send(command, enqueue, arguments, uses, wait_list)
        return command

    def _send(
        self,
        command: Command,
        enqueue: Enqueue,
        arguments: tuple[Any, ...],
        uses: Uses,
        wait_list: WaitList,
    ) -> None:
        event, handles = cl.Ref(), [each.handle for each in wait_list] or None
        try:
            call(enqueue, command.parent.handle, *arguments, len(wait_list), handles, event)
            command.address = int(event.value)
            self.backlog.add(command)
        except CLError:
            raise
        except BaseException:
            command.address = event.value and int(event.value)
            self.hold_behind_a_marker(uses, command.parent, command.blocker)
            raise

    def _send_observed(
        self, command: Command, enqueue: Enqueue, arguments: tuple[Any, ...], uses: Uses
    ) -> None:
        with ordering():
            wait_list, current = command.wait_list, observers.copy()
            if current:
                with current[0].muting():
                    command.parent, more = profiling.route(
                        self.backlog, self.reference, self.device
                    )
                wait_list = [*wait_list, *more]
            self._send(command, enqueue, arguments, uses, wait_list)
            for observer in current:
                observer.note(command, arguments, self.device, self.backlog)

    def hold_behind_a_marker(
        self, uses: Uses, queue: Reference, blocker: Blocker | None = None
    ) -> None:
        """Follow commands that may have been enqueued, but have no event, with one that has."""
        never_freed.append(entry := lambda: uses)  # which is equal only to itself
        event, name = cl.Ref(), "clEnqueueMarkerWithWaitList"
        if not invoke(cl.clEnqueueMarkerWithWaitList, queue.handle, 0, None, event):
            marker = Command(int(event.value), queue, self.context, name, "", uses, blocker)
            self.backlog.add(marker)
            dispatcher.watch(marker.has_ended)
            never_freed.remove(entry)

    def watch(self, command: Command) -> Command:
        if (holds := command.holds) is not None:
            if self.context.pending_reads is not None and "Read" in command.name:
                note_read(self.context.pending_reads, command)
            else:
                dispatcher.watch(command.has_ended)
            if nbytes := host_bytes_in(holds):
                self.throttle.add(nbytes)
        return command

    def wait(self, command: Command) -> Command:
        """In the place of `watch`: wait for a command, and raise if it or an earlier one failed."""
        try:
            wait_for_success(command, self.backlog)
        finally:
            self.watch(command)
        return command

    def flush(self) -> None:
        self.backlog.flush()
        if self.backlog.is_shared and self.context.serial is None:
            call(cl.clFlush, self.reference.handle)

    def finish(self, timeout: float | None) -> None:
        deadline, backlog = time.perf_counter() + checked_timeout(timeout), self.backlog
        self.flush()
        last, end = backlog.commands[-1:] if backlog.in_order else backlog.snapshot(), backlog.end()
        if not backlog.sweep():
            wait_for_commands(last, timeout)
            # Threads, and failures, can make the list's order differ from the driver's.
            if backlog.in_order and not backlog.has_passed(end):
                wait_for_commands(backlog.up_to(end), max(deadline - time.perf_counter(), 0))
        backlog.raise_failure()
        if backlog.is_shared:  # so others may have enqueued commands that it does not list
            marker = self.submit(cl.clEnqueueMarkerWithWaitList, (), ())
            self.event_of(marker).wait(max(deadline - time.perf_counter(), 0.05))


def is_needed_until_done(used: object) -> bool:
    return not isinstance(used, Reference) or used.is_needed_until_done()


def host_bytes_in(holds: object) -> int:
    """`holds` is a list, or from the accelerator just the host's memory."""
    held = holds if isinstance(holds, list) else [holds]
    hosts = [each for each in held if isinstance(each, np.ndarray | memoryview)]
    return sum(each.nbytes for each in hosts if not is_mapped(each))
