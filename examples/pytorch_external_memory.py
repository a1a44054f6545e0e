"""PyTorch and clobj.numpy take turns on one piece of GPU memory, with no copy.

It needs Linux, an NVIDIA GPU and PyTorch for CUDA. An ordinary tensor cannot be exported, so the
memory comes from CUDA's driver: PyTorch gets its address, and OpenCL a file descriptor for it.
"""

import ctypes
import functools
import os
import weakref
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint, c_uint64, c_void_p

import numpy as np
import torch

import clobj
import clobj.numpy as xp
import clraw

# From cuda.h, without their prefixes.
PINNED, POSIX_FILE_DESCRIPTOR, ON_DEVICE, READ_WRITE, MINIMUM_GRANULARITY = 1, 1, 1, 3, 0
NO_FLAGS = c_uint64(0)


class Location(ctypes.Structure):
    _fields_ = (("type", c_int), ("id", c_int))


class AllocationProp(ctypes.Structure):
    _fields_ = (
        ("type", c_int),
        ("requestedHandleTypes", c_int),
        ("location", Location),
        ("win32HandleMetaData", c_void_p),
        ("allocFlags", ctypes.c_ubyte * 8),
    )


class AccessDesc(ctypes.Structure):
    _fields_ = (("location", Location), ("flags", c_int))


@functools.cache
def libcuda() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def cuda(function: str, *arguments: object) -> None:
    """A Python int is passed as a C int, so anything wider needs its ctypes type."""
    if code := libcuda()[function](*arguments):
        name = c_char_p()
        libcuda().cuGetErrorName(code, byref(name))
        raise RuntimeError(f"{function} failed with {name.value.decode() if name.value else code}")


def cuda_index_of(device: clobj.Device) -> int:
    """CUDA and OpenCL may list several GPUs in different orders."""
    cuda("cuInit", c_uint(0))
    if (count := torch.cuda.device_count()) == 1:
        return 0
    for index in range(count):
        handle, uuid = c_int(), ctypes.create_string_buffer(16)
        cuda("cuDeviceGet", byref(handle), index)
        cuda("cuDeviceGetUuid_v2", uuid, handle)
        if uuid.raw == bytes(device.info(clraw.CL_DEVICE_UUID_KHR)):
            return index
    raise RuntimeError(f"PyTorch does not see {device.name}")


class CudaMemory:
    """At least `nbytes` that can be exported. A tensor on it keeps it allocated."""

    def __init__(self, index: int, nbytes: int) -> None:
        location, unit = Location(ON_DEVICE, index), c_size_t()
        prop = AllocationProp(PINNED, POSIX_FILE_DESCRIPTOR, location)
        cuda("cuMemGetAllocationGranularity", byref(unit), byref(prop), MINIMUM_GRANULARITY)
        size = c_size_t(nbytes + -nbytes % unit.value)
        handle, address, access = c_uint64(), c_uint64(), AccessDesc(location, READ_WRITE)
        cuda("cuMemCreate", byref(handle), size, byref(prop), NO_FLAGS)
        cuda("cuMemAddressReserve", byref(address), size, unit, c_uint64(0), NO_FLAGS)
        cuda("cuMemMap", address, size, c_size_t(0), handle, NO_FLAGS)
        cuda("cuMemSetAccess", address, size, byref(access), c_size_t(1))
        weakref.finalize(self, free, index, handle, address, size)
        self.handle, self.address, self.nbytes = handle, address.value, size.value
        self.__cuda_array_interface__ = {
            "version": 2,
            "shape": (nbytes,),
            "typestr": "|u1",
            "data": (self.address, False),
        }

    def export_fd(self) -> int:
        fd = c_int(-1)
        cuda(
            "cuMemExportToShareableHandle", byref(fd), self.handle, POSIX_FILE_DESCRIPTOR, NO_FLAGS
        )
        return fd.value


def free(index: int, handle: c_uint64, address: c_uint64, size: c_size_t) -> None:
    torch.cuda.synchronize(index)
    cuda("cuMemUnmap", address, size)
    cuda("cuMemAddressFree", address, size)
    cuda("cuMemRelease", handle)


def shared_bytes(queue: clobj.Queue, nbytes: int) -> tuple[torch.Tensor, clobj.Buffer]:
    """The same memory twice. Either may be dropped first, and the Buffer may be the longer."""
    index = cuda_index_of(queue.device)
    gpu = torch.device("cuda", index)
    torch.zeros(1, device=gpu)  # which makes PyTorch start its CUDA context
    memory = CudaMemory(index, nbytes)
    tensor = torch.as_tensor(memory, device=gpu)
    assert tensor.data_ptr() == memory.address, "PyTorch has made a copy"
    fd = memory.export_fd()
    try:
        return tensor, clobj.Buffer.from_fd(queue.context, fd, memory.nbytes)
    finally:
        os.close(fd)


def main() -> None:
    queue, shape = clobj.Queue(), (1000, 1000)
    inputs = np.random.default_rng(0).random(shape, np.float32)
    raw, buffer = shared_bytes(queue, inputs.nbytes)
    tensor = raw.view(torch.float32).view(shape)
    array = xp.ndarray(queue, shape, xp.float32, buffer=buffer)

    for scale in (1, 2, 3):
        tensor.copy_(torch.from_numpy(scale * inputs))
        torch.cuda.synchronize(tensor.device)  # PyTorch is done with the memory
        with queue.acquired(buffer):  # at its end, so is OpenCL
            xp.sqrt(array * array + 1, out=array)
        expected = np.hypot(scale * inputs, 1)
        np.testing.assert_allclose(tensor.cpu().numpy(), expected, rtol=1e-5)
        np.testing.assert_allclose(tensor.mean().item(), expected.mean(dtype=float), rtol=1e-4)
    print(f"what PyTorch reads on {queue.device.name} is right")


if __name__ == "__main__":
    main()
