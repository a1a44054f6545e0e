"""A new kind of argument or of memory, or a new driver, is one class and no other edit."""

import gc

import numpy as np
import pytest

import clobj
from clobj._base.wrapper import Wrapper, unwrap
from clobj._commands.arguments import Argument
from clobj._devices import quirks
from clobj._memory.data import DeviceData, Part

from ..support import build, recording

SOURCE = """
kernel void add(global int *a, local int *scratch, int n) { a[get_global_id(0)] += n; }
"""


@pytest.fixture
def add(context):
    return build(context, SOURCE).add


class Scratch(Argument):
    kind = "local"

    def __init__(self, per_item, items):
        self.nbytes = per_item * items

    def prepare(self, parameter, launch):
        launch.local_bytes += self.nbytes
        return launch.by_value(self.nbytes, None)


class Int32s(DeviceData):
    """Typed memory, which happens to lie in a Buffer."""

    kind = "pointer"

    def __init__(self, context, size):
        self.buffer, self.context = unwrap(clobj.Buffer(context, 4 * size)), unwrap(context)

    def prepare(self, parameter, launch):
        parameter.check_elements(self.element_type(), (self.buffer.nbytes // 4,))
        return self.buffer.prepare(parameter, launch)

    def element_type(self):
        return np.dtype("i4")

    def as_bytes(self, part):
        return self.buffer, Part(0, self.buffer.nbytes)

    def write(self, queue, host, part, after):
        return self.buffer.write(queue, host, part, after)

    def read(self, queue, host, part, after):
        return self.buffer.read(queue, host, part, after)

    def fill(self, queue, value, part, after):
        return self.buffer.fill(queue, np.int32(value), part, after)

    def map(self, queue, flags, part, after):
        region = self.buffer.map(queue, flags, part, after)
        region.to_array = lambda data: data.view("i4")
        return region


class Public(Wrapper):
    def __init__(self, inner):
        self._inner = inner


@pytest.mark.parametrize("dress", [lambda inner: inner, Public], ids=["bare", "wrapped"])
def test_a_new_kind_of_argument_is_passed_and_checked(queue, add, dress):
    total = clobj.zeros(queue, 2, "i4")
    add(queue, 2, total, dress(Scratch(4, 2)), 5)
    assert total.numpy().tolist() == [5, 5]
    with pytest.raises(ValueError, match="bytes of local memory"):
        add(queue, 2, total, dress(Scratch(2**20, 2**20)), 5)
    with pytest.raises(TypeError, match=r"`global int\* a` takes an Array"):
        add(queue, 2, dress(Scratch(4, 2)), clobj.Local(1), 5)


@pytest.mark.parametrize("dress", [lambda inner: inner, Public], ids=["bare", "wrapped"])
def test_a_new_kind_of_memory_goes_into_every_command(queue, add, dress):
    memory, host = dress(Int32s(queue.context, 3)), np.zeros(3, "i4")
    array, graph = clobj.zeros(queue, 3, "i4"), clobj.Graph(queue)
    queue.fill(memory, 1)
    queue.write(memory, np.int32([7]), offset=4)
    add(queue, 3, memory, clobj.Local(1), 10)
    add(graph, 3, memory, clobj.Local(1), 100)
    graph.copy(array, memory)
    graph.replay()
    queue.migrate(memory)
    queue.read(memory, host)
    with queue.map(memory, "r") as mapping:
        assert mapping.array.tolist() == host.tolist() == array.numpy().tolist() == [111, 117, 111]
    with pytest.raises(TypeError, match="cannot copy float32 to int32"):
        queue.copy(memory, clobj.zeros(queue, 3, "f4"))
    with pytest.raises(ValueError, match="another context"):
        clobj.Queue(clobj.Context(queue.device)).fill(memory, 0)


def test_a_subclass_of_array_takes_the_fast_path(queue, add):
    class Vector(clobj.Array):
        pass

    vector = Vector(queue, 2, "i4")
    queue.write(vector, np.int32([1, 2]))
    add(queue, 2, vector, clobj.Local(1), 3)
    with recording(queue.context, "clSetKernelArg") as calls:
        add(queue, 2, vector, clobj.Local(1), 3)
    assert vector.numpy().tolist() == [7, 8]
    is_serial = unwrap(queue.context).serial is not None  # where every launch sets them all
    assert [arguments[1] for _, arguments in calls] == ([0, 2, 1] if is_serial else [1])


def test_a_new_driver_is_found_by_the_name_of_its_platform():
    class Example(quirks.Quirks):
        platform = "Example"
        source_in_log = "<example>"
        cache_off = {"EXAMPLE_CACHE": "0"}  # noqa: RUF012

        def __init__(self, has_cpu):
            self.migrates = has_cpu

    assert [quirks.quirks_of("Example", has_cpu).migrates for has_cpu in (0, 1)] == [0, 1]
    assert type(quirks.quirks_of("Unknown", has_cpu=True)) is quirks.Quirks
    assert quirks.caches_off()["EXAMPLE_CACHE"] == "0"
    assert "<example>" in quirks.source_in_any_log()
    del Example
    gc.collect()
    assert "EXAMPLE_CACHE" not in quirks.caches_off()
