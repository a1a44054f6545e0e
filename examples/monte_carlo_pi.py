"""Estimates pi from the share of random points in a square that fall within a quarter circle."""

import math

import clobj.numpy as xp

x, y = xp.random.default_rng(0).random((2, 4_000_000), dtype=xp.float32)
pi = 4 * float(xp.mean(x * x + y * y < 1))

assert abs(pi - math.pi) < 0.004  # five standard errors
print(f"pi = {pi:.4f} on {x.queue.device.name} is right")
