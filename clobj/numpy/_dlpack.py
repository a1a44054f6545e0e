"""Takes in other libraries' arrays by DLPack. `ndarray.__dlpack__` gives them ours."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._arrays.array import Array
from .._arrays.dlpack import HOST, OPENCL, known_view
from .._base.checks import kind_of
from .._base.resource import address_of
from ._creation import asarray, queue_beside
from ._ndarray import ndarray, wrap
from ._operands import DeviceLike

# DLPack's kinds of memory that the host can read: its own, and CUDA's and ROCm's pinned or managed.
HOST_KINDS = (HOST, 3, 11, 13)


def from_dlpack(x: Any, /, *, device: DeviceLike = None, copy: bool | None = None) -> ndarray:
    """Another library's array. Memory that came from clobj is shared, and any other is copied.

    That copy goes through the host, so a library on another device must be able to make one there.
    """
    if not isinstance(x, Array):
        if not hasattr(x, "__dlpack_device__"):
            raise AttributeError(  # as the standard has it
                f"this {kind_of(x)} is not an array with DLPack's methods; use asarray"
            )
        kind = x.__dlpack_device__()[0]
        kind = getattr(kind, "value", kind)
        data = known_view(capsule_from(x), lambda: queue_beside(device)) if kind == OPENCL else None
        if data is None:
            if copy is False:
                raise BufferError(
                    "memory that did not come from clobj has to be copied, so copy cannot be False"
                )
            return asarray(np.from_dlpack(x if kind in HOST_KINDS else OnHost(x)), device=device)
        x = wrap(data)
    if copy is False and address_of(queue_beside(device, x)) != address_of(x.queue):
        raise BufferError("another device needs a copy, so copy cannot be False")
    return asarray(x, device=device, copy=copy)[...]


def capsule_from(x: Any) -> object:
    try:
        return x.__dlpack__(max_version=(1, 0))
    except TypeError:  # which is how the protocol tells that a producer is older
        return x.__dlpack__()


class OnHost:
    """Asks an array on a device for a copy on the host, which NumPy before 2.1 cannot do."""

    def __init__(self, x: Any) -> None:
        self.x = x

    def __dlpack_device__(self) -> tuple[int, int]:
        return HOST, 0

    def __dlpack__(self, *, max_version: tuple[int, int] | None = None, **_: object) -> Any:
        try:
            return self.x.__dlpack__(max_version=max_version, dl_device=(HOST, 0))
        except (TypeError, BufferError) as error:
            raise BufferError(
                f"this {kind_of(self.x)} is on a device, and gives no copy in host memory; copy it"
                " to the host first"
            ) from error
