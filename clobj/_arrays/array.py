"""Arrays: n-dimensional views on device memory."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from .._base.checks import Shape, count, counts, instance, one_of
from .._base.dtypes import DTypeLike
from .._base.host import HostArray, as_array, converted, in_range, plain_dtype, whole_vectors
from .._base.wrapper import Wrapper, named_in, peek, unwrap
from .._devices.context import Context
from .._memory.buffer import Buffer, new_buffer
from .._memory.buffer_ref import BufferRef
from .._memory.data import WHOLE, Part
from .._memory.mapping import Mapping
from .._queues.default import queue_for
from .._queues.device_commands import buffer_for, data_for
from .._queues.queue import Queue
from .._tracking.event import WaitFor
from .conversions import Conversions
from .data import ArrayData, QueueChoice
from .fusing import refuse_while_fusing
from .layout import Layout, fresh
from .operators import Operators
from .ordering import copy_in_order, events_before, write_in_order

ORDERS = {"C": False, "F": True}


class Array(Wrapper[ArrayData], Conversions, Operators):
    """An array on a device, indexed by NumPy's rules for views.

    Usually it is made by [`array`][clobj.array], `empty`, `zeros` or `full`. Its operators run on
    the device, and give a [`clobj.numpy.ndarray`][clobj.numpy.ndarray]. But `==`, `!=`, `in`,
    NumPy's functions, and an operator with a NumPy array or scalar on its other side work on a
    copy on the host. A 0-d one can stand for a number, as in `int()` or a format. Its own methods
    come after its queue's earlier commands.

    Args:
        queue: The queue on which its own methods run.
        shape: The length of each dimension.
        dtype: The type of its elements.
        order: "C" if the last index runs fastest, and "F" if the first does.
        buffer: The memory that it is a view on. By default it gets its own, not initialised.
        offset: The byte of `buffer` at which it starts.

    Raises:
        TypeError: `dtype` holds Python objects.
        ValueError: It does not fit in `buffer`, or that is of another context.
        CLError: The device cannot allocate that much.
    """

    __slots__ = ()
    _inner: ArrayData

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
        item = plain_dtype(dtype)
        sizes, item = counts("shape", shape) + item.shape, item.base
        layout, nbytes, is_dense = fresh(sizes, item.itemsize, one_of("order", order, ORDERS))
        submitter = unwrap(instance("queue", queue, Queue))
        is_own = buffer is None and type(offset) is int and not offset
        if buffer is None:
            buffer = new_buffer(BufferRef.pooled(submitter, nbytes), submitter.public_context)
        if not is_own:
            layout = layout._replace(offset=count("offset", offset))
            buffer_for(submitter, "buffer", buffer).size_of(Part(layout.offset, nbytes))
        data = self._inner = ArrayData(queue, buffer, layout, item, is_dense)
        if is_own and is_dense:
            data.direct, data.checked_key = buffer, item

    def _wrap(self, data: ArrayData) -> Self:
        """Makes its views and copies, which are plain unless a subclass sees to that."""
        array = Array.__new__(Array)
        array._inner = data
        return array  # type: ignore[return-value]

    def _view(self, layout: Layout, dtype: np.dtype[Any] | None = None) -> Self:
        return self._wrap(self._inner.view(layout, dtype))

    @classmethod
    def from_int_ptr(cls, address: int, queue: Queue, shape: Shape, dtype: DTypeLike) -> Self:
        """Make a view on another library's buffer, taking a reference of its own.

        Args:
            address: The `cl_mem`, as an integer. Nothing can check that it is a live one.
            queue: A queue of the buffer's context.
            shape: The length of each dimension.
            dtype: The type of its elements.

        Returns:
            The new Array, in C order.

        Raises:
            ValueError: It does not fit in the buffer, or that is of another context.
        """
        return cls(queue, shape, dtype, buffer=Buffer.from_int_ptr(address))

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each dimension."""
        return self._inner.layout.shape

    @property
    def strides(self) -> tuple[int, ...]:
        """The bytes from one element to the next, in each dimension."""
        return self._inner.layout.strides

    @property
    def offset(self) -> int:
        """The byte of `buffer` at which its first element lies."""
        return self._inner.layout.offset

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of its elements."""
        return self._inner.dtype

    @property
    def ndim(self) -> int:
        """The number of dimensions."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return self._inner.layout.size

    @property
    def nbytes(self) -> int:
        """The bytes that its elements take."""
        return self._inner.nbytes

    @property
    def queue(self) -> Queue:
        """The queue on which its own methods run."""
        return self._inner.own_queue()

    @property
    def context(self) -> Context:
        """The context that it belongs to."""
        return self.queue.context

    @property
    def buffer(self) -> Buffer:
        """The memory behind it, which its views share. Asking takes that out of the pool."""
        buffer = self._inner.public_buffer()
        if (inner := peek(buffer)) is not None:
            inner.share()
        return buffer

    @property
    def int_ptr(self) -> int:
        """The handle of a buffer that starts with its first element. It must be contiguous."""
        data = self._inner
        if not data.is_dense and not data.layout.transposed().is_dense:
            raise ValueError(f"only a contiguous Array has an int_ptr; {data.cure_for_strides()}")
        data.memory_object().share()
        buffer = data.from_first_element(export=True)
        assert buffer is not None
        return buffer.int_ptr

    def release(self) -> None:
        """Let go of its memory, which is freed or pooled unless a view or `buffer` is held."""
        self._inner.buffer = self._inner.direct = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.release()

    def __getitem__(self, index: Any) -> Self:
        """Take a view.

        Args:
            index: Integers, slices, `...` and None, as in NumPy; or the name of a field.

        Returns:
            The view. A single element is a 0-d one.

        Raises:
            IndexError: An index is out of range, or is of another kind.
            ValueError: There is no such field.
        """
        layout, fields = self._inner.layout, self.dtype.fields
        if not isinstance(index, str) or fields is None:
            return self._view(layout.indexed(index))
        if index not in fields:
            raise ValueError(f"there is no field {index!r} among {self.dtype.names}")
        field, start = fields[index][:2]
        return self._view(layout.field(start, field.shape, field.base.itemsize), field.base)

    def __setitem__(self, index: Any, value: Any) -> None:
        """Assign to a view, on its own queue.

        Args:
            index: As for taking the view.
            value: An Array of the same dtype, or anything that `numpy.asarray` takes. It is
                broadcast.

        Raises:
            TypeError: `value` is an Array of another dtype, or has masked elements.
            ValueError: `value` cannot be broadcast, or this array cannot be written.
        """
        refuse_while_fusing()
        assign(self[index], value)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a 0-d Array has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Self]:
        return (self[index] for index in range(len(self)))

    def reshape(self, *shape: Any) -> Self:
        """Give its elements, in C order, another shape.

        Args:
            *shape: The lengths, one by one or as a tuple. One may be -1.

        Returns:
            A view; or, as in NumPy, a copy if there is no such view.

        Raises:
            ValueError: The shape has another number of elements.
        """
        sizes = self._inner.layout.solved(one_or_many(shape))
        layout = self._inner.layout.reshaped(sizes)
        return self.copy().reshape(sizes) if layout is None else self._view(layout)

    def transpose(self, *axes: Any) -> Self:
        """Put its axes in another order.

        Args:
            *axes: The order, one by one or as a tuple. By default they are reversed.

        Returns:
            A view.

        Raises:
            ValueError: `axes` does not name each axis once.
        """
        is_default = not axes or axes[0] is None
        return self._view(self._inner.layout.transposed(None if is_default else one_or_many(axes)))

    @property
    def T(self) -> Self:
        """A view with the axes reversed."""
        return self.transpose()

    def view(self, dtype: DTypeLike) -> Self:
        """See the same bytes as another type.

        Args:
            dtype: The type. If its size differs, so does the length of the last axis.

        Returns:
            A view.

        Raises:
            TypeError: `dtype` is an array type, or not in native byte order.
            ValueError: Its size differs, and the last axis is not contiguous or does not divide.
        """
        item = np.dtype(dtype)
        if item != plain_dtype(item) or item.shape:
            raise TypeError(
                f"a view's dtype must be a single item in native byte order, not {item}"
            )
        return self._view(self._inner.layout.retyped(item.itemsize), item)

    def broadcast_to(self, shape: Shape) -> Self:
        """Repeat it, by NumPy's rules, with no copy.

        Args:
            shape: The shape to fill.

        Returns:
            A view that cannot be written.

        Raises:
            ValueError: It cannot be broadcast to `shape`.
        """
        view = self._view(self._inner.layout.broadcast(counts("shape", shape)))
        unwrap(view).is_broadcast = True
        return view

    def copy(self, order: str = "C") -> Self:
        """Copy it on the device.

        Args:
            order: "C" or "F".

        Returns:
            A new, contiguous Array on the same queue.
        """
        result = Array(self.queue, self.shape, self.dtype, order=order)
        assign(result, self, is_new=True)
        return self._wrap(unwrap(result))

    def map(self, mode: str = "rw", *, wait_for: WaitFor = None) -> Mapping:
        """Wait until the host can use it directly, as [`Queue.map`][clobj.Queue.map] on its queue.

        Args:
            mode: "r" to read, "w" to write, or "rw" for both.
            wait_for: An Event, or several, that must be done first.

        Returns:
            The mapping, to use in a `with`. Its `array` is the memory.

        Raises:
            ValueError: It cannot be written.
            CLError: An earlier command failed.
        """
        return self.queue.map(self, mode, wait_for=events_before(self._inner, self.queue, wait_for))

    def numpy(
        self, out: HostArray | None = None, *, queue: Queue | None = None, wait_for: WaitFor = None
    ) -> HostArray:
        """Copy it to the host, once its queue's earlier commands are done.

        Args:
            out: A NumPy array of the same shape and dtype to fill. By default, a new one.
            queue: The queue that reads it. By default, its own. With both this and `wait_for`, the
                read does not wait for its own queue.
            wait_for: An Event, or several, that must be done first.

        Returns:
            The NumPy array.

        Raises:
            TypeError: `out` has another dtype.
            ValueError: `out` has another shape, or is read-only.
            CLError: An earlier command failed.
        """
        data = self._inner
        if out is None and not data.is_dense and data.layout.transposed().is_dense:
            return self.T.numpy(queue=queue, wait_for=wait_for).T
        host = np.empty(data.layout.shape, data.dtype) if out is None else out
        chosen = self.queue if queue is None else instance("queue", queue, Queue)
        data.refuse_if_mapped()
        if queue is None or wait_for is None:
            wait_for = events_before(data, chosen, wait_for)
        chosen.read(self, host, wait_for=wait_for)
        return host

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> HostArray:
        if copy is False:
            raise ValueError(
                "an Array is on the device, so NumPy can only have a copy; or map() it"
            )
        return np.asarray(self.numpy(), dtype)

    def __repr__(self) -> str:
        where = "released" if self._inner.buffer is None else f"on {self.queue.device.name!r}"
        return f"<clobj.Array {self.shape} {self.dtype} {where}>"

    def __copy__(self) -> Array:
        return self.copy()

    def __deepcopy__(self, memo: object) -> Array:
        return self.copy()

    def __reduce__(self) -> tuple[Any, ...]:
        return restore_array, (self.numpy(),)


