"""Asks the device's compiler what the names of types stand for, by building a program."""

import re

import clraw as cl

from .._base.calls import query
from .._base.dtypes import LANES, SCALARS, CType
from .._base.errors import BuildError, CLError
from .kernel_ref import create_kernel
from .program_state import ProgramState, remake
from .reading.bodies import without_bodies
from .recipe import Recipe
from .source import Source

CANDIDATES = [
    "sampler_t",
    "signed char",
    *(f"{scalar}{lanes}" for scalar in SCALARS for lanes in ("", *LANES)),
]
GUARDS = {"half": "cl_khr_fp16", "double": "cl_khr_fp64"}


def probe_source(names: list[str]) -> str:
    """Kernels whose required work-group size tells each type's size, alignment and identity."""
    # A driver reports names as they are after all macros, so no later macro may change them.
    words = (*CANDIDATES[2:], "unused", *re.findall(r"\b[^\W\d]\w*", " ".join(names)))
    lines = [f"#undef {word}" for word in words]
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


def with_source(recipe: Recipe, unit: Recipe, extra: Source) -> Recipe:
    """`recipe` with `extra` after the source of `unit`, which is itself or is linked into it."""
    if recipe == unit:
        return recipe._replace(inputs=(*recipe.inputs, extra))
    if recipe.kind != "link":
        return recipe
    return recipe._replace(inputs=tuple(with_source(each, unit, extra) for each in recipe.inputs))


def shortened(recipe: Recipe, options: list[str]) -> Recipe:
    """`recipe` without the bodies of its functions, which take nearly all of a build's time."""
    if recipe.kind == "link":
        return recipe._replace(inputs=tuple(shortened(each, options) for each in recipe.inputs))
    if recipe.kind != "source":
        return recipe
    headers, files = (
        tuple(each._replace(text=without_bodies(each.text)) for each in sources)
        for sources in (recipe.headers, recipe.files)
    )
    source = Source("<declarations>", without_bodies(recipe.texts[0]))
    words = (*recipe.words, *options)
    return recipe._replace(inputs=(source,), headers=headers, files=files, words=words)


def probe(
    program: ProgramState, unit: Recipe, names: list[str], is_whole: bool = False
) -> dict[str, CType]:
    """The names are those of `unit`. Only if `is_whole` are the functions compiled again."""
    recipe, own = program.recipe, unit
    if not is_whole:
        # Headers that a macro names, or that lie outside the include folders, keep their bodies.
        options = ["-w", *["-cl-opt-disable"] * program.context.quirks.optimizes_unused_functions]
        recipe, own = shortened(recipe, options), shortened(unit, options)
    recipe = with_source(recipe, own, Source("<probe>", probe_source(names)))
    try:
        answers = remake(
            program.context, recipe, program.build_devices, use_cache=False
        ).executable()
    except (BuildError, CLError) as error:
        has_no_size = "incomplete type" in str(error)
        if not (is_whole or has_no_size):
            return probe(program, unit, names, is_whole=True)
        if len(names) == 1:
            if not has_no_size:
                program.doubted_types.update(names)
            return {names[0]: CType()}
        # One type that has no size, such as a struct that is only declared, fails them all.
        first, second = names[: len(names) // 2], names[len(names) // 2 :]
        return probe(program, unit, first, is_whole) | probe(program, unit, second, is_whole)
    device = next(iter(program.build_devices.values())).handle
    types = {}
    for index, name in enumerate(names):
        asked = create_kernel(answers, f"clobj_probe{index}")
        token = cl.CL_KERNEL_COMPILE_WORK_GROUP_SIZE
        size, alignment, code = query(cl.clGetKernelWorkGroupInfo, asked.handle, device, token)
        identity = CANDIDATES[code - 2] if code > 1 else ""
        types[name] = CType(identity, size, alignment or 1, is_enum=name.startswith("enum "))
    return types
