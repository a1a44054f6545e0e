"""Works out what a new command has to wait for."""

from .._base.reference import Reference
from .._tracking.backlog import Backlog
from .._tracking.command import Command, WaitList, has_failed
from .._tracking.user_command import UserCommand


def flush_other_queues(after: WaitList, queue: Reference) -> None:
    """A command of another queue may never start unless that queue is flushed."""
    for command in after:
        if command.parent is not queue and command.context.serial is None:
            command.flush()


def wait_list_for(backlog: Backlog, after: WaitList, joins: bool) -> list[Command]:
    """The commands that the driver is told of: those that the caller names, and implied ones.

    A command that `joins` comes after every earlier one, unless `after` names some.
    """
    for command in after:
        # Enqueued behind an event that has failed, a command hangs some drivers.
        if command.poll() < 0 or has_failed(command.user_events):
            raise command.error()
    if after and after[0].context.quirks.ends_flushes_whole:
        backlog.flush()  # so that what this waits for does not hold up earlier commands
    if backlog.in_order:
        return [*after]
    # Spelled out, since not every driver honours barriers in an out-of-order queue.
    implied = backlog.snapshot() if joins and not after else backlog.barriers
    return [*after, *(command for command in implied if command.is_pending())]


def user_events_before(
    backlog: Backlog, wait_list: WaitList, queue: Reference
) -> tuple[UserCommand, ...]:
    """The unset user events that a new command comes after. Each is told of that."""
    inherited = (each for command in wait_list for each in command.user_events_of_followers())
    unset = tuple(each for each in {*backlog.user_events, *inherited} if each.is_unset())
    crosses_queues = any(
        command.parent is not queue and not isinstance(command, UserCommand)
        for command in wait_list
    )
    for each in unset:
        each.backlogs.add(backlog)
        each.is_chain &= backlog.in_order and len(wait_list) < 2 and not crosses_queues
    return unset
