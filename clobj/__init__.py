"""OpenCL objects with managed lifetimes, checked kernel arguments and NumPy arrays."""

from . import _exit, _linkage  # noqa: F401 - the first registers its handler
from ._accelerator import accelerated
from ._array import Array, array
from ._buffer import Buffer
from ._context import Context
from ._creation import empty, empty_like, full, zeros
from ._device import Device
from ._dtypes import dtype
from ._errors import (
    BuildError,
    BuildWarning,
    CLError,
    Error,
    ForkError,
    NoDeviceError,
    ReleasedError,
)
from ._event import Event, UserEvent, wait
from ._graph import Graph
from ._image import Image
from ._kernel import Kernel
from ._linking import link
from ._mapping import Mapping
from ._memory import Memory
from ._parameters import Parameter
from ._pinned import pinned_empty
from ._pipe import Pipe
from ._placeholders import NULL, Local
from ._platform import Platform, platforms
from ._program import Program
from ._queue import Queue
from ._sampler import Sampler
from ._selection import default_device, devices
from ._struct import Struct, struct
from ._svm import SVM
from ._timeline import timeline

__all__ = [
    "NULL",
    "SVM",
    "Array",
    "Buffer",
    "BuildError",
    "BuildWarning",
    "CLError",
    "Context",
    "Device",
    "Error",
    "Event",
    "ForkError",
    "Graph",
    "Image",
    "Kernel",
    "Local",
    "Mapping",
    "Memory",
    "NoDeviceError",
    "Parameter",
    "Pipe",
    "Platform",
    "Program",
    "Queue",
    "ReleasedError",
    "Sampler",
    "Struct",
    "UserEvent",
    "accelerated",
    "array",
    "default_device",
    "devices",
    "dtype",
    "empty",
    "empty_like",
    "full",
    "link",
    "pinned_empty",
    "platforms",
    "struct",
    "timeline",
    "wait",
    "zeros",
]

# Tracebacks and pickles then use the public names, which stay when modules are rearranged.
for _name in __all__:
    if isinstance(globals()[_name], type):
        globals()[_name].__module__ = __name__

_linkage.link()
