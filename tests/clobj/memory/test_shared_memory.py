"""SVM and pipes."""

import gc

import numpy as np
import pytest

import clobj

from ..support import build, where_supported

DOUBLE = "kernel void k(global int *a) { a[get_global_id(0)] *= 2; }"
DATA = np.arange(6, dtype=np.int32).reshape(2, 3)


@pytest.fixture(params=[False, True], ids=["coarse", "fine"])
def svm(request, queue):
    return where_supported(clobj.SVM, queue.context, (2, 3), np.int32, fine_grained=request.param)


def read(queue, svm):
    host = np.zeros(svm.shape, svm.dtype)
    queue.read(svm, host)
    return host


def test_svm_is_written_mapped_and_passed_to_kernels(queue, svm):
    queue.write(svm, DATA)
    build(queue.context, DOUBLE).k(queue, 6, svm)
    with queue.map(svm) as mapping:
        assert mapping.array.ctypes.data == svm.int_ptr
        mapping.array[...] += 1
    assert (read(queue, svm) == 2 * DATA + 1).all()
    with pytest.raises(TypeError, match="int32, not of float32"):
        build(queue.context, DOUBLE).k(queue, 1, clobj.SVM(queue.context, 1, np.float32))


def test_svm_is_filled_and_copied(queue, svm):
    other, array = clobj.SVM(queue.context, (2, 3), np.int32), clobj.zeros(queue, (2, 3), np.int32)
    queue.fill(svm, 7)
    queue.copy(other, svm)
    queue.copy(array, other)
    assert (array.numpy() == 7).all()
    queue.copy(svm, clobj.array(queue, DATA))
    assert (read(queue, svm) == DATA).all()
    with pytest.raises(ValueError, match="shape"):
        queue.write(svm, DATA[:1])


def test_only_fine_grained_memory_has_an_array_and_it_cannot_dangle(queue, svm):
    if not svm.fine_grained:
        with pytest.raises(ValueError, match="queue.map"):
            svm.array  # noqa: B018
        return
    view = svm.array[1]
    svm.array[...] = DATA
    build(queue.context, DOUBLE).k(queue, 6, svm).wait()
    svm.release()
    gc.collect()
    assert view.tolist() == [6, 8, 10]


def test_a_pipe_carries_packets_between_kernels(queue):
    pipe = where_supported(clobj.Pipe, queue.context, np.int32, 16)
    source = """
        kernel void put(write_only pipe int p) { for (int i = 1; i < 4; i++) write_pipe(p, &i); }
        kernel void take(read_only pipe int p, global int *out) {
            for (int i = 0; i < 3; i++) read_pipe(p, out + i);
        }"""
    program, out = build(queue.context, source, "-cl-std=CL2.0"), clobj.zeros(queue, 3, np.int32)
    program.put(queue, 1, pipe)
    program.take(queue, 1, pipe, out)
    assert out.numpy().tolist() == [1, 2, 3]
    assert str(program.put.parameters[0]) == "write_only pipe int p"
    for wrong in (out, clobj.Pipe(queue.context, np.float32, 16)):
        with pytest.raises(TypeError, match="takes a Pipe"):
            program.put(queue, 1, wrong)
