"""Finds what a program's kernels take."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import clraw as cl

from .._base.dtypes import CType
from .._base.errors import BuildError, CLError
from .._base.reference import Reference
from .kernel_ref import create_kernel, kernel_names
from .parameters import (
    Parameter,
    base_of,
    builtin,
    optional_builtin,
    parameters_from,
    read_parameters,
)
from .program_state import ProgramState, remake
from .substitutes import Substitute


def type_to_resolve(parameter: Parameter) -> str:
    """An image is known by its access qualifier, whatever its type is called."""
    return base_of(parameter) if parameter.access is None or parameter.pipe else "image2d_t"


def parameters_of(
    program: Reference, name: str, kernel: cl.cl_kernel | None = None
) -> tuple[Parameter, ...] | None:
    """None if they are not known. `kernel` is the kernel of that name, if one is at hand."""
    if isinstance(program, Substitute) and name in program.original.kernels:
        return parameters_from(program.original.kernels[name][1])
    if kernel is None:
        made = create_kernel(program, name)
        kernel = made.handle
    return read_parameters(kernel)


def signature_of(
    program: ProgramState, name: str, kernel: cl.cl_kernel
) -> tuple[tuple[Parameter, ...] | None, list[CType]]:
    """A kernel's parameters, and what the type of each stands for. `name` is the driver's."""
    own = parameters_of(program.live_reference(), name, kernel)
    parameters = parameters_of(with_signatures(program), name) if own is None else own
    if parameters is None:
        return None, []
    types = resolve(program, name, [type_to_resolve(each) for each in parameters])
    return tuple(replace(each, name=program.users_name(each.name)) for each in parameters), types


def image_calls_of(
    program: ProgramState, name: str, parameters: Sequence[Parameter]
) -> dict[int, frozenset[str]]:
    """By the index of each image, the functions that read or write it."""
    images = [index for index, each in enumerate(parameters) if each.access and not each.pipe]
    if not images:
        return {}
    from .user_types import find_image_calls  # slow to import

    return {index: find_image_calls(program, name, index) for index in images}


def with_signatures(program: ProgramState) -> Reference:
    """The program to ask for signatures: itself, unless its build had to leave them out."""
    own = program.live_reference()
    if program.with_signatures is None and program.build and program.build.lost_signatures:
        # The same source, with a parameter for each kernel that has none.
        empty = [name for name in kernel_names(own) if parameters_of(own, name) == ()]
        words = (*program.recipe.words, *(f"-D{n}(...)={n}(int/**/unused)" for n in empty))
        try:
            recipe = program.recipe._replace(words=words)
            program.with_signatures = remake(
                program.context, recipe, program.build_devices
            ).reference
        except (BuildError, CLError):
            program.with_signatures = own
    return program.with_signatures or own


def resolve(program: ProgramState, kernel: str, names: list[str]) -> list[CType]:
    """What each name stands for."""
    # Each of the units that are linked has its own names.
    known = {} if program.recipe.kind == "link" else program.types
    unknown = {name for name in names if name not in known and builtin(name) is None}
    cached = program.build.cached if unknown and program.build else None
    if cached is not None and not known:
        known |= cached.load_types()
        unknown -= known.keys()
    if unknown:
        from .user_types import find_types  # slow to import

        others = () if program.recipe.kind == "link" else names_in_signatures(program)
        rest = (name for name in others if name not in known)
        known |= find_types(program, program.users_name(kernel), unknown, rest)
        if cached is not None:
            cached.save_types({name: known[name] for name in known.keys() - program.doubted_types})
    return [builtin(name) or known.get(name) or optional_builtin(name) or CType() for name in names]


def names_in_signatures(program: ProgramState) -> Iterator[str]:
    source = with_signatures(program)
    for kernel in kernel_names(source):
        names = map(type_to_resolve, parameters_of(source, kernel) or ())
        yield from (name for name in names if builtin(name) is None)
