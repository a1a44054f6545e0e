"""What several of clobj's test modules need."""

import threading
import time
from contextlib import ExitStack, contextmanager
from functools import partial, wraps
from unittest import mock

import numpy as np

import clobj
import clraw as cl
from clobj._base.wrapper import unwrap
from clobj._devices.context_ref import DIRECT_COMMANDS

from ..drivers import cannot_run

# For child processes: a queue, and a kernel that `spin(seconds)` keeps busy for about that long.
CHILD = """
    import gc, os, signal, sys, threading, time, timeit
    import numpy as np, pytest, clobj, clraw as cl
    from clobj._base.wrapper import unwrap
    queue = clobj.Queue()
    context = queue.context

    def spin(seconds):
        source = '''kernel void spin(global uint *a, ulong n) {
            uint x = a[0];
            for (ulong i = 0; i < n; i++) x = (x * 1664525u + 1) ^ (x >> 7);
            a[0] = x;
        }'''
        kernel, data = clobj.Program(context, source).build().spin, clobj.zeros(queue, 1, "u4")
        # llvmpipe ends a loop after 65,535 turns, so there the work is spread over work-items.
        turns = 2**15 if queue.device.name.startswith("llvmpipe") else 2**63
        launch = lambda n: kernel(queue, n // turns + 1, data, min(n, turns), local_size=1)
        launch(1).wait()
        steps = 1000
        # On a busy machine, the time on the wall is mostly that of other processes.
        is_cpu = queue.device.type & cl.CL_DEVICE_TYPE_CPU
        clock = time.process_time if is_cpu else time.perf_counter
        timed = lambda: min(timeit.repeat(lambda: launch(steps).wait(), "", clock, 3, 1))
        enough = 0.02 + 4 * timed()
        while (took := timed()) < enough:
            steps *= 4
        return launch(int(steps * seconds / took)), data
"""


def eventually(condition):
    """Whether it holds at some moment within ten seconds. It need not go on holding."""
    deadline = time.monotonic() + 10
    while not (holds := condition()) and time.monotonic() < deadline:
        time.sleep(0.005)
    return holds


def opening_soon(context, seconds=0.03):
    """A user event that another thread completes, as a stand-in for a slow kernel."""
    gate = clobj.UserEvent(context)
    threading.Timer(seconds, gate.complete).start()
    return gate


def contents(queue, buffer):
    host = bytearray(buffer.nbytes)
    queue.read(buffer, host)
    return bytes(host)


def buffer_of(queue, data):
    return clobj.array(queue, np.frombuffer(data, np.uint8)).buffer


def build(context, source, *options, **more):
    return clobj.Program(context, source).build(*options, **more)


def where_supported(make, *arguments, **options):
    """Make something that a device may lack, as clobj itself says when it does."""
    try:
        return make(*arguments, **options)
    except clobj.CLError as error:
        if not any(words in str(error) for words in ("has no", "takes no", "cannot be split")):
            raise
        return cannot_run(str(error))


def parts_of(device):
    if device.max_compute_units < 2:
        cannot_run("the device has one compute unit")
    return where_supported(device.partition_equally, 1)


def out_of_order_queue(context):
    if not context.devices[0].queue_properties & cl.CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE:
        cannot_run("the device has no out-of-order queues")
    return clobj.Queue(context, out_of_order=True)


def is_platform(device, name):
    return device.platform.name.startswith(name)


@contextmanager
def replacing(context, command, function):
    """Send the calls that bypass clraw to `function(real, *c_arguments)`, the accelerator's too."""
    table, index = unwrap(context).functions, DIRECT_COMMANDS.index(command)
    real, entries = getattr(table, command), table.ffi.cast("void**", table.address)
    entry = entries[index]
    _stand_ins.append(table.ffi.callback(f"{command}_fn", partial(function, real)))
    entries[index] = _stand_ins[-1]
    setattr(table, command, _stand_ins[-1])
    try:
        yield
    finally:
        entries[index] = entry
        setattr(table, command, real)


_stand_ins = []  # another thread may still be in one


@contextmanager
def recording(context, *commands):
    """List the calls of `commands`, as a name and arguments, through clraw or past it."""
    calls = []

    def record(command, real, *arguments):
        calls.append((command, arguments))
        return real(*arguments)

    with ExitStack() as stack:
        for command in commands:
            real = getattr(cl, command)
            spy = wraps(real)(partial(record, command, real))
            stack.enter_context(mock.patch.object(cl, command, spy))
            if command in DIRECT_COMMANDS:
                stack.enter_context(replacing(context, command, partial(record, command)))
        yield calls
