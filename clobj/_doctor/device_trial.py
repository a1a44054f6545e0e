"""Runs in a child process: uses a device as a program would."""

import clraw as cl

from .._base.errors import Error, NoDeviceError
from .._devices.platform import platforms
from .._devices.selection import default_device, label_of, list_devices
from .._kernels.program import Program
from .._queues.queue import Queue
from .child import Reporter
from .saxpy import SIZE, SOURCE, count_wrong


def try_device(reporter: Reporter) -> None:
    """Tells the `devices` that a program would see, and runs a kernel on the default one."""
    reporter.step("listing the platforms and devices")
    devices, failures = list_devices(cl.CL_DEVICE_TYPE_ALL)
    names = [label_of(device) for device in devices]
    reporter.tell(devices=names, failures=failures, loading=cl.loading_report())
    reporter.tell(platforms=len(platforms()))
    if not devices:
        return
    try:
        device = default_device()
    except NoDeviceError:  # CLOBJ_DEVICE matches none
        return
    reporter.tell(chosen=devices.index(device))
    reporter.step("creating a context")
    queue = Queue(device=device)
    reporter.step("building a kernel")
    program = Program(queue.context, SOURCE).build()
    reporter.step("running a kernel")
    if wrong := count_wrong(queue, program):
        raise Error(f"{wrong} of its {SIZE} results are wrong")
