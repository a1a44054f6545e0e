"""`clobj demo`: shows that the installation works."""

import argparse

import numpy as np

from ._array import array
from ._cli_options import Commands, add_command, add_device, device_of
from ._program import Program
from ._queue import Queue

SIZE = 65536
SOURCE = """
kernel void saxpy(float a, global const float *x, global float *y) {
    size_t i = get_global_id(0);
    y[i] += a * x[i];
}"""


def add_parser(commands: Commands) -> None:
    parser = add_command(commands, "demo", "run a kernel on a device, and check its result")
    add_device(parser)
    parser.set_defaults(run=run)


def count_wrong(queue: Queue, program: Program) -> int:
    """Run `SOURCE`, built as `program`, and count the results that differ from NumPy's."""
    # Small whole numbers, so that every device's result is exact.
    host_x, host_y = np.arange(SIZE, dtype=np.float32), np.ones(SIZE, np.float32)
    y = array(queue, host_y)
    program.saxpy(queue, SIZE, 2.0, array(queue, host_x), y)
    return int(np.count_nonzero(y.numpy() != 2 * host_x + host_y))


def run(arguments: argparse.Namespace) -> int:
    queue = Queue(device=device_of(arguments))
    print(f"Device: {queue.device.name} ({queue.device.platform.name})", flush=True)
    # In the background, since Ctrl-C cannot reach a thread that is in the compiler.
    wrong = count_wrong(queue, Program(queue.context, SOURCE).build(background=True).wait())
    print(f"saxpy on {SIZE} floats: {f'{wrong} results are WRONG' if wrong else 'all correct'}")
    return 1 if wrong else 0
