"""DLPack's capsules for memory on a device, in which `data` is the cl_mem.

NumPy makes each capsule, for an array that stands in for ours, and then its address and device are
changed. So the deleter is NumPy's C code, which is safe on any thread, while an exception is being
raised, and after Python has ended. A callback into Python would be none of these.
"""

from __future__ import annotations

import ctypes
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from .._base.checks import counts, kind_of
from .._base.wrapper import unwrap
from .._memory.buffer import Buffer, new_buffer
from .._queues.queue import Queue
from .data import ArrayData
from .foreign import described_view, give_out, pending_work
from .layout import Layout
from .ordering import snapshot

HOST, OPENCL = 1, 4  # of DLDeviceType
READ_ONLY, IS_COPIED = 1, 2  # of a versioned tensor's flags
NO_WAIT = -1  # as a stream
KINDS = {0: "i", 1: "u", 2: "f", 5: "c", 6: "b"}  # NumPy's, by DLDataTypeCode
SIZES = {"i": (1, 2, 4, 8), "u": (1, 2, 4, 8), "f": (2, 4, 8), "c": (8, 16), "b": (1,)}
HAS_VERSIONS = np.lib.NumpyVersion(np.__version__) >= "2.1.0"


class Tensor(ctypes.Structure):
    """DLTensor, with which a capsule of no version starts."""

    _fields_ = (
        ("data", ctypes.c_size_t),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),  # in elements
        ("byte_offset", ctypes.c_uint64),
    )


class VersionedTensor(ctypes.Structure):
    """DLManagedTensorVersioned."""

    _fields_ = (
        ("major", ctypes.c_uint32),
        ("minor", ctypes.c_uint32),
        ("manager_ctx", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("tensor", Tensor),
    )


# Prototypes of our own, since other libraries set the types of those on `pythonapi`.
_of_a_capsule = ctypes.PYFUNCTYPE(ctypes.c_size_t, ctypes.py_object, ctypes.c_char_p)
_pointer_in = _of_a_capsule(("PyCapsule_GetPointer", ctypes.pythonapi))
_is_named = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_IsValid", ctypes.pythonapi)
)


def contents(capsule: object) -> tuple[Tensor, VersionedTensor | None]:
    """They are valid while the capsule lives."""
    if _is_named(capsule, b"dltensor"):
        return Tensor.from_address(_pointer_in(capsule, b"dltensor")), None
    if not _is_named(capsule, b"dltensor_versioned"):
        raise BufferError(f"__dlpack__ must give an unused DLPack capsule, not {capsule!r}")
    versioned = VersionedTensor.from_address(_pointer_in(capsule, b"dltensor_versioned"))
    if versioned.major != 1:
        raise BufferError(f"the capsule is of DLPack {versioned.major}, and only 1 is known")
    return versioned.tensor, versioned


class Export:
    """A buffer that some capsule, or whoever took one, still uses."""

    def __init__(self, buffer: Buffer, queue: Queue) -> None:
        self.buffer, self.queue = buffer, queue


_exports: weakref.WeakValueDictionary[int, Export] = weakref.WeakValueDictionary()  # by cl_mem


class StandIn:
    """NumPy takes this for an array, and keeps it. It never reads the elements."""

    def __init__(self, data: ArrayData, export: Export, is_read_only: bool) -> None:
        self.export = export
        self.__array_interface__ = {
            "version": 3,
            "data": (export.buffer.int_ptr, is_read_only),
            "shape": data.layout.shape,
            "strides": data.layout.strides,
            "typestr": data.dtype.str,
        }


def version_options(max_version: tuple[int, int] | None) -> dict[str, Any]:
    """For NumPy's `__dlpack__`. They are empty if the capsule is to have no version."""
    is_versioned = HAS_VERSIONS and max_version is not None and max_version[0] >= 1
    return {"max_version": max_version} if is_versioned else {}


def capsule_of(
    data: ArrayData,
    device_id: int,
    stream: object,
    max_version: tuple[int, int] | None,
    copy: bool | None,
) -> Any:
    if data.dtype.itemsize not in SIZES.get(data.dtype.kind, ()):
        raise BufferError(f"DLPack has only bools and numbers, not {data.dtype}")
    if isinstance(stream, Queue):
        unwrap(stream).check_context("the array", data.context)
    elif not (stream is None or (isinstance(stream, int) and stream == NO_WAIT)):
        raise ValueError(f"stream must be a clobj.Queue, None or -1, not this {kind_of(stream)}")
    options = version_options(max_version)
    obstacle = why_not_shared(data, is_versioned=bool(options))
    if obstacle and copy is False:
        raise BufferError(f"{obstacle}, so it needs a copy, and copy cannot be False")
    if is_copy := bool(copy or obstacle):
        data = snapshot(data)[0]
    # A Buffer of its own, which the user's `release()` does not reach.
    buffer = new_buffer(unwrap(give_out(data)), data.own_queue().context)
    export = _exports.setdefault(buffer.int_ptr, Export(buffer, data.own_queue()))
    export.queue = data.own_queue()
    if isinstance(stream, Queue):
        stream.barrier(wait_for=pending_work(data))
    elif stream is None:
        pending_work(data).wait()
    capsule = np.asarray(StandIn(data, export, is_read_only(data))).__dlpack__(**options)
    tensor, versioned = contents(capsule)
    tensor.device_type, tensor.device_id = OPENCL, device_id
    tensor.data, tensor.byte_offset = (
        (buffer.int_ptr, data.layout.offset) if data.layout.size else (0, 0)
    )
    if versioned and is_copy:
        versioned.flags |= IS_COPIED
    return capsule


def is_read_only(data: ArrayData) -> bool:
    return data.is_broadcast or not data.memory_object().is_writable


def why_not_shared(data: ArrayData, is_versioned: bool) -> str | None:
    if any(step % data.layout.itemsize for step in (data.layout.offset, *data.layout.strides)):
        return "the array's offset or strides are not whole elements"
    if is_read_only(data) and not is_versioned:
        return "the array is read-only, which DLPack can say only from version 1"
    return None


def known_view(capsule: object, queue_if_empty: Callable[[], Queue]) -> ArrayData | None:
    """The array in a capsule, if its memory is one that clobj has exported.

    Any other `data` may not be a cl_mem at all, as TVM's is not, and no driver can safely be asked.
    The view needs nothing of the capsule, which is left unused, and so frees itself.
    """
    tensor, versioned = contents(capsule)
    export = _exports.get(tensor.data)
    shape = tuple(tensor.shape[axis] for axis in range(tensor.ndim))
    if tensor.device_type != OPENCL or (export is None and 0 not in shape):
        return None
    kind, (itemsize, odd_bits) = KINDS.get(tensor.code, ""), divmod(tensor.bits, 8)
    if itemsize not in SIZES.get(kind, ()) or odd_bits or tensor.lanes != 1:
        raise BufferError(
            f"there is no dtype for DLPack's code {tensor.code} with {tensor.bits} bits and"
            f" {tensor.lanes} lanes"
        )
    dtype = np.dtype(f"{kind}{itemsize}")
    if export is None:  # it is empty, and so has no memory
        return ArrayData.new(queue_if_empty(), counts("shape", shape), dtype)
    strides = Layout.dense(shape, itemsize).strides
    if tensor.strides:
        strides = tuple(tensor.strides[axis] * itemsize for axis in range(tensor.ndim))
    buffer = new_buffer(unwrap(export.buffer), export.buffer.context)
    data = described_view(export.queue, buffer, shape, strides, tensor.byte_offset, dtype)
    data.is_broadcast |= bool(versioned and versioned.flags & READ_ONLY)
    return data
