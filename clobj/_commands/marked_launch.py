"""Launches, on a driver that does not answer for a kernel's event until the kernel has ended."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import clraw as cl

from .._tracking.command import Command


class MarkedLaunch(Command):
    """A marker follows it, and is asked instead until that is done."""

    __slots__ = ("is_ready", "marker")

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.marker: Command | None = None
        self.is_ready = False  # whether `marker` is as it will stay

    @contextmanager
    def marking(self) -> Iterator[None]:
        """Around its enqueue."""
        try:
            yield
            self.add_marker()
        finally:
            self.is_ready = True

    def add_marker(self) -> None:
        """If the driver refuses one, it does without."""
        queue, event = self.parent.handle, cl.Ref()
        if not cl.clEnqueueMarkerWithWaitList(queue, 1, [self.handle], event):
            name = "clEnqueueMarkerWithWaitList"
            self.marker = Command(int(event.value), self.parent, self.context, name)

    def poll(self, cell: Any = None) -> int:
        if not self.is_ready:
            return cl.CL_QUEUED
        # This flushes too, since another thread may have flushed between the two.
        if (marker := self.marker) is not None and not marker.has_ended():
            return max(marker.poll(cell), cl.CL_RUNNING)
        self.marker = None
        return super().poll(cell)
