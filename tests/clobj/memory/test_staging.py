"""Transfers through pinned memory. A CPU device gains nothing from them, so here it is made to."""

import gc
import threading
import time

import numpy as np
import pytest

import clobj
import clraw as cl
from clobj._base.wrapper import unwrap
from clobj._commands.submitter import Submitter
from clobj._memory import staging
from clobj._memory.data import Part

from ...drivers import output_of
from ..support import CHILD, eventually, recording

PIECE = 8192


@pytest.fixture
def queue(device, monkeypatch):
    for name, value in {"ARRAY_BYTES": PIECE, "SMALLEST_PIECE": 4096, "MOST_ARRAYS": 3}.items():
        monkeypatch.setattr(staging, name, value)
    monkeypatch.setattr(staging, "MOST_ON_THE_BUS", 2)  # so that a thread has to wait its turn
    queue = clobj.Queue(clobj.Context(device))
    own = queue._staging = staging.Staging()
    own.lost, own.largest_whole_read, own.smallest_in_pieces = 2**40, PIECE, PIECE + 1
    return queue


def noise(nbytes, seed=0):
    return np.random.default_rng(seed).integers(0, 256, nbytes, np.uint8)


def test_only_a_device_with_memory_of_its_own_stages(device):
    assert (clobj.Queue(device=device)._staging is not None) == unwrap(device).has_own_memory
    assert clobj.Queue(device=device, profiling=True)._staging is None
    assert unwrap(device).has_own_memory == (
        device.type == cl.CL_DEVICE_TYPE_GPU and not device.host_unified_memory
    )


@pytest.mark.parametrize("nbytes", [1, 16, PIECE, PIECE + 1, 3 * PIECE, 10 * PIECE + 77])
def test_every_byte_arrives_and_no_other_is_touched(queue, nbytes):
    plain, buffer = clobj.Queue(queue.context), clobj.Buffer(queue.context, nbytes + 10)
    plain.fill(buffer, 0).wait()
    for seed in range(2):  # the first finds no array pinned
        data, back, whole = noise(nbytes, seed), np.zeros(nbytes, "u1"), bytearray(nbytes + 10)
        event = queue.write(buffer, data, offset=3)
        assert (event.command_type, event.command_queue) == (cl.CL_COMMAND_WRITE_BUFFER, queue)
        plain.read(buffer, whole)
        assert whole == bytes(3) + data.tobytes() + bytes(7)
        queue.read(buffer, back, offset=3)
        assert (back == data).all()
    assert 1 <= len(queue._staging.alive) == len(queue._staging.idle) <= 3


@pytest.mark.parametrize("nbytes", [2**23, 2**23 + 1, 10**8, 2**30 + 5])
def test_pieces_are_small_where_the_bus_waits_for_a_copy(nbytes):
    starts, sizes = np.transpose(written := staging.pieces_of(nbytes, 12, is_write=True))
    assert [*starts, nbytes] == [0, *np.cumsum(sizes)]
    assert staging.SMALLEST_PIECE <= sizes[0] <= staging.ARRAY_BYTES // 2
    assert sizes.max() <= staging.ARRAY_BYTES
    assert (np.diff(sizes[:-1]) >= 0).all()
    assert staging.pieces_of(nbytes, 12, is_write=False) == written[::-1]


def test_arrays_of_any_type_and_order(queue):
    data = noise(80_000).view([("when", "M8[s]"), ("x", ">u2")]).reshape(100, 80)
    for host in (data, data.T, data[::-1, ::2], data["when"]):
        array = clobj.array(queue, host)
        assert array.numpy().tobytes() == host.astype(array.dtype, order="C").tobytes()
        assert array[50:].numpy().tobytes() == host[50:].astype(array.dtype, order="C").tobytes()


@pytest.mark.parametrize("nbytes", [100, 5 * PIECE])
def test_earlier_commands_come_first_even_those_that_fill_the_host_array(queue, nbytes):
    data, host = noise(nbytes), np.zeros(nbytes, "u1")
    source, target = clobj.array(queue, data), clobj.zeros(queue, nbytes, "u1")
    gate = clobj.UserEvent(queue.context)
    queue.read(source, host, blocking=False, wait_for=gate)
    threading.Timer(0.05, gate.complete).start()
    queue.write(target, host)
    assert (target.numpy() == data).all()


