"""Puts the work of an Array's own methods in order with its queue's other commands.

The work comes after every earlier command of the queue of each Array that it uses, and before
every later one, whether or not those queues are in order. No queue is made to wait for the queue
of an Array that is written, which the program may be holding up until later.
"""

from collections.abc import Callable, Sequence

from .._base.checks import instances
from .._base.resource import address_of
from .._base.wrapper import unwrap
from .._commands.submitter import Submitter
from .._queues.queue import Queue
from .._tracking.command import Command, WaitList
from .._tracking.event import Event, WaitFor
from .data import ArrayData

# Given the queue, the sources and what to wait for, it enqueues commands and returns the last.
Work = Callable[[Submitter, Sequence[ArrayData], WaitList], Command]


def events_before(data: ArrayData, reader: Queue, wait_for: WaitFor) -> WaitFor:
    """For a method that blocks: all that its command on the queue `reader` must wait for."""
    queue = data.own_queue()
    if queue is reader and unwrap(queue).backlog.in_order:
        return wait_for
    given = () if wait_for is None else instances("wait_for", wait_for, Event)
    return [*given] if queue.released else [*given, queue.barrier()]


def write_in_order(
    target: ArrayData, sources: Sequence[ArrayData], work: Work, is_new: bool = False
) -> Command:
    """Do `work` on the queue of `target`. No command has used one that `is_new`."""
    queue, after, readable = unwrap(target.own_queue()), [], []
    needs_earlier = not is_new
    for source in sources:
        source.refuse_if_mapped()
        if address_of(source.own_queue()) == address_of(target.own_queue()):
            needs_earlier = True
        else:  # whose later commands may change it before this queue gets to it
            source, copied = snapshot(source)
            after.append(copied)
        readable.append(source)
    if needs_earlier and not queue.backlog.in_order:
        after.append(queue.barrier(()))  # many pending markers make PoCL crawl
    last = queue.watch(work(queue, readable, after))
    if not queue.backlog.in_order:
        queue.barrier([last])
    return last


def copy_in_order(target: ArrayData, source: ArrayData, is_new: bool = False) -> Command:
    """The source is broadcast, and has the target's dtype and context."""

    def copy(queue: Submitter, sources: Sequence[ArrayData], after: WaitList) -> Command:
        fitted = sources[0].view(sources[0].layout.fitted(target.layout.shape))
        return target.assign(queue, fitted, after)

    source.layout.fitted(target.layout.shape)  # which raises before anything is enqueued
    return write_in_order(target, [source], copy, is_new)


def snapshot(source: ArrayData) -> tuple[ArrayData, Command]:
    """A copy, made on its own queue."""
    copy = ArrayData.new(source.own_queue(), source.layout.shape, source.dtype)
    return copy, copy_in_order(copy, source, is_new=True)
