"""What takes commands: a queue, which runs them, or a graph, which records them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from .._base.host import HostArray
from .._base.resource import Reference
from .._devices.context import Context
from .._devices.device import Device
from .._tracking.event import Event, WaitFor

if TYPE_CHECKING:
    from .._kernels.binding import Binding
    from .geometry import Geometry

Uses = Sequence[object]  # the References, and the host memory, that a command reads or writes


class Sink:
    __slots__ = ()
    _context: Context
    _device: Device
    _place: str  # stands for its context and device together

    def _live(self) -> Reference:
        """The reference to the queue."""
        raise NotImplementedError

    def _running_queue(self) -> Sink:
        return self

    def marker(self, *, wait_for: WaitFor = None) -> Event:
        raise NotImplementedError

    def _submit(
        self,
        enqueue: Callable[..., int],
        arguments: tuple[Any, ...],
        wait_for: WaitFor,
        uses: Uses = (),
    ) -> Event:
        """Take one command. `arguments` are those between its queue and its wait list."""
        raise NotImplementedError

    def _submit_transfer(
        self,
        enqueue: Callable[..., int],
        arguments: tuple[Any, ...],
        wait_for: WaitFor,
        host: HostArray,
        memory: Reference,
    ) -> Event:
        """Take a command that reads or writes `host`."""
        raise NotImplementedError

    def _launch(
        self, binding: Binding, geometry: Geometry, wait_for: WaitFor, keep: Uses, holds: Uses
    ) -> Event:
        """Take a launch, which needs `keep` until it is enqueued and `holds` until it is done."""
        raise NotImplementedError

    def _conclude(self, event: Event, blocking: bool = False) -> Event:
        """Wait for a command, or see to it that what it holds is let go when it ends."""
        raise NotImplementedError

    def _check_context(self, name: str, context: Context) -> None:
        if context._address != self._context._address:
            raise ValueError(f"{name} belongs to another context than the queue does")
