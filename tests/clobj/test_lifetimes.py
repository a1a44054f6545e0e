"""Each handle is released once, and never from under its users."""

import gc
import threading
import weakref

import numpy as np
import pytest

import clobj
import clraw as cl
from clobj._base.process import state
from clobj._base.resource import Resource
from clobj._base.wrapper import unwrap
from clobj._kernels.recording import RecordedEvent
from clobj._tracking.deferral import deferred
from clobj.interop import gl

from ..drivers import output_of
from .support import CHILD, build, contents, eventually, parts_of, recording, where_supported

SOURCE = "kernel void add(global int *a, global const int *b) { a[0] += b[0]; }"


def finished_event(queue):
    event = queue.fill(clobj.Buffer(queue.context, 4), 0)
    queue.finish()
    return event


MAKERS = {
    clobj.Device: lambda queue: parts_of(queue.device)[0],
    clobj.Context: lambda queue: clobj.Context(queue.device),
    clobj.Queue: lambda queue: clobj.Queue(queue.context),
    clobj.Buffer: lambda queue: clobj.Buffer(queue.context, 4),
    clobj.Image: lambda queue: clobj.Image(queue.context, (2, 2), "f4", channels=4),
    clobj.Pipe: lambda queue: where_supported(clobj.Pipe, queue.context, "i4", 4),
    clobj.Sampler: lambda queue: clobj.Sampler(queue.context),
    clobj.Program: lambda queue: build(queue.context, SOURCE),
    clobj.Kernel: lambda queue: clobj.Kernel(build(queue.context, SOURCE), "add"),
    clobj.Event: finished_event,
    clobj.UserEvent: lambda queue: clobj.UserEvent(queue.context),
}
NOUNS = {"Queue": "CommandQueue", "UserEvent": "Event"}
NOUNS |= dict.fromkeys(["Buffer", "Image", "Pipe"], "MemObject")
every_class = pytest.mark.parametrize("kind", MAKERS, ids=lambda kind: kind.__name__)


def by_release(holder):
    holder[0].release()
    holder[0].release()


def by_with(holder):
    with holder[0]:
        pass


def by_collection(holder):
    holder.clear()


def in_a_cycle(holder):
    cycle = [holder.pop()]
    cycle.append(cycle)
    del cycle
    gc.collect()


def on_another_thread(holder):
    thread = threading.Thread(target=holder.clear)
    thread.start()
    thread.join()


every_way = pytest.mark.parametrize(
    "let_go", [by_release, by_with, by_collection, in_a_cycle, on_another_thread]
)


def test_every_class_that_owns_a_handle_is_tested_below():
    def descendants(kind):
        return {each for child in kind.__subclasses__() for each in (child, *descendants(child))}

    made_by_users = {kind for kind in descendants(Resource) if kind.__module__ == "clobj"}
    abstract = {kind for kind in descendants(Resource) - made_by_users if kind.__subclasses__()}
    of_opengl = {gl.Buffer, gl.Renderbuffer, gl.Texture}  # which tests/clobj/interop has
    assert descendants(Resource) == made_by_users | abstract | of_opengl | {RecordedEvent}
    # A platform has no count, a Memory is one of its three kinds, and the rest are tested apart.
    others = {clobj.Platform, clobj.Memory, clobj.SVM, clobj.USM, clobj.Semaphore}
    assert made_by_users - others == MAKERS.keys()


@every_way
@every_class
def test_the_reference_count_returns_to_where_it_was(queue, kind, let_go):
    holder = [MAKERS[kind](queue)]
    witness = kind.from_int_ptr(holder[0].int_ptr)
    assert type(witness) is kind
    assert witness == holder[0]
    assert hash(witness) == hash(holder[0])
    # Drivers keep references of their own, some of them for a moment after a command.
    eventually(lambda: kind is not clobj.Event or witness.reference_count <= 3)
    before = witness.reference_count
    let_go(holder)
    assert eventually(lambda: witness.reference_count < before)
    assert witness.reference_count == before - 1 or kind is clobj.Event


@every_way
@every_class
def test_exactly_one_release_reaches_the_driver(queue, kind, let_go):
    with recording(queue.context, f"clRelease{NOUNS.get(kind.__name__, kind.__name__)}") as calls:
        holder = [MAKERS[kind](queue)]
        address = holder[0].int_ptr

        def releases():
            return [int(arguments[0]) for _, arguments in calls].count(address)

        calls.clear()
        let_go(holder)
        assert eventually(releases)
        holder.clear()
        assert releases() == 1


