"""The handles of a built program's kernels."""

import clraw as cl

from .._base.calls import create, query
from .._base.errors import CLError
from .._base.reference import Reference
from .._devices.context_ref import allocate


class KernelRef(Reference):
    """One cl_kernel. Its `parent` is the reference to its program."""

    __slots__ = ("address", "event", "subject")

    def __init__(self, handle: cl.cl_kernel, program: Reference | None, name: str) -> None:
        super().__init__(handle, cl.clReleaseKernel, program)
        self.address = int(handle)
        self.subject = f"kernel {name}"  # what messages call it
        self.event = allocate("cl_event*")  # for the one launch at a time that has this handle


def create_kernel(program: Reference, name: str, users_name: str = "") -> KernelRef:
    """`name` is the driver's."""
    return KernelRef(create(cl.clCreateKernel, program.handle, name), program, users_name or name)


def kernel_names(program: Reference) -> list[str]:
    """Of a program that has been built."""
    try:
        # Asked for the names of none, NVIDIA's (580) crashes.
        if not query(cl.clGetProgramInfo, program.handle, cl.CL_PROGRAM_NUM_KERNELS):
            return []
        names: str = query(cl.clGetProgramInfo, program.handle, cl.CL_PROGRAM_KERNEL_NAMES)
    except CLError as error:
        if error.code != cl.CL_INVALID_PROGRAM_EXECUTABLE:  # Intel's (2026.2) way to say "none"
            raise
        return []
    return [name for name in names.split(";") if name]
