"""Moves memory of any kind to a device, or to the host, ahead of its use."""

from collections.abc import Sequence

import clraw as cl

from .._commands.ownership import check_acquired
from .._commands.submitter import Submitter
from .._tracking.command import Command, WaitList
from .memory import MemoryRef
from .usm_ref import USMRef


def migrate(
    queue: Submitter, memories: Sequence[MemoryRef | USMRef], flags: int, after: WaitList
) -> Command:
    if not memories or not queue.context.quirks.migrates:  # it is only a hint
        check_acquired(queue, memories)
        return queue.marker(after)
    if objects := [each for each in memories if isinstance(each, MemoryRef)]:
        arguments = (len(objects), [each.handle for each in objects], flags)
        after = [
            queue.watch(queue.submit(cl.clEnqueueMigrateMemObjects, arguments, after, objects))
        ]
    for each in memories:
        if isinstance(each, USMRef):
            after = [queue.watch(each.migrate(queue, flags, after))]
    return after[0]
