"""Heat spreading over a plate, written once with slices, and run by NumPy and on a device."""

from collections.abc import Callable
from typing import Any

import numpy as np

import clobj.numpy as xp


def spread(here: Any, up: Any, down: Any, left: Any, right: Any) -> Any:
    return here + 0.2 * (up + down + left + right - 4 * here)


def simulate(plate: Any, step: Callable[..., Any]) -> Any:
    plate[0] = 100  # one hot edge
    for _ in range(50):
        neighbours = plate[:-2, 1:-1], plate[2:, 1:-1], plate[1:-1, :-2], plate[1:-1, 2:]
        plate[1:-1, 1:-1] = step(plate[1:-1, 1:-1], *neighbours)
    return plate


expected = simulate(np.zeros((48, 64), np.float32), spread)
for step in (spread, xp.fuse(spread)):  # seven kernels a step, or one
    plate = simulate(xp.zeros((48, 64), dtype=xp.float32), step)
    np.testing.assert_array_equal(plate.numpy(), expected)
print(f"the plate on {plate.queue.device.name} is right")
