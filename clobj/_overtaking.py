"""Keeps a write behind the reads that fill its host memory, on a driver that does not."""

from __future__ import annotations

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from . import _monitor
from ._command import Command
from ._event import wait_for_commands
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


def wait_for_reads(reads: list[Read], host: HostArray) -> None:
    # Not those behind a user event, which may be this thread's to set.
    filling = [
        command
        for command, target in reads.copy()
        if not command.is_gated and np.may_share_memory(np.asarray(target), host)
    ]
    wait_for_commands(filling, None)