def one_or_many(arguments: tuple[Any, ...]) -> Any:
    """NumPy takes both f(2, 3) and f((2, 3))."""
    return arguments[0] if len(arguments) == 1 and np.ndim(arguments[0]) else arguments


def assign(target: Array, value: Any, is_new: bool = False) -> None:
    """`target[...] = value`. No command has used a target that `is_new`."""
    queue = target.queue
    submitter = unwrap(queue)
    data_for(submitter, "the Array", target, writes=True)
    data = unwrap(target)
    data.refuse_if_mapped()
    if isinstance(value, Array):
        data_for(submitter, "the value", value)
        if value.dtype != data.dtype:
            raise TypeError(f"cannot copy {value.dtype} to {data.dtype}: a copy converts nothing")
        copy_in_order(data, unwrap(value), is_new)
        return
    host = value if isinstance(value, np.number) else converted(value, data.dtype)
    if not host.shape:
        write_in_order(data, (), lambda on, _, after: data.fill(on, host, WHOLE, after), is_new)
    elif host.shape == target.shape:  # this waits, so later commands come after it
        queue.write(target, host, wait_for=None if is_new else events_before(data, queue, None))
    else:
        copy_in_order(data, unwrap(array(queue, host)), is_new)


def array(queue: Queue, data: Any, dtype: DTypeLike | None = None, *, order: str = "C") -> Array:
    """Copy data to the device. This waits for the copy.

    Args:
        queue: The queue that writes it, and on which the Array's own methods run.
        data: A NumPy array, or anything that `numpy.asarray` takes. An Array of the same context
            and dtype is copied on the device.
        dtype: The type of its elements. By default, NumPy's choice for `data`.
        order: "C" if the last index runs fastest, and "F" if the first does.

    Returns:
        The new Array.

    Raises:
        TypeError: `data` holds Python objects, or is masked.
        OverflowError: `dtype` cannot hold one of its integers.
        CLError: The device cannot allocate that much.
    """
    if isinstance(data, Array) and can_copy_on_device(queue, data, dtype):
        result = Array(queue, data.shape, data.dtype, order=order)
        data_for(unwrap(queue), "data", data)
        unwrap(queue).wait(copy_in_order(unwrap(result), unwrap(data), is_new=True))
        return result
    host = as_array(np.asanyarray(in_range(whole_vectors(data, dtype), dtype), dtype))
    result = Array(queue, host.shape, host.dtype, order=order)
    queue.write(unwrap(result).public_buffer(), host.T if order == "F" else host)
    return result


def can_copy_on_device(queue: Queue, data: Array, dtype: DTypeLike | None) -> bool:
    context = unwrap(instance("queue", queue, Queue)).context
    is_same_type = dtype is None or np.dtype(dtype) == data.dtype
    return is_same_type and unwrap(data).context.address == context.address


@named_in("clobj._pickling")
def restore_array(host: HostArray) -> Array:
    queue = queue_for(None)
    restored = array(queue, host, order="F" if host.flags.fnc else "C")
    # Only the slow paths can make the choice.
    unwrap(restored).choice, unwrap(restored.buffer).fast_context = QueueChoice(queue), 0
    return restored
