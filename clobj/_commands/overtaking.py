"""Keeps a write behind the reads that fill its host memory, on a driver that does not."""

from __future__ import annotations

from contextlib import suppress

import numpy as np

from .._base import dispatcher as _monitor
from .._base.host import HostArray
from .._devices.context import Context
from .._tracking.command import COMPLETE, Command
from .._tracking.event import Event, UserEvent, wait_for_commands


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
    _monitor.watch(is_forgotten)


def holding_back(reads: list[Command], host: HostArray, context: Context) -> list[Event]:
    """Wait for the reads into `host`, or return an event that a write from it must wait for."""
    filling = [read for read in reads.copy() if fills(read, host)]
    if not any(command.is_gated for command in filling):
        wait_for_commands(filling, None)
        return []
    gate = UserEvent(context)  # the one that they wait for may be this thread's to set

    def is_opened() -> bool:
        if all(command.has_ended() for command in filling):
            gate.complete()
        return gate.status <= COMPLETE

    _monitor.watch(is_opened)
    return [gate]
