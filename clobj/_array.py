"""Arrays: n-dimensional views on device memory."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from . import _host, _pickling, _strided
from ._buffer import Buffer
from ._checks import Shape, count, counts, instance, one_of
from ._context import Context
from ._dtypes import DTypeLike
from ._errors import ReleasedError
from ._event import Event, WaitFor
from ._host import HostArray
from ._layout import Layout, fresh
from ._mapping import MappedRegion, Mapping
from ._memory import WHOLE, DeviceData, Part
from ._queue import Queue
from ._sink import Sink
from ._submission import Submitter

PART_CURE = "slice the Array instead"
ORDERS = {"C": False, "F": True}


class Array(DeviceData):
    """An array on a device, indexed by NumPy's rules for views. It has no arithmetic.

    Make one with `array`, `empty`, `zeros` or `full`, or here, over `offset` bytes into a `buffer`.
    """

    __slots__ = (
        "__weakref__",
        "_buffer",
        "_direct",
        "_dtype",
        "_is_broadcast",
        "_is_dense",
        "_layout",
        "_queue",
        "_suits",
    )
    _direct: Buffer | None  # what kernels get, once known: a buffer that starts where this does
    _suits: object  # the token of the parameters that are known to take it

    def __init__(
        self,
        queue: Queue,
        shape: Shape,
        dtype: DTypeLike,
        *,
        order: str = "C",
        buffer: Buffer | None = None,
        offset: int = 0,
    ) -> None:
        item = _host.plain_dtype(dtype)
        sizes, item = counts("shape", shape) + item.shape, item.base
        is_fortran = one_of("order", order, ORDERS)
        layout, nbytes, is_dense = fresh(sizes, item.itemsize, is_fortran)
        instance("queue", queue, Queue)
        if buffer is None and type(offset) is int and not offset:
            self._set(queue, buffer := Buffer._beside(queue, nbytes), layout, item, is_dense)
            if is_dense:
                self._direct, self._suits = buffer, item
            return
        layout = layout._replace(offset=count("offset", offset))
        buffer = (
            Buffer._beside(queue, nbytes) if buffer is None else queue._own_buffer("buffer", buffer)
        )
        buffer._span(Part(layout.offset, nbytes))
        self._set(queue, buffer, layout, item, is_dense)

    def _set(
        self, queue: Queue, buffer: Buffer, layout: Layout, dtype: np.dtype[Any], is_dense: bool
    ) -> None:
        self._queue, self._layout, self._dtype = queue, layout, dtype
        self._is_dense, self._is_broadcast = is_dense, False
        self._buffer: Buffer | None = buffer
        self._direct = self._suits = None

    def _seen_as(self, layout: Layout, dtype: np.dtype[Any] | None = None) -> Array:
        item = self._dtype if dtype is None else dtype
        view = Array.__new__(Array)
        view._set(self._queue, self._storage(), layout, item, layout.is_dense)
        view._is_broadcast = self._is_broadcast
        return view

    @classmethod
    def from_int_ptr(cls, address: int, queue: Queue, shape: Shape, dtype: DTypeLike) -> Self:
        """A view on another library's buffer, as `Buffer.from_int_ptr` wraps one."""
        return cls(queue, shape, dtype, buffer=Buffer.from_int_ptr(address))

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each dimension."""
        return self._layout.shape

    @property
    def strides(self) -> tuple[int, ...]:
        """The bytes from one element to the next, in each dimension."""
        return self._layout.strides

    @property
    def offset(self) -> int:
        """The byte of `buffer` at which its first element lies."""
        return self._layout.offset

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of its elements."""
        return self._dtype

    @property
    def ndim(self) -> int:
        """The number of dimensions."""
        return len(self._layout.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return self._layout.size

    @property
    def nbytes(self) -> int:
        """The bytes that its elements take."""
        return self.size * self._dtype.itemsize

    @property
    def queue(self) -> Queue:
        """The queue on which its own methods run."""
        return (self._buffer and self._buffer._adopted_by) or self._queue

    @property
    def context(self) -> Context:
        """The context that it belongs to."""
        return self.queue.context

    @property
    def buffer(self) -> Buffer:
        """The memory behind it, which its views share. Asking takes that out of the pool."""
        buffer = self._storage()
        buffer._leave_pool()
        return buffer

    @property
    def int_ptr(self) -> int:
        """The handle of a buffer that starts with its first element. It must be contiguous."""
        if not self._is_dense and not self._layout.transposed().is_dense:
            raise ValueError("only a contiguous Array has an int_ptr; use this view's .copy()")
        whole, part = self.buffer, self._from_first_element()
        if part is not whole:  # so that the address outlives this view
            part = whole._exported.setdefault((self.offset, self.nbytes), part)
        return part.int_ptr

    def release(self) -> None:
        """Let go of its memory, which is freed or pooled unless a view or `buffer` is held."""
        self._buffer = self._direct = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.release()

    def __getitem__(self, index: Any) -> Array:
        if isinstance(index, str) and self._dtype.fields is not None:
            if index not in self._dtype.fields:
                raise ValueError(f"there is no field {index!r} among {self._dtype.names}")
            field, start = self._dtype.fields[index][:2]
            inner, outer = Layout.dense(field.shape, field.base.itemsize), self._layout
            shape, strides = outer.shape + inner.shape, outer.strides + inner.strides
            return self._seen_as(
                Layout(shape, strides, outer.offset + start, inner.itemsize), field.base
            )
        return self._seen_as(self._layout.indexed(index))

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a 0-d Array has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Array]:
        return (self[index] for index in range(len(self)))

    # These copy it to the host. Left undefined, a comparison would be silently false.
    def __eq__(self, other: object) -> Any:
        return self.numpy() == other

    def __ne__(self, other: object) -> Any:
        return self.numpy() != other

    def __contains__(self, value: object) -> bool:
        return value in self.numpy()

    def __bool__(self) -> bool:
        return bool(self.numpy())

    def __int__(self) -> int:
        return int(self.numpy().item())

    def __float__(self) -> float:
        return float(self.numpy().item())

    def reshape(self, *shape: Any) -> Array:
        """A view with another shape, in C order; a copy, as in NumPy, if there is no such view."""
        sizes = self._layout.solved(one_or_many(shape))
        layout = self._layout.reshaped(sizes)
        return self.copy().reshape(sizes) if layout is None else self._seen_as(layout)

    def transpose(self, *axes: Any) -> Array:
        """A view with the axes in the given order; by default, reversed."""
        is_default = not axes or axes[0] is None
        return self._seen_as(self._layout.transposed(None if is_default else one_or_many(axes)))

    @property
    def T(self) -> Array:
        """A view with the axes reversed."""
        return self.transpose()

    def view(self, dtype: DTypeLike) -> Array:
        """A view of the same bytes as another type."""
        item = np.dtype(dtype)
        if item != _host.plain_dtype(item) or item.shape:
            raise TypeError(
                f"a view's dtype must be a single item in native byte order, not {item}"
            )
        return self._seen_as(self._layout.retyped(item.itemsize), item)

    def broadcast_to(self, shape: Shape) -> Array:
        """A view, which cannot be written, that repeats it to `shape`."""
        view = self._seen_as(self._layout.broadcast(counts("shape", shape)))
        view._is_broadcast = True
        return view

    def copy(self, order: str = "C") -> Array:
        """A contiguous copy, made on the device."""
        result = Array(self.queue, self.shape, self._dtype, order=order)
        result[...] = self
        return result

    def __setitem__(self, index: Any, value: Any) -> None:
        target, queue = self[index], self.queue
        if isinstance(value, Array):
            queue._own_data("the value", value)
            # No wait list can be given here, so the other queue's earlier commands come first.
            after = None if value.queue._address == queue._address else value.queue.marker()
            event = queue.copy(target, fitted(value, target.shape), wait_for=after)
        elif isinstance(value, np.number):
            event = queue.fill(target, value)
        elif (host := _host.converted(value, self._dtype)).shape == target.shape != ():
            event = queue.write(target, host)
        elif host.ndim:
            event = queue.copy(target, fitted(array(queue, host), target.shape))
        else:
            event = queue.fill(target, host)
        if not queue._backlog.in_order:
            event.wait()  # nothing else would put it before the commands that follow

    def map(self, mode: str = "rw", *, wait_for: WaitFor = None) -> Mapping:
        """`queue.map` on its own queue."""
        return self.queue.map(self, mode, wait_for=wait_for)

    def numpy(
        self, out: HostArray | None = None, *, queue: Queue | None = None, wait_for: WaitFor = None
    ) -> HostArray:
        """Copy it to the host, into `out` if given, once the queue's earlier commands are done."""
        if out is None and not self._is_dense and self._layout.transposed().is_dense:
            return self.T.numpy(queue=queue, wait_for=wait_for).T
        host = np.empty(self.shape, self._dtype) if out is None else out
        chosen = self.queue if queue is None else instance("queue", queue, Queue)
        chosen.read(self, host, wait_for=wait_for)
        return host

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> HostArray:
        if copy is False:
            raise ValueError(
                "an Array is on the device, so NumPy can only have a copy; or map() it"
            )
        return np.asarray(self.numpy(), dtype)

    def __repr__(self) -> str:
        where = "released" if self._buffer is None else f"on {self.queue.device.name!r}"
        return f"<clobj.Array {self.shape} {self._dtype} {where}>"

    def __copy__(self) -> Array:
        return self.copy()

    def __deepcopy__(self, memo: object) -> Array:
        return self.copy()

    def __reduce__(self) -> tuple[Any, ...]:
        return _pickling.restore_array, (self.numpy(),)

    def _from_first_element(self) -> Buffer:
        buffer = self._storage()
        if not (self.offset and self.size) or buffer.released:
            self._direct = buffer
        elif self._direct is None:
            self._direct = buffer.sub_buffer(self.offset, self.nbytes)
            buffer._view_parts.add(self._direct)
        return self._direct

    def _for_kernel(self) -> Buffer:
        """The text of its errors continues the name of a parameter."""
        if not self._is_dense:
            raise ValueError("takes a contiguous Array in C order; pass this view's .copy()")
        try:
            return self._from_first_element()
        except ValueError as error:
            raise ValueError(f"cannot take this view, so pass its .copy(): {error}") from None

    def _as_bytes(self, part: Part) -> tuple[Buffer, Part]:
        part.forbid_all(PART_CURE)
        if not self._is_dense:
            raise ValueError("this needs a contiguous Array in C order; use the view's .copy()")
        return self._storage(), Part(self.offset if self.size else 0, self.nbytes)

    def _place_of(self, host: HostArray, part: Part) -> tuple[Buffer, int] | None:
        part.forbid_all(PART_CURE)
        _host.check_match(host, self.shape, self._dtype, "Array")
        return self._storage()._place_of(host, self._as_bytes(WHOLE)[1]) if self._is_dense else None

    def _storage(self) -> Buffer:
        if (buffer := self._buffer) is None:
            raise ReleasedError("this Array has been released")
        return buffer

    def _check_writable(self) -> None:
        if self._is_broadcast:
            raise ValueError("a broadcast Array cannot be written; write to its .copy()")

    def _used_on(self, queue: Sink) -> None:
        """An unpickled Array has no queue of the user's, so it takes the first that they use."""
        buffer = self._storage()
        if buffer._is_adoptable and isinstance(runner := queue._running_queue(), Queue):
            self._queue.finish()
            buffer._adopted_by, buffer._is_adoptable = runner, False

    def _assign(self, queue: Sink, buffer: Buffer, layout: Layout, wait_for: WaitFor) -> Event:
        return _strided.copy(queue, self._storage(), self._layout, buffer, layout, wait_for)

    def _copy_from_own_kind(
        self, queue: Sink, src: DeviceData, parts: tuple[Part, Part], wait_for: WaitFor
    ) -> Event | None:
        if not isinstance(src, Array):
            return None
        for part in parts:
            part.forbid_all(PART_CURE)
        if src.shape != self.shape:
            raise ValueError(f"cannot copy shape {src.shape} to shape {self.shape}")
        return self._assign(queue, src._storage(), src._layout, wait_for)

    def _packed(self, queue: Sink) -> tuple[Buffer, Layout]:
        return Buffer._beside(queue, self.nbytes), Layout.dense(self.shape, self._dtype.itemsize)

    def _write(self, queue: Sink, host: HostArray, part: Part, wait_for: WaitFor) -> Event:
        part.forbid_all(PART_CURE)
        _host.check_match(host, self.shape, self._dtype, "Array")
        if self._is_dense:
            return self._storage()._write(queue, host, self._as_bytes(WHOLE)[1], wait_for)
        packed, layout = self._packed(queue)
        written = queue._conclude(packed._write(queue, host, WHOLE, wait_for))
        return self._assign(queue, packed, layout, written)

    def _read(self, queue: Sink, host: HostArray, part: Part, wait_for: WaitFor) -> Event:
        part.forbid_all(PART_CURE)
        _host.check_match(host, self.shape, self._dtype, "Array")
        if self._is_dense:
            return self._storage()._read(queue, host, self._as_bytes(WHOLE)[1], wait_for)
        packed, layout = self._packed(queue)
        gathered = _strided.copy(queue, packed, layout, self._storage(), self._layout, wait_for)
        return packed._read(queue, host, WHOLE, queue._conclude(gathered))

    def _fill(self, queue: Sink, value: Any, part: Part, wait_for: WaitFor) -> Event:
        part.forbid_all(PART_CURE)
        element = _host.element(value, self._dtype)
        if self._is_dense and (self.size < 2 or element.nbytes in (1, 2, 4, 8, 16, 32, 64)):
            return self._storage()._fill(queue, element, self._as_bytes(WHOLE)[1], wait_for)
        one = Buffer._beside(queue, element.nbytes)
        written = queue._conclude(one._write(queue, element, WHOLE, wait_for))
        return self._assign(
            queue, one, Layout.dense((), element.nbytes).broadcast(self.shape), written
        )

    def _map(self, queue: Submitter, flags: int, part: Part, wait_for: WaitFor) -> MappedRegion:
        part.forbid_all(PART_CURE)
        (low, high), layout, dtype = self._layout.extent(), self._layout, self._dtype
        region = self._storage()._map(queue, flags, Part(low, high - low), wait_for)
        start = layout.offset - low if layout.size else 0
        strides = layout.strides if layout.size else None
        region.shape = lambda data: np.ndarray(layout.shape, dtype, data, start, strides)
        return region


def one_or_many(arguments: tuple[Any, ...]) -> Any:
    """NumPy takes both f(2, 3) and f((2, 3))."""
    return arguments[0] if len(arguments) == 1 and np.ndim(arguments[0]) else arguments


def fitted(value: Array, shape: tuple[int, ...]) -> Array:
    """`value` as an assignment broadcasts it, which drops leading axes of 1 too."""
    while value.ndim > len(shape) and value.shape[0] == 1:
        value = value[0]
    return value.broadcast_to(shape)


def array(queue: Queue, data: Any, dtype: DTypeLike | None = None, *, order: str = "C") -> Array:
    """A new Array with a copy of `data`: a NumPy array, or anything that `numpy.asarray` takes."""
    host = _host.as_array(np.asanyarray(_host.in_range(data, dtype), dtype))
    result = Array(queue, host.shape, host.dtype, order=order)
    queue.write(*((result.T, host.T) if order == "F" else (result, host)))
    return result
