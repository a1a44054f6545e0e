"""Launches a kernel on memory that does not start where the device can take it, through a copy."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, NamedTuple

from .._base.wrapper import Wrapper, unwrap
from .._commands.submitter import Submitter
from .._commands.target import Target
from .._memory.buffer_ref import BufferRef
from .._memory.data import WHOLE, DeviceData
from .._tracking.command import Command, WaitList
from .signature import Signature


class Span(NamedTuple):
    """The bytes that a pointer argument stands for."""

    position: int  # among the arguments
    buffer: BufferRef
    offset: int
    nbytes: int
    is_const: bool

    def distance_to(self, other: Span) -> int | None:
        shift = self.buffer.distance_to(other.buffer)
        return None if shift is None else shift + other.offset - self.offset

    def conflicts_with(self, other: Span) -> bool:
        """Whether the kernel may write through one what it reaches through the other."""
        distance = self.distance_to(other)
        if distance is None or not (self.nbytes and other.nbytes):
            return False
        overlaps = -other.nbytes < distance < self.nbytes
        return overlaps and not (self.is_const and other.is_const)


def launch_on_copies(
    target: Target,
    signature: Signature,
    args: Sequence[Any],
    unaligned: Collection[int],
    after: WaitList,
    launch: Callable[[tuple[Any, ...], WaitList], Command],
) -> Command:
    """Copy the arguments at the `unaligned` positions, launch, and copy back what may change."""
    groups = [*sharing_a_copy([*spans_of(args, signature)], unaligned)]
    places = [places_in_copy(group, target, signature) for group in groups]
    passed, written = list(args), []
    # Another command may write to a part of the view that this kernel leaves alone.
    loose = target if isinstance(target, Submitter) and not target.backlog.in_order else None
    if loose:
        loose.barrier(())
    for group, starts in zip(groups, places, strict=True):
        size = max(start + span.nbytes for span, start in zip(group, starts, strict=True))
        copy = BufferRef.pooled(target, size)
        for span, start in zip(group, starts, strict=True):
            filled = copy.copy_bytes(target, start, span.buffer, span.offset, span.nbytes, after)
            after = [target.watch(filled)]
            part = copy.part_for_kernel(start, span.nbytes) if start else copy
            passed[span.position] = part or copy.sub_buffer(start, span.nbytes)
            if not span.is_const:
                written.append((span, copy, start))
    last = launched = launch(tuple(passed), after)
    for span, copy, start in written:
        last = span.buffer.copy_bytes(target, span.offset, copy, start, span.nbytes, [last])
        target.watch(last)
    if loose:
        loose.barrier([last])
    if last is not launched:
        last.subject, last.timed_by = launched.subject, launched
    return last


def spans_of(args: Sequence[Any], signature: Signature) -> Iterator[Span]:
    for position, (value, info) in enumerate(zip(args, signature.infos, strict=True)):
        data = unwrap(value) if isinstance(value, Wrapper) else value
        if isinstance(data, DeviceData) and data.kind == "pointer" and data.is_in_memory_object:
            buffer, part = data.as_bytes(WHOLE)
            declared = info.declared
            is_const = declared is not None and bool(declared.const)
            yield Span(position, buffer, part.offset, buffer.size_of(part), is_const)


def sharing_a_copy(spans: list[Span], unaligned: Collection[int]) -> Iterator[list[Span]]:
    """Each unaligned span, with all that have to see its writes or it theirs."""
    while first := next((span for span in spans if span.position in unaligned), None):
        group = [first]
        spans.remove(first)
        for member in group:  # which grows
            group += filter(member.conflicts_with, spans)
            spans = [span for span in spans if span not in group]
        yield group


def places_in_copy(group: list[Span], target: Target, signature: Signature) -> list[int]:
    """Where each starts. They keep their distances, so those must suit the device."""
    distances = [group[0].distance_to(span) or 0 for span in group]
    alignment = target.context.base_alignment
    for span, distance in zip(group, distances, strict=True):
        if distance % alignment:
            raise ValueError(
                f"kernel {signature.name}: {signature.name_of(group[0].position)} and"
                f" {signature.name_of(span.position)} overlap {abs(distance)} bytes apart, but the"
                f" device takes only multiples of {alignment}, and the kernel may write to one. If"
                " it only reads one of them, pass a .copy() of that one; else pass the whole array"
                " once, and the offsets as numbers"
            )
    return [distance - min(distances) for distance in distances]
