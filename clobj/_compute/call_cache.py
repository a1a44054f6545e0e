"""Repeats a call's launches when it comes again with the same dtypes and layouts.

Working out an operation takes many times as long as launching it. So the first call with a
signature runs under a CallRecorder, and later ones only allocate and launch. A call is cached only
if its launches were all that its queue was given, which leaves out any that reads a value back.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Sequence
from threading import get_ident
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .._arrays.array import Array
from .._arrays.data import ArrayData
from .._arrays.fusing import fusing
from .._base.accelerator import link_calls, with_shortcut
from .._base.wrapper import peek, unwrap
from .._commands.submitter import Submitter
from .._memory.buffer_ref import BufferRef
from .._queues.queue import Queue
from .cached_call import CODES, MOST_PLACES, cached_call
from .device import MOST_REMEMBERED
from .dtypes import C_TYPES
from .recorder import CallRecorder, recorders

F = TypeVar("F", bound=Callable[..., Any])

FLOATS = frozenset({float, np.float32, np.float64})
NUMBERS: frozenset[type] = frozenset(
    {int, float, np.int64, np.uint64, *(dtype.type for dtype in CODES)}  # there are two int64s
)
# The types of the arguments whose values are part of a signature, as are tuples of ints.
CONSTANTS = frozenset({type(None), bool, int, str, type, *(type(dtype) for dtype in C_TYPES)})


class CallSignature(NamedTuple):
    key: Hashable  # `c/calls.c` makes the same
    queue: Queue
    buffers: dict[int, BufferRef]  # by their places among the arguments
    varying: list[int]  # the places of the numbers that may change


def cached(function: F, varying: frozenset[type] = frozenset()) -> F:
    """For a function whose work depends only on its arguments, and not on its arrays' values.

    Numbers of the `varying` types may change too, if they are given by position. The function must
    then pass just those, in their order, to its one kernel. Before it warns, it must call
    `keep_out_of_cache`.
    """

    @functools.wraps(function)
    def call(*arguments: Any, **options: Any) -> Any:
        if fusing.is_on or get_ident() in recorders:
            return function(*arguments, **options)
        values = (*arguments, *options.values())
        signature = signature_of([function, tuple(options)], values, len(arguments), varying)
        if signature is None:
            return function(*arguments, **options)
        key, queue, buffers, _ = signature
        known = unwrap(queue).cached_calls.get(key)
        if known is None:
            return record(signature, values, lambda: function(*arguments, **options))
        result = known.repeat(queue, values, buffers)
        return function(*arguments, **options) if result is NotImplemented else result

    return with_shortcut("cached_call", (function, varying))(call)  # type: ignore[return-value]


def signature_of(
    key: list[Any], values: Sequence[Any], positional: int, varying: frozenset[type]
) -> CallSignature | None:
    """None unless the call is a plain one, on arrays of one in-order queue."""
    queue, numbers = None, []
    buffers: dict[int, BufferRef] = {}
    firsts: dict[bytes | int, int] = {}
    for place, value in enumerate(values):
        kind = type(value)
        if isinstance(value, Array):
            data = peek(value)
            queue = queue or data.queue
            if data.queue is not queue or (buffer := plain_buffer(data)) is None:
                return None
            buffers[place] = buffer
            # Arrays that share a buffer may overlap, and one that is given twice may be returned.
            same = firsts.setdefault(buffer.as_argument, place), firsts.setdefault(id(value), place)
            # One integer for the three, which the accelerator makes more quickly than a tuple.
            traits = (same[0] * MOST_PLACES + same[1]) * 2 + data.is_broadcast
            key += kind, data.layout, data.dtype, traits
        elif place < positional and kind in varying:
            numbers.append(place)
            key.append(kind)
        elif kind in CONSTANTS or (kind is tuple and {*map(type, value)} <= {int}):
            key += kind, value
        else:
            return None
    return None if queue is None else CallSignature(tuple(key), queue, buffers, numbers)


def plain_buffer(data: ArrayData) -> BufferRef | None:
    """Its buffer, if a kernel on its queue can have that with no check and no wait."""
    queue: Submitter | None = peek(data.queue)
    buffer: BufferRef | None = None if data.buffer is None else peek(data.buffer)
    if queue is None or buffer is None or data.choice is not None or not queue.backlog.in_order:
        return None
    is_plain = buffer.fast_context == queue.context.address and buffer.whole is None
    return buffer if is_plain and buffer.handle is not None and not buffer.mapped else None


def record(signature: CallSignature, values: Sequence[Any], run: Callable[[], Any]) -> Any:
    queue, thread = unwrap(signature.queue), get_ident()
    places = {each.as_argument: place for place, each in signature.buffers.items()}
    recorder, before = CallRecorder(queue, places, len(values)), commands_so_far(queue)
    try:
        recorders[thread] = recorder
        result = run()
    finally:
        recorders.pop(thread, None)
    is_whole = recorder.is_repeatable and commands_so_far(queue) - before == len(recorder.launches)
    if is_whole and (call := cached_call(recorder, values, signature.varying, result)):
        if len(queue.cached_calls) >= MOST_REMEMBERED:
            queue.cached_calls.clear()
        queue.cached_calls[signature.key] = call
    return result


def commands_so_far(queue: Submitter) -> int:
    with queue.backlog.lock:  # a sweep would blur the count
        return queue.backlog.end()


link_calls()
