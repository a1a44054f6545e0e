"""clobj.numpy and its peers, each behind the same few functions."""

import importlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

import clobj
import clobj.numpy as xp
import clraw as cl

OURS, CUPY, TORCH, NUMPY, PYOPENCL = "clobj", "CuPy", "PyTorch", "NumPy", "PyOpenCL"
NVIDIA = 0x10DE


def unchanged(value: Any) -> Any:
    return value


@dataclass(frozen=True, eq=False)
class Library:
    name: str
    version: str
    xp: Any  # its functions, under NumPy's names
    upload: Callable[[Any], Any]
    download: Callable[[Any], Any]
    finish: Callable[[], object] = lambda: None
    empty_pool: Callable[[], object] = lambda: None
    astype: Callable[[Any, str], Any] = lambda x, dtype: x.astype(dtype)  # always a copy
    fuse: Callable[[Any], Any] = unchanged  # the peers are eager


def is_cpu(device: clobj.Device) -> bool:
    return not device.type & cl.CL_DEVICE_TYPE_GPU


def ours(queue: clobj.Queue) -> Library:
    """`queue` is the default one, on which functions with no array for an argument work."""
    version = cl.__version__ + ("" if clobj.accelerated else ", with no accelerator")
    pool = queue.context.empty_pool
    return Library(OURS, version, xp, xp.asarray, np.asarray, queue.finish, pool, fuse=xp.fuse)


def numpy(queue: clobj.Queue) -> Library:
    return Library(NUMPY, np.__version__, np, unchanged, np.asarray)


def cupy(queue: clobj.Queue) -> Library:
    cp: Any = importlib.import_module("cupy")
    card = cp.cuda.runtime.getDeviceProperties(0)["name"].decode()
    finish, pool = cp.cuda.runtime.deviceSynchronize, cp.get_default_memory_pool().free_all_blocks
    return Library(CUPY, f"{cp.__version__}, on {card}", cp, cp.asarray, cp.asnumpy, finish, pool)


def torch(queue: clobj.Queue) -> Library:
    pt: Any = importlib.import_module("torch")
    pt.set_float32_matmul_precision("highest")  # no TF32
    device = "cpu" if is_cpu(queue.device) else "cuda"

    def default_rng(seed: int) -> Any:
        options = {"generator": pt.Generator(device).manual_seed(seed), "device": device}
        return SimpleNamespace(
            random=partial(pt.rand, **options), standard_normal=partial(pt.randn, **options)
        )

    def upload(host: Any) -> Any:
        # It sorts no uint32, and the keys have only 31 bits.
        return pt.from_numpy(host.view(np.int32) if host.dtype == np.uint32 else host).to(device)

    # These take NumPy's `axis` and `keepdims` too.
    alike = "abs argmax argmin exp fft float32 log mean sin sqrt stack sum where zeros_like"
    functions = SimpleNamespace(
        **{name: getattr(pt, name) for name in alike.split()},
        copy=pt.clone,
        cumsum=partial(pt.cumsum, dim=0),
        max=pt.amax,
        random=SimpleNamespace(default_rng=default_rng),
        sort=lambda x: pt.sort(x).values,
    )
    is_cuda = device == "cuda"
    return Library(
        TORCH,
        f"{pt.__version__}, on {pt.cuda.get_device_name() if is_cuda else 'the CPU'}",
        functions,
        upload,
        download=lambda x: x.cpu().numpy(),
        finish=pt.cuda.synchronize if is_cuda else pt.cpu.synchronize,
        empty_pool=pt.cuda.empty_cache,
        astype=lambda x, dtype: x.to(getattr(pt, dtype), copy=True),
    )


def pyopencl(queue: clobj.Queue) -> Library:
    """Only its operators are used."""
    from ..peer import pyopencl, queue_beside

    tools, arrays = (importlib.import_module(f"pyopencl.{name}") for name in ("tools", "array"))
    peer = queue_beside(queue)
    pool = tools.MemoryPool(tools.ImmediateAllocator(peer))
    upload, version = partial(arrays.to_device, peer, allocator=pool), pyopencl.VERSION_TEXT
    return Library(PYOPENCL, version, None, upload, arrays.Array.get, peer.finish, pool.free_held)


PEERS = {"cupy": cupy, "torch": torch, "numpy": numpy, "pyopencl": pyopencl}


def suited_to(device: clobj.Device) -> list[str]:
    if is_cpu(device):
        return ["numpy", "pyopencl"]
    return ["cupy", "torch", "pyopencl"] if device.vendor_id == NVIDIA else ["pyopencl"]


def blas_variables() -> list[str]:
    """Those that would keep NumPy from its best."""
    return sorted(name for name in os.environ if name.startswith("OPENBLAS_"))
