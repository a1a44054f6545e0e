import time
import weakref

import numpy as np
import pytest

import clobj
import clobj.numpy as xp
import clraw
from clobj._base.wrapper import unwrap
from clobj.interop import from_pyopencl, to_pyopencl

from ...drivers import cannot_run, library_of, output_of, registering
from ..support import build, eventually, is_platform, opening_soon, out_of_order_queue

peer = pytest.importorskip("pyopencl", reason="needs PyOpenCL, from the dev extra")
arrays, tools = pytest.importorskip("pyopencl.array"), pytest.importorskip("pyopencl.tools")

pytestmark = pytest.mark.filterwarnings("ignore::pyopencl.CompilerWarning")

HOST = np.arange(24, dtype="i4").reshape(4, 6)
VIEWS = {
    "whole": lambda a: a,
    "offset": lambda a: a[1:3],
    "strided": lambda a: a[1::2, 1::3],
    "reversed": lambda a: a[::-1, 4::-2],
    "transposed": lambda a: a.T,
    "element": lambda a: a[2, 3],
}
SCALE = "kernel void scale(global int *a, int n) { a[get_global_id(0)] *= n; }"
each_view = pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)


@pytest.fixture
def theirs(queue):
    """A queue that PyOpenCL has made."""
    yield (made := peer.CommandQueue(to_pyopencl(queue.context)))
    made.finish()


@pytest.fixture
def pool(theirs):
    return tools.MemoryPool(tools.ImmediateAllocator(theirs))


def seen_by_pyopencl(array):
    """Its `get` takes only contiguous arrays."""
    data = np.empty(array.base_data.size, "u1")
    peer.enqueue_copy(array.queue, data, array.base_data, wait_for=array.events)
    return np.ndarray(array.shape, array.dtype, data, array.offset, array.strides)


@each_view
def test_our_array_goes_there_with_its_layout_and_memory(queue, view):
    whole = xp.asarray(HOST, device=queue)
    ours = view(whole)
    there = to_pyopencl(ours)
    assert type(there) is arrays.Array
    assert (there.shape, there.strides, there.offset) == (ours.shape, ours.strides, ours.offset)
    np.testing.assert_array_equal(seen_by_pyopencl(there), view(HOST))
    peer.enqueue_copy(there.queue, there.base_data, -HOST)
    np.testing.assert_array_equal(whole.numpy(), -HOST)


@each_view
def test_their_array_comes_here_with_its_layout_and_memory(theirs, view):
    whole = arrays.to_device(theirs, HOST)
    there = view(whole)
    ours = from_pyopencl(there)
    assert type(ours) is xp.ndarray
    assert (there.shape, there.strides, there.offset) == (ours.shape, ours.strides, ours.offset)
    np.testing.assert_array_equal(ours.numpy(), view(HOST))
    ours[...] = -1
    ours.queue.finish()
    assert (whole.get() == -1).sum() == ours.size
    assert (view(seen_by_pyopencl(whole)) == -1).all()


def test_empty_arrays_and_structs_cross(queue, theirs):
    assert to_pyopencl(clobj.zeros(queue, (3, 4), "f4")[3:]).get().shape == (0, 4)
    assert from_pyopencl(arrays.empty(theirs, (0, 4), "f4")).numpy().shape == (0, 4)
    points = np.array([(1, 2.5), (3, 4.5)], [("n", "i4"), ("x", "f4")])
    assert from_pyopencl(to_pyopencl(clobj.array(queue, points)))["x"].tolist() == [2.5, 4.5]


def test_a_round_trip_gives_the_same_queue_and_context(queue, theirs):
    assert from_pyopencl(to_pyopencl(clobj.zeros(queue, 2, "f4"))).queue is queue
    assert from_pyopencl(theirs.context) is queue.context
    whole = arrays.empty(theirs, 4, "f4")
    assert from_pyopencl(whole[1:]).buffer is from_pyopencl(whole[2:]).buffer
    first = id(from_pyopencl(arrays.empty(theirs, 2, "f4")).queue)  # which their queue keeps
    adopted = from_pyopencl(theirs)
    assert id(adopted) == first
    adopted.release()
    assert from_pyopencl(theirs).int_ptr == theirs.int_ptr


