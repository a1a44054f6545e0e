"""The command line: picks the subcommand, and turns however it ends into an exit code."""

import argparse
import errno
import io
import os
import signal
import sys
from collections.abc import Sequence

from clraw import __version__

from .._base.errors import Error
from . import build as _cli_build
from . import cache as _cli_cache
from . import demo as _cli_demo
from . import doctor as _cli_doctor
from . import info as _cli_info

# Each has `add_parser(commands)`, which sets `run`: a function from arguments to the exit code.
SUBCOMMANDS = (_cli_info, _cli_doctor, _cli_build, _cli_demo, _cli_cache)
# As a shell reports a process that SIGINT or SIGPIPE ended.
INTERRUPTED, PIPE_CLOSED = 130, 141


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="clobj",
        description="OpenCL for Python.",
        epilog="Exit codes: 0 for success, 1 for a failure or a problem found, 2 for wrong usage.",
    )
    parser.add_argument("--version", action="version", version=f"clobj {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for subcommand in SUBCOMMANDS:
        subcommand.add_parser(commands)
    arguments, others = parser.parse_known_args(argv)
    # A subcommand that sets `others` takes the words that it does not declare.
    if refused := [word for word in others if "others" not in arguments or word.startswith("--")]:
        parser.error(f"unrecognized arguments: {' '.join(refused)}")
    arguments.others = others
    return arguments


def flush_output() -> None:
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            # Else Python would try again as it exits, and complain.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
            raise


def is_closed_pipe(error: Exception) -> bool:
    """Windows reports a write to one as an invalid argument, with no file's name."""
    if sys.platform == "win32" and isinstance(error, OSError) and error.errno == errno.EINVAL:
        return error.filename is None and error.winerror is None
    return isinstance(error, BrokenPipeError)


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        try:
            arguments = parse(argv)
            return int(arguments.run(arguments))
        finally:
            flush_output()
    except (Error, OSError, ValueError) as error:  # the last, for a bad value in a variable
        if is_closed_pipe(error):
            return PIPE_CLOSED
        print(f"clobj: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        if os.name == "posix":
            # Dying of the signal stops a shell's loop too, and waits for no driver.
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            signal.raise_signal(signal.SIGINT)
        os._exit(INTERRUPTED)  # an ordinary exit would wait for a build
