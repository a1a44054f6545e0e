"""PyOpenCL on the same device as clobj, with a context of its own."""

import importlib
from typing import Any

import clobj

pyopencl: Any = importlib.import_module("pyopencl")
contexts: list[Any] = []  # Intel's driver disowns one that only its queue holds


def queue_beside(queue: clobj.Queue) -> Any:
    """PyOpenCL's wheel has its own loader, so the device is found by name."""
    wanted = (queue.device.platform.name, queue.device.name)
    for platform in pyopencl.get_platforms():
        for device in platform.get_devices():
            if (platform.name.strip(), device.name.strip()) == wanted:
                contexts.append(pyopencl.Context([device]))
                return pyopencl.CommandQueue(contexts[-1])
    raise SystemExit(f"PyOpenCL does not see {queue.device!r}; use a driver that is registered")