def test_every_kind_of_object_crosses_and_outlives_the_first(queue):
    context = queue.context
    makers = {
        peer.Platform: lambda: clobj.Platform.from_int_ptr(queue.device.platform.int_ptr),
        peer.Device: lambda: clobj.Device.from_int_ptr(queue.device.int_ptr),
        peer.Context: lambda: clobj.Context(queue.device),
        peer.CommandQueue: lambda: clobj.Queue(context),
        peer.Event: queue.marker,
        peer.Buffer: lambda: clobj.Buffer(context, 8),
        peer.Image: lambda: clobj.Image(context, (2, 3), "f4", channels=4),
        peer.Sampler: lambda: clobj.Sampler(context),
        peer.Program: lambda: build(context, SCALE),
        peer.Kernel: lambda: build(context, SCALE).scale,
    }
    for kind, make in makers.items():
        with make() as ours:
            there, address = to_pyopencl(ours), ours.int_ptr
        assert type(there) is kind
        back = from_pyopencl(there)
        del there
        assert (type(back), back.int_ptr) == (type(ours), address)
        assert getattr(back, "reference_count", 1) >= 1
        with pytest.raises(clobj.ReleasedError):
            to_pyopencl(ours)


def test_an_object_whose_parent_pyopencl_has_dropped_works_or_says_so(queue, theirs):
    there = arrays.to_device(peer.CommandQueue(theirs.context), HOST).with_queue(theirs)
    ours = from_pyopencl(there)
    kernel = peer.Program(theirs.context, SCALE).build().scale
    if is_platform(queue.device, "Intel"):
        with pytest.raises(clobj.CLError, match="disowned the Kernel's Program; keep that"):
            from_pyopencl(kernel)
    else:
        from_pyopencl(kernel)(ours.queue, 1, ours, np.int32(2))
    np.testing.assert_array_equal(ours.numpy(), HOST)


def test_each_side_launches_the_others_kernel(queue, theirs):
    data = clobj.array(queue, np.int32([1, 2]))
    there = to_pyopencl(data)
    to_pyopencl(build(queue.context, SCALE).scale)(there.queue, (2,), None, there.data, np.int32(3))
    to_pyopencl(build(queue.context, SCALE)).scale(there.queue, (2,), None, there.data, np.int32(2))
    program = peer.Program(theirs.context, SCALE).build()
    from_pyopencl(program).scale(queue, 2, data, np.int32(5))
    from_pyopencl(program.scale)(queue, 2, data, np.int32(7))
    assert data.numpy().tolist() == [210, 420]


def test_our_pool_never_hands_out_what_they_still_use(queue, theirs, gate):
    ours = xp.asarray(HOST, device=queue)
    there, result = to_pyopencl(ours[1:]), arrays.empty(theirs, (3, 6), "i4")
    waits = [*there.events, to_pyopencl(gate)]
    options = {"src_offset": there.offset, "byte_count": there.nbytes, "wait_for": waits}
    peer.enqueue_copy(theirs, result.data, there.base_data, **options)
    del ours, there  # so only their pending copy uses it
    queue.finish()
    others = [xp.asarray(-HOST, device=queue) for _ in range(4)]
    others[0].queue.finish()
    gate.complete()
    np.testing.assert_array_equal(result.get(), HOST[1:])


def test_their_pool_waits_for_our_views_and_our_pending_work(queue, theirs, pool, gate, collect):
    view = from_pyopencl(arrays.to_device(theirs, HOST, allocator=pool))[1:]
    collect()
    assert (pool.active_blocks, pool.held_blocks) == (1, 0)
    result, other = clobj.empty(queue, (3, 6), "i4"), clobj.Queue(queue.context)
    copied = other.copy(result, view, wait_for=gate)
    del view
    collect()
    arrays.to_device(theirs, -HOST, allocator=pool)
    gate.complete()
    np.testing.assert_array_equal(result.numpy(wait_for=copied), HOST[1:])
    assert eventually(lambda: (pool.active_blocks, pool.held_blocks) == (0, 2))


