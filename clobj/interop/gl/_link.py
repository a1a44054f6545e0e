"""An OpenGL object with its OpenCL memory, and handing it from one to the other."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

import clraw as cl

from ..._base.calls import call
from ..._base.errors import CLError
from ..._base.waiting import wait_until
from ..._base.wrapper import unwrap
from ..._commands.ownership import Ownership
from ..._commands.submitter import Submitter
from ..._commands.target import Enqueue
from ..._devices.context import Context, context_ref
from ..._memory.buffer import Buffer
from ..._memory.formats import Format
from ..._memory.image import Image
from ..._memory.memory import Memory
from ..._queues.queue import Queue
from ..._tracking.backlog import ends_in
from ..._tracking.command import Command
from ._context import shares_with
from ._stores import Store

# How a driver says that it cannot share this object, though it is a sound one.
NOT_THIS_ONE = (
    cl.CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
    cl.CL_IMAGE_FORMAT_NOT_SUPPORTED,
    cl.CL_INVALID_MIP_LEVEL,
    cl.CL_INVALID_GL_OBJECT,  # as a texture that lacks some of its levels
    cl.CL_INVALID_OPERATION,
)


class Link:
    def __init__(self, context: Context, store: Store) -> None:
        shared = shared_memory(context, store)
        self.store, self.is_shared = store, shared is not None
        self.ownership = Ownership(store.subject)
        self.memory = shared or own_memory(context, store)  # which can be used at any time


def shared_memory(context: Context, store: Store) -> Buffer | Image | None:
    inner = context_ref(context)
    if not shares_with(inner.handle, store.gl):
        return None
    store.gl.Finish()  # or the driver may not see its storage yet
    try:
        handle = store.share(inner.handle)
    except CLError as error:
        if error.code not in NOT_THIS_ONE:
            raise
        return None
    try:
        memory = Memory.from_int_ptr(int(handle))
    finally:
        call(cl.clReleaseMemObject, handle)
    # A driver may choose BGRA or sRGBA, with which results would differ from a copy's.
    if isinstance(memory, Image):
        return memory if Format.of(memory.format) == store.storage.format else None
    assert isinstance(memory, Buffer)
    return memory


def own_memory(context: Context, store: Store) -> Buffer | Image:
    shape, form, is_layered, _ = store.storage
    if form is None:
        return Buffer(context, shape[0])
    dtype, channels, normalized = form
    return Image(
        context, shape, dtype, channels=channels, normalized=normalized, layered=is_layered
    )


@contextmanager
def handed_over(queue: Queue, links: Sequence[Link]) -> Iterator[None]:
    """Both ends wait on the host, so that every queue of the context, and OpenGL, can go on."""
    submitter = unwrap(queue)
    shared, copied = ([each for each in links if each.is_shared is way] for way in (True, False))
    for link in links:
        link.store.check_unchanged()
    for link in copied:
        host = link.store.on_host()
        with link.store.gl.checking(link.store.subject):
            link.store.read(host)
        queue.write(link.memory, host)
    if shared:
        shared[0].store.gl.Finish()
    with acquired_by_driver(submitter, shared):
        try:
            for link in links:
                link.ownership.is_acquired = True
            yield
        finally:  # after an exception too, since shared memory would have what was written
            for link in links:
                link.ownership.end_turn()
            finish_commands(submitter)
            copy_back(queue, copied)


@contextmanager
def acquired_by_driver(queue: Submitter, links: Sequence[Link]) -> Iterator[None]:
    if not links:
        yield
        return
    memories = [unwrap(link.memory) for link in links]
    arguments = (len(memories), [memory.handle for memory in memories])

    def submit(enqueue: Enqueue) -> Command:
        after = () if queue.backlog.in_order else [queue.barrier(())]
        return queue.submit(enqueue, arguments, after, memories)

    acquisition = submit(cl.clEnqueueAcquireGLObjects)
    try:
        queue.wait(acquisition)
        yield
    finally:
        queue.wait(submit(cl.clEnqueueReleaseGLObjects))


def finish_commands(queue: Submitter) -> None:
    """Other queues may have used the objects too, but may also be held up until later."""
    ends = ends_in(queue.context.address)
    queue.finish(None)
    wait_until(lambda: all(backlog.has_run_up_to(end) for backlog, end in ends), float("inf"))


def copy_back(queue: Queue, links: Sequence[Link]) -> None:
    """One that cannot be written does not cost the others their results."""
    with ExitStack() as stack:
        for link in links:
            stack.callback(copy_one_back, queue, link)


def copy_one_back(queue: Queue, link: Link) -> None:
    host = link.store.on_host()
    queue.read(link.memory, host)
    link.store.check_unchanged()
    with link.store.gl.checking(link.store.subject):
        link.store.write(host)
        link.store.gl.Finish()  # or NVIDIA's OpenGL lets the program's next write overtake this
