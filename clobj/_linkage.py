"""Shows the accelerator the classes whose slots it reads. Until then it takes no short cut."""

import numpy as np

from ._accelerator import speedups
from ._array import Array
from ._backlog import SWEEP_EVERY, Backlog, busy
from ._binding import UNSET, Binding
from ._block import Block
from ._buffer import Buffer
from ._calls import raise_unless_freed
from ._command import Command
from ._driver import Driver
from ._event import Event
from ._host import is_mapped
from ._kernel import Kernel
from ._launches import Launches
from ._placeholders import NULL, Local
from ._process import State, state
from ._queue import Queue
from ._resource import Reference
from ._staging import Staging, is_alone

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
