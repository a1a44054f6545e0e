"""Operations for test_sequences.py. Each does the same to the device and to a model in NumPy.

Threads share queues and kernels, and release them under each other. Each has its own memory.
"""

import gc
import random
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pytest

import clobj
import clraw as cl
from clobj._base.wrapper import unwrap

SOURCE = """
kernel void stir(global uint *a, uint k) { a[get_global_id(0)] = a[get_global_id(0)] * 3 + k; }
"""
SIZES = (1, 48, 96, 1024)  # few, so that the pool's blocks are used again
PATIENCE_S = 60


class Shared:
    def __init__(self, device):
        self.context = clobj.Context(device)
        self.alignment = device.mem_base_addr_align // 32  # in elements
        self.has_images = device.image_support
        self.may_reorder = device.queue_properties & cl.CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE
        self.program = clobj.Program(self.context, SOURCE).build()
        self.kernels = [self.program.stir, clobj.Kernel(self.program, "stir")]
        self.queues = [clobj.Queue(self.context) for _ in range(3)]


@dataclass
class History:
    """The last command on an allocation, which every later one must follow."""

    event: clobj.Event | None = None
    queue_name: object = None  # not the queue, which that would keep alive


class Data(NamedTuple):
    memory: object
    model: np.ndarray  # a view of the allocation's model, as `memory` is of the allocation
    history: History
    start: int | None = 0  # in the allocation, if a kernel can take it


