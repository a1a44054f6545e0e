"""Takes in other libraries' arrays by DLPack. `ndarray.__dlpack__` gives them ours."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._arrays.array import Array
from .._base.resource import address_of
from ._creation import asarray, queue_beside
from ._ndarray import ndarray
from ._operands import DeviceLike

# DLPack's kinds of memory that the host can read: its own, and CUDA's and ROCm's pinned or managed.
HOST_KINDS = (1, 3, 11, 13)


def from_dlpack(x: Any, /, *, device: DeviceLike = None, copy: bool | None = None) -> ndarray:
    """Another library's array in host memory, copied to the device; or a view of one of ours."""
    if isinstance(x, Array):
        if copy is False and address_of(queue_beside(device, x)) != address_of(x.queue):
            raise BufferError("another device needs a copy, so copy cannot be False")
        return asarray(x, device=device, copy=copy)[...]
    if (kind := x.__dlpack_device__()[0]) not in HOST_KINDS:
        raise BufferError(
            f"from_dlpack takes only host memory, not DLPack's device type {kind}; copy the array"
            " to the host first"
        )
    if copy is False:
        raise BufferError("host data has to be copied to the device, so copy cannot be False")
    return asarray(np.from_dlpack(x), device=device)
