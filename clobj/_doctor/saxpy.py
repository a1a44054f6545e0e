"""The kernel with which the demo and the doctor try a device."""

import numpy as np

from .._arrays.array import array
from .._kernels.program import Program
from .._queues.queue import Queue

SIZE = 65536
SOURCE = """
kernel void saxpy(float a, global const float *x, global float *y) {
    size_t i = get_global_id(0);
    y[i] += a * x[i];
}"""


def count_wrong(queue: Queue, program: Program) -> int:
    """Run `SOURCE`, built as `program`, and count the results that differ from NumPy's."""
    # Small whole numbers, so that every device's result is exact.
    host_x, host_y = np.arange(SIZE, dtype=np.float32), np.ones(SIZE, np.float32)
    y = array(queue, host_y)
    program.saxpy(queue, SIZE, 2.0, array(queue, host_x), y)
    return int(np.count_nonzero(y.numpy() != 2 * host_x + host_y))
