"""Shows the accelerator the classes whose slots it reads. Until then it takes no short cut."""

import numpy as np

from ._arrays.array import Array
from ._base.accelerator import speedups
from ._base.calls import raise_unless_freed
from ._base.host import is_mapped
from ._base.process import State, state
from ._base.resource import Reference
from ._devices.driver import Driver
from ._kernels.binding import UNSET, Binding
from ._kernels.kernel import Kernel
from ._kernels.placeholders import NULL, Local
from ._kernels.recording import Launches
from ._memory.buffer import Buffer
from ._memory.buffer_ref import Block
from ._memory.staging import Staging, is_alone
from ._queues.queue import Queue
from ._tracking.backlog import SWEEP_EVERY, Backlog, busy
from ._tracking.command import Command
from ._tracking.event import Event

CLASSES = (
    Array, Backlog, Binding, Block, Buffer, Command, Driver, Event, Kernel, Launches, Local, Queue,
    Reference, Staging, State, np.ndarray, np.integer,
)  # fmt: skip


def link() -> None:
    if speedups is not None:
        named = {
            each.__name__: each for each in (*CLASSES, is_alone, is_mapped, raise_unless_freed)
        }
        values = {"busy": busy, "null": NULL, "state": state, "unset": UNSET}
        speedups.link(named | values | {"sweep_every": SWEEP_EVERY})
