"""What a launch costs: three arrays and a float, and an Event returned."""

import ctypes
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import clobj
import clraw as cl

from .measure import Row, best_of, confirm, looped
from .null import compiled
from .peer import pyopencl, queue_beside

COUNT, REPEATS = 1000, 31
SOURCE = """
kernel void add(global const float *x, global const float *y, global float *z, float a) {
    if (get_global_id(0) == 0) z[0] += a * x[0] * y[0];
}"""


class Rig:
    """The same kernel and arrays for clobj, PyOpenCL and C, as names for statements to use."""

    def __init__(self, queue: clobj.Queue) -> None:
        one, peer_queue = np.ones(1, np.float32), queue_beside(queue)
        program = clobj.Program(queue.context, SOURCE).build()
        peer_program = pyopencl.Program(peer_queue.context, SOURCE).build()
        names: dict[str, Any] = {"queue": queue, "add": program.add, "one": one[0]}
        names["declared"], names["undeclared"] = (
            pyopencl.Kernel(peer_program, "add") for _ in "ab"
        )
        names["declared"].set_scalar_arg_dtypes([None, None, None, np.float32])
        for name in "xyzuvw":
            names[name] = clobj.array(queue, one)
            flags = pyopencl.mem_flags.COPY_HOST_PTR
            names[f"p{name}"] = pyopencl.Buffer(peer_queue.context, flags, hostbuf=one)
        names |= {"peer": peer_queue, "two": one[0] * 2, "c": self.launch_from_c}
        self.names = names

        self.c_queue, self.c_kernel = clobj.Queue(queue.context), clobj.Kernel(program, "add")
        names["cz"] = clobj.array(self.c_queue, one)
        commands = ("clSetKernelArg", "clEnqueueNDRangeKernel", "clReleaseEvent")
        self.table = cl.FunctionTable(self.c_queue.handle, commands)
        owners = (self.c_queue, self.c_kernel, names["x"], names["y"], names["cz"])
        self.c_handles = [self.table.address, *(each.int_ptr for each in owners)]
        with tempfile.TemporaryDirectory() as folder:
            self.c_launch = ctypes.CDLL(str(compiled("peer", Path(folder)))).launch
        self.c_launch.argtypes = [ctypes.c_size_t] * 10

    def launch_from_c(self, count: int, local_size: int = 0, events: bool = True) -> None:
        confirm(not self.c_launch(*self.c_handles, 1024, local_size, count, events), "C failed")
        cl.clFinish(self.c_queue.handle)

    def total(self) -> float:
        """What every launch so far has added up to."""
        names, host, total = self.names, np.zeros(1, np.float32), 0.0
        for name in ("pz", "pw"):
            pyopencl.enqueue_copy(names["peer"], host, names[name])
            total += float(host[0])
        return total + sum(float(names[name]) for name in ("z", "w", "cz"))

    def microseconds(self, *statements: str, launches: int = 1, adds: float = 1) -> list[float]:
        """The time of one launch in each statement, which makes `launches` that add `adds`."""
        turns, batches, before = COUNT // launches, [], self.total()
        for statement in statements:
            if statement.startswith("c("):
                batches.append(looped(statement, 1, self.names | {"n": COUNT}, ""))
            else:
                finish = "peer.finish()" if "peer" in statement else "queue.finish()"
                batches.append(looped(statement, turns, self.names, finish))
        times = best_of(REPEATS, batches)
        each = [COUNT if statement.startswith("c(") else turns * adds for statement in statements]
        added = sum(each) * (REPEATS + 1)
        confirm(self.total() - before == added, "some launches did not run")
        return [time / COUNT * 1e6 for time in times]


OURS = "add(queue, 1024, x, y, z, 1.0)"
PEER = "declared(peer, (1024,), None, px, py, pz, 1.0)"
UNDECLARED = "undeclared(peer, (1024,), None, px, py, pz, one)"


def alternating(launch: str) -> str:
    other = launch.replace("x, y, z", "u, v, w").replace("px, py, pz", "pu, pv, pw")
    return f"{launch}; {other.replace('1.0', '2.0').replace(' one', ' two')}"


def null_rows(queue: clobj.Queue) -> Iterator[Row]:
    rig, peer = Rig(queue), PEER if clobj.accelerated else UNDECLARED
    work = "Launch" if clobj.accelerated else "Launch with no accelerator"
    against = "PyOpenCL" if clobj.accelerated else "PyOpenCL, types not declared"
    ours, theirs = rig.microseconds(OURS, peer)
    yield Row(f"{work}, same arguments", ours, theirs, "µs", against, 0.5)
    ours, theirs = rig.microseconds(alternating(OURS), alternating(peer), launches=2, adds=3)
    yield Row(f"{work}, all four changing", ours, theirs, "µs", against, 0.5)
    if clobj.accelerated:
        yield replay_row(rig, target=3)


def replay_row(rig: Rig, target: float | None = None) -> Row:
    names = rig.names
    graph = names["graph"] = clobj.Graph(names["queue"])
    for _ in range(100):
        names["add"](graph, 1024, names["x"], names["y"], names["z"], 1.0)
    ours, c = rig.microseconds("graph.replay()", "c(n, events=False)", launches=100, adds=100)
    return Row("Replay of 100 launches", ours * 100, c * 100, "µs", "C with no events", target)


def rows(queue: clobj.Queue) -> Iterator[Row]:
    rig, is_gpu = Rig(queue), bool(queue.device.type & cl.CL_DEVICE_TYPE_GPU)
    cases = {
        "Launch": (OURS, PEER, "c(n)"),
        "Launch, local size given": (
            OURS.replace(")", ", local_size=256)"),
            PEER.replace("None", "(256,)"),
            "c(n, 256)",
        ),
    }
    for work, (*statements, in_c) in cases.items():
        # All four arguments change each time, since C and PyOpenCL set them all.
        ours, peer, c = rig.microseconds(*map(alternating, statements), in_c, launches=2, adds=3)
        yield Row(work, ours, peer, "µs", target=1 if is_gpu else None)
        yield Row(work, ours, c, "µs", "C", 1.5 if is_gpu else None)
    ours, peer = rig.microseconds(f"{OURS}.wait()", f"{PEER}.wait()")
    yield Row("Launch and wait", ours, peer, "µs", target=1)
    yield replay_row(rig)