def test_nothing_is_pinned_until_that_would_have_paid(queue):
    queue._staging.lost = 0
    array = clobj.array(queue, noise(100))
    for _ in range(100):
        array.numpy()
    assert len(queue._staging.alive) == 0
    for _ in range(100):
        array.numpy()
    assert len(queue._staging.alive) == 1


def test_threads_share_a_bounded_number_of_pinned_arrays(queue):
    right = []

    def round_trips(seed):
        data = noise(seed * PIECE + 5, seed)
        right.extend((clobj.array(queue, data).numpy() == data).all() for _ in range(10))

    threads = [threading.Thread(target=round_trips, args=(seed,)) for seed in range(5)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert right == [True] * 50
    assert len(queue._staging.alive) <= 3


def test_a_piece_that_fails_fails_the_transfer_and_the_next_one_works(queue, monkeypatch):
    data, array = noise(10 * PIECE), clobj.empty(queue, 10 * PIECE, "u1")
    move_piece = staging.move_piece

    def fail_one(queue, buffer, offset, *rest):
        if 5 * PIECE <= offset < 6 * PIECE:
            raise clobj.CLError(cl.CL_OUT_OF_RESOURCES, "clEnqueueWriteBuffer")
        return move_piece(queue, buffer, offset, *rest)

    with monkeypatch.context() as patch:
        patch.setattr(staging, "move_piece", fail_one)
        with pytest.raises(clobj.CLError, match="CL_OUT_OF_RESOURCES"):
            queue.write(array, data)
    gc.collect()
    queue.write(array, data)
    assert (array.numpy() == data).all()
    assert len(queue._staging.idle) == 3


@pytest.mark.parametrize("place", ["in a piece", "after its pieces"])
def test_no_piece_lands_after_ctrl_c_has_ended_the_transfer(queue, monkeypatch, place):
    array, move_piece = clobj.zeros(queue, 10 * PIECE, "u1"), staging.move_piece
    gate, begun, under_way, sent = clobj.UserEvent(queue.context), threading.Event(), [], []

    def move_slowly(own, buffer, offset, pinned, is_write):
        if threading.current_thread() is not threading.main_thread():
            under_way.append(offset)
            begun.set()
            time.sleep(0.1)
            move_piece(own, buffer, offset, pinned, is_write)
            under_way.remove(offset)
        elif begun.wait(20) and place == "in a piece":
            sent.append(own.watch(buffer.write(own, pinned, Part(offset), [unwrap(gate)])))
            threading.Timer(0.3, gate.complete).start()
            raise KeyboardInterrupt

    class Interrupted(staging.SimpleQueue):
        holds_queues = False  # else it is the one for the workers' outcomes

        def put(self, item):
            self.holds_queues = isinstance(item, Submitter)
            super().put(item)

        def get(self):
            if not self.holds_queues:
                raise KeyboardInterrupt
            return super().get()

    monkeypatch.setattr(staging, "MOST_ON_THE_BUS", 3)
    with monkeypatch.context() as patch:
        patch.setattr(staging, "move_piece", move_slowly)
        patch.setattr(staging, "SimpleQueue", Interrupted)
        with pytest.raises(KeyboardInterrupt):
            queue.write(array, np.full(array.size, 7, "u1"))
    assert not under_way
    assert [each.is_pending() for each in sent] == [False] * (place == "in a piece")


@pytest.mark.parametrize("has_several", [False, True])
def test_several_queues_write_one_buffer_only_where_that_is_known_to_work(
    queue, monkeypatch, has_several
):
    monkeypatch.setattr(unwrap(queue.context).quirks, "queues_share_buffers", has_several)
    used = set()
    monkeypatch.setattr(staging, "move_piece", lambda own, *_: used.add(own))
    clobj.array(queue, noise(10 * PIECE))
    assert len(used) == (2 if has_several else 1)


def test_a_system_that_pins_no_memory_still_transfers(queue, monkeypatch):
    def refuse(*_):
        raise clobj.CLError(cl.CL_MAP_FAILURE, "clEnqueueMapBuffer")

    monkeypatch.setattr(staging, "pinned_array", refuse)
    assert (clobj.array(queue, noise(5 * PIECE)).numpy() == noise(5 * PIECE)).all()


def test_a_pinned_array_goes_to_the_driver_as_it_is(queue):
    pinned, back = (clobj.pinned_empty(queue, (100, 300), np.float32) for _ in range(2))
    assert (type(pinned), pinned.shape, pinned.dtype) == (np.ndarray, (100, 300), np.float32)
    pinned[...] = np.arange(300)
    with recording(queue.context, "clEnqueueWriteBuffer", "clEnqueueReadBuffer") as calls:
        clobj.array(queue, pinned[1:]).numpy(out=back[1:])
    assert [arguments[4] for _, arguments in calls] == [pinned[1:].nbytes] * 2
    assert (back[1:] == np.arange(300)).all()


def test_a_pinned_array_outlives_all_else_and_is_freed_with_its_last_view(device):
    queue = clobj.Queue(clobj.Context(device))
    gate = clobj.UserEvent(queue.context)
    queue.marker(wait_for=gate)  # pinning must not wait for the queue
    with recording(queue.context, "clReleaseMemObject") as calls:
        view = clobj.pinned_empty(queue, 100_000, "i4")[5:]
        gate.complete()
        queue.context.release()
        queue.release()
        view[:] = 3
        handle = view.base.base.keep.memory.handle
        assert (view.sum(), ("clReleaseMemObject", (handle,)) in calls) == (3 * 99_995, False)
        del view
        assert eventually(lambda: ("clReleaseMemObject", (handle,)) in calls)


def test_pinned_arrays_of_odd_shapes_and_bad_ones(queue):
    assert clobj.pinned_empty(queue, (0, 3), "f4").shape == (0, 3)
    assert clobj.pinned_empty(queue, (), clobj.dtype("float3")).nbytes == 16
    with pytest.raises(TypeError, match="cannot hold Python objects"):
        clobj.pinned_empty(queue, 1, object)
    with pytest.raises(TypeError, match="queue must be a Queue"):
        clobj.pinned_empty(queue.context, 1, "f4")
    with pytest.raises(clobj.CLError, match="more than the device's limit"):
        clobj.pinned_empty(queue, 2**50, "u1")


@pytest.mark.parametrize("nbytes", [2**17, 2**20, 2**20 + 3, 2**23 - 1, 13 * 2**20 + 5])
def test_sizes_around_the_real_thresholds(device, nbytes):
    queue = clobj.Queue(device=device)
    queue._staging = staging.Staging()
    queue._staging.lost, array = 2**40, clobj.empty(queue, nbytes + 1, "u1")[1:]
    for seed in range(2):
        queue.write(array, data := noise(nbytes, seed))
        assert (array.numpy() == data).all()


def test_the_driver_is_never_left_to_wait_behind_another_command(device):
    code = """
        from clobj._memory.staging import Staging
        from tests.clobj.support import eventually, recording
        queue._staging = Staging()
        host = np.ones(2**18, "u1")
        array, gate = clobj.array(queue, host), clobj.UserEvent(context)

        def blocks():
            clobj._base.dispatcher.settle(10)
            eventually(clobj._base.dispatcher.is_idle)
            with recording(context, "clEnqueueWriteBuffer") as calls:
                queue.write(array, host)
            return calls[0][1][2]

        print(blocks() == (clobj.accelerated and unwrap(context).serial is None))
        held_up = clobj.Queue(context)
        held_up.marker(wait_for=gate)
        print(blocks())
        gate.complete()
        held_up.finish()
        threading.Thread(target=time.sleep, args=(60,), daemon=True).start()
        print(blocks())
    """
    assert output_of(CHILD, code).split() == ["True", "0", "0"]
