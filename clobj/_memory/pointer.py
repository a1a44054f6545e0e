"""Memory that is known by its address, and not by a handle: what SVM and USM have in common."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, ClassVar, NoReturn, Self, SupportsIndex, TypeVar

import numpy as np

import clraw as cl

from .._base.checks import kind_of
from .._base.host import DriverMemory, HostArray, check_match, direct, element, raw
from .._base.reference import Reference
from .._base.resource import Resource
from .._commands.target import Enqueue, Target, Uses
from .._devices.context import Context
from .._devices.context_ref import ContextRef
from .._tracking.command import Command, WaitList
from .buffer_ref import PATTERN_SIZES, fill_pieces
from .data import DeviceData, Part
from .memory import MappedBytes


class PointerRef(Reference, DeviceData):
    """Its `handle` is its address. A slice has the `whole` allocation that it is a part of."""

    __slots__ = ("context", "dtype", "nbytes", "shape", "whole")
    kind = "pointer"
    noun: ClassVar[str]  # its public class
    context: ContextRef

    def describe(
        self, context: ContextRef, shape: tuple[int, ...], dtype: np.dtype[Any], whole: Self | None
    ) -> None:
        self.context, self.shape, self.dtype, self.whole = context, shape, dtype, whole
        self.nbytes = math.prod(shape) * dtype.itemsize

    def part_at(self, address: int, shape: tuple[int, ...]) -> Self:
        raise NotImplementedError

    def copy_command(self) -> Enqueue:
        raise NotImplementedError

    def fill_command(self) -> Enqueue:
        raise NotImplementedError

    def can_fill_with(self, nbytes: int) -> bool:
        """Whether the driver's command takes a pattern of this size."""
        return nbytes in PATTERN_SIZES

    def element_type(self) -> np.dtype[Any]:
        return self.dtype

    def to_array(self, data: HostArray) -> HostArray:
        return np.ndarray(self.shape, self.dtype, data)

    def on_host(self) -> HostArray:
        """The memory itself, which the result keeps allocated. The host may have no access."""
        return self.to_array(np.asarray(DriverMemory(self.handle, self.nbytes, True, self)))

    def sliced(self, index: Any) -> Self:
        items = index if isinstance(index, tuple) else (index,)
        # NumPy works out the view. These kinds of index do not make it touch the memory.
        items = tuple(
            item
            if item is None or item is ... or isinstance(item, slice)
            else position(item, self.noun)
            for item in items
        )
        view = self.on_host()[items if ... in items else (*items, ...)]
        if not view.flags.c_contiguous:
            raise ValueError(
                f"a slice of {self.noun} must be contiguous, as a range of its rows is; map it to"
                " reach other parts"
            )
        return self.part_at(view.ctypes.data if view.nbytes else self.handle, view.shape)

    def mappings(self) -> Sequence[MappedBytes]:
        return (MappedBytes(self.handle, self.nbytes),)

    def refuse_part(self, part: Part) -> None:
        part.forbid_all(f"slice the {self.noun} instead")

    def copy_from(
        self, queue: Target, to: Part, src: DeviceData, out_of: Part, after: WaitList
    ) -> Command | None:
        """Only for a source of its own class that lies apart from it."""
        if not isinstance(src, type(self)):
            return None
        self.refuse_part(to)
        self.refuse_part(out_of)
        if src.shape != self.shape:
            raise ValueError(f"cannot copy shape {src.shape} to shape {self.shape}")
        if src.handle == self.handle:
            return queue.marker(after)
        if abs(src.handle - self.handle) < self.nbytes:
            return None
        return self._memcpy(queue, self.handle, src.handle, (self, src), after)

    def _memcpy(self, queue: Target, dst: Any, src: Any, uses: Uses, after: WaitList) -> Command:
        if not self.nbytes:
            return queue.marker(after)
        arguments = (cl.CL_NON_BLOCKING, dst, src, self.nbytes)
        return queue.submit(self.copy_command(), arguments, after, uses)

    def write(self, queue: Target, host: HostArray, part: Part, after: WaitList) -> Command:
        self.refuse_part(part)
        check_match(host, self.shape, self.dtype, self.noun)
        return self._memcpy(queue, self.handle, raw(host), (self, host), after)

    def read(self, queue: Target, host: HostArray, part: Part, after: WaitList) -> Command:
        self.refuse_part(part)
        check_match(host, self.shape, self.dtype, self.noun)
        return self._memcpy(queue, raw(host), self.handle, (self, host), after)

    def fill(self, queue: Target, value: Any, part: Part, after: WaitList) -> Command:
        one = element(value, self.dtype)
        self.refuse_part(part)
        if not (self.nbytes and self.can_fill_with(one.nbytes)):
            return self.write(queue, direct(np.broadcast_to(one, self.shape)), part, after)
        for start, length in fill_pieces(self.context, 0, self.nbytes):
            arguments = (self.handle + start, one.tobytes(), one.nbytes, length)
            after = [queue.submit(self.fill_command(), arguments, after, (self,))]
        return after[0]


def position(index: Any, noun: str) -> int:
    if isinstance(index, bool | np.ndarray) or not isinstance(index, SupportsIndex):
        raise IndexError(
            f"{noun} is indexed by integers, slices, ... and None, not by a {kind_of(index)}"
        )
    return index.__index__()


R = TypeVar("R", bound=PointerRef)


class PointerMemory(Resource[int, R]):
    """The members that the public SVM and USM share."""

    def _set(self, context: Context, memory: R) -> None:
        self._context, self._shape, self._dtype = context, memory.shape, memory.dtype
        self._hold(memory)

    @classmethod
    def from_int_ptr(cls, address: int) -> NoReturn:
        """Not possible: shared memory has no reference count, so nothing could keep it allocated.

        Args:
            address: Ignored.

        Raises:
            TypeError: Always.
        """
        raise TypeError(
            f"{cls.__name__} cannot be made from an address; pass the address through clraw"
        )

    @property
    def context(self) -> Context:
        """The context that it belongs to."""
        return self._context

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each dimension."""
        return self._shape

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of its elements."""
        return self._dtype

    @property
    def nbytes(self) -> int:
        """Its size in bytes."""
        return math.prod(self._shape) * self._dtype.itemsize

    def __getitem__(self, index: Any) -> Self:
        """Take a contiguous part, which shares its memory and keeps that allocated.

        Args:
            index: Integers, slices, `...` and None, as in NumPy.

        Returns:
            The part, which kernels and queues take as they do the whole.

        Raises:
            IndexError: An index is out of range, or is of another kind.
            ValueError: The part is not contiguous.
        """
        memory, part = self._unwrap().sliced(index), type(self).__new__(type(self))
        vars(part).update(vars(self))
        part._set(self._context, memory)
        return part