@every_way
def test_shared_memory_is_freed_once_and_only_after_its_commands(queue, monkeypatch, let_go):
    holder, freed = [where_supported(clobj.SVM, queue.context, 4, "i4")], []
    free, address = cl.clSVMFree, holder[0].int_ptr
    monkeypatch.setattr(cl, "clSVMFree", lambda *call: freed.append(call[1]) or free(*call))
    gate = clobj.UserEvent(queue.context)
    queue.fill(holder[0], 1, wait_for=gate)
    let_go(holder)
    assert address not in freed
    gate.complete()
    assert eventually(lambda: freed.count(address) == 1)


@every_class
def test_use_after_release_is_an_error(queue, kind):
    with MAKERS[kind](queue) as thing:
        assert repr(thing).startswith(f"<clobj.{kind.__name__} ")
        assert not thing.released
    for use in (lambda: thing.handle, lambda: thing.reference_count, thing.__enter__):
        with pytest.raises(clobj.ReleasedError, match=kind.__name__):
            use()
    assert repr(thing) == f"<clobj.{kind.__name__} released>"
    assert thing in {thing}


def test_a_released_object_is_refused_wherever_it_is_passed(queue):
    live, kernel = clobj.zeros(queue, 1, "i4"), build(queue.context, SOURCE).add
    with clobj.Buffer(queue.context, 4) as buffer, queue.marker() as event:
        pass
    with clobj.zeros(queue, 1, "i4") as array, clobj.Queue(queue.context) as other:
        pass
    for use in (
        lambda: queue.fill(buffer, 0),
        lambda: queue.copy(live.buffer, buffer),
        lambda: queue.map(buffer),
        lambda: queue.migrate(buffer),
        lambda: buffer.sub_buffer(0, 1),
        lambda: kernel(queue, 1, live, buffer),
        lambda: kernel(queue, 1, live, array),
        lambda: kernel(other, 1, live, live),
        lambda: queue.marker(wait_for=event),
        array.numpy,
        event.wait,
        other.finish,
    ):
        with pytest.raises(clobj.ReleasedError):
            use()


def test_children_keep_a_released_parent_alive(device):
    with clobj.Context(device) as context, build(context, SOURCE) as program:
        queue, kernel = clobj.Queue(context), program.add
        with clobj.Buffer(context, 4) as whole:
            part = whole.sub_buffer(0, 4)
    queue.fill(part, np.int32(3))
    out = clobj.zeros(queue, 2, np.int32)
    kernel(queue, 1, out, part)
    assert out[::-1].numpy().tolist() == [0, 3]


def test_temporary_arguments_outlive_their_launch(queue):
    kernel, out = build(queue.context, SOURCE).add, clobj.zeros(queue, 1, "i4")
    gate = clobj.UserEvent(queue.context)
    other = clobj.Queue(queue.context)
    for value in range(20):
        kernel(queue, 1, out, clobj.array(other, np.int32([value])), wait_for=gate)
        # Large enough that freeing it gives its pages back, and a late read crashes.
        wrapped = clobj.Buffer.wrap(queue.context, np.full(2**18, 100, np.int32))
        kernel(queue, 1, out, wrapped.sub_buffer(0, 4) if value % 2 else wrapped)
    del wrapped, kernel
    gc.collect()
    gate.complete()
    assert out.numpy().tolist() == [190 + 2000]


def test_wrapped_memory_lives_as_long_as_any_user_of_the_handle(queue):
    host = np.arange(4, dtype=np.uint8)
    alive, buffer = weakref.ref(host), clobj.Buffer.wrap(queue.context, host)
    adopted = clobj.Buffer.from_int_ptr(buffer.int_ptr)
    del host, buffer
    assert contents(queue, adopted) == bytes(range(4))
    assert alive() is not None
    del adopted
    assert eventually(lambda: alive() is None)


