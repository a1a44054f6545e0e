"""The commands of one queue that are not known to be done."""

from __future__ import annotations

import threading
from collections import deque

import clraw as cl

from ._command import Command
from ._gate import Gate

SWEEP_EVERY = 32

# Every backlog with a command in it. This keeps pending host memory out of the collector's reach.
busy: set[Backlog] = set()


class Backlog:
    def __init__(self, in_order: bool) -> None:
        self.in_order = in_order
        self.commands: deque[Command] = deque()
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
        if len(self.commands) >= self.sweep_at and self.lock.acquire(blocking=False):
            try:
                self.sweep()
            finally:
                self.lock.release()

    def snapshot(self) -> list[Command]:
        with self.lock:
            return list(self.commands.copy())

    def pending_barriers(self) -> list[Command]:
        return [barrier for barrier in self.barriers if barrier.poll() > cl.CL_COMPLETE]

    def implied(self, joins: bool) -> list[Command]:
        """What a command of an out-of-order queue comes after, beside its own wait list."""
        earlier = self.snapshot() if joins else self.barriers
        return [command for command in earlier if command.poll() > cl.CL_COMPLETE]

    def sweep(self) -> bool:
        """Drop the commands that are done. Return whether that was all of them."""
        with self.lock:
            # A finalizer that unmaps memory can get here in the middle of this thread's own sweep.
            if not self.is_sweeping:
                try:
                    self.is_sweeping = True
                    self.drop_finished()
                finally:
                    self.is_sweeping = False
            return not self.commands

    def drop_finished(self) -> None:
        commands = self.commands
        for _ in range(len(commands)):
            status = commands[0].poll()
            if status > cl.CL_COMPLETE:
                if self.in_order:
                    break
                commands.rotate(-1)
                continue
            if status < 0 and (self.failed is None or self.failed.reported):
                self.failed = commands[0]
            commands.popleft()
        # Doubling keeps the cost of each enqueue flat, however many are pending.
        self.sweep_at = SWEEP_EVERY + len(commands) * (1 if self.in_order else 2)
        if not commands:
            busy.discard(self)
            if commands:  # another thread has just added one
                busy.add(self)

    def push(self) -> None:
        """Make sure that every command will run without further calls."""
        for command in reversed(self.snapshot()):
            command.push()
            # A flush covers the whole queue, and in order the last command covers the rest.
            if command.pushed and (self.in_order or command.runner is None):
                break

    def drain(self) -> bool:
        """Sweep, in a way that leads to True in the end."""
        self.push()
        return self.sweep()

    def raise_failure(self) -> None:
        """Raise for a command that failed, once: its queue's later calls often succeed."""
        self.sweep()
        failed, self.failed = self.failed, None
        if failed is not None and not failed.reported:
            raise failed.error()


def nothing_can_run() -> bool:
    """Whether every command of every queue is done, or behind a user event."""
    return all(
        backlog.drain() or all(c.is_gated or c.is_done() for c in backlog.snapshot()[::-1])
        for backlog in busy.copy()
    )
