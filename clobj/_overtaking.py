"""Keeps a write behind the reads that fill its host memory, on a driver that does not."""

from __future__ import annotations

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from . import _monitor
from ._command import COMPLETE, Command
from ._context import Context
from ._event import Event, UserEvent, wait_for_commands
from ._host import HostArray


class Read(NamedTuple):
    command: Command
    host: object


def note_read(reads: list[Read], command: Command) -> None:
    """List a read that its caller will not wait for, until it ends."""
    if not (holds := command.holds):
        return
    read = Read(command, holds[0] if isinstance(holds, list) else holds)

    def is_forgotten() -> bool:
        if not command.has_ended():
            return False
        with suppress(ValueError):
            reads.remove(read)
        return True

    reads.append(read)
    _monitor.watch(is_forgotten)


def holding_back(reads: list[Read], host: HostArray, context: Context) -> list[Event]:
    """Wait for the reads into `host`, or return an event that a write from it must wait for."""
    filling = [
        command for command, target in reads.copy() if np.may_share_memory(np.asarray(target), host)
    ]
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
