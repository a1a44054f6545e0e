"""The accelerator against its reference, the Python methods."""

import gc
import inspect
import sys
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import clobj
import clraw as cl
from clobj._base import accelerator
from clobj._base.checks import is_on
from clobj._base.dtypes import SCALARS
from clobj._base.wrapper import unwrap
from clobj._compiler.cache import store
from clobj._memory.staging import Staging

from ..drivers import cannot_run, output_of, run
from .support import CHILD, build, replacing

SEEDED = settings(derandomize=True, deadline=None, max_examples=300, database=None)
TYPES = [name for name in SCALARS if name not in ("half", "double")]
SOURCE = (
    "".join(f"kernel void {t}_(global {t} *out, {t} v) {{ out[0] = v; }}\n" for t in TYPES)
    + """
kernel void mixed(global int *a, global int *b, local int *c, int n, float f) { a[0] = n; }
kernel void sized(global int *a) {}
kernel __attribute__((reqd_work_group_size(2, 3, 1))) void required(global int *a) {}
"""
)


@pytest.fixture(scope="module")
def rig(context):
    if not is_on("CLOBJ_SPEEDUPS", "the accelerator"):
        cannot_run("the accelerator is turned off")
    if not clobj.accelerated:
        pytest.skip("the accelerator is not built: pip install -e . with a C compiler")
    if unwrap(context).serial is not None:
        cannot_run("calls to this driver take turns, which the accelerator leaves to Python")
    if unwrap(context).quirks.status_waits:
        cannot_run("a marker follows each launch here, which the accelerator leaves to Python")
    return clobj.Queue(context), build(context, SOURCE)


def both_ways(method, observe, *arguments, **options):
    outcomes = []
    for way in (method, method.__wrapped__):
        try:
            way(*arguments, **options)
            outcomes.append(observe())
        except (TypeError, ValueError, OverflowError) as error:
            outcomes.append(repr(error))
    return outcomes


edges = [
    sign * 2**bits + step
    for sign in (1, -1)
    for bits in (7, 8, 15, 16, 31, 32, 63, 64)
    for step in (-1, 0)
]
numbers = (
    st.sampled_from(
        [*edges, True, None, "1", 1j, 3.4028235e38, 3.4028236e38, np.timedelta64(1, "s")]
    )
    | st.integers(-300, 300)
    | st.floats()
    | st.builds(
        lambda t, n: np.array(n).astype(t)[()],
        st.sampled_from([*SCALARS.values(), "?"]),
        st.integers(-300, 300),
    )
)


@SEEDED
@given(kind=st.sampled_from(TYPES), value=numbers)
def test_a_number_is_converted_or_refused_alike(rig, kind, value):
    queue, program = rig
    out = clobj.empty(queue, 1, SCALARS[kind])

    def observe():
        stored = out.numpy().tobytes()
        out[0] = 77
        return stored

    kernel = program[f"{kind}_"]
    quick, reference = both_ways(clobj.Kernel.__call__, observe, kernel, queue, 1, out, value)
    assert quick == reference


size = st.sampled_from([0, 1, 2, 3, 4, 6, 64, 257, 1000, 4096, 2**20, 2**33, 2**62, -1, 2.0])


@st.composite
def geometries(draw):
    rank = draw(st.sampled_from([1, 1, 2, 2, 3, 4]))
    sizes = st.tuples(*[size] * rank) | st.tuples(*[st.sampled_from([1, 2, 3, 6])] * rank)
    return draw(sizes | size), draw(st.none() | sizes | size), draw(st.none() | sizes)


@SEEDED
@given(
    name=st.sampled_from(["sized", "required"]), sizes=geometries(), usual=st.sampled_from([0, 256])
)
def test_sizes_reach_the_driver_or_are_refused_alike(rig, name, sizes, usual):
    queue, program = rig
    kernel, out, seen = clobj.Kernel(program, name), clobj.empty(queue, 1, "i4"), []
    launcher, key = unwrap(kernel), unwrap(queue).device_key
    limits = launcher.limits[key]._replace(usual_group_size=usual)
    launcher.limits, launcher.packed_limits = {key: limits}, {key: limits.packed()}

    def note(launch, on, kernel, rank, offset, whole, local, *rest):
        seen.append([list(each[0:rank]) if each else [0] * rank for each in (offset, whole, local)])
        return launch(on, kernel, 2, cl.FunctionTable.ffi.NULL, [2, 3], [2, 3], *rest)

    with replacing(queue.context, "clEnqueueNDRangeKernel", note):
        quick, reference = both_ways(
            clobj.Kernel.__call__, lambda: seen and seen.pop(), kernel, queue, sizes[0], out,
            local_size=sizes[1], global_offset=sizes[2],
        )  # fmt: skip
    assert quick == reference


