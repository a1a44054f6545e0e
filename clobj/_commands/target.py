"""What takes commands: a queue, which runs them, or a graph, which records them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from .._base.host import HostArray
from .._base.reference import Reference
from .._compiler.kernel_ref import KernelRef
from .._devices.context_ref import ContextRef
from .._devices.device import DeviceRef
from .._devices.pool import Pool
from .._tracking.command import Command, WaitList
from .._tracking.event import Event, WaitFor
from .geometry import Geometry

if TYPE_CHECKING:
    from .submitter import Submitter

Enqueue = Callable[..., int]  # one of clraw's clEnqueue functions
Uses = Sequence[object]  # the References, and the host memory, that a command reads or writes


class Target:
    """Each method that takes a command takes `after` too: the commands that must be done first."""

    __slots__ = ("__weakref__", "context", "device", "device_key", "pool")

    def __init__(self, context: ContextRef, device: DeviceRef, pool: Pool) -> None:
        self.context, self.device, self.pool = context, device, pool
        self.device_key = context.key_with(device)

    def check_context(self, name: str, context: ContextRef) -> None:
        if context.address != self.context.address:
            raise ValueError(f"{name} belongs to another context than the queue does")

    def submitter(self) -> Submitter:
        """The queue on which its commands run."""
        raise NotImplementedError

    def commands_of(self, wait_for: WaitFor) -> WaitList:
        """Check a user's `wait_for`, and turn it into `after`."""
        raise NotImplementedError

    def event_of(self, command: Command) -> Event:
        """What the user gets for a command."""
        raise NotImplementedError

    def marker(self, after: WaitList) -> Command:
        """Take a command that does nothing. With no `after`, it follows every command so far."""
        raise NotImplementedError

    def submit(
        self, enqueue: Enqueue, arguments: tuple[Any, ...], after: WaitList, uses: Uses = ()
    ) -> Command:
        """Take one command. `arguments` are those between its queue and its wait list."""
        raise NotImplementedError

    def transfer(
        self,
        enqueue: Enqueue,
        arguments: tuple[Any, ...],
        after: WaitList,
        host: HostArray,
        memory: Reference,
    ) -> Command:
        """Take a command that reads or writes `host`."""
        raise NotImplementedError

    def launch(
        self, kernel: KernelRef, geometry: Geometry, after: WaitList, keep: Uses, holds: Uses
    ) -> Command:
        """Take a launch, which needs `keep` until it is enqueued and `holds` until it is done."""
        raise NotImplementedError

    def watch(self, command: Command) -> Command:
        """See to it that what a command holds is let go when it ends, if nobody waits for it.

        This follows every `submit` and `transfer`. It returns the command.
        """
        raise NotImplementedError