def test_their_pools_block_stays_taken_through_a_round_trip(theirs, pool, collect):
    again = to_pyopencl(from_pyopencl(arrays.to_device(theirs, HOST, allocator=pool)))
    buffer = from_pyopencl(pool.allocate(64))
    collect()
    assert (type(buffer), pool.active_blocks) == (clobj.Buffer, 2)
    np.testing.assert_array_equal(again.get(), HOST)
    del again, buffer
    assert eventually(lambda: pool.active_blocks == 0)


def test_their_host_memory_outlives_their_buffer(queue, theirs, collect):
    host = np.full(2**20, 7, "u1")
    flags = peer.mem_flags.READ_WRITE | peer.mem_flags.USE_HOST_PTR
    ours = from_pyopencl(peer.Buffer(theirs.context, flags, hostbuf=host))
    reference = weakref.ref(host)
    del host
    collect()
    assert reference() is not None
    assert clobj.Array(queue, 2**20, "u1", buffer=ours).numpy().min() == 7
    ours.release()
    assert eventually(lambda: reference() is None)


def test_their_array_in_shared_virtual_memory_comes_too(queue, theirs):
    if not unwrap(queue.device).offers(clraw.CL_DEVICE_SVM_CAPABILITIES):
        cannot_run("the device has no shared virtual memory")
    allocator = tools.SVMAllocator(theirs.context, queue=theirs)
    there = arrays.to_device(theirs, HOST, allocator=allocator)
    ours = from_pyopencl(there[1:])
    ours[0] = 0
    ours.queue.finish()
    assert there.get()[:3, 0].tolist() == [0, 0, 12]
    del there
    np.testing.assert_array_equal(ours[1:].numpy(), HOST[2:])


@pytest.mark.parametrize("make_queue", [clobj.Queue, out_of_order_queue])
def test_our_pending_work_goes_with_the_array(queue, theirs, gate, make_queue):
    ours = clobj.zeros(make_queue(queue.context), 4, "i4")
    ours.queue.fill(ours, 5, wait_for=gate)
    host, read = to_pyopencl(ours).with_queue(theirs).get_async()
    theirs.flush()
    time.sleep(0.02)
    was_pending = read.command_execution_status > 0
    gate.complete()
    read.wait()
    assert (was_pending, host.tolist()) == (True, [5] * 4)


@pytest.mark.parametrize("way", ["in its events", "on its out-of-order queue"])
def test_their_pending_work_comes_with_the_array(queue, theirs, gate, way):
    own = theirs if way == "in its events" else to_pyopencl(out_of_order_queue(queue.context))
    there = arrays.to_device(own, HOST)
    writer = peer.CommandQueue(theirs.context) if own is theirs else own
    spare = clobj.Buffer(queue.context, 4)
    # With a command of its own pending, clobj's barriers name only that.
    earlier = from_pyopencl(own).fill(spare, 0, wait_for=opening_soon(queue.context))
    waits = [to_pyopencl(gate)]
    filled = peer.enqueue_fill_buffer(writer, there.data, np.int32(5), 0, 96, wait_for=waits)
    if own is theirs:
        there.add_event(filled)
    copy = from_pyopencl(there).copy()
    copy.queue.flush()
    assert eventually(lambda: earlier.status == 0)
    time.sleep(0.02)
    gate.complete()
    assert (copy.numpy() == 5).all()


def test_their_pending_work_comes_from_a_queue_that_they_have_dropped(theirs, gate):
    there, writer = arrays.to_device(theirs, HOST), peer.CommandQueue(theirs.context)
    waits = [to_pyopencl(gate)]
    there.add_event(
        peer.enqueue_fill_buffer(writer, there.data, np.int32(5), 0, 96, wait_for=waits)
    )
    del writer
    copy = from_pyopencl(there).copy()
    copy.queue.flush()
    time.sleep(0.02)
    gate.complete()
    assert (copy.numpy() == 5).all()


