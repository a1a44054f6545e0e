"""Makes any host memory fit for a transfer, through a copy where a driver cannot take it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._base.host import HostArray, direct, is_direct, readable, writable
from .._commands.submitter import Submitter
from .._memory.data import DeviceData, is_mapping_of
from .._tracking.command import Command
from .._tracking.event import Event


def wait_or_watch(queue: Submitter, command: Command, blocking: bool) -> Event:
    return queue.event_of(queue.wait(command) if blocking else queue.watch(command))


def source_for(data: DeviceData, host: Any) -> HostArray:
    source = readable(host)
    return source.copy() if is_mapping_of(data, source) else source


def receive(
    queue: Submitter,
    data: DeviceData,
    host: Any,
    read: Callable[[HostArray], Command],
    blocking: bool,
) -> Event:
    """Read into any host memory, given a `read` that takes only what a driver can fill."""
    target = writable(host)
    is_its_own = is_mapping_of(data, target)
    if is_direct(target) and not is_its_own:
        return wait_or_watch(queue, read(target), blocking)
    if not blocking:
        raise ValueError(
            "a read that does not block needs host memory that is contiguous in C order, in native"
            " byte order, and not a mapping of what it reads"
        )
    # A copy, since a rectangle leaves the rest as it is.
    contiguous = direct(target.copy() if is_its_own else target)
    event = wait_or_watch(queue, read(contiguous), blocking=True)
    np.copyto(target, contiguous)
    return event
