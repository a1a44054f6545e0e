"""Solves A x = b by conjugate gradients, where A is tridiagonal and is never stored."""

from typing import Any

import numpy as np

import clobj.numpy as xp


def times_a(v: Any) -> Any:
    padded = xp.pad(v, 1)
    return 4 * v - padded[:-2] - padded[2:]


b = xp.linspace(0, 1, 500, dtype=xp.float32)
x, r, p, error = xp.zeros_like(b), b, b, xp.sum(b * b)
while error > 1e-10:
    step = error / xp.sum(p * (ap := times_a(p)))
    x, r, last = x + step * p, r - step * ap, error
    p = r + (error := xp.sum(r * r)) / last * p

a = 4 * np.eye(500) - np.eye(500, k=1) - np.eye(500, k=-1)
np.testing.assert_allclose(x.numpy(), np.linalg.solve(a, b.numpy()), atol=1e-5)
print(f"the solution on {x.queue.device.name} is right")
