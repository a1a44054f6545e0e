"""Linking compiled programs."""

from collections.abc import Iterable

from .._base.checks import instances
from .._base.wrapper import named_in
from .._compiler.options import Options, parse
from .._compiler.program_state import ProgramState
from .._compiler.recipe import is_executable
from .._devices.context import Context, context_ref
from .program import Callback, Devices, Program, chosen, new_program, state_of, then_for


@named_in("clobj")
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
    """Link compiled programs and libraries.

    Args:
        context: The context that they belong to.
        programs: A Program, or several, each from `compile()` or a library. They may be released
            at once.
        options: For the linker: one str, or several.
        library: Whether to make a library, to be linked again, instead of a program that runs.
        devices: As for [`Program.build`][clobj.Program.build].
        background: As for `Program.build`.
        callback: As for `Program.build`.

    Returns:
        The new Program.

    Raises:
        BuildError: They did not link, or an option is bad.
        ValueError: One of them has not been compiled, or is of another context.
    """
    inner, inputs = context_ref(context), []
    for each in instances("programs", programs, Program):
        inputs.append(state_of(each))
        recipe = inputs[-1].recipe
        if inputs[-1].context.address != inner.address:
            raise ValueError(f"{each!r} belongs to another context")
        if is_executable(recipe) or (not recipe.step and recipe.kind != "binaries"):
            raise ValueError(f"{each!r} cannot be linked; call compile() on it, not build()")
    if not inputs:
        raise ValueError("programs must hold at least one Program")
    words = (*parse(options)[0], *["-create-library"] * bool(library))
    linked = ProgramState.to_link(inner, chosen(context, inner, devices))
    program = new_program(linked, context)
    linked.link(inputs, words, background, then_for(program, callback))
    return program
