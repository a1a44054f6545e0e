"""A kernel's signature, as the driver reports it."""

from dataclasses import dataclass

import clraw as cl

from ._calls import query

ADDRESS_SPACES = {
    cl.CL_KERNEL_ARG_ADDRESS_GLOBAL: "global",
    cl.CL_KERNEL_ARG_ADDRESS_CONSTANT: "constant",
    cl.CL_KERNEL_ARG_ADDRESS_LOCAL: "local",
}
ACCESSES = {
    cl.CL_KERNEL_ARG_ACCESS_READ_ONLY: "read_only",
    cl.CL_KERNEL_ARG_ACCESS_WRITE_ONLY: "write_only",
    cl.CL_KERNEL_ARG_ACCESS_READ_WRITE: "read_write",
}


@dataclass(frozen=True)
class Parameter:
    """One parameter of a kernel."""

    name: str
    type: str
    """As in OpenCL C, without qualifiers: "float4", "int*", "image2d_t"."""
    address_space: str
    """One of "global", "constant", "local" and "private"."""
    access: str | None = None
    """For an image or a pipe: "read_only", "write_only" or "read_write"."""
    const: bool = False

    def __str__(self) -> str:
        space = self.address_space * self.type.endswith("*")
        return " ".join(
            filter(None, (self.access, space, "const" * self.const, self.type, self.name))
        )


def read_parameter(kernel: cl.cl_kernel, index: int) -> Parameter:
    name, type_name, space, access, qualifiers = (
        query(cl.clGetKernelArgInfo, kernel, index, token)
        for token in (
            cl.CL_KERNEL_ARG_NAME,
            cl.CL_KERNEL_ARG_TYPE_NAME,
            cl.CL_KERNEL_ARG_ADDRESS_QUALIFIER,
            cl.CL_KERNEL_ARG_ACCESS_QUALIFIER,
            cl.CL_KERNEL_ARG_TYPE_QUALIFIER,
        )
    )
    return Parameter(
        name,
        type_name.replace(" *", "*"),
        ADDRESS_SPACES.get(space, "private"),
        ACCESSES.get(access),
        bool(qualifiers & cl.CL_KERNEL_ARG_TYPE_CONST),
    )