HOSTS = {
    "same": lambda: np.arange(6, dtype="i4"),
    "shorter": lambda: np.arange(3, dtype="i4"),
    "longer": lambda: np.arange(9, dtype="i4"),
    "empty": lambda: np.arange(0, dtype="i4"),
    "shaped": lambda: np.arange(6, dtype="i4").reshape(2, 3),
    "fortran": lambda: np.arange(6, dtype="i4").reshape(2, 3).T,
    "strided": lambda: np.arange(12, dtype="i4")[::2],
    "swapped": lambda: np.arange(6, dtype=">i4"),
    "floats": lambda: np.arange(6, dtype="f4"),
    "objects": lambda: np.zeros(3, object),
    "dates": lambda: np.arange(3).astype("M8[s]"),
    "masked": lambda: np.ma.zeros(6, "i4"),
    "read-only": lambda: np.frombuffer(bytes(range(24)), "i4"),
    "scalar": lambda: np.int32(5),
    "bytes": lambda: bytes(range(24)),
    "bytearray": lambda: bytearray(range(24)),
    "memoryview": lambda: memoryview(bytearray(range(48)))[::2],
}
MEMORIES = {
    "array": lambda whole: whole[:6],
    "offset": lambda whole: whole[2:],
    "reversed": lambda whole: whole[:1:-1],
    "broadcast": lambda whole: whole[:6].broadcast_to(6),
    "buffer": lambda whole: whole.buffer,
}


@pytest.mark.parametrize("method", ["read", "write"])
@pytest.mark.parametrize("memory", MEMORIES)
def test_a_transfer_moves_the_same_bytes_or_is_refused_alike(rig, method, memory):
    queue, _ = rig
    for name, make in HOSTS.items():
        for offset in (0, 8, 12, -1, 2**63):
            outcomes = []
            for way in (quick := getattr(clobj.Queue, method), quick.__wrapped__):
                whole, host = clobj.array(queue, np.arange(100, 108, dtype="i4")), make()
                try:
                    way(queue, MEMORIES[memory](whole), host, offset=offset)
                    outcomes.append((whole.numpy().tolist(), np.array(host).tobytes()))
                except (TypeError, ValueError, OverflowError) as error:
                    outcomes.append(repr(error))
            assert outcomes[0] == outcomes[1], (name, offset)


def everyday_calls(queue, program):
    """Calls that must not need their Python method, and the objects that they refer to."""
    staged, other = clobj.Queue(queue.context), clobj.Queue(queue.context)
    staged._staging = Staging()
    staged._staging.lost, queue._staging = 2**40, None  # a GPU's has yet to pin anything
    array, buffer = clobj.zeros(queue, 2048, "i4"), clobj.Buffer(queue.context, 16)
    part, host, local = array[1024:], np.zeros(2048, "i4"), clobj.Local(4)
    kernel, number, graph = program.mixed, float("1.5"), clobj.Graph(queue)
    for _ in range(3):
        kernel(graph, 1, array, buffer, local, 1, 1)
    done = other.marker()
    calls = [
        lambda: kernel(queue, 1, array, buffer, local, 7, number),
        lambda: kernel(queue, (2, 2), part, clobj.NULL, local, np.int64(7), 2, local_size=(1, 2)),
        lambda: kernel(queue, 1, array, array, local, 7, np.float32(2), wait_for=[done]),
        lambda: queue.write(array, host),
        lambda: queue.write(buffer, b"abcd", offset=4, blocking=False, wait_for=done),
        lambda: queue.read(array, host),
        lambda: staged.write(array, host),
        lambda: staged.read(array, host),
    ]
    for call in (*calls, graph.replay):
        call().wait()
    held = [
        array,
        buffer,
        unwrap(buffer),
        unwrap(buffer).as_argument,
        host,
        local,
        number,
        kernel,
    ]
    inner = unwrap(queue)
    held += [queue, queue.context, inner, inner.reference, inner.backlog, inner.context]
    held += [unwrap(done), unwrap(staged), staged._staging]
    return calls, graph, [*held, staged._staging.idle, *staged._staging.idle, *unwrap(kernel).idle]


