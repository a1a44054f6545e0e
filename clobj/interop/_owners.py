"""Keeps the object that owns some memory, in another library, for as long as clobj may use that."""

from collections.abc import Callable

from .._base import dispatcher
from .._base.process import State, state
from .._memory.memory import MemoryRef
from .._tracking.backlog import Backlog, ends_in
from .._tracking.command import never_freed


class Borrowed:
    """OpenCL's reference is not enough: an owner that dies may hand the memory to its own pool."""

    def __init__(self, owner: object, memory: MemoryRef) -> None:
        self.owner, self.context_address = owner, memory.context.address
        self.parent = memory.parent

    def __del__(self, state: State = state, keep: Callable[..., None] = never_freed.append) -> None:
        if state.keeps_handles:
            keep(self.owner)
            return
        try:
            # Nothing can be enqueued on it any more, so only what is pending now may use it.
            if ends := ends_in(self.context_address):
                dispatcher.watch(lambda owner=self.owner: have_passed(ends))  # type: ignore[misc]
        except KeyboardInterrupt:
            keep(self.owner)
            dispatcher.interrupt_again()
        except Exception:  # an interpreter that is half gone
            pass


def have_passed(ends: list[tuple[Backlog, int]]) -> bool:
    if state.serial is None:  # which would run the commands while the other library is calling it
        for backlog, _ in ends:
            backlog.drain()
    return all(backlog.has_passed(end) for backlog, end in ends)


def keep_owner(memory: MemoryRef, owner: object) -> None:
    """Until `memory` and its parts are dropped, and the commands then pending are done."""
    if not (isinstance(memory.parent, Borrowed) and memory.parent.owner is owner):
        memory.parent = Borrowed(owner, memory)
