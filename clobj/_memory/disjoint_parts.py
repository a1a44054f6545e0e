"""The sub-buffers for a buffer's views, on a driver that crashes if two sub-buffers overlap."""

import bisect
import threading
import weakref
from collections.abc import Callable

import clraw as cl

from .._tracking.backlog import busy_backlogs

FEWEST_TO_TIDY = 64


class Use:
    """Whatever may still enqueue a command on a sub-buffer holds this."""


class SubBuffer:
    def __init__(self, end: int, handle: cl.cl_mem) -> None:
        self.end, self.handle = end, handle
        self.use: Callable[[], Use | None] = lambda: None  # a weak reference


class DisjointParts:
    """A dropped view's sub-buffer stays for the next view of that range, unless it is in the way.

    This is also the function that releases the buffer, after them.
    """

    def __init__(self) -> None:
        self.starts: list[int] = []  # in rising order
        self.by_start: dict[int, SubBuffer] = {}
        self.tidy_at = FEWEST_TO_TIDY
        self.lock = threading.RLock()

    def __call__(self, whole: cl.cl_mem) -> None:
        for handle in (*(each.handle for each in reversed(self.by_start.values())), whole):
            cl.clReleaseMemObject(handle)

    def take(
        self, start: int, end: int, create: Callable[[], cl.cl_mem]
    ) -> tuple[cl.cl_mem, Use] | None:
        """None if it would overlap one that is still needed."""
        with self.lock:
            part = self.by_start.get(start)
            if part is None or part.end != end:
                if len(self.starts) >= self.tidy_at:
                    self.release_unused(self.starts.copy())
                    self.tidy_at = FEWEST_TO_TIDY + 2 * len(self.starts)
                if not self.release_unused(self.overlapping(start, end)):
                    return None
                part = self.by_start[start] = SubBuffer(end, create())
                bisect.insort(self.starts, start)
            use = part.use() or Use()
            part.use = weakref.ref(use)
            return part.handle, use

    def overlapping(self, start: int, end: int) -> list[int]:
        first = bisect.bisect_right(self.starts, start)
        first -= bool(first) and self.by_start[self.starts[first - 1]].end > start
        return self.starts[first : bisect.bisect_left(self.starts, end)]

    def release_unused(self, starts: list[int]) -> bool:
        """Return whether all of these have gone. None does while any command is pending."""
        unused = [start for start in starts if self.by_start[start].use() is None]
        if unused and not all(backlog.sweep() for backlog in busy_backlogs()):
            return False
        for start in reversed(unused):
            del self.starts[bisect.bisect_left(self.starts, start)]
            cl.clReleaseMemObject(self.by_start.pop(start).handle)
        return len(unused) == len(starts)