def test_everyday_calls_take_the_short_cut(rig):
    calls, _, _ = everyday_calls(*rig)
    methods = (clobj.Kernel.__call__, clobj.Queue.read, clobj.Queue.write)
    entered = set()
    sys.setprofile(lambda frame, *_: entered.add(frame.f_code))
    try:
        for call in calls:
            call().wait()
    finally:
        sys.setprofile(None)
    assert calls[0].__code__ in entered
    assert [each.__qualname__ for each in methods if each.__wrapped__.__code__ in entered] == []


def test_no_reference_leaks_whether_a_call_succeeds_declines_or_fails(rig):
    queue, program = rig
    calls, graph, held = everyday_calls(queue, program)
    array, buffer, *_, host, local, number, kernel = held[:8]
    refused = [
        lambda: kernel(queue, 1, array, buffer, local, 7, "text", wait_for=queue.marker()),
        lambda: kernel(queue, -1, array, buffer, local, 7, number),
        lambda: queue.write(buffer, host),
        lambda: queue.read(array, host[:4]),
    ]

    def fail(*_):
        return cl.CL_INVALID_OPERATION

    def counts(turns):
        for call in (*calls, graph.replay, *refused) * turns:
            with suppress(TypeError, ValueError):
                call().wait()
        with (
            replacing(queue.context, "clEnqueueNDRangeKernel", fail),
            replacing(queue.context, "clEnqueueWriteBuffer", fail),
        ):
            for call in calls[:5] * turns:
                with suppress(clobj.CLError):
                    call()
        calls[0]().wait()
        clobj._base.dispatcher.settle(10)
        gc.collect()
        return (
            [sys.getrefcount(each) for each in held],
            len(gc.get_objects()),
            sys.getallocatedblocks(),
        )

    counts(50)
    before, after = counts(5), counts(300)
    assert after[0] == before[0]
    assert after[1] - before[1] < 150  # a leak on any one path would add 300
    assert after[2] - before[2] < 250


def test_a_method_with_a_short_cut_looks_like_any_other(rig):
    queue, _ = rig
    assert list(inspect.signature(queue.write).parameters)[:3] == ["mem", "host", "offset"]
    assert queue.write.__doc__.startswith("Copy `host`")
    for method in (clobj.Queue.read, clobj.Event.wait, clobj.Kernel.__call__):
        for arguments in ((), (5,), (5, 5, 5)):
            with pytest.raises((TypeError, AttributeError)):
                method(*arguments)


def test_the_variable_turns_it_off():
    code = "import clobj, sys; print(clobj.accelerated, 'clobj._speedups' in sys.modules)"
    assert output_of(code, env={"CLOBJ_SPEEDUPS": "0"}) == "False False"
    result = run("-c", code, env={"CLOBJ_SPEEDUPS": "maybe"})
    assert "CLOBJ_SPEEDUPS is 'maybe'; set it to 0 to turn the accelerator off" in result.stderr


@pytest.mark.parametrize(
    ("words", "expected"), [("0|off|False| NO ", False), ("|1|on|True| YES ", True)]
)
def test_it_and_the_cache_are_switched_by_the_same_words(monkeypatch, words, expected):
    monkeypatch.setattr(accelerator, "import_module", lambda *_: "the extension")
    for word in words.split("|"):
        monkeypatch.setenv("CLOBJ_SPEEDUPS", word)
        monkeypatch.setenv("CLOBJ_CACHE", word)
        assert (bool(accelerator.load()), store.is_enabled()) == (expected, expected)


def test_a_kernel_is_called_like_any_object_of_a_python_class(device):
    code = """
        from unittest import mock
        source = "kernel void k(global int *a, int n) { a[0] += n; }"
        program, total = clobj.Program(context, source).build(), clobj.zeros(queue, 1, "i4")

        class Plain(clobj.Kernel):
            __slots__ = ("note",)

        class Doubling(clobj.Kernel):
            def __call__(self, *arguments):
                return super().__call__(*arguments[:-1], 2 * arguments[-1])

        kernel, plain, doubling = program.k, Plain(program, "k"), Doubling(program, "k")
        plain.note = "kept"
        for _ in range(3):
            kernel(queue, 1, total, 1, local_size=1)
            kernel(*(queue, 1, total, 10), **{"wait_for": None})
            plain(queue, 1, total, 100)
            doubling(queue, 1, total, 1000)
        with mock.patch.object(clobj.Kernel, "__call__", return_value="replaced"):
            print(kernel(queue, 1, total, 1), end=" ")
        kernel(queue, 1, total, 1)
        print(int(total), plain.note)
    """
    assert output_of(CHILD, code) == "replaced 6334 kept"
