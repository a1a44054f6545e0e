"""Builds the kernel that copies between two layouts, once for each context and size of word."""

from pathlib import Path

from .._commands.target import Target
from .._compiler.program_state import ProgramState, build_devices_of
from .._compiler.recipe import Recipe
from .._compiler.source import load_all
from .._devices.context import helpers_of
from .._kernels.launcher import Launcher

WORDS = {16: "uint4", 8: "uint2", 4: "uint", 2: "ushort", 1: "uchar"}


def copy_kernel(queue: Target, word: int) -> Launcher:
    context = queue.submitter().public_context
    helpers, key = helpers_of(context), ("copy", word)
    if (kernel := helpers.get(key)) is None:
        recipe = Recipe("source", load_all(Path(__file__).with_suffix(".cl")))
        build_devices = build_devices_of(context, queue.context)
        program = ProgramState.create(queue.context, recipe, build_devices)
        program.translate(
            recipe._replace(step="build", words=(f"-DWORD={WORDS[word]}",)), build_devices
        )
        kernel = helpers[key] = Launcher.create(program, "copy")
    return kernel
