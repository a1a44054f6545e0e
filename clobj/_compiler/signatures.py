"""Finds what a program's kernels take, asking the device's compiler about unknown names."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

import clraw as cl

from .._base.calls import query
from .._base.dtypes import LANES, SCALARS, Numeric, numeric
from .._base.errors import BuildError, CLError
from .._base.resource import Reference
from .entry_points import kernel_names, raw_kernel
from .parameters import Parameter, base_of, parameters_from, read_parameters
from .recipe import Recipe
from .restored import Restored
from .source import Source

if TYPE_CHECKING:
    from .._kernels.program import Program

OPAQUE = ("void", "sampler_t", "queue_t", "clk_event_t")
CANDIDATES = [
    "sampler_t",
    "signed char",
    *(f"{scalar}{lanes}" for scalar in SCALARS for lanes in ("", *LANES)),
]
GUARDS = {"half": "cl_khr_fp16", "double": "cl_khr_fp64"}


class Meaning(NamedTuple):
    """What a type's name stands for. All is unknown in the default."""

    name: str = ""  # of the built-in type, if it is one
    size: int = 0
    alignment: int = 1

    @property
    def numeric(self) -> Numeric | None:
        return numeric(self.name)


def builtin(name: str) -> Meaning | None:
    name = (
        "uchar" if name == "bool" else name.removeprefix("atomic_") if numeric(name[7:]) else name
    )
    if kind := numeric(name):
        return Meaning(name, kind.size, kind.size)
    is_image = name.startswith("image") and re.fullmatch(r"image\w+_t", name)
    return Meaning(name) if is_image or name in OPAQUE else None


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
    if isinstance(program, Restored) and name in program.origin.kernels:
        return parameters_from(program.origin.kernels[name][1])
    if kernel is None:
        made = raw_kernel(program, name)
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


def rebuilt(program: Program, recipe: Recipe, cached: bool = False) -> Program:
    from .builder import follow  # which imports this module

    context = program.context._twin(program._live().parent)
    devices = [context._usable[address] for address in program._targets]
    return follow(context, recipe, devices, cached)


class Signatures:
    """What has been found out about one program."""

    def __init__(self) -> None:
        self.meanings: dict[str, Meaning] = {}
        self.examined: dict[str, Any] = {}  # what each Kernel of a name would find again
        self.stand_in: Reference | None = None
        self.doubted: set[str] = set()  # names whose probe failed, perhaps only this time

    def described_by(self, program: Program) -> Reference:
        """The program to ask for signatures: itself, unless its build had to leave them out."""
        own = program._live()
        if self.stand_in is None and program._attempt and program._attempt.lost_signatures:
            # The same source, with a parameter for each kernel that has none.
            empty = [name for name in kernel_names(own) if parameters_of(own, name) == ()]
            words = (*program._recipe.words, *(f"-D{n}(...)={n}(int/**/unused)" for n in empty))
            try:
                recipe = program._recipe._replace(words=words)
                self.stand_in = rebuilt(program, recipe, cached=True)._live()
            except (BuildError, CLError):
                self.stand_in = own
        return self.stand_in or own

    def of(
        self, program: Program, name: str, kernel: cl.cl_kernel
    ) -> tuple[tuple[Parameter, ...] | None, list[Meaning]]:
        """A kernel's parameters, and what the type of each stands for."""
        own = parameters_of(program._live(), name, kernel)
        parameters = parameters_of(self.described_by(program), name) if own is None else own
        return parameters, self.resolve(program, name, map(type_to_resolve, parameters or ()))

    def resolve(self, program: Program, kernel: str, names: Iterable[str]) -> list[Meaning]:
        """What each name stands for. This costs one build for the whole program, if any."""
        names = list(names)
        # Each of the units that are linked has its own names.
        known = {} if program._recipe.kind == "link" else self.meanings
        unknown = {name for name in names if name not in known and builtin(name) is None}
        slot = program._attempt.slot if unknown and program._attempt else None
        if slot is not None:
            known |= {name: Meaning(*each) for name, each in slot.meanings().items()}
            unknown -= known.keys()
        if unknown and program._recipe.kind == "source":
            source = self.described_by(program)
            signatures = (parameters_of(source, name) or () for name in kernel_names(source))
            others = {type_to_resolve(each) for signature in signatures for each in signature}
            unknown |= {name for name in others - known.keys() if builtin(name) is None}
        if unknown:
            known |= probe(program, kernel, sorted(unknown))
            if slot is not None:
                slot.save_meanings({name: known[name] for name in known.keys() - self.doubted})
        return [builtin(name) or known[name] for name in names]


def probe(program: Program, kernel: str, names: list[str]) -> dict[str, Meaning]:
    recipe = with_source(program._recipe, kernel, Source("<probe>", probe_source(names)))
    if recipe is None:
        return dict.fromkeys(names, Meaning())
    try:
        answers = rebuilt(program, recipe)
    except (BuildError, CLError) as error:
        if len(names) == 1:
            if "incomplete type" not in str(error):
                program._signatures.doubted.update(names)
            return {names[0]: Meaning()}
        # One type that has no size, such as a struct that is only declared, fails them all.
        halves = (names[: len(names) // 2], names[len(names) // 2 :])
        return probe(program, kernel, halves[0]) | probe(program, kernel, halves[1])
    device = answers.context._usable[next(iter(program._targets))].handle
    meanings = {}
    for index, name in enumerate(names):
        asked = raw_kernel(answers._live(), f"clobj_probe{index}")
        token = cl.CL_KERNEL_COMPILE_WORK_GROUP_SIZE
        size, alignment, code = query(cl.clGetKernelWorkGroupInfo, asked.handle, device, token)
        meanings[name] = Meaning(CANDIDATES[code - 2] if code > 1 else "", size, alignment or 1)
    return meanings
