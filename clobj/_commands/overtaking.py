"""Keeps a write behind the reads that fill its host memory, on a driver that does not."""

from contextlib import suppress

import numpy as np

from .._base import dispatcher
from .._base.host import HostArray
from .._devices.context_ref import ContextRef
from .._tracking.command import COMPLETE, Command
from .._tracking.user_command import UserCommand
from .._tracking.waits import wait_for_commands


def fills(read: Command, host: HostArray) -> bool:
    holds = read.holds  # a list that starts with its host memory, or from the accelerator just that
    target = holds[0] if isinstance(holds, list) else holds
    return target is not None and np.may_share_memory(np.asarray(target), host)


def note_read(reads: list[Command], command: Command) -> None:
    """List a read that its caller will not wait for, until it ends."""

    def is_forgotten() -> bool:
        if not command.has_ended():
            return False
        with suppress(ValueError):
            reads.remove(command)
        return True

    reads.append(command)
    dispatcher.watch(is_forgotten)


def after_reads_into(host: HostArray, context: ContextRef) -> list[Command]:
    """Wait for the reads into `host`, or return a user event that a write from it must wait for."""
    filling = [read for read in [*(context.pending_reads or ())] if fills(read, host)]
    if not any(command.waits_for_user_event() for command in filling):
        wait_for_commands(filling, None)
        return []
    filled = UserCommand.create(context)  # the one that they wait for may be this thread's to set

    def is_set() -> bool:
        if all(command.has_ended() for command in filling):
            filled.set_status(COMPLETE)
        return not filled.is_pending()

    dispatcher.watch(is_set)
    return [filled]
