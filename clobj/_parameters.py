"""A kernel's signature, as the driver reports it or as the user declares it."""

import re
from dataclasses import dataclass

import clraw as cl

from ._calls import query
from ._errors import CLError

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
QUALIFIERS = {
    *ADDRESS_SPACES.values(), *ACCESSES.values(),
    "private", "const", "volatile", "restrict", "pipe",
}  # fmt: skip


@dataclass(frozen=True)
class Parameter:
    """One parameter of a kernel."""

    name: str
    type: str
    """As in OpenCL C, without qualifiers: "float4", "int*", "image2d_t"; a pipe's packet type."""
    address_space: str
    """One of "global", "constant", "local" and "private"."""
    access: str | None = None
    """For an image or a pipe: "read_only", "write_only" or "read_write"."""
    const: bool = False
    pipe: bool = False

    def __str__(self) -> str:
        space = self.address_space * self.type.endswith("*")
        const = "const" * (self.const and space != "constant")
        return " ".join(
            filter(None, (self.access, "pipe" * self.pipe, space, const, self.type, self.name))
        )


def base_of(parameter: Parameter) -> str:
    """The type that it holds or points to."""
    return parameter.type.removesuffix("*")


def words_of(text: str) -> tuple[list[str], set[str]]:
    """The words of a declaration, and apart from them its qualifiers."""
    words = re.findall(r"[^\s*]+|\*", text)
    qualifiers = {word.removeprefix("__") for word in words} & QUALIFIERS
    return [word for word in words if word.removeprefix("__") not in QUALIFIERS], qualifiers


def type_from(words: list[str]) -> str:
    return " ".join(words).replace(" *", "*")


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
        type_from(words_of(type_name)[0]),
        ADDRESS_SPACES.get(space, "private"),
        ACCESSES.get(access),
        const=bool(qualifiers & cl.CL_KERNEL_ARG_TYPE_CONST),
        pipe=bool(qualifiers & cl.CL_KERNEL_ARG_TYPE_PIPE),
    )


def read_parameters(kernel: cl.cl_kernel) -> tuple[Parameter, ...] | None:
    """None if the driver does not know them."""
    count = query(cl.clGetKernelInfo, kernel, cl.CL_KERNEL_NUM_ARGS)
    try:
        parameters = tuple(read_parameter(kernel, index) for index in range(count))
    except CLError as error:
        if error.code != cl.CL_KERNEL_ARG_INFO_NOT_AVAILABLE:
            raise
        return None
    return parameters if all(parameter.type for parameter in parameters) else None


def parse_parameter(text: str) -> Parameter:
    words, qualifiers = words_of(text)
    if len(words) < 2 or not words[-1].isidentifier():
        raise ValueError(f"cannot read the parameter {text.strip()!r}: it needs a type and a name")
    type_name, is_pipe = type_from(words[:-1]), "pipe" in qualifiers
    space = next((space for space in ADDRESS_SPACES.values() if space in qualifiers), None)
    if (space is None) == type_name.endswith("*"):
        raise ValueError(
            f"in {text.strip()!r}: a pointer, and only that, is global, constant or local"
        )
    access = None
    if is_pipe or type_name.startswith("image"):
        space, access = (
            "global",
            next((a for a in ACCESSES.values() if a in qualifiers), "read_only"),
        )
    is_const = space == "constant" or "const" in qualifiers
    return Parameter(words[-1], type_name, space or "private", access, is_const, is_pipe)
