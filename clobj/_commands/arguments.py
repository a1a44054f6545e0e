"""How an object says that it is passed to a kernel.

The text of each error here, and in each `Argument.prepare`, continues the name of a parameter.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any, ClassVar

import clraw as cl

from .._base.errors import CLError
from .._base.reference import Reference
from .._compiler.kernel_ref import KernelRef
from .._devices.context_ref import NO_POINTER, ContextRef
from .parameter_info import Kind, ParameterInfo
from .target import Target

HANDLE_SIZE = cl.sizeof(cl.cl_mem)

Setter = Callable[[KernelRef, int], None]  # sets the argument of a given index


def unaligned(kernel: KernelRef, index: int) -> None:
    """The Setter of memory that the device cannot take where it lies. The kernel gets a copy."""
    raise AssertionError("an unaligned argument is never set")


class Argument:
    """Any argument but a number or a struct. It is passed itself, or inside a public object."""

    __slots__ = ()
    kind: ClassVar[Kind]  # of the parameters that take it

    # A subclass that stands for a Buffer can spare later launches its `prepare`: they pass `direct`
    # to any parameter whose `key` is `checked_key`.
    checked_key: object = None
    direct: Any = None

    def prepare(self, parameter: ParameterInfo, launch: Launch) -> Setter:
        """Check it against a parameter of its kind, or an unknown one, and say how to set it."""
        raise NotImplementedError


class Launch:
    """What preparing a launch's arguments gathers."""

    __slots__ = ("context", "holds", "keep", "local_bytes", "setters", "target")

    def __init__(self, target: Target, keep: list[Reference]) -> None:
        self.target, self.context = target, target.context
        self.keep = keep  # until the launch is enqueued
        self.holds: list[Reference] = []  # until it is done
        self.setters: dict[int, Setter] = {}
        self.local_bytes = 0

    def use(self, reference: Reference, context: ContextRef, noun: str) -> None:
        """Keep an object for as long as the launch needs it. `noun` is its public class."""
        if context.address != self.context.address:
            raise ValueError(f"got a {noun} of another context than the kernel's")
        (self.holds if reference.is_needed_until_done() else self.keep).append(reference)

    def by_value(self, size: int, data: bytes | None) -> Setter:
        """Set it with clSetKernelArg."""
        set_argument = self.context.functions.clSetKernelArg

        def set_on(kernel: KernelRef, index: int) -> None:
            if code := set_argument(kernel.address, index, size, data or NO_POINTER):
                raise CLError(code, "clSetKernelArg")

        return set_on


def handle_bytes(handle: Any) -> bytes:
    """What clSetKernelArg takes for a handle."""
    return int(handle).to_bytes(HANDLE_SIZE, sys.byteorder)
