"""The functions that annotations may call, beside those that the generator writes in line."""

from collections.abc import Sequence
from typing import Any

from ..generated.tables import EXTERNAL_HANDLES
from . import memory
from .c import SIZE_MAX
from .extents import (
    both_pitches_differ,
    fill_color_size,
    image_size,
    rect_end,
    rects_overlap,
    region_size,
    stack_size,
)
from .properties import PropertyList
from .ranges import (
    any_outside_memory,
    outside_buffer,
    outside_image,
    outside_its_buffer,
    outside_memory,
    packed_size,
)

__all__ = [
    "address",
    "any_outside_memory",
    "both_pitches_differ",
    "external_handles",
    "fill_color_size",
    "has",
    "image_size",
    "nonzero",
    "outside_buffer",
    "outside_image",
    "outside_its_buffer",
    "outside_memory",
    "packed_size",
    "passes_size_max",
    "prop",
    "rect_end",
    "rects_overlap",
    "region_size",
    "repeats_a_name",
    "stack_size",
    "sublist",
]


def address(value: Any) -> int:
    return memory.address_or_none(memory.pointer(value)) or 0


def passes_size_max(offsets: Sequence[int], sizes: Sequence[int] | None) -> bool:
    return sizes is not None and any(a + b > SIZE_MAX for a, b in zip(offsets, sizes, strict=True))


def names(properties: PropertyList | None) -> list[int]:
    return [] if properties is None else [name for name, _ in properties.entries]


def has(properties: PropertyList | None, *any_of: int) -> bool:
    return any(name in any_of for name in names(properties))


def sublist(properties: PropertyList | None, name: int) -> list[int]:
    return [] if properties is None else properties.values(name)


def prop(properties: PropertyList | None, name: int) -> int:
    """The value of a property, or 0."""
    return next(iter(sublist(properties, name)), 0)


def nonzero(properties: PropertyList | None, *of: int) -> int:
    """How many of these properties have a value."""
    return sum(prop(properties, name) != 0 for name in of)


def repeats_a_name(properties: PropertyList | None) -> bool:
    listed = names(properties)
    return len(set(listed)) < len(listed)


def external_handles(properties: PropertyList | None) -> int:
    return sum(EXTERNAL_HANDLES.get(name, 0) for name in names(properties))
