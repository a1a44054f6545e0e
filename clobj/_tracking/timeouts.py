"""Says, for a TimeoutError, which commands are pending and what each waits for."""

from __future__ import annotations

from .._base.named import STATUSES, Choice
from .backlog import Backlog, busy
from .command import COMPLETE, Command
from .user_event import Gate

MOST_SHOWN = 6  # of a queue's commands, and of a wait list


def is_pending(command: Command) -> bool:
    return command.poll() > COMPLETE


def name_of(command: Command) -> str:
    if isinstance(command, Gate):
        return f"a user event that is not set{command.origin and f', made at {command.origin}'}"
    return command.subject or command.name


def some_of(lines: list[str]) -> list[str]:
    """The first, which hold up the rest, and the last, which is waited for."""
    if len(lines) <= MOST_SHOWN:
        return lines
    return [*lines[: MOST_SHOWN - 2], f"... {len(lines) - MOST_SHOWN + 1} more", lines[-1]]


def line_for(command: Command, has_one_before: bool, homes: dict[Command, Backlog]) -> str:
    causes = ["the command before it"] * has_one_before
    for other in filter(is_pending, command.earlier):
        is_elsewhere = homes.get(other, homes[command]) is not homes[command]
        causes.append(name_of(other) + (f" on {homes[other].queue:#x}" if is_elsewhere else ""))
    waits = f", waits for {' and '.join(some_of(causes))}" if causes else ""
    return f"{name_of(command)}: {Choice(command.poll(), STATUSES)}{waits}"


def report(awaited: list[Command], seconds: float) -> str:
    last = awaited[-1]
    gated = ", behind a user event that is not set" if last.is_gated else ""
    lines = [f"{last.subject or last.name} is still pending after {seconds:g} s{gated}"]
    if isinstance(last, Gate):
        lines.append(f"It is {name_of(last)}")
    listed = {backlog: backlog.snapshot() for backlog in busy.copy()}
    homes = {command: backlog for backlog, commands in listed.items() for command in commands}
    before = {
        later: earlier
        for backlog, commands in listed.items()
        for earlier, later in zip(commands, commands[1:] if backlog.in_order else (), strict=False)
    }
    involved: set[Command] = set()
    unexplored = list(awaited)
    while unexplored:
        command = unexplored.pop()
        if command not in involved and is_pending(command):
            involved.add(command)
            unexplored += [*command.earlier, before.get(command, command)]
    for backlog, commands in sorted(listed.items(), key=lambda item: last not in item[1]):
        own = [line_for(c, before.get(c) in involved, homes) for c in commands if c in involved]
        if own:
            lines.append(f"Pending on the queue at {backlog.queue:#x}, oldest first:")
            lines += [f"  {line}" for line in some_of(own)]
    return "\n".join(lines)
