"""Works out what a new command has to wait for."""

from .._base.reference import Reference
from .._tracking.backlog import Backlog
from .._tracking.blocker import Blocker
from .._tracking.command import Command, WaitList
from .._tracking.user_command import TAIL, UserCommand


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
        if command.will_fail():
            raise command.error()
    if after and after[0].context.quirks.ends_flushes_whole:
        backlog.flush()  # so that what this waits for does not hold up earlier commands
    if backlog.in_order:
        return [*after]
    # Spelled out, since not every driver honours barriers in an out-of-order queue.
    implied = backlog.not_joined() if joins and not after else backlog.barrier.copy()
    return [*after, *(command for command in implied if command.is_pending())]


def blocker_for(backlog: Backlog, wait_list: WaitList, queue: Reference) -> Blocker | None:
    """The unset user events that a new command comes after. They are told of that."""
    of_queue = backlog.blocker
    if of_queue is not None and not any(map(Command.is_pending, backlog.commands[-TAIL:][::-1])):
        of_queue = None  # it may be unset still, if a failure has ended all that it held up
    blocker = Blocker.after([of_queue, *(command.blocker_of_followers() for command in wait_list)])
    is_chain = backlog.in_order and len(wait_list) < 2
    for command in wait_list:
        if isinstance(command, UserCommand):
            command.note_follower(backlog)
        elif command.parent is not queue:
            is_chain = False
    if blocker is not None and not is_chain:
        blocker.break_chain()
    return blocker


def list_as_follower(command: Command, wait_list: WaitList) -> None:
    for each in wait_list:
        if isinstance(each, UserCommand) and not each.own_blocker.is_set:
            each.followers.append(command)
