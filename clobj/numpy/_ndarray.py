"""The array class of clobj.numpy."""

from __future__ import annotations

import operator
import warnings
from typing import Any, Self

import numpy as np

from .._arrays import dlpack
from .._arrays.array import Array, assign, one_or_many, restore_array
from .._arrays.data import ArrayData
from .._arrays.fusing import refuse_while_fusing
from .._base.host import HostArray, converted, element
from .._base.process import state
from .._base.wrapper import named_in, unwrap
from .._compiler.job import levels_to_the_user
from .._compute import arrays, elementwise, indexing
from .._compute.call_cache import cached
from .._compute.dtypes import DType
from .._compute.elementwise import evaluate
from .._compute.expression import Value, cast
from .._compute.recorder import keep_out_of_cache
from .._devices.device import Device
from .._devices.selection import devices
from .._queues.queue import Queue
from ._methods import Methods, method
from ._nesting import joined
from ._printing import text_of
from ._protocols import Protocols

ComplexWarning = np.exceptions.ComplexWarning


@named_in("clobj.numpy")
class ndarray(Methods, Protocols, Array):
    """An array on a device that computes as NumPy's does. Every kernel and queue takes it.

    Make one with [`asarray`][clobj.numpy.asarray] or another of the creation functions. It has all
    that a [`clobj.Array`][clobj.Array] has, and the same constructor.
    """

    __slots__ = ()
    _inner: ArrayData

    def _wrap(self, data: ArrayData) -> Self:
        return wrap(data)  # type: ignore[return-value]

    @property
    def device(self) -> Queue:  # type: ignore[override]
        """Its queue, which is what the array API standard calls a device."""
        return self.queue

    @property
    def itemsize(self) -> int:
        """The bytes of one element."""
        return self.dtype.itemsize

    @property
    def mT(self) -> ndarray:
        """A view with the last two axes swapped."""
        return state.namespace().matrix_transpose(self)  # type: ignore[no-any-return]

    @property
    def real(self) -> ndarray:
        """A view of the real parts."""
        return state.namespace().real(self)  # type: ignore[no-any-return]

    @real.setter
    def real(self, value: Any) -> None:
        self.real[...] = value

    @property
    def imag(self) -> ndarray:
        """A view of the imaginary parts; or, of a real array, zeros that cannot be written."""
        return state.namespace().imag(self)  # type: ignore[no-any-return]

    @imag.setter
    def imag(self, value: Any) -> None:
        self.imag[...] = value

    def __getitem__(self, index: Any) -> Self:
        """Index it by NumPy's rules.

        Args:
            index: Integers, slices, `...`, None, a field's name, masks and arrays of integers.

        Returns:
            A new array if the index has a mask or an array, else a view. One element is a 0-d view.

        Raises:
            IndexError: An index is out of range, or is of another kind.
        """
        if indexing.is_basic(index):
            return super().__getitem__(index)
        return self._wrap(indexing.take(self._inner, with_lists_joined(index)))

    def __setitem__(self, index: Any, value: Any) -> None:
        """Assign by NumPy's rules. Where an index is repeated, its last value stays.

        Args:
            index: As for reading.
            value: An array, or anything that `numpy.asarray` takes. It is cast and broadcast.

        Raises:
            IndexError: An index is out of range. Nothing has been written.
            ValueError: `value` cannot be broadcast, or this array cannot be written.
        """
        refuse_while_fusing()
        if not indexing.is_basic(index):
            values = assignable(value, self.queue, self.dtype)
            indexing.put(self._inner, with_lists_joined(index), values)
        elif np.isscalar(value):
            assign(super().__getitem__(index), value)
        else:
            assign_array(super().__getitem__(index), value)

    def __contains__(self, value: object) -> bool:
        return bool(state.namespace().any(self == value))

    def __bool__(self) -> bool:
        if self.size != 1:
            raise ValueError(
                f"the truth value of an array with {self.size} elements is ambiguous; use x.any()"
                " or x.all()"
            )
        return bool(self.numpy())

    def _number(self) -> Any:
        if self.size != 1:
            raise TypeError(f"only an array of one element is a number, not one of {self.size}")
        return super()._number()

    def to_device(self, device: Queue | Device | str, /, *, stream: None = None) -> ndarray:
        """Get it onto a queue. Between contexts, the data goes through the host.

        Args:
            device: A Queue; or a Device or a str, for that device's default queue.
            stream: It must be None, since a queue is itself the stream.

        Returns:
            The array itself if it is on that queue, else a copy.
        """
        if stream is not None:
            raise ValueError("stream must be None; a Queue is both the device and the stream")
        return state.namespace().asarray(self, device=device)  # type: ignore[no-any-return]

    def fill(self, value: Any) -> None:
        """Set every element.

        Args:
            value: One element.
        """
        if np.ndim(value):
            raise ValueError("fill takes one element; to broadcast, write x[...] = value")
        self[...] = value

    def flatten(self, order: str = "C") -> ndarray:
        """Copy it into one dimension.

        Args:
            order: As for [`ravel`][clobj.numpy.ravel].

        Returns:
            A new array of its elements.
        """
        flat: ndarray = self.ravel(order)
        return flat.copy() if unwrap(flat).buffer is self._inner.buffer else flat

    def reshape(self, *shape: Any, order: str = "C", copy: bool | None = None) -> Self:
        """Give its elements another shape.

        Args:
            *shape: The lengths, one by one or as a tuple. One may be -1.
            order: "C" if the last index runs fastest in both shapes, and "F" if the first does.
            copy: Whether to copy. By default, only if there is no such view.

        Returns:
            A view, or a copy.

        Raises:
            ValueError: The shape has another number of elements, or needs a forbidden copy.
        """
        if order == "C" and copy is None:
            return super().reshape(*shape)
        reshaped: Self = state.namespace().reshape(self, one_or_many(shape), order, copy=copy)
        return reshaped

    def copy(self, order: str = "C") -> Self:
        """Copy it on the device.

        Args:
            order: As for [`copy`][clobj.numpy.copy].

        Returns:
            A new, contiguous array on the same queue.
        """
        copied: Self = state.namespace().copy(self, order)
        return copied

    def item(self, *index: int) -> Any:
        """Get one element. This waits.

        Args:
            *index: Nothing, if it has only one; else a flat index, or one for each axis.

        Returns:
            A Python number.
        """
        if not index and self.size != 1:
            raise ValueError("can only convert an array of size 1 to a Python scalar")
        where: Any = index[0] if len(index) == 1 else index
        if len(index) == 1 and not isinstance(where, tuple):
            where = np.unravel_index(range(self.size)[where], self.shape)
        return self[where].numpy().item()

    def tolist(self) -> Any:
        """Copy it to the host. This waits.

        Returns:
            Nested lists of Python numbers.
        """
        return self.numpy().tolist()

    def to_numpy(self) -> HostArray:
        """Copy it to the host, as `numpy()` does. xarray looks for this name.

        Returns:
            A NumPy array.
        """
        return self.numpy()

    def sort(self, axis: int = -1, kind: str | None = None, **options: Any) -> None:
        """Sort it in place.

        Args:
            axis: The axis to sort along.
            kind: As for [`sort`][clobj.numpy.sort].
            **options: `descending` and `stable`, as for that function.
        """
        refuse_while_fusing()
        arrays.check_writable(self._inner)
        self[...] = state.namespace().sort(self, operator.index(axis), kind, **options)

    argsort, searchsorted = method("argsort"), method("searchsorted")
    ravel, squeeze, swapaxes = method("ravel"), method("squeeze"), method("swapaxes")
    nonzero, repeat, take = method("nonzero"), method("repeat"), method("take")
    diagonal = method("diagonal")
    dot, trace = method("dot"), method("trace")

    def __repr__(self) -> str:
        return text_of(self, is_repr=True)

    def __str__(self) -> str:
        return text_of(self, is_repr=False)

    def __dlpack_device__(self) -> tuple[int, int]:
        """OpenCL, and the place in `clobj.devices()` of its device or of that one's root."""
        device = self.queue.device
        while device.parent_device is not None:
            device = device.parent_device
        return dlpack.OPENCL, devices().index(device)

    def __dlpack__(
        self,
        /,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """A capsule with its memory on the device, or with a copy on the host.

        With no `stream` this waits for its queue. A Queue is made to wait instead, and with -1
        nothing does.
        """
        own = self.__dlpack_device__()
        wanted = own if dl_device is None else tuple(getattr(n, "value", n) for n in dl_device)
        if wanted == own:
            return dlpack.capsule_of(self._inner, own[1], stream, max_version, copy)
        if wanted != (dlpack.HOST, 0):
            raise BufferError(
                f"dl_device must be the array's own, {own}, or the host, (1, 0), not {wanted}"
            )
        if copy is False:
            raise BufferError("an array has to be copied to the host, so copy cannot be False")
        if stream is not None:
            raise ValueError("stream must be None for a copy on the host")
        host: Any = self.numpy()
        options = dlpack.version_options(max_version)
        return host.__dlpack__(**options, copy=True) if options else host.__dlpack__()

    def __sizeof__(self) -> int:
        """With its elements, even of a view. By this, Dask decides what to move and to spill."""
        return super().__sizeof__() + self.nbytes

    def __reduce__(self) -> tuple[Any, ...]:
        return restore_ndarray, (self.numpy(),)


def wrap(data: ArrayData) -> ndarray:
    array = ndarray.__new__(ndarray)
    array._inner = data
    return array


@named_in("clobj.numpy")
def restore_ndarray(host: HostArray) -> ndarray:
    return wrap(unwrap(restore_array(host)))


def with_lists_joined(index: Any) -> tuple[Any, ...]:
    return tuple(map(joined, index if isinstance(index, tuple) else (index,)))


@cached
def assign_array(view: ndarray, value: Any) -> None:
    target = unwrap(view)
    arrays.check_writable(target)
    elementwise.copy(target, assignable(value, view.queue, target.dtype))


def assignable(value: Any, queue: Queue, dtype: DType) -> ArrayData:
    """`value` on a device, in `dtype`."""
    value = joined(value, dtype)
    if not isinstance(value, Array):
        host = element(value, dtype) if isinstance(value, np.number) else converted(value, dtype)
        return arrays.upload(queue, host)
    data = unwrap(value)
    return data if data.dtype == dtype else evaluate(queue, "astype", cast_or_warn(data, dtype))


def cast_or_warn(value: Value, dtype: DType) -> Value:
    """For a cast that the user has asked for."""
    if value.dtype.kind == "c" and dtype.kind in "iuf":
        text = "Casting complex values to real discards the imaginary part"
        keep_out_of_cache()
        warnings.warn(text, ComplexWarning, stacklevel=levels_to_the_user())
    return cast(value, dtype)
