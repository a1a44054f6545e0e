"""`clobj build`: compiles files, and prints the compiler's messages and the kernels."""

import argparse
import os
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path

from .._base.errors import BuildError, BuildWarning
from .._base.wrapper import unwrap
from .._compiler.options import parse
from .._devices.context import Context
from .._devices.quirks import caches_off
from .._devices.selection import label_of
from .._kernels.program import Code, Program
from .compiler_messages import Message, messages_in
from .options import Commands, add_command, add_device, device_of

FORCED_FAILURE = "\n#error clobj wants the log\n"


def add_parser(commands: Commands) -> None:
    parser = add_command(commands, "build", "compile OpenCL C files, and list their kernels")
    parser.epilog = (
        "Any other option that starts with one dash, such as -cl-std=CL2.0 or -Werror, goes to the"
        " compiler."
    )
    parser.add_argument("files", nargs="+", metavar="FILE.cl", help="each is a program of its own")
    for flag, metavar, summary in (
        ("-D", "NAME[=VALUE]", "define a macro"),
        ("-I", "FOLDER", "look for headers there, after the file's own folder"),
    ):
        parser.add_argument(flag, action="append", default=[], metavar=metavar, help=summary)
    parser.add_argument("--join", action="store_true", help="build the files as one program")
    add_device(parser)
    parser.set_defaults(run=run, others=[], usage_error=parser.error)


def options_and_files(arguments: argparse.Namespace) -> tuple[list[str], list[Path]]:
    options = [f"-D{macro}" for macro in arguments.D]
    for folder in arguments.I:
        if not Path(folder).is_dir():
            print(f"clobj: warning: -I {folder} is not a folder", file=sys.stderr)
        options += ["-I", folder]
    # argparse leaves over the files that follow an option, too.
    options += [word for word in arguments.others if word.startswith("-")]
    files = [*arguments.files, *(word for word in arguments.others if not word.startswith("-"))]
    try:
        parse(options)
    except BuildError as error:
        arguments.usage_error(str(error))
    return options, [Path(file) for file in files]


def attempt(
    context: Context, sources: Sequence[Code], options: list[str]
) -> tuple[Program, list[Message], BuildError | None]:
    program, failure = Program(context, sources), None
    try:
        # In the background, since Ctrl-C cannot reach a thread that is in the compiler.
        program.build(options, background=True).wait()
    except BuildError as error:
        failure = error
    build = unwrap(program).build
    assert build is not None
    return program, messages_in("\n".join(build.explained().values())), failure


def signatures(program: Program) -> list[str]:
    names = sorted(unwrap(program).kernel_names())
    return [f"kernel void {unwrap(program[name]).signature.title}" for name in names]


def build(context: Context, files: list[Path], options: list[str]) -> bool:
    title = ", ".join(map(str, files))
    try:
        program, messages, failure = attempt(context, files, options)
    except OSError as error:
        print(f"{error.filename or title}: error: {error.strerror}", file=sys.stderr)
        return False
    except ValueError as error:  # it is not text
        print(f"{title}: error: {error}", file=sys.stderr)
        return False
    if failure is None and unwrap(context).quirks.logs_only_failures:
        forced = attempt(context, [*files, FORCED_FAILURE], options)[1]
        messages = [message for message in forced if message.severity != "error"]
    for message in messages:
        print(message.shown(title), file=sys.stderr)
    if failure is not None:
        # A failure at no place in the source, such as the linker's, shows only in the whole log.
        is_explained = any(message.severity == "error" and message.file for message in messages)
        print(f"{title} did not build" if is_explained else failure, file=sys.stderr)
        return False
    kernels = signatures(program)
    count = f"{len(kernels) or 'no'} kernel{'s' * (len(kernels) != 1)}"
    print(f"{title}: {count}", *kernels, sep="\n  ", flush=True)
    return True


def run(arguments: argparse.Namespace) -> int:
    options, files = options_and_files(arguments)
    os.environ.update(caches_off())
    context = Context(device_of(arguments))
    print(f"Device: {label_of(context.devices[0])}", flush=True)
    groups = [files] if arguments.join else [[file] for file in files]
    with warnings.catch_warnings(action="ignore", category=BuildWarning):
        built = [build(context, group, options) for group in groups]
    return 0 if all(built) else 1
