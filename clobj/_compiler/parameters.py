"""A kernel's signature, as the driver reports it or as the user declares it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import clraw as cl

from .._base.calls import query
from .._base.dtypes import CType, numeric
from .._base.errors import CLError
from .._base.wrapper import named_in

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
IMAGE_TYPE = r"image[123]d(?:_array|_buffer|_msaa|_depth)*_t"
ATOMIC_TYPE = r"atomic_(u?int|u?long|half|float|double)"
TOKENS = (
    cl.CL_KERNEL_ARG_NAME,
    cl.CL_KERNEL_ARG_TYPE_NAME,
    cl.CL_KERNEL_ARG_ADDRESS_QUALIFIER,
    cl.CL_KERNEL_ARG_ACCESS_QUALIFIER,
    cl.CL_KERNEL_ARG_TYPE_QUALIFIER,
)
Answers = Sequence[Sequence[Any]]  # for each parameter, what the driver says to each of TOKENS


@named_in("clobj")
@dataclass(frozen=True)
class Parameter:
    """One parameter of a kernel, as `Kernel.parameters` lists it.

    Args:
        name: Its name in the source.
        type: As in OpenCL C, without qualifiers: "float4", "int*" or "image2d_t". For a pipe, the
            type of a packet.
        address_space: One of "global", "constant", "local" and "private".
        access: For an image or a pipe: "read_only", "write_only" or "read_write".
        const: Whether the kernel only reads what it points to.
        pipe: Whether it is a pipe.
    """

    name: str
    type: str
    address_space: str
    access: str | None = None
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


def builtin(name: str) -> CType | None:
    """For a name that no program can define otherwise."""
    name = "uchar" if name == "bool" else name
    if kind := numeric(name):
        return CType(name, kind.size, kind.size)
    is_image = name.startswith("image") and re.fullmatch(IMAGE_TYPE, name)
    return CType(name) if is_image or name in ("void", "sampler_t") else None


def optional_builtin(name: str) -> CType | None:
    """For one that came with OpenCL C 2.0, and which older programs may define themselves."""
    if found := re.fullmatch(ATOMIC_TYPE, name):
        return builtin(found[1])
    return CType(name) if name in ("queue_t", "clk_event_t") else None


def words_of(text: str) -> tuple[list[str], set[str]]:
    """The words of a declaration, and apart from them its qualifiers."""
    words = text.replace("*", " * ").split()
    qualifiers = {word.removeprefix("__") for word in words} & QUALIFIERS
    return [word for word in words if word.removeprefix("__") not in QUALIFIERS], qualifiers


def type_from(words: list[str]) -> str:
    return " ".join(words).replace(" *", "*")


def parameter_from(
    name: str, type_name: str, space: int, access: int, qualifiers: int
) -> Parameter:
    return Parameter(
        name,
        type_from(words_of(type_name)[0]),
        ADDRESS_SPACES.get(space, "private"),
        ACCESSES.get(access),
        const=bool(qualifiers & cl.CL_KERNEL_ARG_TYPE_CONST),
        pipe=bool(qualifiers & cl.CL_KERNEL_ARG_TYPE_PIPE),
    )


def ask(kernel: cl.cl_kernel, index: int, token: int) -> Any:
    # The cache asks about every parameter of a program, so save the call that gets the size.
    answer = cl.Ref()
    if cl.clGetKernelArgInfo(kernel, index, token, 256, answer, None) == cl.CL_SUCCESS:
        return answer.value
    return query(cl.clGetKernelArgInfo, kernel, index, token)


def ask_all(kernel: cl.cl_kernel) -> Answers | None:
    """None if the driver does not know."""
    count = query(cl.clGetKernelInfo, kernel, cl.CL_KERNEL_NUM_ARGS)
    try:
        return [[ask(kernel, index, token) for token in TOKENS] for index in range(count)]
    except CLError as error:
        if error.code != cl.CL_KERNEL_ARG_INFO_NOT_AVAILABLE:
            raise
        return None


def parameters_from(answers: Answers | None) -> tuple[Parameter, ...] | None:
    if answers is None:
        return None
    parameters = tuple(parameter_from(*each) for each in answers)
    return parameters if all(parameter.type for parameter in parameters) else None


def read_parameters(kernel: cl.cl_kernel) -> tuple[Parameter, ...] | None:
    return parameters_from(ask_all(kernel))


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
    if is_pipe or re.fullmatch(IMAGE_TYPE, type_name):
        space, access = (
            "global",
            next((a for a in ACCESSES.values() if a in qualifiers), "read_only"),
        )
    # After the star, const speaks of the pointer itself.
    is_const = space == "constant" or "const" in words_of(text.partition("*")[0])[1]
    return Parameter(words[-1], type_name, space or "private", access, is_const, is_pipe)
