"""The one default queue of each device, for arrays whose user has named no queue."""

import os
import threading

from .._base.checks import kind_of
from .._devices.context import Context, shared_context
from .._devices.device import Device
from .._devices.selection import matching_device
from .queue import Queue

_lock = threading.RLock()
_by_context: dict[Context, Queue] = {}
_by_text: dict[str, Queue] = {}  # since finding a device takes as long as many launches


def default_queue(device: Device) -> Queue:
    context = shared_context(device)
    with _lock:
        queue = _by_context.get(context)
        if queue is None or queue.released:
            queue = _by_context[context] = Queue(context)
    return queue


def queue_for(device: Queue | Device | str | None) -> Queue:
    """A str is read as $CLOBJ_DEVICE is, and None stands for that variable."""
    if isinstance(device, Queue):
        return device
    if isinstance(device, Device):
        return default_queue(device)
    if not isinstance(device, str | None):
        raise TypeError(f"device must be a Queue, a Device, a str or None, not {kind_of(device)}")
    text = os.environ.get("CLOBJ_DEVICE", "") if device is None else device
    queue = _by_text.get(text)
    if queue is None or queue.released or queue.context.released:
        found = matching_device(text, "CLOBJ_DEVICE" if device is None else "device")
        queue = _by_text[text] = default_queue(found)
    return queue
