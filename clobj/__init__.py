"""OpenCL objects with managed lifetimes, checked kernel arguments and NumPy arrays."""

from ._array import Array, array, empty, zeros
from ._buffer import Buffer
from ._context import Context
from ._device import Device
from ._errors import BuildError, CLError, Error, ForkError, NoDeviceError, ReleasedError
from ._event import Event, wait
from ._kernel import Kernel
from ._parameters import Parameter
from ._platform import Platform, platforms
from ._program import Program
from ._queue import Queue
from ._selection import default_device, devices

__all__ = [
    "Array",
    "Buffer",
    "BuildError",
    "CLError",
    "Context",
    "Device",
    "Error",
    "Event",
    "ForkError",
    "Kernel",
    "NoDeviceError",
    "Parameter",
    "Platform",
    "Program",
    "Queue",
    "ReleasedError",
    "array",
    "default_device",
    "devices",
    "empty",
    "platforms",
    "wait",
    "zeros",
]

# Tracebacks and pickles then use the public names, which stay when modules are rearranged.
for _name in __all__:
    if isinstance(globals()[_name], type):
        globals()[_name].__module__ = __name__
