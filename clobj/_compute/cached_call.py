"""What one call allocated and launched, in a form that later calls can repeat."""

from __future__ import annotations

import struct
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._arrays.array import Array
from .._arrays.data import ArrayData
from .._arrays.layout import Layout
from .._base.wrapper import unwrap, wrapped
from .._kernels.launcher import Launcher
from .._memory.buffer import new_buffer
from .._memory.buffer_ref import BufferRef
from .._queues.queue import Queue
from .dtypes import DType, scalar_bytes
from .recorder import CallRecorder, NotedLaunch

# The struct module's letter for each dtype of a number that can change from call to call.
CODES = {np.dtype(each): each for each in "bBhHiIqQfd"}
MOST_PLACES, MOST_LAUNCHES = 24, 8
# A repeat allocates everything at once. Beside larger temporaries, the host's work hardly counts.
MOST_TEMPORARY_BYTES = 2**26


# `c/calls.c` reads the fields of these four by their positions.
class NumberArgument(NamedTuple):
    """A kernel's argument that is one of the call's."""

    place: int
    code: str
    kind: type  # NumPy's scalar with that code


class CachedLaunch(NamedTuple):
    launcher: Launcher
    global_size: int
    local_size: int
    arguments: tuple[int | NumberArgument | bytes, ...]  # each buffer is its place


class NewArray(NamedTuple):
    kind: type[Array]
    place: int
    layout: Layout
    dtype: DType


class CachedCall(NamedTuple):
    sizes: tuple[int, ...]  # of the buffers that it allocates
    launches: tuple[CachedLaunch, ...]
    result: NewArray | int | None  # an int is the place of the argument that it returns

    def repeat(self, queue: Queue, values: Sequence[Any], places: dict[int, Any]) -> Any:
        """`places` has the arguments' buffers, and gains the packed numbers and the new buffers.

        If a number does not fit, it gives NotImplemented at once.
        """
        try:
            for each in self.launches[0].arguments:
                if type(each) is NumberArgument:
                    places[each.place] = packed(each.code, values[each.place])
        except (OverflowError, struct.error):
            return NotImplemented
        submitter = unwrap(queue)
        for place, nbytes in enumerate(self.sizes, len(values)):
            places[place] = BufferRef.pooled(submitter, nbytes, submitter.backlog)
        for launcher, global_size, local_size, arguments in self.launches:
            given = [
                places[x] if type(x) is int else places[x.place] if type(x) is NumberArgument else x
                for x in arguments
            ]
            launcher.launch(submitter, given, global_size, local_size, None, ())
        if not isinstance(self.result, NewArray):
            return None if self.result is None else values[self.result]
        kind, place, layout, dtype = self.result
        buffer = new_buffer(places[place], submitter.public_context)
        return wrapped(kind, ArrayData.filling(queue, buffer, layout, dtype))


def packed(code: str, number: Any) -> bytes:
    return struct.pack("=" + code, number)  # with no "=", too large a float becomes infinite


def cached_call(
    recorder: CallRecorder, values: Sequence[Any], varying: Sequence[int], result: Any
) -> CachedCall | None:
    """None if it cannot be repeated. `varying` has the places of the numbers that may change."""
    noted, sizes = recorder.launches, recorder.sizes
    if not 0 < len(noted) <= MOST_LAUNCHES or len(values) + len(sizes) > MOST_PLACES:
        return None
    # So a repeat that stops before its last launch has changed nothing, and can start again.
    if any(each.writes_an_argument for each in noted[:-1]):
        return None
    if may_have_warned(noted, values):
        return None
    outcome: NewArray | int | None = None
    temporary = sum(sizes)
    if result is not None:
        outcome = next((place for place, each in enumerate(values) if each is result), None)
        if outcome is None:
            if (outcome := new_array(result, recorder)) is None:
                return None
            temporary -= result.nbytes
    numbers = numbers_in(noted, {place: values[place] for place in varying})
    if numbers is None or temporary > MOST_TEMPORARY_BYTES:
        return None
    return CachedCall(tuple(sizes), tuple(as_cached(each, numbers) for each in noted), outcome)


def may_have_warned(noted: Sequence[NotedLaunch], values: Sequence[Any]) -> bool:
    """NumPy warns when it turns an integer into infinity, and a repeat would not."""
    if not any(
        type(each) is int and abs(each) > np.finfo(np.float16).max.item() for each in values
    ):
        return False
    scalars = (x for each in noted for x in each.arguments if isinstance(x, np.inexact))
    return any(map(np.isinf, scalars))


def new_array(result: object, recorder: CallRecorder) -> NewArray | None:
    """None unless it fills, in C order, a buffer that the call has allocated."""
    if not isinstance(result, Array):
        return None
    data = unwrap(result)
    buffer = data.memory_object()
    place = recorder.places.get(buffer.as_argument, -1)
    is_new = place >= recorder.first_free and unwrap(data.queue) is recorder.queue
    is_plain = data.is_dense and not data.is_broadcast and data.dtype.isbuiltin == 1
    if is_new and is_plain and data.nbytes == buffer.nbytes:
        return NewArray(type(result), place, data.layout, data.dtype)
    return None


def numbers_in(
    noted: Sequence[NotedLaunch], given: Mapping[int, Any]
) -> dict[int, NumberArgument] | None:
    """For the id of each scalar that was launched with, the call's argument that it came from."""
    if not given:
        return {}
    scalars = [each for each in noted[0].arguments if isinstance(each, np.generic)]
    # One object that is given twice may be one parameter, and then the two lists do not line up.
    if len(noted) > 1 or not len(scalars) == len(given) == len({*map(id, given.values())}):
        return None
    numbers = {}
    for scalar, (place, value) in zip(scalars, given.items(), strict=True):
        code = CODES.get(scalar.dtype)
        if code is None or not (isinstance(value, int | float) or value.dtype == scalar.dtype):
            return None
        try:
            if packed(code, value) != scalar.tobytes():
                return None
        except (OverflowError, struct.error):
            return None
        numbers[id(scalar)] = NumberArgument(place, code, type(scalar))
    return numbers


def as_cached(noted: NotedLaunch, numbers: Mapping[int, NumberArgument]) -> CachedLaunch:
    arguments = tuple(
        numbers.get(id(each)) or scalar_bytes(each) if isinstance(each, np.generic) else each
        for each in noted.arguments
    )
    return CachedLaunch(noted.launcher, noted.global_size, noted.local_size, arguments)
