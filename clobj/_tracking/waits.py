"""Waits for commands, and says after a timeout which are pending and what each waits for."""

import time

from .._base.accelerator import with_shortcut
from .._base.named import STATUSES, Choice
from .._base.waiting import LONGEST_SLEEP_S, checked_timeout, sleep_a_while, wait_until
from . import waiters
from .backlog import Backlog, busy_backlogs
from .command import Command, WaitList
from .user_command import UserCommand, deliver_statuses

MOST_SHOWN = 6  # of a queue's commands, and of a wait list
# Even beside a waiter thread it polls this often: a signal may have gone to another thread, and a
# driver may never return from a wait for a command that has failed.
LONGEST_BLOCK_S = 0.05


def wait_for_commands(commands: WaitList, timeout: float | None) -> None:
    """Wait until all are done, failed or not, and what they wrote is visible."""
    limit = checked_timeout(timeout)
    pending = [command for command in commands if not command.is_done()]

    def all_are_done() -> bool:
        deliver_statuses()
        while pending and pending[-1].is_done():
            pending.pop()
        return not pending

    def sleep(elapsed: float, most: float) -> None:
        sleep_beside(pending[-1], elapsed, most)

    if pending and not wait_until(all_are_done, limit, pending[0].context.spin_s, sleep):
        raise TimeoutError(report(pending, limit))
    for command in commands:
        command.synchronise()


def sleep_beside(command: Command, elapsed: float, most: float) -> None:
    """Sleep so as to wake within a small part of `elapsed` after `command` has ended."""
    context = command.context
    if context.serial or isinstance(command, UserCommand) or command.waits_for_user_event():
        sleep_a_while(elapsed, most)
    elif not (
        suits_a_waiter(command) and waiters.sleep_until_done(command, min(most, LONGEST_BLOCK_S))
    ):
        time.sleep(min(elapsed / 512, LONGEST_SLEEP_S, most))


def suits_a_waiter(command: Command) -> bool:
    """Whether the driver's own wait sleeps, and returns as soon as the command has ended."""
    quirks = command.context.quirks
    if quirks.waits_cover_queue:
        return any(
            (each.commands[-1:] if each.in_order else each.commands[:2]) == [command]
            for each in busy_backlogs()
        )
    return not quirks.waits_spin


def raise_failure(command: Command, backlog: Backlog | None) -> None:
    """Raise if a command that is done, or one before it in its `backlog`, has failed."""
    if backlog is not None:
        backlog.raise_failure()
    if command.outcome:
        raise command.error()


@with_shortcut("wait_for_success")
def wait_for_success(command: Command, backlog: Backlog) -> None:
    wait_for_commands([command], None)
    raise_failure(command, backlog)


def name_of(command: Command) -> str:
    if isinstance(command, UserCommand):
        return "a user event that is not set" + (command.made_at and f", made at {command.made_at}")
    return command.subject or command.name


def some_of(lines: list[str]) -> list[str]:
    """The first, which hold up the rest, and the last, which is waited for."""
    if len(lines) <= MOST_SHOWN:
        return lines
    return [*lines[: MOST_SHOWN - 2], f"... {len(lines) - MOST_SHOWN + 1} more", lines[-1]]


def line_for(command: Command, has_one_before: bool, backlogs: dict[Command, Backlog]) -> str:
    causes = ["the command before it"] * has_one_before
    for other in filter(Command.is_pending, command.wait_list):
        is_elsewhere = backlogs.get(other, backlogs[command]) is not backlogs[command]
        where = f" on {backlogs[other].queue_address:#x}" if is_elsewhere else ""
        causes.append(name_of(other) + where)
    waits = f", waits for {' and '.join(some_of(causes))}" if causes else ""
    return f"{name_of(command)}: {Choice(command.poll(), STATUSES)}{waits}"


def report(awaited: list[Command], seconds: float) -> str:
    last = awaited[-1]
    held = ", behind a user event that is not set" if last.waits_for_user_event() else ""
    lines = [f"{last.subject or last.name} is still pending after {seconds:g} s{held}"]
    if isinstance(last, UserCommand):
        lines.append(f"It is {name_of(last)}")
    listed = {backlog: backlog.snapshot() for backlog in busy_backlogs()}
    backlogs = {command: backlog for backlog, commands in listed.items() for command in commands}
    before = {
        later: earlier
        for backlog, commands in listed.items()
        for earlier, later in zip(commands, commands[1:] if backlog.in_order else (), strict=False)
    }
    involved: set[Command] = set()
    unexplored = list(awaited)
    while unexplored:
        command = unexplored.pop()
        if command not in involved and command.is_pending():
            involved.add(command)
            unexplored += [*command.wait_list, before.get(command, command)]
    for backlog, commands in sorted(listed.items(), key=lambda item: last not in item[1]):
        own = [line_for(c, before.get(c) in involved, backlogs) for c in commands if c in involved]
        if own:
            lines.append(f"Pending on the queue at {backlog.queue_address:#x}, oldest first:")
            lines += [f"  {line}" for line in some_of(own)]
    return "\n".join(lines)
