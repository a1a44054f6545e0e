"""`%%opencl`, which builds a cell and defines its kernels."""

import keyword
import re
import shlex
import warnings
from pathlib import Path
from typing import Any

from .._base.checks import kind_of
from .._base.errors import BuildError
from .._base.wrapper import unwrap
from .._compiler.options import split_line
from .._compiler.program_state import ProgramState, build_devices_of
from .._compiler.recipe import Recipe
from .._compiler.source import load
from .._devices.context import Context, shared_context
from .._devices.device import Device
from .._devices.selection import default_device
from .._kernels.program import Program, new_program
from .._queues.queue import Queue

OWN_OPTIONS = ("--context", "--program")


class CellBuildError(BuildError):
    """IPython shows only the compiler's messages, since no line of Python is at fault."""

    def _render_traceback_(self) -> list[str]:
        return [f"BuildError: {self}"]


def register_magic(shell: Any) -> None:
    def opencl(line: str, cell: str) -> None:
        """Build the cell as OpenCL C, and define each of its kernels under its own name.

            %%opencl [--context NAME] [--program NAME] [BUILD OPTIONS]

        --context NAME  A variable that holds the Context, or a Queue or a Device. By default, the
                        context is that of `clobj.Queue()` and of clobj.numpy.
        --program NAME  A variable to define as the Program.

        Anything else goes to the compiler, as `-D SIZE={size}` does with a Python variable.
        """
        build_cell(shell, line, cell)

    shell.register_magic_function(opencl, "cell")


def build_cell(shell: Any, line: str, cell: str) -> None:
    own, options = options_in(line)
    context = context_named(own.get("--context"), shell.user_ns)
    name = f"In[{shell.displayhook.prompt_count}]"
    program = built(context, name, cell, options)
    defined: dict[str, object] = {each: program[each] for each in unwrap(program).kernel_names()}
    if "--program" in own:
        if own["--program"] in defined:
            raise ValueError(f"--program {own['--program']} is a kernel's name too; choose another")
        defined[own["--program"]] = program
    for each in [*filter(keyword.iskeyword, defined)]:
        del defined[each]
        if "--program" not in own:
            cure = f'rename it, or add `--program p` and use p["{each}"]'
            warnings.warn_explicit(
                f"the kernel {each} has a keyword's name; {cure}", UserWarning, name, 1
            )
    shell.push(defined)


def options_in(line: str) -> tuple[dict[str, str], list[str]]:
    """The magic's own options, with their values; and the words for the compiler."""
    own, others, words = {}, [], iter(split_line(line))
    for word in words:
        option, equals, value = word.partition("=")
        if option in OWN_OPTIONS:
            own[option] = value = value if equals else next(words, "")
            if not value.isidentifier() or keyword.iskeyword(value):
                raise ValueError(f"{option} takes the name of a variable, not {value!r}")
        elif word.startswith("--"):
            raise ValueError(f"%%opencl has {' and '.join(OWN_OPTIONS)}, but no option {option}")
        else:
            others.append(word)
    return own, others


def context_named(name: str | None, variables: dict[str, object]) -> Context:
    if name is None:
        return shared_context(default_device())
    if name not in variables:
        raise NameError(f"--context {name}: no variable has that name")
    value = variables[name]
    if isinstance(value, Device):
        return shared_context(value)
    if not isinstance(value, Context | Queue):
        raise TypeError(f"{name} must be a Context, a Queue or a Device, not {kind_of(value)}")
    return value if isinstance(value, Context) else value.context


def built(context: Context, name: str, cell: str, options: list[str]) -> Program:
    # The first line stands for the magic's own, so that line numbers are the cell's.
    inner, recipe = unwrap(context), Recipe("source", (load("\n" + cell, name),))
    state = ProgramState.create(inner, recipe, build_devices_of(context, inner))
    program = new_program(state, context)
    folders = [Path.cwd()] if re.search(r"#\s*include", cell) else []
    try:
        with warnings.catch_warnings(record=True, action="always") as caught:
            # In the background, since an interrupt cannot reach a thread that is in the compiler.
            program.build(shlex.join(options), include_dirs=folders, background=True).wait()
    except BuildError as error:
        raise CellBuildError(str(error), error.logs) from None
    for each in caught:  # which would else seem to come from IPython's own source
        warnings.warn_explicit(each.message, each.category, name, 1)
    return program