class Actor:
    """One thread's operations, which are its methods that start with `do_`."""

    def __init__(self, shared):
        self.shared, self.random = shared, random.Random()
        self.data, self.images, self.graphs, self.reads = [], [], [], []
        self.borrowed = []  # the shared objects of the current operation
        self.gate = None

    def perform(self, name, seed):
        self.random.seed(seed)
        try:
            getattr(self, name)()
        except clobj.ReleasedError:
            if not any(each.released for each in self.borrowed):
                raise
        self.borrowed = []

    def check_everything(self):
        self.do_check_reads()
        queue = clobj.Queue(self.shared.context)
        for data in self.data + self.images:
            self.check(queue, data)

    def borrow(self, objects):
        self.borrowed.append(chosen := self.random.choice(objects))
        return chosen

    def queue(self):
        return self.borrow(self.shared.queues)

    def values(self, shape):
        return np.random.default_rng(self.random.getrandbits(32)).integers(2**32, None, shape, "u4")

    def pick(self, suits=lambda data: True):
        while not (suitable := [*filter(suits, self.data)]):
            self.random.choice([self.do_array, self.do_buffer])()
        return self.random.choice(suitable)

    def enqueue(self, queue, used, command):
        """Run `command(wait_for)` after the last commands on `used`."""
        # A queue that keeps order needs no wait list, and then takes the fast paths.
        name = (
            vars(queue).setdefault("name", object()) if unwrap(queue).backlog.in_order else object()
        )
        after = [data.history.event for data in used if data.history.queue_name is not name]
        event = command([*filter(None, [*after, self.gate])] or None)
        for data in used:
            data.history.event, data.history.queue_name = event, name
        return event

    def write(self, queue, data, blocking):
        host = self.values(data.model.shape)
        options = {"blocking": blocking and not self.gate}
        self.enqueue(queue, [data], lambda e: queue.write(data.memory, host, wait_for=e, **options))
        data.model[...] = host

    def check(self, queue, data):
        host = np.empty(data.model.shape, "u4")
        self.enqueue(queue, [data], lambda after: queue.read(data.memory, host, wait_for=after))
        np.testing.assert_array_equal(host, data.model)

    def add(self, memory, size, start=0):
        data = Data(memory, np.empty(size, "u4"), History(), start)
        self.write(self.queue(), data, blocking=False)
        self.data.append(data)

    def do_array(self):
        size = self.random.choice(SIZES)
        self.add(clobj.empty(self.queue(), size, "u4"), size)

    def do_buffer(self):
        context, size = self.shared.context, self.random.choice(SIZES)
        if self.random.random() < 0.5:
            self.add(clobj.Buffer(context, 4 * size), size)
            return
        host, skew = np.empty(size + self.shared.alignment, "u4"), self.random.randrange(2)
        first = -host.ctypes.data // 4 % self.shared.alignment + skew
        # Intel's driver refuses the sub-buffers of host memory that is not aligned.
        self.add(clobj.Buffer.wrap(context, host[first : first + size]), size, None if skew else 0)

    def do_view(self):
        memory, model, history, start = self.pick()
        if start is not None and self.random.random() < 0.6:
            low = self.random.randrange(0, model.size, self.shared.alignment)
            high = self.random.randint(low + 1, model.size)
            is_array = isinstance(memory, clobj.Array)
            part = memory[low:high] if is_array else memory.sub_buffer(4 * low, 4 * (high - low))
            self.data.append(Data(part, model[low:high], history, start + low))
            return
        if isinstance(memory, clobj.Buffer):
            memory = clobj.Array(self.queue(), model.size, "u4", buffer=memory)
        index = slice(self.random.randrange(model.size), None, self.random.choice([-1, 1, 2, 5]))
        self.data.append(Data(memory[index], model[index], history, None))

    def do_write(self):
        self.write(self.queue(), self.pick(), blocking=self.random.random() < 0.5)

    def do_check(self):
        self.check(self.queue(), self.pick())

    def do_read(self):
        queue, data = self.queue(), self.pick()
        is_pinned = not self.gate and self.random.random() < 0.5
        shape = data.model.shape
        host = clobj.pinned_empty(queue, shape, "u4") if is_pinned else np.empty(shape, "u4")
        event = self.enqueue(
            queue, [data], lambda e: queue.read(data.memory, host, blocking=False, wait_for=e)
        )
        if self.random.random() < 0.7:  # else nothing but clobj holds `host`
            self.reads.append((event, host, data.model.copy()))

    def do_check_reads(self):
        while self.reads:
            event, host, expected = self.reads.pop()
            event.wait(PATIENCE_S)
            np.testing.assert_array_equal(host, expected)

    def do_fill(self):
        queue, data, value = self.queue(), self.pick(), self.values(())[()]
        self.enqueue(queue, [data], lambda after: queue.fill(data.memory, value, wait_for=after))
        data.model[...] = value

    def do_copy(self):
        queue, dst, src = self.queue(), self.pick(), self.pick()
        size = min(dst.model.size, src.model.size)
        to, of = (
            clobj.Array(queue, size, "u4", buffer=data.memory)
            if isinstance(data.memory, clobj.Buffer)
            else data.memory[:size]
            for data in (dst, src)
        )
        self.enqueue(queue, [dst, src], lambda after: queue.copy(to, of, wait_for=after))
        dst.model[:size] = src.model[:size].copy()

    def do_launch(self):
        queue, kernel = self.queue(), self.borrow(self.shared.kernels)
        data, k = self.pick(lambda data: data.start is not None), self.random.randrange(3)
        size = data.model.size
        self.enqueue(queue, [data], lambda e: kernel(queue, size, data.memory, k, wait_for=e))
        stir(data.model, k)

    def do_map(self):
        queue, data = self.queue(), self.pick()
        host = self.values(data.model.shape)

        def swap(after):
            mapping = queue.map(data.memory, wait_for=after)
            np.testing.assert_array_equal(mapping.array.view("u4"), data.model)
            data.model[...] = mapping.array.view("u4")[...] = host
            return mapping.release()

        self.enqueue(queue, [data], swap)

    def do_image(self):
        if not self.shared.has_images:
            return
        queue, data = self.queue(), self.pick(lambda data: data.start is not None)
        image = clobj.Image(self.shared.context, (1, data.model.size), "u4")
        copy = Data(image, data.model.reshape(1, -1).copy(), History())
        self.enqueue(queue, [data, copy], lambda e: queue.copy(image, data.memory, wait_for=e))
        self.images.append(copy)

    def do_record(self):
        graph, kernel = clobj.Graph(self.queue()), self.borrow(self.shared.kernels)
        data = self.pick(lambda data: data.start is not None)
        # The longest is enough for a command buffer.
        numbers = [self.random.randrange(100) for _ in range(self.random.choice([1, 3, 10]))]
        for k in numbers:
            kernel(graph, data.model.size, data.memory, k)
        self.graphs.append((graph, data._replace(memory=None), numbers))

    def do_replay(self):
        if not self.graphs:
            self.do_record()
        graph, data, numbers = self.random.choice(self.graphs)
        self.borrowed.append(graph.queue)
        for _ in range(2):
            try:
                self.enqueue(graph.queue, [data], graph.replay)
            except clobj.ReleasedError:  # perhaps part of the way through, so the model is lost
                self.data = [each for each in self.data if each.history is not data.history]
                self.graphs = [each for each in self.graphs if each[1].history is not data.history]
                raise
            for k in numbers:
                stir(data.model, k)

    def do_gated(self):
        self.gate = clobj.UserEvent(self.shared.context)
        try:
            for _ in range(3):
                choices = [self.do_launch, self.do_fill, self.do_copy, self.do_read, self.do_drop]
                self.random.choice(choices)()
        finally:
            gate, self.gate = self.gate, None
            gate.complete()

    def do_failed_gate(self):
        queue, gate = clobj.Queue(self.shared.context), clobj.UserEvent(self.shared.context)
        doomed = queue.fill(clobj.empty(queue, self.random.choice(SIZES), "u4"), 0, wait_for=gate)
        gate.fail()
        with pytest.raises(clobj.CLError, match="came after an event that failed"):
            doomed.wait(PATIENCE_S)

    def do_finish(self):
        self.queue().finish(PATIENCE_S)

    def replace(self, objects, new):
        index = self.random.randrange(len(objects))
        old, objects[index] = objects[index], new
        if self.random.random() < 0.5:
            old.release()

    def do_new_queue(self):
        out_of_order = self.shared.may_reorder and self.random.random() < 0.3
        options = {"out_of_order": out_of_order, "profiling": self.random.random() < 0.3}
        self.replace(self.shared.queues, clobj.Queue(self.shared.context, **options))

    def do_new_kernel(self):
        if self.random.random() < 0.15:
            with clobj.Program(self.shared.context, SOURCE).build() as program:
                kernel = clobj.Kernel(program, "stir")
        else:
            kernel = clobj.Kernel(self.shared.program, "stir")
        self.replace(self.shared.kernels, kernel)

    def do_drop(self):
        collection = self.random.choice([self.data, self.data, self.images, self.graphs])
        if not collection:
            return
        dropped = collection.pop(self.random.randrange(len(collection)))
        way = self.random.choice(["release", "cycle", "forget"])
        if way == "cycle":
            cycle = [dropped]
            cycle.append(cycle)
        elif way == "release":
            dropped[0].release()
            if isinstance(dropped[0], clobj.Buffer):  # which ends the Arrays that are over it
                self.data = [data for data in self.data if not is_over(data.memory, dropped[0])]

    def do_collect(self):
        gc.collect(self.random.choice([0, 1, 1, 2]))

    def do_change_pool(self):
        if (limit := self.random.choice([None, 0, 4096, 2**20])) is None:
            self.shared.context.empty_pool()
        else:
            self.shared.context.pool_limit = limit


def stir(model, k):
    model[...] = model * np.uint32(3) + np.uint32(k)


def is_over(memory, buffer):
    return isinstance(memory, clobj.Array) and unwrap(memory).buffer is buffer


OPERATIONS = [name for name in vars(Actor) if name.startswith("do_")]
