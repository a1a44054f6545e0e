"""Linking compiled programs."""

from collections.abc import Iterable

from .._base.checks import instance, instances
from .._compiler import options as _options
from .._compiler.options import Options
from .._compiler.recipe import Recipe, is_executable
from .._devices.context import Context
from .program import Callback, Devices, Program


def link(
    context: Context,
    programs: Program | Iterable[Program],
    options: Options = (),
    *,
    library: bool = False,
    devices: Devices = None,
    background: bool = False,
    callback: Callback = None,
) -> Program:
    """Link compiled programs and libraries into a program, or with `library` into a library.

    `background` and `callback` are as for `Program.build`.
    """
    parent, inputs = (
        instance("context", context, Context)._live(),
        instances("programs", programs, Program),
    )
    for each in inputs:
        if each.context._address != context._address:
            raise ValueError(f"{each!r} belongs to another context")
        if is_executable(each._recipe) or (
            not each._recipe.step and each._recipe.kind != "binaries"
        ):
            raise ValueError(f"{each!r} cannot be linked; call compile() on it, not build()")
    if not inputs:
        raise ValueError("programs must hold at least one Program")
    words = (*_options.parse(options)[0], *["-create-library"] * bool(library))
    recipe = Recipe("link", tuple(each._recipe for each in inputs), "link", words)
    program = Program.__new__(Program)
    program._set(context, Recipe("link"))
    attempt = program._plan(recipe, devices, callback)
    # Taken now, so that they may be released at once. One that is still being linked has none yet.
    references = [each._reference if hasattr(each, "_reference") else None for each in inputs]

    def work() -> str:
        for each in inputs:
            each.wait()
        ready = [own or each._live() for each, own in zip(inputs, references, strict=True)]
        linked = attempt.link(parent, ready)
        if not hasattr(program, "_reference"):  # else it was released meanwhile
            program._hold(linked)
        return attempt.warnings()

    return program._start(attempt, work, background, callback)
