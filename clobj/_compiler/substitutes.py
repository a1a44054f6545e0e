"""Programs that take the place of the user's, as the cache's do, and the answers that they lack."""

from __future__ import annotations

import weakref
from collections.abc import Mapping
from typing import Any

import clraw as cl

from .._base.calls import query
from .._base.checks import count
from .._base.errors import CLError
from .._base.reference import Reference
from .._devices.device import DeviceRef
from .parameters import TOKENS, Answers

Kernels = Mapping[str, tuple[str, Answers | None]]  # each one's attributes and parameters


class Original:
    """What the driver said, or would say, of the program that was built from the user's source."""

    def __init__(self, answers: Mapping[tuple[int, int | None], str], kernels: Kernels) -> None:
        self.answers = answers  # by token and device
        self.kernels = kernels


# Only a Substitute holds an Original, so none is here once its address could be another program's.
_originals: weakref.WeakValueDictionary[int, Original] = weakref.WeakValueDictionary()


class Substitute(Reference):
    __slots__ = ("original",)

    def __init__(self, plain: Reference, original: Original) -> None:
        """Take over from `plain`."""
        self.original = _originals[int(plain.handle)] = original
        handle, plain.handle = plain.handle, None
        super().__init__(handle, plain.release, plain.parent)


def recognised(program: Reference) -> Reference:
    """A handle that comes back from outside may be one that the cache made."""
    original = _originals.get(int(program.handle))
    return program if original is None else Substitute(program, original)


def about_program(program: Reference, token: int, device: DeviceRef | None) -> str | None:
    """None if the driver is the one to ask."""
    if not isinstance(program, Substitute):
        return None
    return program.original.answers.get((token, None if device is None else device.address))


def about_kernel(kernel: Reference, token: int, subject: object) -> Any:
    """None if the driver is the one to ask."""
    if not isinstance(kernel.parent, Substitute) or token not in (*TOKENS, cl.CL_KERNEL_ATTRIBUTES):
        return None
    name = query(cl.clGetKernelInfo, kernel.handle, cl.CL_KERNEL_FUNCTION_NAME)
    if name not in kernel.parent.original.kernels:
        return None
    attributes, parameters = kernel.parent.original.kernels[name]
    if token == cl.CL_KERNEL_ATTRIBUTES:
        return attributes
    if parameters is None:
        return None
    if (index := count("subject", subject)) >= len(parameters):
        raise CLError(
            cl.CL_INVALID_ARG_INDEX, "clGetKernelArgInfo", f"{name} has no such parameter"
        )
    return parameters[index][TOKENS.index(token)]
