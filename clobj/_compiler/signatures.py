"""Finds what a program's kernels take, asking the device's compiler about unknown names."""

import re
from collections.abc import Iterable

import clraw as cl

from .._base.calls import query
from .._base.dtypes import LANES, SCALARS, CType, numeric
from .._base.errors import BuildError, CLError
from .._base.reference import Reference
from .kernel_ref import create_kernel, kernel_names
from .parameters import Parameter, base_of, parameters_from, read_parameters
from .program_state import ProgramState, remake
from .recipe import Recipe
from .source import Source
from .substitutes import Substitute

OPAQUE = ("void", "sampler_t", "queue_t", "clk_event_t")
CANDIDATES = [
    "sampler_t",
    "signed char",
    *(f"{scalar}{lanes}" for scalar in SCALARS for lanes in ("", *LANES)),
]
GUARDS = {"half": "cl_khr_fp16", "double": "cl_khr_fp64"}


def builtin(name: str) -> CType | None:
    name = (
        "uchar" if name == "bool" else name.removeprefix("atomic_") if numeric(name[7:]) else name
    )
    if kind := numeric(name):
        return CType(name, kind.size, kind.size)
    is_image = name.startswith("image") and re.fullmatch(r"image\w+_t", name)
    return CType(name) if is_image or name in OPAQUE else None


def type_to_resolve(parameter: Parameter) -> str:
    """An image is known by its access qualifier, whatever its type is called."""
    return base_of(parameter) if parameter.access is None or parameter.pipe else "image2d_t"


def probe_source(names: list[str]) -> str:
    """Kernels whose required work-group size tells each type's size, alignment and identity."""
    # The program's own macros must not change what these names mean.
    lines = [f"#undef {name}" for name in (*CANDIDATES[2:], "unused")]
    for scalar, extension in (("", ""), *GUARDS.items()):
        tests = "".join(
            f"__builtin_types_compatible_p(T, {name}) ? {code} : "
            for code, name in enumerate(CANDIDATES, 1)
            if next((each for each in GUARDS if name.startswith(each)), "") == scalar
        )
        define = f"#define CLOBJ_IS_{scalar}(T)"
        enable = f"#ifdef {extension}\n#pragma OPENCL EXTENSION {extension} : enable\n"
        fallback = f"\n#else\n{define} 0\n#endif"
        lines.append(enable * bool(scalar) + f"{define} ({tests}0)" + fallback * bool(scalar))
    for index, name in enumerate(names):
        code = " + ".join(["1", *(f"CLOBJ_IS_{scalar}({name})" for scalar in ("", *GUARDS))])
        sizes = f"sizeof({name}), __alignof__({name}), {code}"
        attribute = f"__attribute__((reqd_work_group_size({sizes})))"
        lines.append(f"kernel {attribute} void clobj_probe{index}(int unused) {{}}")
    return "\n".join(lines)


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


def with_source(recipe: Recipe, kernel: str, extra: Source) -> Recipe | None:
    """`recipe` with `extra` after the source that defines `kernel`; None if there is none."""
    if recipe.kind == "source":
        return recipe._replace(inputs=(*recipe.inputs, extra))
    definition = re.compile(rf"\b{kernel}\s*\([^;{{]*\{{")
    for index, part in enumerate(recipe.inputs if recipe.kind == "link" else ()):
        defines_it = part.kind == "link" or any(definition.search(s.text) for s in part.sources)
        if defines_it and (changed := with_source(part, kernel, extra)):
            return recipe._replace(
                inputs=(*recipe.inputs[:index], changed, *recipe.inputs[index + 1 :])
            )
    return None


def signature_of(
    program: ProgramState, name: str, kernel: cl.cl_kernel
) -> tuple[tuple[Parameter, ...] | None, list[CType]]:
    """A kernel's parameters, and what the type of each stands for."""
    own = parameters_of(program.live_reference(), name, kernel)
    parameters = parameters_of(with_signatures(program), name) if own is None else own
    return parameters, resolve(program, name, map(type_to_resolve, parameters or ()))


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


def resolve(program: ProgramState, kernel: str, names: Iterable[str]) -> list[CType]:
    """What each name stands for. This costs one build for the whole program, if any."""
    names = list(names)
    # Each of the units that are linked has its own names.
    known = {} if program.recipe.kind == "link" else program.types
    unknown = {name for name in names if name not in known and builtin(name) is None}
    cached = program.build.cached if unknown and program.build else None
    if cached is not None:
        known |= cached.load_types()
        unknown -= known.keys()
    if unknown and program.recipe.kind == "source":
        source = with_signatures(program)
        signatures = (parameters_of(source, name) or () for name in kernel_names(source))
        others = {type_to_resolve(each) for signature in signatures for each in signature}
        unknown |= {name for name in others - known.keys() if builtin(name) is None}
    if unknown:
        known |= probe(program, kernel, sorted(unknown))
        if cached is not None:
            cached.save_types({name: known[name] for name in known.keys() - program.doubted_types})
    return [builtin(name) or known[name] for name in names]


def probe(program: ProgramState, kernel: str, names: list[str]) -> dict[str, CType]:
    recipe = with_source(program.recipe, kernel, Source("<probe>", probe_source(names)))
    if recipe is None:
        return dict.fromkeys(names, CType())
    try:
        answers = remake(
            program.context, recipe, program.build_devices, use_cache=False
        ).executable()
    except (BuildError, CLError) as error:
        if len(names) == 1:
            if "incomplete type" not in str(error):
                program.doubted_types.update(names)
            return {names[0]: CType()}
        # One type that has no size, such as a struct that is only declared, fails them all.
        halves = (names[: len(names) // 2], names[len(names) // 2 :])
        return probe(program, kernel, halves[0]) | probe(program, kernel, halves[1])
    device = next(iter(program.build_devices.values())).handle
    types = {}
    for index, name in enumerate(names):
        asked = create_kernel(answers, f"clobj_probe{index}")
        token = cl.CL_KERNEL_COMPILE_WORK_GROUP_SIZE
        size, alignment, code = query(cl.clGetKernelWorkGroupInfo, asked.handle, device, token)
        types[name] = CType(CANDIDATES[code - 2] if code > 1 else "", size, alignment or 1)
    return types
