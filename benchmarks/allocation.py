"""Allocating 4 MiB, launching a kernel on it and dropping it, in a loop."""

import importlib
from collections.abc import Iterator

import numpy as np

import clobj
import clraw as cl

from .measure import Row, best_of, confirm, looped
from .peer import pyopencl, queue_beside

COUNT, REPEATS, SIZE = 200, 15, 2**20
SOURCE = """
kernel void use(global float *scratch, global int *total) {
    scratch[get_global_id(0)] = 1;
    if (get_global_id(0) == 0) total[0]++;
}"""
PEERS = {
    "PyOpenCL's Buffer": ("Buffer(peer.context, 0, 4 * SIZE)", 0.35),
    "PyOpenCL's pooled Array": ("empty(peer, SIZE, float32, allocator=pool).data", 1),
    "PyOpenCL's bare pool": ("pool.allocate(4 * SIZE)", 1),
}


def rows(queue: clobj.Queue) -> Iterator[Row]:
    peer, host = queue_beside(queue), np.zeros(1, np.int32)
    tools, arrays = (importlib.import_module(f"pyopencl.{name}") for name in ("tools", "array"))
    total, peer_total = clobj.array(queue, host), arrays.to_device(peer, host)
    names = {"queue": queue, "peer": peer, "SIZE": SIZE, "float32": np.float32, "clobj": clobj}
    names |= {"Buffer": pyopencl.Buffer, "empty": arrays.empty, "total": total}
    names["use"] = clobj.Program(queue.context, SOURCE).build().use
    names["peer_use"] = pyopencl.Kernel(pyopencl.Program(peer.context, SOURCE).build(), "use")
    names |= {"pool": tools.MemoryPool(tools.ImmediateAllocator(peer)), "sum": peer_total.data}
    statement = "use(queue, 1024, clobj.empty(queue, SIZE, float32), total)"
    batches = [looped(statement, COUNT, names, "queue.finish()")]
    for allocate, _ in PEERS.values():
        statement = f"peer_use(peer, (1024,), None, {allocate}, sum)"
        batches.append(looped(statement, COUNT, names, "peer.finish()"))
    ours, *theirs = (time / COUNT * 1e6 for time in best_of(REPEATS, batches))
    launches = COUNT * (REPEATS + 1)
    confirm((int(total), peer_total.get()[0]) == (launches, 3 * launches), "launches were lost")
    is_gpu = queue.device.type & cl.CL_DEVICE_TYPE_GPU
    for (against, (_, target)), time in zip(PEERS.items(), theirs, strict=True):
        yield Row(
            "Allocate, use and free 4 MiB", ours, time, "µs", against, target if is_gpu else None
        )
