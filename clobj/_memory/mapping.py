"""Device memory as a NumPy array, which stays mapped for as long as any view of it lives."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, Self

import numpy as np

import clraw as cl

from .._base.dispatcher import interrupt_again
from .._base.errors import ReleasedError
from .._base.host import DriverMemory, HostArray
from .._base.process import State, collect_garbage, fork_error, state
from .._base.reference import Reference
from .._commands.ownership import check_acquired
from .._commands.submitter import Submitter
from .._commands.target import Enqueue
from .._tracking.command import Command, WaitList
from .._tracking.event import Event
from .memory import MappedBytes, MemoryRef

MODES = {"r": cl.CL_MAP_READ, "w": cl.CL_MAP_WRITE, "rw": cl.CL_MAP_READ | cl.CL_MAP_WRITE}

_making_list = threading.RLock()


class MappedRegion:
    """A map command, and its unmap command, which is enqueued at the latest when this dies."""

    def __init__(self, queue: Submitter, memory: Reference, mapped: Command, address: int) -> None:
        self.queue, self.memory, self.mapped, self.address = queue, memory, mapped, address
        self.unmap_call: tuple[Enqueue, tuple[Any, ...]] | None = None
        self.nbytes = 0
        self.unlist: Callable[[], object] = bool
        # Turns the region's bytes into the array that the user gets.
        self.to_array: Callable[[HostArray], HostArray] = lambda data: data

    @classmethod
    def of_memory(
        cls,
        queue: Submitter,
        memory: Reference,
        command: Callable[..., int | None],
        arguments: tuple[Any, ...],
        after: WaitList,
    ) -> Self:
        """Map a memory object with a command that returns the address."""
        check_acquired(queue, [memory])
        address, code = 0, cl.Ref()

        def enqueue(*all_but_code: Any) -> int:
            nonlocal address
            address = command(*all_but_code, code) or 0
            return int(code.value)

        enqueue.__name__ = command.__name__
        mapped = queue.submit(enqueue, (memory.handle, cl.CL_NON_BLOCKING, *arguments), after)
        region = cls(queue, memory, mapped, address)
        region.unmap_call = (cl.clEnqueueUnmapMemObject, (memory.handle, address))
        return region

    def list_in(self, memory: MemoryRef, offset: int, flags: int) -> None:
        """Until it is unmapped. Its `nbytes` must be known by now."""
        entry = MappedBytes(self.address, self.nbytes, offset, bool(flags & cl.CL_MAP_WRITE))
        with _making_list:
            if memory.mapped is None:
                memory.mapped = []
        memory.mapped.append(entry)
        self.unlist = partial(memory.mapped.remove, entry)

    def unmap(self) -> Command:
        call, self.unmap_call = self.unmap_call, None
        unlist, self.unlist = self.unlist, bool
        unlist()
        if call is None or self.mapped.poll() < 0:
            return self.mapped
        return self.queue.watch(
            self.queue.submit_from_finalizer(*call, self.mapped, (self.memory,))
        )

    def unmap_quietly(self) -> None:
        try:  # noqa: SIM105 - as the interpreter ends, this module's names may be gone
            self.unmap()
        except Exception:
            pass

    def __del__(self, state: State = state) -> None:
        try:
            if state.keeps_handles:
                return
            if state.serial is None:
                self.unmap_quietly()
            else:
                state.serial.soon(type(self).unmap_quietly, self, None)
        except KeyboardInterrupt:
            interrupt_again()


class Mapping:
    """What [`Queue.map`][clobj.Queue.map] returns. Use it in a `with`, and its `array` inside."""

    def __init__(self, region: MappedRegion, writable: bool) -> None:
        memory = DriverMemory(region.address, region.nbytes, writable, keep=region)
        self._region, self._memory = region, weakref.ref(memory)
        self._array: HostArray | None = region.to_array(np.asarray(memory))

    @property
    def array(self) -> HostArray:
        """The memory itself: a Buffer's as bytes, and the others' in their shape and dtype."""
        if self._array is None:
            raise ReleasedError("this Mapping has been released")
        return self._array

    def release(self) -> Event | None:
        """Unmap it.

        Returns:
            The event of that, for other queues to wait for; None if it was released before.

        Raises:
            BufferError: A view of `array` is still alive. The memory is unmapped when the last one
                dies.
        """
        self._array = None
        region: MappedRegion | None = vars(self).pop("_region", None)  # only one thread gets it
        if region is None:
            return None
        # A view in an unreachable cycle is no reason to fail.
        collect_garbage(lambda: self._memory() is None)
        if self._memory() is not None:
            raise BufferError(
                "a view of the mapped array is still alive, so it stays mapped until that dies;"
                " `del` the view first, or keep a .copy()"
            )
        if state.forked:
            raise fork_error()
        command, queue = region.unmap(), region.queue
        if not queue.backlog.in_order:
            queue.barrier([command])
        return queue.event_of(command)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        # An exception's own frames may hold views, and it must not be masked.
        with suppress(*[BufferError] * (kind is not None)):
            self.release()

    def __repr__(self) -> str:
        held = "released" if self._array is None else f"of {self._array.shape} {self._array.dtype}"
        return f"<clobj.Mapping {held}>"
