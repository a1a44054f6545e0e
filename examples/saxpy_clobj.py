"""y += a * x, with clobj."""

import numpy as np

import clobj

queue = clobj.Queue()
program = clobj.Program(
    queue.context,
    """
    kernel void saxpy(float a, global const float *x, global float *y) {
        size_t i = get_global_id(0);
        y[i] += a * x[i];
    }""",
).build()

x = clobj.array(queue, np.arange(1024, dtype=np.float32))
y = clobj.array(queue, np.ones(1024, np.float32))
program.saxpy(queue, 1024, 2.0, x, y)

np.testing.assert_array_equal(y.numpy(), 2 * np.arange(1024) + 1)
print(f"saxpy is right on {queue.device.name}")