@pytest.mark.parametrize("keeps_queue", [True, False])
def test_a_dropped_copy_keeps_its_memory_until_it_is_done_and_no_longer(queue, keeps_queue):
    gate, buffer = clobj.UserEvent(queue.context), clobj.Buffer(queue.context, 4)
    host, other = np.frombuffer(b"abcd", np.uint8).copy(), clobj.Queue(queue.context)
    alive = weakref.ref(host)
    other.write(buffer, host, blocking=False, wait_for=gate)
    del host
    if not keeps_queue:
        del other
    gc.collect()
    assert alive() is not None
    gate.complete()
    assert eventually(lambda: alive() is None)
    assert contents(queue, buffer) == b"abcd"


def test_memory_cannot_be_resized_under_a_pending_copy(queue):
    gate, host = clobj.UserEvent(queue.context), bytearray(4)
    event = queue.read(clobj.Buffer(queue.context, 4), host, blocking=False, wait_for=gate)
    with pytest.raises(BufferError):
        host.clear()
    gate.complete()
    event.wait()
    host.clear()


def test_a_destructor_callback_comes_once_the_driver_is_done(queue):
    calls, buffer = [], clobj.Buffer(queue.context, 4)
    buffer.add_destructor_callback(lambda: calls.append(threading.current_thread().name))
    part = buffer.sub_buffer(0, 2)
    buffer.release()
    assert not calls
    part.release()
    assert eventually(lambda: calls == ["clobj-dispatcher"])


def test_releasing_what_another_thread_is_using(device):
    code = """
        sys.setswitchinterval(1e-5)
        program = clobj.Program(context, "kernel void k(global int *a) { a[0]++; }").build()
        endings = set()
        for turn in range(60):
            things = [clobj.Queue(context), clobj.Buffer(context, 4096), clobj.Kernel(program, "k")]
            own, buffer, kernel = things

            def use():
                try:
                    while True:
                        own.write(buffer, bytes(4096), blocking=False)
                        kernel(own, 1, buffer).wait()
                except Exception as error:
                    endings.add(type(error).__name__)

            threads = [threading.Thread(target=use) for _ in range(2)]
            for thread in threads:
                thread.start()
            time.sleep(0.002)
            things[turn % 3].release()
            for thread in threads:
                thread.join()
        print(*endings)
    """
    assert output_of(CHILD, code) == "ReleasedError"


def test_a_finalizer_in_a_cycle_gets_a_result_or_an_error(queue):
    outcomes = []

    class Owner:
        def __del__(self):
            try:
                outcomes.append(self.buffer.size)
            except clobj.ReleasedError:
                outcomes.append("released")

    buffer, owner = clobj.Buffer(queue.context, 4), Owner()
    owner.buffer, owner.cycle = buffer, owner
    del buffer, owner
    gc.collect()
    assert outcomes in ([4], ["released"])


def test_releases_that_were_put_off_catch_up_before_the_device_fills(queue, monkeypatch):
    """NVIDIA's driver needs this, and no other here shows it: so it is switched on by hand."""
    deferral, freed = deferred, []
    gc.collect()
    monkeypatch.setattr(state, "deferral", deferral)
    monkeypatch.setattr(unwrap(queue.context), "max_allocation", 1000)
    monkeypatch.setattr("clobj._tracking.deferral.nothing_can_run", lambda: False)
    monkeypatch.setattr("clobj._tracking.deferral.PATIENCE_S", 0)
    gate = clobj.UserEvent(queue.context)
    queue.marker(wait_for=gate)
    for turn in range(3):
        assert len(deferral.waiting) == turn
        clobj.Buffer(queue.context, 300).add_destructor_callback(lambda: freed.append(1))
    last = clobj.Buffer(queue.context, 300)
    assert eventually(lambda: len(freed) == 3)
    last.add_destructor_callback(lambda: freed.append(1))
    last.release()
    assert len(deferral.waiting) == 1
    monkeypatch.undo()
    assert eventually(lambda: len(freed) == 4)
    gate.complete()


def test_a_release_late_in_an_exit_is_made_where_releases_are_put_off(device):
    code = """
        import os, sys, clobj
        from clobj._base.process import state
        from clobj._base.reference import Reference
        from clobj._tracking.deferral import deferred
        queue, state.deferral = clobj.Queue(), deferred
        sys.kept = Reference(1, lambda handle, write=os.write: write(1, b"released"))
        sys.keeps_the_modules = clobj, clobj.Buffer(queue.context, 64)
    """
    assert output_of(code) == "released"
