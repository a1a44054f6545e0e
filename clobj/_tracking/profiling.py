"""While a timeline is open, runs a queue's commands on a second queue that has profiling.

OpenCL cannot turn that on for a queue that exists. Callers hold the locks of `ordering`.
"""

import weakref

import clraw as cl

from .._base.calls import call, query
from .._base.process import state
from .._base.reference import Reference
from .._devices.device import DeviceRef
from .._devices.properties import Checked, create_queue
from .backlog import Backlog
from .command import Command
from .user_command import ordering

# Other threads may have been in the middle of an enqueue when the second queue was made, so their
# commands can turn up at the end of the backlog at any time.
TAIL = 64


class ProfilingQueue:
    def __init__(self, own: Reference, device: DeviceRef, bits: int, properties: Checked) -> None:
        handle = create_queue(own.parent.handle, device, bits, properties)
        self.reference, self.own = Reference(handle, cl.clReleaseCommandQueue, own), own
        self.waited_for: set[Command] = set()

    def sent_elsewhere(self, backlog: Backlog) -> list[Command]:
        """What went to the user's own queue, or to an earlier one of these, and so comes first."""
        tail = [each for each in backlog.commands[-TAIL:] if each.parent is not self.reference]
        new = for_another_queue([command for command in tail if command not in self.waited_for])
        self.waited_for = set(tail)
        return new if backlog.in_order else []

    def end(self, backlog: Backlog) -> None:
        taken = [command for command in backlog.snapshot() if command.parent is self.reference]
        last = for_another_queue(taken[-1:] if backlog.in_order else taken)
        if last and backlog.in_order:
            call(cl.clEnqueueBarrierWithWaitList, self.own.handle, 1, [last[0].handle], None)


# None for a queue whose commands stay where they are.
_queues: weakref.WeakKeyDictionary[Backlog, ProfilingQueue | None] = weakref.WeakKeyDictionary()
# Those that a user gave a queue, which its second queue gets too.
own_properties: weakref.WeakKeyDictionary[Backlog, Checked] = weakref.WeakKeyDictionary()


def for_another_queue(commands: list[Command]) -> list[Command]:
    """Make commands fit for the wait list of another queue."""
    for command in commands:
        command.flush()
        if blocker := command.blocker:
            blocker.break_chain()
    # Only pending ones: a sweep on another thread may have released the others' events.
    return [command for command in commands if command.is_pending()]


def route(backlog: Backlog, own: Reference, device: DeviceRef) -> tuple[Reference, list[Command]]:
    """Where a command for the queue `own` goes, and what more it has to wait for there."""
    if backlog not in _queues:
        bits = query(cl.clGetCommandQueueInfo, own.handle, cl.CL_QUEUE_PROPERTIES)
        timed = bits | cl.CL_QUEUE_PROFILING_ENABLE
        # Others' commands on a shared queue would lose their order; Oclgrind times all anyway.
        stays = bits == timed or backlog.is_shared or own.parent.serial is not None
        properties = own_properties.get(backlog, {})
        _queues[backlog] = None if stays else ProfilingQueue(own, device, timed, properties)
    queue = _queues[backlog]
    return (own, []) if queue is None else (queue.reference, queue.sent_elsewhere(backlog))


def stop_routing(backlog: Backlog) -> None:
    if queue := _queues.get(backlog):
        queue.end(backlog)
    _queues[backlog] = None


def stop_routing_all() -> None:
    try:
        for backlog in list(_queues):
            stop_routing(backlog)
    finally:
        _queues.clear()


def share(backlog: Backlog) -> None:
    """Hear that other code has a queue's handle, and may enqueue commands of its own."""
    backlog.is_shared = True
    if state.has_timeline:
        with ordering():
            if backlog in _queues:
                stop_routing(backlog)
