"""The commands of one queue that are not known to be done."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile

from .._base.accelerator import with_shortcut
from .._base.errors import CLError
from .._base.process import state
from .._base.waiting import wait_until
from .._devices.context_ref import allocate
from .blocker import Blocker
from .command import COMPLETE, Command

SWEEP_EVERY = 64
# Out of order, a longer backlog is swept past its first pending command only at `sweep_at`.
MOST_SWEPT_WHOLE = 128
# Beyond this many, an enqueue waits for the device to catch up, so that memory stays bounded. It
# gives up if a stride of commands outlasts its patience: they may be waiting for this very thread.
MOST_PENDING, STRIDE, PATIENCE_S = 16384, 512, 0.1

# Every backlog with a command in it. This keeps pending host memory out of the collector's reach.
busy: set[Backlog] = set()
# Those that a sweep is taking out of `busy`, and will put back if a command has just come.
leaving: set[Backlog] = set()


class Backlog:
    """Any thread may append to `commands`. Only a sweep removes any.

    An enqueue never waits for `lock`. So what it shares with a sweep is in lists and sets, which
    lock themselves, and each change is one operation on one of them.
    """

    __slots__ = (
        "__weakref__", "barrier", "blocker", "commands", "context_address", "dropped", "enqueuing",
        "failed", "in_order", "is_shared", "is_sweeping", "joined", "lock", "queue_address",
        "sweep_at",
    )  # fmt: skip

    def __init__(self, queue_address: int, context_address: int, in_order: bool) -> None:
        self.queue_address, self.context_address = queue_address, context_address
        self.in_order = in_order
        self.commands: list[Command] = []
        self.dropped = 0  # how many have left it from the front
        # An entry for each call that may have read `blocker`, and not yet added a command.
        self.enqueuing: list[None] = []
        self.blocker: Blocker | None = None  # which holds up every later command
        # These two are kept only when out of order.
        self.barrier: list[Command] = []  # only the last, which comes after the earlier ones
        self.joined: set[Command] = set()  # those that a later marker or barrier comes after
        self.is_shared = False  # whether other code has the queue's handle
        self.failed: Command | None = None  # the first failure that no caller has seen
        self.sweep_at = SWEEP_EVERY
        self.lock = threading.RLock()
        self.is_sweeping = False

    def add(self, command: Command) -> None:
        self.commands.append(command)
        if self not in busy:  # if it is leaving, it looks at its commands afterwards
            busy.add(self)

    @contextmanager
    def held_by(self, blocker: Blocker | None) -> Iterator[None]:
        """Around the enqueue of a command behind `blocker`, by a caller in `enqueuing`."""
        before, self.blocker = self.blocker, blocker if self.in_order else None
        if blocker and len(self.enqueuing) > 1:  # so a command may land behind it without knowing
            blocker.break_chain()
        try:
            yield
        except CLError:
            self.blocker = before
            raise

    def trim(self) -> None:
        """Keep it short. Called after an enqueue that has made it `sweep_at` long."""
        self.sweep()
        if len(self.commands) > MOST_PENDING and state.serial is None:
            for command in self.commands[: -MOST_PENDING // 2 : STRIDE]:
                if command.waits_for_user_event() or not wait_until(command.is_done, PATIENCE_S):
                    break
            self.sweep()

    def snapshot(self) -> list[Command]:
        return self.commands.copy()

    def not_joined(self) -> list[Command]:
        """The latest commands: to wait for these is to wait for all."""
        count = 4
        while True:  # slices need no lock, which the holder of `user_event_lock` must not wait for
            last = self.commands[-count:]
            found = [*takewhile(lambda each: each not in self.joined, reversed(last))]
            if len(found) < count:
                return found
            count *= 2

    def note_join(self, command: Command, joins_all: bool) -> None:
        """Hear of a marker or a barrier on an out-of-order queue."""
        if "Barrier" in command.name:
            self.barrier[:] = [command]
        if joins_all:
            self.joined.update([each for each in command.wait_list if each.outcome is None])

    def sweep(self) -> bool:
        """Drop the commands that are done. Return whether that was all of them."""
        with self.lock:
            # A finalizer can get here in the middle of this thread's own sweep.
            if not self.is_sweeping:
                try:
                    self.is_sweeping = True
                    self.drop_finished()
                finally:
                    self.is_sweeping = False
            return not self.commands

    @with_shortcut("drop_finished")
    def drop_finished(self) -> None:
        commands, pending, done, cell = self.commands, [], [], allocate("cl_int*")
        is_whole = not (self.in_order or MOST_SWEPT_WHOLE < len(commands) < self.sweep_at)
        for command in commands.copy() if is_whole else commands:
            status = command.poll(cell)
            if status > COMPLETE:
                if not is_whole:
                    break
                pending.append(command)
            else:
                done.append(command)
                if status:
                    self.note_failure(command)
        # A later wait for the whole queue will not find them. In order, the last covers the rest.
        for command in done[-1:] if self.in_order else done:
            command.synchronise()
            if command.outcome:
                self.note_failure(command)
        self.dropped += commands.index(pending[0]) if pending else len(done)
        commands[: len(done) + len(pending)] = pending
        if not self.in_order:
            self.joined.difference_update(done if commands else self.joined)
            for barrier in self.barrier.copy():
                if barrier.outcome is not None:
                    with suppress(ValueError):  # another thread has just put a later one there
                        self.barrier.remove(barrier)
        # Sweeping less often as it grows keeps the cost of each enqueue flat.
        left = len(commands)
        later = SWEEP_EVERY + left + (left // 8 if self.in_order else left)
        self.sweep_at = later if self.in_order or is_whole else min(later, self.sweep_at)
        if not commands and self in busy:
            self.leave_busy()

    def leave_busy(self) -> None:
        """In such a way that `busy_backlogs` never misses a command that is added meanwhile."""
        try:
            leaving.add(self)
            if not self.commands:
                busy.discard(self)
        finally:
            if self.commands:
                busy.add(self)
            leaving.discard(self)

    def note_failure(self, command: Command) -> None:
        if self.failed is None or self.failed.is_reported:
            self.failed = command

    def end(self) -> int:
        """A position that is after every command so far."""
        return len(self.commands) + self.dropped  # in this order, a sweep can only make it later

    def own_ends(self) -> list[tuple[Backlog, int]]:
        return [(self, self.end())]

    def has_passed(self, position: int) -> bool:
        return self.dropped >= position or self.sweep() or self.dropped >= position

    def has_run_up_to(self, position: int) -> bool:
        """Whether it has passed a position, or only a user event keeps it from that."""
        if self.drain() or self.dropped >= position:
            return True
        if self.in_order:
            return all(command.waits_for_user_event() for command in self.commands[:1])
        return self.has_stopped(self.up_to(position))

    def has_stopped(self, commands: list[Command]) -> bool:
        """Whether each of these is behind a user event or has ended. If so, it sweeps."""
        if not all(each.waits_for_user_event() or each.has_ended() for each in commands):
            return False
        self.sweep()  # since they may have ended after the caller's own sweep
        return True

    def up_to(self, position: int) -> list[Command]:
        """The commands that keep it from passing a position."""
        with self.lock:
            return self.commands[: max(position - self.dropped, 0)]

    def flush(self) -> None:
        """Make sure that every command will run without further calls."""
        for commands in (self.commands[-1:], self.commands):
            for command in commands[::-1]:
                command.flush()
                # A flush covers the whole queue, and in order the last command covers the rest.
                if command.is_flushed and (self.in_order or command.context.serial is None):
                    return

    def drain(self) -> bool:
        """Sweep, in a way that leads to True in the end."""
        with suppress(CLError):  # the next try may succeed
            self.flush()
        return self.sweep()

    def raise_failure(self) -> None:
        """Raise for a command that failed, once: its queue's later calls often succeed."""
        self.sweep()
        if self.failed is not None:
            with self.lock:
                failed, self.failed = self.failed, None
            if failed is not None and not failed.is_reported:
                raise failed.error()


def busy_backlogs() -> set[Backlog]:
    """Every backlog that was given a command before this call, and has it still."""
    return {*leaving, *busy}  # in this order, since one goes back to `busy` first


def ends_in(context_address: int) -> list[tuple[Backlog, int]]:
    """The positions that each queue of a context passes once all that is pending now is done."""
    backlogs = busy_backlogs()
    return [(each, each.end()) for each in backlogs if each.context_address == context_address]


def nothing_can_run() -> bool:
    """Whether every command of every queue is done, or behind a user event."""
    return all(each.drain() or each.has_stopped(each.snapshot()[::-1]) for each in busy_backlogs())
