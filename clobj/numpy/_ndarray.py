"""The array class of clobj.numpy."""

from __future__ import annotations

import warnings
from typing import Any, Self

import numpy as np

from .._arrays.array import Array, assign, restore_array
from .._arrays.data import ArrayData
from .._arrays.fusing import refuse_while_fusing
from .._base.host import HostArray, converted, element
from .._base.process import state
from .._base.wrapper import named_in, unwrap
from .._compiler.job import levels_to_the_user
from .._compute import arrays, indexing
from .._compute.dtypes import DType
from .._compute.elementwise import evaluate
from .._compute.expression import Value, cast
from .._devices.device import Device
from .._queues.queue import Queue
from ._methods import Methods, method
from ._nesting import holds_arrays

ComplexWarning = np.exceptions.ComplexWarning


@named_in("clobj.numpy")
class ndarray(Methods, Array):
    """An array on a device that computes as NumPy's does. Every kernel and queue takes it.

    Make one with [`asarray`][clobj.numpy.asarray] or another of the creation functions. It has all
    that a [`clobj.Array`][clobj.Array] has, and the same constructor.
    """

    __slots__ = ()
    _inner: ArrayData

    def _wrap(self, data: ArrayData) -> Self:
        return wrap(data)  # type: ignore[return-value]

    @property
    def device(self) -> Queue:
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
        return self._wrap(indexing.take(self._inner, index))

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
            indexing.put(self._inner, index, assignable(value, self.queue, self.dtype))
        elif np.isscalar(value):
            assign(super().__getitem__(index), value)
        else:
            target = unwrap(super().__getitem__(index))
            arrays.check_writable(target)
            arrays.copy_into(target, assignable(value, self.queue, target.dtype))

    def __contains__(self, value: object) -> bool:
        return bool(state.namespace().any(self == value))

    def __bool__(self) -> bool:
        if self.size != 1:
            raise ValueError(
                f"the truth value of an array with {self.size} elements is ambiguous; use x.any()"
                " or x.all()"
            )
        return bool(self.numpy())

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

    def flatten(self) -> ndarray:
        """Copy it into one dimension.

        Returns:
            A new array of its elements in C order.
        """
        return self.copy().reshape(-1)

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

    ravel, squeeze, swapaxes = method("ravel"), method("squeeze"), method("swapaxes")
    nonzero, repeat, take = method("nonzero"), method("repeat"), method("take")

    def __reduce__(self) -> tuple[Any, ...]:
        return restore_ndarray, (self.numpy(),)


def wrap(data: ArrayData) -> ndarray:
    array = ndarray.__new__(ndarray)
    array._inner = data
    return array


@named_in("clobj.numpy")
def restore_ndarray(host: HostArray) -> ndarray:
    return wrap(unwrap(restore_array(host)))


def assignable(value: Any, queue: Queue, dtype: DType) -> ArrayData:
    """`value` on a device, in `dtype`."""
    if isinstance(value, list | tuple) and holds_arrays(value):
        value = state.namespace().asarray(value, dtype)
    if not isinstance(value, Array):
        host = element(value, dtype) if isinstance(value, np.number) else converted(value, dtype)
        return arrays.upload(queue, host)
    data = unwrap(value)
    return data if data.dtype == dtype else evaluate(queue, "astype", cast_or_warn(data, dtype))


def cast_or_warn(value: Value, dtype: DType) -> Value:
    """For a cast that the user has asked for."""
    if value.dtype.kind == "c" and dtype.kind in "iuf":
        text = "Casting complex values to real discards the imaginary part"
        warnings.warn(text, ComplexWarning, stacklevel=levels_to_the_user())
    return cast(value, dtype)
