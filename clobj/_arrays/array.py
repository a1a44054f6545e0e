"""Arrays: n-dimensional views on device memory."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from .._base import host as _host
from .._base.checks import Shape, count, counts, instance, one_of
from .._base.dtypes import DTypeLike
from .._base.host import HostArray
from .._devices.context import Context
from .._memory.buffer import Buffer
from .._memory.mapping import Mapping
from .._memory.memory import Part
from .._queues.queue import Queue
from .._tracking.event import WaitFor
from .data import ArrayData
from .layout import Layout, fresh

ORDERS = {"C": False, "F": True}


class Array(ArrayData):
    """An array on a device, indexed by NumPy's rules for views. It has no arithmetic.

    Make one with `array`, `empty`, `zeros` or `full`, or here, over `offset` bytes into a `buffer`.
    """

    __slots__ = ("__weakref__", "_direct", "_suits")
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
        self._buffer = buffer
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
        from .. import _pickling  # late, as few programs need it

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
