"""Launching kernels."""

import pickle
import threading

import numpy as np
import pytest

import clobj

from ..support import build, is_platform

SOURCE = """
kernel void add(float a, uchar b, int3 c, global float *out) { out[0] = a + b + c.x * c.y * c.z; }
kernel void ids(global int *out) {
    size_t x = get_global_id(0), y = get_global_id(1);
    out[(y - get_global_offset(1)) * get_global_size(0) + x] = 100 * get_local_size(0) + 10 * y + x;
}
kernel void put(int value, global int *out, int index) { out[index] = value; }
"""


@pytest.fixture(scope="module")
def program(context):
    return clobj.Program(context, SOURCE).build()


def test_python_values_are_converted_by_the_signature(queue, program):
    out = clobj.zeros(queue, 1, np.float32)
    program.add(queue, 1, np.int32(2), 255, (1, 2, -3), out).wait()
    assert out.numpy().tolist() == [251]


@pytest.mark.parametrize(
    ("index", "value", "error", "words"),
    [
        (0, "2", TypeError, "`float a` takes a real number, not str"),
        (0, 1e39, OverflowError, "`float a` holds at most"),
        (1, 300, OverflowError, "`uchar b` holds 0 to 255, not 300"),
        (1, 1.5, TypeError, "`uchar b` takes an integer, not float"),
        (2, (1, 2), TypeError, "`int3 c` takes a tuple of 3 numbers, not of 2"),
        (3, np.zeros(1, np.float32), TypeError, r"`global float\* out` .* not numpy.ndarray"),
        (3, None, TypeError, "not None"),
    ],
)
def test_a_wrong_argument_names_the_kernel_and_the_parameter(
    queue, program, index, value, error, words
):
    arguments = [1.0, 1, (1, 1, 1), clobj.zeros(queue, 1, np.float32)]
    arguments[index] = value
    with pytest.raises(error, match=f"kernel add: .*{words}"):
        program.add(queue, 1, *arguments)


def test_an_array_of_another_type_is_refused(queue, program):
    with pytest.raises(TypeError, match="int32.*float64"):
        program.ids(queue, 1, clobj.zeros(queue, 1, np.float64))


def test_the_wrong_number_of_arguments_shows_the_signature(queue, program):
    with pytest.raises(TypeError, match=r"put\(int value, global int\* out, int index\) takes 3"):
        program.put(queue, 1, 1)


def test_sizes_and_offsets(queue, program):
    out = clobj.zeros(queue, (2, 4), np.int32)
    program.ids(queue, (4, 2), out, local_size=(2, 1), global_offset=(0, 5))
    assert out.numpy().tolist() == [[250, 251, 252, 253], [260, 261, 262, 263]]


def test_an_empty_launch_on_an_empty_array_does_nothing(queue, program):
    out = clobj.array(queue, np.int32([7]))
    program.put(queue, 0, 1, out, 0).wait()
    program.ids(queue, (4, 0), clobj.zeros(queue, 0, np.int32)).wait()
    assert out.numpy().tolist() == [7]


def test_one_kernel_from_three_threads(queue, program):
    outs = [clobj.zeros(queue, 200, np.int32) for _ in range(3)]

    def work(number):
        own = queue if number else clobj.Queue(queue.context)
        for index in range(200):
            program.put(own, 1, 1000 * number + index, outs[number], index)
        own.finish()

    queue.finish()
    threads = [threading.Thread(target=work, args=(number,)) for number in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    for number, out in enumerate(outs):
        assert out.numpy().tolist() == list(range(1000 * number, 1000 * number + 200))


def test_a_kernel_may_have_the_name_of_a_built_in_function(queue):
    names = ["step", "dot", "normalize", "_cl_own"]
    source = "".join(
        f"kernel void {name}(global int *out, int length) {{ out[{at}] = length; }}"
        for at, name in enumerate(names)
    )
    program, out = build(queue.context, source), clobj.zeros(queue, 4, "i4")
    assert sorted(program.kernel_names.split(";")) == sorted(names)
    graph = clobj.Graph(queue)  # which makes a second handle of each kernel
    for name in names:
        kernel = program[name]
        assert name in program
        assert (kernel.name, kernel.function_name) == (name, name)
        assert [parameter.name for parameter in kernel.parameters] == ["out", "length"]
        kernel(graph, 1, out, 7)
    graph.replay()
    assert out.numpy().tolist() == [7] * 4
    assert pickle.loads(pickle.dumps(program.step)).name == "step"
    assert clobj.Kernel.from_int_ptr(program.dot.int_ptr).name == "dot"
    with pytest.raises(TypeError, match="kernel step: `int length`"):
        program.step(queue, 1, out, 0.5)
    if is_platform(queue.device, "Portable"):
        assert program["_cl_step"] is program.step
