"""Checks the sizes of a launch against what the kernel and the device allow."""

import math
import struct
from typing import Any, NamedTuple

import clraw as cl

from .._base.checks import Shape, counts
from .._devices.context_ref import NO_POINTER, allocate

Sizes = tuple[int, ...]
TOO_LARGE = (cl.CL_OUT_OF_RESOURCES, cl.CL_INVALID_WORK_GROUP_SIZE)


class Geometry(NamedTuple):
    """The rank, the offset, the global size and the local size, as the enqueue takes them."""

    for_clraw: tuple[Any, ...]
    for_c: tuple[Any, ...]
    sure_group_size: int = 0  # if its work-groups are larger than the driver vouches for, this

    def explain(self, code: int, subject: str) -> None:
        """Raise if a launch has failed with `code` because of its work-groups' size."""
        if self.sure_group_size and code in TOO_LARGE:
            raise ValueError(
                f"{subject}: local_size {self.for_clraw[3]} needs more registers than the device"
                f" has; it runs with up to {self.sure_group_size} work-items, and may with more"
            ) from None


class Limits(NamedTuple):
    """Of one kernel on one device."""

    work_group_size: int
    work_item_sizes: Sizes
    required: Sizes  # zeros, unless the kernel has reqd_work_group_size
    uniform: bool  # whether local_size has to divide global_size
    most_work_items: int
    most_work_groups: int
    own_local_bytes: int
    local_bytes: int
    usual_group_size: int  # 0 leaves the choice to the driver
    sure_group_size: int  # from here to `work_group_size`, only the launch shows whether it can

    def packed(self) -> bytes:
        """As `Limits` in c/speedups.h."""
        numbers = (
            self.work_group_size,
            *(*self.work_item_sizes, 1, 1)[:3],
            *self.required,
            *self[3:],
        )
        return struct.pack("14Q", *numbers)

    def geometry(
        self, global_size: Shape, local_size: Shape | None, global_offset: Shape | None
    ) -> Geometry | None:
        """None if there is nothing to do."""
        sizes = counts("global_size", global_size)
        if not 1 <= len(sizes) <= 3:
            raise ValueError(f"global_size must have 1 to 3 dimensions, but is {sizes}")
        offset = (
            None if global_offset is None else same_length("global_offset", global_offset, sizes)
        )
        work_items = math.prod(sizes)
        if work_items + max(offset or (0,)) > self.most_work_items:
            raise ValueError(f"global_size {sizes} is more than the device can count")
        local = None if local_size is None else same_length("local_size", local_size, sizes)
        if self.required[0]:
            local = local or self.required[: len(sizes)]
            if (*local, 1, 1)[:3] != self.required:
                raise ValueError(f"it requires work-groups of {self.required}, not {local}")
        if local is not None:
            self.check_local(local, sizes)
        if work_items > self.most_work_groups * math.prod(local or ()):
            raise ValueError(
                f"global_size {sizes} has too many work-groups; give a larger local_size"
            )
        if not work_items:
            return None
        if local is None and sizes[0] <= self.usual_group_size:
            local = (sizes[0], 1, 1)[: len(sizes)]
        for_c = (len(sizes), in_c(offset), in_c(sizes), in_c(local))
        is_sure = math.prod(local or ()) <= self.sure_group_size
        for_clraw = (len(sizes), offset, sizes, local)
        return Geometry(for_clraw, for_c, 0 if is_sure else self.sure_group_size)

    def check_local(self, local: Sizes, sizes: Sizes) -> None:
        if not 1 <= math.prod(local) <= self.work_group_size:
            raise ValueError(
                f"local_size {local} has {math.prod(local)} work-items, but on this device it takes"
                f" 1 to {self.work_group_size}"
            )
        if any(size > limit for size, limit in zip(local, self.work_item_sizes, strict=False)):
            raise ValueError(
                f"local_size {local} is over the device's limits, {self.work_item_sizes}"
            )
        if self.uniform and any(whole % part for whole, part in zip(sizes, local, strict=True)):
            raise ValueError(f"local_size {local} does not divide global_size {sizes}")

    def check_local_memory(self, argument_bytes: int) -> None:
        needed = self.own_local_bytes + argument_bytes
        if needed > self.local_bytes:
            raise ValueError(
                f"it needs {needed} bytes of local memory, but the device has {self.local_bytes}"
            )


def in_c(sizes: Sizes | None) -> Any:
    return NO_POINTER if sizes is None else allocate("size_t[3]", sizes)


def same_length(name: str, value: Shape, sizes: Sizes) -> Sizes:
    numbers = counts(name, value)
    if len(numbers) != len(sizes):
        raise ValueError(f"{name} {numbers} and global_size {sizes} differ in dimensions")
    return numbers
