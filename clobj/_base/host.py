"""Host memory in the one form that is transferred: contiguous, in C order and native byte order."""

import ctypes
import sys
from typing import Any, TypeAlias

import numpy as np

import clraw as cl

from .checks import kind_of
from .dtypes import name_of, numeric_of

HostArray: TypeAlias = np.ndarray[Any, np.dtype[Any]]
WRAPS_INTEGERS = np.__version__.startswith("1.")
NO_MASKS = "a device has no masks; pass the array's .filled() or .data"


def is_native(dtype: np.dtype[Any]) -> bool:
    # `isnative` overlooks fields that are arrays.
    return dtype.isnative if dtype.kind != "V" else dtype == dtype.newbyteorder("=")


def plain_dtype(dtype: Any) -> np.dtype[Any]:
    """`dtype` as a device can hold it."""
    try:
        result: np.dtype[Any] = np.dtype(dtype)
    except TypeError as error:
        raise TypeError(f"{error}; clobj.dtype gives the types of OpenCL C") from None
    if result.hasobject:
        raise TypeError(f"a device cannot hold Python objects (dtype {result}); use numbers")
    return result if is_native(result) else result.newbyteorder("=")


def is_masked_array(host: object) -> bool:
    # Not np.ma, which NumPy imports, slowly, at first use: another thread may be halfway through.
    return isinstance(host, getattr(sys.modules.get("numpy.ma"), "MaskedArray", ()))


def convertible(value: Any) -> Any:
    """Refuse what NumPy's conversions get wrong."""
    # They drop a mask in silence, and leave whatever lay under it.
    if is_masked_array(value) and np.ma.flatten_mask(np.ma.getmaskarray(value)).any():
        raise TypeError(NO_MASKS)
    # They take this for a sequence, and slowly make an object of each element.
    if isinstance(value, getattr(sys.modules.get("pyopencl.array"), "Array", ())):
        raise TypeError("this is an array of PyOpenCL; convert it with clobj.interop.from_pyopencl")
    return value


def as_array(host: object) -> HostArray:
    """View a NumPy array, a NumPy scalar or any buffer, without copying it."""
    if is_masked_array(host):
        raise TypeError(NO_MASKS)
    if isinstance(host, np.ndarray | np.generic):
        array = np.asarray(host)
    else:
        try:
            # Through a memoryview, which stops the owner from resizing or closing it.
            array = np.asarray(memoryview(host))  # type: ignore[arg-type]
        except TypeError:
            raise TypeError(
                f"host memory must be a NumPy array or a buffer, not {kind_of(host)}"
            ) from None
    plain_dtype(array.dtype)
    return array


def is_direct(array: HostArray) -> bool:
    return array.flags.c_contiguous and is_native(array.dtype)


def direct(array: HostArray) -> HostArray:
    """`array` itself if it can be transferred as it is, else a copy that can."""
    return array if is_direct(array) else np.array(array, plain_dtype(array.dtype), order="C")


def readable(host: object) -> HostArray:
    """Any host memory, ready to be sent to a device."""
    return direct(as_array(host))


def writable(host: object) -> HostArray:
    array = as_array(host)
    if not array.flags.writeable or isinstance(host, np.generic):
        raise ValueError("the host memory is read-only; pass a writable array or a bytearray")
    return array


def raw(array: HostArray) -> HostArray:
    """A direct array as the buffer protocol can export it, which dates and some structs are not."""
    return array if array.dtype.kind in "biufc" else array.reshape(-1).view(np.uint8)


class DriverMemory:
    """Bytes at an address, for `numpy.asarray`. Every array of them keeps `keep` alive."""

    def __init__(self, address: int, nbytes: int, writable: bool, keep: object) -> None:
        self.keep = keep
        if not nbytes:
            self.nothing = np.empty(1, np.uint8)  # NumPy takes no NULL, even for no bytes
            address = self.nothing.ctypes.data
        data = (address, not writable)
        self.__array_interface__ = {
            "version": 3,
            "typestr": "|u1",
            "shape": (nbytes,),
            "data": data,
        }


def is_mapped(host: object) -> bool:
    """Whether it is a view of a driver's own memory, as a pinned array is."""
    while isinstance(host, np.ndarray | memoryview):
        host = host.base if isinstance(host, np.ndarray) else host.obj
    return isinstance(host, DriverMemory)


def in_range(value: Any, dtype: Any) -> Any:
    """Refuse Python integers that `dtype` cannot hold. NumPy 2 does, but NumPy 1 wraps them."""
    if WRAPS_INTEGERS and dtype is not None:
        item = np.dtype(dtype).base
        if isinstance(value, int) and item.kind in "iu":
            if not np.iinfo(item).min <= value <= np.iinfo(item).max:
                raise OverflowError(f"Python integer {value} out of bounds for {item}")
        elif item.names and isinstance(value, int | tuple):
            parts = value if isinstance(value, tuple) else [value] * len(item.names)
            for part, name in zip(parts, item.names, strict=False):
                in_range(part, item[name])
        elif item.kind in "iuV" and isinstance(value, list | tuple | range):
            for part in value:
                in_range(part, item)
    return value


def whole_vectors(value: Any, dtype: Any) -> Any:
    """clraw's vectors as elements of a vector dtype, where NumPy would make one of each lane."""
    if not isinstance(value, ctypes.Array) or dtype is None or not np.dtype(dtype).names:
        return value
    first = value if isinstance(value, cl.Vector) else next(iter(value), None)
    if not isinstance(first, cl.Vector):
        return value
    kind = numeric_of(np.dtype(dtype))
    if kind is None or kind_of(first) != f"cl_{name_of(kind.scalar)}{kind.lanes}":
        raise TypeError(f"a {kind_of(first)} is not an element of {dtype}")
    return np.asarray(value).view(dtype)[..., 0]


def times_as_array(value: Any) -> Any:
    """NumPy counts a timedelta as a number, and NumPy 1 loses a lone NaT as it changes the unit."""
    return np.asarray(value) if isinstance(value, np.timedelta64) else value


def converted(value: Any, dtype: np.dtype[Any]) -> HostArray:
    value = whole_vectors(times_as_array(value), dtype)
    return np.asarray(in_range(convertible(value), dtype), dtype)


def element(value: Any, dtype: np.dtype[Any]) -> HostArray:
    """One value of `dtype`. A vector takes a tuple, or one number for all its lanes."""
    result, value = np.zeros((), dtype), whole_vectors(times_as_array(value), dtype)
    # As a Python number, which is refused if it does not fit; a NumPy one would wrap around.
    is_number = isinstance(value, np.number)
    result[...] = in_range(value.item() if is_number else convertible(value), dtype)
    return result


def check_match(host: HostArray, shape: tuple[int, ...], dtype: np.dtype[Any], owner: str) -> None:
    if host.dtype != dtype:
        raise TypeError(f"the host array is {host.dtype}, but the {owner} is {dtype}")
    if host.shape != shape:
        raise ValueError(f"the host array's shape is {host.shape}, but the {owner}'s is {shape}")
