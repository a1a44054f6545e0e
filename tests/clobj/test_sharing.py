"""Objects that go to other libraries and other processes."""

import pickle
import shutil

import numpy as np
import pytest

import clobj
from clobj._devices.device import DeviceRef

from ..drivers import output_of, registering
from .support import CHILD, build

SCALE = "kernel void k(global int *a) { a[get_global_id(0)] *= N; }"


def test_buffers_go_both_ways_with_pyopencl(tmp_path):
    pytest.importorskip("pyopencl", reason="needs PyOpenCL, from the dev extra")
    code = f"""
        import pyopencl as peer
        peer_queue = peer.CommandQueue.from_int_ptr(queue.int_ptr)
        peer_kernel = peer.Program(peer_queue.context, {SCALE!r}).build("-DN=2").k
        kernel = clobj.Program(context, {SCALE!r}).build("-DN=3").k
        host = np.int32([1, 2])

        theirs = peer.Buffer(peer_queue.context, peer.mem_flags.COPY_HOST_PTR, hostbuf=host)
        written = peer_kernel(peer_queue, (2,), None, theirs)
        event = clobj.Event.from_int_ptr(written.int_ptr)
        ours = clobj.Array.from_int_ptr(theirs.int_ptr, queue, 2, np.int32)
        theirs.release()
        del written
        kernel(queue, 2, ours, wait_for=event)
        print(ours.numpy())

        ours = clobj.array(queue, host)
        kernel(queue, 2, ours)
        theirs = peer.Buffer.from_int_ptr(ours.int_ptr)
        del ours
        peer_kernel(peer_queue, (2,), None, theirs)
        peer.enqueue_copy(peer_queue, host, theirs)
        print(host)

        adopted = clobj.Kernel.from_int_ptr(peer_kernel.int_ptr)
        del peer_kernel, peer_queue
        ours = clobj.array(queue, host)
        adopted(queue, 2, ours)
        print(ours.numpy())
    """
    printed = output_of(CHILD, code, env=registering(tmp_path, "pocl"))
    assert printed.splitlines() == ["[ 6 12]", "[ 6 12]", "[12 24]"]


def test_an_address_of_the_wrong_kind_of_memory_is_refused(queue):
    image = clobj.Image(queue.context, 2, "f4", channels=4)
    with pytest.raises(TypeError, match="Image, not a Buffer"):
        clobj.Buffer.from_int_ptr(image.int_ptr)
    with pytest.raises(ValueError, match="address is 0"):
        clobj.Queue.from_int_ptr(0)


def test_an_adopted_program_knows_whether_it_is_built(queue):
    program = clobj.Program(queue.context, SCALE)
    adopted = clobj.Program.from_int_ptr(program.int_ptr).build("-DN=2")
    data = clobj.array(queue, np.int32([4]))
    clobj.Program.from_int_ptr(adopted.int_ptr).k(queue, 1, data)
    assert data.numpy()[0] == 8


def test_programs_kernels_and_arrays_arrive_in_another_process(queue, tmp_path):
    folder = tmp_path / "headers"
    (folder / "sub").mkdir(parents=True)
    (folder / "sub" / "n.h").write_text('#include "m.h"\n#define N (M + 1)')
    (folder / "sub" / "m.h").write_text("#define M 2")
    context = queue.context
    program = build(context, f'#include "sub/n.h"\n{SCALE}', include_dirs=folder)
    compiled = clobj.Program(context, f'#include "n.h"\n{SCALE}').compile(
        headers={"n.h": "#define N 5"}
    )
    binary = clobj.Program.from_binaries(context, program.binaries).build()
    data = clobj.array(queue, np.int32([[1, 2], [3, 4]]))[:, ::-1]
    sent = pickle.dumps((program, program.k, clobj.link(context, compiled), binary, data))
    shutil.rmtree(folder)
    (tmp_path / "sent").write_bytes(sent)
    code = """
        import pathlib, pickle
        sent = pathlib.Path("sent").read_bytes()
        program, kernel, linked, binary, data = pickle.loads(sent)
        with pickle.loads(sent)[0] as again, pickle.loads(sent)[1]:
            assert kernel.program == program == again
        assert data.context is program.context is context
        for each in (kernel, linked.k, binary.k):
            each(data.queue, 4, data)
        print(data.numpy().tolist())
    """
    assert output_of(CHILD, code, cwd=tmp_path) == "[[90, 45], [180, 135]]"


def test_a_binary_is_not_given_to_another_driver(queue, monkeypatch):
    program = clobj.Program.from_binaries(
        queue.context, build(queue.context, SCALE, "-DN=1").binaries
    )
    sent = pickle.dumps(program)
    monkeypatch.setattr(DeviceRef, "driver_version", "another")
    with pytest.raises(ValueError, match="binary is for"):
        pickle.loads(sent)


def test_what_cannot_travel_says_so(queue):
    for thing in (queue, queue.context, queue.device, clobj.Buffer(queue.context, 4)):
        with pytest.raises(TypeError, match="cannot be pickled"):
            pickle.dumps(thing)


def test_an_unpickled_array_takes_the_first_queue_that_it_is_used_on(queue):
    data = pickle.loads(pickle.dumps(clobj.array(queue, np.int32([4]))))
    build(queue.context, SCALE, "-DN=2").k(queue, 1, data[:])
    assert data.queue is queue
    assert data.numpy()[0] == 8


def test_an_unpickled_array_is_launched_on_while_its_first_queue_is_busy(device):
    code = """
        import pickle
        kernel = clobj.Program(context, "kernel void k(global int *a) { a[0]++; }").build().k
        data = pickle.loads(pickle.dumps(clobj.zeros(queue, 1, "i4")))
        data.queue.fill(data.buffer, np.int32(6))
        kernel(queue, 1, data)
        print(data.numpy())
    """
    assert output_of(CHILD, code, timeout=30) == "[7]"


def test_the_address_of_a_view_outlives_the_view(queue):
    step = queue.device.mem_base_addr_align // 8
    whole = clobj.array(queue, np.arange(2 * step) // step, np.uint8)
    assert clobj.Array.from_int_ptr(whole[step:].int_ptr, queue, 1, np.uint8).numpy()[0] == 1


def test_a_kernel_can_be_adopted_before_any_program_is_named(device):
    code = """
        import clobj, clraw as cl
        queue = clobj.Queue()
        source = "kernel void seven(global int *a) { a[0] = 7; }"
        program = cl.clCreateProgramWithSource(queue.context.handle, 1, [source], None, None)
        cl.clBuildProgram(program, 0, None, "-cl-kernel-arg-info", None, None)
        kernel = clobj.Kernel.from_int_ptr(int(cl.clCreateKernel(program, "seven", None)))
        data = clobj.zeros(queue, 1, "i4")
        kernel(queue, 1, data)
        print(int(data))
    """
    assert output_of(code) == "7"


def test_a_kernel_is_unpickled_after_its_device_was_released(device):
    code = """
        import clobj, pickle
        queue = clobj.Queue()
        kernel = clobj.Program(queue.context, "kernel void k(int n) {}").build().k
        pickled = pickle.dumps(kernel)
        queue.device.release()
        print(pickle.loads(pickled).name)
    """
    assert output_of(code) == "k"


def test_two_links_in_the_background_are_not_equal(context):
    unit = clobj.Program(context, "kernel void k(int n) {}").compile()
    first, second = (clobj.link(context, unit, background=True) for _ in range(2))
    assert first != second
    assert first.wait() != second.wait()
