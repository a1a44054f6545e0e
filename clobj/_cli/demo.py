"""`clobj demo`: shows that the installation works."""

import argparse

from .._devices.selection import label_of
from .._doctor.saxpy import SIZE, SOURCE, count_wrong
from .._kernels.program import Program
from .._queues.queue import Queue
from .options import Commands, add_command, add_device, device_of


def add_parser(commands: Commands) -> None:
    parser = add_command(
        commands, "demo", "run a kernel and some array code, and check the results"
    )
    add_device(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    queue = Queue(device=device_of(arguments))
    print(f"Device: {label_of(queue.device)}", flush=True)
    # In the background, since Ctrl-C cannot reach a thread that is in the compiler.
    wrong = count_wrong(queue, Program(queue.context, SOURCE).build(background=True).wait())
    print(f"saxpy on {SIZE} floats: {f'{wrong} results are WRONG' if wrong else 'all correct'}")
    is_right = are_arrays_right(queue)
    print(f"arrays, with a mask and a sum: {'all correct' if is_right else 'WRONG'}")
    return 1 if wrong or not is_right else 0


def are_arrays_right(queue: Queue) -> bool:
    """The odd numbers add up to a square."""
    from .. import numpy as xp  # which the other commands do without

    numbers = xp.arange(2000, dtype=xp.int32, device=queue)
    return int(numbers[numbers % 2 == 1].sum()) == 1000**2
