"""Which commands are held up by user events, at a cost that is constant for each command."""

from __future__ import annotations

import weakref
from collections.abc import Iterable
from typing import Protocol


class Pollable(Protocol):
    def poll(self) -> int: ...


# The unset user events whose handles other code has, and so may set without a word to clobj.
shared: set[weakref.ref[Pollable]] = set()


def poll_shared() -> None:
    for reference in shared.copy():
        if (event := reference()) is not None:
            event.poll()


class Blocker:
    """The user events, unset when a command was enqueued, that the command comes after.

    Each user event has one. A command behind several gets one that follows theirs, and news
    travels from each to its followers. Finalizers get here, so there is no lock: each step may be
    taken twice, and a flag is always set before the followers are read.
    """

    __slots__ = ("before", "failed", "followers", "is_chain", "is_set")

    def __init__(self) -> None:
        self.before: set[Blocker] = set()  # those that it follows and that are still unset
        self.followers: list[Blocker] = []
        self.is_set = self.failed = False
        self.is_chain = True  # whether the commands behind it just follow each other

    @classmethod
    def after(cls, blockers: Iterable[Blocker | None]) -> Blocker | None:
        """One that stands for all of these that are not known to be set."""
        unset = {each for each in blockers if each is not None and not each.is_set}
        if len(unset) < 2:
            return unset.pop() if unset else None
        joined = cls()
        joined.before = unset.copy()
        for each in unset:
            each.followers.append(joined)
        for each in unset:  # which another thread may have failed or set meanwhile
            if each.failed:
                joined.fail()
            if each.is_set and joined.forget(each):
                joined.set()
        return joined

    def is_unset(self) -> bool:
        """Whether the driver still holds the commands behind it."""
        if shared and not self.is_set:
            poll_shared()
        return not self.is_set

    def has_failed(self) -> bool:
        if shared and not self.is_set:
            poll_shared()
        return self.failed

    def forget(self, earlier: Blocker) -> bool:
        """Return whether that was the last."""
        self.before.discard(earlier)
        return not self.before

    def set(self) -> None:
        ready = [self]
        while ready:
            blocker = ready.pop()
            blocker.is_set = True
            followers, blocker.followers = blocker.followers, []
            ready += [each for each in followers if each.forget(blocker)]

    def fail(self) -> None:
        reached = [self]
        while reached:
            if not (blocker := reached.pop()).failed:
                blocker.failed = True
                reached += blocker.followers

    def break_chain(self) -> None:
        """Hear of a command behind it to which a driver cannot safely pass a failure."""
        reached = [self]
        while reached:
            if (blocker := reached.pop()).is_chain:
                blocker.is_chain = False
                reached += blocker.before
