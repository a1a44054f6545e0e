"""DLPack on the device. TVM's FFI is the neighbour, since it takes tensors of any device."""

import ctypes
import weakref

import numpy as np
import pytest

import clobj
import clobj.numpy as xp
from clobj._arrays import dlpack

from ...drivers import CANNOT, output_of
from ..support import contents, eventually, opening_soon

tvm = pytest.importorskip("tvm_ffi", reason="needs apache-tvm-ffi, from the dev extra")

HOST = np.arange(24, dtype="i4").reshape(4, 6)
VERSIONS = [None, (1, 0)]
needs_versions = pytest.mark.skipif(not dlpack.HAS_VERSIONS, reason=f"{CANNOT}it needs NumPy 2.1")


class Relay:
    """Passes on a capsule, having changed its tensor."""

    def __init__(self, x, **changes):
        self.x, self.changes, self.__dlpack_device__ = x, changes, x.__dlpack_device__

    def __dlpack__(self, **options):
        capsule = self.x.__dlpack__(**options)
        for field, value in self.changes.items():
            setattr(dlpack.contents(capsule)[0], field, value)
        return capsule


def flags_of(capsule):
    return dlpack.contents(capsule)[1].flags


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("index", [np.s_[:], np.s_[1::2, 4::-2], np.s_[2, 3]])
def test_a_neighbour_gets_the_memory_object_and_gives_it_back(queue, index, version):
    whole = xp.asarray(HOST, device=queue)
    x = whole[index]
    tensor = tvm.from_dlpack(x.__dlpack__(max_version=version))
    assert (tensor.shape, str(tensor.dtype)) == (x.shape, "int32")
    assert tensor.strides == tuple(stride // 4 for stride in x.strides)
    assert tensor.__dlpack_device__() == x.__dlpack_device__()
    assert tensor.data_ptr() == whole.buffer.int_ptr + x.offset
    back = xp.from_dlpack(tensor, copy=False)
    assert (back.queue, back.offset, back.strides) == (queue, x.offset, x.strides)
    copy = xp.from_dlpack(tensor, copy=True)
    back[...] = -1
    assert (whole.numpy()[index] == -1).all()
    np.testing.assert_array_equal(copy.numpy(), HOST[index])


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i8", "f2", "f4", "f8", "c8", "c16"])
def test_each_kind_of_dtype_crosses(queue, dtype):
    host = np.arange(3).astype(dtype)
    back = xp.from_dlpack(tvm.from_dlpack(xp.asarray(clobj.array(queue, host))), copy=False)
    np.testing.assert_array_equal(back.numpy(), host, strict=True)


def test_an_empty_array_has_no_address_and_still_comes_back(queue):
    tensor = tvm.from_dlpack(xp.empty((0, 3), dtype="i4", device=queue))
    assert (tensor.shape, tensor.data_ptr()) == ((0, 3), 0)
    back = xp.from_dlpack(tensor, device=queue, copy=False)
    assert (back.shape, back.dtype, back.queue) == ((0, 3), "i4", queue)


@pytest.mark.parametrize("is_taken", [False, True])
def test_the_memory_lives_as_long_as_the_capsule_or_its_taker_and_is_never_pooled(queue, is_taken):
    x = xp.asarray(HOST, device=queue)
    held = x.__dlpack__()
    address = dlpack.contents(held)[0].data
    held, freed = tvm.from_dlpack(held) if is_taken else held, []
    clobj.Buffer.from_int_ptr(address).add_destructor_callback(lambda: freed.append(True))
    x.release()
    others = [xp.asarray(-HOST, device=queue) for _ in range(4)]
    assert address not in [each.buffer.int_ptr for each in others]
    assert contents(queue, clobj.Buffer.from_int_ptr(address)).startswith(HOST.tobytes())
    assert not freed
    del held
    assert eventually(lambda: freed)


def test_what_came_back_outlives_both_the_array_and_the_neighbour(queue):
    x = xp.asarray(HOST, device=queue)
    tensor = tvm.from_dlpack(x)
    x.buffer.release()
    xp.from_dlpack(tensor).buffer.release()
    back, export = xp.from_dlpack(tensor), weakref.ref(dlpack._exports[tensor.data_ptr()])
    del x, tensor
    assert export() is None
    xp.asarray(-HOST, device=queue)
    np.testing.assert_array_equal(back.numpy(), HOST)


def test_with_no_stream_pending_work_is_waited_for(queue):
    x = xp.zeros(4, dtype="i4", device=queue)
    filled = queue.fill(x, 5, wait_for=opening_soon(queue.context))
    x.__dlpack__()
    assert filled.status == 0


def test_a_queue_as_the_stream_waits_in_the_hosts_place(queue, gate):
    x, other = xp.zeros(4, dtype="i4", device=queue), clobj.Queue(queue.context)
    filled = queue.fill(x, 5, wait_for=gate)
    x.__dlpack__(stream=-1)
    other.finish(timeout=5)
    x.__dlpack__(stream=other)
    with pytest.raises(TimeoutError):
        other.finish(timeout=0.02)
    gate.complete()
    other.finish()
    assert filled.status == 0


@needs_versions
def test_a_copy_is_made_only_if_it_is_asked_for_or_needed(queue):
    x = xp.asarray(HOST, device=queue)
    packed = np.array([(1, 2), (3, 4)], [("tag", "u1"), ("value", "i4")])
    field, broadcast = xp.asarray(clobj.array(queue, packed))["value"], x[0].broadcast_to((2, 6))
    assert flags_of(x.__dlpack__(max_version=(1, 0))) == 0
    for array, options in ((x, {"copy": True}), (field, {})):
        capsule = array.__dlpack__(max_version=(1, 0), **options)
        assert flags_of(capsule) == dlpack.IS_COPIED
        back = xp.from_dlpack(tvm.from_dlpack(capsule))
        assert back.buffer != array.buffer
        np.testing.assert_array_equal(back.numpy(), array.numpy())
    assert tvm.from_dlpack(broadcast.__dlpack__()).data_ptr() != x.buffer.int_ptr
    for array, words in ((field, "whole elements"), (broadcast, "read-only")):
        with pytest.raises(BufferError, match=words):
            array.__dlpack__(copy=False)


@needs_versions
def test_a_read_only_array_stays_so(queue):
    diagonal = xp.asarray(HOST, device=queue).diagonal()
    assert flags_of(diagonal.__dlpack__(max_version=(1, 0))) == dlpack.READ_ONLY
    with pytest.raises(ValueError, match="cannot be written"):
        xp.from_dlpack(Relay(diagonal), copy=False)[0] = 1


@needs_versions
def test_an_unknown_address_never_reaches_the_driver(queue):
    class Stranger:
        """Its `data` on the device is no cl_mem."""

        def __init__(self, kind):
            self.__dlpack_device__ = lambda: (kind, 0)

        def __dlpack__(self, dl_device=None, **options):
            changes = {} if dl_device == (1, 0) else {"device_type": 4, "data": 8}
            return Relay(HOST.T, **changes).__dlpack__(**options)

    for kind in (4, 2):
        np.testing.assert_array_equal(xp.from_dlpack(Stranger(kind), device=queue).numpy(), HOST.T)
        with pytest.raises(BufferError, match="copy cannot be False"):
            xp.from_dlpack(Stranger(kind), copy=False)
    with pytest.raises(BufferError, match="copy it to the host first"):
        xp.from_dlpack(tvm.from_dlpack(Relay(HOST.copy(), device_type=4, data=8)))


def test_what_cannot_cross_is_refused(queue):
    x = xp.asarray(HOST, device=queue)
    for changes, error, words in [
        ({"byte_offset": 2**20}, ValueError, "its buffer has"),
        ({"strides": (ctypes.c_int64 * 2)(-6, 1)}, ValueError, "bytes -72"),
        ({"code": 4, "bits": 16}, BufferError, "no dtype"),
        ({"lanes": 4}, BufferError, "no dtype"),
    ]:
        with pytest.raises(error, match=words):
            xp.from_dlpack(Relay(x, **changes))
    with pytest.raises(BufferError, match="only bools and numbers"):
        x.view("S4").__dlpack__()
    with pytest.raises(ValueError, match="stream must be"):
        x.__dlpack__(stream=1)
    with pytest.raises(ValueError, match="another context"):
        x.__dlpack__(stream=clobj.Queue(clobj.Context(queue.device)))
    with pytest.raises((BufferError, RuntimeError), match="device"):
        np.from_dlpack(x)
    x.release()
    with pytest.raises(clobj.ReleasedError):
        x.__dlpack__()


def test_a_capsule_may_die_in_an_exception_or_at_exit(device):
    code = """
        import clobj.numpy as xp, tvm_ffi
        x = xp.asarray([1, 2])
        try:
            [x.__dlpack__(), 1 / 0]
        except ZeroDivisionError:
            print("raised")
        kept = x.__dlpack__(), tvm_ffi.from_dlpack(x)
    """
    assert output_of(code) == "raised"
