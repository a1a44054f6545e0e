"""Finds what a program's own types stand for, and what its kernels do with their images.

The source is read first, which takes no build. The compiler is asked about what that leaves open.
"""

import re
from collections.abc import Iterable

from .._base.dtypes import CType
from .probe import probe
from .program_state import ProgramState
from .reading.image_calls import image_calls
from .reading.layouts import Layouts
from .reading.outline import Outline
from .recipe import Recipe


def source_of(program: ProgramState, kernel: str) -> tuple[Recipe, Outline] | None:
    """Of the unit that defines `kernel`, if that has a source and is known."""
    units = program.build.units if program.build else []
    with program.lock:
        if not program.outlines:
            predefined = ["__OPENCL_VERSION__"]
            if all("cl_khr_fp64" in each.extensions for each in program.build_devices.values()):
                predefined.append("cl_khr_fp64")
            program.outlines = [Outline(unit, predefined) for unit in units]
    sources = [(unit.recipe, each) for unit, each in zip(units, program.outlines, strict=True)]
    if program.recipe.kind == "link":
        definition = re.compile(rf"\b{re.escape(kernel)}\s*\([^;{{]*\{{")
        read = [each for each in sources if each[1].find(kernel, each[1].functions)]
        sources = read or [each for each in sources if definition.search(each[0].texts[0])]
    return sources[0] if sources else None


def find_types(
    program: ProgramState, kernel: str, names: set[str], others: Iterable[str]
) -> dict[str, CType]:
    """Nothing is found without a source. If it takes a build, that finds the `others` too."""
    if (source := source_of(program, kernel)) is None:
        return {}
    unit, outline = source
    answers = program.probed.setdefault(outline, {})
    layouts = Layouts(outline, answers)
    found = {name: layouts.named(name) for name in names}
    if not layouts.missing:
        return found
    names = {*names, *others}
    for name in names:
        layouts.named(name)
    answers |= probe(program, unit, sorted(layouts.missing))
    layouts = Layouts(outline, answers)
    found = {name: layouts.named(name) for name in names}
    # Something is still missing only if the compiler could not tell a field's size.
    return {name: CType() for name in names} | answers if layouts.missing else found


def find_image_calls(program: ProgramState, kernel: str, index: int) -> frozenset[str]:
    source = source_of(program, kernel)
    return frozenset() if source is None else image_calls(source[1], kernel, index)
