"""How fast a NumPy array goes to the device and back, in blocking transfers."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import clobj
import clraw as cl

from .measure import Row, best_of, confirm, looped
from .peer import pyopencl, queue_beside

SIZES = {f"{n} KiB": n << 10 for n in (4, 16, 64, 256)}
SIZES |= {f"{n} MiB": n << 20 for n in (1, 2, 4, 16, 64, 256)} | {"1 GiB": 2**30}
DIRECTIONS = {
    "Upload": ("queue.write(buffer, source)", "copy(peer, peer_buffer, source)"),
    "Download": ("queue.read(buffer, back)", "copy(peer, peer_back, peer_buffer)"),
}
BEST_TARGETS = {"Upload": 4, "Download": 2.3}


def seconds(
    queue: clobj.Queue, peer: Any, nbytes: int, pinned: bool = False
) -> Iterator[tuple[str, float, float]]:
    """For each direction, the time of one transfer of ours and of the peer's."""
    make: Any = partial(clobj.pinned_empty, queue) if pinned else np.empty
    source, back, peer_back = (make(nbytes, np.uint8) for _ in range(3))
    source.view("u8")[:] = np.random.default_rng(0).bit_generator.random_raw(nbytes // 8)
    back[:] = peer_back[:] = 0
    names = {"queue": queue, "peer": peer, "copy": pyopencl.enqueue_copy, "source": source}
    names |= {"back": back, "buffer": clobj.Buffer(queue.context, nbytes), "peer_back": peer_back}
    names["peer_buffer"] = pyopencl.Buffer(peer.context, pyopencl.mem_flags.READ_WRITE, nbytes)
    count = min(max(2**24 // nbytes, 1), 200)
    for direction, statements in DIRECTIONS.items():
        batches = [looped(statement, count, names, "") for statement in statements]
        ours, theirs = best_of(5 if nbytes >= 2**28 else 21, batches)
        yield direction, ours / count, theirs / count
    confirm((back == source).all() and (peer_back == source).all(), "a transfer lost data")


def rows(queue: clobj.Queue) -> Iterator[Row]:
    peer, is_gpu = queue_beside(queue), bool(queue.device.type & cl.CL_DEVICE_TYPE_GPU)
    for direction, ours, theirs in seconds(queue, peer, 64):
        yield Row(f"{direction} of 64 bytes", ours * 1e6, theirs * 1e6, "µs", target=1)
    for label, nbytes in SIZES.items():
        # On a CPU a transfer is a memcpy, so two sizes say it all.
        if nbytes <= queue.device.max_mem_alloc_size and (is_gpu or label in ("4 KiB", "64 MiB")):
            for direction, *times in seconds(queue, peer, nbytes):
                target = (BEST_TARGETS[direction] if nbytes == 2**30 else 0.95) if is_gpu else None
                ours, theirs = (nbytes / time / 1e9 for time in times)
                yield Row(f"{direction} of {label}", ours, theirs, "GB/s", target=target)
    for direction, *times in seconds(queue, peer, 2**28, pinned=True) if is_gpu else ():
        ours, theirs = (2**28 / time / 1e9 for time in times)
        yield Row(f"{direction} of a pinned 256 MiB", ours, theirs, "GB/s", "PyOpenCL, same array")
