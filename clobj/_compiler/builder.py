"""Makes a program again from its Recipe."""

from .._devices.context import Context
from .._kernels.linking import link
from .._kernels.program import Devices, Program
from .recipe import Recipe


def follow(
    context: Context, recipe: Recipe, devices: Devices = None, cached: bool = True
) -> Program:
    """Make a program again. Its warnings have been given once already."""
    if recipe.kind == "link":
        inputs = [follow(context, each, devices) for each in recipe.inputs]
        program = link(context, inputs, recipe.words, devices=devices, background=True)
    elif recipe.kind == "builtin" or not recipe.step:
        return Program._made(context, recipe)
    else:
        program = Program._made(context, recipe._replace(step=""))
        program._translate(
            recipe, devices, background=True, callback=None, again=True, cached=cached
        )
    assert program._job is not None
    program._job.join()
    program._job.warnings = ""
    return program.wait()
