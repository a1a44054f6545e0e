"""The kernels of a program that is held only by its Reference."""

import clraw as cl

from .._base.calls import create, query
from .._base.errors import CLError
from .._base.resource import Reference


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


def raw_kernel(program: Reference, name: str) -> Reference:
    return Reference(create(cl.clCreateKernel, program.handle, name), cl.clReleaseKernel, program)
