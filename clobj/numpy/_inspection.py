"""The standard's way to ask which devices there are, and what they can do."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from .._base.errors import CLError
from .._compute.device import device_of
from .._compute.dtypes import C_TYPES, COMPLEX128, FLOAT16, FLOAT64, INT64, DType
from .._devices.selection import devices
from .._queues.default import queue_for
from .._queues.queue import Queue
from ._data_types import isdtype
from ._nesting import MOST_DIMENSIONS
from ._operands import DeviceLike


class Info:
    """What `__array_namespace_info__` gives. A device, in the standard's sense, is a Queue."""

    def capabilities(self) -> dict[str, Any]:
        """Which of the standard's optional parts there are."""
        return {
            "boolean indexing": True,
            "data-dependent shapes": True,
            "max dimensions": MOST_DIMENSIONS,
        }

    def default_device(self) -> Queue:
        """The queue of an array for which no device is named."""
        return queue_for(None)

    def devices(self) -> tuple[Queue, ...]:
        """The default queue of each device that can make one."""
        found = []
        for device in devices():
            with suppress(CLError):  # one broken driver must not hide the others
                found.append(queue_for(device))
        return tuple(found)

    def default_dtypes(self, *, device: DeviceLike = None) -> dict[str, DType]:
        """The dtypes that Python's numbers get on `device`."""
        default = device_of(queue_for(device)).default
        return {
            "real floating": default(FLOAT64),
            "complex floating": default(COMPLEX128),
            "integral": INT64,
            "indexing": INT64,
        }

    def dtypes(self, *, device: DeviceLike = None, kind: Any = None) -> dict[str, DType]:
        """Those of the standard's dtypes that `device` has, by name. float16 is not one."""
        default = device_of(queue_for(device)).default
        return {
            dtype.name: dtype
            for dtype in C_TYPES
            if dtype != FLOAT16 and default(dtype) == dtype
            if kind is None or isdtype(dtype, kind)
        }


def __array_namespace_info__() -> Info:
    """An object that tells the devices, their dtypes and the capabilities, as the standard says."""
    return Info()
