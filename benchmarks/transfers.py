"""How fast an ordinary NumPy array goes to the device and back."""

from collections.abc import Iterator
from functools import partial

import numpy as np

import clobj

from .measure import Row, best_of, confirm
from .peer import pyopencl, queue_beside

SIZES = {"4 KiB": 2**12, "4 MiB": 2**22, "256 MiB": 2**28}


def rows(queue: clobj.Queue) -> Iterator[Row]:
    peer_queue = queue_beside(queue)
    peer_copy = partial(pyopencl.enqueue_copy, peer_queue)
    for label, nbytes in SIZES.items():
        source = np.random.default_rng(0).integers(0, 256, nbytes, np.uint8)
        back, peer_back = np.zeros_like(source), np.zeros_like(source)
        buffer = clobj.Buffer(queue.context, nbytes)
        peer_buffer = pyopencl.Buffer(peer_queue.context, pyopencl.mem_flags.READ_WRITE, nbytes)
        directions = {
            "upload": [
                partial(queue.write, buffer, source),
                partial(peer_copy, peer_buffer, source),
            ],
            "download": [
                partial(queue.read, buffer, back),
                partial(peer_copy, peer_back, peer_buffer),
            ],
        }
        for direction, copies in directions.items():
            ours, peer = best_of(min(max(2**28 // nbytes, 5), 500), copies)
            yield Row(
                f"Blocking {direction}, {label}", nbytes / ours / 1e9, nbytes / peer / 1e9, "GB/s"
            )
        confirm((back == source).all() and (peer_back == source).all(), "a transfer lost data")