def test_a_failure_is_not_lost_on_the_way(queue, theirs, gate):
    ours = clobj.zeros(clobj.Queue(queue.context), 4, "i4")
    ours.queue.finish()
    filled = ours.queue.fill(ours, 5, wait_for=gate)
    there = arrays.to_device(theirs, HOST)
    there.add_event(to_pyopencl(gate))
    gate.fail()
    assert eventually(lambda: filled.status < 0)
    for convert, array in ((to_pyopencl, ours), (from_pyopencl, there)):
        with pytest.raises(clobj.CLError, match="fail"):
            convert(array)


def test_what_cannot_cross_is_refused(queue, theirs):
    data, released = arrays.empty(theirs, 4, "i4").data, clobj.zeros(queue, 1, "i4")
    released.release()
    elsewhere = to_pyopencl(clobj.Buffer(clobj.Context(queue.device), 16))

    def described(shape, dtype="i4", data=data, **options):
        return arrays.Array(theirs, shape, dtype, data=data, **options)

    for convert, value, error, words in [
        (to_pyopencl, released, clobj.ReleasedError, "released"),
        (to_pyopencl, HOST, TypeError, "not numpy.ndarray"),
        (to_pyopencl, theirs, TypeError, "not pyopencl.CommandQueue"),
        (from_pyopencl, queue, TypeError, "clobj.s already"),
        (from_pyopencl, described(4).with_queue(None), ValueError, "with_queue"),
        (from_pyopencl, described(4, offset=4), ValueError, "bytes 4 to 20"),
        (from_pyopencl, described(2, strides=(-4,)), ValueError, "bytes -4 to 4"),
        (from_pyopencl, described((2, 2), strides=(4,)), ValueError, "do not suit"),
        (from_pyopencl, described(4, ">i4"), TypeError, "native byte order"),
        (from_pyopencl, described(4, data=elsewhere), ValueError, "another context"),
    ]:
        with pytest.raises(error, match=words):
            convert(value)
    with pytest.raises(ValueError, match="cannot be written"):
        from_pyopencl(described((2, 2), strides=(4, 4)))[...] = 0


def test_an_object_of_a_driver_that_clobj_has_not_loaded_is_refused(tmp_path):
    library_of("embedded")
    code = """
        import pyopencl, pytest
        from clobj.interop import from_pyopencl
        context = pyopencl.Context(pyopencl.get_platforms()[0].get_devices())
        for each in (context, context.devices[0], pyopencl.Buffer(context, 1, 4)):
            with pytest.raises(ValueError, match="Portable Computing Language.*not loaded"):
                from_pyopencl(each)
        print("refused")
    """
    env = registering(tmp_path, "pocl") | {"CLRAW_LIBRARY": "embedded"}
    assert output_of(code, env=env) == "refused"


def test_no_neighbour_is_imported_until_it_is_used_and_a_missing_one_is_named():
    code = """
        import sys, clobj
        assert "clobj.interop" not in sys.modules
        import clobj.interop
        assert not {"pyopencl", "moderngl"} & set(sys.modules)
        sys.modules["pyopencl"] = None
        try:
            clobj.interop.from_pyopencl(None)
        except ModuleNotFoundError as error:
            print(error)
    """
    assert output_of(code).endswith("pip install pyopencl")


def test_an_array_that_was_not_converted_is_refused_with_the_cure(queue, theirs):
    foreign, own = arrays.to_device(theirs, HOST), xp.asarray(HOST, device=queue)
    for use in (xp.asarray, xp.sum, lambda a: xp.add(own, a), lambda a: own.__setitem__(..., a)):
        with pytest.raises(TypeError, match="clobj.interop.from_pyopencl"):
            use(foreign)
