"""The commands of one queue that are not known to be done."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from .._base.accelerator import with_shortcut
from .._base.errors import CLError
from .._base.process import state
from .._base.waiting import wait_until
from .._devices.driver import allocate
from .command import COMPLETE, Command
from .user_event import Gate, ordering

SWEEP_EVERY = 64
# Beyond this many, an enqueue waits for the device to catch up, so that memory stays bounded. It
# gives up if a stride of commands outlasts its patience: they may be waiting for this very thread.
MOST_PENDING, STRIDE, PATIENCE_S = 16384, 512, 0.1

# Every backlog with a command in it. This keeps pending host memory out of the collector's reach.
busy: set[Backlog] = set()


class Backlog:
    """Any thread may append to `commands`. Only a sweep removes any."""

    __slots__ = (
        "__weakref__", "barriers", "commands", "dropped", "entering", "failed", "gates", "home",
        "in_order", "is_shared", "is_sweeping", "lock", "queue", "sweep_at",
    )  # fmt: skip

    def __init__(self, queue: int, home: int, in_order: bool) -> None:
        self.queue, self.home = queue, home  # the addresses of the queue and of its context
        self.in_order = in_order
        self.commands: list[Command] = []
        self.dropped = 0  # how many have left it from the front
        self.entering = 0  # the calls that may have read `gates`, and not yet added their command
        self.gates: tuple[Gate, ...] = ()  # the user events that hold up every later command
        self.barriers: tuple[Command, ...] = ()  # kept only when out of order
        self.is_shared = False  # whether other code has the queue's handle
        self.failed: Command | None = None  # the first failure that no caller has seen
        self.sweep_at = SWEEP_EVERY
        self.lock = threading.RLock()
        self.is_sweeping = False

    def add(self, command: Command) -> None:
        self.commands.append(command)
        busy.add(self)

    @contextmanager
    def held_by(self, gates: tuple[Gate, ...]) -> Iterator[None]:
        """Around the enqueue of a command that comes after `gates`, by a caller in `entering`."""
        before, self.gates = self.gates, gates if self.in_order else ()
        if self.entering > 1:  # so a command may land behind them without knowing of them
            for gate in gates:
                gate.is_chain = False
        try:
            yield
        except CLError:
            self.gates = before
            raise

    def share(self) -> None:
        """Hear that other code has the queue's handle, and may enqueue commands of its own."""
        self.is_shared = True
        for recorder in state.recorders[:1]:
            with ordering():
                recorder.detours.end(self)

    def trim(self) -> None:
        """Keep it short. Called after an enqueue that has made it `sweep_at` long."""
        self.sweep()
        if len(self.commands) > MOST_PENDING and self.in_order and state.serial is None:
            for goal in self.commands[: -MOST_PENDING // 2 : STRIDE]:
                if goal.is_gated or not wait_until(goal.is_done, PATIENCE_S):
                    break
            self.sweep()

    def snapshot(self) -> list[Command]:
        return self.commands.copy()

    def pending_barriers(self) -> list[Command]:
        return [barrier for barrier in self.barriers if barrier.poll() > COMPLETE]

    def implied(self, joins: bool) -> list[Command]:
        """What a command of an out-of-order queue comes after, beside its own wait list."""
        earlier = self.snapshot() if joins else self.barriers
        return [command for command in earlier if command.poll() > COMPLETE]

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
        commands, pending, seen, cell = self.commands, [], 0, allocate("cl_int*")
        for command in commands if self.in_order else commands.copy():
            status = command.poll(cell)
            if status > COMPLETE:
                if self.in_order:
                    break
                pending.append(command)
            elif status and (self.failed is None or self.failed.reported):
                self.failed = command
            seen += 1
        self.dropped += commands.index(pending[0]) if pending else seen
        commands[:seen] = pending
        # Sweeping less often as it grows keeps the cost of each enqueue flat.
        left = len(commands)
        self.sweep_at = SWEEP_EVERY + left + (left // 8 if self.in_order else left)
        if not commands:
            busy.discard(self)
            if commands:  # another thread has just added one
                busy.add(self)

    def end(self) -> int:
        """A place that is after every command so far."""
        return len(self.commands) + self.dropped  # in this order, a sweep can only make it later

    def has_passed(self, place: int) -> bool:
        return self.dropped >= place or self.sweep() or self.dropped >= place

    def push(self) -> None:
        """Make sure that every command will run without further calls."""
        for commands in (self.commands[-1:], self.commands):
            for command in commands[::-1]:
                command.push()
                # A flush covers the whole queue, and in order the last command covers the rest.
                if command.pushed and (self.in_order or command.driver.runner is None):
                    return

    def drain(self) -> bool:
        """Sweep, in a way that leads to True in the end."""
        with suppress(CLError):  # the next try may succeed
            self.push()
        return self.sweep()

    def raise_failure(self) -> None:
        """Raise for a command that failed, once: its queue's later calls often succeed."""
        self.sweep()
        failed, self.failed = self.failed, None
        if failed is not None and not failed.reported:
            raise failed.error()


def ends_in(home: int) -> list[tuple[Backlog, int]]:
    """The places that each queue of a context passes once all that is pending now is done."""
    return [(each, each.end()) for each in busy.copy() if each.home == home]


def nothing_can_run() -> bool:
    """Whether every command of every queue is done, or behind a user event."""
    return all(
        backlog.drain() or all(c.is_gated or c.has_ended() for c in backlog.snapshot()[::-1])
        for backlog in busy.copy()
    )
