"""Each handle is released once, and never from under its users."""

import numpy as np
import pytest

import clobj


def test_use_after_release_is_an_error_and_a_second_release_is_not(queue):
    with clobj.Buffer(queue.context, 4) as buffer:
        queue.fill(buffer, 0)
    buffer.release()
    with pytest.raises(clobj.ReleasedError, match="Buffer"):
        queue.fill(buffer, 0)
    assert repr(buffer) == "<clobj.Buffer released>"


def test_children_keep_a_released_parent_alive(device):
    with clobj.Context(device) as context:
        queue = clobj.Queue(context)
        with clobj.Program(
            context, "kernel void k(global int *a) { a[0] = 3; }"
        ).build() as program:
            kernel = program.k
    out = clobj.zeros(queue, 1, np.int32)
    kernel(queue, 1, out)
    assert out.numpy().tolist() == [3]
