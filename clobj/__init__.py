"""OpenCL objects with managed lifetimes, checked kernel arguments and NumPy arrays."""

import typing as _typing
from functools import cache as _cache
from importlib import import_module as _import_module

from clraw import __version__ as __version__

from ._arrays.array import Array, array
from ._arrays.creation import empty, empty_like, full, zeros
from ._base import accelerator as _accelerator
from ._base.accelerator import accelerated
from ._base.dtypes import dtype
from ._base.errors import (
    BuildError,
    BuildWarning,
    CLError,
    Error,
    ForkError,
    NoDeviceError,
    ReleasedError,
)
from ._base.process import state as _state
from ._base.struct import Struct, struct
from ._devices.context import Context
from ._devices.device import Device
from ._devices.platform import Platform, platforms
from ._devices.selection import default_device, devices
from ._kernels.placeholders import NULL, Local
from ._memory.buffer import Buffer
from ._memory.image import Image
from ._memory.mapping import Mapping
from ._memory.memory import Memory
from ._memory.pipe import Pipe
from ._memory.sampler import Sampler
from ._memory.svm import SVM
from ._memory.usm import USM
from ._queues.queue import Queue, pinned_empty
from ._queues.semaphore import Semaphore
from ._timeline.timeline import timeline
from ._tracking import exit as _exit  # noqa: F401 - registers its handler
from ._tracking.completion import as_completed
from ._tracking.event import Event, UserEvent, wait

# These need the compiler, a quarter of the time to import clobj, and so load at first use.
if _typing.TYPE_CHECKING:
    from ._compiler.parameters import Parameter
    from ._kernels.graph import Graph
    from ._kernels.kernel import Kernel
    from ._kernels.linking import link
    from ._kernels.program import Program
    from ._notebook import load_ipython_extension
else:
    _LATER = {
        "Graph": "._kernels.graph",
        "Kernel": "._kernels.program",  # since a Kernel's queries can give a Program
        "Parameter": "._compiler.parameters",
        "Program": "._kernels.program",
        "link": "._kernels.linking",
        "load_ipython_extension": "._notebook",
    }

    def __getattr__(name: str) -> object:
        if name not in _LATER:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return globals().setdefault(name, getattr(_import_module(_LATER[name], __name__), name))

    def __dir__() -> list[str]:
        return sorted({*globals(), *_LATER})


__all__ = [
    "NULL",
    "SVM",
    "USM",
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
    "Semaphore",
    "Struct",
    "UserEvent",
    "accelerated",
    "array",
    "as_completed",
    "default_device",
    "devices",
    "dtype",
    "empty",
    "empty_like",
    "full",
    "link",
    "load_ipython_extension",
    "pinned_empty",
    "platforms",
    "struct",
    "timeline",
    "wait",
    "zeros",
]

# Tracebacks and pickles then use the public names, which stay when modules are rearranged.
# Those that load later see to that themselves.
for _name in __all__:
    if callable(globals().get(_name)):
        globals()[_name].__module__ = __name__

_state.namespace = _cache(lambda: _import_module("clobj.numpy"))
_accelerator.link()
