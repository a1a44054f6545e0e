"""Device memory as a NumPy array, which stays mapped for as long as any view of it lives."""

from __future__ import annotations

import gc
import weakref
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self

import numpy as np

import clraw as cl

from .._base.dispatcher import interrupt_again
from .._base.errors import ReleasedError
from .._base.host import HostArray, View
from .._base.process import State, state
from .._base.resource import Reference
from .._commands.submitter import Submitter
from .._tracking.event import Event, WaitFor

MODES = {"r": cl.CL_MAP_READ, "w": cl.CL_MAP_WRITE, "rw": cl.CL_MAP_READ | cl.CL_MAP_WRITE}


class MappedRegion:
    """A map command, and its unmap command, which is enqueued at the latest when this dies."""

    def __init__(self, queue: Submitter, memory: Reference, mapped: Event, address: int) -> None:
        self.queue = queue  # a twin, which cannot be released
        self.memory, self.mapped, self.address = memory, mapped, address
        self.unmap_call: tuple[Callable[..., int], tuple[Any, ...]] | None = None
        self.nbytes = 0
        # Turns the region's bytes into the array that the user gets.
        self.shape: Callable[[HostArray], HostArray] = lambda data: data

    @classmethod
    def of_memory(
        cls,
        queue: Submitter,
        memory: Reference,
        command: Callable[..., int | None],
        arguments: tuple[Any, ...],
        wait_for: WaitFor,
    ) -> Self:
        """Map a memory object with a command that returns the address."""
        address, code = 0, cl.Ref()

        def enqueue(*all_but_code: Any) -> int:
            nonlocal address
            address = command(*all_but_code, code) or 0
            return int(code.value)

        enqueue.__name__ = command.__name__
        mapped = queue._submit(enqueue, (memory.handle, cl.CL_NON_BLOCKING, *arguments), wait_for)
        region = cls(queue, memory, mapped, address)
        region.unmap_call = (cl.clEnqueueUnmapMemObject, (memory.handle, address))
        return region

    def unmap(self) -> Event:
        call, self.unmap_call = self.unmap_call, None
        if call is None:
            return self.mapped
        # Not through `_submit`, which takes locks: this may be a finalizer.
        queue, mapped = self.queue, self.mapped._command()
        if mapped.poll() < 0:
            return self.mapped
        earlier = [] if mapped.outcome is not None else [mapped]
        backlog = queue._backlog
        try:
            backlog.entering += 1
            with state.turn():  # a finalizer has it already
                gates = tuple(gate for gate in (*backlog.gates, *mapped.gates) if gate.is_shut)
                event = queue._enqueue(queue._live(), *call, earlier, gates, (self.memory,), "")
        finally:
            backlog.entering -= 1
        return queue._conclude(event)

    def unmap_quietly(self) -> None:
        try:  # noqa: SIM105 - as the interpreter ends, this module's names may be gone
            self.unmap()
        except Exception:
            pass

    def __del__(self, state: State = state) -> None:
        try:
            if state.frozen:
                return
            if state.serial is None:
                self.unmap_quietly()
            else:
                state.serial.soon(type(self).unmap_quietly, self, None)
        except KeyboardInterrupt:
            interrupt_again()


class Mapping:
    """What `queue.map` returns. Use it in a `with`, and its `array` inside that."""

    def __init__(self, region: MappedRegion, writable: bool) -> None:
        view = View(region.address, region.nbytes, writable, keep=region)
        self._region, self._view = region, weakref.ref(view)
        self._array: HostArray | None = region.shape(np.asarray(view))

    @property
    def array(self) -> HostArray:
        """The memory itself: a Buffer's as bytes, and the others' in their shape and dtype."""
        if self._array is None:
            raise ReleasedError("this Mapping has been released")
        return self._array

    def release(self) -> Event | None:
        """Unmap it, and return the event of that, for other queues to wait for.

        If a view of `array` is still alive this raises BufferError, and the memory is unmapped
        when the last one dies.
        """
        if self._array is None:
            return None
        region, self._array = self._region, None
        del self._region
        if self._view() is not None:
            gc.collect()  # a view in an unreachable cycle is no reason to fail
        if self._view() is not None:
            raise BufferError(
                "a view of the mapped array is still alive, so it stays mapped until that dies;"
                " `del` the view first, or keep a .copy()"
            )
        event = region.unmap()
        if not region.queue._backlog.in_order:
            region.queue.barrier(wait_for=event)
        return event

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        # An exception's own frames may hold views, and it must not be masked.
        with suppress(*[BufferError] * (kind is not None)):
            self.release()

    def __repr__(self) -> str:
        held = "released" if self._array is None else f"of {self._array.shape} {self._array.dtype}"
        return f"<clobj.Mapping {held}>"
