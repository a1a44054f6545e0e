"""Building programs."""

import pickle

import numpy as np
import pytest

import clobj

GOOD = "kernel void k(global int *out) { out[0] = 7; }"


def result_of(queue, program):
    out = clobj.zeros(queue, 1, np.int32)
    program["k"](queue, 1, out)
    return out.numpy()[0]


def test_a_build_error_has_each_devices_log(queue):
    with pytest.raises(clobj.BuildError, match="undeclared") as caught:
        clobj.Program(queue.context, "kernel void k() { missing = 1; }").build()
    assert "missing" in caught.value.logs[queue.device]
    twin = pickle.loads(pickle.dumps(caught.value))
    assert (str(twin), twin.logs) == (
        str(caught.value),
        {queue.device.name: caught.value.logs[queue.device]},
    )


def test_a_program_is_built_once(queue):
    program = clobj.Program(queue.context, GOOD)
    with pytest.raises(ValueError, match="not been built"):
        program["k"]
    assert program.build() is program
    with pytest.raises(ValueError, match="built once"):
        program.build()
    assert result_of(queue, program) == 7


def test_kernels_by_name(queue):
    program = clobj.Program(queue.context, GOOD + "kernel void build() {}").build()
    assert program.k is program["k"]
    assert program["build"].name == "build"
    with pytest.raises(KeyError, match="there are: .*build"):
        program["other"]
    assert not hasattr(program, "other")
