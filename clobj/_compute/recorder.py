"""Notes the allocations and the launches of one call, so that the call cache can repeat them."""

from __future__ import annotations

from collections.abc import Sequence
from threading import get_ident
from typing import NamedTuple

import numpy as np

from .._commands.submitter import Submitter
from .._kernels.launcher import Launcher
from .._memory.buffer_ref import BufferRef

# A whole buffer; an operand that is one number; or anything else, as the kernel has it.
KernelArgument = BufferRef | np.generic | bytes


class NotedLaunch(NamedTuple):
    launcher: Launcher
    global_size: int
    local_size: int
    arguments: tuple[int | np.generic | bytes, ...]  # each buffer is its place
    writes_an_argument: bool


class CallRecorder:
    """Each buffer has a place: first come the call's own arguments, and then what it allocates.

    It holds no buffer, so that the call needs no more memory than it would without it.
    """

    def __init__(self, queue: Submitter, places: dict[bytes, int], first_free: int) -> None:
        """`places` are by each buffer's `as_argument`."""
        self.queue, self.places, self.first_free = queue, places, first_free
        self.sizes: list[int] = []
        self.launches: list[NotedLaunch] = []
        self.is_repeatable = True

    def note_allocation(self, buffer: BufferRef) -> None:
        self.places[buffer.as_argument] = self.first_free + len(self.sizes)
        self.sizes.append(buffer.nbytes)

    def note_launch(
        self,
        queue: Submitter,
        launcher: Launcher,
        sizes: tuple[int, int],
        arguments: Sequence[KernelArgument],
        letters: str,
    ) -> None:
        noted, writes_an_argument = [], False
        self.is_repeatable &= queue is self.queue
        for each, letter in zip(arguments, letters, strict=True):
            if isinstance(each, BufferRef):
                noted.append(place := self.places.get(each.as_argument, -1))
                self.is_repeatable &= place >= 0
                writes_an_argument |= letter == "w" and place < self.first_free
            else:
                noted.append(each)  # type: ignore[arg-type]
        self.launches.append(NotedLaunch(launcher, *sizes, tuple(noted), writes_an_argument))


recorders: dict[int, CallRecorder] = {}  # by the thread whose call each notes


def current_recorder() -> CallRecorder | None:
    return recorders.get(get_ident())


def keep_out_of_cache() -> None:
    """The call under way does more than launch kernels, such as give a warning."""
    if recorder := current_recorder():
        recorder.is_repeatable = False
