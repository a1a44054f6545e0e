"""Programs that stand in for the user's, as the cache's do, and the answers that they have lost."""

from __future__ import annotations

import weakref
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import clraw as cl

from .._base.calls import query
from .._base.checks import count
from .._base.errors import CLError
from .._base.resource import Reference
from .parameters import TOKENS, Answers

if TYPE_CHECKING:
    from .._devices.device import Device

Kernels = Mapping[str, tuple[str, Answers | None]]  # each one's attributes and parameters


class Origin:
    """What the driver said of the program that was built from source."""

    def __init__(self, answers: Mapping[tuple[int, int | None], str], kernels: Kernels) -> None:
        self.answers = answers  # by token and device
        self.kernels = kernels


# Only References hold an Origin, so none is here once its address could be another program's.
_origins: weakref.WeakValueDictionary[int, Origin] = weakref.WeakValueDictionary()


class Restored(Reference):
    __slots__ = ("origin",)

    def __init__(self, plain: Reference, origin: Origin) -> None:
        """Take over from `plain`."""
        self.origin = _origins[int(plain.handle)] = origin
        handle, plain.handle = plain.handle, None
        super().__init__(handle, plain.give_back, plain.parent)


def recognised(program: Reference) -> Reference:
    """A handle that comes back from outside may be one that the cache made."""
    origin = _origins.get(int(program.handle))
    return program if origin is None else Restored(program, origin)


def about_program(program: Reference, token: int, device: Device | None) -> str | None:
    """None if the driver is the one to ask."""
    if not isinstance(program, Restored):
        return None
    return program.origin.answers.get((token, None if device is None else device._address))


def about_kernel(kernel: Reference, token: int, subject: object) -> Any:
    """None if the driver is the one to ask."""
    if not isinstance(kernel.parent, Restored) or token not in (*TOKENS, cl.CL_KERNEL_ATTRIBUTES):
        return None
    name = query(cl.clGetKernelInfo, kernel.handle, cl.CL_KERNEL_FUNCTION_NAME)
    if name not in kernel.parent.origin.kernels:
        return None
    attributes, parameters = kernel.parent.origin.kernels[name]
    if token == cl.CL_KERNEL_ATTRIBUTES:
        return attributes
    if parameters is None:
        return None
    if (index := count("subject", subject)) >= len(parameters):
        raise CLError(
            cl.CL_INVALID_ARG_INDEX, "clGetKernelArgInfo", f"{name} has no such parameter"
        )
    return parameters[index][TOKENS.index(token)]
