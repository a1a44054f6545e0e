"""An ordinary NumPy array to a GPU and back, beside the same transfer of a pinned one."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import clobj
import clobj.numpy as xp

from .checks import check_close, sample_of
from .inputs import normal_on_host
from .peers import OURS, ours
from .timing import Entrant, Method, noting_problems, take_turns
from .work import TRANSFERS, Result, Target

PINNED = "pinned"
UP, DOWN, DOWN_TO_NEW = (
    "up: xp.asarray(host)",
    "down: x.numpy(host)",
    "down: x.numpy(), a new array",
)
NAMES = UP, DOWN, DOWN_TO_NEW
LEAST_SHARE = 0.85


def entrants(name: str, queue: clobj.Queue, source: Any, pinned: Any) -> dict[str, Entrant]:
    library = ours(queue)
    wanted = sample_of(library, source)

    def entrant(call: Callable[[], Any]) -> Entrant:
        return Entrant(call, queue.finish, check)

    def check(array: Any) -> None:
        check_close(sample_of(library, array), wanted, 0)
        array.fill(0)  # or a later transfer could leave it as it is, and pass

    if name == UP:
        pinned[:] = source
        x = xp.zeros(source.shape, source.dtype)

        def write() -> Any:
            queue.write(x, pinned)
            return x

        return {OURS: entrant(lambda: xp.asarray(source)), PINNED: entrant(write)}
    pinned[:] = 0
    x, host = xp.asarray(source), np.zeros_like(source) if name == DOWN else None
    return {OURS: entrant(lambda: x.numpy(host)), PINNED: entrant(lambda: x.numpy(pinned))}


def transfers(names: list[str], queue: clobj.Queue, method: Method) -> Iterator[Result]:
    size, pinned = method.sizes.side**2, None
    for name in names:
        # A new array's time is mostly the system's, which has to clear its pages.
        targets = [] if name == DOWN_TO_NEW else [Target(1 / LEAST_SHARE, (PINNED,))]
        result = Result(TRANSFERS, name, targets, f"{4 * size / 2**20:g} MiB", 4 * size)
        with noting_problems(result, OURS):
            if pinned is None:
                pinned = clobj.pinned_empty(queue, size, np.float32)
            take_turns(result, entrants(name, queue, normal_on_host(size), pinned), method)
        yield result
