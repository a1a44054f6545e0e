"""The command line."""

import argparse
import sys
from collections.abc import Sequence

from ._demo import demo
from ._errors import Error


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="clobj", description="OpenCL for Python.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    summary = "run a kernel on the default device, and check its result"
    commands.add_parser("demo", help=summary, description=summary).set_defaults(run=demo)
    arguments = parser.parse_args(argv)
    try:
        return int(arguments.run())
    except Error as error:
        print(f"clobj: {error}", file=sys.stderr)
        return 1
